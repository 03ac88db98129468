package load

import (
	"fmt"
	"math"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/api/v1alpha1"
)

// booleans are those of YAML 1.1, which Helm and kubectl read.
var booleans = map[string]bool{
	"true": true, "True": true, "TRUE": true, "yes": true, "Yes": true, "YES": true, "y": true, "Y": true, "on": true, "On": true, "ON": true,
	"false": false, "False": false, "FALSE": false, "no": false, "No": false, "NO": false, "n": false, "N": false, "off": false, "Off": false, "OFF": false,
}

// freeForm reads a value that has no Go type as Helm reads a values file.
func (d *decoder) freeForm(n *yaml.Node, at v1alpha1.Path) any {
	if n = target(n); !d.usable(n, at) {
		return nil
	}
	switch n.Kind {
	case yaml.MappingNode:
		object := map[string]any{}
		for _, e := range d.entries(n, at, at.Field) {
			key := fmt.Sprint(d.freeForm(e.key, at))
			if _, taken := object[key]; taken {
				d.fault(e.key, at.Field(e.key.Value), "reads as %s, like an earlier key; put both in quotes", key)
			}
			object[key] = d.freeForm(e.value, at.Field(e.key.Value))
		}
		return object
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = d.freeForm(item, at.Index(i))
		}
		return list
	}
	if truth, ok := booleans[n.Value]; ok && n.Style == 0 {
		return truth
	}
	if tag := n.ShortTag(); tag == tagString || tag == "!!timestamp" {
		return n.Value
	}
	var scalar any
	err := n.Decode(&scalar)
	if number, ok := scalar.(float64); err != nil || ok && (math.IsInf(number, 0) || math.IsNaN(number)) {
		d.mismatch(n, at, "put it in quotes")
		return nil
	}
	return scalar
}
