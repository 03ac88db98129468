package aws

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/ipam"
	"davit.dev/davit/internal/terraform"
)

// someZone holds all subnets of a borrowed network while nobody can ask where they lie.
const someZone = "(any)"

// SketchNetwork is ReadNetwork on an empty account, offline. poolZones are the zones that pools ask for.
func (c *Cluster) SketchNetwork(m *terraform.Module, poolZones []string) *Network {
	return &Network{Cluster: c, sketch: m, poolZones: poolZones}
}

// sketchZones has Terraform choose zones by the rule of chooseZones.
func (n *Network) sketchZones(unusable []string) {
	if len(n.Zones) > 0 {
		return
	}
	count := DefaultZones
	if n.Identity.Region == "us-west-1" {
		count = 2 // No account has more there.
	}
	// A pool can name only zones of the cluster, which here are the first by name.
	if len(n.poolZones) > 0 {
		n.Zones = slices.Clone(n.poolZones)
		for letter := 'a'; len(n.Zones) < count; letter++ {
			if zone := n.Identity.Region + string(letter); !slices.Contains(n.Zones, zone) {
				n.Zones = append(n.Zones, zone)
			}
		}
		slices.Sort(n.Zones)
		n.sketch.Note("a pool names zones and the cluster does not, so %s are assumed; set spec.zones to choose", strings.Join(n.Zones, ", "))
		return
	}
	data := n.sketch.Data("aws_availability_zones", "usable").Text("state", "available").List("exclude_zone_ids", unusable)
	data.Block("filter").Text("name", "zone-type").List("values", []string{"availability-zone"})
	zones := n.sketch.Local("zones", terraform.Call("sort", data.Ref("names")))
	for i := range count {
		n.Zones = append(n.Zones, terraform.Ref(fmt.Sprintf("%s[%d]", zones, i)))
	}
}

func (n *Network) sketchBorrowed(spec *NetworkSpec) {
	n.borrowed = &borrowed{spec.Existing.ID, map[string][]string{someZone: spec.Existing.Subnets}}
	n.Zones = append([]string{someZone}, n.poolZones...)
}

// ExportSubnets sets an attribute to the private subnets in the zones.
func (n *Network) ExportSubnets(m *terraform.Module, b *terraform.Block, attribute, name string, zones []string) {
	if ids := n.Subnets(Private, zones); len(ids) > 0 {
		b.List(attribute, ids)
		return
	}
	data := m.Data("aws_subnets", name)
	data.Block("filter").Text("name", "subnet-id").List("values", n.borrowed.subnets[someZone])
	data.Block("filter").Text("name", "availability-zone").List("values", zones)
	b.Text(attribute, data.Ref("ids"))
}

// networkForm writes a network. Zones go by number in the names of blocks, since theirs may not be known.
type networkForm struct {
	*Network
	m     *terraform.Module
	names *strings.Replacer
	// cidr and podVPC are references, and ids holds the real ids of what is live.
	cidr, podVPC string
	ids          map[string]string
}

// Export writes the network, and turns the graph's ids of its parts into references. It returns the network's range.
func (n *Network) Export(m *terraform.Module, wanted []engine.Wanted) (cidr string) {
	if n.borrowed != nil {
		return m.Data("aws_vpc", "main").Text("id", n.borrowed.id).Ref("cidr_block")
	}
	var numbers []string
	for i, zone := range n.Zones {
		numbers = append(numbers, zone, "zone-"+strconv.Itoa(i+1))
	}
	f := &networkForm{Network: n, m: m, names: strings.NewReplacer(numbers...), ids: map[string]string{}}
	for _, w := range wanted {
		f.ids[w.String()] = w.ID
		switch w.Kind {
		case ipam.Key.Kind:
			m.Within(w.Key, nil)
			m.Note("the claim on the network's block stays in its NetworkPool, and Terraform does not manage it")
		case engine.KindNetwork:
			f.vpc(w)
		case gatewayKey.Kind:
			live, _ := w.Live.(internetGateway)
			f.tag(f.resource(w, "aws_internet_gateway").Text("vpc_id", n.VPC()), w, n.WantTags(), live.tags)
		case SubnetKey("", "").Kind:
			tier, zone, _ := strings.Cut(w.Name, "-")
			f.subnet(w, Tier(tier), zone)
		case addressKey("").Kind:
			f.tagged(f.resource(w, "aws_eip").Text("domain", "vpc"), w)
		case natKey("").Kind:
			f.tagged(f.resource(w, "aws_nat_gateway").Text("subnet_id", n.Graph.ID(SubnetKey(Public, w.Name))).Text("allocation_id", n.Graph.ID(addressKey(w.Name))), w)
		case kindRouteTable:
			f.routeTable(w)
		}
	}
	return f.cidr
}

