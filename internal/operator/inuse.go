package operator

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"davit.dev/davit/api/v1alpha1"
)

// deletionGrace is how long after an input its cluster may be deleted, as by one kubectl delete -f, and still find it.
const deletionGrace = 5 * time.Second

// releaseInputs takes the in-use finalizer off the Secrets, ProviderConfigs and NetworkPools of a namespace.
//
// A namespace that is being deleted takes no new Secret, so one that went before its cluster would strand it.
// A deleted input therefore stays while clusters around it are being deleted. At other times it goes,
// so that revoking or replacing a Secret works as always.
func (o *operator) releaseInputs(ctx context.Context, namespace string) (reconcile.Result, error) {
	var held []metav1.PartialObjectMetadata
	for _, k := range o.kinds.inputs() {
		inputs, err := listMetadata(ctx, o.cache, k, namespace)
		if err != nil {
			return reconcile.Result{}, err
		}
		held = append(held, slices.DeleteFunc(inputs, func(input metav1.PartialObjectMetadata) bool {
			return !controllerutil.ContainsFinalizer(&input, v1alpha1.InUseFinalizer)
		})...)
	}
	if len(held) == 0 {
		return reconcile.Result{}, nil
	}
	used, destroying, err := o.usage(ctx, namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	var result reconcile.Result
	for _, input := range held {
		switch {
		case used && input.DeletionTimestamp == nil:
		case used && (destroying || time.Since(input.DeletionTimestamp.Time) < deletionGrace):
			result.RequeueAfter = deletionGrace
		default:
			if err := o.removeFinalizer(ctx, &input, v1alpha1.InUseFinalizer); err != nil {
				return reconcile.Result{}, err
			}
		}
	}
	return result, nil
}

// usage asks the API server, because the cache lacks the objects of other shards.
func (o *operator) usage(ctx context.Context, namespace string) (used, destroying bool, err error) {
	for _, k := range o.kinds.clusters {
		clusters, err := listMetadata(ctx, o.live, k, namespace)
		if err != nil {
			return false, false, err
		}
		for _, cluster := range clusters {
			if controllerutil.ContainsFinalizer(&cluster, v1alpha1.DestroyFinalizer) {
				used, destroying = true, destroying || cluster.DeletionTimestamp != nil
			}
		}
	}
	if !used || destroying {
		return used, destroying, nil
	}
	var ns corev1.Namespace
	err = o.live.Get(ctx, client.ObjectKey{Name: namespace}, &ns)
	return used, ns.DeletionTimestamp != nil, err
}
