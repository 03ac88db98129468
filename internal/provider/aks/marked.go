package aks

import (
	"context"
	"fmt"
	"net/http"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// tagged is the value of a resource of which Davit manages only the tags.
type tagged struct{ cloud.Tags }

func (t tagged) Fields() []engine.Field { return t.With() }

// create is the task that makes a resource. A PUT would silently take over what has the name, and a list may lag,
// so it looks first. A resource of the cluster's own is waited for, and written again only if its last operation failed.
func (c *cluster) create(what string, r ref, body func() any) engine.Task {
	return follow(what+" to be created", func(ctx context.Context) (*operation, error) {
		holder, err := find[plain](ctx, c.client, r)
		switch {
		case err != nil:
			return nil, err
		case holder == nil:
		case holder.Properties.State == stateDeleting:
			return nil, engine.Wait("the previous one to be deleted")
		case !c.Owns(holder.Tags):
			return nil, fmt.Errorf("%s exists and Davit did not make it; delete it, or choose another name for the cluster", holder.ID)
		case !settled(holder.Properties.State):
			return nil, engine.Wait("%s to be created", what)
		case !broken(holder.Properties.State):
			return nil, nil
		}
		// Only AKS is known to take the condition.
		return c.send(ctx, call{method: http.MethodPut, ref: r, onlyNew: holder == nil && r.version == apiAKS, body: body()})
	})
}

// retag is the task that changes a resource's tags and nothing else. Azure replaces them all, so it reads them afresh.
func (c *cluster) retag(r ref, want cloud.Tags) engine.Task {
	return follow("the tags to change", func(ctx context.Context) (*operation, error) {
		now, err := get[plain](ctx, c.client, r)
		if err != nil {
			return nil, err
		}
		return c.send(ctx, call{method: http.MethodPatch, ref: r, body: plain{Tags: nextTags(want, now.Tags, nil)}})
	})
}
