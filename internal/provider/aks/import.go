package aks

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/provider"
)

// Import takes the name as NAME, or as GROUP/NAME where several groups have one.
func (aksProvider) Import(ctx context.Context, scope provider.Scope, name string) (*provider.Imported, error) {
	s, err := connect(scope)
	if err != nil {
		return nil, err
	}
	clusters, err := s.clusters.Get(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	var namesakes []*managedCluster
	for _, id := range slices.Sorted(maps.Keys(clusters.byID)) {
		if live := clusters.byID[id]; same(val(live.Name), name) || same(groupOf(id)+"/"+val(live.Name), name) {
			namesakes = append(namesakes, live)
		}
	}
	live, err := provider.TheOne(name, "subscription "+s.subscription, namesakes, func(live *managedCluster) (string, bool) {
		return val(live.Location) + " as " + groupOf(val(live.ID)) + "/" + val(live.Name), s.region == "" || same(s.region, val(live.Location))
	})
	if err != nil {
		return nil, err
	}
	if err := provider.CheckUnmarked(valueMap(live.Tags)); err != nil {
		return nil, err
	}
	imported := provider.NewImported(providerName, val(live.Location), val(live.Name))
	spec := &imported.Cluster.Spec
	spec.AKS.ResourceGroup = groupOf(val(live.ID))
	c := s.newCluster(provider.Request{Cluster: imported.Cluster, Goal: provider.Apply})
	c.live, c.tags, c.adopting = live, valueMap(live.Tags), true
	if subnet := val(val(append(poolsOf(live), nil)[0]).VnetSubnetID); subnet != "" {
		network, _, _ := strings.Cut(subnet, "/subnets/")
		spec.Network.Existing = &v1alpha1.ExistingNetwork{ID: network, Subnets: []string{subnet}}
	}
	for _, profile := range poolsOf(live) {
		c.importPool(imported, profile)
	}
	c.spec = *spec
	c.importControlPlane(imported)
	return imported, nil
}

func (c *cluster) importControlPlane(imported *provider.Imported) {
	live, spec, plane := c.live.Properties, &imported.Cluster.Spec, c.liveControlPlane()
	imported.Runs(plane.version)
	imported.ManagedByCrossplane(c.tags)
	spec.AKS.LogWorkspace = plane.workspace
	have, defaults := plane.autoscaler, c.wantControlPlane(plane).autoscaler
	unless := func(value, fallback string) string {
		if value == fallback {
			return ""
		}
		return value
	}
	a := &spec.Autoscaler
	a.Expander, a.UtilizationThreshold = unless(have.expander, defaults.expander), unless(have.threshold, defaults.threshold)
	a.UnneededTime, a.UnreadyTime = unless(have.unneeded, defaults.unneeded), unless(have.unready, defaults.unready)

	imported.Leave(true, "the control plane's identity")
	imported.Leave(spec.Network.Existing == nil, "the network that AKS made")
	imported.Leave(true, "aks.tier: %s", plane.tier)
	imported.Leave(true, "aks.networkPlugin: %s", plane.plugin)
	imported.Leave(isPrivate(c.live), "api.endpoint: private")
	imported.Leave(len(plane.allowed) > 0 && !slices.Contains(plane.allowed, everyone), "api.allowedCIDRs: %s", strings.Join(plane.allowed, ", "))
	imported.Leave(len(plane.sshKeys) > 0, "the nodes' SSH key")
	imported.Leave(!val(live.DisableLocalAccounts), "local accounts")
	if channel := val(val(live.AutoUpgradeProfile).UpgradeChannel); channel != "" {
		imported.Leave(channel != "none", "upgrade channel %s", channel)
	}
	if policy := val(val(live.NetworkProfile).NetworkPolicy); policy != "" {
		imported.Leave(policy != "none", "network policy %s", policy)
	}
	imported.Leave(val(val(val(live.SecurityProfile).ImageCleaner).Enabled), "the image cleaner")
	for _, name := range slices.Sorted(maps.Keys(live.AddonProfiles)) {
		imported.Leave(val(val(live.AddonProfiles[name]).Enabled) && !same(name, logAddon), "add-on %s", name)
	}
	imported.LeaveTags("the cluster", c.tags)
}

// importPool gives the fields that would be reset, and the machine. The others are sticky.
func (c *cluster) importPool(imported *provider.Imported, live *poolProfile) {
	p, name := c.readPool(live), val(live.Name)
	pool := v1alpha1.NodePool{Name: name, InstanceTypes: []string{p.machine}, Count: p.count, Autoscale: p.autoscale, Spot: p.spot, Labels: p.labels}
	if pool.AKS.Subnet = p.subnet; p.mode == v1alpha1.ModeSystem {
		pool.AKS.Mode = p.mode
	}
	if p.maxUnavailable > 1 {
		pool.MaxUnavailable = &p.maxUnavailable
	}
	for _, spelt := range p.taints {
		key, rest, _ := strings.Cut(spelt, "=")
		value, effect, _ := strings.Cut(rest, ":")
		pool.Taints = append(pool.Taints, v1alpha1.Taint{Key: key, Value: value, Effect: v1alpha1.TaintEffect(effect)})
	}
	imported.Cluster.Spec.NodePools = append(imported.Cluster.Spec.NodePools, pool)
	imported.Runs(p.version)

	surge := val(val(live.UpgradeSettings).MaxSurge)
	imported.Leave(strings.HasSuffix(surge, "%"), "upgrades of pool %s, %s at a time", name, surge)
	imported.Leave(live.KubeletConfig != nil, "the kubelet settings of pool %s", name)
	imported.Leave(live.LinuxOSConfig != nil, "the kernel settings of pool %s", name)
	imported.Leave(val(live.EnableNodePublicIP), "the public addresses of pool %s", name)
	imported.LeaveTags("pool "+name, p.tags.All)
}
