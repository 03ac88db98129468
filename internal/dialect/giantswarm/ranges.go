package giantswarm

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
)

const (
	defaultBlockBits = 24
	// installationPool is part of the mark of each network that comes from the installation's range.
	installationPool = "giantswarm-installation"
)

// ranges makes a Davit NetworkPool of each range that clusters draw from.
func (t *translator) ranges() {
	given := sourcesOf[*NetworkPool](t.sources)
	made := map[[2]string]*cluster{}
	for _, c := range t.clusters {
		name := c.value.Spec.Provider.Nodes.NetworkPool
		c.spec.Network.Pool = cmp.Or(name, installationPool)
		i := slices.IndexFunc(given, func(s source[*NetworkPool]) bool {
			return s.value.Name == name && namespaceOf(s.value) == namespaceOf(c.value)
		})
		if name != "" && i < 0 {
			// It may be one of Davit's own. If not, whoever follows the name says so.
			continue
		}
		pool := t.networkPool(c)
		object := dialect.Object{Value: pool, Source: c.index, Origins: map[v1alpha1.Path]dialect.Origin{
			"metadata": c.at("metadata.namespace"), "spec.home": c.object.Origins["spec.region"], "spec": c.config.at("spec.giantswarm.cidr"),
		}}
		if i >= 0 {
			pool.Spec.CIDR, pool.Spec.Home.ProviderConfig = given[i].value.Spec.CIDRBlock, given[i].value.Annotations[configAnnotation]
			object.Source, object.Origins["spec"] = given[i].index, given[i].at("spec.cidrBlock")
			t.noteMixedRanges(c, pool.Spec.CIDR)
		} else if c.config.value.Spec.GiantSwarm.CIDR == "" {
			t.Note(c.at("spec.provider.nodes"), "names no NetworkPool, so the cluster takes a block of %s; for another range, set spec.giantswarm.cidr in a ProviderConfig named %s",
				defaultRange, configName(c.value))
		}
		key := [2]string{pool.Namespace, pool.Name}
		if first := made[key]; first == nil {
			made[key] = c
			t.Objects = append(t.Objects, object)
		} else {
			t.checkSharing(first, c, pool.Spec.Home.ProviderConfig != "")
		}
	}
	for _, s := range given {
		if t.checkMetadata(s.index, s.value); made[[2]string{namespaceOf(s.value), s.value.Name}] == nil {
			t.Note(s.at(""), "no AWSCluster in the files draws from the NetworkPool %s", s.value.Name)
		}
	}
}

// networkPool is the installation's range, as the cluster sees it.
func (t *translator) networkPool(c *cluster) *v1alpha1.NetworkPool {
	installation, bits := c.config.value.Spec.GiantSwarm, defaultBlockBits
	if text, has := c.value.Annotations[sizeAnnotation]; has {
		if n, err := strconv.Atoi(text); err == nil && n >= 16 && n <= defaultBlockBits {
			bits = n
		} else {
			t.problem(c.at(v1alpha1.Path("metadata.annotations").Key(sizeAnnotation)), "%q cannot hold a cluster's subnets; use a prefix length from 16 to %d", text, defaultBlockBits)
		}
	}
	return &v1alpha1.NetworkPool{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindNetworkPool},
		ObjectMeta: metav1.ObjectMeta{Name: c.spec.Network.Pool, Namespace: namespaceOf(c.value)},
		Spec: v1alpha1.NetworkPoolSpec{
			CIDR: cmp.Or(installation.CIDR, defaultRange), PrefixLength: int32(bits),
			Home: v1alpha1.PoolHome{Provider: providerName, Region: cmp.Or(installation.Region, c.spec.Region)},
		},
	}
}

// checkSharing keeps two clusters of one pool from claiming in two places, where they could get the same block.
func (t *translator) checkSharing(first, c *cluster, hasHome bool) {
	at, a, b := c.at("spec.provider.nodes"), first.config.value.Spec.GiantSwarm, c.config.value.Spec.GiantSwarm
	switch {
	case cmp.Or(a.Region, first.spec.Region) != cmp.Or(b.Region, c.spec.Region):
		t.problem(at, "shares its range with %s, which is in another region; set spec.giantswarm.region in the ProviderConfig to say where the claims are kept", first.value.Name)
	case first.value.Annotations[sizeAnnotation] != c.value.Annotations[sizeAnnotation]:
		t.problem(at, "shares its range with %s, which asks for blocks of another size; give both the same %s, or use two NetworkPools", first.value.Name, sizeAnnotation)
	case c.spec.Network.Pool == installationPool && a.CIDR != b.CIDR:
		t.problem(at, "shares a namespace with %s, whose ProviderConfig has another range; name a NetworkPool", first.value.Name)
	case first.spec.ProviderConfig != c.spec.ProviderConfig && !hasHome:
		t.Note(at, "shares its range with %s under other credentials, and each account keeps its own claims, so blocks may repeat between accounts; to prevent that, use a NetworkPool with the annotation %s",
			first.value.Name, configAnnotation)
	}
}

func (t *translator) noteMixedRanges(c *cluster, cidr string) {
	nodes, err := netip.ParsePrefix(cidr)
	pods, podErr := netip.ParsePrefix(c.spec.Network.PodCIDR)
	if err == nil && podErr == nil && nodes.Addr().IsPrivate() && pods.Addr().IsPrivate() && nodes.Addr().AsSlice()[0] != pods.Addr().AsSlice()[0] {
		t.Note(c.object.Origins["spec.network.podCIDR"], "AWS does not add %s to a VPC in %s, another private range; use a part of 100.64.0.0/10", pods, nodes)
	}
}
