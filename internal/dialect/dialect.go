// Package dialect defines how an outside format becomes Davit objects. Each format is one package below this one.
//
// A translation is pure and works on the format's own Go types, so it serves files and live objects alike.
// It knows fields by their paths; only whoever read the text knows their lines.
package dialect

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
)

// Dialect is one outside format.
type Dialect struct {
	Name string
	// Kinds are the format's YAML and JSON documents.
	Kinds []Kind
	// Resources are the format's Terraform resources.
	Resources []Resource
	// Translate gets all of a run's sources at once, since several may make up one cluster. It changes none of them.
	// It must cope with any value, and returns objects even for faulty sources, so that one run finds every problem.
	Translate func(sources []any) Translation
	// Status returns the format's own status for the source of a cluster. Optional.
	Status func(source any, observed v1alpha1.Observed) any
	// Advance takes the place of Status in the operator, for a status with a history. It is given the stored status
	// as JSON, and whether machines are about to be replaced. Optional.
	Advance func(source any, stored []byte, observed v1alpha1.Observed, rolling bool, now time.Time) any
	// Belongs is set by a format whose clusters consist of several objects. It reports whether the operator should
	// pass another live object along with a cluster. Such a format also gets Davit's ProviderConfigs as sources.
	Belongs func(cluster, other any) bool
}

// Kind is one kind of document. A format that has no apiVersion leaves it empty.
type Kind struct {
	APIVersion, Kind string
	// Borrowed says that the API group is another project's, whose other kinds are no misspellings.
	Borrowed bool
	// New returns a pointer to the struct that holds it.
	New func() any
	// Secret takes the place of New for a kind that holds secrets, and returns the Secret that it stands for.
	Secret func(text func(keys ...string) string) (name string, data map[string]string)
}

// Position is a place in a text, counted from 1. Zero means not known.
type Position struct{ Line, Column int }

// SyntaxError is a fault that keeps a part of a text from being read.
type SyntaxError struct {
	Position
	Message string
}

// Origin is a field of one source, which is given by its index.
type Origin struct {
	Source int
	Path   v1alpha1.Path
}

// Remark is about a field of a source.
type Remark struct {
	Origin
	Message string
}

// Translation is what a run's sources mean.
type Translation struct {
	Objects  []Object
	Problems []Remark
	// Notes tell of fields that are valid and do not have their usual effect.
	Notes []Remark
}

// Report records the problems of one source.
func (t *Translation) Report(source int, problems v1alpha1.Problems) {
	for _, problem := range problems {
		t.Problems = append(t.Problems, Remark{Origin{source, problem.Path}, problem.Message})
	}
}

// Note records a note.
func (t *Translation) Note(at Origin, format string, args ...any) {
	t.Notes = append(t.Notes, Remark{at, fmt.Sprintf(format, args...)})
}

// Object is a Davit object and where it came from.
type Object struct {
	// Value is a *v1alpha1.Cluster, *v1alpha1.ProviderConfig or *v1alpha1.NetworkPool.
	Value metav1.Object
	// Source is the index of the source that the object stands for.
	Source int
	// Origins maps the object's fields to the sources'. An entry covers all fields below it.
	Origins map[v1alpha1.Path]Origin
	// ConfigOptional says that if the cluster's ProviderConfig does not exist, the cloud's usual credentials apply.
	ConfigOptional bool
}

// Origin returns the source field that gave a field of the object, or else the source as a whole.
func (o Object) Origin(field v1alpha1.Path) Origin {
	origin, longest := Origin{Source: o.Source}, -1
	for path, candidate := range o.Origins {
		if len(path) > longest && Within(field, path) {
			origin, longest = candidate, len(path)
		}
	}
	return origin
}

// Within reports whether field is outer or lies below it.
func Within(field, outer v1alpha1.Path) bool {
	rest, found := strings.CutPrefix(string(field), string(outer))
	return found && (rest == "" || outer == "" || rest[0] == '.' || rest[0] == '[')
}
