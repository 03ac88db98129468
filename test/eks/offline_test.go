package eks

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"davit.dev/davit/test/harness"
)

// written runs a command on the base file with one piece of its text replaced.
func (a *Account) written(from, to string, code int, args ...string) string {
	a.Helper()
	davit := a.Davit()
	davit.Stdin = strings.Replace(base, from, to, 1)
	result := davit.Expect(a.TB, code, append(args, "-f", "-")...)
	return result.Stdout + result.Stderr
}

func TestUnquotedVersionKeepsItsZero(t *testing.T) {
	a := account(t, "")
	for text, want := range map[string]string{"1.30": `"1.30"`, "v1.33": `"1.33"`, "1.33.4": `"1.33"`} {
		a.Contains(a.written(`"1.33"`, text, 0, "plan", "-o", "json"), `"to": `+want)
	}
}

func TestOverlappingRangesAreRefusedBeforeAnyWrite(t *testing.T) {
	a := account(t, "")
	a.other("network: {cidr: 10.20.0.0/16, serviceCIDR: 10.20.128.0/17}").Refuses(apply, "overlaps")
	a.other("network: {cidr: 10.20.0.0/16, podCIDR: 10.20.0.0/17}").Refuses(apply, "overlaps")
	vpc, subnets := a.network("theirs")
	a.other("zones: null, network: {serviceCIDR: 10.50.0.0/20, existing: {id: "+vpc+", subnets: ["+strings.Join(subnets, ",")+"]}}").Refuses(apply, "overlaps")
	a.Contains(a.other("network: {cidr: 172.20.0.0/16}").Plan().JSON, `"10.100.0.0/16"`)
	a.Contains(a.other("network: {serviceCIDR: 10.0.0.0/16}").Plan().JSON, `"192.168.0.0/16"`)
}

func TestReservedLabelsAreCaughtOffline(t *testing.T) {
	a := account(t, "")
	for _, label := range []string{"node-role.kubernetes.io/worker", "eks.amazonaws.com/nodegroup", "node.kubernetes.io/lifecycle"} {
		b := a.other("")
		b.setPool("labels: {" + label + ": x}")
		b.Contains(b.Expect(1, "validate").Stderr, label, "reserved")
	}
	a.is(a.Cloud.Calls(), "[]")
}

func TestZonesThatEKSDoesNotServeAreNeverChosen(t *testing.T) {
	a := account(t, "").other("region: us-east-1, zones: null")
	unusable := *Call(a, a.EC2.DescribeAvailabilityZones, &ec2.DescribeAvailabilityZonesInput{Filters: Where("zone-id", "use1-az3")}).AvailabilityZones[0].ZoneName
	a.other("zones: [us-east-1a, "+unusable+"]").Refuses(apply, unusable+" cannot run a cluster")
	first := a.Plan()
	if strings.Contains(first.JSON, unusable) || first.ID != a.Plan().ID {
		t.Errorf("the zones are not usable, or not the same each time:\n%s", first.JSON)
	}
}

func TestExamplesPlan(t *testing.T) {
	a := account(t, "")
	for _, name := range []string{"eks.yaml", "networkpool.yaml"} {
		text, err := os.ReadFile(filepath.Join(harness.Root(), "examples", name))
		a.Check(err)
		a.Contains(a.written(base, string(text), 2, "plan", "--detailed-exitcode"), "ControlPlane")
	}
}
