package eks

import (
	"os"
	"path"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/conformance"
	cloud "davit.dev/davit/test/eks"
	"davit.dev/davit/test/sim"
)

func TestMain(m *testing.M) { os.Exit(cloud.Main(m.Run)) }

func TestConformance(t *testing.T) { conformance.Run(t, description) }

const base = `
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: prod}
spec:
  provider: eks
  region: eu-central-1
  version: "1.33"
  zones: [eu-central-1a, eu-central-1b]
  nodePools:
    - {name: general, size: general-large, count: 1}
    - {name: batch, autoscale: {min: 0, max: 5}}
  autoscaler: {install: false}
`

type spec = v1alpha1.ClusterSpec

func in(do func(*cloud.Account)) func(*conformance.World) {
	return func(w *conformance.World) { do(cloud.Open(w)) }
}

var description = conformance.Provider{
	Fresh: cloud.Fresh,
	Base:  base,
	Pools: func(w *conformance.World) (map[string]conformance.Pool, error) {
		groups, err := cloud.Open(w).Groups()
		pools := map[string]conformance.Pool{}
		for _, group := range groups {
			name := group.Labels[v1alpha1.PoolLabel]
			pool := conformance.Pool{Count: pools[name].Count, Labels: group.Labels}
			if group.Status == types.NodegroupStatusActive || group.Status == types.NodegroupStatusUpdating {
				pool.Count += *group.ScalingConfig.DesiredSize
			}
			pools[name] = pool
		}
		return pools, err
	},
	Fixed: conformance.Edit{Name: "network.cidr", Do: func(s *spec) { s.Network.CIDR = "10.99.0.0/16" }},
	Edits: []conformance.Edit{
		{Name: "tags", Do: func(s *spec) { conformance.Toggle(&s.Tags, s.Tags != nil, map[string]string{"team": "payments"}) }},
		{Name: "version", Do: func(s *spec) { s.Version = "1.34" }},
		{Name: "NAT gateways", Do: func(s *spec) {
			s.EKS.NATGateways = map[bool]v1alpha1.NATGateways{true: v1alpha1.NATSingle, false: v1alpha1.NATPerZone}[s.EKS.NATGateways == v1alpha1.NATPerZone]
		}},
		{Name: "add-on", Do: func(s *spec) {
			conformance.Toggle(&s.EKS.Addons, s.EKS.Addons != nil, []v1alpha1.Addon{{Name: "metrics-server"}})
		}},
		{Name: "external SNAT", Do: func(s *spec) { s.EKS.ExternalSNAT = !s.EKS.ExternalSNAT }},
		{Name: "service accounts", Do: func(s *spec) {
			conformance.Toggle(&s.EKS.ServiceAccounts, s.EKS.ServiceAccounts != nil, []v1alpha1.ServiceAccountRole{
				{Namespace: "apps", Name: "web", Policies: []string{"arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"}},
				{Namespace: "apps", Name: "worker", Method: v1alpha1.IRSA},
			})
		}},
		{Name: "grant", Do: func(s *spec) {
			conformance.Toggle(&s.Access.Grants, s.Access.Grants != nil, []v1alpha1.Grant{{Principal: sim.AWSAdmin, Role: v1alpha1.RoleView, Groups: []string{"ops"}}})
		}},
		{Name: "user OIDC", Do: func(s *spec) {
			conformance.Toggle(&s.Access.OIDC, s.Access.OIDC != nil, &v1alpha1.OIDC{IssuerURL: "https://login.example.com", ClientID: "kubernetes"})
		}},
	},
	Moves: []conformance.Event{
		{Name: "an autoscaler's move", Do: in(func(a *cloud.Account) {
			a.Check(cloud.Simulator.EKS().Resize(a.Cluster.Spec.Region, *a.Name(), *a.Group("batch").NodegroupName, 3))
		})},
		{Name: "another tool's tags", Do: in(func(a *cloud.Account) {
			cloud.Call(a, a.EC2.CreateTags, &ec2.CreateTagsInput{Resources: []string{*a.VPC()}, Tags: []ec2types.Tag{{Key: new("audit"), Value: new("yes")}}})
			cloud.Call(a, a.EKS.TagResource, &eks.TagResourceInput{ResourceArn: a.ControlPlane().Arn, Tags: map[string]string{"audit": "yes"}})
		})},
		{Name: "an upgrade by AWS", Do: in(func(a *cloud.Account) {
			a.Check(cloud.Simulator.EKS().Upgrade(a.Cluster.Spec.Region, *a.Name(), "1.34"))
		})},
	},
	Drifts: []conformance.Event{
		{Name: "a deleted node group", Do: in(func(a *cloud.Account) {
			cloud.Call(a, a.EKS.DeleteNodegroup, &eks.DeleteNodegroupInput{ClusterName: a.Name(), NodegroupName: a.Group("general").NodegroupName})
		})},
		{Name: "a deleted NAT gateway", Do: in(func(a *cloud.Account) {
			route, _ := a.DefaultRoute(a.Group("general").Subnets[0])
			cloud.Call(a, a.EC2.DeleteNatGateway, &ec2.DeleteNatGatewayInput{NatGatewayId: route.NatGatewayId})
		})},
		{Name: "a detached policy", Do: in(func(a *cloud.Account) {
			role := path.Base(*a.Group("general").NodeRole)
			cloud.Call(a, a.IAM.DetachRolePolicy, &iam.DetachRolePolicyInput{RoleName: &role, PolicyArn: new("arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy")})
		})},
	},
	Strangers: in(func(a *cloud.Account) {
		vpc := cloud.Call(a, a.EC2.CreateVpc, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16"), TagSpecifications: cloud.Tagged("vpc", "Name", *a.Name())}).Vpc.VpcId
		cloud.Call(a, a.EC2.CreateSecurityGroup, &ec2.CreateSecurityGroupInput{
			GroupName: a.Name(), Description: a.Name(), VpcId: vpc, TagSpecifications: cloud.Tagged("security-group", "kubernetes.io/cluster/"+*a.Name(), "owned"),
		})
		cloud.Call(a, a.EC2.AllocateAddress, &ec2.AllocateAddressInput{Domain: "vpc", TagSpecifications: cloud.Tagged("elastic-ip", "davit-cluster", *a.Name())})
		a.Role(*a.Name()+"-nodes", `{"Service": "ec2.amazonaws.com"}`)
	}),
	Litter:       in((*cloud.Account).Litter),
	SafeDefaults: in(safeDefaults),
}

func safeDefaults(a *cloud.Account) {
	for _, subnet := range cloud.Call(a, a.EC2.DescribeSubnets, &ec2.DescribeSubnetsInput{SubnetIds: a.Group("general").Subnets}).Subnets {
		if route, _ := a.DefaultRoute(*subnet.SubnetId); route.NatGatewayId == nil || aws.ToBool(subnet.MapPublicIpOnLaunch) {
			a.Errorf("the nodes' subnet %s is not private", *subnet.SubnetId)
		}
	}
	template := a.Template("general")
	if disks := template.BlockDeviceMappings; len(disks) != 1 || !aws.ToBool(disks[0].Ebs.Encrypted) {
		a.Error("the nodes' disk is not encrypted")
	}
	if template.MetadataOptions == nil || template.MetadataOptions.HttpTokens != "required" {
		a.Error("the nodes take IMDSv1")
	}
	for _, group := range cloud.Call(a, a.EC2.DescribeSecurityGroups, &ec2.DescribeSecurityGroupsInput{Filters: cloud.Where("vpc-id", *a.VPC())}).SecurityGroups {
		for _, rule := range group.IpPermissions {
			if len(rule.IpRanges)+len(rule.Ipv6Ranges) > 0 {
				a.Errorf("security group %s lets addresses in", *group.GroupName)
			}
		}
	}
	kubeconfig := a.Expect(0, "kubeconfig").Stdout
	a.Contains(kubeconfig, "exec:")
	for _, secret := range []string{"token:", "client-key", "password", "simulated-secret"} {
		if strings.Contains(kubeconfig, secret) {
			a.Errorf("the kubeconfig holds %q:\n%s", secret, kubeconfig)
		}
	}
}
