package load

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
)

const tagString = "!!str"

func positionOf(n *yaml.Node) dialect.Position {
	return dialect.Position{Line: n.Line, Column: n.Column}
}

// target follows an alias.
func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// entry is one key of a mapping, with its value.
type entry struct{ key, value *yaml.Node }

// entries lists a mapping's own keys and then those that it merges in and does not override.
// It leaves out a faulty key, after passing it to fault.
func entries(n *yaml.Node, fault func(key *yaml.Node, message string)) []entry {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	all := make([]entry, 0, len(n.Content)/2)
	seen := make(map[string]*yaml.Node, len(n.Content)/2)
	var merges []entry
	for i := 0; i < len(n.Content); i += 2 {
		key, value := target(n.Content[i]), target(n.Content[i+1])
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			fault(key, "has a key that is not text; quote it, or render the template first")
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			for _, item := range value.Content {
				merges = append(merges, entry{key, target(item)})
			}
		case key.Tag == "!!merge":
			merges = append(merges, entry{key, value})
		case first != nil:
			fault(key, "is already given on line "+strconv.Itoa(first.Line)+"; keep one of them")
		default:
			seen[key.Value] = key
			all = append(all, entry{key, value})
		}
	}
	for _, merge := range merges {
		if merge.value.Kind != yaml.MappingNode {
			fault(merge.key, "can merge only maps; point it at the anchor of a map")
		}
		for _, e := range entries(merge.value, fault) {
			if seen[e.key.Value] == nil {
				seen[e.key.Value] = e.key
				all = append(all, e)
			}
		}
	}
	return all
}

func ignoreFault(*yaml.Node, string) {}

// child returns the value under the keys, or nil.
func child(n *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) == 0 {
		return n
	}
	for _, e := range entries(n, ignoreFault) {
		if e.key.Value == keys[0] {
			return child(e.value, keys[1:]...)
		}
	}
	return nil
}

// childText returns the text under the keys, or "".
func childText(n *yaml.Node, keys ...string) string {
	if n = child(n, keys...); n == nil || isNull(n) {
		return ""
	}
	return n.Value
}

// locator finds fields in one document. It indexes a node only when a problem leads there.
type locator struct {
	root    *yaml.Node
	indexed map[*yaml.Node]map[string]entry
}

// locate returns the position of a field's key, or of the nearest field around it that the document has.
func (l *locator) locate(path v1alpha1.Path) dialect.Position {
	at := entry{l.root, l.root}
	for rest := "." + string(path); len(rest) > 1; {
		var next entry
		// A key in brackets may hold dots and brackets itself, so each place where it could end is tried.
		for end := 2; end <= len(rest) && next.key == nil; end++ {
			if end < len(rest) && rest[end] != '.' && rest[end] != '[' {
				continue
			}
			name := rest[1:end]
			if rest[0] == '[' {
				name = strings.TrimSuffix(name, "]")
			}
			if next = l.children(at.value)[name]; next.key != nil {
				rest = rest[end:]
			}
		}
		if next.key == nil {
			break
		}
		at = next
	}
	return positionOf(at.key)
}

func (l *locator) children(n *yaml.Node) map[string]entry {
	if l.indexed[n] == nil {
		index := map[string]entry{}
		for _, e := range entries(n, ignoreFault) {
			index[e.key.Value] = e
		}
		if n.Kind == yaml.SequenceNode {
			for i, item := range n.Content {
				index[strconv.Itoa(i)] = entry{item, target(item)}
			}
		}
		if l.indexed == nil {
			l.indexed = map[*yaml.Node]map[string]entry{}
		}
		l.indexed[n] = index
	}
	return l.indexed[n]
}
