// Package source gets charts from repositories, registries, archives and folders.
//
// It works in memory and from its arguments alone. Helm's own downloader would read the user's repositories,
// registry logins and plugins and write to their cache, none of which the operator may do for a tenant.
package source

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"davit.dev/davit/api/v1alpha1"
)

const (
	// maxSize is Helm's limit on an unpacked chart, and four times the largest public index.
	maxSize       = 100 << 20
	downloadLimit = 5 * time.Minute
)

// Login is a user's name and password. The zero Login is anonymous.
type Login struct{ Username, Password string }

// Name spells where a chart comes from.
func Name(c *v1alpha1.Chart) string {
	if c.Repo == "" {
		return c.Chart
	}
	return strings.TrimSuffix(c.Repo, "/") + "/" + c.Chart
}

// Versioned reports whether the source offers a choice of versions, as opposed to naming one chart.
func Versioned(c *v1alpha1.Chart) bool {
	name := Name(c)
	return c.Source() == v1alpha1.ChartFromRepo || c.Source() == v1alpha1.ChartFromOCI && !strings.Contains(name[strings.LastIndex(name, "/"):], ":")
}

// Satisfies reports whether a version is the wanted one, or within the wanted range. Nothing wanted allows all.
func Satisfies(version, wanted string) bool {
	// A range cannot tell builds of one version apart.
	if wanted == "" || wanted == version || strings.Contains(wanted, "+") {
		return wanted == "" || wanted == version
	}
	parsed, versionErr := semver.NewVersion(version)
	constraint, constraintErr := semver.NewConstraint(wanted)
	return versionErr == nil && constraintErr == nil && constraint.Check(parsed)
}

// choose returns the index of the wanted version, or else of the highest in the wanted range.
// As in Helm, a pre-release is chosen only when asked for.
func choose(versions []string, wanted string) (int, error) {
	best, within := -1, wanted
	if wanted == "" {
		within = "*"
	}
	var highest *semver.Version
	for i, version := range versions {
		if version == wanted {
			return i, nil
		}
		if parsed, err := semver.NewVersion(version); err == nil && (highest == nil || parsed.GreaterThan(highest)) && Satisfies(version, within) {
			best, highest = i, parsed
		}
	}
	if best < 0 {
		return 0, fmt.Errorf("it has no version %s; choose one that it has, such as %s", within, strings.Join(versions[:min(len(versions), 3)], ", "))
	}
	return best, nil
}

// Download gets a chart that is not in a folder.
func Download(ctx context.Context, c *v1alpha1.Chart, login Login) (*chart.Chart, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadLimit)
	defer cancel()
	var data []byte
	var err error
	switch c.Source() {
	case v1alpha1.ChartFromOCI:
		data, err = fromRegistry(ctx, Name(c), c.Version, login)
	case v1alpha1.ChartFromRepo:
		data, err = fromRepository(ctx, c.Repo, c.Chart, c.Version, login)
	default:
		data, err = get(ctx, c.Chart, login)
	}
	var loaded *chart.Chart
	if err == nil {
		loaded, err = loader.LoadArchive(bytes.NewReader(data))
	}
	if err == nil {
		err = check(loaded, c.Version)
	}
	if err != nil {
		return nil, fmt.Errorf("getting chart %s: %w", Name(c), err)
	}
	dropOpenSchemas(loaded)
	return loaded, nil
}

// check refuses a chart that would not give the release that was asked for.
func check(c *chart.Chart, version string) error {
	if !Satisfies(c.Metadata.Version, version) {
		return fmt.Errorf("it has version %s, not %s; change or remove version", c.Metadata.Version, version)
	}
	if c.Metadata.Type == "library" {
		return fmt.Errorf("%s is a library, which cannot be installed; name a chart that uses it", c.Name())
	}
	present := map[string]bool{}
	for _, dependency := range c.Dependencies() {
		present[dependency.Name()] = true
	}
	for _, dependency := range c.Metadata.Dependencies {
		if !present[dependency.Name] {
			return fmt.Errorf("it needs %s, which is not in its charts folder; run helm dependency build there", dependency.Name)
		}
	}
	return nil
}

func readAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if len(data) > maxSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxSize>>20)
	}
	return data, err
}
