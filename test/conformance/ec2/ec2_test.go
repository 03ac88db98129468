package ec2

import (
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/kubeadm"
	"davit.dev/davit/internal/mark"
	provider "davit.dev/davit/internal/provider/ec2"
	"davit.dev/davit/test/conformance"
	cloud "davit.dev/davit/test/eks"
	simulated "davit.dev/davit/test/sim/aws"
)

func TestMain(m *testing.M) { os.Exit(cloud.Main(m.Run)) }

func TestConformance(t *testing.T) { conformance.Run(t, description) }

const region = "eu-central-1"

// With no chart to install, a new cluster starts no API server.
const base = `
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: prod}
spec:
  provider: ec2
  region: eu-central-1
  version: "1.33"
  zones: [eu-central-1a, eu-central-1b]
  controlPlane: {count: 1}
  dns: {domain: example.com}
  nodePools:
    - {name: general, size: general-large, count: 1}
    - {name: batch, autoscale: {min: 0, max: 5}}
  autoscaler: {install: false}
  ec2: {cloudController: {install: false}, vpcCNI: {install: false}, ebsDriver: {install: false}}
`

type spec = v1alpha1.ClusterSpec

func in(do func(*cloud.Account)) func(*conformance.World) {
	return func(w *conformance.World) { do(cloud.Open(w)) }
}

func door() aws.Config { return cloud.Simulator.AWSDoor(region) }

// machines returns those of a pool, or for "" of the control plane.
func machines(w *conformance.World, pool string) (found []simulated.Machine) {
	for _, m := range cloud.Simulator.AWS().Machines() {
		if m.Tags[mark.TagID] == mark.Of(w.Cluster).ID() && m.Pool() == pool {
			found = append(found, m)
		}
	}
	return found
}

type group struct {
	scaling.AutoScalingGroup
	pool string
	tags map[string]string
}

func groups(w *conformance.World) (found []group, err error) {
	out, err := autoscaling.NewFromConfig(door()).DescribeAutoScalingGroups(w.Context(), &autoscaling.DescribeAutoScalingGroupsInput{})
	if err != nil {
		return nil, err
	}
	for _, live := range out.AutoScalingGroups {
		tags := map[string]string{}
		for _, tag := range live.Tags {
			tags[*tag.Key] = aws.ToString(tag.Value)
		}
		if tags[mark.TagID] == mark.Of(w.Cluster).ID() {
			found = append(found, group{live, strings.TrimPrefix(tags[mark.TagResource], "NodePool/"), tags})
		}
	}
	return found, nil
}

func groupOf(a *cloud.Account, pool string) group {
	all, err := groups(a.World)
	a.Check(err)
	for _, g := range all {
		if g.pool == pool {
			return g
		}
	}
	a.Fatalf("pool %s has no group", pool)
	return group{}
}

func parentZone(a *cloud.Account, name string) *string {
	return cloud.Call(a, route53.NewFromConfig(door()).CreateHostedZone, &route53.CreateHostedZoneInput{Name: &name, CallerReference: &name}).HostedZone.Id
}

