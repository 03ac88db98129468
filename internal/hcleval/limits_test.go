package hcleval_test

import (
	"fmt"
	"strings"
	"testing"
)

// doubling makes local.l40 from 40 steps, each of which uses the one before, X, twice.
func doubling(first, next string, steps int) string {
	text := "locals {\nl0 = " + first + "\n"
	for i := range steps {
		text += fmt.Sprintf("l%d = %s\n", i+1, strings.ReplaceAll(next, "X", fmt.Sprintf("local.l%d", i)))
	}
	return text + "}\n"
}

// Without its limit, each of these would run for hours or use up the memory.
func TestLimitsStopWhatWouldNotEnd(t *testing.T) {
	const expands = "expands past the limit of 1000000 values"
	thousand := "locals {\nk = range(1000)\nt = format(\"%100000s\", \"\")\n}\n"
	for name, c := range map[string]struct{ text, expression, expected string }{
		"size":         {strings.Repeat("#", 513<<10), "1", "is larger than the limit of 512 KiB"},
		"brackets":     {"", strings.Repeat("(", 100_000), "is nested deeper than the limit of 100"},
		"negations":    {"", strings.Repeat("!", 100_000) + "true", "chains more than the limit of 1000"},
		"conditionals": {"", strings.Repeat("true?1:", 10_000) + "1", "chains more than the limit of 1000"},
		"sums":         {"", strings.Repeat("1+", 10_000) + "1", "chains more than the limit of 1000"},
		"references":   {doubling("1", "X", 2000), "local.l2000", "chains more than the limit of 1000"},
		"deep values":  {doubling("1", "[X]", 200), "local.l200", "is nested deeper than the limit of 100"},
		"lists":        {doubling("1", "[X, X]", 40), "local.l40", expands},
		"texts":        {doubling(`"x"`, `"${X}${X}"`, 40), "local.l40", expands},
		"numbers":      {doubling("10", "X * X", 40), "local.l40", "more digits than the limit"},
		"exponent":     {"", `floor("1e99999999")`, "more digits than the limit"},
		"operand":      {"", `"1e99999999" % 3`, "more digits than the limit"},
		"digits":       {"", `format("%d", "1e99999999")`, "more digits than the limit"},
		"loops":        {thousand, "[for a in local.k : [for b in local.k : [for c in local.k : 1 if false]]]", expands},
		"tries":        {"", strings.Repeat("try(", 50) + "1" + strings.Repeat(")", 50), expands},
		"setproduct":   {thousand, "setproduct(local.k, local.k, local.k)", expands},
		"format":       {"", `format("%9999999999s", "")`, expands},
		"indent":       {"", `indent(9999999999, "a\nb")`, expands},
		"replace":      {thousand, `replace(local.t, "", local.t)`, expands},
		"type default": {"variable v {\ntype = object({ a = optional(any, " + strings.Repeat("[for x in [0,1,2,3,4,5,6,7,8,9] : ", 12) + "1" + strings.Repeat("]", 12) + ") })\n}", "var.v", expands},
		"blocks":       {thousand + "resource thing a {\n" + strings.Repeat("dynamic r {\nfor_each = local.k\ncontent {\n", 4) + strings.Repeat("}\n}\n", 4) + "}", "1", expands},
		"count":        {"resource thing a {\ncount = 1e9\n}", "1", "expands past the limit of 10000 resources"},
		"counts":       {"resource thing a {\ncount = 6000\n}\nresource thing b {\ncount = 6000\n}", "1", "expands past the limit of 10000 resources"},
	} {
		t.Run(name, func(t *testing.T) {
			result := module{text: c.text + "\nresource thing probe {\nv = " + c.expression + "\n}\n"}.evaluate()
			if len(result.Problems) != 1 || !strings.Contains(result.Problems[0].Message, c.expected) {
				t.Errorf("got %+v, want %s", result.Problems, c.expected)
			}
		})
	}
}

func TestAThousandInstancesThatReferToAThousandAreWithinTheLimits(t *testing.T) {
	result := module{text: `locals {
  names = toset([for i in range(1000) : "n${i}"])
}
resource thing a {
  for_each = local.names
  name     = each.key
}
resource thing b {
  for_each = local.names
  parent   = thing.a[each.key].id
}`}.evaluate()
	if len(result.Problems) > 0 || len(result.Instances) != 2000 {
		t.Fatalf("got %d instances and %v", len(result.Instances), result.Problems)
	}
	want(t, "the last", spell(result.Instances[1999].Body), `{parent thing.a["n999"]}`)
}
