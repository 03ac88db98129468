package kubeapi

import (
	"context"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Served lists the resources of some API groups, each in the most preferred version that has it.
// It asks about no other group, so an extension that is down cannot hold it up.
func (a *API) Served(ctx context.Context, wanted func(group string) bool) ([]schema.GroupVersionResource, error) {
	get := func(path string, into any) error {
		data, err := a.Discovery().RESTClient().Get().AbsPath(path).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
		if err != nil {
			return err
		}
		return json.Unmarshal(data, into)
	}
	var groups metav1.APIGroupList
	if err := get("/apis", &groups); err != nil {
		return nil, err
	}
	var served []schema.GroupVersionResource
	for _, group := range groups.Groups {
		if !wanted(group.Name) {
			continue
		}
		seen := map[string]bool{}
		for _, version := range group.Versions {
			var list metav1.APIResourceList
			if err := get("/apis/"+version.GroupVersion, &list); err != nil {
				return nil, err
			}
			for _, resource := range list.APIResources {
				if !seen[resource.Name] && !strings.Contains(resource.Name, "/") {
					seen[resource.Name] = true
					served = append(served, schema.GroupVersionResource{Group: group.Name, Version: version.Version, Resource: resource.Name})
				}
			}
		}
	}
	return served, nil
}