func (f *networkForm) resource(w engine.Wanted, kind string) *terraform.Block {
	name := f.names.Replace(w.Name)
	if w.Key == f.Key() || w.Key == gatewayKey {
		name = "main"
	}
	b := f.m.Resource(w, kind, name).Import(w.ID)
	f.Graph.SetID(w.Key, b.Ref("id"))
	return b
}

func (f *networkForm) tag(b *terraform.Block, w engine.Wanted, want, live cloud.Tags, record ...map[string]string) {
	b.Tags("tags", Exported(live.All, TagMap(f.tagSpec("", w.Key, want, record...)[0].Tags)))
}

func (f *networkForm) tagged(b *terraform.Block, w engine.Wanted) {
	want, _ := w.Value.(tagged)
	live, _ := w.Live.(tagged)
	f.tag(b, w, want.tags, live.tags)
}

func (f *networkForm) vpc(w engine.Wanted) {
	want, _ := w.Value.(vpc)
	live, _ := w.Live.(vpc)
	cidr := want.cidr
	if cidr == "" {
		cidr = f.m.UnclaimedBlock(want.pool)
	}
	b := f.resource(w, "aws_vpc").Text("cidr_block", cidr).Bool("enable_dns_hostnames", true)
	f.tag(b, w, want.tags, live.tags, want.record())
	if f.cidr = b.Ref("cidr_block"); want.podCIDR == "" {
		return
	}
	pods := f.m.Resource(w, "aws_vpc_ipv4_cidr_block_association", "pods").Text("vpc_id", f.VPC()).Text("cidr_block", want.podCIDR)
	f.podVPC = pods.Ref("vpc_id")
	if found := f.ownVPC(); found != nil {
		for _, association := range found.Item.CidrBlockAssociationSet {
			if sdk.ToString(association.CidrBlock) == want.podCIDR {
				pods.Import(sdk.ToString(association.AssociationId))
			}
		}
	}
}

func (f *networkForm) subnet(w engine.Wanted, tier Tier, zone string) {
	vpc, cidr := f.VPC(), ""
	if tier == Pods {
		vpc = f.podVPC
	}
	if tier == Pods || f.CIDR().IsValid() {
		cidr = f.subnetRange(tier, zone).String()
	} else {
		i, bits := slices.Index(f.Zones, zone), splitBits(len(f.Zones))
		if tier == Public {
			i, bits = (1<<bits-1)<<bits+i, 2*bits
		}
		cidr = terraform.Ref(fmt.Sprintf("cidrsubnet(%s, %d, %d)", terraform.Source(f.cidr), bits, i))
	}
	f.tagged(f.resource(w, "aws_subnet").Text("vpc_id", vpc).Text("availability_zone", zone).Text("cidr_block", cidr), w)
}

// routeTable gives the route a block of its own, so that routes which others add stay, as they do with Davit.
func (f *networkForm) routeTable(w engine.Wanted) {
	want, _ := w.Value.(routeTable)
	live, _ := w.Live.(routeTable)
	keyOf := func(ref string) engine.Key {
		kind, name, _ := strings.Cut(ref, "/")
		return engine.Key{Kind: kind, Name: name}
	}
	w.Needs = nil
	table, target := f.resource(w, "aws_route_table").Text("vpc_id", f.VPC()), "nat_gateway_id"
	f.tag(table, w, want.tags, live.tags)
	if keyOf(want.target) == gatewayKey {
		target = "gateway_id"
	}
	f.m.Resource(w, "aws_route", f.names.Replace(w.Name)).Import(terraform.ImportID(w, "_", w.ID, everywhere)).
		Text("route_table_id", table.Ref("id")).Text("destination_cidr_block", everywhere).Text(target, f.Graph.ID(keyOf(want.target)))
	for _, ref := range want.subnets {
		f.m.Resource(w, "aws_route_table_association", f.names.Replace(keyOf(ref).Name)).Import(terraform.ImportID(w, "/", f.ids[ref], w.ID)).
			Text("route_table_id", table.Ref("id")).Text("subnet_id", f.Graph.ID(keyOf(ref)))
	}
}
