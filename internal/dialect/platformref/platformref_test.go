package platformref_test

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect/dialecttest"
	"davit.dev/davit/internal/dialect/platformref"
	"davit.dev/davit/internal/load"
)

// minimal has only what the schema requires and gives no default.
const minimal = `apiVersion: aws.platformref.upbound.io/v1alpha1
kind: Cluster
metadata: {name: claim, namespace: team}
spec:
  parameters:
    id: shop
    region: eu-north-1
    nodes:
      count: 3
    gitops:
      git:
        url: https://git.example.com/fleet.git
        ref: {name: refs/heads/main}
`

const config = `---
apiVersion: aws.m.upbound.io/v1beta1
kind: ProviderConfig
metadata: {name: default}
spec:
  credentials:
    source: Secret
    secretRef: {namespace: system, name: aws, key: ini}
`

func swap(from, to string) string { return strings.Replace(minimal, from, to, 1) }

var reader = dialecttest.Reader{Dialect: platformref.Dialect()}

func mustRead(t *testing.T, text string) load.Cluster {
	t.Helper()
	return reader.Must(t, text).Clusters[0]
}

func TestTheSmallestClusterGetsTheSchemasDefaults(t *testing.T) {
	want := mustRead(t, `apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: shop, namespace: team}
spec:
  provider: eks
  region: eu-north-1
  version: "1.32"
  tags: {aws.platformref.upbound.io/id: shop}
  network: {cidr: 192.168.0.0/16}
  nodePools: [{name: default, instanceTypes: [t3.small], count: 3}]
  gitops:
    url: https://git.example.com/fleet.git
    ref: refs/heads/main
    path: /
    interval: 5m0s
    timeout: 60s
    flux: {version: 2.10.6}
    sync: {version: 1.7.2}
  monitoring: {version: 52.1.0}
  eks: {oidcProvider: true, ebsDriver: true, loadBalancerController: {}}
`).Cluster
	if got := mustRead(t, minimal).Cluster; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestAConvertedFileLoadsToTheSameSpec(t *testing.T) {
	example, err := os.ReadFile("../../../examples/platform-ref-aws.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{minimal, minimal + config, minimal + "    managementPolicies: []\n", string(example)} {
		set, err := reader.Read(text)
		if err != nil {
			t.Fatal(err)
		}
		dialecttest.WantSameWhenConverted(t, set)
	}
}

func TestALiveObjectTranslatesAsItsFileDoesAndStaysAsItWas(t *testing.T) {
	text := strings.Replace(minimal, "namespace: team", `namespace: team, annotations: {crossplane.io/paused: "true"}`, 1)
	var live platformref.Cluster
	if err := yaml.UnmarshalStrict([]byte(text), &live); err != nil {
		t.Fatal(err)
	}
	before := live.DeepCopy()
	translation := platformref.Dialect().Translate([]any{&live})
	object := translation.Objects[0]
	want := mustRead(t, text).Cluster.Spec
	want.ProviderConfig = "default"
	if got := object.Value.(*v1alpha1.Cluster).Spec; len(translation.Problems) > 0 || !object.ConfigOptional || !reflect.DeepEqual(got, want) || !got.ManagementPolicies.Paused() {
		t.Errorf("got %+v, %v", got, translation.Problems)
	}
	if !reflect.DeepEqual(&live, before) {
		t.Errorf("the source became %+v", live)
	}
}

func TestTheProviderConfigGivesTheCredentials(t *testing.T) {
	c := mustRead(t, minimal+config+"  assumeRoleChain: [{roleARN: 'arn:aws:iam::111122223333:role/r', externalID: x}]\n"+
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: aws, namespace: system}, stringData: {ini: keys}}")
	secret, err := c.Config.Secrets(t.Context(), *c.Config.Spec.Credentials)
	if spec := c.Config.Spec; string(secret) != "keys" || spec.AssumeRole != "arn:aws:iam::111122223333:role/r" || spec.ExternalID != "x" {
		t.Errorf("got %+v, %q, %v", spec, secret, err)
	}
}

func TestOlderShapesMeanWhatTheyMeant(t *testing.T) {
	oldest := mustRead(t, `apiVersion: aws.platformref.upbound.io/v1alpha1
kind: Cluster
metadata: {name: claim}
spec: {id: old, parameters: {nodes: {count: 2, size: large}, services: {operators: {prometheus: {version: 34.0.0}}}}}
`).Cluster
	if spec := oldest.Spec; oldest.Name != "old" || spec.Region != "us-west-2" || spec.NodePools[0].InstanceTypes[0] != "t3.large" ||
		spec.Monitoring.Version != "34.0.0" || spec.GitOps != nil {
		t.Errorf("got %+v", oldest)
	}
	set, err := reader.Read(swap("kind: Cluster", "kind: XCluster") + "    deletionPolicy: Orphan\n    iam: {roleArn: r, userArn: u}\n  writeConnectionSecretToRef: {name: k}\n")
	if err != nil {
		t.Fatal(err)
	}
	spec := set.Clusters[0].Cluster.Spec
	grants := []v1alpha1.Grant{{Principal: "r", Role: v1alpha1.RoleAdmin}, {Principal: "u", Role: v1alpha1.RoleAdmin}}
	if spec.ManagementPolicies.Allow(v1alpha1.PolicyDelete) || !spec.ManagementPolicies.Allow(v1alpha1.PolicyUpdate) || !reflect.DeepEqual(spec.Access.Grants, grants) {
		t.Errorf("got %+v", spec)
	}
	if !strings.HasPrefix(set.Notes.Error(), "<stdin>:16:3: spec.writeConnectionSecretToRef: has no effect") {
		t.Errorf("notes: %v", set.Notes)
	}
}

