//go:build slow

package operator_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"davit.dev/davit/internal/dialect/giantswarm"
	"davit.dev/davit/test/sim"
)

const awsCluster = `---
{apiVersion: v1, kind: Secret, metadata: {name: role}, stringData: {aws.awsoperator.arn: %q}}
---
{apiVersion: davit.dev/v1alpha1, kind: ProviderConfig, metadata: {name: default}, spec: {giantswarm: {region: ca-central-1, domain: example.com}}}
---
apiVersion: infrastructure.giantswarm.io/v1alpha3
kind: AWSCluster
metadata: {name: shop, labels: {davit.dev/shard: giantswarm}, annotations: {davit.dev/provider-config: default}}
spec:
  cluster: {description: "", dns: {domain: ""}}
  provider: {region: "", credentialSecret: {name: role, namespace: giantswarm}, master: {instanceType: m5.xlarge}}
`

const awsControlPlane = `
apiVersion: infrastructure.giantswarm.io/v1alpha3
kind: AWSControlPlane
metadata: {name: plane, labels: {giantswarm.io/cluster: shop}}
spec: {availabilityZones: [ca-central-1a], instanceType: m5.2xlarge}
`

func TestAWSClusterAsALiveAPI(tt *testing.T) {
	tt.Parallel()
	t := newTenant(tt, "giantswarm", "ca-central-1")
	t.kind.Group, t.kind.Version, t.kind.Resource = giantswarm.Group, "v1alpha3", "awsclusters"
	client, name := iam.NewFromConfig(world.cloud.AWSDoor(t.region)), "giantswarm-operator"
	role, err := client.CreateRole(t.Context(), &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: new(
		`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "` + sim.AWSAdmin + `"}}]}`)})
	t.must(err)
	_, err = client.AttachRolePolicy(t.Context(), &iam.AttachRolePolicyInput{RoleName: &name, PolicyArn: new("arn:aws:iam::aws:policy/AdministratorAccess")})
	t.must(err)
	history := func(want string) {
		t.Helper()
		t.eventually(func() string {
			if got := t.kubectl("", "get", t.resource("shop"), "-o", "jsonpath={.status.cluster.conditions[*].condition} {.status.provider.network.cidr}"); got != want+" 10.1.0.0/24" {
				return fmt.Sprintf("want %s, got %s with %s", want, got, t.kubectl("", "get", t.resource("shop"), "-o", "jsonpath={.status.conditions}"))
			}
			return ""
		})
	}
	t.apply(fmt.Sprintf(awsCluster, *role.Role.Arn))
	t.startOperator("--serve", "giantswarm", "--identity-namespaces", t.namespace)
	history("Created Creating")
	t.apply(awsControlPlane)
	history("Updated Updating Created Creating")
}
