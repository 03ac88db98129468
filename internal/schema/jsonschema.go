package schema

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
)

// node is the part of JSON Schema, draft 7, that the kinds need.
type node struct {
	Schema      string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Description string                 `json:"description,omitempty"`
	Type        []string               `json:"type,omitempty"`
	Const       string                 `json:"const,omitempty"`
	Enum        []apiextensionsv1.JSON `json:"enum,omitempty"`
	Pattern     string                 `json:"pattern,omitempty"`
	Minimum     *float64               `json:"minimum,omitempty"`
	Maximum     *float64               `json:"maximum,omitempty"`
	MaxLength   *int64                 `json:"maxLength,omitempty"`
	MaxItems    *int64                 `json:"maxItems,omitempty"`
	Items       *node                  `json:"items,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*node       `json:"properties,omitempty"`
	Additional  *additional            `json:"additionalProperties,omitempty"`
	AllOf       []*node                `json:"allOf,omitempty"`
	If          *node                  `json:"if,omitempty"`
	Then        *node                  `json:"then,omitempty"`
}

// additional is the schema of a map's values, or without one a ban on unknown fields.
type additional struct{ values *node }

func (a additional) MarshalJSON() ([]byte, error) {
	if a.values == nil {
		return []byte("false"), nil
	}
	return json.Marshal(a.values)
}

// JSON returns the JSON Schema of one document in a file, for editors.
func JSON() ([]byte, error) {
	all, err := kinds()
	if err != nil {
		return nil, err
	}
	// A file may carry the Secrets that its objects name.
	names := &node{Enum: []apiextensionsv1.JSON{{Raw: []byte(`"Secret"`)}}}
	root := &node{
		Schema: "http://json-schema.org/draft-07/schema#", Title: v1alpha1.APIVersion,
		Type: []string{"object"}, Required: []string{"apiVersion", "kind"}, Properties: map[string]*node{"kind": names},
	}
	for i, k := range all {
		name := k.goType.Name()
		names.Enum = slices.Insert(names.Enum, i, apiextensionsv1.JSON{Raw: []byte(`"` + name + `"`)})
		object := convert(k.schema, true)
		object.Required = append(object.Required, "metadata")
		object.Properties["apiVersion"] = &node{Const: v1alpha1.APIVersion}
		object.Properties["kind"] = &node{Const: name}
		object.Properties["metadata"] = metadata()
		if object.Properties["status"] != nil {
			object.Properties["status"] = &node{Description: "What the operator reports. Davit reads nothing from it."}
		}
		// Unlike oneOf, a condition makes an editor report the faults of the one kind that was meant.
		root.AllOf = append(root.AllOf, &node{If: &node{Required: []string{"kind"}, Properties: map[string]*node{"kind": {Const: name}}}, Then: object})
	}
	data, err := json.MarshalIndent(root, "", "  ")
	return append(data, '\n'), err
}

// metadata takes all that Kubernetes writes, so that the output of kubectl get is a valid file.
func metadata() *node {
	n := &node{Type: []string{"object"}, Required: []string{"name"}, Properties: map[string]*node{}, Additional: &additional{}}
	for _, f := range fields(reflect.TypeFor[metav1.ObjectMeta]()) {
		n.Properties[f.name] = &node{}
	}
	n.Properties["name"] = convert(props{Type: "string", Description: "The object's name. A cluster's is part of its identity."}, true)
	n.Properties["namespace"] = convert(props{Type: "string", Description: "The object's namespace, and a cluster's default owner."}, false)
	return n
}

func convert(p props, required bool) *node {
	n := &node{
		Description: oneLine(p.Description), Type: []string{p.Type}, Enum: p.Enum, Pattern: p.Pattern,
		Minimum: p.Minimum, Maximum: p.Maximum, MaxLength: p.MaxLength, MaxItems: p.MaxItems, Required: p.Required,
	}
	switch {
	case p.Type == "string" && p.Enum == nil:
		n.Type = append(n.Type, unquoted(p.Pattern)...)
	case p.Items != nil:
		n.Items = convert(*p.Items.Schema, true)
	case p.AdditionalProperties != nil:
		n.Additional = &additional{convert(*p.AdditionalProperties.Schema, false)}
	case p.Properties != nil:
		n.Properties, n.Additional = map[string]*node{}, &additional{}
		for name, child := range p.Properties {
			n.Properties[name] = convert(child, slices.Contains(p.Required, name))
		}
	}
	if !required && p.Enum == nil {
		n.Type = append(n.Type, "null")
	}
	return n
}

// unquoted lists the other types that YAML may take a string for, since the loader reads a scalar's text.
// A pattern checks only strings, so a type is left out when its text could never match.
func unquoted(pattern string) []string {
	matches := regexp.MustCompile(pattern).MatchString
	var types []string
	if matches("1.30") || matches("111122223333") {
		types = append(types, "number")
	}
	if matches("true") {
		types = append(types, "boolean")
	}
	return types
}
