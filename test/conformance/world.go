package conformance

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/harness"
	"davit.dev/davit/test/sim/core"
)

// World is a user with one cluster file and a cloud. Its methods fail the test when they cannot do their job.
type World struct {
	testing.TB
	Cloud Cloud
	// Cluster and Documents are written to the file before each command.
	Cluster   *v1alpha1.Cluster
	Documents string
	// Env holds settings over the cloud's, such as another caller's keys.
	Env []string
	// Watch is given the calls of each command that Run or Expect ran. Optional.
	Watch func(command string, calls []core.Call)

	dir string
}

// NewWorld returns a user whose file holds the given Cluster.
func NewWorld(tb testing.TB, cloud Cloud, cluster string) *World {
	tb.Helper()
	w := &World{TB: tb, Cloud: cloud, Cluster: &v1alpha1.Cluster{}, dir: tb.TempDir()}
	w.Check(yaml.UnmarshalStrict([]byte(cluster), w.Cluster))
	return w
}

// Fork returns another user of the same cloud, with a copy of the file.
func (w *World) Fork() *World {
	other := *w
	other.Cluster, other.Env = w.Cluster.DeepCopy(), slices.Clone(w.Env)
	return &other
}

// Check ends the test on an error.
func (w *World) Check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// Contains expects each part in the text.
func (w *World) Contains(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// Davit returns the program as this user runs it, with the file on standard input.
func (w *World) Davit() harness.Davit {
	w.Helper()
	file, err := yaml.Marshal(w.Cluster)
	w.Check(err)
	if w.Documents != "" {
		file = append(file, "---\n"+w.Documents...)
	}
	own := []string{"DAVIT_HOME=" + filepath.Join(w.dir, "home"), "KUBECONFIG=" + os.DevNull}
	return harness.Davit{Dir: w.dir, Stdin: string(file), Env: slices.Concat(own, w.Cloud.Env(), w.Env)}
}

func onFile(args []string) []string { return slices.Concat(args, []string{"-f", "-"}) }

// Run runs a command on the file, whatever its exit code.
func (w *World) Run(args ...string) harness.Result {
	w.Helper()
	defer w.watch(args[0])()
	return w.Davit().Run(w.TB, onFile(args)...)
}

// Expect runs a command on the file, and ends the test on any other exit code.
func (w *World) Expect(code int, args ...string) harness.Result {
	w.Helper()
	defer w.watch(args[0])()
	return w.Davit().Expect(w.TB, code, onFile(args)...)
}

func (w *World) watch(command string) (done func()) {
	if w.Watch == nil {
		return func() {}
	}
	earlier := len(w.Cloud.Calls())
	return func() { w.Watch(command, w.Cloud.Calls()[earlier:]) }
}

// Save writes a file in the user's folder, and returns its path.
func (w *World) Save(name, text string) string {
	w.Helper()
	path := filepath.Join(w.dir, name)
	w.Check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Plan is what plan prints for one cluster.
type Plan struct {
	ID, Caller    string
	Changes, Held []Change
	Unknown       []struct{ Kind, Name, Reason string }
	Notes         []string
	// JSON is the whole output.
	JSON string `json:"-"`
}

// Change is one line of a plan.
type Change struct {
	Action, Kind, Name string
	Fields             []struct{ Path string }
}

// String names the fields too, unless the change is a create.
func (c Change) String() string {
	text := c.Action + " " + c.Kind + "/" + c.Name
	if c.Action == "create" || len(c.Fields) == 0 {
		return text
	}
	paths := make([]string, len(c.Fields))
	for i, field := range c.Fields {
		paths[i] = field.Path
	}
	return text + " (" + strings.Join(paths, ", ") + ")"
}

// Summary lists the changes on one line.
func (p Plan) Summary() string {
	changes := make([]string, len(p.Changes))
	for i, change := range p.Changes {
		changes[i] = change.String()
	}
	return strings.Join(changes, "; ")
}

// Plan previews the file.
func (w *World) Plan(flags ...string) Plan {
	w.Helper()
	return w.parsePlan(w.Expect(0, append([]string{"plan", "-o", "json"}, flags...)...).Stdout)
}

func (w *World) parsePlan(text string) Plan {
	w.Helper()
	var run struct{ Clusters []Plan }
	w.Check(json.Unmarshal([]byte(text), &run))
	if len(run.Clusters) != 1 {
		w.Fatalf("want the plan of one cluster, got %s", text)
	}
	run.Clusters[0].JSON = text
	return run.Clusters[0]
}

// Plans expects a plan of exactly these changes, with nothing unknown.
func (w *World) Plans(changes ...string) Plan {
	w.Helper()
	plan := w.Plan()
	if want := strings.Join(changes, "; "); plan.Summary() != want || len(plan.Unknown) > 0 {
		w.Fatalf("the plan is [%s] with unknown %v, want [%s]", plan.Summary(), plan.Unknown, want)
	}
	return plan
}

var (
	applyAll   = []string{"apply", "--yes", "--allow-delete"}
	destroyAll = []string{"destroy", "--yes"}
)

// Apply applies the file, destructive steps too, and expects an empty plan after it.
func (w *World) Apply(flags ...string) harness.Result {
	w.Helper()
	result := w.Expect(0, slices.Concat(applyAll, flags)...)
	w.Plans()
	return result
}

// Destroy destroys the cluster, and expects the given inventory after it.
func (w *World) Destroy(want []core.Resource) harness.Result {
	w.Helper()
	result := w.Expect(0, destroyAll...)
	w.SameInventory("after destroy", want)
	return result
}

// Refuses expects a command to fail, to say each part, and to write nothing.
func (w *World) Refuses(args []string, parts ...string) {
	w.Helper()
	w.WritesNothing("a refused "+args[0], func() {
		w.Helper()
		result := w.Expect(1, args...)
		w.Contains(result.Stdout+result.Stderr, parts...)
	})
}

// Writes empties the call log, runs do, and returns the operations that wrote or tried to.
func (w *World) Writes(do func()) []string {
	w.Helper()
	w.Cloud.ResetCalls()
	do()
	var writes []string
	for _, call := range w.Cloud.Calls() {
		if call.Write {
			writes = append(writes, call.Operation)
		}
	}
	return writes
}

// WritesNothing expects no write while do runs.
func (w *World) WritesNothing(what string, do func()) {
	w.Helper()
	if writes := w.Writes(do); len(writes) > 0 {
		w.Errorf("%s wrote: %v", what, writes)
	}
}

// Inventory lists what the cloud holds.
func (w *World) Inventory() []core.Resource {
	w.Helper()
	found, err := w.Cloud.Inventory()
	w.Check(err)
	return found
}

// SameInventory expects the very same objects as before.
func (w *World) SameInventory(when string, before []core.Resource) {
	w.Helper()
	now := w.Inventory()
	if added, gone := without(now, before), without(before, now); len(added)+len(gone) > 0 {
		w.Fatalf("%s, the cloud has gained %v and lost %v", when, added, gone)
	}
}

func without(all, others []core.Resource) []core.Resource {
	return slices.DeleteFunc(slices.Clone(all), func(r core.Resource) bool { return slices.Contains(others, r) })
}

// Census counts the objects of each kind. Two equal clusters have the same, though their ids differ.
func (w *World) Census() map[string]int {
	w.Helper()
	counts := map[string]int{}
	for _, resource := range w.Inventory() {
		counts[resource.Kind]++
	}
	return counts
}

// SameCensus expects as many objects of each kind as given.
func (w *World) SameCensus(when string, want map[string]int) {
	w.Helper()
	if got := w.Census(); !maps.Equal(got, want) {
		w.Fatalf("%s, the cloud has a duplicate, a leak or a gap:\n got %v\nwant %v", when, got, want)
	}
}
