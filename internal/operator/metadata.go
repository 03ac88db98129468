package operator

import (
	"context"
	"fmt"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// key names an object of a kind that the operator watches.
type key struct {
	kind *kind
	types.NamespacedName
}

func keyOf(k *kind, object metav1.Object) key {
	return key{k, types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}}
}

func (k key) String() string { return k.kind.resource() + " " + k.NamespacedName.String() }

func newMetadata(gvk schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(gvk)
	return object
}

func metadataOf(k key) *metav1.PartialObjectMetadata {
	object := newMetadata(k.kind.GroupVersionKind)
	object.Namespace, object.Name = k.Namespace, k.Name
	return object
}

func newUnstructured(gvk schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(gvk)
	return object
}

// listMetadata lists a kind from the cache or from the API server.
func listMetadata(ctx context.Context, from client.Reader, k *kind, namespace string) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(k.GroupVersion().WithKind(k.Kind + "List"))
	err := from.List(ctx, list, client.InNamespace(namespace))
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(k.GroupVersionKind)
	}
	return list.Items, err
}

// editMetadata changes an object's live metadata. It never sends a spec, so it cannot alter one.
func (o *operator) editMetadata(ctx context.Context, object client.Object, edit func(*metav1.PartialObjectMetadata)) error {
	return retry.RetryOnConflict(wait.Backoff{Steps: 8, Duration: 10 * time.Millisecond, Factor: 2, Jitter: 1}, func() error {
		live := newMetadata(object.GetObjectKind().GroupVersionKind())
		if err := o.live.Get(ctx, client.ObjectKeyFromObject(object), live); err != nil {
			return err
		}
		if live.UID != object.GetUID() {
			return fmt.Errorf("%s was replaced by another object of its name", object.GetName())
		}
		before := live.DeepCopy()
		if edit(live); reflect.DeepEqual(before, live) {
			return nil
		}
		return o.client.Patch(ctx, live, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}

func (o *operator) addFinalizer(ctx context.Context, object client.Object, name string) error {
	if controllerutil.ContainsFinalizer(object, name) {
		return nil
	}
	err := o.editMetadata(ctx, object, func(live *metav1.PartialObjectMetadata) { controllerutil.AddFinalizer(live, name) })
	if err == nil {
		controllerutil.AddFinalizer(object, name)
	}
	return err
}

func (o *operator) removeFinalizer(ctx context.Context, object client.Object, name string) error {
	return client.IgnoreNotFound(o.editMetadata(ctx, object, func(live *metav1.PartialObjectMetadata) { controllerutil.RemoveFinalizer(live, name) }))
}
