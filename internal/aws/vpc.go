package aws

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/ipam"
)

const tagPodCIDR = v1alpha1.MarkPrefix + "pod-cidr"

type vpc struct {
	cidr, podCIDR, pool string
	zones               []string
	// podRange says that the range for pods is attached.
	podRange bool
	// dns says that both DNS attributes are on. Nodes cannot resolve the private endpoint otherwise.
	dns  bool
	tags cloud.Tags
}

func (v vpc) Fields() []engine.Field {
	fields := v.tags.With(
		engine.Text("network.cidr", v.cidr, engine.Fixed),
		engine.Text("network.pool", v.pool, engine.Fixed),
		engine.Text("network.podCIDR", v.podCIDR, engine.Fixed),
		engine.Set("zones", v.zones, engine.Fixed),
		engine.Bool("dns", v.dns, engine.InPlace))
	if v.podCIDR != "" {
		fields = append(fields, engine.Bool("podRangeAttached", v.podRange, engine.InPlace))
	}
	return fields
}

// record is the part of the mark from which a half-made network is finished.
func (v vpc) record() map[string]string {
	record := map[string]string{tagZones: strings.Join(v.zones, " ")}
	if v.pool != "" {
		record[tagPool] = v.pool
	}
	if v.podCIDR != "" {
		record[tagPodCIDR] = v.podCIDR
	}
	return record
}

func podRange(found Found[types.Vpc]) netip.Prefix {
	prefix, _ := netip.ParsePrefix(found.Tags[tagPodCIDR])
	return prefix
}

func rangeText(prefix netip.Prefix) string {
	if !prefix.IsValid() {
		return ""
	}
	return prefix.String()
}

func (n *Network) readVPCs(ctx context.Context) (err error) {
	if n.vpcs, err = n.lists.vpcs.of(ctx, n.ID, n.Since); err != nil {
		return err
	}
	attributes := []types.VpcAttributeName{types.VpcAttributeNameEnableDnsSupport, types.VpcAttributeNameEnableDnsHostnames}
	on := make([][2]bool, len(n.vpcs))
	group, ctx := errgroup.WithContext(ctx)
	for i, found := range n.vpcs {
		for j, attribute := range attributes {
			group.Go(func() error {
				out, err := Listed(ctx, func() (*ec2.DescribeVpcAttributeOutput, error) {
					return n.EC2.DescribeVpcAttribute(ctx, &ec2.DescribeVpcAttributeInput{VpcId: found.Item.VpcId, Attribute: attribute})
				})
				if out != nil {
					value := []*types.AttributeBooleanValue{out.EnableDnsSupport, out.EnableDnsHostnames}[j]
					on[i][j] = value != nil && sdk.ToBool(value.Value)
				}
				return err
			})
		}
	}
	err = group.Wait()
	n.dns = map[string]bool{}
	for i, found := range n.vpcs {
		n.dns[*found.Item.VpcId] = on[i][0] && on[i][1]
	}
	return err
}

func (n *Network) vpcUsed(id string) bool {
	return slices.ContainsFunc(n.subnets, func(s Found[types.Subnet]) bool { return sdk.ToString(s.Item.VpcId) == id }) ||
		slices.ContainsFunc(n.gateways, func(g Found[types.InternetGateway]) bool { return attachedTo(g.Item) == id }) ||
		slices.ContainsFunc(n.tables, func(t Found[types.RouteTable]) bool { return sdk.ToString(t.Item.VpcId) == id })
}

// ownVPC is the VPC that addVPC keeps, or nil.
func (n *Network) ownVPC() *Found[types.Vpc] {
	if len(n.vpcs) == 0 {
		return nil
	}
	if i := slices.IndexFunc(n.vpcs, func(v Found[types.Vpc]) bool { return n.vpcUsed(*v.Item.VpcId) }); i >= 0 {
		return &n.vpcs[i]
	}
	return new(slices.MinFunc(n.vpcs, func(a, b Found[types.Vpc]) int { return cmp.Compare(*a.Item.VpcId, *b.Item.VpcId) }))
}

