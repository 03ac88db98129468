package sim_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"davit.dev/davit/test/sim"
)

const region = "us-east-1"

// never is a time scale at which no operation ends during a test.
const never = 1000

var (
	simulator *sim.Simulator
	ctx       = context.Background()
)

func TestMain(m *testing.M) {
	var err error
	if simulator, err = sim.Start(ctx, sim.Options{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if err := simulator.Close(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// client calls the simulator as one identity, and never retries.
type client struct {
	t      *testing.T
	config aws.Config
	ec2    *ec2.Client
	eks    *eks.Client
	iam    *iam.Client
	sts    *sts.Client
}

func newClient(t *testing.T, config aws.Config) client {
	config.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	return client{t, config, ec2.NewFromConfig(config), eks.NewFromConfig(config), iam.NewFromConfig(config), sts.NewFromConfig(config)}
}

// fresh empties the simulator and returns its admin.
func fresh(t *testing.T) client {
	t.Helper()
	simulator.SetOptions(sim.Options{})
	if err := simulator.Reset(); err != nil {
		t.Fatal(err)
	}
	return newClient(t, simulator.AWSConfig(region))
}

// must is for calls that set a test up. A panic names the line, which a two-valued call cannot pass t along with.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure[T any](_ T, err error) error { return err }

func code(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// refused wants an error with the code, and the words in its message.
func (c client) refused(err error, wantCode string, words ...string) {
	c.t.Helper()
	if code(err) != wantCode || !strings.Contains(fmt.Sprint(err), strings.Join(words, " ")) {
		c.t.Errorf("got %v, want %s %s", err, wantCode, words)
	}
}

// equal compares values by how they print.
func (c client) equal(what string, got, want any) {
	c.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		c.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (c client) eventually(what string, done func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func tagged(kind ec2types.ResourceType, key, value string) []ec2types.TagSpecification {
	return []ec2types.TagSpecification{{ResourceType: kind, Tags: []ec2types.Tag{{Key: &key, Value: &value}}}}
}

func where(name string, values ...string) []ec2types.Filter {
	return []ec2types.Filter{{Name: &name, Values: values}}
}

type network struct {
	vpc     *string
	subnets []string
}

func (c client) subnet(vpc *string, cidr, zone string) string {
	return *must(c.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: vpc, CidrBlock: &cidr, AvailabilityZone: new(region + zone)})).Subnet.SubnetId
}

func (c client) network() network {
	vpc := must(c.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})).Vpc.VpcId
	return network{vpc, []string{c.subnet(vpc, "10.0.0.0/24", "a"), c.subnet(vpc, "10.0.1.0/24", "b")}}
}

func (c client) gateway(n network) *string {
	id := must(c.ec2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{})).InternetGateway.InternetGatewayId
	must(c.ec2.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{InternetGatewayId: id, VpcId: n.vpc}))
	return id
}

func (c client) natInput(n network) *ec2.CreateNatGatewayInput {
	return &ec2.CreateNatGatewayInput{SubnetId: &n.subnets[0], AllocationId: must(c.ec2.AllocateAddress(ctx, &ec2.AllocateAddressInput{})).AllocationId}
}

func (c client) securityGroup(n network, name string) *string {
	return must(c.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: n.vpc, GroupName: &name, Description: &name})).GroupId
}

func (c client) template(name string, data ec2types.RequestLaunchTemplateData) *string {
	return must(c.ec2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{LaunchTemplateName: &name, LaunchTemplateData: &data})).LaunchTemplate.LaunchTemplateId
}

func trust(kind, principal string) *string {
	return new(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"` + kind + `":"` + principal + `"}}]}`)
}

func (c client) role(name, service string) *string {
	return must(c.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: trust("Service", service+".amazonaws.com")})).Role.Arn
}

func (c client) as(key, secret, session *string) client {
	config := c.config
	config.Credentials = credentials.NewStaticCredentialsProvider(*key, *secret, aws.ToString(session))
	return newClient(c.t, config)
}

func allow(actions ...string) *string {
	return new(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Resource":"*","Action":["` + strings.Join(actions, `","`) + `"]}]}`)
}

