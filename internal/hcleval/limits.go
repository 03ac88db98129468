package hcleval

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

const (
	maxFileSize   = 512 << 10
	maxModuleSize = 4 << 20
	// maxNesting is for brackets in a text, and for the levels of a value.
	maxNesting = 100
	// maxChain is for operators and references that each wait for the next.
	maxChain     = 1000
	maxInstances = 10_000
	// maxSteps bounds time and memory. A step is one value that is made or passed on, or textPerStep bytes of text.
	maxSteps    = 1_000_000
	textPerStep = 16
	// maxExponent, a power of 2, keeps out numbers whose digits would take minutes to spell.
	maxExponent = 1024
	// maxSyntaxErrors is small because most follow from the first.
	maxSyntaxErrors = 3
)

var (
	tooLarge = fmt.Sprintf("is larger than the limit of %d KiB for HCL; split it into several files", maxFileSize>>10)
	tooDeep  = fmt.Sprintf("is nested deeper than the limit of %d levels; flatten it", maxNesting)
	tooLong  = fmt.Sprintf("chains more than the limit of %d operators or references; shorten the chain", maxChain)
	tooMuch  = fmt.Sprintf("expands past the limit of %d values for one folder; make its loops and texts smaller, or split the folder", maxSteps)
)

// parse returns a file's body, or else its faults.
func parse(file File) (*hclsyntax.Body, []Remark) {
	if fault := screen(file, hclsyntax.LexConfig); fault != nil {
		return nil, []Remark{*fault}
	}
	parsed, diagnostics := hclsyntax.ParseConfig(file.Text, file.Name, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, syntaxErrors(file, diagnostics)
	}
	return parsed.Body.(*hclsyntax.Body), nil
}

// syntaxErrors words the parser's errors. They never quote a value, which may be a secret.
func syntaxErrors(file File, diagnostics hcl.Diagnostics) (faults []Remark) {
	for _, d := range diagnostics[:min(len(diagnostics), maxSyntaxErrors)] {
		at := hcl.Range{Filename: file.Name}
		if d.Subject != nil {
			at = *d.Subject
		}
		faults = append(faults, remark(at, "is not valid HCL: %s", explain(d, true)))
	}
	return faults
}

func explain(d *hcl.Diagnostic, detailed bool) string {
	text := strings.ToLower(d.Summary[:1]) + d.Summary[1:]
	if detailed && d.Detail != "" {
		text += ". " + strings.Join(strings.Fields(d.Detail), " ")
	}
	return text
}

// screen refuses a text that would take the parser, which recurses without limit, too deep.
func screen(file File, lex func([]byte, string, hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)) *Remark {
	if len(file.Text) > maxFileSize {
		return &Remark{File: file.Name, Message: tooLarge}
	}
	// The parser repeats whatever the lexer finds.
	tokens, _ := lex(file.Text, file.Name, hcl.InitialPos)
	depth, chain := 0, 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp:
			depth++
		case hclsyntax.TokenTemplateControl:
			depth++
			chain++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(depth-1, 0)
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenQuestion, hclsyntax.TokenStar:
			chain++
		case hclsyntax.TokenEqual, hclsyntax.TokenComma:
			chain = 0
		case hclsyntax.TokenNumberLit:
			if len(token.Bytes) > maxExponent {
				return new(remark(token.Range, "%s", tooManyDigits))
			}
		}
		if depth > maxNesting {
			return new(remark(token.Range, "%s", tooDeep))
		} else if chain > maxChain {
			return new(remark(token.Range, "%s", tooLong))
		}
	}
	return nil
}

const tooManyDigits = "gives a number with more digits than the limit of about 300; use a smaller one, or put it in quotes"

// meter counts the work of a module. Once a limit is passed, every expression is unknown, so evaluation ends at once.
type meter struct {
	steps, depth, instances int
	exceeded                *Remark
	// fileUses counts the values seen that hold the text of a file.
	fileUses int
	// current is the expression that is being evaluated.
	current hcl.Range
}

func (m *meter) stop(at hcl.Range, message string) {
	if m.exceeded == nil {
		m.exceeded = new(remark(at, "%s", message))
	}
}

// charge reports whether there is room for more steps.
func (m *meter) charge(at hcl.Range, steps int) bool {
	if m.steps += min(max(steps, 0), maxSteps+1); m.steps > maxSteps {
		m.stop(at, tooMuch)
	}
	return m.exceeded == nil
}

// weigh charges for a value as if none of its parts were shared, since that is what walking it costs.
func (m *meter) weigh(at hcl.Range, value cty.Value, level int) bool {
	if value.HasMark(fromFile{}) {
		m.fileUses++
	}
	value, _ = value.Unmark()
	switch {
	case level > maxNesting:
		m.stop(at, tooDeep)
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		m.charge(at, len(value.AsString())/textPerStep)
	case value.Type() == cty.Number:
		if exponent := value.AsBigFloat().MantExp(nil); max(exponent, -exponent) > maxExponent {
			m.stop(at, tooManyDigits)
		}
	case value.CanIterateElements():
		// Finding a common type compares each element with every other.
		if n := value.LengthInt(); m.charge(at, n*n/256) {
			value.ForEachElement(func(key, item cty.Value) bool {
				if key.Type() == cty.String && key.IsKnown() && !key.IsNull() {
					m.charge(at, len(key.AsString())/textPerStep)
				}
				return !m.weigh(at, item, level+1)
			})
		}
	}
	return m.charge(at, 1)
}

// weighAsNumber refuses text that would become too large a number, and lists of such text.
func (m *meter) weighAsNumber(at hcl.Range, value cty.Value) {
	switch value, _ = value.Unmark(); {
	case !value.IsKnown() || value.IsNull():
	case value.CanIterateElements():
		for _, item := range value.Elements() {
			m.weighAsNumber(at, item)
		}
	case value.Type() == cty.String && len(value.AsString()) > maxExponent:
		m.charge(at, len(value.AsString())/100*len(value.AsString())/10)
	default:
		if number, err := convert.Convert(value, cty.Number); err == nil {
			m.weigh(at, number, 0)
		}
	}
}