func (n *Network) addVPC() {
	key := n.Key()
	want := vpc{cidr: rangeText(n.cidr), podCIDR: rangeText(n.PodCIDR), pool: n.pool, zones: n.Zones, podRange: true, dns: true, tags: n.WantTags()}
	hostnames := func(ctx context.Context) error {
		return Only(n.EC2.ModifyVpcAttribute(ctx, &ec2.ModifyVpcAttributeInput{VpcId: new(n.VPC()), EnableDnsHostnames: &types.AttributeBooleanValue{Value: new(true)}}))
	}
	engine.Add(n.Graph, engine.Resource[vpc]{
		Key: key, Needs: []engine.Key{ipam.Key}, Want: wantIf(n.wanted, want),
		Live: candidates(n, key, n.vpcs, func(f Found[types.Vpc]) (candidate[vpc], bool) {
			id := *f.Item.VpcId
			value := vpc{
				cidr: sdk.ToString(f.Item.CidrBlock), podCIDR: f.Tags[tagPodCIDR], pool: f.Tags[tagPool], zones: strings.Fields(f.Tags[tagZones]),
				podRange: slices.Contains(vpcRanges(f.Item), podRange(f)), dns: n.dns[id], tags: want.tags.Live(f.Tags),
			}
			return candidate[vpc]{engine.Live[vpc]{ID: id, Value: value}, n.vpcUsed(id)}, true
		}),
		Create: func() []engine.Task {
			create := createOnce(n.Cluster, key, &n.lists.vpcs, func(v types.Vpc) *string { return v.VpcId }, func(ctx context.Context) (*string, error) {
				out, err := n.EC2.CreateVpc(ctx, &ec2.CreateVpcInput{
					CidrBlock: new(n.CIDR().String()), TagSpecifications: n.tagSpec(types.ResourceTypeVpc, key, want.tags, want.record()),
				}, once)
				if err != nil {
					return nil, err
				}
				return out.Vpc.VpcId, nil
			})
			return Guard(create, hostnames, n.attachPodRange)
		},
		Update: func(live engine.Live[vpc], diff engine.Diff) []engine.Task {
			tasks := []engine.Task{n.EC2Tagger(live.ID).Retag(live.Value.tags, want.tags)}
			if diff.Has("dns") {
				tasks = append(tasks, func(ctx context.Context) error {
					return Only(n.EC2.ModifyVpcAttribute(ctx, &ec2.ModifyVpcAttributeInput{VpcId: &live.ID, EnableDnsSupport: &types.AttributeBooleanValue{Value: new(true)}}))
				}, hostnames)
			}
			return Guard(append(tasks, n.attachPodRange)...)
		},
		Delete: func(live engine.Live[vpc]) []engine.Task {
			return Guard(func(ctx context.Context) error {
				return Gone(n.EC2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: &live.ID}))
			})
		},
	})
}

// attachPodRange adds the second range to the VPC, and waits until subnets can use it.
func (n *Network) attachPodRange(ctx context.Context) error {
	if !n.PodCIDR.IsValid() {
		return nil
	}
	out, err := n.EC2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{VpcIds: []string{n.VPC()}})
	if err != nil || len(out.Vpcs) == 0 {
		return cmp.Or(err, engine.Wait("the VPC"))
	}
	for _, association := range out.Vpcs[0].CidrBlockAssociationSet {
		if sdk.ToString(association.CidrBlock) == n.PodCIDR.String() && association.CidrBlockState.State == types.VpcCidrBlockStateCodeAssociated {
			return nil
		}
	}
	if !slices.Contains(vpcRanges(out.Vpcs[0]), n.PodCIDR) {
		_, err = n.EC2.AssociateVpcCidrBlock(ctx, &ec2.AssociateVpcCidrBlockInput{VpcId: new(n.VPC()), CidrBlock: new(n.PodCIDR.String())}, once)
	}
	if err != nil && !Is(err, "CidrConflict") {
		return err
	}
	return engine.Wait("the range for pods")
}
