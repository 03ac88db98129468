package aws

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// Tier is what a subnet is for.
type Tier string

// The tiers. Public subnets hold only gateways and load balancers.
const (
	Public  Tier = "public"
	Private Tier = "private"
	Pods    Tier = "pods"
)

// discoveryTags tell Kubernetes where to put load balancers.
var discoveryTags = map[Tier]map[string]string{
	Public:  {"kubernetes.io/role/elb": "1"},
	Private: {"kubernetes.io/role/internal-elb": "1"},
}

// SubnetKey names a subnet in the graph.
func SubnetKey(tier Tier, zone string) engine.Key {
	return engine.Key{Kind: "Subnet", Name: string(tier) + "-" + zone}
}

// tagged is a resource of which only the tags can differ. Its key and its network fix the rest.
type tagged struct{ tags cloud.Tags }

func (t tagged) Fields() []engine.Field { return t.tags.With() }

func (c *Cluster) retag(want cloud.Tags) func(engine.Live[tagged], engine.Diff) []engine.Task {
	return func(live engine.Live[tagged], _ engine.Diff) []engine.Task {
		return Guard(c.EC2Tagger(live.ID).Retag(live.Value.tags, want))
	}
}

func (n *Network) addSubnet(tier Tier, zone string) {
	key, tags := SubnetKey(tier, zone), n.WantTags(discoveryTags[tier])
	engine.Add(n.Graph, engine.Resource[tagged]{
		Key: key, Needs: []engine.Key{n.Key()}, Want: wantIf(n.wanted && (tier != Pods || n.PodCIDR.IsValid()), tagged{tags}),
		Live: candidates(n, key, n.subnets, func(f Found[types.Subnet]) (candidate[tagged], bool) {
			return candidate[tagged]{engine.Live[tagged]{ID: *f.Item.SubnetId, Value: tagged{tags.Live(f.Tags)}}, true}, true
		}),
		Create: func() []engine.Task {
			return Guard(createOnce(n.Cluster, key, &n.lists.subnets, func(s types.Subnet) *string { return s.SubnetId }, func(ctx context.Context) (*string, error) {
				out, err := n.EC2.CreateSubnet(ctx, &ec2.CreateSubnetInput{
					VpcId: new(n.VPC()), AvailabilityZone: &zone, CidrBlock: new(n.subnetRange(tier, zone).String()),
					TagSpecifications: n.tagSpec(types.ResourceTypeSubnet, key, tags),
				}, once)
				if err != nil {
					return nil, err
				}
				return out.Subnet.SubnetId, nil
			}))
		},
		Update: n.retag(tags),
		Delete: func(live engine.Live[tagged]) []engine.Task {
			return Guard(func(ctx context.Context) error {
				return Gone(n.EC2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &live.ID}))
			})
		},
	})
}
