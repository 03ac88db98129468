package conformance

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"

	"davit.dev/davit/test/sim/core"
)

// trial is the suite at work on one provider. Promises share its cloud and, to save time, its standing cluster.
type trial struct {
	*World
	p       Provider
	options core.Options
	// start is the inventory without the cluster.
	start  []core.Resource
	exists bool
	// everyWrite makes promise 3 leave no write out.
	everyWrite bool
}

type promise struct {
	name  string
	check func(*trial)
}

// The order lets most promises find the cluster that they need. Each also holds when run alone.
var promises = []promise{
	{"1_PlanWritesNothingAndApplyDoesWhatItShowed", (*trial).planThenApply},
	{"9_DefaultsAreSafe", (*trial).safeDefaults},
	{"2_SecondApplyWritesNothing", (*trial).secondApply},
	{"7_AppliesNeverInterleave", (*trial).neverInterleave},
	{"6_NothingGoesByOmission", (*trial).omission},
	{"Charts", (*trial).charts},
	{"4_DestroyRestoresTheInventory", (*trial).destroyRestores},
	{"3_KilledAfterAnyWrite", (*trial).killed},
	{"8_PagingAndFaultsChangeNoResult", (*trial).badDay},
	{"5_TouchesOnlyWhatItOwns", (*trial).ownership},
}

// Run holds a provider to the promises. Under the build tag slow it also kills after every write,
// repeats the promises with pages of one item, and takes 20 fault seeds.
func Run(t *testing.T, p Provider) {
	p.life = new([]*stage)
	t.Run("Promises", func(t *testing.T) { runAll(t, p, core.Options{}, promises) })
	t.Run("RandomHistory", func(t *testing.T) {
		for seed := range int64(histories) {
			runAll(t, p, core.Options{}, []promise{{fmt.Sprint("seed_", seed+1), func(r *trial) { r.history(seed + 1) }}})
		}
	})
	if !Slow {
		return
	}
	t.Run("EveryWrite", func(t *testing.T) {
		runAll(t, p, core.Options{}, []promise{{"3_KilledAfterAnyWrite", func(r *trial) { r.everyWrite = true; r.killed() }}})
	})
	if !p.NoFaults {
		t.Run("MidOperation", func(t *testing.T) {
			runAll(t, p, core.Options{}, []promise{{"3_KilledAfterAnyWrite", (*trial).killedMidOperation}})
		})
	}
	t.Run("PageSize1", func(t *testing.T) { runAll(t, p, core.Options{PageSize: 1}, promises) })
	// Promise 8 is these very runs, and no fault reaches into a cluster, where charts are.
	underFaults := slices.DeleteFunc(slices.Clone(promises), func(p promise) bool { return p.name[0] == '8' || p.name == "Charts" })
	for seed := int64(1); seed <= 20 && !p.NoFaults; seed++ {
		t.Run(fmt.Sprint("FaultSeed", seed), func(t *testing.T) { runAll(t, p, core.Options{FaultSeed: seed}, underFaults) })
	}
}

func runAll(t *testing.T, p Provider, options core.Options, list []promise) {
	var r *trial
	for _, promise := range list {
		passed := t.Run(promise.name, func(sub *testing.T) {
			if r == nil {
				r = newTrial(t, p, options)
			}
			r.TB = sub
			promise.check(r)
		})
		if !passed {
			r = nil
		}
	}
}

func newTrial(tb testing.TB, p Provider, options core.Options) *trial {
	r := &trial{World: NewWorld(tb, p.Fresh(tb), p.Base), p: p, options: options}
	r.Documents = p.Documents
	r.Cloud.SetOptions(options)
	r.start = r.Inventory()
	return r
}

// Failures runs the promise with the given number, and returns what it found without failing the test.
func Failures(t *testing.T, p Provider, number int) []string {
	i := slices.IndexFunc(promises, func(p promise) bool { return int(p.name[0]-'0') == number })
	p.life = new([]*stage)
	r, found := newTrial(t, p, core.Options{}), &findings{TB: t}
	r.TB = found
	var done sync.WaitGroup
	done.Go(func() { promises[i].check(r) })
	done.Wait()
	return found.failures
}

// findings is a test that keeps its failures to itself.
type findings struct {
	testing.TB
	mu       sync.Mutex
	failures []string
}

func (f *findings) Error(args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failures = append(f.failures, fmt.Sprint(args...))
}
func (f *findings) Errorf(format string, args ...any) { f.Error(fmt.Sprintf(format, args...)) }
func (f *findings) Fatal(args ...any)                 { f.Error(args...); runtime.Goexit() }
func (f *findings) Fatalf(format string, args ...any) { f.Fatal(fmt.Sprintf(format, args...)) }

// standing makes sure that the cluster exists as the file has it.
func (r *trial) standing() {
	r.Helper()
	if !r.exists {
		r.apply()
	}
}

// absent makes sure that there is no cluster, and puts the base file back.
func (r *trial) absent() {
	r.Helper()
	if r.exists {
		r.Destroy(r.start)
	}
	r.exists, r.Cluster = false, NewWorld(r.TB, r.Cloud, r.p.Base).Cluster
}

func (r *trial) edit(edits ...Edit) {
	for _, edit := range edits {
		edit.Do(&r.Cluster.Spec)
	}
}

func (r *trial) apply(flags ...string) {
	r.Helper()
	r.Apply(flags...)
	r.exists = true
	r.matchesFile()
}

// matchesFile asks the cloud, since an empty plan is only Davit's own word.
func (r *trial) matchesFile() {
	r.Helper()
	pools, err := r.p.Pools(r.World)
	r.Check(err)
	for _, want := range r.Cluster.Spec.NodePools {
		got := pools[want.Name]
		if got.Count != want.CountFrom(got.Count) || got.Labels[labelKey] != want.Labels[labelKey] {
			r.Fatalf("the cloud has pool %s as %+v, want %d nodes with labels %v", want.Name, got, want.CountFrom(got.Count), want.Labels)
		}
		delete(pools, want.Name)
	}
	if len(pools) > 0 {
		r.Fatalf("the cloud has pools that the file lacks: %v", pools)
	}
}
