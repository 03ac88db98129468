package conformance

import (
	"slices"
	"sync/atomic"

	"davit.dev/davit/test/sim/core"
)

func (r *trial) planThenApply() {
	r.absent()
	var plan Plan
	r.WritesNothing("plan", func() { plan = r.Plan() })
	r.SameInventory("after plan", r.start)
	pool := r.Cluster.Spec.NodePools[0].Name
	r.Contains(plan.Summary(), "create ControlPlane/"+r.Cluster.Name, "create NodePool/"+pool)
	r.Refuses([]string{"apply"}, "--yes")
	r.apply("--expect", plan.ID)

	r.edit(r.p.grow())
	r.WritesNothing("plan and status", func() {
		plan = r.Plans("update NodePool/" + pool + " (count)")
		r.Expect(0, "status")
		r.Plan("--destroy")
	})
	reviewed := []string{"apply", "--expect", r.Save("plan.json", plan.JSON)}
	other := r.Fork()
	relabel.Do(&other.Cluster.Spec)
	other.Refuses(reviewed, "reviewed")

	before := r.Inventory()
	r.Expect(0, reviewed...)
	r.matchesFile()
	if gone := without(before, r.Inventory()); len(gone) > 0 {
		r.Errorf("a plan that only grew a pool removed %v", gone)
	}
}

func (r *trial) secondApply() {
	r.standing()
	again := func() { r.Expect(0, applyAll...) }
	r.WritesNothing("a second apply", again)
	for _, move := range r.p.Moves {
		move.Do(r.World)
		r.WritesNothing("an apply after "+move.Name, again)
	}
	for _, drift := range r.p.Drifts {
		drift.Do(r.World)
		if r.Plan().Summary() == "" {
			r.Errorf("the plan does not show %s", drift.Name)
		}
		r.apply()
	}
	r.WritesNothing("an apply after the repairs", again)
}

func (r *trial) destroyRestores() {
	r.standing()
	if r.p.Litter != nil {
		r.p.Litter(r.World)
	}
	r.absent()
	r.WritesNothing("a second destroy", func() { r.Expect(0, destroyAll...) })
}

func (r *trial) ownership() {
	r.absent()
	if r.p.Strangers != nil {
		r.p.Strangers(r.World)
		r.start = r.Inventory()
	}
	r.apply()
	ours := r.Inventory()

	// A cloud whose names are not per owner has to refuse the namesake.
	namesake := r.Fork()
	namesake.Cluster.Spec.Owner = "someone-else"
	namesake.WritesNothing("another owner's destroy", func() { namesake.Expect(0, destroyAll...) })
	if namesake.Run(applyAll...).Code == 0 {
		namesake.Destroy(ours)
	}
	r.SameInventory("after another owner's apply", ours)

	// One name is a prefix of the other, to catch a loose match.
	neighbour := r.Fork()
	neighbour.Cluster.Name += "-2"
	neighbour.Apply()
	theirs := without(r.Inventory(), without(ours, r.start))
	r.Plans()
	r.Destroy(theirs)
	r.exists = false
	neighbour.Plans()
	neighbour.Destroy(r.start)
}

func (r *trial) omission() {
	r.standing()
	fixed := r.Fork()
	r.p.Fixed.Do(&fixed.Cluster.Spec)
	fixed.Refuses(applyAll, r.p.Fixed.Name)

	spec := &r.Cluster.Spec
	spec.DeletionProtection = new(true)
	r.edit(r.p.togglePool())
	r.apply()
	spec.DeletionProtection = nil
	r.Plans()
	spec.DeletionProtection = new(false)
	r.Refuses(destroyAll, "deletionProtection")

	r.edit(r.p.togglePool())
	r.Refuses([]string{"apply", "--yes"}, "--allow-delete")

	r.edit(replacePool)
	pool := spec.NodePools[0]
	r.Contains(r.Plan().Summary(), "replace NodePool/"+pool.Name, "delete NodePool/"+extraPool)
	var short atomic.Pointer[core.Call]
	r.Cloud.AfterWrite(func(call core.Call) {
		if pools, err := r.p.Pools(r.World); err == nil && pools[pool.Name].Count < pool.StartCount() {
			short.CompareAndSwap(nil, &call)
		}
	})
	r.apply()
	r.Cloud.AfterWrite(nil)
	if call := short.Load(); call != nil {
		r.Errorf("after %s, pool %s had fewer ready nodes than before its replacement", call.Operation, pool.Name)
	}
}

func (r *trial) safeDefaults() {
	r.standing()
	r.p.SafeDefaults(r.World)
}

func (r *trial) badDay() {
	if r.p.NoFaults {
		r.Skip("the provider makes no calls that could be paged or fail")
	}
	r.absent()
	defer r.Cloud.SetOptions(r.options)
	r.Cloud.SetOptions(core.Options{PageSize: 1, FaultSeed: r.options.FaultSeed + 100})
	r.edit(r.p.togglePool())
	r.apply()
	census := r.Census()
	r.Cloud.SetOptions(core.Options{PageSize: 1})
	r.Cloud.ResetCalls()
	r.Plans()
	r.failEachRead(r.Cloud.Calls())
	r.Cloud.SetOptions(core.Options{})
	r.Plans()
	r.SameCensus("after plans that failed", census)
	r.Cloud.SetOptions(core.Options{PageSize: 1, FaultSeed: r.options.FaultSeed + 200})
	r.absent()
}

// failEachRead denies the last call of each kind of read in turn, which for a long list is its last page.
func (r *trial) failEachRead(calls []core.Call) {
	defer r.Cloud.Intercept(nil)
	var operations []string
	counts := map[string]int32{}
	for _, call := range calls {
		operation := call.Service + " " + call.Operation
		if counts[operation]++; !slices.Contains(operations, operation) {
			operations = append(operations, operation)
		}
	}
	for _, operation := range operations {
		var seen atomic.Int32
		r.Cloud.Intercept(func(call core.Call) core.Failure {
			if call.Service+" "+call.Operation == operation && seen.Add(1) >= counts[operation] {
				return core.Denied
			}
			return core.None
		})
		if result := r.Run("plan", "--detailed-exitcode"); result.Code != 1 && seen.Load() >= counts[operation] {
			r.Errorf("with %s denied, the plan neither failed nor said what is unknown: %s", operation, result)
		}
	}
}
