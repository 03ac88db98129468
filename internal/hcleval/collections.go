package hcleval

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// These functions are missing from cty's library, or mean something else there than in Terraform.

func length(args []cty.Value) (cty.Value, error) {
	switch {
	case args[0].Type() == cty.String:
		return stdlib.Strlen(args[0])
	case args[0].CanIterateElements():
		return args[0].Length(), nil
	}
	return cty.NilVal, errors.New("the value is neither text nor a collection")
}

func lookup(args []cty.Value) (cty.Value, error) {
	if t := args[0].Type(); !t.IsMapType() && !t.IsObjectType() || len(args) > 3 {
		return cty.NilVal, errors.New("it takes a map, a key and a default")
	}
	if value, found := args[0].AsValueMap()[args[1].AsString()]; found {
		return value, nil
	}
	if len(args) == 2 {
		return cty.NilVal, fmt.Errorf("the map has no key %q", args[1].AsString())
	}
	return args[2], nil
}

func coalesce(args []cty.Value) (cty.Value, error) {
	for _, arg := range args {
		if !arg.IsNull() && !arg.RawEquals(cty.StringVal("")) {
			return arg, nil
		}
	}
	return cty.NilVal, errors.New("every argument is null or empty")
}

// items returns the elements of a list or set. It returns false if one of them is not known.
func items(value cty.Value) ([]cty.Value, bool, error) {
	if t := value.Type(); !t.IsListType() && !t.IsTupleType() && !t.IsSetType() {
		return nil, false, errors.New("the value is not a list")
	}
	return value.AsValueSlice(), value.IsWhollyKnown(), nil
}

func index(args []cty.Value) (cty.Value, error) {
	list, known, err := items(args[0])
	if !known {
		return cty.DynamicVal, err
	}
	if i := slices.IndexFunc(list, args[1].RawEquals); i >= 0 {
		return cty.NumberIntVal(int64(i)), nil
	}
	return cty.NilVal, errors.New("the list does not have the item")
}

func one(args []cty.Value) (cty.Value, error) {
	list, _, err := items(args[0])
	switch {
	case err != nil:
		return cty.NilVal, err
	case len(list) > 1:
		return cty.NilVal, errors.New("the list has more than one item")
	case len(list) == 0:
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
	return list[0], nil
}

func allTrue(args []cty.Value) (cty.Value, error) { return fold(args[0], cty.True, cty.Value.And) }

func anyTrue(args []cty.Value) (cty.Value, error) { return fold(args[0], cty.False, cty.Value.Or) }

func sum(args []cty.Value) (cty.Value, error) { return fold(args[0], cty.Zero, cty.Value.Add) }

func fold(list, result cty.Value, combine func(cty.Value, cty.Value) cty.Value) (cty.Value, error) {
	for _, item := range list.Elements() {
		item, err := convert.Convert(item, result.Type())
		if err != nil || item.IsNull() {
			return cty.NilVal, errors.New("an item is no " + result.Type().FriendlyName())
		}
		result = combine(result, item)
	}
	return result, nil
}
