// Package hcleval evaluates a Terraform module far enough to read some of its resources, with no provider and no state.
//
// Evaluation is lazy, and a value that cannot be had is no error by itself: it becomes an unknown value that carries
// its cause, and whoever needs it reports that. So the parts of a module that are not Davit's business do no harm.
package hcleval

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"davit.dev/davit/api/v1alpha1"
)

// Tags of the nodes that hold something other than plain data.
const (
	// TagBlocks is on the list of a body's nested blocks of one type.
	TagBlocks = "!!blocks"
	// TagFile is on the text of a file.
	TagFile = "!!file"
	// TagUnusable is on a value that cannot be had. The node's text gives the cause and the way out.
	TagUnusable = "!!unusable"
)

// File is a text and the name by which messages call it.
type File struct {
	Name string
	Text []byte
}

// Remark is a message about a place. Line and column count from 1, and zero means not known.
type Remark struct {
	File         string
	Line, Column int
	Message      string
}

func remark(at hcl.Range, format string, args ...any) Remark {
	return Remark{at.Filename, at.Start.Line, at.Start.Column, fmt.Sprintf(format, args...)}
}

func where(at hcl.Range) string { return fmt.Sprintf("%s:%d", at.Filename, at.Start.Line) }

// Type says what to do with a resource type, or with the provider blocks called "provider.NAME".
type Type struct {
	// Wanted blocks are returned. The others are skipped.
	Wanted bool
	// Outputs gives the attributes that a skipped resource has, from its name. Optional.
	Outputs func(name string) map[string]string
}

// Module is the files of one folder.
type Module struct {
	Folder string
	Files  []File
	// Inputs give the variables their values. The last one wins.
	Inputs []Input
	Types  map[string]Type
	// Getenv serves TF_VAR_NAME and TF_WORKSPACE.
	Getenv func(string) (string, bool)
}

// Instance is one wanted block, after count and for_each.
type Instance struct {
	Type, File string
	// Address is as in Terraform, and is also the value of the instance's id.
	Address string
	// Provider is the address of the provider block that it uses.
	Provider string
	// PreventDestroy is nil if the block does not say.
	PreventDestroy *bool
	// Body holds the arguments and nested blocks, each at its place in File.
	Body *yaml.Node
}

// Call is a module block whose source is a folder.
type Call struct {
	Remark
	Folder string
}

// Result is what a module comes to.
type Result struct {
	Instances       []Instance
	Problems, Notes []Remark
	// Variables are the names that the module declares.
	Variables []string
	Calls     []Call
}

// declaration is something that an expression can refer to.
type declaration struct {
	at        hcl.Range
	compute   func() cty.Value
	value     cty.Value
	started   bool
	instances []Instance
}

type evaluator struct {
	Module
	Result
	meter
	declared map[string]*declaration
	texts    map[string][]byte
	root     *hcl.EvalContext
}

// Evaluate returns the wanted instances of a module, in the order of its files.
func Evaluate(module Module) Result {
	e := &evaluator{Module: module, declared: map[string]*declaration{}, texts: map[string][]byte{}}
	e.root = &hcl.EvalContext{Functions: e.functions()}
	var wanted []string
	size := 0
	for _, file := range module.Files {
		if size += len(file.Text); size > maxModuleSize {
			return Result{Problems: []Remark{{File: file.Name,
				Message: fmt.Sprintf("takes its folder past the limit of %d MiB of HCL; split the folder", maxModuleSize>>20)}}}
		}
		body, problems := parse(file)
		if e.Problems = append(e.Problems, problems...); body == nil {
			continue
		}
		e.texts[file.Name] = file.Text
		for _, attribute := range attributes(body) {
			e.problem(attribute.NameRange, "%s stands outside any block; put it in locals, or pass a file of values with --var-file", attribute.Name)
		}
		for _, block := range body.Blocks {
			wanted = append(wanted, e.block(block)...)
		}
	}
	// With a part of the module unread, every reference to that part would be one more problem.
	if len(e.Problems) > 0 {
		return e.Result
	}
	for _, address := range wanted {
		e.resolve(address)
		e.Instances = append(e.Instances, e.declared[address].instances...)
	}
	if e.exceeded != nil {
		e.Instances, e.Problems = nil, []Remark{*e.exceeded}
	}
	return e.Result
}

func (e *evaluator) problem(at hcl.Range, format string, args ...any) {
	e.Problems = append(e.Problems, remark(at, format, args...))
}

func (e *evaluator) note(at hcl.Range, format string, args ...any) {
	e.Notes = append(e.Notes, remark(at, format, args...))
}

