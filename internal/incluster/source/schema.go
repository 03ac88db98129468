package source

import (
	"bytes"
	"errors"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// noLoader notes that a schema asked for another.
type noLoader struct{ asked *bool }

func (l noLoader) Load(string) (any, error) {
	*l.asked = true
	return nil, errors.ErrUnsupported
}

// dropOpenSchemas removes each values schema that refers beyond itself. Helm would follow the reference,
// so a chart's author could make it read a local file or call any address.
func dropOpenSchemas(c *chart.Chart) {
	if document, err := jsonschema.UnmarshalJSON(bytes.NewReader(c.Schema)); err == nil {
		const name = "file:///values.schema.json"
		asked := false
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(noLoader{&asked})
		if compiler.AddResource(name, document) == nil {
			// Helm reports a schema that is wrong in any other way.
			_, _ = compiler.Compile(name)
		}
		if asked {
			c.Schema = nil
		}
	}
	for _, dependency := range c.Dependencies() {
		dropOpenSchemas(dependency)
	}
}
