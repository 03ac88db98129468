package localplane

import (
	"context"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
)

// BenchmarkReady reports the time until a cluster of two pools can take workloads, as a multiple
// of the time until a bare etcd and API server answer /readyz. The target is at most 1.5.
func BenchmarkReady(b *testing.B) {
	var bare, whole time.Duration
	for b.Loop() {
		bare += timeBare(b)

		began := time.Now()
		p := start(b, Config{Dir: b.TempDir()})
		check(b, SyncPool(b.Context(), p.Client(), Pool{Name: "general", Count: 3}))
		check(b, SyncPool(b.Context(), p.Client(), batchPool))
		whole += time.Since(began)
		p.Close()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(bare.Seconds()/float64(b.N), "bare-s")
	b.ReportMetric(whole.Seconds()/float64(b.N), "ready-s")
	b.ReportMetric(whole.Seconds()/bare.Seconds(), "ready/bare")
}

// timeBare uses the plane's own etcd settings and flags, so that tuning them cannot flatter the ratio.
func timeBare(b *testing.B) time.Duration {
	port, err := FreePort()
	check(b, err)
	cfg := Config{Dir: b.TempDir(), Programs: installedPrograms(b), Port: port}.withDefaults()
	ca, err := Prepare(cfg)
	check(b, err)
	admin, err := ca.Admin(Endpoint(port))
	check(b, err)
	client := kubernetes.NewForConfigOrDie(admin)

	began := time.Now()
	store, err := startEtcd(cfg.Dir, func(error) {})
	check(b, err)
	defer store.close()
	stop, err := startChild(cfg, apiServer, apiServerArgs(cfg, store.url), func(error) {})
	check(b, err)
	defer stop()
	eventually(b, func() error {
		return client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(context.Background()).Error()
	})
	return time.Since(began)
}
