package localplane

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// Simulated is the sentence with which nodes explain themselves.
const Simulated = "nodes are simulated: pods are scheduled and turn Ready, but no container runs"

const (
	byNode  = "node"
	workers = 4
)

// kubelet stands in for the kubelets of all simulated nodes. It works from what it observes, so it picks up after a restart.
type kubelet struct {
	client      kubernetes.Interface
	version     string
	port        int32
	nodes, pods *watched
	addresses   *addresses
}

// watched is a cache of one resource, and a queue of the keys in it that changed.
type watched struct {
	cache.SharedIndexInformer
	queue workqueue.TypedRateLimitingInterface[string]
}

func startKubelet(starting context.Context, client kubernetes.Interface, ca *Authority, podRange netip.Prefix) (stop func(), err error) {
	version, err := client.Discovery().ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("reading the API server's version: %w", err)
	}
	k := &kubelet{client: client, version: version.GitVersion, addresses: newAddresses(podRange)}
	if k.nodes, err = watch(client, "nodes", &corev1.Node{}, nil); err != nil {
		return nil, err
	}
	k.pods, err = watch(client, "pods", &corev1.Pod{}, cache.Indexers{byNode: func(pod any) ([]string, error) {
		return []string{pod.(*corev1.Pod).Spec.NodeName}, nil
	}})
	if err != nil {
		return nil, err
	}
	serving, err := ca.ServerTLS()
	if err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp", address(0), serving)
	if err != nil {
		return nil, err
	}
	k.port = int32(portOf(listener))
	server := &http.Server{Handler: http.HandlerFunc(explain), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	stop = func() {
		cancel()
		_ = server.Close()
		k.nodes.queue.ShutDown()
		k.pods.queue.ShutDown()
		running.Wait()
	}
	running.Go(func() { _ = server.Serve(listener) })
	running.Go(func() { k.nodes.RunWithContext(ctx) })
	running.Go(func() { k.pods.RunWithContext(ctx) })
	if !cache.WaitForCacheSync(starting.Done(), k.nodes.HasSynced, k.pods.HasSynced) {
		stop()
		return nil, fmt.Errorf("reading nodes and pods: %w", context.Cause(starting))
	}
	for _, item := range k.pods.GetStore().List() {
		pod := item.(*corev1.Pod)
		k.addresses.keep(cache.MetaObjectToName(pod).String(), pod.Status.PodIP)
	}
	running.Go(func() { k.heartbeat(ctx) })
	for range workers {
		running.Go(func() { k.nodes.work(ctx, k.syncNode) })
		running.Go(func() { k.pods.work(ctx, k.syncPod) })
	}
	return stop, nil
}

// explain answers what the API server forwards to a kubelet, so that kubectl logs and exec tell why there is nothing.
func explain(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.URL.Path, "/containerLogs/") {
		w.WriteHeader(http.StatusNotImplemented)
	}
	_, _ = io.WriteString(w, "This cluster's "+Simulated+".\n")
}

func watch(client kubernetes.Interface, resource string, example runtime.Object, indexers cache.Indexers) (*watched, error) {
	source := cache.NewListWatchFromClient(client.CoreV1().RESTClient(), resource, metav1.NamespaceAll, fields.Everything())
	w := &watched{
		SharedIndexInformer: cache.NewSharedIndexInformer(source, example, 0, indexers),
		queue:               workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](10*time.Millisecond, 5*time.Second)),
	}
	enqueue := func(object any) {
		if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(object); err == nil {
			w.queue.Add(key)
		}
	}
	_, err := w.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    enqueue,
		UpdateFunc: func(_, object any) { enqueue(object) },
		DeleteFunc: enqueue,
	})
	return w, err
}

func (w *watched) work(ctx context.Context, sync func(ctx context.Context, key string) error) {
	for {
		key, closed := w.queue.Get()
		if closed {
			return
		}
		if unlessGone(sync(ctx, key)) != nil {
			w.queue.AddRateLimited(key)
		} else {
			w.queue.Forget(key)
		}
		w.queue.Done(key)
	}
}

// lookUp returns the cached object, which is shared and must not be changed, or nil.
func lookUp[T any](w *watched, key string) *T {
	item, _, _ := w.GetStore().GetByKey(key)
	object, _ := item.(*T)
	return object
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
