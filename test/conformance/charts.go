package conformance

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/harness"
	"davit.dev/davit/test/sim/charts"
	"davit.dev/davit/test/sim/core"
)

// Kubectl runs kubectl with the kubeconfig that Davit prints. It returns standard output.
func (w *World) Kubectl(args ...string) string {
	w.Helper()
	output, err := w.TryKubectl(args...)
	w.Check(err)
	return output
}

// TryKubectl is Kubectl for a call that may fail, or that a hook makes.
func (w *World) TryKubectl(args ...string) (string, error) {
	kubeconfig := filepath.Join(w.dir, "kubeconfig-"+core.RandomHex(8))
	if err := os.WriteFile(kubeconfig, []byte(w.Run("kubeconfig").Stdout), 0o600); err != nil {
		return "", err
	}
	// With an empty kubeconfig, kubectl would try a server of its own choice.
	if info, err := os.Stat(kubeconfig); err != nil || info.Size() == 0 {
		return "", errors.New("davit printed no kubeconfig")
	}
	cmd := exec.Command("kubectl", append([]string{"--kubeconfig", kubeconfig, "--cache-dir", filepath.Join(w.dir, "kubectl")}, args...)...)
	cmd.Env = append(append(os.Environ(), w.Davit().Env...), "PATH="+filepath.Dir(harness.Binary(w.TB))+string(filepath.ListSeparator)+os.Getenv("PATH"))
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w\n%s", strings.Join(args, " "), err, &complaints)
	}
	return string(output), err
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
