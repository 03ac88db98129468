package hcleval

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Input is a value for a variable.
type Input struct {
	Name string
	// At is where it is given. Its message is empty.
	At Remark
	// text is read once the variable's type is known, as Terraform does with -var.
	text  *string
	value cty.Value
}

// Text returns the input for NAME=TEXT, given at source.
func Text(source, name, text string) Input {
	return Input{Name: name, At: Remark{File: source}, text: &text}
}

// Values reads a file of values, in HCL or, if it starts with a brace, in JSON.
func Values(file File) (inputs []Input, problems []Remark) {
	e := &evaluator{Module: Module{Getenv: func(string) (string, bool) { return "", false }}}
	if bytes.HasPrefix(bytes.TrimSpace(file.Text), []byte("{")) {
		return e.jsonValues(file)
	}
	body, problems := parse(file)
	if body == nil {
		return nil, problems
	}
	for _, block := range body.Blocks {
		e.problem(block.TypeRange, "a file of values has no blocks; write %s = { ... }", block.Type)
	}
	for _, attribute := range attributes(body) {
		value, ok := e.constant(attribute.Expr)
		if !ok {
			e.problem(attribute.NameRange, "%s is not a plain value; put text in quotes, and use no references or functions", attribute.Name)
		}
		inputs = append(inputs, Input{Name: attribute.Name, At: remark(attribute.NameRange, ""), value: value})
	}
	return inputs, e.Problems
}

func (e *evaluator) jsonValues(file File) (inputs []Input, problems []Remark) {
	if len(file.Text) > maxFileSize {
		return nil, []Remark{{File: file.Name, Message: tooLarge}}
	}
	object, err := e.functions()["jsondecode"].Call([]cty.Value{cty.StringVal(string(file.Text))})
	if err != nil || !object.IsKnown() || !e.weigh(hcl.Range{}, object, 0) {
		return nil, []Remark{{File: file.Name, Message: "is not valid JSON within the limits for HCL; check its commas, quotes and brackets"}}
	}
	values := object.AsValueMap()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		inputs = append(inputs, Input{Name: name, At: Remark{File: file.Name}, value: values[name]})
	}
	return inputs, nil
}

// constant evaluates an expression that may use nothing but itself. Its faults are not told, since they may quote a secret.
func (e *evaluator) constant(expr hclsyntax.Expression) (cty.Value, bool) {
	if len(expr.Variables()) > 0 {
		return cty.DynamicVal, false
	}
	value, fault := e.value(expr, &hcl.EvalContext{})
	return value, fault == nil && e.exceeded == nil
}

// variable returns a variable's value. A sensitive one is never even read, so nothing can repeat it.
func (e *evaluator) variable(block *hclsyntax.Block) cty.Value {
	name, arguments := block.Labels[0], block.Body.Attributes
	address := "var." + name
	is := func(argument string, truth cty.Value) bool {
		return arguments[argument] != nil && e.named(address, arguments[argument].Expr).RawEquals(truth)
	}
	for _, secret := range []string{"sensitive", "ephemeral"} {
		if arguments[secret] != nil && !is(secret, cty.False) {
			return unknown("needs %s, which is %s (%s) and would show in plans; use a variable that is not", address, secret, where(block.DefRange()))
		}
	}
	kind, defaults := cty.DynamicPseudoType, &typeexpr.Defaults{}
	if attribute := arguments["type"]; attribute != nil {
		var fault *Remark
		if kind, defaults, fault = e.constraint(attribute.Expr); fault != nil {
			return failed(address, *fault)
		}
	}
	value, source := e.input(name, arguments["type"] == nil || kind.IsPrimitiveType())
	if source == "" || value.IsNull() && is("nullable", cty.False) {
		if arguments["default"] == nil {
			return unknown("needs %s, which has no value; pass --var %s=VALUE or a --var-file", address, name)
		}
		value, source = e.named(address, arguments["default"].Expr), where(arguments["default"].NameRange)
	}
	if !value.IsKnown() || !e.weigh(block.DefRange(), value, 0) {
		return value
	}
	if defaults != nil && defaults.Type != cty.NilType && !value.IsNull() {
		value = defaults.Apply(value)
	}
	value, err := convert.Convert(value, kind)
	if err != nil {
		return unknown("needs %s, whose value from %s is no %s: %v", address, source, typeexpr.TypeString(kind), err)
	}
	// The rules refer to the variable itself.
	e.declared[address].value = value
	for _, rule := range block.Body.Blocks {
		if broken := e.broken(rule); broken != "" {
			return unknown("needs %s, whose value from %s breaks the rule at %s: %s", address, source, where(rule.TypeRange), broken)
		}
	}
	return value
}

func (e *evaluator) constraint(expr hclsyntax.Expression) (cty.Type, *typeexpr.Defaults, *Remark) {
	switch hcl.ExprAsKeyword(expr) {
	case "list":
		return cty.List(cty.DynamicPseudoType), nil, nil
	case "map":
		return cty.Map(cty.DynamicPseudoType), nil, nil
	}
	// The library evaluates the defaults of optional attributes, which must not escape the meter.
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok && call.Name == "optional" && len(call.Args) == 2 {
			call.Args[1] = e.wrap(call.Args[1])
		}
		return nil
	})
	kind, defaults, diagnostics := typeexpr.TypeConstraintWithDefaults(expr)
	if diagnostics.HasErrors() {
		return kind, nil, new(remark(expr.Range(), "%s", explain(diagnostics[0], true)))
	}
	return kind, defaults, nil
}

// input returns the value given for a variable and where it is from, or no source.
func (e *evaluator) input(name string, isText bool) (value cty.Value, source string) {
	var last Input
	if text, set := e.Getenv("TF_VAR_" + name); set {
		last = Text("TF_VAR_"+name, name, text)
	}
	for _, input := range e.Inputs {
		if input.Name == name {
			last = input
		}
	}
	if source = last.At.File; last.At.Line > 0 {
		source = fmt.Sprintf("%s:%d", source, last.At.Line)
	}
	switch {
	case last.text == nil:
		return last.value, source
	case isText:
		return cty.StringVal(*last.text), source
	}
	if file := (File{source, []byte(*last.text)}); screen(file, hclsyntax.LexExpression) == nil {
		if expr, diagnostics := hclsyntax.ParseExpression(file.Text, source, hcl.InitialPos); !diagnostics.HasErrors() {
			if value, ok := e.constant(expr); ok {
				return value, source
			}
		}
	}
	return unknown(`needs var.%s, whose value from %s is not HCL; write a list as '%[1]s=["a","b"]', with its quotes kept from the shell`, name, source), source
}

// broken returns the message of a validation block whose condition does not hold, or "".
func (e *evaluator) broken(rule *hclsyntax.Block) string {
	condition, message := rule.Body.Attributes["condition"], rule.Body.Attributes["error_message"]
	if rule.Type != "validation" || condition == nil {
		return ""
	}
	holds, fault := e.value(condition.Expr, e.root)
	if fault != nil {
		return fault.Message
	}
	if holds, _ = holds.Unmark(); !holds.RawEquals(cty.False) {
		return ""
	}
	if message != nil {
		if text, _ := e.value(message.Expr, e.root); !text.IsMarked() && text.IsKnown() && !text.IsNull() && text.Type() == cty.String && text.AsString() != "" {
			return strings.Join(strings.Fields(text.AsString()), " ")
		}
	}
	return "choose another"
}
