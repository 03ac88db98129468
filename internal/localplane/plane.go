// Package localplane runs a real Kubernetes control plane on loopback, with simulated nodes.
//
// etcd runs inside the calling process; kube-apiserver, kube-controller-manager and kube-scheduler are its children.
// Nodes are API objects kept alive by a stand-in for the kubelet: pods are scheduled and turn Ready, but no container runs.
//
// The usual order is Programs, Start, SyncPool for each pool, and Close.
package localplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// The ranges of a Config that names none. They are kubeadm's and kind's, which manifests for laptops tend to assume.
const (
	DefaultServiceCIDR = "10.96.0.0/12"
	DefaultPodCIDR     = "10.244.0.0/16"
)

const (
	loopback     = "127.0.0.1"
	pollInterval = 25 * time.Millisecond
	startTimeout = 3 * time.Minute
)

// Config describes one control plane.
type Config struct {
	// Dir holds keys, data and logs. Starting again on the same Dir brings the same objects back.
	Dir string
	// Programs is the folder of Kubernetes programs.
	Programs string
	// Port is where the API server listens; 0 picks a free one.
	Port int
	// ServiceCIDR and PodCIDR may be empty for the defaults.
	ServiceCIDR string
	PodCIDR     string
	// APIServerArgs follow the built-in flags, and so override those that take one value.
	APIServerArgs []string
	// APIOnly leaves out the controller-manager and the scheduler. Pods then need spec.nodeName, nothing is
	// garbage-collected, and the aggregated roles admin, edit and view stay empty.
	APIOnly bool
}

// Plane is a running control plane.
type Plane struct {
	port   int
	admin  *rest.Config
	client kubernetes.Interface

	life  context.Context
	end   context.CancelCauseFunc
	stops []func()
	once  sync.Once
}

var errClosed = errors.New("the control plane was closed")

// Start returns once the cluster can take workloads. ctx bounds only the start: the plane runs until Close.
// The caller sees to it that no other plane uses cfg.Dir.
func Start(ctx context.Context, cfg Config) (*Plane, error) {
	if cfg.Port != 0 {
		return startOnPort(ctx, cfg)
	}
	// The API server takes no open listener, so another process can win the port between the choice and the bind.
	for attempt := 1; ; attempt++ {
		var err error
		if cfg.Port, err = FreePort(); err != nil {
			return nil, err
		}
		p, err := startOnPort(ctx, cfg)
		if err == nil || attempt == 3 || PortIsFree(cfg.Port) {
			return p, err
		}
	}
}

func startOnPort(ctx context.Context, cfg Config) (*Plane, error) {
	p := &Plane{port: cfg.Port}
	p.life, p.end = context.WithCancelCause(context.Background())
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
		fmt.Errorf("it took more than %s; the logs are in %s", startTimeout, logDir(cfg.Dir)))
	defer cancel()
	if err := p.start(ctx, cfg.withDefaults()); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Plane) start(ctx context.Context, cfg Config) error {
	podRange, err := netip.ParsePrefix(cfg.PodCIDR)
	if err != nil {
		return fmt.Errorf("pod range: %w", err)
	}
	ca, err := Prepare(cfg)
	if err != nil {
		return err
	}
	if p.admin, err = ca.Admin(Endpoint(cfg.Port)); err != nil {
		return err
	}
	if p.client, err = kubernetes.NewForConfig(p.admin); err != nil {
		return err
	}
	store, err := startEtcd(cfg.Dir, p.end)
	if err != nil {
		return err
	}
	p.stops = append(p.stops, store.close)

	if err := p.run(cfg, apiServer, apiServerArgs(cfg, store.url)); err != nil {
		return err
	}
	if err := p.await(ctx, "the API server", func(ctx context.Context) error {
		return p.client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	}); err != nil {
		return err
	}
	if !cfg.APIOnly {
		if err := p.runControllers(cfg, ca); err != nil {
			return err
		}
	}
	stop, err := startKubelet(ctx, p.client, ca, podRange)
	if err != nil {
		return err
	}
	p.stops = append(p.stops, stop)
	if cfg.APIOnly {
		return nil
	}
	// Pods are refused until the controller-manager has made this account.
	return p.await(ctx, "the controller-manager", func(ctx context.Context) error {
		_, err := p.client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func (p *Plane) runControllers(cfg Config, ca *Authority) error {
	if err := writeComponentKubeconfigs(cfg, ca); err != nil {
		return err
	}
	if err := p.run(cfg, controllerManager, controllerManagerArgs(cfg)); err != nil {
		return err
	}
	return p.run(cfg, scheduler, schedulerArgs(cfg))
}

func (p *Plane) run(cfg Config, program string, args []string) error {
	stop, err := startChild(cfg, program, args, p.end)
	if err == nil {
		p.stops = append(p.stops, stop)
	}
	return err
}

// await polls check until it passes, and gives up at once when a part of the plane dies.
func (p *Plane) await(ctx context.Context, what string, check func(context.Context) error) error {
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		return check(attempt) == nil, p.Err()
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
	}
	return err
}

// Port is where the API server listens.
func (p *Plane) Port() int { return p.port }

// Admin returns a new client configuration with every right.
func (p *Plane) Admin() *rest.Config { return rest.CopyConfig(p.admin) }

// Client is a client made from Admin.
func (p *Plane) Client() kubernetes.Interface { return p.client }

// Done is closed when a part of the plane has died, or on Close. Close is needed either way.
func (p *Plane) Done() <-chan struct{} { return p.life.Done() }

// Err says why Done is closed, and is nil until then.
func (p *Plane) Err() error { return context.Cause(p.life) }

// Close stops everything and returns when no child is left. It keeps Dir, and may be called more than once.
func (p *Plane) Close() {
	p.once.Do(func() {
		p.end(errClosed)
		for i := len(p.stops) - 1; i >= 0; i-- {
			p.stops[i]()
		}
	})
}

func (c Config) withDefaults() Config {
	if c.ServiceCIDR == "" {
		c.ServiceCIDR = DefaultServiceCIDR
	}
	if c.PodCIDR == "" {
		c.PodCIDR = DefaultPodCIDR
	}
	return c
}

// Endpoint is the URL of an API server on port.
func Endpoint(port int) string { return "https://" + address(port) }

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// FreePort returns a loopback port on which nothing listens at the moment.
func FreePort() (int, error) {
	l, err := net.Listen("tcp", address(0))
	if err != nil {
		return 0, fmt.Errorf("finding a free port: %w", err)
	}
	return portOf(l), l.Close()
}

// PortIsFree reports whether an API server could listen on port.
func PortIsFree(port int) bool {
	l, err := net.Listen("tcp", address(port))
	return err == nil && l.Close() == nil
}

func portOf(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }
