// Package schema derives the JSON Schema and the field reference from the generated CRDs.
package schema

import (
	"fmt"
	"io/fs"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/deploy"
)

type props = apiextensionsv1.JSONSchemaProps

// kind is one of Davit's kinds, as Go and as its CRD describe it.
type kind struct {
	goType reflect.Type
	schema props
}

// CRDs returns those of a format, or of Davit itself under the name "davit".
func CRDs(format string) ([]apiextensionsv1.CustomResourceDefinition, error) {
	names, err := fs.Glob(deploy.Chart, "chart/apis/"+format+"/*.yaml")
	if err != nil || len(names) == 0 {
		return nil, fmt.Errorf("the format %s cannot be served as a live API; read its files with davit convert", format)
	}
	crds := make([]apiextensionsv1.CustomResourceDefinition, len(names))
	for i, name := range names {
		data, err := fs.ReadFile(deploy.Chart, name)
		if err == nil {
			err = yaml.Unmarshal(data, &crds[i])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return crds, nil
}

func kinds() ([]kind, error) {
	goTypes := map[string]reflect.Type{
		v1alpha1.KindCluster:        reflect.TypeFor[v1alpha1.Cluster](),
		v1alpha1.KindNetworkPool:    reflect.TypeFor[v1alpha1.NetworkPool](),
		v1alpha1.KindProviderConfig: reflect.TypeFor[v1alpha1.ProviderConfig](),
	}
	crds, err := CRDs("davit")
	all := make([]kind, len(crds))
	for i, crd := range crds {
		all[i] = kind{goTypes[crd.Spec.Names.Kind], *crd.Spec.Versions[0].Schema.OpenAPIV3Schema}
	}
	return all, err
}

// field is a field of a Go struct under its JSON name.
type field struct {
	name   string
	goType reflect.Type
}

// fields lists a struct's fields in their declared order, which a CRD loses, with inlined ones in place.
func fields(t reflect.Type) []field {
	var all []field
	for f := range t.Fields() {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case name == "" && f.Anonymous:
			all = append(all, fields(f.Type)...)
		case name != "" && name != "-":
			all = append(all, field{name, f.Type})
		}
	}
	return all
}

// element looks through pointers, lists and maps, in the Go type and in its schema alike.
func element(t reflect.Type, schema props) (reflect.Type, props) {
	switch {
	case t.Kind() == reflect.Pointer:
		return element(t.Elem(), schema)
	case t.Kind() == reflect.Slice && schema.Items != nil:
		return element(t.Elem(), *schema.Items.Schema)
	case t.Kind() == reflect.Map && schema.AdditionalProperties != nil:
		return element(t.Elem(), *schema.AdditionalProperties.Schema)
	}
	return t, schema
}

// oneLine undoes the line breaks of a Go comment.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
