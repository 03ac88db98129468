package gke

import (
	"cmp"
	"context"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"
)

// part is a piece of a load balancer.
type part struct {
	path, network string
	// uses are links to other parts, and targets are network tags.
	uses, targets []string
	remove        func(context.Context) (*compute.Operation, error)
}

// remains is what a destroy always looks at.
type remains struct {
	seeds []part
	// volumes holds the disks made for claims in the region, by the name of their cluster.
	volumes map[string][]string
}

type lister func(context.Context) ([]part, error)

// listParts keeps the order of the kinds.
func listParts(ctx context.Context, kinds ...lister) ([]part, error) {
	found := make([][]part, len(kinds))
	group, ctx := errgroup.WithContext(ctx)
	for i, list := range kinds {
		group.Go(func() (err error) { found[i], err = list(ctx); return })
	}
	err := group.Wait()
	return slices.Concat(found...), err
}

// kind describes one type of Compute object to the sweep.
func kind[Page, Item any](pages func(context.Context, func(*Page) error) error, items func(*Page) []Item, describe func(Item) part,
	remove func(ctx context.Context, p part) (*compute.Operation, error)) lister {
	return func(ctx context.Context) ([]part, error) {
		all, err := collect(ctx, pages, items)
		parts := make([]part, len(all))
		for i, item := range all {
			p := describe(item)
			p.path, p.network = pathOf(p.path), pathOf(p.network)
			p.remove = func(ctx context.Context) (*compute.Operation, error) { return remove(ctx, p) }
			parts[i] = p
		}
		// Aggregated lists come as maps, and plans have to be stable.
		slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.path, b.path) })
		return parts, err
	}
}

func (s *session) listRemains(ctx context.Context) (found remains, err error) {
	api := s.compute
	found.volumes = map[string][]string{}
	disks := func(ctx context.Context) ([]part, error) {
		call := api.Disks.AggregatedList(s.project).Filter("labels.goog-gke-volume:*")
		return nil, call.Pages(ctx, func(page *compute.DiskAggregatedList) error {
			for _, scope := range page.Items {
				for _, disk := range scope.Disks {
					if name := disk.Labels["goog-k8s-cluster-name"]; regionOf(disk.Labels["goog-k8s-cluster-location"]) == s.region {
						found.volumes[name] = append(found.volumes[name], disk.Name)
						slices.Sort(found.volumes[name])
					}
				}
			}
			return nil
		})
	}
	found.seeds, err = listParts(ctx, disks,
		kind(api.NetworkEndpointGroups.AggregatedList(s.project).Pages, func(page *compute.NetworkEndpointGroupAggregatedList) (all []*compute.NetworkEndpointGroup) {
			for _, scope := range page.Items {
				all = append(all, scope.NetworkEndpointGroups...)
			}
			return all
		}, func(g *compute.NetworkEndpointGroup) part { return part{path: g.SelfLink, network: g.Network} },
			func(ctx context.Context, p part) (*compute.Operation, error) {
				zone := path.Base(path.Dir(path.Dir(p.path)))
				return api.NetworkEndpointGroups.Delete(s.project, zone, p.name()).Context(ctx).Do()
			}),
		kind(api.Firewalls.List(s.project).Pages, func(page *compute.FirewallList) []*compute.Firewall { return page.Items },
			func(f *compute.Firewall) part {
				return part{path: f.SelfLink, network: f.Network, targets: f.TargetTags}
			},
			func(ctx context.Context, p part) (*compute.Operation, error) {
				return api.Firewalls.Delete(s.project, p.name()).Context(ctx).Do()
			}))
	return found, err
}

