//go:build slow

package ec2

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"davit.dev/davit/internal/dialect/giantswarm"
	"davit.dev/davit/test/conformance"
	cloud "davit.dev/davit/test/eks"
	"davit.dev/davit/test/sim"
)

const shared = `
apiVersion: v1
kind: Secret
metadata: {name: credential-team, namespace: giantswarm}
stringData: {aws.awsoperator.arn: %q}
---
apiVersion: infrastructure.giantswarm.io/v1alpha3
kind: NetworkPool
metadata: {name: corp}
spec: {cidrBlock: 10.64.0.0/16}
`

const awsCluster = `---
apiVersion: infrastructure.giantswarm.io/v1alpha3
kind: AWSCluster
metadata: {name: %s}
spec:
  cluster: {description: Team cluster, dns: {domain: example.com}}
  provider:
    region: eu-central-1
    credentialSecret: {name: credential-team, namespace: giantswarm}
    master: {availabilityZone: eu-central-1b, instanceType: m5.2xlarge}
    nodes: {networkPool: corp}
    pods: {externalSNAT: true}
`

func TestAWSClustersDrawDisjointBlocksUnderTheSecretsRole(t *testing.T) {
	t.Run("two", func(t *testing.T) { drawFromOnePool(t, 2, true) })
	// Charts would start ten API servers, which is more than two cores can do.
	t.Run("ten", func(t *testing.T) { drawFromOnePool(t, 10, false) })
}

// drawFromOnePool applies AWSClusters at once. Without charts it applies their converted form, with those turned off.
func drawFromOnePool(t *testing.T, n int, charts bool) {
	a := cloud.Open(conformance.NewWorld(t, cloud.Fresh(t), base))
	role := a.Role("operator", `{"AWS": "`+sim.AWSAdmin+`"}`)
	cloud.Call(a, a.IAM.AttachRolePolicy, &iam.AttachRolePolicyInput{RoleName: new("operator"), PolicyArn: new("arn:aws:iam::aws:policy/AdministratorAccess")})
	parent := parentZone(a, "example.com")
	text := fmt.Sprintf(shared, role)
	for i := range n {
		text += fmt.Sprintf(awsCluster, fmt.Sprint("c", i))
	}
	file, start := a.Save("clusters.yaml", text), a.Inventory()
	davit := func(args ...string) string { return a.Davit().Expect(t, 0, append(args, "-f", file)...).Stdout }
	applied := file
	if !charts {
		const off = "cloudController: {install: false}\n    vpcCNI: {install: false}\n    ebsDriver: {install: false}"
		secret, _, _ := strings.Cut(text, "---")
		applied = a.Save("converted.yaml", secret+"---\n"+strings.ReplaceAll(davit("convert"), "externalSNAT: true", off))
	}
	apply := func() { a.Davit().Expect(t, 0, "apply", "--yes", "-f", applied) }
	apply()

	var status struct {
		Clusters []struct {
			Format giantswarm.Outputs `json:"status"`
		}
	}
	a.Check(json.Unmarshal([]byte(davit("status", "-o", "json")), &status))
	var blocks []netip.Prefix
	for _, c := range status.Clusters {
		block, err := netip.ParsePrefix(c.Format.Provider.Network.CIDR)
		if err != nil || block.Bits() != 24 || !netip.MustParsePrefix("10.64.0.0/16").Overlaps(block) || slices.ContainsFunc(blocks, block.Overlaps) {
			t.Errorf("%s has the block %s beside %v", c.Format.Cluster.ID, block, blocks)
		}
		if history := c.Format.Cluster; len(history.Conditions) != 1 || history.Conditions[0].Condition != giantswarm.Created || len(history.Versions) != 1 || c.Format.Provider.Network.VPCID == "" {
			t.Errorf("the status is %+v", c.Format)
		}
		blocks = append(blocks, block)
	}
	if len(blocks) != n {
		t.Errorf("the status has the blocks %v", blocks)
	}
	records := cloud.Call(a, route53.NewFromConfig(door()).ListResourceRecordSets, &route53.ListResourceRecordSetsInput{HostedZoneId: parent}).ResourceRecordSets
	if len(records) != 2+n {
		t.Errorf("the parent zone has %d records, want its own two and %d delegations", len(records), n)
	}
	a.WritesNothing("a second apply", apply)
	calls := cloud.Simulator.Calls()
	a.Contains(a.Davit().Run(t, "list", "ec2", "--region", region).Stdout, "Team cluster")
	listed := len(cloud.Simulator.Calls())
	davit("destroy", "--yes")
	for _, call := range append(calls, cloud.Simulator.Calls()[listed:]...) {
		if call.Operation != "AssumeRole" && !strings.Contains(call.Caller, "assumed-role/operator/") {
			t.Fatalf("%s was called as %s", call.Operation, call.Caller)
		}
	}
	a.SameInventory("after the destroy", start)
}
