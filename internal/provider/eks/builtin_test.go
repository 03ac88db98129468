package eks

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"davit.dev/davit/api/v1alpha1"
)

func expandedBuiltIns(t *testing.T, text string) v1alpha1.EKS {
	t.Helper()
	var spec v1alpha1.ClusterSpec
	if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return expand(spec).EKS
}

func TestBuiltInsBringOnlyWhatIsAskedFor(t *testing.T) {
	const pool = `nodePools: [{name: a, autoscale: {min: 0, max: 2}}]`
	for spec, want := range map[string]string{
		`nodePools: [{name: a, count: 1}]`: "",
		pool:                               "cluster-autoscaler eks-pod-identity-agent",
		`{autoscaler: {install: false}, ` + pool + `}`:    "",
		`eks: {loadBalancerController: {}}`:               "aws-load-balancer-controller eks-pod-identity-agent",
		`eks: {loadBalancerController: {install: false}}`: "",
		`eks: {ebsDriver: true}`:                          "ebs-csi-controller-sa aws-ebs-csi-driver eks-pod-identity-agent",
		`{eks: {serviceAccounts: [{namespace: kube-system, name: cluster-autoscaler, method: irsa}]}, ` + pool + `}`: "cluster-autoscaler",
	} {
		expanded := expandedBuiltIns(t, spec)
		var names []string
		for _, account := range expanded.ServiceAccounts {
			names = append(names, account.Name)
		}
		for _, addon := range expanded.Addons {
			names = append(names, addon.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s brings %q, want %q", spec, got, want)
		}
	}
}

func TestBuiltInRightsAreNamedAndInTheRegionsPartition(t *testing.T) {
	expanded := expandedBuiltIns(t, `{region: cn-north-1, eks: {loadBalancerController: {}, ebsDriver: true}}`)
	if text := string(asJSON(expanded.ServiceAccounts).Raw); strings.Contains(text, "arn:aws:") || !strings.Contains(text, "arn:aws-cn:") {
		t.Errorf("the roles name another partition: %s", text)
	}
	for _, statement := range append(balancerPolicy("aws").Statement, autoscalerPolicy().Statement...) {
		for _, action := range statement.Action {
			if strings.Contains(action, "*") {
				t.Errorf("%s is a wildcard", action)
			}
			resizes := strings.HasPrefix(action, "autoscaling:") && !strings.Contains(action, ":Describe")
			if resizes && statement.Condition == nil {
				t.Errorf("%s is allowed on the groups of other clusters", action)
			}
		}
	}
}
