package load

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// sexagesimal is a number to YAML 1.1.
var sexagesimal = regexp.MustCompile(`^[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?$`)

// YAML writes a value by its JSON tags and in their order, so that Load, kubectl and Helm all read back the same.
func YAML(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	roots, fault := parseJSON(data)
	if fault != nil {
		return nil, errors.New(fault.Message)
	}
	unquote(roots[0])
	// TypeMeta has the kind first, and people write the apiVersion first.
	if top := roots[0].Content; len(top) >= 4 && top[0].Value == "kind" && top[2].Value == "apiVersion" {
		top[0], top[1], top[2], top[3] = top[2], top[3], top[0], top[1]
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(roots[0]), encoder.Close())
	return text.Bytes(), err
}

// unquote leaves the quoting to the encoder, except where it follows YAML 1.2 alone or loses leading space.
func unquote(n *yaml.Node) {
	_, boolean := booleans[n.Value]
	if !boolean && n.Value != "<<" && !sexagesimal.MatchString(n.Value) && strings.TrimLeft(n.Value, " \t\n") == n.Value &&
		!strings.ContainsAny(n.Value, "\u0085\u2028\u2029") {
		n.Style = 0
	}
	for _, inner := range n.Content {
		unquote(inner)
	}
}
