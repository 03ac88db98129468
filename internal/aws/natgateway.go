package aws

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/mark"
)

func natKey(zone string) engine.Key { return engine.Key{Kind: "NATGateway", Name: zone} }

func (n *Network) wantsNAT(zone string) bool {
	return n.wanted && slices.Contains(n.Zones, zone) && (n.perZone || zone == n.Zones[0])
}

func natAlive(nat types.NatGateway) bool {
	return nat.State == types.NatGatewayStateAvailable || nat.State == types.NatGatewayStatePending
}

func natAddress(nat types.NatGateway) string {
	if len(nat.NatGatewayAddresses) == 0 {
		return ""
	}
	return sdk.ToString(nat.NatGatewayAddresses[0].AllocationId)
}

func (n *Network) addNATGateway(zone string) {
	key, tags := natKey(zone), n.WantTags()
	engine.Add(n.Graph, engine.Resource[tagged]{
		Key: key, Needs: []engine.Key{SubnetKey(Public, zone), addressKey(zone), gatewayKey}, Want: wantIf(n.wantsNAT(zone), tagged{tags}),
		Live: candidates(n, key, n.nats, func(f Found[types.NatGateway]) (candidate[tagged], bool) {
			live := engine.Live[tagged]{ID: *f.Item.NatGatewayId, Value: tagged{tags.Live(f.Tags)}}
			switch f.Item.State {
			case types.NatGatewayStatePending:
				live.Phase = engine.Creating
			case types.NatGatewayStateDeleting:
				live.Phase = engine.Deleting
			}
			used := natAlive(f.Item) && slices.ContainsFunc(n.tables, func(t Found[types.RouteTable]) bool { return defaultRoute(t.Item) == live.ID })
			return candidate[tagged]{live, used}, natAlive(f.Item) || live.Phase == engine.Deleting
		}),
		Create: func() []engine.Task { return Guard(n.createNAT(zone, tags)) },
		Await: func() []engine.Task {
			return Guard(func(ctx context.Context) error {
				nat, err := n.readNAT(ctx, n.Graph.ID(key))
				switch {
				case err != nil || nat.State == types.NatGatewayStateAvailable:
					return err
				case nat.State == types.NatGatewayStatePending:
					return engine.Wait("the gateway to be available")
				}
				return fmt.Errorf("the gateway is %s: %s; apply again to make another", nat.State, sdk.ToString(nat.FailureMessage))
			})
		},
		Update: n.retag(tags),
		Delete: func(live engine.Live[tagged]) []engine.Task {
			return Guard(func(ctx context.Context) error {
				if live.Phase == engine.Deleting {
					return nil
				}
				return Gone(n.EC2.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: &live.ID}))
			}, n.awaitNATGone(live.ID))
		},
	})
}

// createNAT derives its token, so a repeat after a crash makes no second gateway. A token is replayed for hours,
// even once its gateway is dead, so each dead predecessor that comes back leads on to the next token.
func (n *Network) createNAT(zone string, tags cloud.Tags) engine.Task {
	key, predecessor := natKey(zone), ""
	return func(ctx context.Context) error {
		for _, old := range n.nats {
			if cloud.KeyOf(old.Tags) == key && old.Item.State == types.NatGatewayStateDeleting {
				// It holds the address until it is gone.
				if err := n.awaitNATGone(*old.Item.NatGatewayId)(ctx); err != nil {
					return err
				}
			}
		}
		subnet, address := n.Graph.ID(SubnetKey(Public, zone)), n.Graph.ID(addressKey(zone))
		for range 20 {
			out, err := n.EC2.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{
				SubnetId: &subnet, AllocationId: &address, TagSpecifications: n.tagSpec(types.ResourceTypeNatgateway, key, tags),
				ClientToken: new(mark.Hash(40, subnet, address, predecessor)),
			})
			if Is(err, "IdempotentParameterMismatch") {
				predecessor += "+"
				continue
			} else if err != nil {
				return err
			}
			id := *out.NatGateway.NatGatewayId
			if natAlive(*out.NatGateway) && !slices.ContainsFunc(n.nats, func(old Found[types.NatGateway]) bool { return *old.Item.NatGatewayId == id }) {
				n.Graph.SetID(key, id)
				return nil
			}
			predecessor = id
		}
		return fmt.Errorf("AWS keeps answering with dead gateways, the last being %s; apply again later", predecessor)
	}
}

func (n *Network) awaitNATGone(id string) engine.Task {
	return func(ctx context.Context) error {
		nat, err := n.readNAT(ctx, id)
		if err == nil && nat.State != types.NatGatewayStateDeleted && nat.State != types.NatGatewayStateFailed {
			return engine.Wait("the gateway to be deleted")
		}
		return Gone(nat, err)
	}
}

func (n *Network) readNAT(ctx context.Context, id string) (types.NatGateway, error) {
	out, err := n.EC2.DescribeNatGateways(ctx, &ec2.DescribeNatGatewaysInput{NatGatewayIds: []string{id}})
	if err != nil {
		return types.NatGateway{}, err
	}
	if len(out.NatGateways) == 0 {
		return types.NatGateway{}, Unseen(fmt.Errorf("AWS does not show NAT gateway %s; run again", id))
	}
	return out.NatGateways[0], nil
}