// listBalancerParts lists the parts of Services and of external Ingresses, each kind before those that it uses.
func (s *session) listBalancerParts(ctx context.Context) ([]part, error) {
	api, project, region := s.compute, s.project, s.region
	rules := func(page *compute.ForwardingRuleList) []*compute.ForwardingRule { return page.Items }
	rule := func(r *compute.ForwardingRule) part {
		return part{path: r.SelfLink, uses: []string{r.Target, r.BackendService}}
	}
	services := func(page *compute.BackendServiceList) []*compute.BackendService { return page.Items }
	service := func(b *compute.BackendService) part {
		p := part{path: b.SelfLink}
		for _, backend := range b.Backends {
			p.uses = append(p.uses, backend.Group)
		}
		return p
	}
	checks := func(page *compute.HealthCheckList) []*compute.HealthCheck { return page.Items }
	check := func(h *compute.HealthCheck) part { return part{path: h.SelfLink} }
	return listParts(ctx,
		kind(api.ForwardingRules.List(project, region).Pages, rules, rule, func(ctx context.Context, p part) (*compute.Operation, error) {
			return api.ForwardingRules.Delete(project, region, p.name()).Context(ctx).Do()
		}),
		kind(api.GlobalForwardingRules.List(project).Pages, rules, rule, func(ctx context.Context, p part) (*compute.Operation, error) {
			return api.GlobalForwardingRules.Delete(project, p.name()).Context(ctx).Do()
		}),
		kind(api.TargetHttpProxies.List(project).Pages, func(page *compute.TargetHttpProxyList) []*compute.TargetHttpProxy { return page.Items },
			func(t *compute.TargetHttpProxy) part { return part{path: t.SelfLink, uses: []string{t.UrlMap}} },
			func(ctx context.Context, p part) (*compute.Operation, error) {
				return api.TargetHttpProxies.Delete(project, p.name()).Context(ctx).Do()
			}),
		kind(api.TargetHttpsProxies.List(project).Pages, func(page *compute.TargetHttpsProxyList) []*compute.TargetHttpsProxy { return page.Items },
			func(t *compute.TargetHttpsProxy) part { return part{path: t.SelfLink, uses: []string{t.UrlMap}} },
			func(ctx context.Context, p part) (*compute.Operation, error) {
				return api.TargetHttpsProxies.Delete(project, p.name()).Context(ctx).Do()
			}),
		kind(api.UrlMaps.List(project).Pages, func(page *compute.UrlMapList) []*compute.UrlMap { return page.Items }, describeURLMap,
			func(ctx context.Context, p part) (*compute.Operation, error) {
				return api.UrlMaps.Delete(project, p.name()).Context(ctx).Do()
			}),
		kind(api.TargetPools.List(project, region).Pages, func(page *compute.TargetPoolList) []*compute.TargetPool { return page.Items },
			func(t *compute.TargetPool) part { return part{path: t.SelfLink} },
			func(ctx context.Context, p part) (*compute.Operation, error) {
				return api.TargetPools.Delete(project, region, p.name()).Context(ctx).Do()
			}),
		kind(api.RegionBackendServices.List(project, region).Pages, services, service, func(ctx context.Context, p part) (*compute.Operation, error) {
			return api.RegionBackendServices.Delete(project, region, p.name()).Context(ctx).Do()
		}),
		kind(api.BackendServices.List(project).Pages, services, service, func(ctx context.Context, p part) (*compute.Operation, error) {
			return api.BackendServices.Delete(project, p.name()).Context(ctx).Do()
		}),
		kind(api.RegionHealthChecks.List(project, region).Pages, checks, check, func(ctx context.Context, p part) (*compute.Operation, error) {
			return api.RegionHealthChecks.Delete(project, region, p.name()).Context(ctx).Do()
		}),
		kind(api.HealthChecks.List(project).Pages, checks, check, func(ctx context.Context, p part) (*compute.Operation, error) {
			return api.HealthChecks.Delete(project, p.name()).Context(ctx).Do()
		}),
		kind(api.HttpHealthChecks.List(project).Pages, func(page *compute.HttpHealthCheckList) []*compute.HttpHealthCheck { return page.Items },
			func(h *compute.HttpHealthCheck) part { return part{path: h.SelfLink} },
			func(ctx context.Context, p part) (*compute.Operation, error) {
				return api.HttpHealthChecks.Delete(project, p.name()).Context(ctx).Do()
			}))
}

func describeURLMap(m *compute.UrlMap) part {
	p := part{path: m.SelfLink, uses: []string{m.DefaultService}}
	for _, matcher := range m.PathMatchers {
		p.uses = append(p.uses, matcher.DefaultService)
		for _, rule := range matcher.PathRules {
			p.uses = append(p.uses, rule.Service)
		}
	}
	return p
}
