package hcleval

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"sigs.k8s.io/yaml"
)

// functions are those of Terraform that give the same result on every run.
func (e *evaluator) functions() map[string]function.Function {
	text, number, value := cty.String, cty.Number, cty.DynamicPseudoType
	all := map[string]function.Function{
		"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "log": stdlib.LogFunc, "max": stdlib.MaxFunc,
		"min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc, "pow": stdlib.PowFunc, "signum": stdlib.SignumFunc,

		"chomp": stdlib.ChompFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc, "indent": stdlib.IndentFunc,
		"join": stdlib.JoinFunc, "lower": stdlib.LowerFunc, "regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc,
		"split": stdlib.SplitFunc, "strrev": stdlib.ReverseFunc, "substr": stdlib.SubstrFunc, "title": stdlib.TitleFunc,
		"trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimsuffix": stdlib.TrimSuffixFunc,
		"trimspace": stdlib.TrimSpaceFunc, "upper": stdlib.UpperFunc, "replace": define(replace, text, text, text),
		"startswith": predicate(strings.HasPrefix), "endswith": predicate(strings.HasSuffix), "strcontains": predicate(strings.Contains),
		"basename": rewrite(path.Base), "dirname": rewrite(path.Dir),

		"chunklist": stdlib.ChunklistFunc, "coalescelist": stdlib.CoalesceListFunc, "compact": stdlib.CompactFunc,
		"concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc, "distinct": stdlib.DistinctFunc, "element": stdlib.ElementFunc,
		"flatten": stdlib.FlattenFunc, "keys": stdlib.KeysFunc, "merge": stdlib.MergeFunc, "range": stdlib.RangeFunc,
		"reverse": stdlib.ReverseListFunc, "setintersection": stdlib.SetIntersectionFunc, "setproduct": stdlib.SetProductFunc,
		"setsubtract": stdlib.SetSubtractFunc, "setunion": stdlib.SetUnionFunc, "slice": stdlib.SliceFunc, "sort": stdlib.SortFunc,
		"values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc,
		"alltrue": define(allTrue, cty.List(cty.Bool)), "anytrue": define(anyTrue, cty.List(cty.Bool)), "coalesce": variadic(coalesce, value),
		"index": define(index, value, value), "length": define(length, value), "lookup": variadic(lookup, value, value, text),
		"one": define(one, value), "sum": define(sum, cty.List(number)),

		"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(number), "tostring": stdlib.MakeToFunc(text),
		"tolist": stdlib.MakeToFunc(cty.List(value)), "tomap": stdlib.MakeToFunc(cty.Map(value)), "toset": stdlib.MakeToFunc(cty.Set(value)),

		"jsonencode": stdlib.JSONEncodeFunc, "jsondecode": stdlib.JSONDecodeFunc, "csvdecode": stdlib.CSVDecodeFunc,
		"yamldecode": define(e.yamlDecode, text), "base64decode": define(base64Decode, text),
		"base64encode": rewrite(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
		"md5":          rewrite(func(s string) string { return fmt.Sprintf("%x", md5.Sum([]byte(s))) }),
		"sha1":         rewrite(func(s string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(s))) }),
		"sha256":       rewrite(func(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }),

		"cidrhost": define(cidrHost, text, number), "cidrsubnet": define(cidrSubnet, text, number, number),
		"cidrsubnets": variadic(cidrSubnets, number, text),

		"file": define(e.file, text), "fileexists": define(e.fileExists, text), "templatefile": define(e.templateFile, text, value),
		// file expands ~ itself, and the home folder has no place in a cluster's settings.
		"pathexpand":   rewrite(func(s string) string { return s }),
		"nonsensitive": define(func(args []cty.Value) (cty.Value, error) { return args[0], nil }, value),
		"sensitive": define(func([]cty.Value) (cty.Value, error) {
			return unknown("is made sensitive at %s, and would show in plans; use a value that is not", where(e.current)), nil
		}, value),
	}
	for name, f := range all {
		all[name] = e.guard(name, f)
	}
	all["try"], all["can"] = tryfunc.TryFunc, tryfunc.CanFunc
	return all
}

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
		for _, arg := range args {
			// Text that became a number on the way in has not been weighed as one.
			if arg.Type() == cty.Number {
				e.weigh(e.current, arg, 0)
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

var formatWidth = regexp.MustCompile(`%[^a-zA-Z%]*`)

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

type implementation func(args []cty.Value) (cty.Value, error)

// define makes a function whose arguments are known and not null.
func define(impl implementation, types ...cty.Type) function.Function {
	return variadic(impl, cty.NilType, types...)
}

// variadic is define with further arguments of the type rest, which may be null.
func variadic(impl implementation, rest cty.Type, types ...cty.Type) function.Function {
	spec := &function.Spec{
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return impl(args) },
	}
	for i, t := range types {
		spec.Params = append(spec.Params, function.Parameter{Name: "argument " + strconv.Itoa(i+1), Type: t})
	}
	if rest != cty.NilType {
		spec.VarParam = &function.Parameter{Name: "values", Type: rest, AllowNull: true, AllowDynamicType: true}
	}
	return function.New(spec)
}

func rewrite(f func(string) string) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) { return cty.StringVal(f(args[0].AsString())), nil }, cty.String)
}

func predicate(f func(string, string) bool) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(f(args[0].AsString(), args[1].AsString())), nil
	}, cty.String, cty.String)
}

// replace takes a pattern between slashes as a regular expression.
func replace(args []cty.Value) (cty.Value, error) {
	if pattern := args[1].AsString(); len(pattern) > 1 && pattern[0] == '/' && pattern[len(pattern)-1] == '/' {
		return stdlib.RegexReplace(args[0], cty.StringVal(pattern[1:len(pattern)-1]), args[2])
	}
	return stdlib.Replace(args[0], args[1], args[2])
}

func base64Decode(args []cty.Value) (cty.Value, error) {
	text, err := base64.StdEncoding.DecodeString(args[0].AsString())
	if err != nil || !utf8.Valid(text) {
		return cty.NilVal, errors.New("the value is not text in base64")
	}
	return cty.StringVal(string(text)), nil
}

func (e *evaluator) yamlDecode(args []cty.Value) (cty.Value, error) {
	// Each alias can repeat the whole text.
	text := args[0].AsString()
	if !e.charge(e.current, strings.Count(text, "*")*len(text)/textPerStep) {
		return cty.DynamicVal, nil
	}
	data, err := yaml.YAMLToJSONStrict([]byte(text))
	if err != nil {
		return cty.NilVal, err
	}
	asJSON := []cty.Value{cty.StringVal(string(data))}
	if !e.charge(e.current, cost("jsondecode", asJSON)) {
		return cty.DynamicVal, nil
	}
	return stdlib.JSONDecodeFunc.Call(asJSON)
}
