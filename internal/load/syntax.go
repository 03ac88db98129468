package load

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/dialect"
)

const (
	maxDepth = 100
	// maxItems bounds the time that parsing takes, which the size alone does not: a value can be two bytes long.
	maxItems = 500_000
	// maxExpansion bounds what aliases add to one file, with each value counted as its text and valueCost.
	maxExpansion = 16 << 20
	valueCost    = 16
)

var tooDeep = fmt.Sprintf("is nested deeper than the limit of %d levels; flatten it", maxDepth)

// parse returns the documents of a YAML or JSON text, up to the first fault.
func parse(text []byte, mustBeJSON bool) ([]*yaml.Node, *dialect.SyntaxError) {
	items := 0
	for _, start := range []string{"\n", ",", "[", "{", "- "} {
		items += bytes.Count(text, []byte(start))
	}
	if items > maxItems {
		return nil, &dialect.SyntaxError{Message: fmt.Sprintf("has more than the limit of %d lines and items; split it into several files", maxItems)}
	}
	// YAML parsers refuse some JSON: surrogate pairs, and values that follow each other without "---".
	if start := bytes.TrimSpace(text); mustBeJSON || bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("[")) {
		if roots, fault := parseJSON(text); fault == nil || mustBeJSON {
			return roots, fault
		}
	}
	// YAML allows a tab before a comment and on an empty line, and the parser does not.
	if bytes.IndexByte(text, '\t') >= 0 {
		text = tabbedComment.ReplaceAll(text, []byte("$1"))
	}
	var roots []*yaml.Node
	limits := meter{anchors: map[*yaml.Node]extent{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return roots, explain(err, text)
		}
		for _, root := range document.Content {
			if limits.measure(root, 1); limits.fault != nil {
				return roots, limits.fault
			}
			roots = append(roots, root)
		}
	}
}

var (
	tabbedComment = regexp.MustCompile(`(?m)^\t[ \t]*(#|\r?$)`)
	yamlError     = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// strays are what editors and web pages leave in a file, and the parser's own words do not name.
var strays = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`^ *\t`), "the line is indented with a tab; indent with spaces"},
	{regexp.MustCompile(`^[^#"']*\x{a0}`), "the line has a no-break space; replace it with an ordinary one"},
	{regexp.MustCompile("^```"), "the line is a Markdown fence; remove it"},
}

// explain rewords the parser's error. It never quotes the text, which may be a secret.
func explain(err error, text []byte) *dialect.SyntaxError {
	fault := &dialect.SyntaxError{Position: dialect.Position{Line: 1}}
	cause := err.Error()
	if parts := yamlError.FindStringSubmatch(cause); parts != nil {
		cause = parts[2]
		if line, err := strconv.Atoi(parts[1]); err == nil {
			fault.Line = line
		}
	}
	lineOf := func(offset int) int { return bytes.Count(text[:max(offset, 0)], []byte("\n")) + 1 }
	remedy := "check the indentation, quotes and brackets from this line on"
	if anchor := unknownAnchor.FindStringSubmatch(cause); anchor != nil {
		fault.Line = lineOf(bytes.Index(text, []byte("*"+anchor[1])))
		cause, remedy = "an alias has no anchor", "define the anchor before it, or quote a value that starts with *"
	} else if strings.HasPrefix(cause, "exceeded max depth") {
		fault.Message = tooDeep
		return fault
	} else if strings.HasPrefix(cause, "control characters") {
		fault.Line = lineOf(bytes.IndexFunc(text, func(r rune) bool {
			return r < ' ' && !strings.ContainsRune("\t\r\n", r) || r >= 0x7f && r < 0xa0
		}))
		remedy = "remove them, and save the file as UTF-8"
	}
	// The parser often names the line before or after the one with the stray character.
	lines := bytes.SplitN(text, []byte("\n"), fault.Line+2)
	for _, line := range []int{fault.Line, fault.Line + 1, fault.Line - 1} {
		for _, stray := range strays {
			if line >= 1 && line <= len(lines) && stray.pattern.Match(lines[line-1]) {
				fault.Line, fault.Message = line, "is not valid YAML: "+stray.message
				return fault
			}
		}
	}
	fault.Message = "is not valid YAML: " + cause + "; " + remedy
	return fault
}

// extent is the size and depth of a node with its aliases expanded.
type extent struct{ size, depth int }

// meter applies the limits without expanding anything, so whatever walks a document later needs no guard.
type meter struct {
	// anchors holds the anchored nodes that have been measured to their end.
	anchors  map[*yaml.Node]extent
	expanded int
	fault    *dialect.SyntaxError
}

func (m *meter) measure(n *yaml.Node, level int) extent {
	fail := func(message string) { m.fault = &dialect.SyntaxError{Position: positionOf(n), Message: message} }
	own := extent{len(n.Value) + valueCost, 1}
	if n.Kind == yaml.AliasNode {
		var ended bool
		own, ended = m.anchors[n.Alias]
		if m.expanded += own.size; !ended {
			fail("an alias lies inside its own anchor; move it out")
		} else if m.expanded > maxExpansion {
			fail(fmt.Sprintf("aliases expand past the limit of %d MiB; use fewer aliases, or split the file", maxExpansion>>20))
		}
	}
	if level+own.depth-1 > maxDepth {
		fail(tooDeep)
	}
	for _, child := range n.Content {
		if m.fault != nil {
			break
		}
		inner := m.measure(child, level+1)
		own = extent{own.size + inner.size, max(own.depth, inner.depth+1)}
	}
	if n.Anchor != "" {
		m.anchors[n] = own
	}
	return own
}
