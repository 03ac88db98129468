package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// candidate is a live network object, and whether anything depends on it.
type candidate[T engine.Fielder] struct {
	engine.Live[T]
	used bool
}

// candidates converts the objects that are marked as key, and puts the one to keep first.
// Of twins only the unused may go, so two that are both in use stop the plan.
func candidates[Item any, T engine.Fielder](n *Network, key engine.Key, found []Found[Item], convert func(Found[Item]) (candidate[T], bool)) []engine.Live[T] {
	var all []candidate[T]
	for _, f := range found {
		if cloud.KeyOf(f.Tags) == key {
			if c, exists := convert(f); exists {
				all = append(all, c)
			}
		}
	}
	rank := func(c candidate[T]) int {
		if c.used {
			return 0
		}
		return 1
	}
	slices.SortFunc(all, func(a, b candidate[T]) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.ID, b.ID)) })
	if len(all) > 1 && all[1].used && n.wanted {
		n.Graph.Refuse(fmt.Errorf("%s exists twice, as %s and %s, and both are in use; delete one, or remove its davit- tags", key, all[0].ID, all[1].ID))
	}
	live := make([]engine.Live[T], len(all))
	for i, c := range all {
		live[i] = c.Live
	}
	return live
}

// lagAllowance is how long a create whose reply was lost is given to show up before it is sent again.
const lagAllowance = time.Second

// createOnce is the task for a create that has no idempotency token. After an unclear outcome it looks for
// the mark before it tries again. A twin that still slips through is unused, and the next plan removes it.
func createOnce[Item any](c *Cluster, key engine.Key, list *marked[Item], id func(Item) *string, create func(context.Context) (*string, error)) engine.Task {
	var unclear time.Time
	return func(ctx context.Context) error {
		if !unclear.IsZero() {
			found, err := list.of(ctx, c.ID, time.Now())
			if err != nil {
				return err
			}
			if i := slices.IndexFunc(found, func(f Found[Item]) bool { return cloud.KeyOf(f.Tags) == key }); i >= 0 {
				c.Graph.SetID(key, *id(found[i].Item))
				return nil
			}
			if time.Since(unclear) < lagAllowance {
				return engine.Wait("AWS to answer")
			}
		}
		made, err := create(ctx)
		switch {
		case err == nil:
			c.Graph.SetID(key, *made)
		case Is(err, "InvalidSubnet.Conflict", "InvalidGroup.Duplicate"):
			unclear = time.Now().Add(-lagAllowance)
			return Unseen(err)
		case transient(err):
			unclear = time.Now()
		}
		return err
	}
}

// wantIf is the Want of a resource that exists only under a condition.
func wantIf[T any](wanted bool, value T) *T {
	if !wanted {
		return nil
	}
	return &value
}
