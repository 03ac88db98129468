package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
)

// Place is a field in a file. All but File may be unknown.
type Place struct {
	File string
	dialect.Position
	Path v1alpha1.Path
}

// Where spells the place as editors read it.
func (p Place) Where() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Problem is a fault or a note, with its place. Its message gives the cause and the way out.
type Problem struct {
	Place
	Message string
}

func (p Problem) Error() string {
	if p.Path == "" {
		return p.Where() + ": " + p.Message
	}
	return p.Where() + ": " + string(p.Path) + ": " + p.Message
}

// Problems is all that is wrong with a run's files.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.Error()
	}
	return strings.Join(lines, "\n")
}

func (p *Problems) add(at Place, format string, args ...any) {
	*p = append(*p, Problem{at, fmt.Sprintf(format, args...)})
}

// sorted puts the problems in reading order, each once.
func (p Problems) sorted() Problems {
	slices.SortFunc(p, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column),
			cmp.Compare(a.Path, b.Path), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(p)
}
