package engine

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"
	"pgregory.net/rapid"
)

// thing has one field of each mode.
type thing struct{ count, size, zone, version string }

func (t thing) Fields() []Field {
	return []Field{Text("count", t.count, InPlace), Text("size", t.size, Replacing), Text("zone", t.zone, Fixed), Text("version", t.version, Stepwise)}
}

// world records what the tasks of a graph did, in order.
type world struct {
	Graph
	mu  sync.Mutex
	log []string
	// during replaces what a named task does before it is logged.
	during map[string]Task
}

func (w *world) task(name string) []Task {
	return []Task{func(ctx context.Context) error {
		if task := w.during[name]; task != nil {
			if err := task(ctx); err != nil {
				return err
			}
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.log = append(w.log, name)
		return nil
	}}
}

func key(name string) Key { return Key{KindNodePool, name} }

func (w *world) add(name string, want *thing, live []Live[thing], needs ...string) *world {
	r := Resource[thing]{
		Key: key(name), Want: want, Live: live,
		Create: func() []Task { return w.task("create " + name) },
		Update: func(Live[thing], Diff) []Task { return w.task("update " + name) },
		Delete: func(l Live[thing]) []Task { return w.task("delete " + l.ID) },
	}
	for _, need := range needs {
		r.Needs = append(r.Needs, key(need))
	}
	Add(&w.Graph, r)
	return w
}

func live(id string, value thing) []Live[thing] { return []Live[thing]{{ID: id, Value: value}} }

type fataler interface{ Fatal(...any) }

func (w *world) plan(t fataler) *Plan {
	plan, err := w.Plan(Subject{Name: "c"}, func(*Change) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func drive(ctx context.Context, plan *Plan) error {
	return NewRun(plan, clock.RealClock{}, func(Event) {}).Drive(ctx)
}

func summaries(changes []*Change) string {
	var all []string
	for _, change := range changes {
		all = append(all, change.Summary())
	}
	return strings.Join(all, "; ")
}

func TestEachDifferenceGetsItsAction(t *testing.T) {
	small, large := thing{count: "1", size: "s"}, thing{count: "1", size: "l"}
	for name, c := range map[string]struct {
		want        *thing
		live        []Live[thing]
		plan, log   string
		destructive bool
	}{
		"equal":              {&small, live("x", small), "", "", false},
		"missing":            {&small, nil, "create NodePool/a", "create a", false},
		"in place":           {&thing{count: "2", size: "s"}, live("x", small), "update NodePool/a (count)", "update a", false},
		"new before old":     {&large, live("x", small), "replace NodePool/a (size)", "create a, delete x", true},
		"half replaced":      {&large, append(live("x", small), live("y", large)...), "replace NodePool/a (size)", "delete x", true},
		"unwanted":           {nil, live("x", small), "delete NodePool/a", "delete x", true},
		"twins":              {&small, append(live("x", small), live("y", small)...), "delete NodePool/a", "delete y", false},
		"on its way out":     {&small, []Live[thing]{{"x", small, Deleting}}, "replace NodePool/a", "create a, delete x", false},
		"a remnant is no go": {&small, []Live[thing]{{"x", small, Remnant}}, "create NodePool/a; delete NodePool/a", "create a, delete x", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := new(world).add("a", c.want, c.live)
			plan := w.plan(t)
			if got := summaries(plan.Changes); got != c.plan || len(plan.Destructive()) > 0 != c.destructive || len(w.log) > 0 {
				t.Fatalf("plan %q, destructive %v, tasks run by planning %v", got, plan.Destructive(), w.log)
			}
			if err := drive(t.Context(), plan); err != nil || strings.Join(w.log, ", ") != c.log {
				t.Errorf("ran %v, %v", w.log, err)
			}
		})
	}
}

func TestFixedFieldsAndCyclesAreRefusedByName(t *testing.T) {
	for want, w := range map[string]*world{
		`zone is fixed at "a" and cannot become "b"`: new(world).add("a", &thing{zone: "b"}, live("x", thing{zone: "a"})),
		"NodePool/a needs itself":                    new(world).add("a", &thing{}, nil, "b").add("b", &thing{}, nil, "a"),
	} {
		if _, err := w.Plan(Subject{}, func(*Change) bool { return true }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWhatNeedsAHeldCreateIsHeldToo(t *testing.T) {
	w := new(world).add("a", &thing{}, nil).add("b", &thing{count: "2"}, live("x", thing{}), "a").add("c", &thing{count: "2"}, live("y", thing{}))
	plan, err := w.Plan(Subject{}, func(c *Change) bool { return c.Action == Update })
	if err != nil || summaries(plan.Changes) != "update NodePool/c (count)" || len(plan.Held) != 2 {
		t.Fatalf("changes %s, held %s, %v", summaries(plan.Changes), summaries(plan.Held), err)
	}
}

func TestRandomGraphsRunInOrderAndKeepTheirID(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := strings.Split("abcdefgh", "")
		states, needs := map[string]int{}, map[string][]string{}
		for i, name := range names {
			states[name] = rapid.IntRange(0, 2).Draw(t, "state")
			for _, earlier := range names[:i] {
				if rapid.IntRange(0, 3).Draw(t, "edge") == 0 {
					needs[name] = append(needs[name], earlier)
				}
			}
		}
		build := func(order []string) *world {
			w := new(world)
			for _, name := range order {
				w.add(name, []*thing{{}, {}, nil}[states[name]], [][]Live[thing]{nil, live(name, thing{}), live(name, thing{})}[states[name]], needs[name]...)
			}
			return w
		}
		w := build(names)
		plan := w.plan(t)
		if other := build(rapid.Permutation(names).Draw(t, "order")).plan(t); other.ID != plan.ID {
			t.Fatal("the id depends on the order of adding")
		}
		if err := drive(t.Context(), plan); err != nil || len(w.log) != len(plan.Changes) {
			t.Fatalf("ran %v for %s: %v", w.log, summaries(plan.Changes), err)
		}
		before := func(first, then string) {
			if i, j := slices.Index(w.log, first), slices.Index(w.log, then); j >= 0 && i > j {
				t.Fatalf("%s ran after %s: %v", first, then, w.log)
			}
		}
		var below func(name, need string)
		below = func(name, need string) {
			before("create "+need, "create "+name)
			before("delete "+name, "delete "+need)
			for _, next := range needs[need] {
				below(name, next)
			}
		}
		for _, name := range names {
			for _, need := range needs[name] {
				below(name, need)
			}
			for _, other := range names {
				before("create "+name, "delete "+other)
			}
		}
	})
}

func TestAStepStartsWithoutWaitingForUnrelatedOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ready := time.Now().Add(10 * time.Minute)
		w := &world{during: map[string]Task{"create slow": func(context.Context) error {
			if time.Now().Before(ready) {
				return Wait("the cloud")
			}
			return nil
		}}}
		w.add("slow", &thing{}, nil).add("a", &thing{}, nil).add("b", &thing{}, nil, "a")
		if err := drive(t.Context(), w.plan(t)); err != nil || strings.Join(w.log, ", ") != "create a, create b, create slow" {
			t.Errorf("ran %v, %v", w.log, err)
		}
	})
}

