package load

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
	"davit.dev/davit/internal/hcleval"
)

// maxFaults bounds the work that one hopeless document causes.
const maxFaults = 200

const (
	writeList = `write a list, with "- " before each item`
	writeMap  = `write "key: value" pairs, indented below it`
	writeText = "write one value, in quotes if it holds ': ' or brackets"
)

// decoder fills a Go value by its JSON tags. Going by the type is what lets it read 1.30 as the text "1.30".
type decoder struct {
	file *file
	// hcl says that fields go by their hcl tags, where they have them.
	hcl bool
	// unread are the fields whose values were lost to a fault.
	unread []v1alpha1.Path
	faults int
}

func (d *decoder) fault(n *yaml.Node, at v1alpha1.Path, format string, args ...any) {
	place := d.file.at(positionOf(n))
	switch d.faults++; {
	case d.faults <= maxFaults:
		place.Path = at
		d.file.problems.add(place, format, args...)
	case d.faults == maxFaults+1:
		d.file.problems.add(place, "the rest of this document was not read; fix its first %d problems", maxFaults)
		d.unread = []v1alpha1.Path{""}
	}
}

// mismatch records a value that cannot be read as what its field holds.
func (d *decoder) mismatch(n *yaml.Node, at v1alpha1.Path, remedy string) {
	if d.hcl {
		remedy = cmp.Or(hclRemedies[remedy], remedy)
	}
	found := strconv.Quote(n.Value)
	switch {
	case n.Kind == yaml.MappingNode:
		found = "a map"
	case n.Kind == yaml.SequenceNode:
		found = "a list"
	case len(n.Value) > 24 || n.Tag == hcleval.TagFile || strings.Contains(strings.ToLower(string(at)), "credentials"):
		// It may be a secret that was pasted where its name belongs.
		found = "text"
	}
	d.lose(n, at, "cannot be %s; %s", found, remedy)
}

func (d *decoder) lose(n *yaml.Node, at v1alpha1.Path, format string, args ...any) {
	if d.fault(n, at, format, args...); d.faults <= maxFaults {
		d.unread = append(d.unread, at)
	}
}

// usable refuses a tag such as !Ref or !vault, which asks for a lookup that Davit does not make.
func (d *decoder) usable(n *yaml.Node, at v1alpha1.Path) bool {
	if n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!") {
		d.lose(n, at, "has a YAML tag, which Davit does not evaluate; remove it, or quote a value that starts with !")
		return false
	}
	return d.faults <= maxFaults
}

func (d *decoder) value(n *yaml.Node, v reflect.Value, at v1alpha1.Path) {
	if n = target(n); !d.usable(n, at) || isNull(n) {
		return
	}
	if v.Type() == reflect.TypeFor[dialect.Unread]() {
		truth, isBoolean := booleans[n.Value]
		v.SetBool(truth || !isBoolean)
		return
	}
	if d.hcl && !d.evaluated(n, v.Type(), at) {
		return
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if custom, ok := v.Addr().Interface().(json.Unmarshaler); ok {
		d.custom(n, custom, at)
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		d.object(n, v, at)
	case reflect.Map:
		d.table(n, v, at)
	case reflect.Slice:
		if n.Kind != yaml.SequenceNode {
			d.mismatch(n, at, writeList)
			return
		}
		v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
		for i, item := range n.Content {
			d.value(item, v.Index(i), at.Index(i))
		}
	case reflect.String:
		if n.Kind != yaml.ScalarNode {
			d.mismatch(n, at, writeText)
		}
		v.SetString(n.Value)
	case reflect.Bool:
		truth, ok := booleans[n.Value]
		if !ok {
			d.mismatch(n, at, "write true or false")
		}
		v.SetBool(truth)
	default:
		d.number(n, v, at)
	}
}

// decimal leaves out leading zeros, which YAML versions disagree about, and 1.000, which may be a thousand.
var decimal = regexp.MustCompile(`^[-+]?(0|[1-9][0-9]*)(\.00?)?$`)

func (d *decoder) number(n *yaml.Node, v reflect.Value, at v1alpha1.Path) {
	if v.CanFloat() {
		number, err := strconv.ParseFloat(n.Value, 64)
		if err != nil || math.IsInf(number, 0) || math.IsNaN(number) {
			d.mismatch(n, at, "write a number, such as 0.5")
			return
		}
		v.SetFloat(number)
		return
	}
	digits, _, _ := strings.Cut(n.Value, ".")
	switch number, err := strconv.ParseInt(digits, 10, 64); {
	case !decimal.MatchString(n.Value) || !v.CanInt():
		d.mismatch(n, at, "write a whole number in plain digits, with no leading zero or unit")
	case err != nil || v.OverflowInt(number):
		d.mismatch(n, at, "write a smaller number")
	default:
		v.SetInt(number)
	}
}

// entries lists a mapping whose keys are named by path.
func (d *decoder) entries(n *yaml.Node, at v1alpha1.Path, path func(string) v1alpha1.Path) []entry {
	if n.Kind != yaml.MappingNode {
		d.mismatch(n, at, writeMap)
	}
	return entries(n, func(key *yaml.Node, message string) {
		if key.Kind == yaml.ScalarNode {
			d.fault(key, path(key.Value), "%s", message)
		} else {
			d.fault(key, at, "%s", message)
		}
	})
}

func (d *decoder) table(n *yaml.Node, v reflect.Value, at v1alpha1.Path) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range d.entries(n, at, at.Key) {
		item := reflect.New(v.Type().Elem()).Elem()
		d.value(e.value, item, at.Key(e.key.Value))
		v.SetMapIndex(reflect.ValueOf(e.key.Value).Convert(v.Type().Key()), item)
	}
}

