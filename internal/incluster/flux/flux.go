// Package flux reads Flux's state, and stops and resumes its work.
package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/incluster/kubeapi"
)

const (
	// GroupSuffix ends the name of each of Flux's API groups.
	GroupSuffix = ".toolkit.fluxcd.io"
	// SuspendedAnnotation is on the objects that Davit suspended, so that an apply after an interrupted
	// removal or destroy resumes those and no others.
	SuspendedAnnotation = "davit.dev/suspended"

	suspend = `{"metadata":{"annotations":{"` + SuspendedAnnotation + `":"true"}},"spec":{"suspend":true}}`
	resume  = `{"metadata":{"annotations":{"` + SuspendedAnnotation + `":null}},"spec":{"suspend":null}}`
	// Being suspended is enough in every release of Flux so far. The rest holds if someone resumes it.
	disarm   = `{"spec":{"prune":false,"deletionPolicy":null}}`
	finalise = `{"metadata":{"finalizers":null}}`
)

// Status returns the revision that a sync has applied, and why it is not ready if it is not.
func Status(ctx context.Context, api *kubeapi.API, namespace, name string) (*v1alpha1.ObservedGitOps, error) {
	observed := &v1alpha1.ObservedGitOps{}
	// A source that fails explains a Kustomization that does, so its error comes first.
	for _, t := range []schema.GroupVersionResource{
		{Group: "source" + GroupSuffix, Version: "v1", Resource: "gitrepositories"},
		{Group: "kustomize" + GroupSuffix, Version: "v1", Resource: "kustomizations"},
	} {
		object, err := api.Dynamic.Resource(t).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			observed.Error = cmp.Or(observed.Error, fmt.Sprintf("%s/%s is missing; apply restores it", t.Resource, name))
			continue
		} else if err != nil {
			return nil, err
		}
		var state struct {
			Spec struct {
				Suspend bool `json:"suspend"`
			} `json:"spec"`
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
				Revision   string             `json:"lastAppliedRevision"`
			} `json:"status"`
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &state); err != nil {
			return nil, err
		}
		observed.Revision = state.Status.Revision
		if state.Spec.Suspend {
			observed.Error = cmp.Or(observed.Error, object.GetKind()+" "+name+" is suspended")
		}
		for _, condition := range state.Status.Conditions {
			if condition.Type == "Ready" && condition.Status == metav1.ConditionFalse {
				observed.Error = cmp.Or(observed.Error, condition.Message, condition.Reason)
			}
		}
	}
	return observed, nil
}

// Suspend stops every Kustomization and HelmRelease, so that Flux does not bring back what a destroy removes.
func Suspend(ctx context.Context, api *kubeapi.API) error {
	return each(ctx, api, appliers, func(object *unstructured.Unstructured) string {
		if suspended, _, _ := unstructured.NestedBool(object.Object, "spec", "suspend"); suspended {
			return ""
		}
		return suspend
	})
}

// Resume undoes Suspend and the suspension of Orphan.
func Resume(ctx context.Context, api *kubeapi.API) error {
	return each(ctx, api, appliers, func(object *unstructured.Unstructured) string {
		if object.GetAnnotations()[SuspendedAnnotation] == "" {
			return ""
		}
		return resume
	})
}

// Orphan readies one of Flux's objects to be deleted with no effect on what it applied, whether or not Flux runs.
func Orphan(ctx context.Context, api *kubeapi.API, t schema.GroupVersionResource, namespace, name string) error {
	patches := []string{finalise}
	if t.Resource == "kustomizations" {
		patches = []string{suspend, disarm, finalise}
	}
	for _, text := range patches {
		if err := patch(ctx, api, t, namespace, name, text); err != nil {
			return err
		}
	}
	return nil
}

// Release takes Flux's finalizers off its objects. With its controllers gone, they would block the deletion of a namespace for ever.
func Release(ctx context.Context, api *kubeapi.API) error {
	return each(ctx, api, nil, func(object *unstructured.Unstructured) string {
		if !slices.Equal(object.GetFinalizers(), []string{"finalizers.fluxcd.io"}) {
			return ""
		}
		return finalise
	})
}

// appliers are the resources that write to the cluster.
var appliers = []string{"kustomizations", "helmreleases"}

// each patches Flux's objects of the given resources, or of all, in whichever versions the cluster serves.
func each(ctx context.Context, api *kubeapi.API, resources []string, patchFor func(*unstructured.Unstructured) string) error {
	served, err := api.Served(ctx, func(group string) bool { return strings.HasSuffix(group, GroupSuffix) })
	errs := []error{err}
	for _, t := range served {
		if resources != nil && !slices.Contains(resources, t.Resource) {
			continue
		}
		list, err := api.Dynamic.Resource(t).List(ctx, metav1.ListOptions{})
		if err != nil {
			errs = append(errs, err)
			continue
		}
		for _, object := range list.Items {
			if text := patchFor(&object); text != "" {
				errs = append(errs, patch(ctx, api, t, object.GetNamespace(), object.GetName(), text))
			}
		}
	}
	return errors.Join(errs...)
}

func patch(ctx context.Context, api *kubeapi.API, t schema.GroupVersionResource, namespace, name, text string) error {
	_, err := api.Dynamic.Resource(t).Namespace(namespace).Patch(ctx, name, types.MergePatchType, []byte(text), metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
