package operator

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// identityIndex finds the objects that stand for a cluster.
const identityIndex = "status.identity"

// roster holds one worker for each cluster object of the shard.
type roster struct {
	// life ends with the leadership, and every worker with it.
	life    context.Context
	running sync.WaitGroup

	mu      sync.Mutex
	workers map[key]*worker
	// claims holds the identities that workers have taken, which the cache learns of only later.
	claims map[string]*worker
}

// Reconcile starts, wakes or stops an object's worker. It calls no server.
func (o *operator) Reconcile(ctx context.Context, k key) (reconcile.Result, error) {
	object := newUnstructured(k.kind.GroupVersionKind)
	err := o.cache.Get(ctx, k.NamespacedName, object)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	r := &o.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	// An object that has moved to another shard is not found either.
	if w := r.workers[k]; w != nil && w.uid != object.GetUID() {
		w.stop()
		delete(r.workers, k)
	}
	if apierrors.IsNotFound(err) || r.life.Err() != nil {
		return reconcile.Result{}, nil
	}
	if r.workers[k] == nil {
		r.workers[k] = o.hire(k, object)
	}
	r.workers[k].see(object)
	return reconcile.Result{}, nil
}

func (o *operator) hire(k key, object client.Object) *worker {
	r := &o.roster
	ctx, stop := context.WithCancel(r.life)
	w := &worker{
		operator: o, key: k, uid: object.GetUID(), stop: stop, wake: make(chan struct{}, 1), repairs: repairs{},
		log: o.Log.With("kind", k.kind.resource(), "object", k.NamespacedName.String()),
	}
	r.running.Go(func() {
		w.run(ctx)
		r.mu.Lock()
		defer r.mu.Unlock()
		for identity, holder := range r.claims {
			if holder == w {
				delete(r.claims, identity)
			}
		}
		o.metrics.show(k, w.shown, state{})
	})
	return w
}

// inputChanged wakes the workers that depend on an object. They get one Since, and so share their reads.
func (r *roster) inputChanged(input key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for _, w := range r.workers {
		w.seeInput(input, now)
	}
}

// wait returns when every worker has ended and released its lease. Call it once life has ended.
func (r *roster) wait() {
	// Whoever held the lock may just have started a worker; nobody after it will.
	r.mu.Lock()
	clear(r.workers)
	r.mu.Unlock()
	r.running.Wait()
}

// claim makes w the one worker of a cluster. Two objects for one cluster would undo each other's work,
// and deleting either would destroy it.
func (w *worker) claim(ctx context.Context, identity string) error {
	taken := func(by key) error {
		return refuse(reasonConflict, fmt.Errorf("%s already stands for the cluster %s; delete this object, or orphan the cluster there first", by, identity))
	}
	for _, k := range w.kinds.clusters {
		others := &unstructured.UnstructuredList{}
		others.SetGroupVersionKind(k.GroupVersion().WithKind(k.Kind + "List"))
		if err := w.cache.List(ctx, others, client.MatchingFields{identityIndex: identity}); err != nil {
			return err
		}
		for _, other := range others.Items {
			if by := keyOf(k, &other); by != w.key {
				return taken(by)
			}
		}
	}
	r := &w.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	if holder := r.claims[identity]; holder != nil && holder.key != w.key {
		return taken(holder.key)
	}
	r.claims[identity] = w
	return nil
}

func identityOf(object client.Object) []string {
	if u, ok := object.(*unstructured.Unstructured); ok {
		if identity, _, _ := unstructured.NestedString(u.Object, "status", "identity"); identity != "" {
			return []string{identity}
		}
	}
	return nil
}
