package gke

import (
	"context"
	"maps"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/incluster/drain"
	"davit.dev/davit/internal/mark"
)

// drainingLabel says that Davit may have cordoned the nodes of a GKE pool.
// It stands on the cluster, because GKE renews a pool's nodes when the pool's own labels change.
func drainingLabel(pool string) string {
	return v1alpha1.MarkPrefix + "draining-" + mark.Hash(10, pool)
}

func (c *cluster) draining(pool string) bool {
	return value(c.live).ResourceLabels[drainingLabel(pool)] != ""
}

func (c *cluster) setDraining(pool string, draining bool) engine.Task {
	return c.relabel(func(live map[string]string) map[string]string {
		labels := cloud.Merge(live, map[string]string{drainingLabel(pool): "true"})
		maps.DeleteFunc(labels, func(key, _ string) bool { return !draining && key == drainingLabel(pool) })
		return labels
	})
}

func nodesOf(pool string) string { return "cloud.google.com/gke-nodepool=" + pool }

// drainPool empties a pool and then removes it. GKE drains too, but all nodes at once and without regard to budgets.
func (c *cluster) drainPool(old engine.Live[pool], remove engine.Task) []engine.Task {
	evict := drain.Task(c.RESTConfig, nodesOf(old.ID), int(old.Value.maxUnavailable))
	return []engine.Task{c.setDraining(old.ID, true), evict, remove, c.setDraining(old.ID, false)}
}

// uncordon takes a pool back into use whose removal was cut short.
func (c *cluster) uncordon(pool string) []engine.Task {
	return []engine.Task{drain.Undo(c.RESTConfig, nodesOf(pool)), c.setDraining(pool, false)}
}

// forgetDrain drops the record that a killed apply left of an earlier pool with a new one's name.
func (c *cluster) forgetDrain(key engine.Key) engine.Task {
	var forget engine.Task
	return func(ctx context.Context) error {
		name := c.Graph.ID(key)
		if forget == nil {
			if value(c.current()).ResourceLabels[drainingLabel(name)] == "" {
				return nil
			}
			forget = c.setDraining(name, false)
		}
		return forget(ctx)
	}
}
