package aks

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
)

var groupKey = engine.Key{Kind: "ResourceGroup", Name: "cluster"}

// wantsGroup reports whether the cluster has a resource group of its own.
func (c *cluster) wantsGroup() bool {
	return c.wanted && (c.ownGroup != nil || c.spec.AKS.ResourceGroup == "" && same(c.group, baseName(c.Identity)) && c.live == nil)
}

func (c *cluster) addGroup() {
	r, want := c.groupRef(c.group), tagged{c.WantTags()}
	resource := engine.Resource[tagged]{
		Key: groupKey,
		Create: func() []engine.Task {
			return guard(c.create("the resource group", r, func() any { return plain{Location: c.region, Tags: c.Mark(groupKey, want.Tags)} }))
		},
		Update: func(engine.Live[tagged], engine.Diff) []engine.Task { return guard(c.retag(r, want.Tags)) },
		Delete: func(live engine.Live[tagged]) []engine.Task { return guard(c.deleteGroup(ref{live.ID, apiResources})) },
	}
	if c.wantsGroup() {
		resource.Want = &want
	}
	// A group that is going is waited for by the create of the next.
	if group := c.ownGroup; group != nil && (!c.wanted || group.Properties.State != stateDeleting) {
		resource.Live = []engine.Live[tagged]{{ID: group.ID, Value: tagged{liveTags(want.Tags, group.Tags)}}}
	}
	engine.Add(c.Graph, resource)
}

// deleteGroup gives the group up instead if others have put something into it, which Azure would delete along with it.
func (c *cluster) deleteGroup(r ref) engine.Task {
	remove, empty := c.remove("the resource group", r), false
	return func(ctx context.Context) error {
		if empty {
			return remove(ctx)
		}
		group, err := find[plain](ctx, c.client, r)
		if group == nil {
			return err
		}
		contents, err := list[plain](ctx, c.client, r.below("resources"))
		if err != nil {
			return err
		}
		var foreign []string
		for _, resource := range contents {
			if !c.Owns(resource.Tags) {
				foreign = append(foreign, resource.Name)
			}
		}
		if empty = len(foreign) == 0 || group.Properties.State == stateDeleting; empty {
			return remove(ctx)
		}
		fmt.Fprintf(c.request.Progress, "%s: kept resource group %s, which holds what Davit did not make: %s\n", c.Identity.Name, group.Name, strings.Join(foreign, ", "))
		maps.DeleteFunc(group.Tags, func(key, _ string) bool { return strings.HasPrefix(key, v1alpha1.MarkPrefix) })
		return c.do(ctx, call{method: http.MethodPatch, ref: r, body: plain{Tags: group.Tags}})
	}
}
