package eks

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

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

// merge lays YAML over a value. Lists are replaced whole, and null removes a field.
func merge[T any](a *Account, value *T, patch string) {
	a.Helper()
	before, err := json.Marshal(value)
	a.Check(err)
	changes, err := yaml.YAMLToJSON([]byte("{" + patch + "}"))
	a.Check(err)
	after, err := jsonpatch.MergePatch(before, changes)
	a.Check(err)
	*value = *new(T)
	a.Check(yaml.UnmarshalStrict(after, value))
}

func (a *Account) set(format string, args ...any) {
	a.Helper()
	if len(args) > 0 {
		format = fmt.Sprintf(format, args...)
	}
	merge(a, &a.Cluster.Spec, format)
}

func (a *Account) setPool(patch string) { a.Helper(); merge(a, &a.Cluster.Spec.NodePools[0], patch) }

// applies expects exactly these changes, applies them, and expects no more.
func (a *Account) applies(changes ...string) {
	a.Helper()
	a.Plans(changes...)
	a.Apply()
}

// other is a second user of the account, with a copy of the file.
func (a *Account) other(patch string) *Account {
	b := Open(a.Fork())
	b.set(patch)
	return Open(b.World)
}

// is compares a value of the cloud's with YAML. In a map, only the keys that want has are compared.
func (a *Account) is(got any, want string) {
	a.Helper()
	var actual, expected any
	data, err := json.Marshal(got)
	a.Check(err)
	a.Check(json.Unmarshal(data, &actual))
	a.Check(yaml.Unmarshal([]byte(want), &expected))
	if !resembles(actual, expected) {
		a.Errorf("got %s\nwant %s", data, want)
	}
}

func resembles(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		entries, _ := got.(map[string]any)
		for key, value := range want {
			if !resembles(entries[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := got.([]any)
		return slices.EqualFunc(items, want, resembles)
	}
	return got == want
}

func (a *Account) status() v1alpha1.Observed {
	a.Helper()
	var run struct{ Clusters []v1alpha1.Observed }
	a.Check(json.Unmarshal([]byte(a.Expect(0, "status", "-o", "json").Stdout), &run))
	return run.Clusters[0]
}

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
