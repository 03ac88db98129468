package eks

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/conformance"
	"davit.dev/davit/test/sim"
)

func TestMain(m *testing.M) { os.Exit(Main(m.Run)) }

const region = "eu-central-1"

// The pool has no nodes, so that replacing it starts no API server.
const base = `
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: prod}
spec:
  provider: eks
  region: eu-central-1
  version: "1.33"
  zones: [eu-central-1a, eu-central-1b]
  nodePools: [{name: general, count: 0}]
`

var (
	apply   = []string{"apply", "--yes", "--allow-delete"}
	destroy = []string{"destroy", "--yes"}
)

// account returns an empty account, with the base file changed by a patch. Each call that Davit makes in it
// is held against the documented policies.
func account(t *testing.T, patch string) *Account {
	a := Open(conformance.NewWorld(t, Fresh(t), base))
	a.Watch = func(command string, calls []sim.Call) { checkCalls(t, command, calls) }
	a.set(patch)
	return a
}

// cluster is account, applied.
func cluster(t *testing.T, patch string) *Account {
	a := account(t, patch)
	a.Apply()
	return a
}

func (a *Account) set(format string, args ...any) { a.Helper(); a.Set(format, args...) }

func (a *Account) setPool(patch string) { a.Helper(); a.SetPool(patch) }

func (a *Account) applies(changes ...string) { a.Helper(); a.Applies(changes...) }

// other is a second user of the account, with a copy of the file.
func (a *Account) other(patch string) *Account {
	b := Open(a.Fork())
	b.set(patch)
	return Open(b.World)
}

func (a *Account) is(got any, want string) { a.Helper(); a.Is(got, want) }

func (a *Account) status() v1alpha1.Observed { a.Helper(); return a.Status() }

// network makes a VPC with a subnet in each of two zones, as another team would.
func (a *Account) network(name string) (vpc string, subnets []string) {
	vpc = *Call(a, a.EC2.CreateVpc, &ec2.CreateVpcInput{CidrBlock: new("10.50.0.0/16"), TagSpecifications: Tagged("vpc", "Name", name)}).Vpc.VpcId
	for i, zone := range []string{"a", "b"} {
		input := &ec2.CreateSubnetInput{VpcId: &vpc, AvailabilityZone: new(region + zone), CidrBlock: new(fmt.Sprintf("10.50.%d.0/24", i))}
		subnets = append(subnets, *Call(a, a.EC2.CreateSubnet, input).Subnet.SubnetId)
	}
	return vpc, subnets
}

func (a *Account) vpc() ec2types.Vpc {
	return Call(a, a.EC2.DescribeVpcs, &ec2.DescribeVpcsInput{VpcIds: []string{*a.VPC()}}).Vpcs[0]
}

func (a *Account) securityGroup(name string) string {
	return *Call(a, a.EC2.CreateSecurityGroup, &ec2.CreateSecurityGroupInput{GroupName: &name, Description: &name, VpcId: a.VPC()}).GroupId
}

// policies lists the names of those attached to a role.
func (a *Account) policies(roleARN string) (names []string) {
	for _, policy := range Call(a, a.IAM.ListAttachedRolePolicies, &iam.ListAttachedRolePoliciesInput{RoleName: new(path.Base(roleARN))}).AttachedPolicies {
		names = append(names, *policy.PolicyName)
	}
	slices.Sort(names)
	return names
}

func tagsOf(tags []ec2types.Tag) map[string]string {
	entries := map[string]string{}
	for _, tag := range tags {
		entries[*tag.Key] = *tag.Value
	}
	return entries
}

// only keeps the operations that start with one of the prefixes.
func only(operations []string, prefixes ...string) []string {
	return slices.DeleteFunc(operations, func(operation string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(operation, prefix) })
	})
}

// in hands the account to a subtest, which goes on with the same cluster and file.
func (a *Account) in(t *testing.T) *Account {
	world := *a.World
	world.TB = t
	return Open(&world)
}

func slow(t *testing.T) {
	if !conformance.Slow {
		t.Skip("make test-slow runs it")
	}
}
