package source

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"

	"davit.dev/davit/internal/engine"
)

// maxDepth ends a walk through links that lead in a circle.
const maxDepth = 32

// Folder is a chart's files, read once so that what is installed is what was planned.
type Folder struct {
	// Version is the chart's own.
	Version string
	// Digest changes with the name or the content of any file that Helm would read.
	Digest string

	files []*archive.BufferedFile
	size  int64
}

// ReadFolder reads a chart, without the files that its .helmignore names.
func ReadFolder(folder fs.FS, version string) (*Folder, error) {
	if _, err := fs.Stat(folder, "Chart.yaml"); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("there is no Chart.yaml in it; name a chart's folder, or add repo")
	}
	text, err := fs.ReadFile(folder, ignore.HelmIgnore)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules, err := ignore.Parse(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	f := &Folder{}
	if err := f.read(folder, ".", rules, maxDepth); err != nil {
		return nil, err
	}
	loaded, err := f.Chart()
	if err != nil {
		return nil, err
	}
	var parts []string
	for _, file := range f.files {
		parts = append(parts, file.Name, string(file.Data))
	}
	f.Version, f.Digest = loaded.Metadata.Version, engine.Digest(parts...)
	return f, check(loaded, version)
}

// read follows links, as Helm does and fs.WalkDir does not.
func (f *Folder) read(folder fs.FS, dir string, rules *ignore.Rules, depth int) error {
	if depth == 0 {
		return fmt.Errorf("%s lies more than %d folders deep; remove the link that leads in a circle", dir, maxDepth)
	}
	entries, err := fs.ReadDir(folder, dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		info, err := fs.Stat(folder, name)
		switch {
		case err != nil:
		case entry.Name() == ".git" || rules.Ignore(name, info):
		case info.IsDir():
			err = f.read(folder, name, rules, depth-1)
		case !info.Mode().IsRegular() || f.size+info.Size() > maxSize:
			err = fmt.Errorf("%s is not a plain file, or takes the chart over %d MiB; list it in %s", name, maxSize>>20, ignore.HelmIgnore)
		default:
			var data []byte
			data, err = fs.ReadFile(folder, name)
			f.size += info.Size()
			f.files = append(f.files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(data, []byte("\ufeff"))})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Files returns the chart's files by their paths.
func (f *Folder) Files() map[string][]byte {
	files := make(map[string][]byte, len(f.files))
	for _, file := range f.files {
		files[file.Name] = file.Data
	}
	return files
}

// Chart returns a fresh chart, since Helm changes the one that it installs.
func (f *Folder) Chart() (*chart.Chart, error) { return loader.LoadFiles(f.files) }

// FromTemplate makes a chart of one template.
func FromTemplate(name, version, template string) *Folder {
	return &Folder{Version: version, files: []*archive.BufferedFile{
		{Name: "Chart.yaml", Data: fmt.Appendf(nil, "{apiVersion: v2, name: %q, version: %q}", name, version)},
		{Name: "templates/objects.yaml", Data: []byte(template)},
	}}
}
