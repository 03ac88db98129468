package source

import (
	"testing"

	chart "helm.sh/helm/v4/pkg/chart/v2"
)

func TestOnlySchemasThatReferBeyondThemselvesAreDropped(t *testing.T) {
	for schema, kept := range map[string]bool{
		`{"$schema": "http://json-schema.org/draft-07/schema#", "definitions": {"n": {"type": "integer"}}, "$ref": "#/definitions/n"}`: true,
		`{"properties": {"a": {"$ref": "file:///other.json"}}}`:                                                                        false,
		`{"properties": {"a": {"$ref": "other.json"}}}`:                                                                                false,
		`{"$schema": "https://schemas.example.com/own-vocabulary.json"}`:                                                               false,
	} {
		parent, child := &chart.Chart{}, &chart.Chart{Schema: []byte(schema)}
		parent.AddDependency(child)
		if dropOpenSchemas(parent); (child.Schema != nil) != kept {
			t.Errorf("%s: kept is %v", schema, !kept)
		}
	}
}
