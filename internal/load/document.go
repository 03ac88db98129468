package load

import (
	"bytes"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
)

// document is one object as it stands in a file.
type document struct {
	file    *file
	dialect *dialect.Dialect
	value   any
	locate  func(v1alpha1.Path) dialect.Position
	// unread are the fields whose values were lost to a fault that has been reported.
	unread []v1alpha1.Path
	// instance names it among those that one block of HCL stands for.
	instance string
}

func (d *document) at(path v1alpha1.Path) Place {
	place := d.file.at(d.locate(path))
	if place.Path = path; d.instance != "" {
		place.Path = v1alpha1.Path(strings.TrimSuffix(d.instance+"."+string(path), "."))
	}
	return place
}

// lost reports whether a problem with the field would only follow from one that has been reported.
func (d *document) lost(path v1alpha1.Path) bool {
	return slices.ContainsFunc(d.unread, func(unread v1alpha1.Path) bool { return dialect.Within(path, unread) })
}

// read fills in the file's documents.
func (f *file) read(stdin io.Reader, dialects []*dialect.Dialect) {
	text, ok := f.text(stdin)
	if !ok {
		return
	}
	if isHCL(f.path, text) {
		// To HCL, a file with only CR at its line ends could be one long comment.
		if f.hcl = text; !bytes.Contains(text, []byte("\n")) {
			f.hcl = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
		}
		return
	}
	if extension(f.path) == ".tfvars" {
		f.problems.add(f.at(dialect.Position{}), "holds the values of variables; pass it with --var-file")
		return
	}
	roots, fault := parse(text, extension(f.path) == ".json")
	if fault != nil {
		f.problems.add(f.at(fault.Position), "%s", fault.Message)
	}
	for _, root := range roots {
		f.recognise(root, dialects)
	}
}

// recognise decodes a document if a dialect knows its kind.
func (f *file) recognise(root *yaml.Node, dialects []*dialect.Dialect) {
	if root = target(root); isNull(root) {
		return
	}
	apiVersion, kind := childText(root, "apiVersion"), childText(root, "kind")
	items := root
	if kind == "" || kind == "list" || strings.HasSuffix(kind, "List") {
		if listed := child(root, "items"); listed != nil {
			items = listed
		}
	}
	// Any other list, such as a JSON patch, is one foreign document.
	if items.Kind == yaml.SequenceNode && (items != root || slices.ContainsFunc(items.Content, isObject)) {
		for _, item := range items.Content {
			f.recognise(item, dialects)
		}
		return
	}
	doc := &document{file: f, locate: (&locator{root: root}).locate}
	if apiVersion == "v1" && kind == "Secret" {
		doc.value = &secret{root}
		f.documents = append(f.documents, doc)
		return
	}
	for _, format := range dialects {
		for _, known := range format.Kinds {
			if known.APIVersion != apiVersion && known.APIVersion != "" || known.Kind != kind {
				continue
			}
			if known.Secret != nil {
				doc.value = foreignSecret(known.Secret(func(keys ...string) string { return childText(root, keys...) }))
			} else {
				d := decoder{file: f}
				doc.dialect, doc.value = format, known.New()
				d.value(root, reflect.ValueOf(doc.value).Elem(), "")
				doc.unread = d.unread
			}
			f.documents = append(f.documents, doc)
			return
		}
	}
	switch misses := nearMiss(apiVersion, kind, child(root, "spec") != nil, dialects); {
	case len(misses) > 0:
		for _, miss := range misses {
			f.problems.add(doc.at(miss.Path), "%s", miss.Message)
		}
	case kind == "":
		f.notes.add(doc.at(""), "skipped a document that has no kind")
	default:
		name := strings.TrimSpace(kind + " " + childText(root, "metadata", "name"))
		f.notes.add(doc.at(""), "skipped %s (%s), a kind that Davit does not read", name, apiVersion)
	}
}

func isObject(n *yaml.Node) bool {
	return child(target(n), "kind") != nil || child(target(n), "spec") != nil
}

// typoDistance is small because the groups of unrelated tools can be as close as aws.upbound.io and gcp.upbound.io.
const typoDistance = 2

// nearMiss returns problems for a document that was meant for Davit. Skipping one would leave a cluster out unnoticed.
func nearMiss(apiVersion, kind string, hasSpec bool, dialects []*dialect.Dialect) (problems v1alpha1.Problems) {
	group, _, _ := strings.Cut(strings.ToLower(apiVersion), "/")
	var versions, kinds []string
	for _, format := range dialects {
		for _, known := range format.Kinds {
			if known.Secret != nil || known.Borrowed || known.APIVersion == "" && apiVersion != "" {
				continue
			}
			knownGroup, version, _ := strings.Cut(known.APIVersion, "/")
			near := apiVersion == "" || apiVersion == version || strings.HasPrefix(group, "davit") && knownGroup == v1alpha1.Group ||
				len(group) < 256 && levenshtein.ComputeDistance(group, knownGroup) <= typoDistance
			if near && !slices.Contains(kinds, known.Kind) {
				versions, kinds = append(versions, known.APIVersion), append(kinds, known.Kind)
			}
		}
	}
	nearest := slices.Index(kinds, v1alpha1.Nearest(kind, kinds))
	if nearest < 0 && !strings.HasPrefix(group, "davit") && (kind != "" || !hasSpec || len(kinds) == 0) {
		return nil
	}
	switch want := versions[max(nearest, 0)]; {
	case want == "":
	case !problems.Require("apiVersion", apiVersion, "write apiVersion: "+want):
	case apiVersion != want:
		problems.Add("apiVersion", "%q is not known; did you mean %s?", apiVersion, want)
	}
	if problems.Require("kind", kind, "write kind: "+kinds[0]) {
		v1alpha1.OneOf(&problems, "kind", kind, kinds...)
	}
	return problems
}
