package conformance

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/harness"
	"davit.dev/davit/test/sim/charts"
)

// Kubectl runs kubectl with the kubeconfig that Davit prints. It returns standard output.
func (w *World) Kubectl(args ...string) string {
	w.Helper()
	cmd := exec.Command("kubectl", append([]string{"--cache-dir", filepath.Join(w.dir, "kubectl")}, args...)...)
	cmd.Env = append(append(os.Environ(), w.Davit().Env...),
		"KUBECONFIG="+w.Save("kubeconfig", w.Expect(0, "kubeconfig").Stdout),
		"PATH="+filepath.Dir(harness.Binary(w.TB))+string(filepath.ListSeparator)+os.Getenv("PATH"))
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		w.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, &complaints)
	}
	return string(output)
}

// charts holds a release to the promises that concern it. It leaves one installed, for the destroy that follows.
func (r *trial) charts() {
	if r.p.NoCharts {
		r.Skip("the simulated cluster has no Kubernetes API")
	}
	r.standing()
	server := httptest.NewServer(charts.New())
	defer server.Close()
	replicas := func() string {
		return r.Kubectl("get", "deployments", "--namespace", "apps", "--output", "jsonpath={.items[*].spec.replicas}")
	}
	chart := v1alpha1.Chart{
		Name: "podinfo", Namespace: "apps", Chart: "podinfo", Repo: charts.RepositoryURL(server.URL), Version: "6.7.0",
		Values: &runtime.RawExtension{Raw: []byte(`{"replicaCount": 2}`)},
	}
	r.Cluster.Spec.Charts = []v1alpha1.Chart{chart}
	r.WritesNothing("the plan of a chart", func() { r.Plans("create Chart/podinfo") })
	r.KillAfter(nth(2), applyAll...)
	r.apply()
	r.WritesNothing("a second apply with a chart", func() { r.Expect(0, applyAll...) })

	r.Cluster.Spec.Charts = nil
	r.Refuses([]string{"apply", "--yes"}, "--allow-delete")
	if got := replicas(); got != "2" {
		r.Errorf("the release has deployments of [%s] replicas, want one of 2", got)
	}
}
