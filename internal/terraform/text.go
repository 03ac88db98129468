// Package terraform writes Terraform modules. It knows no cloud.
//
// Every value is an ordinary string, which is written as the text that it is. A string may hold references
// that Ref made, and only those become expressions. So the code that builds a request, a policy or a chart's
// values for an apply builds them for an export too, with references where it would have had ids.
package terraform

import (
	"crypto/rand"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"davit.dev/davit/internal/mark"
)

// refStart is random, so no file can spell a reference. Only letters and digits follow it, which JSON and YAML leave alone.
var refStart = "zzref" + strings.ToLower(rand.Text()[:16])

const refEnd = "z"

// Ref returns a string that stands for an expression of one line. Users' text goes into one only through Source.
func Ref(expression string) string { return refStart + hex.EncodeToString([]byte(expression)) + refEnd }

// Call returns a string that stands for a function's result.
func Call(function string, arguments ...string) string {
	sources := make([]string, len(arguments))
	for i, argument := range arguments {
		sources[i] = Source(argument)
	}
	return Ref(function + "(" + strings.Join(sources, ", ") + ")")
}

// cutRef splits text around its first reference.
func cutRef(text string) (before, expression, after string) {
	before, rest, _ := strings.Cut(text, refStart)
	encoded, after, _ := strings.Cut(rest, refEnd)
	decoded, _ := hex.DecodeString(encoded) // Only Ref writes what follows refStart.
	return before, string(decoded), after
}

// Source spells a string as an expression.
func Source(text string) string {
	before, expression, after := cutRef(text)
	if expression != "" && before == "" && after == "" {
		return expression
	}
	var source strings.Builder
	source.WriteByte('"')
	for ; expression != ""; before, expression, after = cutRef(after) {
		// A dollar sign before an interpolation would escape it.
		plain := strings.TrimRight(before, "$")
		source.WriteString(escape(plain))
		if dollars := before[len(plain):]; dollars != "" {
			source.WriteString(`${"` + dollars + `"}`)
		}
		source.WriteString("${" + expression + "}")
	}
	source.WriteString(escape(before) + `"`)
	return source.String()
}

// repeatedSign is where HCL's own escape, a doubled sign, does not read back as it was written.
var repeatedSign = regexp.MustCompile(`[$%]{3,}\{`)

func escape(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' || r == '$' || r == '%' }) {
		return text
	}
	quoted := hclwrite.TokensForValue(cty.StringVal(text)).Bytes()
	return repeatedSign.ReplaceAllStringFunc(string(quoted[1:len(quoted)-1]), func(signs string) string {
		signs = signs[:len(signs)-len("${")] + "{"
		return strings.NewReplacer("$", `\u0024`, "%", `\u0025`).Replace(signs)
	})
}

// keySource spells the key of an object.
func keySource(key string) string {
	bare := key != "" && !strings.Contains(key, refStart) && isLetter(rune(key[0])) &&
		!strings.ContainsFunc(key, func(r rune) bool { return !isWord(r) }) && !slices.Contains([]string{"for", "if", "in", "null", "true", "false"}, key)
	if bare {
		return key
	}
	source := Source(key)
	if source[0] != '"' {
		return "(" + source + ")"
	}
	return source
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func isWord(r rune) bool { return isLetter(r) || '0' <= r && r <= '9' || r == '_' || r == '-' }

var (
	plainName = regexp.MustCompile(`^[a-z][a-z0-9]*([-/][a-z0-9]+)*$`)
	snake     = strings.NewReplacer("-", "_", "/", "__")
	words     = regexp.MustCompile(`[A-Z]+[a-z0-9]*|[a-z0-9]+`)
)

// label turns a name into one for a block. It depends on no other name, so adding a pool moves no address.
func label(name string) string {
	if plainName.MatchString(name) {
		return snake.Replace(name)
	}
	return snake.Replace(Words(name)) + "_" + mark.Hash(6, name)
}

// Words spells any text as a name that needs no hash in a label. Different texts may give the same.
func Words(text string) string {
	name := strings.ToLower(strings.Join(words.FindAllString(text, -1), "-"))
	if name == "" || !isLetter(rune(name[0])) {
		return strings.TrimSuffix("x-"+name, "-")
	}
	return name
}
