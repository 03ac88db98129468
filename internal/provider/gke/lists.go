package gke

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/container/v1"
	"google.golang.org/api/iam/v1"
	"google.golang.org/api/secretmanager/v1"

	"davit.dev/davit/internal/cloud"
)

type (
	// clusterList holds the project's clusters by name, which is unique only within a location.
	clusterList map[string][]*container.Cluster
	networkList map[string]*compute.Network
	// accountList holds Davit's service accounts by the id of their cluster.
	accountList map[string][]*iam.ServiceAccount
)

// lists are the bulk reads that all clusters of a session share. Each is indexed once, so a fleet costs linear time.
type lists struct {
	clusters cloud.Shared[clusterList]
	networks cloud.Shared[networkList]
	subnets  cloud.Shared[map[string]*compute.Subnetwork]
	routers  cloud.Shared[map[string]*compute.Router]
	// sizes holds the target size of each instance group, by its path.
	sizes    cloud.Shared[map[string]int32]
	accounts cloud.Shared[accountList]
	// roles holds each member's unconditional roles in the project.
	roles    cloud.Shared[map[string][]string]
	secrets  cloud.Shared[map[string]*secretmanager.Secret]
	versions cloud.Shared[*container.ServerConfig]
	ranges   cloud.Shared[[]*compute.Subnetwork]
	remains  cloud.Shared[remains]
	balancer cloud.Shared[[]part]
	// offers holds a *cloud.Remembered of the zones that have a machine type, by its name.
	offers sync.Map
}

func (s *session) initLists() {
	l := &s.lists
	l.clusters.Read, l.sizes.Read, l.accounts.Read, l.roles.Read = s.listClusters, s.listSizes, s.listAccounts, s.listRoles
	l.remains.Read, l.balancer.Read = s.listRemains, s.listBalancerParts
	l.networks.Read = func(ctx context.Context) (networkList, error) {
		all, err := collect(ctx, s.compute.Networks.List(s.project).Pages, func(page *compute.NetworkList) []*compute.Network { return page.Items })
		return index(all, func(n *compute.Network) string { return n.Name }), err
	}
	l.subnets.Read = func(ctx context.Context) (map[string]*compute.Subnetwork, error) {
		all, err := collect(ctx, s.compute.Subnetworks.List(s.project, s.region).Pages, func(page *compute.SubnetworkList) []*compute.Subnetwork { return page.Items })
		return index(all, func(n *compute.Subnetwork) string { return n.Name }), err
	}
	l.routers.Read = func(ctx context.Context) (map[string]*compute.Router, error) {
		all, err := collect(ctx, s.compute.Routers.List(s.project, s.region).Pages, func(page *compute.RouterList) []*compute.Router { return page.Items })
		return index(all, func(r *compute.Router) string { return r.Name }), err
	}
	l.secrets.Read = func(ctx context.Context) (map[string]*secretmanager.Secret, error) {
		call := s.secrets.List(s.parent()).Filter("name:" + tokenPrefix).PageSize(25000)
		all, err := collect(ctx, call.Pages, func(page *secretmanager.ListSecretsResponse) []*secretmanager.Secret { return page.Secrets })
		return index(all, func(secret *secretmanager.Secret) string { return path.Base(secret.Name) }), err
	}
	l.versions.Read = func(ctx context.Context) (*container.ServerConfig, error) {
		return s.gke.GetServerConfig(s.parent() + "/locations/" + s.region).Context(ctx).Do()
	}
	l.ranges.Read = func(ctx context.Context) ([]*compute.Subnetwork, error) {
		return collect(ctx, s.compute.Subnetworks.AggregatedList(s.project).Pages, func(page *compute.SubnetworkAggregatedList) (all []*compute.Subnetwork) {
			for _, scope := range page.Items {
				all = append(all, scope.Subnetworks...)
			}
			return all
		})
	}
}

// collect reads every page. It returns all items or an error, never a part.
func collect[Page, Item any](ctx context.Context, pages func(context.Context, func(*Page) error) error, items func(*Page) []Item) ([]Item, error) {
	var all []Item
	if err := pages(ctx, func(page *Page) error { all = append(all, items(page)...); return nil }); err != nil {
		return nil, err
	}
	return all, nil
}

func index[T any](items []T, name func(T) string) map[string]T {
	byName := make(map[string]T, len(items))
	for _, item := range items {
		byName[name(item)] = item
	}
	return byName
}

// complete refuses a list that lacks a part of the session's region, since absence would prove nothing.
func (s *session) complete(what string, missing []string) error {
	if i := slices.IndexFunc(missing, func(place string) bool { return regionOf(path.Base(place)) == s.region }); i >= 0 {
		return fmt.Errorf("the list of %s lacks %s, which Google Cloud could not reach; try again later", what, path.Base(missing[i]))
	}
	return nil
}

// listClusters asks for all locations, which is the only list that has both a region's clusters and its zones'.
func (s *session) listClusters(ctx context.Context) (clusterList, error) {
	list, err := s.gke.Clusters.List(s.parent() + "/locations/-").Context(ctx).Do()
	if err != nil {
		return nil, err
	}
	byName := make(clusterList, len(list.Clusters))
	for _, live := range list.Clusters {
		byName[live.Name] = append(byName[live.Name], live)
	}
	return byName, s.complete("clusters", list.MissingZones)
}

// listSizes reads what a pool does not report: how many nodes it has.
func (s *session) listSizes(ctx context.Context) (map[string]int32, error) {
	sizes := map[string]int32{}
	call := s.compute.InstanceGroupManagers.AggregatedList(s.project).ReturnPartialSuccess(true).
		Fields("nextPageToken", "unreachables", "items/*/instanceGroupManagers(selfLink,targetSize)")
	return sizes, call.Pages(ctx, func(page *compute.InstanceGroupManagerAggregatedList) error {
		for _, scope := range page.Items {
			for _, group := range scope.InstanceGroupManagers {
				sizes[pathOf(group.SelfLink)] = int32(group.TargetSize)
			}
		}
		return s.complete("instance groups", page.Unreachables)
	})
}

func (s *session) listAccounts(ctx context.Context) (accountList, error) {
	all, err := collect(ctx, s.accounts.List(s.parent()).PageSize(100).Pages, func(page *iam.ListServiceAccountsResponse) []*iam.ServiceAccount { return page.Accounts })
	own := accountList{}
	for _, live := range all {
		if id := readStamp(live.Description).id; id != "" {
			own[id] = append(own[id], live)
		}
	}
	return own, err
}

// pathOf cuts a link down to projects/..., since Google spells one object with several hosts and versions.
func pathOf(link string) string {
	if i := strings.Index(link, "projects/"); i > 0 {
		return link[i:]
	}
	return link
}
