package eks

import (
	"encoding/json"
	"net/url"
	"reflect"
	"strings"
	"time"
)

// decode fills one of the SDK's input types from a restJson1 request. encoding/json matches
// names without regard to case, which is all that sets the model's apart from the SDK's.
func decode(body []byte, fields url.Values, input any) error {
	if len(body) > 0 {
		if err := json.Unmarshal(body, input); err != nil {
			return err
		}
	}
	target := reflect.ValueOf(input).Elem()
	for name, values := range fields {
		field := target.FieldByNameFunc(func(candidate string) bool { return strings.EqualFold(candidate, name) })
		if !field.CanSet() {
			continue
		}
		kind := field.Type()
		if kind.Kind() == reflect.Pointer {
			kind = kind.Elem()
		}
		document := []byte(values[0])
		switch kind.Kind() {
		case reflect.Slice:
			document = encode(values)
		case reflect.String:
			document = encode(values[0])
		}
		if err := json.Unmarshal(document, field.Addr().Interface()); err != nil {
			return err
		}
	}
	return nil
}

// encode writes a value made of the SDK's types as restJson1: names start in lower case,
// unset members are left out and times are seconds since the epoch.
func encode(value any) []byte {
	document, _ := json.Marshal(plain(reflect.ValueOf(value))) // plain returns only what JSON can hold.
	return document
}

// plain returns nil for a value that is unset.
func plain(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		return plain(v.Elem())
	case reflect.Map:
		if v.IsNil() {
			return nil
		}
	case reflect.Slice:
		if v.IsNil() {
			return nil
		}
		items := make([]any, v.Len())
		for i := range items {
			items[i] = plain(v.Index(i))
		}
		return items
	case reflect.Struct:
		if moment, ok := reflect.TypeAssert[time.Time](v); ok {
			return float64(moment.UnixMilli()) / 1000
		}
		members := map[string]any{}
		for field, value := range v.Fields() {
			unsetEnum := value.Kind() == reflect.String && value.Len() == 0
			if !field.IsExported() || field.Name == "ResultMetadata" || unsetEnum {
				continue
			}
			if member := plain(value); member != nil {
				members[strings.ToLower(field.Name[:1])+field.Name[1:]] = member
			}
		}
		return members
	}
	return v.Interface()
}
