package load

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
	"davit.dev/davit/internal/hcleval"
)

// Variable is a file of values, or else one NAME=VALUE.
type Variable struct{ File, Assignment string }

// hclStart is a first block, which neither YAML nor JSON can start with.
var hclStart = regexp.MustCompile(`\A(?:\s|(?:#|//).*\n|/\*(?s:.*?)\*/)*(?:resource|variable|locals|terraform|provider|data|module|output)(?:[ \t]+"?[\w-]+"?)*[ \t]*\{`)

// isHCL goes by the text only where the name does not tell, as with a pipe.
func isHCL(path string, text []byte) bool {
	ext := extension(path)
	return ext == ".tf" || !slices.Contains([]string{".yaml", ".yml", ".json"}, ext) && hclStart.Match(text)
}

func (p *Problems) addRemarks(remarks ...hcleval.Remark) {
	for _, r := range remarks {
		p.add(Place{File: r.File, Position: dialect.Position{Line: r.Line, Column: r.Column}}, "%s", r.Message)
	}
}

// evaluate fills in the documents of the HCL files. Those of one folder are one module.
func (l *linker) evaluate(files []*file, dialects []*dialect.Dialect, variables []Variable) {
	modules := map[string][]*file{}
	for _, f := range files {
		if f.hcl != nil {
			modules[absolute(filepath.Dir(f.path))] = append(modules[absolute(filepath.Dir(f.path))], f)
		}
	}
	given := l.inputs(variables)
	declared, calls, fruitful := []string{}, []hcleval.Call{}, map[string]bool{}
	faults := len(l.problems)
	for _, folder := range slices.Sorted(maps.Keys(modules)) {
		result := l.module(modules[folder], dialects, given)
		declared, calls = append(declared, result.Variables...), append(calls, result.Calls...)
		fruitful[folder] = len(result.Instances) > 0
	}
	// Read as a module of its own, a called folder would get its defaults and not what the call passes.
	for _, call := range calls {
		if fruitful[absolute(call.Folder)] {
			call.Message += " calls a folder with resources, and Davit does not follow module calls; pass " +
				call.Folder + " alone with -f, and its arguments with --var"
			l.problems.addRemarks(call.Remark)
		}
	}
	for _, input := range given {
		if slices.Contains(declared, input.Name) || len(l.problems) > faults && len(declared) == 0 {
			continue
		}
		input.At.Message = "no file declares a variable " + input.Name + "; remove it, or pass the file that does"
		if near := v1alpha1.Nearest(input.Name, declared); near != "" {
			input.At.Message = "no file declares a variable " + input.Name + "; did you mean " + near + "?"
		}
		// As in Terraform, a file of values may serve other modules too.
		if input.At.File == varFlag {
			l.problems.addRemarks(input.At)
		} else {
			l.notes.addRemarks(input.At)
		}
	}
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

const varFlag = "--var"

func (l *linker) inputs(variables []Variable) (inputs []hcleval.Input) {
	for _, variable := range variables {
		if variable.File == "" {
			// The text is not repeated, since it may be a secret that lost its name.
			if name, text, ok := strings.Cut(variable.Assignment, "="); ok && name != "" {
				inputs = append(inputs, hcleval.Text(varFlag, strings.TrimSpace(name), text))
			} else {
				l.problems.add(Place{File: varFlag}, "is not an assignment; write --var NAME=VALUE")
			}
			continue
		}
		f := &file{path: variable.File}
		if f.path == Stdin {
			l.problems.add(Place{File: "--var-file"}, "cannot read standard input; give a path")
		} else if text, ok := f.text(nil); ok {
			values, problems := hcleval.Values(hcleval.File{Name: f.path, Text: text})
			inputs = append(inputs, values...)
			l.problems.addRemarks(problems...)
		}
		l.problems = append(l.problems, f.problems...)
	}
	return inputs
}

// automatic lists the files of values that Terraform reads unasked, in its order.
func automatic(folder string) (variables []Variable) {
	// The files of the folder have just been read, and a folder that cannot be listed has no such files to offer.
	entries, _ := os.ReadDir(folder)
	var late []Variable
	for _, entry := range entries {
		switch name := strings.TrimSuffix(entry.Name(), ".json"); {
		case name == "terraform.tfvars":
			variables = append(variables, Variable{File: filepath.Join(folder, entry.Name())})
		case strings.HasSuffix(name, ".auto.tfvars"):
			late = append(late, Variable{File: filepath.Join(folder, entry.Name())})
		}
	}
	return append(variables, late...)
}

func (l *linker) module(files []*file, dialects []*dialect.Dialect, given []hcleval.Input) hcleval.Result {
	module := hcleval.Module{Folder: filepath.Dir(files[0].path), Types: map[string]hcleval.Type{}, Getenv: os.LookupEnv}
	module.Inputs = append(l.inputs(automatic(module.Folder)), given...)
	byName := map[string]*file{}
	for _, f := range files {
		name := f.at(dialect.Position{}).File
		module.Files, byName[name] = append(module.Files, hcleval.File{Name: name, Text: f.hcl}), f
	}
	formats, makers := map[string]*dialect.Dialect{}, map[string]func() dialect.Declared{}
	for _, format := range dialects {
		for _, resource := range format.Resources {
			module.Types[resource.Type] = hcleval.Type{Wanted: resource.New != nil, Outputs: resource.Outputs}
			formats[resource.Type], makers[resource.Type] = format, resource.New
		}
	}
	result := hcleval.Evaluate(module)
	l.problems.addRemarks(result.Problems...)
	l.notes.addRemarks(result.Notes...)
	for _, instance := range result.Instances {
		f, value := byName[instance.File], makers[instance.Type]()
		*value.Declared() = dialect.Declaration{Module: absolute(module.Folder), Address: instance.Address,
			Provider: instance.Provider, PreventDestroy: instance.PreventDestroy}
		d := decoder{file: f, hcl: true}
		d.value(instance.Body, reflect.ValueOf(value).Elem(), "")
		doc := &document{file: f, dialect: formats[instance.Type], value: value, unread: d.unread, locate: (&locator{root: instance.Body}).locate}
		// The instances of one block share its lines.
		if strings.HasSuffix(instance.Address, "]") {
			doc.instance = instance.Address
		}
		f.documents = append(f.documents, doc)
	}
	return result
}

var hclRemedies = map[string]string{
	writeList: "write a list in [ ], or one block for each item",
	writeMap:  "write { key = value }",
	writeText: "write one value in quotes",
}

// evaluated reports whether a node of HCL can be decoded as a type. A single block becomes the object that it stands for.
func (d *decoder) evaluated(n *yaml.Node, t reflect.Type, at v1alpha1.Path) bool {
	if n.Tag == hcleval.TagBlocks && t.Kind() != reflect.Slice {
		if len(n.Content) > 1 {
			d.fault(n.Content[1], at, "is given more than once; keep one block")
		}
		*n = *n.Content[0]
	}
	switch {
	case n.Tag == hcleval.TagUnusable:
		d.lose(n, at, "%s", n.Value)
	case n.Tag == hcleval.TagFile && t != reflect.TypeFor[dialect.FileText]():
		d.lose(n, at, "%s", hcleval.FileTextRefused)
	default:
		return true
	}
	return false
}
