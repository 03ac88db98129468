package hcleval

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"davit.dev/davit/api/v1alpha1"
)

// cause marks an unknown value with the reason, worded to follow the name of the field that needs it.
type cause string

// fromFile marks the text of a file, and whatever is made from it.
type fromFile struct{}

func unknown(format string, args ...any) cty.Value {
	return cty.DynamicVal.Mark(cause(fmt.Sprintf(format, args...)))
}

func onlyInTerraform(address string) cty.Value {
	return unknown("needs %s, which only Terraform can know; write the value here, or pass it with --var", address)
}

// causeOf says why a value is unknown.
func causeOf(value cty.Value) string {
	_, marks := value.UnmarkDeep()
	var causes []string
	for mark := range marks {
		if text, ok := mark.(cause); ok {
			causes = append(causes, string(text))
		}
	}
	if len(causes) == 0 {
		return "needs a value that Davit cannot know, such as a secret or a variable that is not set; write the value here"
	}
	return slices.Min(causes)
}

// value evaluates an expression. A fault comes back with its place.
func (e *evaluator) value(expr hclsyntax.Expression, scope *hcl.EvalContext) (value cty.Value, fault *Remark) {
	// cty panics on some mixes of null, unknown and marked values.
	defer func() {
		if recover() != nil {
			value, fault = cty.DynamicVal, new(remark(expr.Range(), "its values do not fit together; simplify the expression"))
		}
	}()
	fileUses := e.fileUses
	value, diagnostics := e.wrap(expr).Value(scope)
	if !diagnostics.HasErrors() {
		return value, nil
	}
	at := expr.Range()
	if subject := diagnostics[0].Subject; subject != nil {
		at = *subject
	}
	// The details may quote a value.
	return cty.DynamicVal, new(remark(at, "%s", explain(diagnostics[0], e.fileUses == fileUses)))
}

// named evaluates an expression that others refer to by name.
func (e *evaluator) named(name string, expr hclsyntax.Expression) cty.Value {
	value, fault := e.value(expr, e.root)
	if fault != nil {
		return failed(name, *fault)
	}
	return value
}

func failed(name string, fault Remark) cty.Value {
	return unknown("needs %s, which fails at %s:%d: %s", name, fault.File, fault.Line, fault.Message)
}

// step stands around each part of an expression. It meters the part, and resolves a reference when it is reached.
type step struct {
	*hclsyntax.ParenthesesExpr
	e *evaluator
	// indexed says that only one element of the value is used.
	indexed bool
	// operand says that the value is about to be used as a number.
	operand bool
}

// wrap puts an expression in a step. Its parts follow when it is first evaluated.
func (e *evaluator) wrap(expr hclsyntax.Expression) *step {
	if wrapped, ok := expr.(*step); ok {
		return wrapped
	}
	return &step{ParenthesesExpr: &hclsyntax.ParenthesesExpr{Expression: expr, SrcRange: expr.Range()}, e: e}
}

func unwrap(expr hclsyntax.Expression) hclsyntax.Expression {
	if wrapped, ok := expr.(*step); ok {
		return wrapped.Expression
	}
	return expr
}

func (s *step) Value(scope *hcl.EvalContext) (value cty.Value, diagnostics hcl.Diagnostics) {
	e, at, outer := s.e, s.SrcRange, s.e.current
	e.depth, e.current = e.depth+1, at
	defer func() { e.depth, e.current = e.depth-1, outer }()
	if e.depth > maxChain {
		e.stop(at, tooLong)
	}
	if !e.charge(at, 1) {
		return cty.DynamicVal, nil
	}
	for _, part := range parts(s.Expression) {
		if *part != nil {
			*part = e.wrap(*part)
		}
	}
	if index, ok := s.Expression.(*hclsyntax.IndexExpr); ok {
		_, index.Collection.(*step).indexed = unwrap(index.Collection).(*hclsyntax.ScopeTraversalExpr)
	}
	if sum, ok := s.Expression.(*hclsyntax.BinaryOpExpr); ok && sum.Op.Type == cty.Number {
		sum.LHS.(*step).operand, sum.RHS.(*step).operand = true, true
	}
	if reference, ok := s.Expression.(*hclsyntax.ScopeTraversalExpr); ok && !inScope(scope, reference.Traversal.RootName()) {
		value, diagnostics = e.follow(reference.Traversal)
	} else {
		value, diagnostics = s.Expression.Value(scope)
	}
	// A loop repeats a fault for each element.
	diagnostics = diagnostics[:min(len(diagnostics), 1)]
	if s.operand {
		e.weighAsNumber(at, value)
	}
	if s.indexed && !value.IsMarked() || e.weigh(at, value, 0) {
		return value, diagnostics
	}
	return cty.DynamicVal, nil
}

