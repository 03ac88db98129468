package program

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/test/sim/charts"
)

const localCluster = `apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: dev}
spec:
  provider: local
  nodePools: [{name: general, size: general-large, count: 1}]
`

// newLocal makes a local cluster with nothing in it, and returns the URL of a chart repository.
func newLocal(tb testing.TB, env ...string) (*user, string) {
	server := httptest.NewServer(charts.New())
	tb.Cleanup(server.Close)
	u := newUser(tb, append(env, "DAVIT_CHART_MIRROR="+charts.RepositoryURL(server.URL))...)
	u.write("cluster.yaml", localCluster)
	tb.Cleanup(func() { u.Expect(tb, 0, "destroy", "local", "dev", "--yes") })
	u.apply()
	u.connect()
	return u, charts.RepositoryURL(server.URL)
}

func TestKilledInstallIsRecovered(t *testing.T) {
	u, _ := newLocal(t, "PASSWORD=hush")
	u.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 0.1.0}")
	u.write("app/templates/app.yaml", `
apiVersion: v1
kind: Pod
metadata: {name: app}
spec:
  nodeSelector: {example.com/open: "yes"}
  containers: [{name: main, image: example.com/app, args: [{{ .Values.password }}]}]`)
	u.write("cluster.yaml", localCluster+"  charts: [{name: app, chart: ./app, wait: true, secretValues: [{path: password, from: {env: PASSWORD}}]}]\n")
	u.write("plan.json", u.Expect(t, 0, "plan", "-f", "cluster.yaml", "-o", "json").Stdout)
	shown := u.davit(0, "plan") + u.davit(0, "plan", "-o", "json") + u.davit(0, "plan", "-o", "markdown")

	// No node has the label yet, so the apply waits until it is killed.
	apply := u.Command(t, "apply", "--yes", "-f", "cluster.yaml")
	u.check(apply.Start())
	defer func() { _ = apply.Process.Kill() }()
	u.tool("kubectl", "wait", "--for=create", "pod/app", "--timeout=2m")
	u.check(apply.Process.Kill())
	_ = apply.Wait()
	u.contains(u.tool("helm", "list", "--pending"), "pending-install")
	u.contains(u.davit(0, "status"), "pending-install")

	u.tool("kubectl", "label", "nodes", "--all", "example.com/open=yes")
	shown += u.apply("--expect", "plan.json") + u.davit(0, "status", "-o", "json")
	u.contains(u.tool("helm", "list"), "deployed", "app-0.1.0")
	u.contains(u.tool("kubectl", "get", "pod/app", "-o", "jsonpath={.spec.containers[0].args}"), "hush")
	if strings.Contains(shown, "hush") {
		t.Errorf("the secret is in:\n%s", shown)
	}

	u.write("cluster.yaml", localCluster)
	u.contains(u.davit(1, "apply", "--yes"), "--allow-delete")
	u.apply("--allow-delete")
	u.contains(u.tool("kubectl", "get", "pods"), "No resources")
	if left, err := os.ReadDir(u.home); err != nil || len(left) > 0 {
		t.Errorf("the user's home holds %v (%v)", left, err)
	}
}

// BenchmarkEmptyPlan compares whole runs of the program on a local cluster, where a plan without charts costs least.
func BenchmarkEmptyPlan(b *testing.B) {
	bare, _ := newLocal(b)
	full, repo := newLocal(b)
	compare := func(b *testing.B) {
		var times [2]time.Duration
		for b.Loop() {
			for i, u := range []*user{bare, full} {
				start := time.Now()
				u.Expect(b, 0, "plan", "--detailed-exitcode", "-f", "cluster.yaml")
				times[i] += time.Since(start)
			}
		}
		b.ReportMetric(times[0].Seconds()*1000/float64(b.N), "ms-without")
		b.ReportMetric(times[1].Seconds()*1000/float64(b.N), "ms-with")
		b.ReportMetric(float64(times[1])/float64(times[0]), "ratio")
	}
	file := localCluster + "  charts:\n"
	for _, name := range []string{"a", "b", "c", "d"} {
		file += "    - {name: " + name + ", chart: podinfo, repo: " + repo + ", wait: true}\n"
	}
	full.write("cluster.yaml", file)
	full.apply()
	b.Run("four charts", compare)

	full.write("cluster.yaml", localCluster+"  monitoring: {}\n  gitops: {url: https://git.example.com/fleet.git}\n")
	full.apply("--allow-delete")
	b.Run("gitops and monitoring", compare)
}
