// Package eks tests the EKS provider through the built program, on the simulator.
// Its Account is how those tests, and the conformance suite, see and change the cloud behind Davit's back.
package eks

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/conformance"
	"davit.dev/davit/test/sim"
)

// Simulator is the one that all tests of a package take turns on. Main starts it.
var Simulator *sim.Simulator

// Main is the body of a TestMain. It returns the exit code.
func Main(run func() int) int {
	var err error
	if Simulator, err = sim.Start(context.Background(), sim.Options{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer func() { _ = Simulator.Close() }()
	return run()
}

// Fresh empties the simulator.
func Fresh(tb testing.TB) conformance.Cloud {
	Simulator.SetOptions(sim.Options{})
	if err := Simulator.Reset(); err != nil {
		tb.Fatal(err)
	}
	return Simulator
}

// Account is a user's world with clients for the cluster's region, whose calls are not logged and meet no fault.
type Account struct {
	*conformance.World
	EC2 *ec2.Client
	EKS *eks.Client
	IAM *iam.Client
}

// Open returns the account that a user's file points at.
func Open(w *conformance.World) *Account {
	door := Simulator.AWSDoor(w.Cluster.Spec.Region)
	return &Account{w, ec2.NewFromConfig(door), eks.NewFromConfig(door), iam.NewFromConfig(door)}
}

// Call makes one call that has to succeed.
func Call[In, Out, Options any](a *Account, operation func(context.Context, *In, ...func(*Options)) (*Out, error), input *In) *Out {
	a.Helper()
	output, err := operation(context.Background(), input)
	a.Check(err)
	return output
}

// Name is the cluster's name.
func (a *Account) Name() *string { return &a.Cluster.Name }

// ControlPlane describes the cluster.
func (a *Account) ControlPlane() *types.Cluster {
	a.Helper()
	return Call(a, a.EKS.DescribeCluster, &eks.DescribeClusterInput{Name: a.Name()}).Cluster
}

// VPC is the id of the cluster's network.
func (a *Account) VPC() *string { return a.ControlPlane().ResourcesVpcConfig.VpcId }

// Groups describes the cluster's node groups.
func (a *Account) Groups() ([]*types.Nodegroup, error) {
	listed, err := a.EKS.ListNodegroups(context.Background(), &eks.ListNodegroupsInput{ClusterName: a.Name()})
	if err != nil {
		return nil, err
	}
	var groups []*types.Nodegroup
	for _, name := range listed.Nodegroups {
		out, err := a.EKS.DescribeNodegroup(context.Background(), &eks.DescribeNodegroupInput{ClusterName: a.Name(), NodegroupName: &name})
		if err != nil {
			return nil, err
		}
		groups = append(groups, out.Nodegroup)
	}
	return groups, nil
}

// Group returns the one node group of a pool.
func (a *Account) Group(pool string) *types.Nodegroup {
	a.Helper()
	groups, err := a.Groups()
	a.Check(err)
	var found []*types.Nodegroup
	for _, group := range groups {
		if group.Labels[v1alpha1.PoolLabel] == pool {
			found = append(found, group)
		}
	}
	if len(found) != 1 {
		a.Fatalf("pool %s has %d node groups, want 1", pool, len(found))
	}
	return found[0]
}

// Template returns the version of the launch template that a pool runs.
func (a *Account) Template(pool string) *ec2types.ResponseLaunchTemplateData {
	a.Helper()
	template := a.Group(pool).LaunchTemplate
	input := &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: template.Id, Versions: []string{*template.Version}}
	return Call(a, a.EC2.DescribeLaunchTemplateVersions, input).LaunchTemplateVersions[0].LaunchTemplateData
}

// DefaultRoute returns the route by which a subnet reaches the internet, and its table.
func (a *Account) DefaultRoute(subnet string) (route ec2types.Route, table *string) {
	a.Helper()
	for _, table := range Call(a, a.EC2.DescribeRouteTables, &ec2.DescribeRouteTablesInput{Filters: Where("association.subnet-id", subnet)}).RouteTables {
		for _, route := range table.Routes {
			if route.DestinationCidrBlock != nil && *route.DestinationCidrBlock == "0.0.0.0/0" {
				return route, table.RouteTableId
			}
		}
	}
	a.Fatalf("subnet %s has no default route", subnet)
	return route, nil
}

// Where is the filter of an EC2 list.
func Where(name string, values ...string) []ec2types.Filter {
	return []ec2types.Filter{{Name: &name, Values: values}}
}

// Tagged is the tag of an EC2 create call.
func Tagged(kind ec2types.ResourceType, key, value string) []ec2types.TagSpecification {
	return []ec2types.TagSpecification{{ResourceType: kind, Tags: []ec2types.Tag{{Key: &key, Value: &value}}}}
}

// Litter makes what the cluster's controllers would: both kinds of load balancer, a target group, their security group
// and a pod's interface.
func (a *Account) Litter() {
	a.Helper()
	network, door := a.ControlPlane().ResourcesVpcConfig, Simulator.AWSDoor(a.Cluster.Spec.Region)
	owned := "kubernetes.io/cluster/" + *a.Name()
	group := Call(a, a.EC2.CreateSecurityGroup, &ec2.CreateSecurityGroupInput{
		GroupName: new("k8s-elb-web"), Description: new("web"), VpcId: network.VpcId, TagSpecifications: Tagged("security-group", owned, "owned"),
	}).GroupId
	Call(a, a.EC2.AuthorizeSecurityGroupIngress, &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId:       network.ClusterSecurityGroupId,
		IpPermissions: []ec2types.IpPermission{{IpProtocol: new("-1"), UserIdGroupPairs: []ec2types.UserIdGroupPair{{GroupId: group}}}},
	})
	Call(a, a.EC2.AuthorizeSecurityGroupIngress, &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId: group, IpProtocol: new("tcp"), FromPort: new(int32(80)), ToPort: new(int32(80)), CidrIp: new("203.0.113.0/24"),
	})
	Call(a, classic.NewFromConfig(door).CreateLoadBalancer, &classic.CreateLoadBalancerInput{
		LoadBalancerName: new("web"), Subnets: network.SubnetIds, SecurityGroups: []string{*group}, Tags: []classictypes.Tag{{Key: &owned, Value: new("owned")}},
		Listeners: []classictypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 80, InstancePort: new(int32(30080))}},
	})
	client, tags := elb.NewFromConfig(door), []elbtypes.Tag{{Key: new("elbv2.k8s.aws/cluster"), Value: a.Name()}}
	Call(a, client.CreateLoadBalancer, &elb.CreateLoadBalancerInput{Name: new("k8s-ingress"), Subnets: network.SubnetIds, SecurityGroups: []string{*group}, Tags: tags})
	Call(a, client.CreateTargetGroup, &elb.CreateTargetGroupInput{Name: new("k8s-pods"), VpcId: network.VpcId, Protocol: "HTTP", Port: new(int32(80)), Tags: tags})
	Call(a, a.EC2.CreateNetworkInterface, &ec2.CreateNetworkInterfaceInput{
		SubnetId: &network.SubnetIds[0], TagSpecifications: Tagged("network-interface", "cluster.k8s.amazonaws.com/name", *a.Name()),
	})
}

// Role makes a role that a principal may assume, and returns its ARN. The principal is the JSON of a trust policy's.
func (a *Account) Role(name, principal string) string {
	a.Helper()
	trust := `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": ` + principal + `}]}`
	return *Call(a, a.IAM.CreateRole, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: &trust}).Role.Arn
}
