package multy

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
)

const (
	defaultServiceCIDR               = "10.100.0.0/16"
	defaultPool        v1alpha1.Path = "default_node_pool"
	// awsDefaultZones is how many of a region's zones an EKS cluster spans unless it lists them.
	awsDefaultZones = 3
)

// builder makes one Davit cluster.
type builder struct {
	*translator
	source  *source
	spec    *v1alpha1.ClusterSpec
	origins map[v1alpha1.Path]dialect.Origin
	// network and subnet are nil if the references to them are faulty.
	network, subnet *source
}

func (t *translator) cluster(s *source, in *cluster) {
	s.site = in.site(&s.Problems)
	c := &v1alpha1.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindCluster},
		ObjectMeta: metav1.ObjectMeta{Name: in.Name},
		Spec:       v1alpha1.ClusterSpec{Region: s.site.name, Version: in.Version, DeletionProtection: in.PreventDestroy},
	}
	b := &builder{translator: t, source: s, spec: &c.Spec, origins: map[v1alpha1.Path]dialect.Origin{
		"metadata.name": s.at("name"), "spec.provider": s.at("cloud"), "spec.region": s.at("location"), "spec.version": s.at("version"),
		"spec.network.serviceCIDR": s.at("service_cidr"), "spec.nodePools": s.at(defaultPool),
	}}
	b.network, _ = follow[*virtualNetwork](t, s, "virtual_network_id", in.VirtualNetworkID, typeNetwork)
	b.pools(in)
	b.addresses(in)
	// Without a site, each rule of a provider would be one more problem.
	if !s.site.valid() {
		return
	}
	c.Spec.Provider = providers[s.site.cloud]
	b.account(in)
	b.awsZones()
	t.Objects = append(t.Objects, dialect.Object{Value: c, Source: s.index, Origins: b.origins})
}

func (b *builder) pools(in *cluster) {
	if pool := in.DefaultNodePool; pool == nil {
		b.source.Add(defaultPool, "is missing; give the cluster its first pool")
	} else if b.pool(b.source, defaultPool+".", pool); pool.ClusterID != "" {
		b.source.Add(defaultPool.Field("cluster_id"), "is set by the cluster around it; remove it")
	}
	for _, member := range b.source.members {
		b.pool(member, "", &member.value.(*nodePool).poolSettings)
		if member.PreventDestroy != nil && *member.PreventDestroy {
			b.Note(member.at(""), "prevent_destroy guards only clusters; deleting or replacing a pool needs --allow-delete")
		}
	}
	// Multy's default pool is the one that AKS cannot do without.
	if b.source.site.cloud == azure && in.DefaultNodePool != nil {
		b.spec.NodePools[0].AKS.Mode = v1alpha1.ModeSystem
	}
}

func (b *builder) addresses(in *cluster) {
	s, network := b.source, &b.spec.Network
	network.ServiceCIDR = in.ServiceCIDR
	if b.network == nil {
		return
	}
	if b.network.site.valid() && s.site.valid() && b.network.site != s.site {
		s.Add("virtual_network_id", "%s is in %s, and the cluster in %s; give both the same cloud and location", b.network.Address, b.network.site, s.site)
	}
	if first := b.network.user; first != nil {
		b.Note(s.at("virtual_network_id"), "%s also holds %s; each cluster gets a network of its own, so they do not reach each other", b.network.Address, first.Address)
	}
	b.network.user = cmp.Or(b.network.user, s)
	network.CIDR, b.origins["spec.network.cidr"] = b.network.value.(*virtualNetwork).CIDRBlock, b.network.at("cidr_block")
	if b.subnet != nil {
		b.subnet.user = s
		b.routes(s, b.subnet)
		if s.site.cloud == gcp {
			// A network has no range of its own there.
			network.CIDR, b.origins["spec.network.cidr"] = b.subnet.value.(*subnet).CIDRBlock, b.subnet.at("cidr_block")
		} else if s.site.valid() {
			b.Note(b.subnet.at("cidr_block"), "on %s, Davit lays out private subnets of its own within the network's %s", cloudNames[s.site.cloud], network.CIDR)
		}
	}
	if in.ServiceCIDR == "" && !prefixOf(network.CIDR).Overlaps(prefixOf(defaultServiceCIDR)) {
		network.ServiceCIDR = defaultServiceCIDR
	}
}

// awsZones lists the cluster's zones only if a pool lies outside the default ones.
// Multy spans all, but EKS refuses some of those, and which ones differs between accounts.
func (b *builder) awsZones() {
	site := b.source.site
	if site.cloud != aws || len(site.zones) <= awsDefaultZones {
		return
	}
	// Where a region has more zones, the second is the one that accounts most often lack.
	zones := []string{site.zone(aws, 1), site.zone(aws, awsDefaultZones)}
	for _, pool := range b.spec.NodePools {
		zones = append(zones, pool.Zones...)
	}
	if slices.Sort(zones); zones[len(zones)-1] > site.zone(aws, awsDefaultZones) {
		b.spec.Zones = slices.Compact(zones)
	}
}

// account gives the cluster a ProviderConfig if the files name its project or subscription.
func (b *builder) account(in *cluster) {
	var spec v1alpha1.ProviderConfigSpec
	var origin dialect.Origin
	if block := b.sources[id{in.Module, in.Provider}]; block != nil {
		switch p := block.value.(*providerBlock); b.source.site.cloud {
		case azure:
			spec.Subscription, origin = p.Azure.SubscriptionID, block.at("azure.subscription_id")
		case gcp:
			spec.Project, origin = p.GCP.Project, block.at("gcp.project")
		}
	} else if in.Provider != "provider.multy" {
		b.source.Add("", "uses %s, which is not in these files; pass the whole folder with -f", in.Provider)
	}
	if b.source.site.cloud == gcp {
		const at = "gcp_overrides.project"
		own := in.GCPOverrides.Project
		if b.network != nil {
			if project := b.network.value.(*virtualNetwork).GCPOverrides.Project; project != "" && project != cmp.Or(own, spec.Project, project) {
				b.source.Add(at, "the cluster is in %s and its network in %s; give both the same project", cmp.Or(own, spec.Project), project)
			} else if project != "" {
				spec.Project, origin = project, b.network.at(at)
			}
		}
		if own != "" {
			spec.Project, origin = own, b.source.at(at)
		}
	}
	account := spec.Project + spec.Subscription
	if account == "" {
		return
	}
	name := "multy-" + strings.ReplaceAll(account, ":", ".")
	config := &v1alpha1.ProviderConfig{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindProviderConfig},
		ObjectMeta: metav1.ObjectMeta{Name: "multy"},
		Spec:       spec,
	}
	// A faulty account would make a faulty name too.
	if faults := config.Validate(); len(faults) > 0 {
		b.Problems = append(b.Problems, dialect.Remark{Origin: origin, Message: faults[0].Message})
		return
	}
	if config.Name, b.spec.ProviderConfig = name, name; !b.configs[name] {
		b.configs[name] = true
		b.Objects = append(b.Objects, dialect.Object{Value: config, Source: b.source.index, Origins: map[v1alpha1.Path]dialect.Origin{"": origin}})
	}
}
