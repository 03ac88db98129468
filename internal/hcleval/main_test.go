package hcleval_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/hcleval"
)

// module is a text in which resources of the type thing are wanted.
type module struct {
	text   string
	folder string
	inputs []hcleval.Input
	env    map[string]string
}

func (m module) evaluate() hcleval.Result {
	return hcleval.Evaluate(hcleval.Module{
		Folder: m.folder, Files: []hcleval.File{{Name: "main.tf", Text: []byte(m.text)}}, Inputs: m.inputs,
		Types: map[string]hcleval.Type{"thing": {Wanted: true}},
		Getenv: func(name string) (string, bool) {
			value, set := m.env[name]
			return value, set
		},
	})
}

// outcome spells the problems, or else the instances.
func (m module) outcome() string {
	result := m.evaluate()
	var lines []string
	for _, problem := range result.Problems {
		lines = append(lines, fmt.Sprintf("%d: %s", problem.Line, problem.Message))
	}
	for _, instance := range result.Instances {
		lines = append(lines, instance.Address+" "+spell(instance.Body))
	}
	return strings.Join(lines, "\n")
}

// valueOf spells an expression, evaluated after the module's text.
func (m module) valueOf(expression string) string {
	m.text += "\nresource thing probe {\nv = " + expression + "\n}\n"
	outcome := m.outcome()
	if _, value, found := strings.Cut(outcome, "thing.probe {v "); found {
		return strings.TrimSuffix(value, "}")
	}
	return outcome
}

func spell(n *yaml.Node) string {
	var parts []string
	for _, inner := range n.Content {
		parts = append(parts, spell(inner))
	}
	switch {
	case n.Kind == yaml.MappingNode:
		return "{" + strings.Join(parts, " ") + "}"
	case n.Kind == yaml.SequenceNode:
		return "[" + strings.Join(parts, " ") + "]"
	case n.Tag == hcleval.TagUnusable:
		return "!" + n.Value
	case n.Tag == hcleval.TagFile:
		return "file:" + n.Value
	}
	return n.Value
}

// want compares in full, or only the start if expected ends in three dots.
func want(t *testing.T, name, got, expected string) {
	t.Helper()
	if start, open := strings.CutSuffix(expected, "..."); got != expected && (!open || !strings.HasPrefix(got, start)) {
		t.Errorf("%.100s:\ngot  %.400s\nwant %s", name, got, expected)
	}
}

func write(t *testing.T, folder string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}
