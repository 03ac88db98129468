package hcleval

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"
)

// Terraform's own arguments and blocks, which mean nothing to a resource's provider.
var (
	metaArguments = []string{"count", "for_each", "depends_on", "provider", "alias"}
	metaBlocks    = []string{"lifecycle", "provisioner", "connection"}
)

// resource expands a resource or provider block, and returns the value that references to it have.
func (e *evaluator) resource(kind, address string, block *hclsyntax.Block) cty.Value {
	instance := e.meta(kind, block)
	one := func(key string, scope *hcl.EvalContext) cty.Value {
		if e.instances++; e.instances > maxInstances {
			e.stop(block.DefRange(), fmt.Sprintf("expands past the limit of %d resources for one folder; split the folder", maxInstances))
		}
		if outputs := e.Types[kind].Outputs; outputs != nil {
			return e.outputs(address, block, scope, outputs)
		}
		values, node := e.body(block.Body, block.DefRange(), scope, true)
		instance.Address, instance.Body = address+key, node
		e.declared[address].instances = append(e.declared[address].instances, instance)
		values["id"] = cty.StringVal(instance.Address)
		return cty.ObjectVal(values)
	}
	count, forEach := block.Body.Attributes["count"], block.Body.Attributes["for_each"]
	expand, repeat := e.count, count
	switch {
	case count == nil && forEach == nil:
		return one("", e.root)
	case count == nil:
		expand, repeat = e.forEach, forEach
	case forEach != nil:
		expand = func(cty.Value, instantiate) (cty.Value, error) {
			return cty.NilVal, errors.New("cannot be combined with for_each; keep one of them")
		}
	}
	value, err := e.repeater(repeat.Expr, e.root)
	if err == nil {
		value, err = expand(value, one)
	}
	if err == nil {
		return value
	}
	if e.Types[kind].Wanted {
		e.problem(repeat.NameRange, "%s: %v", repeat.Name, err)
	}
	return unknown("needs %s, whose %s fails at %s; correct that", address, repeat.Name, where(repeat.NameRange))
}

// instantiate makes one instance, whose address ends in key.
type instantiate func(key string, scope *hcl.EvalContext) cty.Value

// repeater evaluates a count or for_each.
func (e *evaluator) repeater(expr hclsyntax.Expression, scope *hcl.EvalContext) (cty.Value, error) {
	marked, fault := e.value(expr, scope)
	value, _ := marked.Unmark()
	switch {
	case fault != nil:
		return value, errors.New(fault.Message)
	case !value.IsKnown() || value.Type().IsSetType() && !value.IsWhollyKnown():
		return value, errors.New(causeOf(marked))
	case marked.HasMark(fromFile{}):
		return value, errors.New(FileTextRefused)
	case value.IsNull():
		return value, errors.New("is null; give it a value")
	}
	return value, nil
}

func (e *evaluator) count(value cty.Value, one instantiate) (cty.Value, error) {
	var count int
	if number, err := convert.Convert(value, cty.Number); err != nil || !e.weigh(e.current, number, 0) ||
		gocty.FromCtyValue(number, &count) != nil || count < 0 {
		return value, errors.New("is not a whole number from 0 up; for a condition, write CONDITION ? 1 : 0")
	}
	if count > maxInstances {
		return value, fmt.Errorf("expands past the limit of %d resources for one folder; split the folder", maxInstances)
	}
	var instances []cty.Value
	for i := 0; i < count && e.exceeded == nil; i++ {
		instances = append(instances, one("["+strconv.Itoa(i)+"]", within(e.root, "count", map[string]cty.Value{"index": cty.NumberIntVal(int64(i))})))
	}
	return cty.TupleVal(instances), nil
}

func (e *evaluator) forEach(value cty.Value, one instantiate) (cty.Value, error) {
	if t := value.Type(); !t.IsMapType() && !t.IsObjectType() && !t.IsSetType() {
		return value, fmt.Errorf("is a %s; give a map or a set of strings, as toset(LIST) makes", t.FriendlyName())
	}
	instances := map[string]cty.Value{}
	for key, item := range value.Elements() {
		if key.Type() != cty.String || key.IsNull() {
			return value, errors.New("is a set of something other than strings; give a map or a set of strings")
		}
		if e.exceeded == nil {
			scope := within(e.root, "each", map[string]cty.Value{"key": key, "value": item})
			instances[key.AsString()] = one("["+strconv.Quote(key.AsString())+"]", scope)
		}
	}
	return cty.ObjectVal(instances), nil
}

// outputs evaluates only the name of a skipped resource, whose other arguments may be secrets.
func (e *evaluator) outputs(address string, block *hclsyntax.Block, scope *hcl.EvalContext, outputs func(string) map[string]string) cty.Value {
	attribute := block.Body.Attributes["name"]
	if attribute == nil {
		return onlyInTerraform(address)
	}
	marked, fault := e.value(attribute.Expr, scope)
	name, marks := marked.Unmark()
	switch {
	case fault != nil:
		return failed(address, *fault)
	case !name.IsKnown():
		return cty.DynamicVal.WithMarks(marks)
	case name.IsNull() || name.Type() != cty.String:
		return onlyInTerraform(address)
	}
	values := map[string]cty.Value{}
	for key, text := range outputs(name.AsString()) {
		values[key] = cty.StringVal(text)
	}
	return cty.ObjectVal(values).WithMarks(marks)
}

// meta reads what all instances of a block share.
func (e *evaluator) meta(kind string, block *hclsyntax.Block) Instance {
	provider, _, _ := strings.Cut(kind, "_")
	if attribute := block.Body.Attributes["provider"]; attribute != nil {
		provider = literal(attribute.Expr)
	}
	instance := Instance{Type: kind, File: block.TypeRange.Filename, Provider: "provider." + provider}
	for _, inner := range block.Body.Blocks {
		if !slices.Contains(metaBlocks, inner.Type) || !e.Types[kind].Wanted {
			continue
		}
		if inner.Type != "lifecycle" {
			e.note(inner.TypeRange, "skipped %s; Davit runs no provisioners", inner.Type)
			continue
		}
		for _, rule := range inner.Body.Blocks {
			e.note(rule.TypeRange, "skipped %s, which only Terraform checks", rule.Type)
		}
		for _, attribute := range attributes(inner.Body) {
			if attribute.Name != "prevent_destroy" {
				e.note(attribute.NameRange, "skipped %s, which steers only Terraform", attribute.Name)
			} else if value, _ := e.value(attribute.Expr, e.root); value.RawEquals(cty.True) || value.RawEquals(cty.False) {
				instance.PreventDestroy = new(value.True())
			} else {
				e.problem(attribute.NameRange, "prevent_destroy: write true or false")
			}
		}
	}
	return instance
}