func (d *decoder) object(n *yaml.Node, v reflect.Value, at v1alpha1.Path) {
	path := at.Field
	if at == "" {
		path = func(name string) v1alpha1.Path { return v1alpha1.Path(name) }
	}
	fields := d.fieldsOf(v.Type())
	for _, e := range d.entries(n, at, path) {
		if index, known := fields[e.key.Value]; known {
			d.value(e.value, v.FieldByIndex(index), path(e.key.Value))
			continue
		}
		if d.faults > maxFaults {
			return
		}
		names := slices.Sorted(maps.Keys(fields))
		remedy := "use one of " + strings.Join(names, ", ")
		if near := v1alpha1.Nearest(e.key.Value, names); near != "" {
			remedy = "did you mean " + near + "?"
			if child(n, near) == nil {
				d.unread = append(d.unread, path(near))
			}
		} else if holder := d.holderOf(v.Type(), names, e.key.Value); holder != "" {
			remedy = "move it under " + holder
		}
		d.fault(e.key, path(e.key.Value), "is not a known field; %s", remedy)
	}
}

// holderOf finds the field one level down that has a field of the name, since indentation is easy to get wrong.
func (d *decoder) holderOf(t reflect.Type, candidates []string, name string) string {
	for _, candidate := range candidates {
		inner := t.FieldByIndex(d.fieldsOf(t)[candidate]).Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if candidate != "status" && inner.Kind() == reflect.Struct && d.fieldsOf(inner)[name] != nil {
			return candidate
		}
	}
	return ""
}

type fieldsKey struct {
	reflect.Type
	hcl bool
}

var fieldIndexes sync.Map

// fieldsOf maps a struct's JSON names to its fields, through embedded structs.
func (d *decoder) fieldsOf(t reflect.Type) map[string][]int {
	key := fieldsKey{t, d.hcl}
	if cached, ok := fieldIndexes.Load(key); ok {
		return cached.(map[string][]int)
	}
	fields := map[string][]int{}
	for i := range t.NumField() {
		field := t.Field(i)
		switch name := dialect.FieldName(field, d.hcl); {
		case name == "" && field.Anonymous:
			for inner, index := range d.fieldsOf(field.Type) {
				fields[inner] = append([]int{i}, index...)
			}
		case name != "" && name != "-":
			fields[name] = []int{i}
		}
	}
	fieldIndexes.Store(key, fields)
	return fields
}

// custom serves the types that read JSON themselves, such as a chart's values and timestamps.
func (d *decoder) custom(n *yaml.Node, into json.Unmarshaler, at v1alpha1.Path) {
	data, err := json.Marshal(d.freeForm(n, at))
	if err == nil {
		err = into.UnmarshalJSON(data)
	}
	if err != nil {
		d.mismatch(n, at, fmt.Sprintf("correct it (%v)", err))
	}
}