func TestAFailureStopsItsDependantsAndEveryDelete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cause := errors.New("no such role")
		w := &world{during: map[string]Task{"create a": func(context.Context) error { return RetryFor(time.Minute, "the role", cause) }}}
		w.add("a", &thing{}, nil).add("b", &thing{}, nil, "a").add("c", &thing{}, nil).add("old", nil, live("old", thing{}))
		if err := drive(t.Context(), w.plan(t)); !errors.Is(err, cause) || !slices.Equal(w.log, []string{"create c"}) {
			t.Errorf("ran %v, %v", w.log, err)
		}
	})
}

func TestAnInterruptStartsNothingMore(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	w := &world{during: map[string]Task{"create a": func(context.Context) error { cancel(); return nil }}}
	w.add("a", &thing{}, nil).add("b", &thing{}, nil, "a")
	if err := drive(ctx, w.plan(t)); !errors.Is(err, context.Canceled) || !slices.Equal(w.log, []string{"create a"}) {
		t.Errorf("ran %v, %v", w.log, err)
	}
}

func TestASavedPlanCoversOnlyWhatIsLeftOfIt(t *testing.T) {
	want := thing{count: "5", size: "s", version: "3"}
	var reviewed Plan
	saved, err := json.Marshal(new(world).add("a", &want, live("x", thing{count: "3", size: "s", version: "1"})).add("b", &want, nil).plan(t))
	if err = errors.Join(err, json.Unmarshal(saved, &reviewed)); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		fresh   *world
		covered bool
	}{
		"one hop done":       {new(world).add("a", &want, live("x", thing{count: "5", size: "s", version: "2"})), true},
		"past the target":    {new(world).add("a", &want, live("x", thing{count: "5", size: "s", version: "4"})), false},
		"half created":       {new(world).add("b", &want, live("y", thing{size: "s"})), true},
		"resized meanwhile":  {new(world).add("a", &want, live("x", thing{count: "9", size: "s", version: "1"})), false},
		"deleted meanwhile":  {new(world).add("a", &want, nil), false},
		"now a replacement":  {new(world).add("b", &want, live("y", thing{size: "l"})), false},
		"a further deletion": {new(world).add("c", nil, live("z", want)), false},
	} {
		if err := reviewed.Covers(c.fresh.plan(t)); (err == nil) != c.covered {
			t.Errorf("%s: %v", name, err)
		}
	}
}
