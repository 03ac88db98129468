package hcleval

import (
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"
)

func nodeAt(at hcl.Range, kind yaml.Kind, tag, text string) *yaml.Node {
	return &yaml.Node{Kind: kind, Tag: tag, Value: text, Line: at.Start.Line, Column: at.Start.Column}
}

func textAt(at hcl.Range, text string) *yaml.Node { return nodeAt(at, yaml.ScalarNode, "!!str", text) }

func unusable(at hcl.Range, message string) *yaml.Node {
	return nodeAt(at, yaml.ScalarNode, TagUnusable, message)
}

// body evaluates arguments and nested blocks twice over: as values for references, and as nodes that know their lines.
func (e *evaluator) body(body *hclsyntax.Body, at hcl.Range, scope *hcl.EvalContext, top bool) (map[string]cty.Value, *yaml.Node) {
	values, node := map[string]cty.Value{}, nodeAt(at, yaml.MappingNode, "", "")
	if !e.charge(at, 1+len(body.Attributes)+len(body.Blocks)) {
		return values, node
	}
	for _, attribute := range attributes(body) {
		if !top || !slices.Contains(metaArguments, attribute.Name) {
			value, inner := e.argument(attribute.Expr, scope)
			values[attribute.Name], node.Content = value, append(node.Content, textAt(attribute.NameRange, attribute.Name), inner)
		}
	}
	lists, items := map[string]*yaml.Node{}, map[string][]cty.Value{}
	for _, block := range body.Blocks {
		if top && slices.Contains(metaBlocks, block.Type) {
			continue
		}
		name, content, scopes, err := e.expand(block, scope)
		if lists[name] == nil && (len(scopes) > 0 || err != nil) {
			lists[name] = nodeAt(block.TypeRange, yaml.SequenceNode, TagBlocks, "")
			node.Content = append(node.Content, textAt(block.TypeRange, name), lists[name])
		}
		if err != nil {
			lists[name].Content = append(lists[name].Content, unusable(block.TypeRange, err.Error()))
		}
		for _, scope := range scopes {
			value, inner := e.body(content, block.TypeRange, scope, false)
			items[name], lists[name].Content = append(items[name], cty.ObjectVal(value)), append(lists[name].Content, inner)
		}
	}
	for name, list := range items {
		values[name] = cty.TupleVal(list)
	}
	return values, node
}

// expand returns the type and body of the blocks that a nested block stands for, and the scope of each.
func (e *evaluator) expand(block *hclsyntax.Block, scope *hcl.EvalContext) (string, *hclsyntax.Body, []*hcl.EvalContext, error) {
	if block.Type != "dynamic" && len(block.Labels) > 0 {
		return block.Type, nil, nil, errors.New("takes no label; remove it")
	} else if block.Type != "dynamic" {
		return block.Type, block.Body, []*hcl.EvalContext{scope}, nil
	}
	forEach, inner := block.Body.Attributes["for_each"], block.Body.Blocks
	name := block.Type
	if len(block.Labels) == 1 {
		name = block.Labels[0]
	}
	iterator, known := name, 1
	if attribute := block.Body.Attributes["iterator"]; attribute != nil {
		iterator, known = literal(attribute.Expr), 2
	}
	if len(block.Labels) != 1 || forEach == nil || len(block.Body.Attributes) != known || len(inner) != 1 || inner[0].Type != "content" {
		return name, nil, nil, errors.New(`is not a usable dynamic block; write dynamic "TYPE" with for_each, an optional iterator and one content block`)
	}
	collection, err := e.repeater(forEach.Expr, scope)
	if err == nil && !collection.CanIterateElements() {
		err = errors.New("is a " + collection.Type().FriendlyName() + "; give a list, a set or a map")
	}
	if err != nil {
		return name, nil, nil, errors.New("its for_each " + err.Error())
	}
	var scopes []*hcl.EvalContext
	for key, item := range collection.Elements() {
		scopes = append(scopes, within(scope, iterator, map[string]cty.Value{"key": key, "value": item}))
	}
	return name, inner[0].Body, scopes, nil
}

// trailingZero is a number such as 1.30, which is not the same text as 1.3.
var trailingZero = regexp.MustCompile(`^[0-9]+\.[0-9]*0$`)

// argument evaluates written-out objects and lists part by part, so that each part has its own line and its own fault.
func (e *evaluator) argument(expr hclsyntax.Expression, scope *hcl.EvalContext) (cty.Value, *yaml.Node) {
	at := expr.Range()
	if !e.charge(at, 1) {
		return cty.DynamicVal, unusable(at, tooMuch)
	}
	switch expr := expr.(type) {
	case *hclsyntax.TupleConsExpr:
		values, node := make([]cty.Value, len(expr.Exprs)), nodeAt(at, yaml.SequenceNode, "", "")
		node.Content = make([]*yaml.Node, len(values))
		for i, item := range expr.Exprs {
			values[i], node.Content[i] = e.argument(item, scope)
		}
		return cty.TupleVal(values), node
	case *hclsyntax.ObjectConsExpr:
		if slices.ContainsFunc(expr.Items, func(item hclsyntax.ObjectConsItem) bool { return literal(item.KeyExpr) == "" }) {
			break
		}
		values, node := map[string]cty.Value{}, nodeAt(at, yaml.MappingNode, "", "")
		for _, item := range expr.Items {
			key := literal(item.KeyExpr)
			value, inner := e.argument(item.ValueExpr, scope)
			if values[key] = value; inner.Tag != tagNull {
				node.Content = append(node.Content, textAt(item.KeyExpr.Range(), key), inner)
			}
		}
		return cty.ObjectVal(values), node
	case *hclsyntax.LiteralValueExpr:
		if text := at.SliceBytes(e.texts[at.Filename]); expr.Val.Type() == cty.Number && trailingZero.Match(text) {
			return expr.Val, textAt(at, string(text))
		}
	}
	value, fault := e.value(expr, scope)
	if fault != nil {
		at.Start = hcl.Pos{Line: fault.Line, Column: fault.Column}
		return failed("another argument", *fault), unusable(at, fault.Message)
	}
	return value, toNode(value, at)
}

const tagNull = "!!null"

// toNode gives every part of a computed value the place of the expression.
func toNode(marked cty.Value, at hcl.Range) *yaml.Node {
	value, marks := marked.Unmark()
	switch t := value.Type(); {
	case !value.IsKnown():
		return unusable(at, causeOf(marked))
	case value.IsNull():
		return nodeAt(at, yaml.ScalarNode, tagNull, "null")
	case t == cty.String && marked.HasMark(fromFile{}):
		return nodeAt(at, yaml.ScalarNode, TagFile, value.AsString())
	case t == cty.String:
		return textAt(at, value.AsString())
	case marked.HasMark(fromFile{}) && !t.IsTupleType() && !t.IsListType() && !t.IsSetType():
		return unusable(at, FileTextRefused)
	case t == cty.Bool:
		return textAt(at, strconv.FormatBool(value.True()))
	case t == cty.Number:
		return textAt(at, value.AsBigFloat().Text('f', -1))
	}
	node := nodeAt(at, yaml.SequenceNode, "", "")
	if t := value.Type(); t.IsMapType() || t.IsObjectType() {
		node.Kind = yaml.MappingNode
	}
	for key, item := range value.Elements() {
		if inner := toNode(item.WithMarks(marks), at); node.Kind == yaml.SequenceNode {
			node.Content = append(node.Content, inner)
		} else if inner.Tag != tagNull {
			node.Content = append(node.Content, textAt(at, key.AsString()), inner)
		}
	}
	return node
}
