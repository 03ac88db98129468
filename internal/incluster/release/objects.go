package release

import (
	"context"
	"path"
	"sync"

	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v4/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/incluster/kubeapi"
)

// Object is one object of a release. It is recorded at installation, so that a plan parses no manifest and needs no discovery.
type Object struct {
	Group     string `json:"g,omitempty"`
	Version   string `json:"v"`
	Resource  string `json:"r"`
	Namespace string `json:"ns,omitempty"`
	Name      string `json:"n"`
}

// Type is where the API serves the object.
func (o Object) Type() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: o.Group, Version: o.Version, Resource: o.Resource}
}

func (o Object) String() string { return path.Join(o.Resource, o.Namespace, o.Name) }

// lasting lists the objects that should stay for as long as their release. Jobs and pods end and are cleared away.
func lasting(resources kube.ResourceList) []Object {
	var objects []Object
	for _, info := range resources {
		t := info.Mapping.Resource
		if name := t.GroupResource().String(); name == "jobs.batch" || name == "pods" {
			continue
		}
		object := Object{Group: t.Group, Version: t.Version, Resource: t.Resource, Name: info.Name}
		if info.Namespaced() {
			object.Namespace = info.Namespace
		}
		objects = append(objects, object)
	}
	return objects
}

// Found holds the annotations of each object that exists.
type Found map[Object]map[string]string

// Find looks for objects with one list of metadata for each type, side by side.
func Find(ctx context.Context, api *kubeapi.API, objects []Object) (Found, error) {
	byType := map[schema.GroupVersionResource][]Object{}
	for _, object := range objects {
		byType[object.Type()] = append(byType[object.Type()], object)
	}
	found := Found{}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for t, objects := range byType {
		group.Go(func() error {
			client := api.Metadata.Resource(t)
			listed := map[ID]*metav1.PartialObjectMetadata{}
			if len(objects) > 1 {
				list, err := client.List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=Helm"})
				if apierrors.IsNotFound(err) {
					return nil
				} else if err != nil {
					return err
				}
				for i, item := range list.Items {
					listed[ID{item.Namespace, item.Name}] = &list.Items[i]
				}
			}
			for _, object := range objects {
				item := listed[ID{object.Namespace, object.Name}]
				if item == nil {
					// A controller may have rewritten the label, so only a direct read shows that the object is gone.
					var err error
					if item, err = client.Namespace(object.Namespace).Get(ctx, object.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
						continue
					} else if err != nil {
						return err
					}
				}
				mu.Lock()
				found[object] = item.Annotations
				mu.Unlock()
			}
			return nil
		})
	}
	return found, group.Wait()
}
