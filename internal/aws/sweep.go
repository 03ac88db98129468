package aws

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"davit.dev/davit/internal/engine"
)

// SweepKey is the step between a cluster and its network. The control plane needs it, so it runs once that is gone.
var SweepKey = engine.Key{Kind: "Leftovers", Name: "cluster"}

// Sweep removes what Kubernetes itself made in the cloud. It never deletes a volume.
type Sweep struct {
	*Network
	// Name is the cluster's name in the tags that Kubernetes controllers set, and VPC where it ran.
	Name, VPC string
	Progress  io.Writer
	// PrivateOnly says that the control plane has nothing in the public subnets.
	// Unless the cluster made load balancers, those can then go while it does.
	PrivateOnly bool
}

type leftovers struct{}

func (leftovers) Fields() []engine.Field { return nil }

// Add puts the sweep into a destroy, and reports whether there are load balancers or volumes.
// A sweep with no VPC only keeps the order of its neighbours.
func (s Sweep) Add(ctx context.Context, needs ...engine.Key) (found bool, err error) {
	resource := engine.Resource[leftovers]{
		Key: SweepKey, Needs: slices.Concat(needs, s.SubnetKeys(Private), s.SubnetKeys(Pods), []engine.Key{s.Key()}),
		Delete: func(engine.Live[leftovers]) []engine.Task { return Guard(s.run) },
	}
	publicUsed := !s.PrivateOnly
	if s.VPC != "" {
		var balancers []balancer
		var volumes []string
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() (err error) { balancers, err = s.balancers(ctx, s.Since); return })
		group.Go(func() (err error) { volumes, err = s.volumes(ctx); return })
		if err := group.Wait(); err != nil {
			return false, err
		}
		publicUsed = publicUsed || len(balancers) > 0
		for _, b := range balancers {
			s.Graph.Note("the cluster made %s, which goes with it", b.id)
		}
		if len(volumes) > 0 {
			s.Graph.Note("volumes go only if their PersistentVolume says Delete; the others are kept: %s", strings.Join(volumes, ", "))
		}
		resource.Live, found = []engine.Live[leftovers]{{ID: "leftovers"}}, len(balancers)+len(volumes) > 0
	}
	if publicUsed {
		resource.Needs = slices.Concat(resource.Needs, s.SubnetKeys(Public), []engine.Key{gatewayKey})
	}
	engine.Add(s.Graph, resource)
	return found, nil
}

// made reports whether tags say that the cluster made a resource. "shared" marks what it only uses.
func (s Sweep) made(tags map[string]string) bool {
	return tags["kubernetes.io/cluster/"+s.Name] == "owned" || slices.ContainsFunc(
		[]string{"elbv2.k8s.aws/cluster", "cluster.k8s.amazonaws.com/name", "aws:eks:cluster-name"},
		func(key string) bool { return tags[key] == s.Name })
}

func (s Sweep) run(ctx context.Context) error {
	var balancers []balancer
	var interfaces []types.NetworkInterface
	var groups []types.SecurityGroup
	var volumes []string
	inVPC := []types.Filter{Filter("vpc-id", s.VPC)}
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() (err error) { balancers, err = s.balancers(reading, time.Now()); return })
	group.Go(func() (err error) { volumes, err = s.volumes(reading); return })
	group.Go(func() (err error) {
		interfaces, err = All(reading, ec2.NewDescribeNetworkInterfacesPaginator(s.EC2, &ec2.DescribeNetworkInterfacesInput{Filters: inVPC}),
			func(page *ec2.DescribeNetworkInterfacesOutput) []types.NetworkInterface {
				return page.NetworkInterfaces
			})
		return err
	})
	group.Go(func() (err error) {
		groups, err = All(reading, ec2.NewDescribeSecurityGroupsPaginator(s.EC2, &ec2.DescribeSecurityGroupsInput{Filters: inVPC}),
			func(page *ec2.DescribeSecurityGroupsOutput) []types.SecurityGroup { return page.SecurityGroups })
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	for _, b := range balancers {
		if err := s.deleteBalancer(ctx, b); err != nil {
			return err
		}
	}
	for _, nic := range interfaces {
		// Older CNI plugins set no tag. In a network that only this cluster had, their description is proof enough.
		untagged := s.VPC == s.Graph.ID(s.Key()) && strings.HasPrefix(sdk.ToString(nic.Description), "aws-K8S-")
		if s.made(TagMap(nic.TagSet)) || untagged {
			if err := Gone(s.EC2.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: nic.NetworkInterfaceId})); Says(err, "currently in use") {
				return engine.RetryFor(10*time.Minute, "an interface to be detached", Explain(err))
			} else if err != nil {
				return err
			}
		}
	}
	groups = slices.DeleteFunc(groups, func(g types.SecurityGroup) bool {
		return !s.made(TagMap(g.Tags)) && !s.Owns(TagMap(g.Tags)) || sdk.ToString(g.GroupName) == "default"
	})
	if err := s.deleteGroups(ctx, groups); err != nil {
		return err
	}
	if len(volumes) > 0 {
		fmt.Fprintf(s.Progress, "%s: kept volumes, which still cost money: %s\n", s.Identity.Name, strings.Join(volumes, ", "))
	}
	return nil
}

// deleteGroups first drops the rules, since the groups may refer to each other. The cluster's marked groups
// only lose their rules, as they have steps of their own.
func (s Sweep) deleteGroups(ctx context.Context, groups []types.SecurityGroup) error {
	for _, g := range groups {
		if len(g.IpPermissions) > 0 {
			if err := Gone(s.EC2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: g.GroupId, IpPermissions: g.IpPermissions})); err != nil {
				return err
			}
		}
	}
	var blocked error
	for _, g := range groups {
		if !s.made(TagMap(g.Tags)) {
			continue
		}
		if err := Gone(s.EC2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: g.GroupId})); err != nil {
			blocked = err
		}
	}
	return blocked
}

func (s Sweep) balancers(ctx context.Context, since time.Time) ([]balancer, error) {
	all, err := s.lists.balancers.Get(ctx, since)
	if err != nil {
		return nil, err
	}
	var own []balancer
	for _, b := range all {
		if b.vpc != s.VPC {
			continue
		}
		tags, err := s.balancerTags(ctx, b)
		if err != nil {
			return nil, err
		}
		if s.made(tags) {
			own = append(own, b)
		}
	}
	return own, nil
}

// volumes lists the volumes that the cluster made for claims.
func (s Sweep) volumes(ctx context.Context) ([]string, error) {
	input := &ec2.DescribeVolumesInput{Filters: []types.Filter{Filter("tag-key", "kubernetes.io/cluster/"+s.Name)}}
	return All(ctx, ec2.NewDescribeVolumesPaginator(s.EC2, input), func(page *ec2.DescribeVolumesOutput) (ids []string) {
		for _, volume := range page.Volumes {
			root := slices.ContainsFunc(volume.Attachments, func(a types.VolumeAttachment) bool { return sdk.ToBool(a.DeleteOnTermination) })
			if !root && volume.State != types.VolumeStateDeleting && volume.State != types.VolumeStateDeleted {
				ids = append(ids, *volume.VolumeId)
			}
		}
		return ids
	})
}
