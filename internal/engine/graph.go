// Package engine turns wanted and observed resources into a plan, and runs it. It knows no cloud.
//
// A provider adds typed resources to a Graph. Graph.Plan is pure, and a Run carries the plan out.
// Creates and updates follow the graph. Deletes start when all of those have finished, so what is
// new is ready before what is old goes, and follow the graph backwards.
package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// The kinds that have the same name on every provider.
const (
	KindControlPlane = "ControlPlane"
	KindNodePool     = "NodePool"
	KindNetwork      = "Network"
	KindChart        = "Chart"
)

// Key names a resource within its cluster, in the user's terms.
type Key struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (k Key) String() string { return k.Kind + "/" + k.Name }

// Task is one part of a step. It is called until it returns nil or an error that is not from Wait or RetryFor,
// so it must be safe to repeat. It makes a few calls and never sleeps. A step's tasks run one after another.
type Task func(ctx context.Context) error

// Phase is how far a live resource has come.
type Phase uint8

// The phases.
const (
	Ready Phase = iota
	// Creating resources are planned as a create that runs only Await.
	Creating
	// Deleting resources are never kept. Their Delete tasks must cope with a deletion under way.
	Deleting
	// Remnant is a harmless part that a step left when it was cut short. It is deleted as a twin is.
	Remnant
)

// Live is an observed resource that carries the cluster's mark.
type Live[T Fielder] struct {
	// ID is the cloud's name for it.
	ID    string
	Value T
	Phase Phase
}

// Resource is all that the engine needs to know of one resource. Its functions only build tasks.
type Resource[T Fielder] struct {
	Key Key
	// Needs is what must exist before this resource and outlive it. Keys not in the graph are ignored,
	// so add a resource that is neither wanted nor live if order should pass through it.
	Needs []Key
	// Want is nil when the resource should not exist.
	Want *T
	// Live is what exists, the best candidate first. The first that needs no replacement is kept. The rest
	// are deleted, so refuse when deleting a twin could lose something.
	Live []Live[T]
	// Precious resources make a delete or a replacement destructive. Pools, charts and networks always do.
	Precious bool

	// Create makes the resource, and calls Graph.SetID if others refer to it.
	Create func() []Task
	// Await waits until the resource is ready. It runs after Create, and for a resource found Creating. Optional.
	Await func() []Task
	// Update changes the InPlace and Stepwise fields in the diff.
	Update func(live Live[T], diff Diff) []Task
	// Delete removes one live resource, and waits until it is gone.
	Delete func(live Live[T]) []Task
}

// Unknown is something that could not be read. It is never taken as absent or as in order.
type Unknown struct {
	Key
	Reason string `json:"reason"`
}

// Graph holds the resources of one cluster. Building it is not safe for concurrent use; ID, SetID and Ref are.
type Graph struct {
	nodes    []*node
	notes    []string
	unknown  []Unknown
	refusals []error

	mu  sync.Mutex
	ids map[Key]string
}

// node is a resource without its type: what changes, and the tasks that bring it about.
type node struct {
	key     Key
	needs   []Key
	changes []*Change
	// want and kept are nil unless the resource is wanted, and live.
	want, kept Fielder
}

// Wanted is a resource that should exist, for those who describe a graph in other terms.
type Wanted struct {
	Key
	Needs []Key
	// Value has the type that the resource was added with. So has Live, which is nil if none is kept.
	Value, Live Fielder
	// ID is that of Live.
	ID string
}

// Wanted lists the resources that should exist, in the order in which they were added.
func (g *Graph) Wanted() []Wanted {
	var all []Wanted
	for _, n := range g.nodes {
		if n.want != nil {
			all = append(all, Wanted{n.key, n.needs, n.want, n.kept, g.ID(n.key)})
		}
	}
	return all
}

