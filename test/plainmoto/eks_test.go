// Package plainmoto runs Davit against moto alone, a witness in which no line is ours.
package plainmoto

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"davit.dev/davit/internal/engine"
	"davit.dev/davit/test/harness"
	"davit.dev/davit/test/sim/aws"
	"davit.dev/davit/test/sim/aws/moto"
)

const region = "eu-central-1"

// moto runs no Kubernetes, so the file installs nothing into the cluster.
const threePools = `
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: prod}
spec:
  provider: eks
  region: eu-central-1
  version: 1.30
  tags: {team: payments}
  network: {cidr: 10.20.0.0/16}
  api: {allowedCIDRs: [203.0.113.0/24]}
  autoscaler: {install: false}
  nodePools:
    - {name: general, size: general-large, count: 3}
    - name: batch
      size: compute-2xlarge
      autoscale: {min: 0, max: 20}
      spot: true
      labels: {workload: batch}
      taints: [{key: batch, value: "true", effect: NoSchedule}]
    - {name: arm, instanceTypes: [m7g.large], count: 2, diskGB: 100, zones: [eu-central-1b]}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inventory(t *testing.T, url string) []string {
	ctx, config := t.Context(), aws.Config(url, region)
	compute := ec2.NewFromConfig(config)
	ids := must(eks.NewFromConfig(config).ListClusters(ctx, nil)).Clusters
	for _, v := range must(compute.DescribeVpcs(ctx, nil)).Vpcs {
		ids = append(ids, *v.VpcId)
	}
	for _, v := range must(compute.DescribeSubnets(ctx, nil)).Subnets {
		ids = append(ids, *v.SubnetId)
	}
	for _, v := range must(compute.DescribeInternetGateways(ctx, nil)).InternetGateways {
		ids = append(ids, *v.InternetGatewayId)
	}
	for _, v := range must(compute.DescribeRouteTables(ctx, nil)).RouteTables {
		ids = append(ids, *v.RouteTableId)
	}
	for _, v := range must(compute.DescribeSecurityGroups(ctx, nil)).SecurityGroups {
		ids = append(ids, *v.GroupId)
	}
	for _, v := range must(compute.DescribeAddresses(ctx, nil)).Addresses {
		ids = append(ids, *v.AllocationId)
	}
	for _, v := range must(compute.DescribeLaunchTemplates(ctx, nil)).LaunchTemplates {
		ids = append(ids, *v.LaunchTemplateName)
	}
	for _, v := range must(compute.DescribeNatGateways(ctx, nil)).NatGateways {
		if v.State != ec2types.NatGatewayStateDeleted {
			ids = append(ids, *v.NatGatewayId)
		}
	}
	for _, v := range must(iam.NewFromConfig(config).ListRoles(ctx, nil)).Roles {
		ids = append(ids, *v.RoleName)
	}
	slices.Sort(ids)
	return ids
}

func TestThreePoolsAreAppliedChangedAndDestroyed(t *testing.T) {
	server := must(moto.Start(t.Context()))
	t.Cleanup(server.Close)
	disk := t.TempDir()
	davit := harness.Davit{Dir: disk, Stdin: threePools, Env: append(aws.Env(server.URL()), "HOME="+disk, "DAVIT_HOME="+disk, "TMPDIR="+disk)}
	start := inventory(t, server.URL())

	davit.Expect(t, 0, "apply", "-f", "-", "--yes")
	davit.Expect(t, 0, "plan", "-f", "-", "--detailed-exitcode")
	api := eks.NewFromConfig(aws.Config(server.URL(), region))
	if version := *must(api.DescribeCluster(t.Context(), &eks.DescribeClusterInput{Name: new("prod")})).Cluster.Version; version != "1.30" {
		t.Errorf("the cluster is at %s", version)
	}
	if groups := must(api.ListNodegroups(t.Context(), &eks.ListNodegroupsInput{ClusterName: new("prod")})).Nodegroups; len(groups) != 3 {
		t.Errorf("the cluster has groups %v", groups)
	}

	davit.Stdin = strings.NewReplacer("count: 3", "count: 5", "workload: batch", "workload: night", "NoSchedule", "NoExecute").Replace(threePools)
	var shown struct{ Clusters []engine.Plan }
	if err := json.Unmarshal([]byte(davit.Expect(t, 2, "plan", "-f", "-", "-o", "json", "--detailed-exitcode").Stdout), &shown); err != nil {
		t.Fatal(err)
	}
	var changes []string
	for _, change := range shown.Clusters[0].Changes {
		changes = append(changes, change.Summary())
	}
	if want := []string{"update NodePool/batch (taints, labels.workload)", "update NodePool/general (count)"}; !slices.Equal(changes, want) {
		t.Errorf("the plan shows %q, want %q", changes, want)
	}
	davit.Expect(t, 0, "apply", "-f", "-", "--yes")
	davit.Expect(t, 0, "plan", "-f", "-", "--detailed-exitcode")

	davit.Expect(t, 0, "destroy", "-f", "-", "--yes")
	if end := inventory(t, server.URL()); !slices.Equal(end, start) {
		t.Errorf("moto started with %v\nand ends with %v", start, end)
	}
	if written := must(fs.Glob(os.DirFS(disk), "*")); len(written) > 0 {
		t.Errorf("written to %s: %v", filepath.Base(disk), written)
	}
}
