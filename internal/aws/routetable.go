package aws

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

const (
	kindRouteTable = "RouteTable"
	everywhere     = "0.0.0.0/0"
)

// routeTable manages the default route and its own subnets. Other routes, such as for peering, stay.
type routeTable struct {
	target       string
	subnets      []string
	associations []types.RouteTableAssociation
	tags         cloud.Tags
}

func (t routeTable) Fields() []engine.Field {
	return t.tags.With(engine.Text("defaultRoute", t.target, engine.InPlace), engine.Set("subnets", t.subnets, engine.InPlace))
}

func defaultRoute(table types.RouteTable) string {
	for _, route := range table.Routes {
		if sdk.ToString(route.DestinationCidrBlock) == everywhere {
			return cmp.Or(sdk.ToString(route.NatGatewayId), sdk.ToString(route.GatewayId), sdk.ToString(route.TransitGatewayId), "another target")
		}
	}
	return ""
}

func (n *Network) addRouteTables() {
	n.addRouteTable(string(Public), gatewayKey, n.SubnetKeys(Public))
	for _, zone := range n.Zones {
		nat, subnets := natKey(zone), []engine.Key{SubnetKey(Private, zone)}
		if n.wanted && !n.perZone {
			nat = natKey(n.Zones[0])
		}
		if n.PodCIDR.IsValid() {
			subnets = append(subnets, SubnetKey(Pods, zone))
		}
		n.addRouteTable(string(Private)+"-"+zone, nat, subnets)
	}
}

func (n *Network) addRouteTable(name string, target engine.Key, subnets []engine.Key) {
	key := engine.Key{Kind: kindRouteTable, Name: name}
	want := routeTable{target: target.String(), tags: n.WantTags()}
	for _, subnet := range subnets {
		want.subnets = append(want.subnets, subnet.String())
	}
	link := func(live routeTable) []engine.Task {
		var tasks []engine.Task
		if live.target != want.target {
			tasks = append(tasks, n.route(key, target, live.target != ""))
		}
		for _, subnet := range subnets {
			if !slices.Contains(live.subnets, subnet.String()) {
				tasks = append(tasks, n.associate(key, subnet))
			}
		}
		return tasks
	}
	engine.Add(n.Graph, engine.Resource[routeTable]{
		Key: key, Needs: append([]engine.Key{n.Key(), target}, subnets...), Want: wantIf(n.wanted, want),
		Live: candidates(n, key, n.tables, func(f Found[types.RouteTable]) (candidate[routeTable], bool) {
			value := routeTable{target: n.Graph.Ref(defaultRoute(f.Item)), associations: f.Item.Associations, tags: want.tags.Live(f.Tags)}
			for _, association := range f.Item.Associations {
				if ref := n.Graph.Ref(sdk.ToString(association.SubnetId)); slices.Contains(want.subnets, ref) {
					value.subnets = append(value.subnets, ref)
				}
			}
			return candidate[routeTable]{engine.Live[routeTable]{ID: *f.Item.RouteTableId, Value: value}, len(f.Item.Associations) > 0}, true
		}),
		Create: func() []engine.Task {
			// A deleted table leaves no trace to derive a token from, so this one is random.
			token := rand.Text()
			create := func(ctx context.Context) error {
				out, err := n.EC2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{
					VpcId: new(n.VPC()), ClientToken: &token, TagSpecifications: n.tagSpec(types.ResourceTypeRouteTable, key, want.tags),
				})
				if err == nil {
					n.Graph.SetID(key, *out.RouteTable.RouteTableId)
				}
				return err
			}
			return Guard(append([]engine.Task{create}, link(routeTable{})...)...)
		},
		Update: func(live engine.Live[routeTable], _ engine.Diff) []engine.Task {
			return Guard(append(link(live.Value), n.EC2Tagger(live.ID).Retag(live.Value.tags, want.tags))...)
		},
		Delete: func(live engine.Live[routeTable]) []engine.Task {
			var tasks []engine.Task
			for _, association := range live.Value.associations {
				tasks = append(tasks, func(ctx context.Context) error {
					return Gone(n.EC2.DisassociateRouteTable(ctx, &ec2.DisassociateRouteTableInput{AssociationId: association.RouteTableAssociationId}))
				})
			}
			return Guard(append(tasks, func(ctx context.Context) error {
				return Gone(n.EC2.DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: &live.ID}))
			})...)
		},
	})
}

func (n *Network) route(table, target engine.Key, exists bool) engine.Task {
	return func(ctx context.Context) error {
		var gateway, nat *string
		if id := n.Graph.ID(target); target == gatewayKey {
			gateway = &id
		} else {
			nat = &id
		}
		id := new(n.Graph.ID(table))
		if !exists {
			_, err := n.EC2.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: id, DestinationCidrBlock: new(everywhere), GatewayId: gateway, NatGatewayId: nat})
			if !Is(err, "RouteAlreadyExists") {
				return err
			}
		}
		return Only(n.EC2.ReplaceRoute(ctx, &ec2.ReplaceRouteInput{RouteTableId: id, DestinationCidrBlock: new(everywhere), GatewayId: gateway, NatGatewayId: nat}))
	}
}

func (n *Network) associate(tableKey, subnetKey engine.Key) engine.Task {
	return func(ctx context.Context) error {
		table, subnet := n.Graph.ID(tableKey), n.Graph.ID(subnetKey)
		_, refusal := n.EC2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: &table, SubnetId: &subnet})
		if !Is(refusal, "Resource.AlreadyAssociated") {
			return refusal
		}
		others, err := n.Account.tables(ctx, Filter("association.subnet-id", subnet))
		if err != nil {
			return err
		}
		for _, other := range others {
			for _, association := range other.Associations {
				switch {
				case sdk.ToString(association.SubnetId) != subnet:
				case *other.RouteTableId == table:
					return nil
				default:
					return Only(n.EC2.ReplaceRouteTableAssociation(ctx, &ec2.ReplaceRouteTableAssociationInput{
						AssociationId: association.RouteTableAssociationId, RouteTableId: &table,
					}))
				}
			}
		}
		return Unseen(refusal)
	}
}
