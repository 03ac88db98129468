package multy

import (
	"fmt"
	"maps"
	"slices"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
)

const (
	typeCluster    = "multy_kubernetes_cluster"
	typeNetwork    = "multy_virtual_network"
	typeSubnet     = "multy_subnet"
	typeRouteTable = "multy_route_table"
)

// Dialect returns the format.
func Dialect() *dialect.Dialect {
	return &dialect.Dialect{
		Name: "multy",
		Resources: []dialect.Resource{
			{Type: typeCluster, New: func() dialect.Declared { return &cluster{} }},
			{Type: "multy_kubernetes_node_pool", New: func() dialect.Declared { return &nodePool{} }},
			{Type: typeNetwork, New: func() dialect.Declared { return &virtualNetwork{} }},
			{Type: typeSubnet, New: func() dialect.Declared { return &subnet{} }},
			{Type: typeRouteTable, New: func() dialect.Declared { return &routeTable{} }},
			{Type: "multy_route_table_association", New: func() dialect.Declared { return &association{} }},
			{Type: "provider.multy", New: func() dialect.Declared { return &providerBlock{} }},
		},
		Translate: translate,
	}
}

// id is what a reference comes to.
type id struct{ module, address string }

type translator struct {
	dialect.Translation
	sources map[id]*source
	// configs are the names of the ProviderConfigs that have been made.
	configs map[string]bool
}

// source is one resource, with what the translation finds out about it.
type source struct {
	v1alpha1.Problems
	*dialect.Declaration
	index int
	value any
	// parent is the network of a subnet or route table, and the subnet of an association.
	parent *source
	// user is the first cluster that needs a network, a subnet or a route table.
	user *source
	// members are the further pools of a cluster, and the route table of a subnet.
	members []*source
	site    site
}

func (s *source) at(path v1alpha1.Path) dialect.Origin {
	return dialect.Origin{Source: s.index, Path: path}
}

// each visits the sources of one type, in the order of the files.
func each[T any](all []*source, visit func(*source, T)) {
	for _, s := range all {
		if value, ok := s.value.(T); ok {
			visit(s, value)
		}
	}
}

func translate(values []any) dialect.Translation {
	t := &translator{sources: map[id]*source{}, configs: map[string]bool{}}
	all := make([]*source, len(values))
	for i, value := range values {
		s := &source{index: i, value: value, Declaration: &dialect.Declaration{}}
		if declared, ok := value.(dialect.Declared); ok {
			s.Declaration = declared.Declared()
		} else {
			s.Add("", "a %T is not a resource of Multy", value)
		}
		all[i], t.sources[id{s.Module, s.Address}] = s, s
	}
	each(all, t.network)
	each(all, t.subnet)
	each(all, t.routeTable)
	each(all, t.association)
	each(all, func(s *source, pool *nodePool) {
		if owner, _ := follow[*cluster](t, s, "cluster_id", pool.ClusterID, typeCluster); owner != nil {
			owner.members = append(owner.members, s)
		}
	})
	each(all, t.cluster)
	each(all, t.credentials)
	for _, s := range all {
		t.Report(s.index, s.Problems)
	}
	if len(t.Problems) == 0 {
		t.unused(all)
	}
	return t.Translation
}

// follow returns the resource whose id a field holds, or records a problem and returns nil.
func follow[T any](t *translator, from *source, at v1alpha1.Path, address, kind string) (*source, T) {
	remedy := fmt.Sprintf("write %s.NAME.id", kind)
	if to := t.sources[id{from.Module, address}]; to != nil {
		if value, ok := to.value.(T); ok {
			return to, value
		}
	}
	if from.Require(at, address, remedy) {
		from.Add(at, "%q is no %s in these files; %s", address, kind, remedy)
	}
	var none T
	return nil, none
}

// lookUp finds a value of the format in one of its tables.
func lookUp[V any](p *v1alpha1.Problems, at v1alpha1.Path, value string, table map[string]V, example string) (V, bool) {
	found, ok := table[fold(value)]
	if !ok && p.Require(at, value, "give one, such as "+example) {
		v1alpha1.OneOf(p, at, value, slices.Sorted(maps.Keys(table))...)
	}
	return found, ok
}

func (p placement) site(problems *v1alpha1.Problems) site {
	c, knownCloud := lookUp(problems, "cloud", p.Cloud, map[string]cloud{cloudNames[aws]: aws, cloudNames[azure]: azure, cloudNames[gcp]: gcp}, "aws")
	regions, knownLocation := lookUp(problems, "location", p.Location, locations, "eu_west_1")
	if !knownCloud || !knownLocation {
		return site{}
	}
	return site{c, regions[c]}
}

func (t *translator) credentials(s *source, p *providerBlock) {
	for name, given := range map[v1alpha1.Path]dialect.Unread{
		"aws":   p.AWS.AccessKeyID || p.AWS.AccessKeySecret || p.AWS.SessionToken,
		"azure": p.Azure.TenantID || p.Azure.ClientID || p.Azure.ClientSecret,
		"gcp":   p.GCP.Credentials,
	} {
		if given {
			t.Note(s.at(name), "Davit reads no credentials from HCL, and uses the cloud's usual ones; the plan names the account")
		}
	}
}