// labelCounts has Terraform's top-level blocks.
var labelCounts = map[string]int{
	"resource": 2, "data": 2, "ephemeral": 2, "action": 2, "variable": 1, "provider": 1, "module": 1, "output": 1, "check": 1,
	"locals": 0, "terraform": 0, "moved": 0, "import": 0, "removed": 0,
}

// block declares what a top-level block holds, and returns its address if it is wanted.
func (e *evaluator) block(block *hclsyntax.Block) (wanted []string) {
	at := block.DefRange()
	var unknown v1alpha1.Problems
	if !v1alpha1.OneOf(&unknown, "", block.Type, slices.Sorted(maps.Keys(labelCounts))...) {
		e.problem(at, "the block type %s", unknown[0].Message)
		return nil
	}
	if count := labelCounts[block.Type]; len(block.Labels) != count {
		e.problem(at, "has the wrong number of labels; write %s", block.Type+strings.Repeat(` "NAME"`, count)+" {")
		return nil
	}
	address := strings.Join(append([]string{block.Type}, block.Labels...), ".")
	switch block.Type {
	case "variable":
		e.Variables = append(e.Variables, block.Labels[0])
		e.declare("var."+block.Labels[0], at, func() cty.Value { return e.variable(block) })
	case "locals":
		for _, local := range attributes(block.Body) {
			e.declare("local."+local.Name, local.NameRange, func() cty.Value { return e.named("local."+local.Name, local.Expr) })
		}
	case "resource":
		return e.declareResource(block)
	case "provider":
		if kind := address; e.Types[kind].Wanted {
			if alias := block.Body.Attributes["alias"]; alias != nil {
				address += "." + literal(alias.Expr)
			}
			e.declare(address, at, func() cty.Value { return e.resource(kind, address, block) })
			return []string{address}
		}
	case "module":
		e.note(at, "skipped %s; Davit does not follow module calls", address)
		if source := block.Body.Attributes["source"]; source != nil && strings.HasPrefix(literal(source.Expr), ".") {
			e.Calls = append(e.Calls, Call{remark(at, "%s", address), filepath.Join(e.Folder, literal(source.Expr))})
		}
		fallthrough
	case "data", "ephemeral":
		e.declare(address, at, func() cty.Value { return onlyInTerraform(address) })
	}
	return nil
}

func (e *evaluator) declareResource(block *hclsyntax.Block) (wanted []string) {
	kind, address, at := block.Labels[0], strings.Join(block.Labels, "."), block.DefRange()
	compute := func() cty.Value { return e.resource(kind, address, block) }
	if e.Types[kind].Wanted {
		e.declare(address, at, compute)
		return []string{address}
	}
	// Skipping a misspelt type would leave a cluster or a pool out unnoticed.
	if near := e.misspelt(kind); near != "" {
		e.problem(at, "the resource type %q is not known; did you mean %s?", kind, near)
	} else {
		e.note(at, "skipped %s, a resource type that Davit does not read", address)
	}
	if e.Types[kind].Outputs == nil {
		compute = func() cty.Value { return onlyInTerraform(address) }
	}
	e.declare(address, at, compute)
	return nil
}

func (e *evaluator) declare(address string, at hcl.Range, compute func() cty.Value) {
	if first := e.declared[address]; first != nil {
		e.problem(at, "%s is already given at %s; rename or remove one, or pass the files one at a time", address, where(first.at))
		return
	}
	e.declared[address] = &declaration{at: at, compute: compute}
}

// resolve computes a declaration, once.
func (e *evaluator) resolve(address string) cty.Value {
	d := e.declared[address]
	if !d.started {
		d.started = true
		d.value = unknown("needs %s (%s), which in turn needs this; break the cycle", address, where(d.at))
		d.value = d.compute()
	}
	return d.value
}

// attributes lists a body's arguments as they are written.
func attributes(body *hclsyntax.Body) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int {
		return a.SrcRange.Start.Byte - b.SrcRange.Start.Byte
	})
}

// literal returns the text of an expression that is a bare name, a dotted name or a plain string, or else "".
func literal(expr hclsyntax.Expression) string {
	switch expr := expr.(type) {
	case *hclsyntax.ObjectConsKeyExpr:
		if !expr.ForceNonLiteral && !strings.Contains(literalName(expr.Wrapped), ".") {
			return literal(expr.Wrapped)
		}
	case *hclsyntax.TemplateExpr:
		if expr.IsStringLiteral() {
			return literal(expr.Parts[0])
		}
	case *hclsyntax.LiteralValueExpr:
		if expr.Val.Type() == cty.String {
			return expr.Val.AsString()
		}
	}
	return literalName(expr)
}

func literalName(expr hclsyntax.Expression) string {
	if reference, ok := expr.(*hclsyntax.ScopeTraversalExpr); ok {
		return strings.Join(leadingNames(reference.Traversal), ".")
	}
	return ""
}
