// Package ui renders plans, progress and status. Text from files and clouds passes through Clean on its way out.
package ui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"golang.org/x/term"
	"golang.org/x/text/width"
)

const (
	defaultWidth  = 80
	defaultHeight = 24
	// maxWidth keeps lines readable on a wide screen.
	maxWidth = 120
)

// Screen is somewhere to write, which may be a terminal.
type Screen struct {
	io.Writer
	Colour bool
	// Size gives a terminal's columns and rows as they are now. It is nil for anything that cannot be redrawn.
	Size func() (columns, rows int)
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// NewScreen finds out what w can show.
func NewScreen(w io.Writer) Screen {
	if !IsTerminal(w) || os.Getenv("TERM") == "dumb" {
		return Screen{Writer: w}
	}
	return Screen{Writer: w, Colour: os.Getenv("NO_COLOR") == "", Size: func() (int, int) {
		columns, rows, err := term.GetSize(int(w.(*os.File).Fd()))
		if err != nil || columns <= 0 || rows <= 0 {
			return defaultWidth, defaultHeight
		}
		return columns, rows
	}}
}

// Say writes a line.
func (s Screen) Say(format string, args ...any) {
	// There is nowhere to report that a message could not be written.
	_, _ = io.WriteString(s, cleanLines(fmt.Sprintf(format, args...))+"\n")
}

// Error writes an error. It is not wrapped, so that it can be searched for and its commands copied.
func (s Screen) Error(err error) {
	text := strings.ReplaceAll(cleanLines(err.Error()), "\n", "\n  ")
	_, _ = io.WriteString(s, s.paint(alarm, "Error:")+" "+text+"\n")
}

// tone is the parameter of an ANSI colour sequence.
type tone string

const (
	plain  tone = ""
	bold   tone = "1"
	faint  tone = "2"
	green  tone = "32"
	yellow tone = "33"
	red    tone = "31"
	alarm  tone = "1;31"
)

func (s Screen) paint(t tone, text string) string {
	if !s.Colour || t == plain {
		return text
	}
	return "\x1b[" + string(t) + "m" + text + "\x1b[0m"
}

// page collects wrapped lines, to be written in one piece.
type page struct {
	screen Screen
	width  int
	text   strings.Builder
}

func (s Screen) page() *page {
	p := &page{screen: s, width: defaultWidth}
	if s.Size != nil {
		columns, _ := s.Size()
		p.width = min(columns, maxWidth)
	}
	return p
}

// line adds text after a lead, and continues it below, clear of the lead.
func (p *page) line(t tone, lead, text string) {
	for i, part := range wrap(Clean(text), max(p.width-columns(lead), 10)) {
		if i == 1 {
			lead = strings.Repeat(" ", columns(lead))
		}
		p.text.WriteString(p.screen.paint(t, lead+part) + "\n")
	}
}

func (p *page) blank() { p.text.WriteByte('\n') }

func (p *page) flush() error {
	_, err := io.WriteString(p.screen, p.text.String())
	return err
}

// hidden reports whether a character could move the cursor, or reorder or hide text.
func hidden(r rune) bool { return !unicode.IsGraphic(r) }

// Clean spells out control characters, line breaks among them, so that text cannot pose as Davit's own output.
func Clean(text string) string {
	var clean strings.Builder
	for _, r := range text {
		if hidden(r) {
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			clean.WriteRune(r)
		}
	}
	return clean.String()
}

func cleanLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Clean(line)
	}
	return strings.Join(lines, "\n")
}

func runeColumns(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.Is(unicode.Mn, r):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}

func columns(text string) (n int) {
	for _, r := range text {
		n += runeColumns(r)
	}
	return n
}

// fitting returns how many bytes of text fit into limit columns.
func fitting(text string, limit int) int {
	for i, r := range text {
		if limit -= runeColumns(r); limit < 0 {
			return i
		}
	}
	return len(text)
}

func wrap(text string, limit int) (lines []string) {
	for {
		end := fitting(text, limit)
		if end == len(text) {
			return append(lines, text)
		}
		next := end
		if space := strings.LastIndexByte(text[:end+1], ' '); space > 0 {
			end, next = space, space+1
		}
		lines, text = append(lines, text[:end]), text[next:]
	}
}

func truncate(text string, limit int) string {
	if fitting(text, limit) == len(text) {
		return text
	}
	return text[:fitting(text, limit-1)] + "…"
}

// Count spells a number of things.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// JSON writes a value for programs. It escapes the control characters that JSON itself lets through.
func JSON(w io.Writer, value any) error {
	var data, escaped bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range data.String() {
		if r == '\n' || !hidden(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	_, err := escaped.WriteTo(w)
	return err
}
