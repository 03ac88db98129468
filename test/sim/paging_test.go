package sim_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"davit.dev/davit/test/sim"
)

type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

func pageSizes[Page, Options any](p paginator[Page, Options], size func(Page) int) []int {
	var sizes []int
	for p.HasMorePages() {
		sizes = append(sizes, size(must(p.NextPage(ctx))))
	}
	return sizes
}

func TestEveryListPagesAtThePageSize(t *testing.T) {
	s := withCluster(t)
	group := s.securityGroup(s.network, "balancers")
	for i, policy := range []string{"AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonSSMManagedInstanceCore"} {
		name := fmt.Sprint("item", i)
		s.template(name, imdsV2)
		s.classicBalancer(name, s.network, group)
		must(elbv2.NewFromConfig(s.config).CreateLoadBalancer(ctx, &elbv2.CreateLoadBalancerInput{Name: &name, Subnets: s.subnets}))
		must(s.eks.CreateNodegroup(ctx, s.groupInput(name)))
		must(s.iam.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: new("node"), PolicyArn: new("arn:aws:iam::aws:policy/" + policy)}))
		must(s.iam.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: new("node"), PolicyName: &name, PolicyDocument: allow("ec2:*")}))
		must(s.iam.TagRole(ctx, &iam.TagRoleInput{RoleName: new("node"), Tags: []iamtypes.Tag{{Key: &name, Value: &name}}}))
	}
	s.role("third", "ec2")
	s.subnet(s.vpc, "10.0.2.0/24", "c")

	simulator.SetOptions(sim.Options{PageSize: 2})
	inVPC := where("vpc-id", *s.vpc)
	for name, sizes := range map[string][]int{
		"subnets": pageSizes(ec2.NewDescribeSubnetsPaginator(s.ec2, &ec2.DescribeSubnetsInput{Filters: inVPC}),
			func(p *ec2.DescribeSubnetsOutput) int { return len(p.Subnets) }),
		"security groups": pageSizes(ec2.NewDescribeSecurityGroupsPaginator(s.ec2, &ec2.DescribeSecurityGroupsInput{Filters: inVPC}),
			func(p *ec2.DescribeSecurityGroupsOutput) int { return len(p.SecurityGroups) }),
		"template versions": pageSizes(ec2.NewDescribeLaunchTemplateVersionsPaginator(s.ec2, &ec2.DescribeLaunchTemplateVersionsInput{Versions: []string{"$Latest"}}),
			func(p *ec2.DescribeLaunchTemplateVersionsOutput) int { return len(p.LaunchTemplateVersions) }),
		"roles": pageSizes(iam.NewListRolesPaginator(s.iam, &iam.ListRolesInput{}), func(p *iam.ListRolesOutput) int { return len(p.Roles) }),
		"attached policies": pageSizes(iam.NewListAttachedRolePoliciesPaginator(s.iam, &iam.ListAttachedRolePoliciesInput{RoleName: new("node")}),
			func(p *iam.ListAttachedRolePoliciesOutput) int { return len(p.AttachedPolicies) }),
		"inline policies": pageSizes(iam.NewListRolePoliciesPaginator(s.iam, &iam.ListRolePoliciesInput{RoleName: new("node")}),
			func(p *iam.ListRolePoliciesOutput) int { return len(p.PolicyNames) }),
		"role tags": pageSizes(iam.NewListRoleTagsPaginator(s.iam, &iam.ListRoleTagsInput{RoleName: new("node")}), func(p *iam.ListRoleTagsOutput) int { return len(p.Tags) }),
		"classic balancers": pageSizes(elb.NewDescribeLoadBalancersPaginator(elb.NewFromConfig(s.config), &elb.DescribeLoadBalancersInput{}),
			func(p *elb.DescribeLoadBalancersOutput) int { return len(p.LoadBalancerDescriptions) }),
		"balancers": pageSizes(elbv2.NewDescribeLoadBalancersPaginator(elbv2.NewFromConfig(s.config), &elbv2.DescribeLoadBalancersInput{}),
			func(p *elbv2.DescribeLoadBalancersOutput) int { return len(p.LoadBalancers) }),
		"node groups": pageSizes(eks.NewListNodegroupsPaginator(s.eks, &eks.ListNodegroupsInput{ClusterName: prod}),
			func(p *eks.ListNodegroupsOutput) int { return len(p.Nodegroups) }),
	} {
		s.equal(name, sizes, "[2 1]")
	}
	s.equal("instances", pageSizes(ec2.NewDescribeInstancesPaginator(s.ec2, &ec2.DescribeInstancesInput{}),
		func(p *ec2.DescribeInstancesOutput) int { return len(p.Reservations) }), "[2 2 2]")
	s.equal("through the door", len(must(newClient(t, simulator.AWSDoor(region)).iam.ListRoles(ctx, &iam.ListRolesInput{})).Roles), 3)
}

func TestMaxResultsIsHonouredAndChecked(t *testing.T) {
	c := fresh(t)
	// The default VPC has a subnet in each of six zones.
	c.equal("pages", pageSizes(ec2.NewDescribeSubnetsPaginator(c.ec2, &ec2.DescribeSubnetsInput{MaxResults: new(int32(5))}),
		func(p *ec2.DescribeSubnetsOutput) int { return len(p.Subnets) }), "[5 1]")
	c.refused(failure(c.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{MaxResults: new(int32(1000))})), "InvalidParameterValue")
	c.refused(failure(c.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{NextToken: new("made up")})), "InvalidParameterValue")
	c.refused(failure(c.eks.ListClusters(ctx, &eks.ListClustersInput{MaxResults: new(int32(101))})), "InvalidParameterException")
}

func TestDeletingWhilePagingHidesNothing(t *testing.T) {
	c := fresh(t)
	for i := range 4 {
		c.template(fmt.Sprint("item", i), imdsV2)
	}
	simulator.SetOptions(sim.Options{PageSize: 1})
	pageSizes(ec2.NewDescribeLaunchTemplatesPaginator(c.ec2, &ec2.DescribeLaunchTemplatesInput{}), func(p *ec2.DescribeLaunchTemplatesOutput) int {
		must(c.ec2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: p.LaunchTemplates[0].LaunchTemplateId}))
		return 1
	})
	c.equal("left", inventoryKinds(), "[]")
}