var description = conformance.Provider{
	Fresh: cloud.Fresh,
	Base:  base,
	Pools: func(w *conformance.World) (map[string]conformance.Pool, error) {
		all, err := groups(w)
		pools := map[string]conformance.Pool{}
		for _, g := range all {
			dress := kubeadm.Machine{Notes: provider.Notes(g.tags)}.Dress()
			pools[g.pool] = conformance.Pool{Count: pools[g.pool].Count + int32(len(g.Instances)), Labels: dress.Labels}
		}
		return pools, err
	},
	Fixed: conformance.Edit{Name: "network.cidr", Do: func(s *spec) { s.Network.CIDR = "10.99.0.0/16" }},
	Edits: []conformance.Edit{
		{Name: "tags", Do: func(s *spec) { conformance.Toggle(&s.Tags, s.Tags != nil, map[string]string{"team": "payments"}) }},
		{Name: "version", Do: func(s *spec) { s.Version = "1.34" }},
		{Name: "control plane", Do: func(s *spec) { s.ControlPlane.Count = 4 - s.ControlPlane.Count }},
		{Name: "allowed ranges", Do: func(s *spec) { s.API.AllowedCIDRs = []string{"203.0.113.0/24"} }},
		{Name: "mix", Do: func(s *spec) {
			pool := &s.NodePools[0].EC2
			conformance.Toggle(pool, pool.AlikeInstanceTypes, v1alpha1.EC2Pool{OnDemandBase: 1, OnDemandPercent: new(int32(50)), AlikeInstanceTypes: true})
		}},
	},
	Moves: []conformance.Event{
		{Name: "an autoscaler's move", Do: in(func(a *cloud.Account) {
			cloud.Call(a, autoscaling.NewFromConfig(door()).SetDesiredCapacity, &autoscaling.SetDesiredCapacityInput{
				AutoScalingGroupName: groupOf(a, "batch").AutoScalingGroupName, DesiredCapacity: new(int32(2)),
			})
		})},
		{Name: "a worker that its group replaces", Do: in(func(a *cloud.Account) {
			cloud.Call(a, a.EC2.TerminateInstances, &ec2.TerminateInstancesInput{InstanceIds: []string{machines(a.World, "general")[0].ID}})
		})},
		{Name: "another tool's tags", Do: in(func(a *cloud.Account) {
			plane := machines(a.World, "")[0]
			for _, id := range []string{plane.ID, plane.VPC} {
				cloud.Call(a, a.EC2.CreateTags, &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: new("audit"), Value: new("yes")}}})
			}
		})},
	},
	Drifts: []conformance.Event{
		{Name: "a deleted group", Do: in(func(a *cloud.Account) {
			cloud.Call(a, autoscaling.NewFromConfig(door()).DeleteAutoScalingGroup, &autoscaling.DeleteAutoScalingGroupInput{
				AutoScalingGroupName: groupOf(a, "general").AutoScalingGroupName, ForceDelete: new(true),
			})
		})},
		{Name: "a deleted load balancer", Do: in(func(a *cloud.Account) {
			client := elb.NewFromConfig(door())
			balancer := cloud.Call(a, client.DescribeLoadBalancers, &elb.DescribeLoadBalancersInput{Names: []string{"davit-" + mark.Of(a.Cluster).ID()}}).LoadBalancers[0]
			cloud.Call(a, client.DeleteLoadBalancer, &elb.DeleteLoadBalancerInput{LoadBalancerArn: balancer.LoadBalancerArn})
		})},
		{Name: "a deleted admin secret", Do: in(func(a *cloud.Account) {
			cloud.Call(a, secretsmanager.NewFromConfig(door()).DeleteSecret, &secretsmanager.DeleteSecretInput{
				SecretId: new("davit/" + mark.Of(a.Cluster).ID() + "/admin"), ForceDeleteWithoutRecovery: new(true),
			})
		})},
	},
	Strangers: in(func(a *cloud.Account) {
		cloud.Call(a, a.EC2.CreateVpc, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16"), TagSpecifications: cloud.Tagged("vpc", "Name", *a.Name())})
		cloud.Call(a, secretsmanager.NewFromConfig(door()).CreateSecret, &secretsmanager.CreateSecretInput{Name: new("davit/prod/keys")})
		a.Role(*a.Name()+"-nodes", `{"Service": "ec2.amazonaws.com"}`)
		parentZone(a, "prod.example.com")
	}),
	Litter:       in(litter),
	SafeDefaults: in(safeDefaults),
}

