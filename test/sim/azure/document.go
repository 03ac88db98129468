package azure

import (
	"encoding/json"
	"strings"
)

// Doc is a resource as JSON has it. The simulator keeps whatever a client sends, as Azure does, so it has no types for them.
// Paths are keys joined by dots.
type Doc map[string]any

// Parse reads a JSON object. It is for literals, and panics on anything else.
func Parse(text string) Doc {
	var d Doc
	if err := json.Unmarshal([]byte(text), &d); err != nil {
		panic(err)
	}
	return d
}

func asDoc(value any) Doc {
	if d, ok := value.(Doc); ok {
		return d
	}
	d, _ := value.(map[string]any)
	return d
}

// At returns the value at a path, or nil.
func (d Doc) At(path string) any {
	key, rest, deeper := strings.Cut(path, ".")
	if deeper {
		return asDoc(d[key]).At(rest)
	}
	return d[key]
}

// Text returns the string at a path, or "".
func (d Doc) Text(path string) string { text, _ := d.At(path).(string); return text }

// Int returns the number at a path, or 0.
func (d Doc) Int(path string) int { n, _ := d.At(path).(float64); return int(n) }

// Is reports whether the value at a path is true.
func (d Doc) Is(path string) bool { return d.At(path) == true }

// In returns the object at a path, or nil.
func (d Doc) In(path string) Doc { return asDoc(d.At(path)) }

// Docs returns the list of objects at a path.
func (d Doc) Docs(path string) (docs []Doc) {
	items, _ := d.At(path).([]any)
	for _, item := range items {
		docs = append(docs, asDoc(item))
	}
	return docs
}

// Texts returns the list of strings at a path.
func (d Doc) Texts(path string) (texts []string) {
	items, _ := d.At(path).([]any)
	for _, item := range items {
		text, _ := item.(string)
		texts = append(texts, text)
	}
	return texts
}

// Strings returns the map of strings at a path.
func (d Doc) Strings(path string) map[string]string {
	entries := map[string]string{}
	for key, value := range d.In(path) {
		entries[key], _ = value.(string)
	}
	return entries
}

// Set puts a value at a path. Nil removes what is there.
func (d Doc) Set(path string, value any) {
	key, rest, deeper := strings.Cut(path, ".")
	switch {
	case deeper && (value != nil || asDoc(d[key]) != nil):
		if asDoc(d[key]) == nil {
			d[key] = Doc{}
		}
		asDoc(d[key]).Set(rest, value)
	case value != nil:
		d[key] = value
	case !deeper:
		delete(d, key)
	}
}

func (d Doc) fallBack(path string, value any) {
	if d.At(path) == nil {
		d.Set(path, value)
	}
}

// dropEmpty removes the lists and maps at the paths if they hold nothing, as AKS does.
func (d Doc) dropEmpty(paths ...string) {
	for _, path := range paths {
		if items, _ := d.At(path).([]any); len(items)+len(d.In(path)) == 0 {
			d.Set(path, nil)
		}
	}
}

func (d Doc) clone() Doc {
	copied := make(Doc, len(d))
	for key, value := range d {
		copied[key] = cloneValue(value)
	}
	return copied
}

func cloneValue(value any) any {
	if items, ok := value.([]any); ok {
		copied := make([]any, len(items))
		for i, item := range items {
			copied[i] = cloneValue(item)
		}
		return copied
	}
	if d := asDoc(value); d != nil {
		return d.clone()
	}
	return value
}

// with returns a copy of d with the values of sent over it. What is omitted or null stays, and sets that are sent replace the old.
func (d Doc) with(sent Doc) Doc {
	merged := d.clone()
	for key, value := range sent {
		whole := key == "tags" || key == "nodeLabels" || key == "config" || key == "userAssignedIdentities"
		if inner := asDoc(value); inner != nil && !whole {
			merged[key] = asDoc(merged[key]).with(inner)
		} else if value != nil {
			merged[key] = cloneValue(value)
		}
	}
	return merged
}
