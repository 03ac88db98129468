package hcleval_test

import (
	"strings"
	"testing"

	"davit.dev/davit/internal/hcleval"
)

func TestExpressionsMeanWhatTheyDoInTerraform(t *testing.T) {
	m := module{text: `locals {
  name  = "${local.stem}-1"
  stem  = "shop"
  pools = [{ name = "a", size = 1 }, { name = "b", size = 2 }]
  sizes = { small = 1, large = 3 }
}`}
	for expression, expected := range map[string]string{
		`local.name`: "shop-1", `1.30`: "1.30", `7 / 2`: "3.5", `local.sizes.large > 2 ? "big" : "little"`: "big",
		`local.sizes["small"]`: "1", `local.pools[*].name`: "[a b]", `local.pools.1.name`: "b", `{ (local.stem) = 1 }`: "{shop 1}",
		`{ "${local.stem}/x" = 1, null = 2, gone = null }`:          "{null 2 shop/x 1}",
		`{ for p in local.pools : p.name => p.size if p.size > 1 }`: "{b 2}",
		`[for local in ["shadow"] : local]`:                         "[shadow]",
		`"%{for p in local.pools}${p.name},%{endfor}"`:              "a,b,",
		`"$${literal}"`: "${literal}", "<<-END\n  one\n  END": "one\n",
		`try(local.sizes.medium, 2)`: "2", `can(regex("^s", local.name))`: "true", `false ? local.pools[9] : null`: "null",
		`lookup(local.sizes, "medium", null)`: "null", `lookup(local.sizes, "large")`: "3", `coalesce("", null, "c")`: "c",
		`length("héllo")`: "5", `length(local.sizes)`: "2", `index(["a", "b"], "b")`: "1", `one([])`: "null", `sum([1, 2.5])`: "3.5",
		`[alltrue([]), alltrue([true, false]), anytrue([false, true])]`: "[true false true]",
		`merge(local.sizes, null, { small = 2 })`:                       "{large 3 small 2}",
		`replace("a.b", ".", "-")`:                                      "a-b", `replace("a1", "/([a-z])(\\d)/", "$2$1")`: "1a",
		`format("%s-%02d", "n", 3)`: "n-03", `formatlist("z%d", range(1, 3))`: "[z1 z2]", `join("+", sort(keys(local.sizes)))`: "large+small",
		`toset(["b", "a", "b"])`: "[a b]", `max([1, 5]...)`: "5", `setproduct(["a"], [1, 2])`: "[[a 1] [a 2]]", `element(["a", "b"], 3)`: "b",
		`cidrsubnet("10.1.0.0/16", 4, 15)`: "10.1.240.0/20", `cidrsubnet("fd00::/56", 8, 2)`: "fd00:0:0:2::/64",
		`[cidrhost("10.0.0.0/24", 10), cidrhost("10.0.0.0/24", -2)]`: "[10.0.0.10 10.0.0.254]",
		`cidrsubnets("10.1.0.0/16", 4, 4, 8, 4)`:                     "[10.1.0.0/20 10.1.16.0/20 10.1.32.0/24 10.1.48.0/20]",
		`yamldecode("a: [1, x]")`:                                    "{a [1 x]}", `jsondecode(jsonencode(local.sizes)).large`: "3",
		`base64decode(base64encode("é"))`: "é", `substr(sha256("abc"), 0, 8)`: "ba7816bf", `startswith(local.name, "sh")`: "true",

		`local.nmae`:                             "!refers to local.nmae (main.tf:8), which is not declared; did you mean local.name?",
		`try(var.absent, 1)`:                     "!...",
		`aws`:                                    "!refers to aws (main.tf:8), which is not declared; put text in quotes",
		`each.key`:                               "!refers to each.key (main.tf:8), which is not declared; give the resource a for_each",
		`timestamp()`:                            `!call to unknown function. There is no function named "timestamp"...`,
		`cidrsubnet("10.0.0.0/24", 2, 4)`:        `!error in function call. Call to function "cidrsubnet" failed: 10.0.0.0/24 has no part number 4...`,
		`{ good = 1, bad = local.pools[5] }`:     "{good 1 bad !invalid index...",
		`upper("x${terraform.workspace}")`:       "!needs terraform.workspace, which only Terraform can know; set TF_WORKSPACE",
		`merge({ a = 1 }, sensitive({ b = 2 }))`: "!is made sensitive at main.tf:8...",
	} {
		want(t, expression, m.valueOf(expression), expected)
	}
}

