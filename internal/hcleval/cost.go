package hcleval

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// guard charges for a call before it is made, and sees to it that marks pass from the arguments to the result.
func (e *evaluator) guard(name string, f function.Function) function.Function {
	admit := func(p *function.Parameter) {
		p.AllowUnknown, p.AllowDynamicType, p.AllowMarked = true, true, true
	}
	spec := &function.Spec{Params: f.Params(), VarParam: f.VarParam(), Type: function.StaticReturnType(cty.DynamicPseudoType)}
	for i := range spec.Params {
		admit(&spec.Params[i])
	}
	if spec.VarParam != nil {
		admit(spec.VarParam)
	}
	spec.Impl = func(marked []cty.Value, _ cty.Type) (cty.Value, error) {
		list, marks := cty.TupleVal(marked).UnmarkDeep()
		args := list.AsValueSlice()
		formatsNumbers := strings.HasPrefix(name, "format") && args[0].IsKnown() && numberVerb.MatchString(args[0].AsString())
		for _, arg := range args {
			// Text that becomes a number on the way in has not been weighed as one.
			if arg.Type() == cty.Number || name == "sum" || formatsNumbers {
				e.weighAsNumber(e.current, arg)
			}
		}
		if !e.charge(e.current, cost(name, args)) {
			return cty.DynamicVal, nil
		}
		result, err := f.Call(args)
		if _, ok := errors.AsType[function.PanicError](err); ok {
			err = errors.New("it cannot work with these arguments")
		}
		if err != nil {
			return cty.NilVal, err
		}
		// A file of settings is as much a part of the module as its HCL.
		if strings.HasSuffix(name, "decode") && result.CanIterateElements() {
			delete(marks, fromFile{})
		}
		return result.WithMarks(marks), nil
	}
	return function.New(spec)
}

var (
	formatWidth = regexp.MustCompile(`%[^a-zA-Z%]*`)
	numberVerb  = regexp.MustCompile(`%[^a-zA-Z%]*[bdoxXeEfgG]`)
)

// cost is an upper estimate for the functions that can do much more work than their arguments are large.
func cost(name string, args []cty.Value) int {
	size := func(i int) float64 {
		if i >= len(args) {
			return 0
		}
		return extent(args[i])
	}
	var steps float64
	switch name {
	case "setproduct":
		steps = 1
		var item float64
		for i, arg := range args {
			if arg.IsKnown() && !arg.IsNull() && arg.CanIterateElements() {
				n := float64(arg.LengthInt())
				steps, item = steps*n, item+size(i)/max(n, 1)/textPerStep
			}
		}
		steps *= 8 * item
	case "distinct", "setunion", "setintersection", "setsubtract":
		steps = extent(cty.TupleVal(args)) / textPerStep
		steps *= steps / 64
	case "split":
		if args[0].IsKnown() && args[1].IsKnown() {
			steps = float64(strings.Count(args[1].AsString(), args[0].AsString()))
		}
	case "join", "regex", "regexall":
		steps = size(0) * size(1) / textPerStep / textPerStep
	case "replace":
		steps = size(0) * (size(1) + size(2)) / textPerStep / textPerStep
	case "parseint":
		steps = size(0) * size(0) / 1000
	case "indent":
		if args[0].IsKnown() {
			width, _ := args[0].AsBigFloat().Float64()
			steps = width * size(1) / textPerStep
		}
	case "format", "formatlist":
		steps = formatCost(name == "formatlist", args)
	case "jsondecode", "yamldecode", "csvdecode":
		// Decoding reads a nested value again at each level.
		if args[0].IsKnown() {
			levels := float64(strings.Count(args[0].AsString(), "[") + strings.Count(args[0].AsString(), "{"))
			steps = size(0)/4 + levels*levels/50
		}
	}
	return int(min(steps, maxSteps+1))
}

func formatCost(perElement bool, args []cty.Value) float64 {
	if !args[0].IsKnown() {
		return 0
	}
	fixed, rows := extent(args[0]), 1.0
	verbs := formatWidth.FindAllString(args[0].AsString(), -1)
	for _, verb := range verbs {
		for _, digits := range strings.FieldsFunc(verb, func(r rune) bool { return r < '0' || r > '9' }) {
			width, _ := strconv.ParseFloat(digits, 64)
			fixed += width
		}
	}
	var lists float64
	for _, arg := range args[1:] {
		if perElement && arg.IsKnown() && !arg.IsNull() && arg.CanIterateElements() {
			rows, lists = max(rows, float64(arg.LengthInt())), lists+extent(arg)
		} else {
			fixed += extent(arg) * float64(len(verbs))
		}
	}
	return (fixed*rows + lists*float64(len(verbs))) / textPerStep
}

// extent is about the bytes that a value takes as text.
func extent(value cty.Value) float64 {
	size := float64(textPerStep)
	switch {
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		size = float64(len(value.AsString())) + 1
	case value.CanIterateElements():
		for _, item := range value.Elements() {
			size += max(extent(item), textPerStep)
		}
	}
	return size
}
