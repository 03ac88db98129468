package operator_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/test/sim"
)

// BenchmarkHundredClusters measures the operator's own process, on Linux. Run it with -benchtime 1x.
func BenchmarkHundredClusters(b *testing.B) {
	const size = 100
	t := newTenant(b, "fleet", "us-east-1")
	metrics := t.freeAddress()
	operator := t.startOperator("--drift-interval", "1m", "--metrics-address", metrics)
	documents := []string{t.goodKeys("aws"), configWithKeys("aws")}
	for i := range size {
		documents = append(documents, t.cluster(fmt.Sprint("member-", i), "providerConfig: aws"))
	}
	start := time.Now()
	t.apply(documents...)
	// The peak of all resident memory includes the pages of the program's file, so the rest is sampled too.
	var anonymous float64
	for ready := 0; ready < size; time.Sleep(time.Second) {
		text := t.fetch(metrics, "/metrics")
		anonymous = max(anonymous, t.mib(operator, "RssAnon:"))
		if ready = strings.Count(text, `davit_cluster_state{condition="Ready"`); strings.Contains(text, `condition="Stalled"`) {
			b.Fatal("a cluster has stalled")
		}
	}
	cpu := t.cpuSeconds(operator)
	b.ReportMetric(time.Since(start).Seconds(), "wall-s")
	b.ReportMetric(cpu, "cpu-s")
	b.ReportMetric(t.peakMiB(operator), "peak-MiB")
	b.ReportMetric(anonymous, "anonymous-MiB")
	b.ReportMetric(float64(len(world.cloud.Calls())), "cloud-calls")
	b.ReportMetric(float64(len(t.kubernetesWrites())), "kube-writes")

	// The time runs until the cloud sees the first read of the new plan, and until it sees the lease being taken.
	var read, wrote atomic.Pointer[time.Time]
	world.intercepts.Store(t.region, func(call sim.Call) sim.Failure {
		if read.CompareAndSwap(nil, new(time.Now())); call.Write {
			wrote.CompareAndSwap(nil, new(time.Now()))
		}
		return sim.None
	})
	t.awaitPlans(metrics, size)
	writes, calls, cpu := t.cloudWrites()+len(t.kubernetesWrites()), len(world.cloud.Calls()), t.cpuSeconds(operator)
	t.awaitPlans(metrics, size)
	b.ReportMetric(float64(t.cloudWrites()+len(t.kubernetesWrites())-writes), "rest-writes")
	b.ReportMetric(float64(len(world.cloud.Calls())-calls), "rest-calls/check")
	b.ReportMetric(t.cpuSeconds(operator)-cpu, "rest-cpu-s/check")

	var reads, firstWrites []float64
	for i := range 3 {
		name := fmt.Sprint("member-", i)
		read.Store(nil)
		wrote.Store(nil)
		start = time.Now()
		_, err := t.objects.Resource(clusters).Namespace(t.namespace).Patch(b.Context(), name, types.MergePatchType,
			[]byte(`{"spec": {"nodePools": [{"name": "general", "count": 3}]}}`), metav1.PatchOptions{})
		t.must(err)
		t.awaitReady(name)
		reads, firstWrites = append(reads, read.Load().Sub(start).Seconds()), append(firstWrites, wrote.Load().Sub(start).Seconds())
	}
	b.ReportMetric(slices.Max(reads), "edit-to-read-s")
	b.ReportMetric(slices.Max(firstWrites), "edit-to-write-s")
	b.ReportMetric(t.peakMiB(operator), "last-peak-MiB")
	b.ReportMetric(0, "ns/op")
}

// awaitPlans waits until n more plans are made and the count has come to rest.
func (t *tenant) awaitPlans(metrics string, n int) {
	for want, last := t.plans(metrics)+n, 0; ; time.Sleep(2 * time.Second) {
		now := t.plans(metrics)
		if now >= want && now == last {
			return
		}
		last = now
	}
}

func (t *tenant) proc(cmd *exec.Cmd, file, after string) []string {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", cmd.Process.Pid, file))
	t.must(err)
	_, rest, _ := strings.Cut(string(data), after)
	return strings.Fields(rest)
}

func (t *tenant) cpuSeconds(cmd *exec.Cmd) float64 {
	// proc(5): utime and stime, in hundredths of a second, are the 12th and 13th fields after the command's name.
	var user, system float64
	_, err := fmt.Sscan(strings.Join(t.proc(cmd, "stat", ") ")[11:13], " "), &user, &system)
	t.must(err)
	return (user + system) / 100
}

func (t *tenant) peakMiB(cmd *exec.Cmd) float64 { return t.mib(cmd, "VmHWM:") }

func (t *tenant) mib(cmd *exec.Cmd, field string) (kib float64) {
	_, err := fmt.Sscan(t.proc(cmd, "status", field)[0], &kib)
	t.must(err)
	return kib / 1024
}
