package terraform

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Every text of up to six of the signs that HCL reads, with a reference counting as one.
func TestTextStaysTextAroundReferences(t *testing.T) {
	scope := &hcl.EvalContext{Variables: map[string]cty.Value{"id": cty.StringVal("ID")}}
	var try func(text, want string, more int)
	try = func(text, want string, more int) {
		expression, diagnostics := hclsyntax.ParseExpression([]byte(Source(text)), "", hcl.InitialPos)
		if diagnostics.HasErrors() {
			t.Fatalf("%q is written as %s: %v", want, Source(text), diagnostics)
		}
		if got, diagnostics := expression.Value(scope); diagnostics.HasErrors() || got.AsString() != want {
			t.Fatalf("%q is written as %s, which is %#v: %v", want, Source(text), got, diagnostics)
		}
		if more > 0 {
			try(text+Ref("id"), want+"ID", more-1)
			for _, sign := range []string{"$", "%", "{", `\`, `"`} {
				try(text+sign, want+sign, more-1)
			}
		}
	}
	try("", "", 6)
}

func TestLabelsKeepNamesApart(t *testing.T) {
	seen := map[string]string{}
	for _, name := range []string{"a-b", "a_b", "a.b", "a/b", "a__b", "a--b", "A-b", "aB", "1a", "x-1a", "x", "", "-", "é"} {
		got := label(name)
		if other, taken := seen[got]; taken || !hclsyntax.ValidIdentifier(got) {
			t.Errorf("%q becomes %s, which is illegal or that of %q", name, got, other)
		}
		seen[got] = name
	}
}
