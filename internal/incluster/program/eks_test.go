package program

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/test/harness"
	"davit.dev/davit/test/sim"
	"davit.dev/davit/test/sim/charts"
)

// planned returns the plan's changes whose kinds are given, or all, as one line.
func (u *user) planned(kinds ...string) string {
	u.Helper()
	var run struct{ Clusters []engine.Plan }
	u.check(json.Unmarshal([]byte(u.Expect(u.TB, 0, "plan", "-o", "json", "-f", "cluster.yaml").Stdout), &run))
	var changes []string
	for _, change := range run.Clusters[0].Changes {
		if len(kinds) == 0 || slices.Contains(kinds, change.Kind) {
			changes = append(changes, change.Summary())
		}
	}
	return strings.Join(changes, "; ")
}

func TestExampleOnEKS(t *testing.T) {
	cloud, err := sim.Start(t.Context(), sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cloud.Close() }()
	u := newUser(t, cloud.Env()...)
	example, err := os.ReadFile(filepath.Join(harness.Root(), "examples", "gitops.yaml"))
	u.check(err)
	file := string(example)
	edit := func(from, to string) {
		u.contains(file, from)
		file = strings.Replace(file, from, to, 1)
		u.write("cluster.yaml", file)
	}
	plans := func(want string, kinds ...string) {
		t.Helper()
		if got := u.planned(kinds...); got != want {
			t.Errorf("the plan is\n%s\nwant\n%s", got, want)
		}
	}
	edit("https://stefanprodan.github.io/podinfo", charts.RepositoryURL(cloud.URL()))
	edit("  nodePools:", "  tags: {example.com/team: payments}\n  nodePools:")

	plans("create Chart/"+strings.Join([]string{
		"aws-load-balancer-controller", "cluster-autoscaler", "cluster-outputs", "default-storage-class", "flux-system", v1alpha1.FluxRelease, v1alpha1.MonitoringRelease, "podinfo",
	}, "; create Chart/"), engine.KindChart)
	plans("create PodIdentity/kube-system/aws-load-balancer-controller; create PodIdentity/kube-system/cluster-autoscaler; "+
		"create PodIdentity/kube-system/ebs-csi-controller-sa", "PodIdentity")
	u.apply()
	u.connect()
	u.contains(u.tool("helm", "list", "-A"), "aws-load-balancer-controller-3.5.0", "cluster-autoscaler-9.59.0", "flux2-2.18.3", "podinfo-6.7.0")
	u.contains(u.tool("flux", "get", "sources", "git"), "flux-system")
	u.contains(u.tool("flux", "export", "source", "git", "flux-system"), "url: https://git.example.com/fleet.git", "name: refs/heads/main")
	u.contains(u.tool("kubectl", "get", "-n", "kube-system", "deployments", "-o", "json"),
		"--aws-vpc-id=vpc-", "--aws-region=eu-central-1", "cluster-autoscaler:v1.33.", "--scale-down-unneeded-time=5m", "k8s.io/cluster-autoscaler/platform")
	u.contains(u.tool("kubectl", "get", "storageclass/gp3", "-o", "yaml"), `encrypted: "true"`, `is-default-class: "true"`)

	// One apply makes a role and tells Flux of it, and takes the autoscaler along to the next minor.
	edit(`version: "1.33"`, `version: "1.34"`)
	edit("    ebsDriver: true", "    ebsDriver: true\n    serviceAccounts: [{namespace: apps, name: web-api, method: irsa, policies: [\"arn:aws:iam::aws:policy/ReadOnlyAccess\"]}]")
	plans("update Chart/cluster-autoscaler (values.image.tag); update Chart/cluster-outputs (values.cluster_identity_apps__web_api, values.cluster_oidc_provider)", engine.KindChart)
	u.apply()
	u.contains(u.tool("kubectl", "get", "-n", "flux-system", "configmap/cluster-outputs", "-o", "yaml"),
		"cluster_identity_apps__web_api: arn:aws:iam::", "cluster_network: vpc-", "cluster_security_group: sg-", "cluster_oidc_provider: arn:")

	edit("unneededTime: 5m", "install: false")
	plans("delete Chart/cluster-autoscaler; delete PodIdentity/kube-system/cluster-autoscaler; delete Role/kube-system/cluster-autoscaler")
	u.apply("--allow-delete")

	u.contains(u.davit(0, "destroy", "--yes"), "Workloads")
	if left, err := cloud.Inventory(); err != nil || len(left) > 0 {
		t.Errorf("the destroy left %v (%v)", left, err)
	}
}
