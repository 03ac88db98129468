package aws

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/mark"
)

const (
	kindSecurityGroup = "SecurityGroup"
	// ruleMark is the description of Davit's rules. Those that controllers add stay.
	ruleMark = "davit"
)

// SecurityGroupKey names a security group in the graph.
func SecurityGroupKey(purpose string) engine.Key {
	return engine.Key{Kind: kindSecurityGroup, Name: purpose}
}

// SecurityGroupSpec is a wanted security group.
type SecurityGroupSpec struct {
	// Port is the one TCP port that the Sources reach. Each is a range, or the key of another group as text.
	Port    int32
	Sources []string
	// Mesh lets the group's members reach each other on every port.
	Mesh bool
	Tags map[string]string
}

type securityGroup struct {
	sources []string
	mesh    bool
	tags    cloud.Tags
}

func (g securityGroup) Fields() []engine.Field {
	return g.tags.With(engine.Set("allowed", g.sources, engine.InPlace), engine.Bool("membersReachEachOther", g.mesh, engine.InPlace))
}

// SecurityGroups is a cluster's security groups.
type SecurityGroups struct {
	*Network
	found []Found[types.SecurityGroup]
}

func (a *Account) listSecurityGroups(ctx context.Context) ([]types.SecurityGroup, error) {
	input := &ec2.DescribeSecurityGroupsInput{Filters: []types.Filter{Filter("tag-key", mark.TagID)}}
	return All(ctx, ec2.NewDescribeSecurityGroupsPaginator(a.EC2, input), func(page *ec2.DescribeSecurityGroupsOutput) []types.SecurityGroup { return page.SecurityGroups })
}

// ReadSecurityGroups reads those that carry the cluster's mark.
func (n *Network) ReadSecurityGroups(ctx context.Context) (*SecurityGroups, error) {
	found, err := n.lists.groups.of(ctx, n.ID, n.Since)
	return &SecurityGroups{n, found}, err
}

// Sources returns what Davit's rules let into a live group.
func (s *SecurityGroups) Sources(purpose string) (sources []string) {
	for _, f := range s.found {
		if cloud.KeyOf(f.Tags) == SecurityGroupKey(purpose) {
			sources = s.rules(f.Item).sources
		}
	}
	return sources
}

func (s *SecurityGroups) rules(group types.SecurityGroup) (live securityGroup) {
	for _, rule := range group.IpPermissions {
		for _, r := range rule.IpRanges {
			if sdk.ToString(r.Description) == ruleMark {
				live.sources = append(live.sources, sdk.ToString(r.CidrIp))
			}
		}
		for _, pair := range rule.UserIdGroupPairs {
			switch id := sdk.ToString(pair.GroupId); {
			case id == *group.GroupId:
				live.mesh = live.mesh || sdk.ToString(rule.IpProtocol) == "-1"
			case s.Graph.Ref(id) != id:
				live.sources = append(live.sources, s.Graph.Ref(id))
			}
		}
	}
	return live
}

// permission spells one rule. A source that is no range is a group's key or id.
func (s *SecurityGroups) permission(port int32, source string) types.IpPermission {
	rule := types.IpPermission{IpProtocol: new("tcp"), FromPort: &port, ToPort: &port}
	if purpose, isKey := strings.CutPrefix(source, kindSecurityGroup+"/"); isKey {
		source = s.Graph.ID(SecurityGroupKey(purpose))
	}
	if strings.HasPrefix(source, "sg-") {
		rule.UserIdGroupPairs = []types.UserIdGroupPair{{GroupId: &source, Description: new(ruleMark)}}
	} else {
		rule.IpRanges = []types.IpRange{{CidrIp: &source, Description: new(ruleMark)}}
	}
	return rule
}

// changeRules grants before it revokes, so that a caller who stays allowed is never shut out.
func (s *SecurityGroups) changeRules(key engine.Key, spec *SecurityGroupSpec, live securityGroup) (tasks []engine.Task) {
	grant := func(rule func() types.IpPermission) {
		tasks = append(tasks, func(ctx context.Context) error {
			_, err := s.EC2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: new(s.Graph.ID(key)), IpPermissions: []types.IpPermission{rule()}})
			if Is(err, "InvalidPermission.Duplicate") {
				return nil
			}
			return err
		})
	}
	if spec.Mesh && !live.mesh {
		grant(func() types.IpPermission {
			return types.IpPermission{IpProtocol: new("-1"), UserIdGroupPairs: s.permission(0, key.String()).UserIdGroupPairs}
		})
	}
	for _, source := range spec.Sources {
		if !slices.Contains(live.sources, source) {
			grant(func() types.IpPermission { return s.permission(spec.Port, source) })
		}
	}
	for _, source := range live.sources {
		if !slices.Contains(spec.Sources, source) {
			tasks = append(tasks, func(ctx context.Context) error {
				return Gone(s.EC2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{
					GroupId: new(s.Graph.ID(key)), IpPermissions: []types.IpPermission{s.permission(spec.Port, source)},
				}))
			})
		}
	}
	return tasks
}

// Add adds a group after those that it refers to. With a nil spec it is not wanted.
func (s *SecurityGroups) Add(purpose string, spec *SecurityGroupSpec, needs ...engine.Key) {
	key, tags := SecurityGroupKey(purpose), s.WantTags()
	resource := engine.Resource[securityGroup]{Key: key, Needs: append(needs, s.Key())}
	if spec != nil {
		tags = s.WantTags(spec.Tags)
		resource.Want = &securityGroup{spec.Sources, spec.Mesh, tags}
	}
	resource.Live = candidates(s.Network, key, s.found, func(f Found[types.SecurityGroup]) (candidate[securityGroup], bool) {
		value := s.rules(f.Item)
		value.tags = tags.Live(f.Tags)
		return candidate[securityGroup]{engine.Live[securityGroup]{ID: *f.Item.GroupId, Value: value}, true}, true
	})
	resource.Create = func() []engine.Task {
		create := createOnce(s.Cluster, key, &s.lists.groups, func(g types.SecurityGroup) *string { return g.GroupId }, func(ctx context.Context) (*string, error) {
			out, err := s.EC2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
				VpcId: new(s.VPC()), GroupName: new("davit-" + s.ID + "-" + purpose), Description: new("Davit: " + purpose),
				TagSpecifications: s.tagSpec(types.ResourceTypeSecurityGroup, key, tags),
			}, once)
			if err != nil {
				return nil, err
			}
			return out.GroupId, nil
		})
		return Guard(append([]engine.Task{create}, s.changeRules(key, spec, securityGroup{})...)...)
	}
	resource.Update = func(live engine.Live[securityGroup], _ engine.Diff) []engine.Task {
		return Guard(append(s.changeRules(key, spec, live.Value), s.EC2Tagger(live.ID).Retag(live.Value.tags, tags))...)
	}
	resource.Delete = func(live engine.Live[securityGroup]) []engine.Task {
		return Guard(func(ctx context.Context) error {
			return Gone(s.EC2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &live.ID}))
		})
	}
	engine.Add(s.Graph, resource)
}
