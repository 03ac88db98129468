package load

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"davit.dev/davit/internal/dialect"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// maxFileSize holds several thousand clusters.
const maxFileSize = 4 << 20

// file is one input and what was found in it.
type file struct {
	path      string
	documents []*document
	// hcl is the text of a file that is evaluated with the others of its folder.
	hcl      []byte
	problems Problems
	notes    Problems
}

func (f *file) at(position dialect.Position) Place {
	if f.path == Stdin {
		return Place{File: "<stdin>", Position: position}
	}
	return Place{File: f.path, Position: position}
}

// resolve finds a path that the file names. For standard input that is relative to the working folder.
func (f *file) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.path), path)
}

// expand lists the files that the paths stand for, each once.
func expand(paths, extensions []string) (files []*file, problems Problems) {
	seen := map[string]bool{}
	add := func(path string) {
		key := path
		if path != Stdin {
			key = absolute(path)
		}
		if !seen[key] {
			seen[key] = true
			files = append(files, &file{path: path})
		}
	}
	var walk func(folder string)
	walk = func(folder string) {
		entries, err := os.ReadDir(folder)
		if err != nil {
			problems.add(Place{File: folder}, "%s", unreadable(err))
		}
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			switch {
			case strings.HasPrefix(entry.Name(), ".") || strings.HasSuffix(entry.Name(), ".tfvars.json"):
			case entry.IsDir():
				// A chart's templates are not YAML until Helm has rendered them.
				if _, err := os.Stat(filepath.Join(path, "Chart.yaml")); err != nil {
					walk(path)
				}
			case slices.Contains(extensions, extension(path)):
				add(path)
			}
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); path != Stdin && err == nil && info.IsDir() {
			walk(path)
		} else {
			add(path)
		}
	}
	return files, problems
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

func unreadable(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return "cannot be read: " + err.Error() + "; check the path and its permissions"
}

// text returns the file as UTF-8, or records why it cannot.
func (f *file) text(stdin io.Reader) ([]byte, bool) {
	data, err := readLimited(f.path, stdin)
	if err != nil {
		f.problems.add(f.at(dialect.Position{}), "%s", unreadable(err))
		return nil, false
	}
	if len(data) > maxFileSize {
		f.problems.add(f.at(dialect.Position{}), "is larger than the limit of %d MiB; split it into several files", maxFileSize>>20)
		return nil, false
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		f.problems.add(f.at(dialect.Position{Line: bytes.Count(text, []byte("\n")) + 1}), "is not UTF-8 text; save the file as UTF-8")
	}
	return text, err == nil
}

func readLimited(path string, stdin io.Reader) ([]byte, error) {
	if path == Stdin {
		return io.ReadAll(io.LimitReader(stdin, maxFileSize+1))
	}
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return io.ReadAll(io.LimitReader(opened, maxFileSize+1))
}
