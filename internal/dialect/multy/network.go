package multy

import (
	"net/netip"
	"regexp"

	"davit.dev/davit/api/v1alpha1"
)

var networkName = regexp.MustCompile(`^[\w.-]{1,80}$`)

func (s *source) name(name string) {
	if s.Require("name", name, "give it a name") && !networkName.MatchString(name) {
		s.Add("name", "%q is not a valid name; use up to 80 letters, digits, '-', '_' and '.'", name)
	}
}

func (s *source) cidr(at v1alpha1.Path, text string) (netip.Prefix, bool) {
	s.Require(at, text, "give a range, such as 10.0.0.0/16")
	return s.CIDR(at, text)
}

// prefixOf parses a range whose faults are reported elsewhere. A faulty one overlaps nothing.
func prefixOf(text string) netip.Prefix {
	prefix, _ := netip.ParsePrefix(text)
	return prefix
}

func (t *translator) network(s *source, n *virtualNetwork) {
	s.name(n.Name)
	s.cidr("cidr_block", n.CIDRBlock)
	s.site = n.site(&s.Problems)
}

func (t *translator) subnet(s *source, sub *subnet) {
	s.name(sub.Name)
	inner, valid := s.cidr("cidr_block", sub.CIDRBlock)
	parent, network := follow[*virtualNetwork](t, s, "virtual_network_id", sub.VirtualNetworkID, typeNetwork)
	if s.parent = parent; parent == nil || !valid {
		return
	}
	if outer := prefixOf(network.CIDRBlock); outer.IsValid() && (!outer.Contains(inner.Addr()) || inner.Bits() < outer.Bits()) {
		s.Add("cidr_block", "%s lies outside its network, %s; choose a range within that", inner, outer)
	}
}

func (t *translator) routeTable(s *source, table *routeTable) {
	s.name(table.Name)
	s.parent, _ = follow[*virtualNetwork](t, s, "virtual_network_id", table.VirtualNetworkID, typeNetwork)
	for i, route := range table.Routes {
		at := v1alpha1.Path("route").Index(i)
		s.cidr(at.Field("cidr_block"), route.CIDRBlock)
		lookUp(&s.Problems, at.Field("destination"), route.Destination, map[string]bool{"internet": true}, "internet")
	}
}

func (t *translator) association(s *source, a *association) {
	table, _ := follow[*routeTable](t, s, "route_table_id", a.RouteTableID, typeRouteTable)
	sub, _ := follow[*subnet](t, s, "subnet_id", a.SubnetID, typeSubnet)
	switch {
	case table == nil || sub == nil:
	case table.parent != nil && sub.parent != nil && table.parent != sub.parent:
		s.Add("route_table_id", "%s is in another network than %s; use a table of %s", table.Address, sub.Address, sub.parent.Address)
	case len(sub.members) > 0:
		s.Add("subnet_id", "%s already has the route table %s; keep one association", sub.Address, sub.members[0].Address)
	default:
		s.parent, sub.members = sub, []*source{table}
	}
}

// routes checks a cluster's subnet for the way out that nodes need, and that Davit's networks always have.
func (t *translator) routes(user, sub *source) {
	for _, table := range sub.members {
		table.user = user
		for _, route := range table.value.(*routeTable).Routes {
			if prefixOf(route.CIDRBlock).Bits() == 0 {
				return
			}
		}
	}
	t.Note(sub.at(""), "%s has no route for 0.0.0.0/0; its nodes cannot join without one, so Davit gives them a way out through NAT", sub.Address)
}

// unused names the resources that no cluster needs, which Davit does not make.
func (t *translator) unused(all []*source) {
	for _, s := range all {
		switch s.value.(type) {
		case *virtualNetwork, *subnet, *routeTable:
			if s.user == nil {
				t.Note(s.at(""), "skipped %s, which holds no cluster's nodes", s.Address)
			}
		}
	}
}
