package mk8s

import (
	"cmp"
	"encoding/base64"
	"reflect"
	"strings"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
)

// Dialect returns the format.
func Dialect() *dialect.Dialect {
	return &dialect.Dialect{
		Name: "mk8s",
		Kinds: []dialect.Kind{
			{Kind: "mk8s", New: func() any { return &manifest{} }},
			{APIVersion: "cpln.io/v1", Kind: "mk8scluster", New: func() any { return &custom{} }},
			{Kind: "secret", Secret: secret},
		},
		Resources: []dialect.Resource{
			{Type: "cpln_mk8s", New: func() dialect.Declared { return &resource{} }},
			{Type: "cpln_secret", Outputs: func(name string) map[string]string {
				return map[string]string{"name": name, "id": name, "self_link": "//secret/" + name}
			}},
		},
		Translate: translate,
		Status:    status,
	}
}

// secret reads the two types of the vendor's secrets that can hold a key: keypair and opaque.
func secret(text func(keys ...string) string) (string, map[string]string) {
	payload := text("data", "payload")
	if decoded, err := base64.StdEncoding.DecodeString(payload); err == nil && text("data", "encoding") == "base64" {
		payload = string(decoded)
	}
	if key := cmp.Or(text("data", secretKey), payload); key != "" {
		return text("name"), map[string]string{secretKey: key}
	}
	return text("name"), nil
}

// Status is a cluster's status in the format's terms. The schema leaves the provider's part open.
type Status struct {
	ServerURL       string                     `json:"serverUrl,omitempty"`
	OIDCProviderURL string                     `json:"oidcProviderUrl,omitempty"`
	Machines        []v1alpha1.ObservedMachine `json:"machines,omitempty"`
	LoadBalancers   []string                   `json:"loadBalancers,omitempty"`
}

func status(_ any, observed v1alpha1.Observed) any {
	outputs := observed.Outputs
	return Status{outputs.Endpoint, outputs.OIDCIssuer, observed.Machines, outputs.LoadBalancers}
}

func translate(sources []any) (all dialect.Translation) {
	configs := map[string]bool{}
	for i, source := range sources {
		t := &translator{all: &all, index: i, configs: configs, spell: func(path v1alpha1.Path) v1alpha1.Path { return path }}
		switch source := source.(type) {
		case *manifest:
			t.cluster(source.Name, "name", source.described, source.Spec)
		case *custom:
			if c := t.cluster(source.Metadata.Name, "metadata.name", source.described, source.Spec); c != nil {
				c.Namespace = source.Metadata.Namespace
			}
		case *resource:
			t.terraform, t.spell = true, inTerraform
			if c := t.cluster(source.Name, "name", source.described, spec{source.settings, source.providers}); c != nil && source.PreventDestroy != nil {
				c.Spec.DeletionProtection = source.PreventDestroy
			}
		default:
			t.Add("", "a %T is not a cluster of mk8s", source)
		}
		for j := range t.Problems {
			t.Problems[j].Path = t.spell(t.Problems[j].Path)
		}
		all.Report(i, t.Problems)
	}
	return all
}

// translator makes the objects for one source. It names fields as kind: mk8s does.
type translator struct {
	v1alpha1.Problems
	all       *dialect.Translation
	index     int
	terraform bool
	// spell gives the name that a field has in the source.
	spell   func(v1alpha1.Path) v1alpha1.Path
	origins map[v1alpha1.Path]dialect.Origin
	// configs are the names of the ProviderConfigs that the run has made.
	configs map[string]bool
}

func (t *translator) origin(path v1alpha1.Path) dialect.Origin {
	return dialect.Origin{Source: t.index, Path: t.spell(path)}
}

// from records that Davit's fields below field come from those of the source below at.
func (t *translator) from(field, at v1alpha1.Path, names map[v1alpha1.Path]v1alpha1.Path) {
	t.origins[field] = t.origin(at)
	for to, from := range names {
		t.origins[field+"."+to] = t.origin(at + "." + from)
	}
}

// entries records the origin of each entry of a map, and returns a copy, or nil for an empty one.
func (t *translator) entries(field, at v1alpha1.Path, values map[string]string) (copied map[string]string) {
	t.from(field, at, nil)
	for key, value := range values {
		if t.from(field.Key(key), at.Key(key), nil); copied == nil {
			copied = map[string]string{}
		}
		copied[key] = value
	}
	return copied
}

// inTerraform respells the path of a field.
func inTerraform(path v1alpha1.Path) v1alpha1.Path {
	rest, inSpec := strings.CutPrefix(string(path), "spec.")
	if !inSpec {
		return path
	}
	var spelt string
	for t := reflect.TypeFor[spec](); rest != "" && t.Kind() == reflect.Struct; {
		end := strings.IndexAny(rest+".", ".[")
		field, found := fieldNamed(t, rest[:end])
		if !found {
			break
		}
		if name := dialect.FieldName(field, true); name != "" {
			spelt += "." + name
		}
		if t, rest = field.Type, rest[end:]; t.Kind() == reflect.Pointer {
			t = t.Elem()
		} else if index, after, indexed := strings.Cut(rest, "]"); indexed && t.Kind() == reflect.Slice {
			spelt, t, rest = spelt+index+"]", t.Elem(), after
		}
		rest = strings.TrimPrefix(rest, ".")
	}
	return v1alpha1.Path(strings.TrimPrefix(spelt, ".") + rest)
}

func fieldNamed(t reflect.Type, name string) (reflect.StructField, bool) {
	for _, field := range reflect.VisibleFields(t) {
		if dialect.FieldName(field, false) == name {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

// given returns the paths of the unread fields that are set in a struct.
func given(at v1alpha1.Path, fields any) (paths []v1alpha1.Path) {
	for field, value := range reflect.ValueOf(fields).Fields() {
		if field.Type == reflect.TypeFor[dialect.Unread]() && value.Bool() {
			paths = append(paths, at.Field(dialect.FieldName(field, false)))
		}
	}
	return paths
}
