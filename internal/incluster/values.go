package incluster

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
)

// values are a release's values by the paths of their leaves. A list, an empty map and null are leaves.
// Plans compare and show them in this form, and Helm gets them as a tree.
type values map[string]any

func flatten(tree map[string]any) values {
	v := values{}
	var walk func(prefix string, tree map[string]any)
	walk = func(prefix string, tree map[string]any) {
		for key, value := range tree {
			path := prefix + strings.ReplaceAll(key, ".", `\.`)
			if branch, _ := value.(map[string]any); len(branch) > 0 {
				walk(path+".", branch)
			} else {
				v[path] = value
			}
		}
	}
	walk("", tree)
	return v
}

// overlay sets the values of a file.
func (v values) overlay(raw *runtime.RawExtension) error {
	if raw == nil || len(raw.Raw) == 0 {
		return nil
	}
	var tree map[string]any
	if err := json.Unmarshal(raw.Raw, &tree); err != nil {
		return err
	}
	for path, value := range flatten(tree) {
		// As in Helm, an empty map adds nothing to what is below it.
		if _, empty := value.(map[string]any); !empty || !slices.ContainsFunc(slices.Collect(maps.Keys(v)), func(other string) bool { return below(other, path) }) {
			v.set(path, value)
		}
	}
	return nil
}

// set sets a leaf, in place of whatever is above or below it.
func (v values) set(path string, value any) {
	maps.DeleteFunc(v, func(other string, _ any) bool { return below(other, path) || below(path, other) })
	v[path] = value
}

func below(path, parent string) bool {
	return len(path) > len(parent) && path[len(parent)] == '.' && strings.HasPrefix(path, parent)
}

// tree nests the values, with each leaf as resolve gives it.
func (v values) tree(resolve func(path string, leaf any) any) map[string]any {
	root := map[string]any{}
	for path, leaf := range v {
		keys := v1alpha1.SecretValue{Path: path}.Keys()
		branch := root
		for _, key := range keys[:len(keys)-1] {
			next, ok := branch[key].(map[string]any)
			if !ok {
				next = map[string]any{}
				branch[key] = next
			}
			branch = next
		}
		branch[keys[len(keys)-1]] = resolve(path, leaf)
	}
	return root
}

// fields lists the values for a plan, with each leaf as show gives it.
func (v values) fields(show func(path string, leaf any) any) []engine.Field {
	fields := make([]engine.Field, 0, len(v))
	for _, path := range slices.Sorted(maps.Keys(v)) {
		leaf := show(path, v[path])
		if leaf == nil {
			// To a plan null is no value at all, while to Helm it removes the chart's own.
			leaf = "(null)"
		}
		// Leaves are decoded JSON or Davit's own literals, so neither step can fail.
		data, _ := json.Marshal(leaf)
		value, _ := engine.Canonical(data)
		fields = append(fields, engine.Field{Path: "values." + path, Value: value})
	}
	return fields
}
