// Package operator keeps the clusters that Kubernetes objects describe in order, through package fleet.
//
// A controller gives each object a worker, and each worker runs passes: plan, approve, apply, report.
package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
	"davit.dev/davit/internal/fleet"
)

// component is the operator's name in events, and in its leader's Lease.
const component = "davit-operator"

// Options holds the admin's choices.
type Options struct {
	Fleet *fleet.Fleet
	Log   *slog.Logger
	// Formats are the outside formats to serve besides Davit's own.
	Formats []*dialect.Dialect
	Tenancy Tenancy
	// DriftInterval is how often every cluster is read.
	DriftInterval time.Duration
	// Shard selects the objects with that value of v1alpha1.ShardLabel, or when empty those without the label.
	Shard string
	// Namespace holds the leader's Lease, and LeaderLease is how long it lasts. Zero runs with no election.
	Namespace   string
	LeaderLease time.Duration
	// MetricsAddress and ProbeAddress are where to listen. Empty is nowhere.
	MetricsAddress, ProbeAddress string
}

// Validate finds the options that no operator could run with.
func (o Options) Validate() error {
	switch {
	case o.DriftInterval < time.Second:
		return fmt.Errorf("--drift-interval: %s is too short; use 1s or more", o.DriftInterval)
	case o.LeaderLease != 0 && o.LeaderLease < 2*time.Second:
		return fmt.Errorf("--leader-lease: %s is too short; use 2s or more, or 0 for no election", o.LeaderLease)
	case len(validation.IsDNS1123Label(o.Namespace)) > 0:
		return fmt.Errorf("--namespace: %q is not a namespace; use lower-case letters, digits and '-'", o.Namespace)
	case len(validation.IsDNS1123Label(leaderName(o.Shard))) > 0:
		return fmt.Errorf("%q cannot name a shard; use up to %d lower-case letters, digits and '-'", o.Shard, validation.DNS1123LabelMaxLength-len(component)-1)
	}
	return o.Tenancy.Validate()
}

func leaderName(shard string) string { return strings.TrimSuffix(component+"-"+shard, "-") }

// operator is what all workers share.
type operator struct {
	Options
	kinds   kinds
	started time.Time
	metrics *metrics
	roster  roster
	// client writes, live reads from the API server, and cache reads what the watches hold.
	client      client.Writer
	statuses    client.SubResourceWriter
	live, cache client.Reader
}

// Run serves until ctx ends or the leadership is lost. It returns once its leases in the cloud are released.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	if os.Getenv("GOGC") == "" {
		// A process that mostly waits is better off with a small heap than with few collections.
		debug.SetGCPercent(30)
	}
	logger := logr.FromSlogHandler(options.Log.Handler())
	ctrllog.SetLogger(logger)
	klog.SetLogger(logger)
	served, err := servedKinds(options.Formats)
	if err != nil {
		return err
	}
	mgr, err := newManager(config, options, served)
	if err == nil {
		err = serve(ctx, mgr, options, served)
	}
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("%w; install the CRDs with davit operator manifests, given the same --serve", err)
	}
	return err
}

func newManager(config *rest.Config, options Options, served kinds) (manager.Manager, error) {
	selector := "!" + v1alpha1.ShardLabel
	if options.Shard != "" {
		selector = v1alpha1.ShardLabel + "=" + options.Shard
	}
	shard, err := labels.Parse(selector)
	if err != nil {
		return nil, err
	}
	caching := cache.Options{ByObject: map[client.Object]cache.ByObject{}, DefaultTransform: trim, ReaderFailOnMissingInformer: true}
	for _, k := range served.clusters {
		caching.ByObject[newUnstructured(k.GroupVersionKind)] = cache.ByObject{Label: shard}
	}
	config = rest.AddUserAgent(rest.CopyConfig(config), component)
	// The API server shares itself out fairly. A limit here would make each cluster wait for the others.
	config.QPS = -1
	metricsAddress := options.MetricsAddress
	if metricsAddress == "" {
		metricsAddress = "0"
	}
	return manager.New(config, manager.Options{
		Cache:                  caching,
		Metrics:                metricsserver.Options{BindAddress: metricsAddress},
		HealthProbeBindAddress: options.ProbeAddress,

		LeaderElection:                options.LeaderLease > 0,
		LeaderElectionID:              leaderName(options.Shard),
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &options.LeaderLease,
		RenewDeadline:                 new(options.LeaderLease * 2 / 3),
		RetryPeriod:                   new(options.LeaderLease * 2 / 15),
		GracefulShutdownTimeout:       new(50 * time.Second),
	})
}

func serve(ctx context.Context, mgr manager.Manager, options Options, served kinds) error {
	life, end := context.WithCancel(ctx)
	o := &operator{
		Options: options, kinds: served, started: time.Now(), metrics: newMetrics(ctrlmetrics.Registry),
		roster: roster{life: life, workers: map[key]*worker{}, claims: map[string]*worker{}},
		client: mgr.GetClient(), statuses: mgr.GetClient().Status(), live: mgr.GetAPIReader(), cache: mgr.GetCache(),
	}
	retire := func() {
		end()
		o.roster.wait()
	}
	// A leader that steps down hands over only when its workers have ended. One that is deposed does not wait for its runnables.
	defer retire()
	err := mgr.Add(manager.RunnableFunc(func(leading context.Context) error {
		<-leading.Done()
		retire()
		return nil
	}))
	if err != nil {
		return err
	}
	if err := o.watch(ctx, mgr); err != nil {
		return err
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	err = mgr.AddReadyzCheck("watches", func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), time.Second)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the first lists are not complete")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}