// user returns a new IAM user with an inline policy for the actions, and its ARN.
func (c client) user(name string, actions ...string) (client, *string) {
	arn := must(c.iam.CreateUser(ctx, &iam.CreateUserInput{UserName: &name})).User.Arn
	if len(actions) > 0 {
		must(c.iam.PutUserPolicy(ctx, &iam.PutUserPolicyInput{UserName: &name, PolicyName: &name, PolicyDocument: allow(actions...)}))
	}
	key := must(c.iam.CreateAccessKey(ctx, &iam.CreateAccessKeyInput{UserName: &name})).AccessKey
	return c.as(key.AccessKeyId, key.SecretAccessKey, nil), arn
}

func (c client) assume(role *string) client {
	keys := must(c.sts.AssumeRole(ctx, &sts.AssumeRoleInput{RoleArn: role, RoleSessionName: new("work")})).Credentials
	return c.as(keys.AccessKeyId, keys.SecretAccessKey, keys.SessionToken)
}

var prod = new("prod")

// site is an account with all that a cluster needs.
type site struct {
	client
	network
	clusterRole, nodeRole *string
}

func newSite(t *testing.T) site {
	c := fresh(t)
	return site{c, c.network(), c.role("cluster", "eks"), c.role("node", "ec2")}
}

func (s site) clusterInput() *eks.CreateClusterInput {
	return &eks.CreateClusterInput{
		Name: prod, Version: new("1.33"), RoleArn: s.clusterRole, ResourcesVpcConfig: &ekstypes.VpcConfigRequest{SubnetIds: s.subnets},
		AccessConfig: &ekstypes.CreateAccessConfigRequest{AuthenticationMode: ekstypes.AuthenticationModeApi},
	}
}

// withCluster returns a site that has the cluster prod.
func withCluster(t *testing.T) site {
	s := newSite(t)
	must(s.eks.CreateCluster(ctx, s.clusterInput()))
	return s
}

func (s site) groupInput(name string) *eks.CreateNodegroupInput {
	return &eks.CreateNodegroupInput{ClusterName: prod, NodegroupName: &name, NodeRole: s.nodeRole, Subnets: s.subnets}
}

func (c client) cluster() *ekstypes.Cluster {
	return must(c.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: prod})).Cluster
}

func (c client) group(name string) *ekstypes.Nodegroup {
	return must(c.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: prod, NodegroupName: &name})).Nodegroup
}

func (c client) instanceNames(group string) []string {
	var names []string
	for _, reservation := range must(c.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{
		Filters: append(where("tag:eks:nodegroup-name", group), where("tag:eks:cluster-name", *prod)...),
	})).Reservations {
		for _, instance := range reservation.Instances {
			names = append(names, *instance.PrivateDnsName)
		}
	}
	return names
}

func policyARN(name string) *string {
	return new("arn:aws:eks::aws:cluster-access-policy/AmazonEKS" + name + "Policy")
}

func (c client) grant(principal *string, policy string, namespaces ...string) (*eks.AssociateAccessPolicyOutput, error) {
	scope := &ekstypes.AccessScope{Type: ekstypes.AccessScopeTypeCluster}
	if len(namespaces) > 0 {
		scope = &ekstypes.AccessScope{Type: ekstypes.AccessScopeTypeNamespace, Namespaces: namespaces}
	}
	return c.eks.AssociateAccessPolicy(ctx, &eks.AssociateAccessPolicyInput{ClusterName: prod, PrincipalArn: principal, PolicyArn: policyARN(policy), AccessScope: scope})
}

func inventoryKinds() []string {
	var kinds []string
	for _, resource := range must(simulator.Inventory()) {
		kinds = append(kinds, resource.Kind)
	}
	return kinds
}
