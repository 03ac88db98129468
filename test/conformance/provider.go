// Package conformance holds every provider to Davit's nine promises. It drives the built program as a user does,
// and judges by what the cloud holds. A provider joins with one test, in a folder below this one, that calls Run.
package conformance

import (
	"testing"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/sim/core"
)

// Cloud is where a provider's clusters live. A *sim.Simulator is one, and so is a *core.Control with Env and Inventory added.
type Cloud interface {
	// Env points the program at the cloud, as NAME=value.
	Env() []string
	// Inventory lists all that clients have made, sorted. Equal clusters have equally many of each kind.
	Inventory() ([]core.Resource, error)
	Calls() []core.Call
	ResetCalls()
	AfterWrite(hook func(core.Call))
	Intercept(hook func(core.Call) core.Failure)
	SetOptions(options core.Options)
}

// Provider describes one provider to the suite.
type Provider struct {
	// Fresh returns an empty cloud. The suite uses one at a time, so it may reset and return the same one.
	Fresh func(tb testing.TB) Cloud
	// Base is the YAML of a small Cluster. Its first pool has a count above zero, a size of general-large and no labels.
	Base string
	// Documents is further YAML that every run reads, such as a ProviderConfig. Optional.
	Documents string
	// Step is the number by which a pool's count can change; by default 1.
	Step int32
	// Pools reads the cluster's pools from the cloud itself, by the user's names. It may be called from an AfterWrite hook.
	Pools func(w *World) (map[string]Pool, error)

	// Fixed changes a field that a live cluster cannot change. Its name is what the refusal has to say.
	Fixed Edit
	// Edits are the provider's own, beside those to pools that every provider takes. Optional.
	Edits []Edit
	// Moves are what the cloud or another tool may do to a cluster without Davit answering. Optional.
	Moves []Event
	// Drifts are changes behind Davit's back that the next apply repairs.
	Drifts []Event

	// Strangers makes unmarked objects that resemble the cluster's, before the cluster exists. Optional.
	Strangers func(w *World)
	// Litter makes what a running cluster makes for itself and a destroy has to remove, such as a load balancer. Optional.
	Litter func(w *World)
	// SafeDefaults checks the base cluster for private nodes, encrypted disks, closed ports and short-lived credentials.
	SafeDefaults func(w *World)

	// NoCharts is for a simulated cluster that has no Kubernetes API.
	NoCharts bool
	// NoFaults is for a cloud that makes no calls which could fail, as with the local provider.
	NoFaults bool

	// life is filled in by the first trial that needs it.
	life *[]*stage
}

// Pool is a node pool as the cloud has it.
type Pool struct {
	// Count is the nodes that are ready, old and new together while the pool is replaced.
	Count int32
	// Labels may hold more than the user's.
	Labels map[string]string
}

// Edit is a change to the file. It has to be valid after any series of others, itself included, so most toggle.
type Edit struct {
	Name string
	Do   func(spec *v1alpha1.ClusterSpec)
}

// Event is a change made in the cloud, to a cluster that matches w.Cluster. It has to cope with any series of edits.
type Event struct {
	Name string
	Do   func(w *World)
}

// Toggle switches a field between a value and being left out.
func Toggle[T any](field *T, present bool, value T) {
	if present {
		value = *new(T)
	}
	*field = value
}

const (
	labelKey  = "example.com/tier"
	extraPool = "extra"
)

var (
	relabel = Edit{"label", func(spec *v1alpha1.ClusterSpec) {
		pool := &spec.NodePools[0]
		Toggle(&pool.Labels, pool.Labels != nil, map[string]string{labelKey: "web"})
	}}
	retaint = Edit{"taint", func(spec *v1alpha1.ClusterSpec) {
		pool := &spec.NodePools[0]
		Toggle(&pool.Taints, pool.Taints != nil, []v1alpha1.Taint{{Key: "tier", Value: "web", Effect: v1alpha1.PreferNoSchedule}})
	}}
	replacePool = Edit{"size", func(spec *v1alpha1.ClusterSpec) {
		if pool := &spec.NodePools[0]; pool.Size == "general-xlarge" {
			pool.Size = v1alpha1.DefaultSize
		} else {
			pool.Size = "general-xlarge"
		}
	}}
)

func (p Provider) step() int32 { return max(p.Step, 1) }

func (p Provider) grow() Edit {
	return Edit{"count", func(spec *v1alpha1.ClusterSpec) {
		pool := &spec.NodePools[0]
		pool.Count = new(pool.StartCount()%(3*p.step()) + p.step())
	}}
}

func (p Provider) togglePool() Edit {
	return Edit{"pool", func(spec *v1alpha1.ClusterSpec) {
		if last := len(spec.NodePools) - 1; spec.NodePools[last].Name == extraPool {
			spec.NodePools = spec.NodePools[:last]
		} else {
			spec.NodePools = append(spec.NodePools, v1alpha1.NodePool{Name: extraPool, Count: new(p.step())})
		}
	}}
}
