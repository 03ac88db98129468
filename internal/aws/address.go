package aws

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"davit.dev/davit/internal/engine"
)

func addressKey(zone string) engine.Key { return engine.Key{Kind: "Address", Name: zone} }

// addAddress adds the public address of a zone's NAT gateway.
func (n *Network) addAddress(zone string) {
	key, tags := addressKey(zone), n.WantTags()
	engine.Add(n.Graph, engine.Resource[tagged]{
		Key: key, Want: wantIf(n.wantsNAT(zone), tagged{tags}),
		Live: candidates(n, key, n.addresses, func(f Found[types.Address]) (candidate[tagged], bool) {
			id := *f.Item.AllocationId
			used := slices.ContainsFunc(n.nats, func(nat Found[types.NatGateway]) bool { return natAlive(nat.Item) && natAddress(nat.Item) == id })
			return candidate[tagged]{engine.Live[tagged]{ID: id, Value: tagged{tags.Live(f.Tags)}}, used}, true
		}),
		Create: func() []engine.Task {
			return Guard(createOnce(n.Cluster, key, &n.lists.addresses, func(a types.Address) *string { return a.AllocationId }, func(ctx context.Context) (*string, error) {
				out, err := n.EC2.AllocateAddress(ctx, &ec2.AllocateAddressInput{
					Domain: types.DomainTypeVpc, TagSpecifications: n.tagSpec(types.ResourceTypeElasticIp, key, tags),
				}, once)
				if err != nil {
					return nil, err
				}
				return out.AllocationId, nil
			}))
		},
		Update: n.retag(tags),
		Delete: func(live engine.Live[tagged]) []engine.Task {
			return Guard(func(ctx context.Context) error {
				err := Gone(n.EC2.ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: &live.ID}))
				// This is EC2's answer while a NAT gateway that reads as deleted still holds the address.
				if Is(err, "AuthFailure") {
					return engine.RetryFor(3*time.Minute, "the NAT gateway to let go of the address", Explain(err))
				}
				return err
			})
		},
	})
}
