package localplane

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// releaseServer serves each program as its own name, repeated. spoil may answer for the scheduler instead.
func releaseServer(t *testing.T, spoil http.HandlerFunc) (*httptest.Server, fetcher) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		dir, file := path.Split(r.URL.Path)
		program, isSum := strings.CutSuffix(file, ".sha256")
		content := strings.Repeat(program, 1000)
		switch {
		case dir != "/v1.34.3/bin/linux/arm64/":
			http.NotFound(w, r)
		case isSum:
			_, _ = fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(content)))
		case spoil != nil && program == scheduler:
			spoil(w, r)
		default:
			w.Header().Set("Content-Length", strconv.Itoa(len(content)))
			_, _ = io.WriteString(w, content)
		}
	}))
	t.Cleanup(server.Close)
	return server, officialRelease{baseURL: server.URL, os: "linux", arch: "arm64"}.fetch
}

func TestADownloadShowsProgressAndIsCached(t *testing.T) {
	server, fetch := releaseServer(t, nil)
	cache := t.TempDir()
	check(t, os.MkdirAll(filepath.Join(cache, "1.34.3.part", "bin", apiServer), 0o700)) // left by a killed run
	var said []string
	dir, err := cached(t.Context(), cache, "1.34.3", fetch, func(s string) { said = append(said, s) })
	check(t, err)
	content, err := os.ReadFile(filepath.Join(dir, scheduler))
	check(t, err)
	if string(content) != strings.Repeat(scheduler, 1000) {
		t.Error("the scheduler is not what was served")
	}
	if !slices.ContainsFunc(said, func(s string) bool { return strings.Contains(s, "kube-apiserver 1.34.3: 100%") }) {
		t.Errorf("progress was %q", said)
	}
	server.Close()
	if again, err := cached(t.Context(), cache, "1.34.3", fetch, nil); again != dir || err != nil {
		t.Errorf("from the cache: %q, %v", again, err)
	}
}

func TestABadDownloadLeavesNothing(t *testing.T) {
	for want, spoil := range map[string]http.HandlerFunc{
		"checksum": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "something else") },
		"404":      http.NotFound,
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
			_, _ = io.WriteString(w, "the first half")
		},
	} {
		t.Run(want, func(t *testing.T) {
			_, fetch := releaseServer(t, spoil)
			cache := t.TempDir()
			_, err := cached(t.Context(), cache, "1.34.3", fetch, func(string) {})
			if err == nil || !strings.Contains(strings.ReplaceAll(err.Error(), cache, ""), want) || !strings.Contains(err.Error(), binVariable) {
				t.Errorf("got %v", err)
			}
			left, err := os.ReadDir(cache)
			check(t, err)
			if len(left) != 1 || left[0].Name() != "1.34.3.lock" {
				t.Errorf("left %v", left)
			}
		})
	}
}

func TestVersionsResolveToKnownReleases(t *testing.T) {
	t.Setenv(binVariable, "")
	for want, release := range map[string]string{"": "1.34.3", "1.32": "1.32.3", "v1.33": "1.33.4", "1.33.1": "1.33.4", "1.33.9": "", "1.20": ""} {
		if got, err := Resolve(t.Context(), want); got != release || (err != nil) != (release == "") {
			t.Errorf("%q: got %q, %v", want, got, err)
		}
	}
}

func TestGivenProgramsReportTheirOwnVersion(t *testing.T) {
	t.Setenv(binVariable, installedPrograms(t))
	if got, err := Resolve(t.Context(), "1.32"); got != "1.34.3" || err != nil {
		t.Errorf("with newer programs: %q, %v", got, err)
	}
	if _, err := Programs(t.Context(), "1.35", nil); err == nil || !strings.Contains(err.Error(), "holds Kubernetes 1.34.3") {
		t.Errorf("with older programs: %v", err)
	}
	t.Setenv(binVariable, t.TempDir())
	if _, err := Programs(t.Context(), "", nil); err == nil || !strings.Contains(err.Error(), "has no kube-apiserver") {
		t.Errorf("with no programs: %v", err)
	}
}