// litter makes what the cloud controller does for a Service, and what the VPC CNI can leave.
func litter(a *cloud.Account) {
	plane := machines(a.World, "")[0]
	var owned string
	for key := range plane.Tags {
		if strings.HasPrefix(key, "kubernetes.io/cluster/") {
			owned = key
		}
	}
	nodes := plane.Launch.Get("NetworkInterface.1.SecurityGroupId.1")
	group := cloud.Call(a, a.EC2.CreateSecurityGroup, &ec2.CreateSecurityGroupInput{
		GroupName: new("k8s-elb-web"), Description: new("web"), VpcId: &plane.VPC, TagSpecifications: cloud.Tagged("security-group", owned, "owned"),
	}).GroupId
	cloud.Call(a, a.EC2.AuthorizeSecurityGroupIngress, &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId: &nodes, IpPermissions: []types.IpPermission{{IpProtocol: new("-1"), UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: group}}}},
	})
	cloud.Call(a, elb.NewFromConfig(door()).CreateLoadBalancer, &elb.CreateLoadBalancerInput{
		Name: new("web"), Subnets: []string{plane.Subnet}, SecurityGroups: []string{*group}, Tags: []elbtypes.Tag{{Key: &owned, Value: new("owned")}},
	})
	cloud.Call(a, a.EC2.CreateNetworkInterface, &ec2.CreateNetworkInterfaceInput{
		SubnetId: &plane.Subnet, Groups: []string{nodes},
		TagSpecifications: cloud.Tagged("network-interface", "cluster.k8s.amazonaws.com/name", strings.TrimPrefix(owned, "kubernetes.io/cluster/")),
	})
}

func safeDefaults(a *cloud.Account) {
	plane, worker := machines(a.World, "")[0], machines(a.World, "general")[0]
	for _, m := range []simulated.Machine{plane, worker} {
		if route, _ := a.DefaultRoute(m.Subnet); route.NatGatewayId == nil {
			a.Errorf("the subnet of %s is not private", m.ID)
		}
		if m.Launch.Get("BlockDeviceMapping.1.Ebs.Encrypted") != "true" || m.Launch.Get("MetadataOptions.HttpTokens") != "required" {
			a.Errorf("%s has a plain disk or takes IMDSv1", m.ID)
		}
	}
	if plane.Launch.Get("BlockDeviceMapping.2.Ebs.Encrypted") != "true" {
		a.Error("etcd has no encrypted volume of its own")
	}
	for _, group := range cloud.Call(a, a.EC2.DescribeSecurityGroups, &ec2.DescribeSecurityGroupsInput{Filters: cloud.Where("vpc-id", plane.VPC)}).SecurityGroups {
		for _, rule := range group.IpPermissions {
			if len(rule.IpRanges) > 0 && (!strings.HasSuffix(*group.GroupName, "-api") || aws.ToInt32(rule.FromPort) != kubeadm.APIPort || aws.ToInt32(rule.ToPort) != kubeadm.APIPort) {
				a.Errorf("security group %s lets addresses in", *group.GroupName)
			}
		}
	}
	workerReadsNoKey(a, worker)
	kubeconfig := a.Expect(0, "kubeconfig").Stdout
	if a.Contains(kubeconfig, "exec:"); strings.Contains(kubeconfig, "client-key") || strings.Contains(kubeconfig, "token:") {
		a.Errorf("the kubeconfig holds a credential:\n%s", kubeconfig)
	}
}

func workerReadsNoKey(a *cloud.Account, worker simulated.Machine) {
	config := door()
	id, secret, token, err := cloud.Simulator.AWS().MachineKeys(worker)
	a.Check(err)
	config.Credentials = credentials.NewStaticCredentialsProvider(id, secret, token)
	for _, purpose := range []string{"keys", "admin"} {
		input := &secretsmanager.GetSecretValueInput{SecretId: new("davit/" + mark.Of(a.Cluster).ID() + "/" + purpose)}
		if _, err := secretsmanager.NewFromConfig(config).GetSecretValue(a.Context(), input); err == nil || !strings.Contains(err.Error(), "AccessDenied") {
			a.Errorf("a worker asked for the secret %s and got %v", purpose, err)
		}
	}
}
