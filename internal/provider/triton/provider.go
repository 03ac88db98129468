// Package triton is the provider for Triton, which has machines and no Kubernetes service.
// Package kubeadm builds the cluster; this one supplies the machines, the firewall and the balancers.
package triton

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/ipam"
	"davit.dev/davit/internal/kubeadm"
	"davit.dev/davit/internal/lease"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
	"davit.dev/davit/internal/provider/triton/cloudapi"
)

const providerName = "triton"

type tritonProvider struct{ provider.Unportable }

// New returns the provider.
func New() provider.Provider { return tritonProvider{} }

func (tritonProvider) Name() string { return providerName }

// session holds one list of each kind, for all clusters of a run.
type session struct {
	api    *cloudapi.Client
	region string

	account     cloud.Remembered[cloudapi.Account]
	datacenters cloud.Remembered[map[string]string]
	machines    cloud.Shared[[]cloudapi.Machine]
	rules       cloud.Shared[[]cloudapi.Rule]
	vlans       cloud.Shared[[]cloudapi.VLAN]
	packages    cloud.Shared[[]cloudapi.Package]
	images      cloud.Shared[[]cloudapi.Image]
	networks    cloud.Shared[[]cloudapi.Network]
	keys        cloud.Shared[[]cloudapi.PublicSSHKey]
}

func reader[T any](api *cloudapi.Client, path string) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) { return cloudapi.Get[T](ctx, api, path) }
}

func (tritonProvider) Connect(_ context.Context, scope provider.Scope) (provider.Session, error) {
	given := scope.Config.Triton
	if scope.Config != (v1alpha1.ProviderConfigSpec{Triton: given}) {
		return nil, fmt.Errorf("provider %s takes only triton and credentials from a ProviderConfig; remove its other fields", providerName)
	}
	api, err := cloudapi.New(cloudapi.Settings{URL: given.URL, Account: given.Account, User: given.User, Key: scope.Credentials})
	if err != nil {
		return nil, err
	}
	return newSession(api, scope.Region), nil
}

func newSession(api *cloudapi.Client, region string) *session {
	s := &session{api: api, region: region}
	s.account.Read = reader[cloudapi.Account](api, "")
	s.datacenters.Read = reader[map[string]string](api, "/datacenters")
	s.machines.Read = func(ctx context.Context) ([]cloudapi.Machine, error) {
		return api.Machines(ctx, tagProvider, providerName)
	}
	s.rules.Read = reader[[]cloudapi.Rule](api, "/fwrules")
	s.vlans.Read = reader[[]cloudapi.VLAN](api, vlanPath)
	s.packages.Read = reader[[]cloudapi.Package](api, "/packages")
	s.images.Read = reader[[]cloudapi.Image](api, "/images")
	s.networks.Read = reader[[]cloudapi.Network](api, "/networks")
	s.keys.Read = reader[[]cloudapi.PublicSSHKey](api, "/keys")
	return s
}

func (s *session) Caller(ctx context.Context) (provider.Caller, error) {
	account, err := s.account.Get(ctx, time.Now())
	return provider.Caller{Account: account.Login, Identity: s.api.Settings.Login()}, err
}

// checkRegion catches a file for one datacenter that is run with the URL of another.
func (s *session) checkRegion(ctx context.Context, since time.Time) error {
	known, err := s.datacenters.Get(ctx, since)
	for name, url := range known {
		if strings.TrimSuffix(url, "/") == s.api.Settings.URL && name != s.region && known[s.region] != "" {
			return fmt.Errorf("%s is the datacenter %s, but the region is %s; connect to %s", url, name, s.region, known[s.region])
		}
	}
	return err
}

// known returns the machines of each cluster in the region.
func (s *session) known(ctx context.Context, since time.Time) (map[mark.Identity][]cloudapi.Machine, error) {
	all, err := s.machines.Get(ctx, since)
	clusters := map[mark.Identity][]cloudapi.Machine{}
	for _, m := range all {
		id := mark.Identity{Provider: providerName, Region: m.Tags[tagRegion], Owner: m.Tags[mark.TagOwner], Name: m.Tags[mark.TagCluster]}
		if id.ID() == m.Tags[mark.TagID] {
			clusters[id] = append(clusters[id], m)
		}
	}
	return clusters, err
}

func (s *session) List(ctx context.Context) ([]provider.Summary, error) {
	clusters, err := s.known(ctx, time.Now())
	var summaries []provider.Summary
	for id, machines := range clusters {
		if id.Region != s.region {
			continue
		}
		status := kubeadm.StatusOf(nodesOf(machines))
		if status.Health == v1alpha1.Absent {
			status.Health = v1alpha1.Degraded
		}
		summaries = append(summaries, provider.Summary{Name: id.Name, Owner: id.Owner, Provider: providerName, Region: id.Region, Version: status.Version, Health: status.Health, Description: status.Description})
	}
	return summaries, err
}

func (s *session) Neighbours(ctx context.Context, of mark.Identity, since time.Time) ([]mark.Identity, error) {
	clusters, err := s.known(ctx, since)
	return cloud.Neighbours(of, slices.Collect(maps.Keys(clusters))), err
}

func (s *session) Leases() lease.Store { return leases{s} }

// Blocks is nil, because Davit makes no network on Triton.
func (s *session) Blocks() ipam.Store { return nil }

// Credential vouches for the holder of a Triton key, for the cluster with that id. It calls nothing.
func Credential(cluster, login, keyID string) (kubeadm.Credential, error) {
	settings, err := cloudapi.Settings{}.Complete()
	if err != nil {
		return kubeadm.Credential{}, err
	}
	// The kubeconfig's key comes first. Whoever was handed the kubeconfig has another, and their own name.
	key, err := cloudapi.LoadKey(cloudapi.Settings{KeyID: keyID})
	if err != nil && settings.Key+settings.KeyID != "" {
		if key, err = cloudapi.LoadKey(settings); key.Fingerprint != keyID && settings.Account != "" {
			login = settings.Login()
		}
	}
	if err != nil {
		return kubeadm.Credential{}, err
	}
	return kubeadm.Vouch(cluster, userName(login), key.Signer)
}

func userName(login string) string { return providerName + ":" + login }
