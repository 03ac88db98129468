package cloud

import (
	"cmp"
	"context"
	"slices"
	"time"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
)

// Cluster is what every resource of one cluster needs while it is observed and changed.
type Cluster struct {
	Identity mark.Identity
	// ID is Identity.ID.
	ID    string
	Graph *engine.Graph
	// UserTags is spec.tags.
	UserTags map[string]string
	Since    time.Time
}

// ClusterOf starts the observation that a request asks for.
func ClusterOf(request provider.Request) Cluster {
	id := mark.Of(request.Cluster)
	return Cluster{Identity: id, ID: id.ID(), Graph: &engine.Graph{}, UserTags: request.Cluster.Spec.Tags, Since: request.Since}
}

// Adoption is the field that --adopt changes.
func Adoption(owned bool) engine.Field {
	if owned {
		return engine.Field{Path: "managedBy"}
	}
	return engine.Text("managedBy", "something else", engine.InPlace)
}

// SizeFields is a pool's fixed count, or the bounds of an autoscaled one. Either may be nil.
func SizeFields(count *int32, bounds *v1alpha1.Autoscale) (fields []engine.Field) {
	if count != nil {
		fields = append(fields, engine.Int("count", *count, engine.InPlace))
	}
	if bounds != nil {
		fields = append(fields, engine.Int("autoscale.min", bounds.Min, engine.InPlace), engine.Int("autoscale.max", bounds.Max, engine.InPlace))
	}
	return fields
}

// Neighbours picks from the known clusters those that Session.Neighbours returns, in a stable order.
func Neighbours(of mark.Identity, known []mark.Identity) []mark.Identity {
	var near []mark.Identity
	for _, id := range known {
		if id.Owner == of.Owner && (id.Region == of.Region || id.Name == of.Name) {
			near = append(near, id)
		}
	}
	slices.SortFunc(near, func(a, b mark.Identity) int {
		return cmp.Or(cmp.Compare(a.Region, b.Region), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(near)
}

// ReportPool adds a pool to a status, which is Ready only while all its pools are.
func ReportPool(status *v1alpha1.Observed, pool v1alpha1.ObservedPool) {
	status.NodePools = append(status.NodePools, pool)
	slices.SortStableFunc(status.NodePools, func(a, b v1alpha1.ObservedPool) int { return cmp.Compare(a.Name, b.Name) })
	if status.Health == v1alpha1.Ready && pool.Health != v1alpha1.Ready {
		status.Health, status.Message = v1alpha1.Updating, "pool "+pool.Name+" is "+string(pool.Health)
		if pool.Health == v1alpha1.Degraded {
			status.Health = v1alpha1.Degraded
		}
	}
}

// PoolNamed returns the pool of that name, or the zero pool.
func PoolNamed(pools []v1alpha1.NodePool, name string) v1alpha1.NodePool {
	if i := slices.IndexFunc(pools, func(p v1alpha1.NodePool) bool { return p.Name == name }); i >= 0 {
		return pools[i]
	}
	return v1alpha1.NodePool{}
}

// Optional is nil for the zero value, which SDKs then leave out of a request.
func Optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// Guard passes the error of each task through a cloud's classify, which turns those that pass by themselves into waits.
func Guard(classify func(error) error, tasks []engine.Task) []engine.Task {
	guarded := make([]engine.Task, len(tasks))
	for i, task := range tasks {
		guarded[i] = func(ctx context.Context) error { return classify(task(ctx)) }
	}
	return guarded
}
