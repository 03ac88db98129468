package hcleval

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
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