func TestProblemsPointAtTheOriginalsLines(t *testing.T) {
	const p = "spec.parameters."
	for text, want := range map[string]string{
		swap("count: 3", "count: 0"):                         "9:7: " + p + "nodes.count: 0 is out of range; use 1 to 100",
		swap("count: 3", "count: 101"):                       "9:7: " + p + "nodes.count: 101 is out of range",
		swap("count: 3", "count: x"):                         "9:14: " + p + `nodes.count: cannot be "x"`,
		swap("count: 3", "cuont: 3"):                         "9:7: " + p + "nodes.cuont: is not a known field; did you mean count?",
		swap("https://", "git@"):                             "12:9: " + p + "gitops.git.url: is not a usable URL",
		swap("refs/heads/main", "main"):                      "13:15: " + p + `gitops.git.ref.name: "main" is not a full Git ref`,
		swap("        ref: {name: refs/heads/main}\n", ""):   "11:7: " + p + "gitops.git.ref: is missing",
		swap("    id: shop\n", ""):                           "5:3: " + p + "id: is missing",
		swap("v1alpha1", "v1beta1"):                          `1:1: apiVersion: "aws.platformref.upbound.io/v1beta1" is not known`,
		minimal[:strings.Index(minimal, "    gitops")]:       "5:3: " + p + "gitops: is missing",
		minimal + "        interval: 5 minutes":              "14:9: " + p + `gitops.git.interval: "5 minutes" is not a duration`,
		minimal + "        timeout: 1h":                      "14:9: " + p + `gitops.git.timeout: "1h" counts hours`,
		minimal + "    clusterName: a b":                     "14:5: " + p + `clusterName: "a b" is not a valid name`,
		minimal + "    version: 1.30":                        "14:5: " + p + `version: "1.30" is not among this format's versions`,
		minimal + "    managementPolicies: [Create]":         "14:5: " + p + "managementPolicies: Davit cannot act without reading",
		minimal + "    managementPolicies: ['*', Observe]":   "14:5: " + p + `managementPolicies: "*" already means all`,
		minimal + "    managementPolicies: [Observe, Crate]": "14:35: " + p + `managementPolicies[1]: "Crate" is not known; did you mean Create?`,
		minimal + "    operators: {fluxSync: {version: no}}": "14:28: " + p + `operators.fluxSync.version: "no" is not a chart version`,
		minimal + "    providerConfigName: prod":             "14:5: " + p + `providerConfigName: the ProviderConfig "prod" is not in the files`,
		minimal + "    iam: {roleArn: '${data.admin}'}":      "14:11: " + p + "iam.roleArn: ${data.admin} is a placeholder",
		minimal + "    networkSelector: mine":                "14:5: " + p + `networkSelector: "mine" picks a composition`,
		minimal + "  id: other":                              "14:3: spec.id: is the older form of spec.parameters.id",

		minimal + strings.Replace(config, ", key: ini", "", 1):             "21:5: spec.credentials.secretRef.key: is missing",
		minimal + strings.Replace(config, ": Secret", ": WebIdentity", 1):  "19:3: spec.credentials: a web identity cannot be honoured",
		minimal + config + "  assumeRoleChain: [{roleARN: administrator}]": `22:22: spec.assumeRoleChain[0].roleARN: "administrator" is not the ARN`,
	} {
		_, err := reader.Read(text)
		if problems, _ := errors.AsType[load.Problems](err); len(problems) != 1 || !strings.HasPrefix(err.Error(), "<stdin>:"+want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestStatusHasTheFormatsNames(t *testing.T) {
	got := mustRead(t, minimal).FormatStatus(v1alpha1.Observed{Outputs: v1alpha1.Outputs{
		ClusterName: "shop", OIDCProvider: "arn", Subnets: []string{"private"}, PublicSubnets: []string{"public"},
	}}).(platformref.Outputs)
	if got.ClusterName != "shop" || got.OIDCProvider != "arn" || !slices.Equal(got.SubnetIDs, []string{"public", "private"}) {
		t.Errorf("got %+v", got)
	}
}
