package conformance

import (
	"encoding/json"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/api/v1alpha1"
)

// merge lays YAML over a value. Lists are replaced whole, and null removes a field.
func merge[T any](w *World, value *T, patch string) {
	w.Helper()
	before, err := json.Marshal(value)
	w.Check(err)
	changes, err := yaml.YAMLToJSON([]byte("{" + patch + "}"))
	w.Check(err)
	after, err := jsonpatch.MergePatch(before, changes)
	w.Check(err)
	*value = *new(T)
	w.Check(yaml.UnmarshalStrict(after, value))
}

// Set changes the file's spec by a patch, as merge does.
func (w *World) Set(format string, args ...any) {
	w.Helper()
	if len(args) > 0 {
		format = fmt.Sprintf(format, args...)
	}
	merge(w, &w.Cluster.Spec, format)
}

// SetPool changes the first pool.
func (w *World) SetPool(patch string) { w.Helper(); merge(w, &w.Cluster.Spec.NodePools[0], patch) }

// Applies expects exactly these changes, applies them, and expects no more.
func (w *World) Applies(changes ...string) {
	w.Helper()
	w.Plans(changes...)
	w.Apply()
}

// Is compares a value of the cloud's with YAML. In a map, only the keys that want has are compared.
func (w *World) Is(got any, want string) {
	w.Helper()
	var actual, expected any
	data, err := json.Marshal(got)
	w.Check(err)
	w.Check(json.Unmarshal(data, &actual))
	w.Check(yaml.Unmarshal([]byte(want), &expected))
	if !resembles(actual, expected) {
		w.Errorf("got %s\nwant %s", data, want)
	}
}

func resembles(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		entries, _ := got.(map[string]any)
		for key, value := range want {
			if !resembles(entries[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := got.([]any)
		return slices.EqualFunc(items, want, resembles)
	}
	return got == want
}

// Status is what the command of that name reports.
func (w *World) Status() v1alpha1.Observed {
	w.Helper()
	var run struct{ Clusters []v1alpha1.Observed }
	w.Check(json.Unmarshal([]byte(w.Expect(0, "status", "-o", "json").Stdout), &run))
	return run.Clusters[0]
}