// Add compares a resource with what exists, and records the changes.
func Add[T Fielder](g *Graph, r Resource[T]) {
	n := &node{key: r.Key, needs: r.Needs}
	g.nodes = append(g.nodes, n)
	precious := r.Precious || slices.Contains([]string{KindNodePool, KindChart, KindNetwork, KindControlPlane}, r.Key.Kind)

	if r.Want == nil {
		if len(r.Live) > 0 {
			g.SetID(r.Key, r.Live[0].ID)
			whole := slices.ContainsFunc(r.Live, func(live Live[T]) bool { return live.Phase != Remnant })
			change := &Change{Action: Delete, Key: r.Key, Destructive: precious && whole, Twin: !whole}
			for _, live := range r.Live {
				change.deletes = append(change.deletes, r.Delete(live))
			}
			n.changes = append(n.changes, change)
		}
		return
	}

	n.want = *r.Want
	want := n.want.Fields()
	var kept *Live[T]
	var keptDiff Diff
	var replaced, twins *Change
	for i, live := range r.Live {
		d := diff(live.Value.Fields(), want)
		candidate := kept == nil && (live.Phase == Ready || live.Phase == Creating)
		switch {
		case candidate && d.needs(Fixed):
			g.refuseFixed(r.Key, d)
			g.SetID(r.Key, live.ID)
			return
		case candidate && !d.needs(Replacing):
			kept, keptDiff = &r.Live[i], d
		case live.Phase == Deleting || live.Phase != Remnant && d.needs(Replacing):
			if replaced == nil {
				replaced = &Change{Action: Replace, Key: r.Key, Fields: d}
			}
			replaced.Destructive = replaced.Destructive || precious && live.Phase != Deleting
			replaced.deletes = append(replaced.deletes, r.Delete(live))
		default:
			if twins == nil {
				twins = &Change{Action: Delete, Key: r.Key, Twin: true}
			}
			twins.deletes = append(twins.deletes, r.Delete(live))
		}
	}

	var await []Task
	if r.Await != nil && (kept == nil || kept.Phase == Creating) {
		await = r.Await()
	}
	var main *Change
	switch {
	case kept == nil:
		main = &Change{Action: Create, Key: r.Key, Fields: diff(nil, want), tasks: append(r.Create(), await...)}
	case kept.Phase == Creating:
		main = &Change{Action: Create, Key: r.Key, Fields: diff(nil, want), tasks: await}
	case len(keptDiff) > 0:
		main = &Change{Action: Update, Key: r.Key, Fields: keptDiff}
	}
	if kept != nil {
		n.kept = kept.Value
		g.SetID(r.Key, kept.ID)
		if len(keptDiff) > 0 {
			main.tasks = append(main.tasks, r.Update(*kept, keptDiff)...)
		}
	}
	if replaced != nil {
		if main != nil {
			replaced.tasks = main.tasks
		}
		main = replaced
	}
	for _, change := range []*Change{main, twins} {
		if change != nil {
			n.changes = append(n.changes, change)
		}
	}
}

func (g *Graph) refuseFixed(key Key, d Diff) {
	show := func(v Value) string {
		if v == "" {
			return "unset"
		}
		return string(v)
	}
	for _, change := range d {
		if change.mode == Fixed {
			g.Refuse(fmt.Errorf("%s: %s is fixed at %s and cannot become %s; restore it, or make a new cluster under another name",
				key, change.Path, show(change.From), show(change.To)))
		}
	}
}

// Refuse makes planning fail. All refusals are reported together.
func (g *Graph) Refuse(err error) { g.refusals = append(g.refusals, err) }

// Refusal joins all that Refuse was given.
func (g *Graph) Refusal() error { return errors.Join(g.refusals...) }

// Note adds a remark to the plan.
func (g *Graph) Note(format string, args ...any) {
	g.notes = append(g.notes, fmt.Sprintf(format, args...))
}

// Unknown records that a resource could not be read.
func (g *Graph) Unknown(key Key, reason string) { g.unknown = append(g.unknown, Unknown{key, reason}) }

// Keys lists the resources of a kind that have been added.
func (g *Graph) Keys(kind string) []Key {
	var keys []Key
	for _, n := range g.nodes {
		if n.key.Kind == kind {
			keys = append(keys, n.key)
		}
	}
	return keys
}

// ID returns the cloud's id of a resource that is kept or has been created, or "".
func (g *Graph) ID(key Key) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.ids[key]
}

// SetID records the id of a resource.
func (g *Graph) SetID(key Key, id string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ids == nil {
		g.ids = map[Key]string{}
	}
	g.ids[key] = id
}

// Ref spells an id as the key of the kept resource that has it, or else as itself. Fields hold references
// in this form, so a plan reads the same before and after the ids are known.
func (g *Graph) Ref(id string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	for key, known := range g.ids {
		if known == id && id != "" {
			return key.String()
		}
	}
	return id
}