// parts returns where an expression keeps those that it is made of.
func parts(expr hclsyntax.Expression) (all []*hclsyntax.Expression) {
	each := func(list []hclsyntax.Expression) {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	switch x := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		all = append(all, &x.Expression)
	case *hclsyntax.RelativeTraversalExpr:
		all = append(all, &x.Source)
	case *hclsyntax.FunctionCallExpr:
		each(x.Args)
	case *hclsyntax.ConditionalExpr:
		all = append(all, &x.Condition, &x.TrueResult, &x.FalseResult)
	case *hclsyntax.IndexExpr:
		all = append(all, &x.Collection, &x.Key)
	case *hclsyntax.TupleConsExpr:
		each(x.Exprs)
	case *hclsyntax.ObjectConsExpr:
		for i := range x.Items {
			all = append(all, &x.Items[i].KeyExpr, &x.Items[i].ValueExpr)
		}
	case *hclsyntax.ObjectConsKeyExpr:
		// A bare name is the key itself.
		if _, bare := x.Wrapped.(*hclsyntax.ScopeTraversalExpr); !bare && hcl.ExprAsKeyword(x.Wrapped) == "" {
			all = append(all, &x.Wrapped)
		}
	case *hclsyntax.ForExpr:
		all = append(all, &x.CollExpr, &x.KeyExpr, &x.ValExpr, &x.CondExpr)
	case *hclsyntax.SplatExpr:
		all = append(all, &x.Source, &x.Each)
	case *hclsyntax.BinaryOpExpr:
		all = append(all, &x.LHS, &x.RHS)
	case *hclsyntax.UnaryOpExpr:
		all = append(all, &x.Val)
	case *hclsyntax.TemplateExpr:
		each(x.Parts)
	case *hclsyntax.TemplateJoinExpr:
		all = append(all, &x.Tuple)
	case *hclsyntax.TemplateWrapExpr:
		all = append(all, &x.Wrapped)
	}
	return all
}

func inScope(scope *hcl.EvalContext, name string) bool {
	for ; scope != nil; scope = scope.Parent() {
		if _, ok := scope.Variables[name]; ok {
			return true
		}
	}
	return false
}

func within(scope *hcl.EvalContext, name string, value map[string]cty.Value) *hcl.EvalContext {
	inner := scope.NewChild()
	inner.Variables = map[string]cty.Value{name: cty.ObjectVal(value)}
	return inner
}

func leadingNames(traversal hcl.Traversal) []string {
	names := []string{traversal.RootName()}
	for _, part := range traversal[1:] {
		attribute, ok := part.(hcl.TraverseAttr)
		if !ok {
			break
		}
		names = append(names, attribute.Name)
	}
	return names
}

// follow returns the value of a reference to something outside the expression.
func (e *evaluator) follow(traversal hcl.Traversal) (cty.Value, hcl.Diagnostics) {
	names, length := leadingNames(traversal), 2
	if names[0] == "data" || names[0] == "ephemeral" {
		length = 3
	}
	length = min(length, len(names))
	var value cty.Value
	switch address := strings.Join(names[:length], "."); {
	case e.declared[address] != nil:
		value = e.resolve(address)
	case address == "path.module" || address == "path.root":
		value = cty.StringVal(".")
	case address == "terraform.workspace":
		value = unknown("needs terraform.workspace, which only Terraform can know; set TF_WORKSPACE")
		if name, set := e.Getenv("TF_WORKSPACE"); set {
			value = cty.StringVal(name)
		}
	default:
		// Not an error, which try would swallow.
		value = unknown("refers to %s (%s), which is not declared; %s", address, where(traversal.SourceRange()), e.remedy(address))
	}
	return traversal[length:].TraverseRel(value)
}

func (e *evaluator) remedy(address string) string {
	switch root, _, dotted := strings.Cut(address, "."); {
	case root == "each":
		return "give the resource a for_each"
	case root == "count":
		return "give the resource a count"
	case !dotted:
		return "put text in quotes"
	}
	if e.charge(e.current, len(e.declared)) {
		if near := v1alpha1.Nearest(address, slices.Sorted(maps.Keys(e.declared))); near != "" && isTypo(address, near) {
			return "did you mean " + near + "?"
		}
	}
	return "declare it, or pass the whole folder with -f"
}

// isTypo is stricter than Nearest, since all addresses of one type are much alike.
func isTypo(text, meant string) bool { return levenshtein.ComputeDistance(text, meant) <= 2 }

// misspelt returns the wanted resource type that a type is a slip for, or "".
func (e *evaluator) misspelt(kind string) string {
	near := v1alpha1.Nearest(kind, slices.Sorted(maps.Keys(e.Types)))
	if e.Types[near].Wanted && isTypo(kind, near) {
		return near
	}
	return ""
}