func TestResourcesExpandAndReferToEachOther(t *testing.T) {
	for text, expected := range map[string]string{
		"resource thing a {\ncount = 2\nn = count.index\n}\nresource thing b {\nids = thing.a[*].id\n}":                                                                           "thing.a[0] {n 0}\nthing.a[1] {n 1}\nthing.b {ids [thing.a[0] thing.a[1]]}",
		"resource thing a {\ncount = false ? 1 : 0\n}":                                                                                                                            "",
		"resource thing b {\nfor_each = thing.a\nn = each.value.n\n}\nresource thing a {\nfor_each = { x = 1 }\nn = each.value\n}":                                                "thing.b[\"x\"] {n 1}\nthing.a[\"x\"] {n 1}",
		"resource thing a {\nr {\nn = 0\n}\ndynamic r {\nfor_each = [5, 6]\ncontent {\nn = r.key + r.value\n}\n}\n}":                                                              "thing.a {r [{n 0} {n 5} {n 7}]}",
		"resource thing a {\ndynamic r {\nfor_each = { k = [1] }\niterator = o\ncontent {\ndynamic s {\nfor_each = o.value\ncontent {\nn = \"${o.key}${s.value}\"\n}\n}\n}\n}\n}": "thing.a {r [{s [{n k1}]}]}",
		"resource thing a {\ndynamic r {\nfor_each = []\ncontent {}\n}\ndepends_on = [other.x]\nlifecycle {\nprevent_destroy = true\n}\n}":                                        "thing.a {}",
		"resource thing a {\ndynamic r {\nfor_each = []\n}\n}":                                                                                                                    "thing.a {r [!is not a usable dynamic block...",
		"resource other x {\nbroken = 1 + nothing\n}\noutput o {\nvalue = var.absent\n}\nresource thing a {\nn = other.x.id\n}":                                                   "thing.a {n !needs other.x, which only Terraform can know...",
		"data d x {}\nresource thing a {\nn = data.d.x.id\n}":                                                                                                                     "thing.a {n !needs data.d.x, which only Terraform can know...",
		"locals {\na = local.b\nb = local.a\n}\nresource thing a {\nn = local.a\n}":                                                                                               "thing.a {n !needs local.a (main.tf:2), which in turn needs this; break the cycle}",
		"locals {\na = [][0]\n}\nresource thing a {\nn = local.a\n}":                                                                                                              "thing.a {n !needs local.a, which fails at main.tf:2: invalid index...",
		"resource thing a {\nfor_each = [\"x\"]\n}":                                                                                                                               "2: for_each: is a tuple; give a map or a set of strings, as toset(LIST) makes",
		"resource thing a {\nfor_each = toset([1])\n}":                                                                                                                            "2: for_each: is a set of something other than strings...",
		"resource thing a {\ncount = true\n}":                                                                                                                                     "2: count: is not a whole number...",
		"resource thing a {\ncount = 1\nfor_each = {}\n}":                                                                                                                         "2: count: cannot be combined with for_each...",
		"variable v {}\nresource thing a {\nfor_each = toset(var.v)\n}":                                                                                                           "3: for_each: needs var.v, which has no value; pass --var v=VALUE or a --var-file",
		"resource thing a {}\nresource thing a {}":                                                                                                                                "2: thing.a is already given at main.tf:1...",
		"resource thnig a {}":           `1: the resource type "thnig" is not known; did you mean thing?`,
		"resouce thing a {}":            `1: the block type "resouce" is not known; did you mean resource?`,
		"resource thing {}":             "1: has the wrong number of labels...",
		"\nresource thing a {\nn = \n}": "3: is not valid HCL: invalid expression...",
	} {
		want(t, text, module{text: text}.outcome(), expected)
	}
}

func TestVariablesTakeTheLastValueGivenAndKeepTheirRules(t *testing.T) {
	file := func(text string) []hcleval.Input {
		inputs, problems := hcleval.Values(hcleval.File{Name: "x.tfvars", Text: []byte(text)})
		if len(problems) > 0 {
			t.Fatal(problems)
		}
		return inputs
	}
	flag := func(text string) []hcleval.Input { return []hcleval.Input{hcleval.Text("--var", "v", text)} }
	const rule = "validation {\ncondition = contains([\"a\"], var.v)\nerror_message = \"Use a.\"\n}"
	for _, c := range []struct {
		body     string
		inputs   []hcleval.Input
		env      map[string]string
		expected string
	}{
		{body: "default = 1", expected: "1"},
		{body: "default = 1", env: map[string]string{"TF_VAR_v": "2"}, expected: "2"},
		{body: "default = 1", env: map[string]string{"TF_VAR_v": "2"}, inputs: append(flag("3"), file("v = 4")...), expected: "4"},
		{body: "type = string", inputs: flag(`["${x}"]`), expected: `["${x}"]`},
		{body: "type = set(string)", inputs: flag(`["b", "a"]`), expected: "[a b]"},
		{body: "type = map", inputs: file(`{"v": {"k": "${x}"}}`), expected: "{k ${x}}"},
		{body: "type = object({ a = optional(number, 2), b = optional(string) })\ndefault = {}", expected: "{a 2}"},
		{body: "default = 1\nnullable = false", inputs: file("v = null"), expected: "1"},
		{body: "type = list(string)", inputs: flag("[a,b]"), expected: "!needs var.v, whose value from --var is not HCL..."},
		{body: "type = number", inputs: file("\nv = \"x\""), expected: "!needs var.v, whose value from x.tfvars:2 is no number..."},
		{body: rule, inputs: flag("a"), expected: "a"},
		{body: rule, inputs: flag("b"), expected: "!needs var.v, whose value from --var breaks the rule at main.tf:2: Use a."},
		{body: "sensitive = true", inputs: flag("hunter2"), expected: "!needs var.v, which is sensitive (main.tf:1) and would show in plans; use a variable that is not"},
	} {
		want(t, c.body, module{text: "variable v {\n" + c.body + "\n}", inputs: c.inputs, env: c.env}.valueOf("var.v"), c.expected)
	}
	for _, text := range []string{"v = hunter2", `v = upper("hunter2")`, `{"v": hunter2}`, "v {}"} {
		if _, problems := hcleval.Values(hcleval.File{Text: []byte(text)}); len(problems) != 1 || strings.Contains(problems[0].Message, "hunter2") {
			t.Errorf("%s: got %v", text, problems)
		}
	}
}
