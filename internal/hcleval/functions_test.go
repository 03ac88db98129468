package hcleval_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryDocumentedFunctionExistsAndCopesWithOddArguments(t *testing.T) {
	manual, err := os.ReadFile("../../docs/hcl.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(manual), "| Functions |")
	table, _, _ = strings.Cut(table, "\n\n")
	names := strings.Fields(strings.ReplaceAll(strings.Join(regexp.MustCompile("`.*`").FindAllString(table, -1), " "), "`", ""))
	if len(names) < 50 {
		t.Fatalf("found only %v", names)
	}
	folder := t.TempDir()
	write(t, folder, map[string]string{"a": "hunter2"})
	odd := []string{`null`, `"a"`, `-1`, `[]`, `[null, "a"]`, `toset([var.absent])`, `{ a = var.absent }`, `var.absent`, `file("a")`, `[file("a")]`}
	for _, name := range names {
		text := "resource thing a {\n"
		for _, first := range odd {
			text += "r {\nv = " + name + "(" + first + ")\n}\n"
			for _, second := range odd {
				text += "r {\nv = [" + name + "(" + first + ", " + second + "), " + name + "(" + first + ", " + second + ", " + second + ")]\n}\n"
			}
		}
		// The text of the file may only come out marked as such.
		got := regexp.MustCompile(`file:[^ ]*`).ReplaceAllString(module{text: text + "}", folder: folder}.outcome(), "")
		if bad := regexp.MustCompile(`^\d+: .*|unknown function|goroutine|panic|.{0,80}hunter2`).FindString(got); bad != "" {
			t.Errorf("%s: got %s", name, bad)
		}
	}
}
