// Package charts serves small stand-ins for Davit's built-in charts, and the charts that a test adds,
// both as a Helm repository and as an OCI registry.
//
// A stand-in takes the values that Davit passes to the real chart, and is served at any version asked for.
// An index cannot list every version, so DAVIT_CHART_MIRROR points at the registry.
package charts

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// The paths under which a Repository answers.
const (
	RepositoryPath = "/charts/"
	RegistryPath   = "/v2/"
)

// RepositoryURL is the Helm repository of a server at an http URL.
func RepositoryURL(server string) string { return server + "/charts" }

// RegistryURL is the OCI repository of a server at an http URL.
func RegistryURL(server string) string {
	return "oci://" + strings.TrimPrefix(server, "http://") + "/charts"
}

var versionPattern = regexp.MustCompile(`^v?\d+\.\d+\.\d+([-+].+)?$`)

// Repository is an http.Handler. It is safe for concurrent use.
type Repository struct {
	mux      *http.ServeMux
	requests atomic.Int64

	mu       sync.Mutex
	versions map[string][]string
	added    map[[2]string]map[string]string
	blobs    map[string][]byte
}

// New returns a repository that holds the stand-ins.
func New() *Repository {
	r := &Repository{mux: http.NewServeMux(), versions: maps.Clone(listed), added: map[[2]string]map[string]string{}, blobs: map[string][]byte{}}
	r.route("/charts/index.yaml", "application/yaml", r.index)
	r.route("/charts/{name}/{version}/chart.tgz", "application/gzip", r.archive)
	r.route("/v2/{$}", "application/json", func(*http.Request) ([]byte, error) { return []byte("{}"), nil })
	r.route("/v2/charts/{name}/tags/list", "application/json", r.tags)
	r.route("/v2/charts/{name}/manifests/{version}", manifestType, r.manifest)
	r.route("/v2/charts/{name}/blobs/{version}", "application/octet-stream", r.blob)
	return r
}

// Add publishes one version of a chart, from its files but for Chart.yaml.
func (r *Repository) Add(name, version string, files map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.versions[name] = append([]string{version}, r.versions[name]...)
	r.added[[2]string{name, version}] = files
}

// Requests counts the requests so far.
func (r *Repository) Requests() int { return int(r.requests.Load()) }

func (r *Repository) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.requests.Add(1)
	r.mux.ServeHTTP(w, request)
}

func (r *Repository) route(pattern, contentType string, answer func(*http.Request) ([]byte, error)) {
	r.mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		body, err := answer(request)
		r.mu.Unlock()
		switch {
		case errors.Is(err, fs.ErrNotExist):
			http.NotFound(w, request)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", contentType)
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
			w.Header().Set("Docker-Content-Digest", digest(body))
			_, _ = w.Write(body) // It fails only if the client has gone.
		}
	})
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func (r *Repository) index(*http.Request) ([]byte, error) {
	entries := map[string][]any{}
	for name, versions := range r.versions {
		for _, version := range versions {
			entries[name] = append(entries[name], map[string]any{
				"apiVersion": "v2", "name": name, "version": version, "urls": []string{name + "/" + version + "/chart.tgz"},
			})
		}
	}
	return json.Marshal(map[string]any{"apiVersion": "v1", "entries": entries})
}

func (r *Repository) archive(request *http.Request) ([]byte, error) {
	name, version := chartOf(request)
	files, ok := r.added[[2]string{name, version}]
	if !ok {
		if listed[name] == nil || !versionPattern.MatchString(version) {
			return nil, fs.ErrNotExist
		}
		var err error
		if files, err = standIn(name); err != nil {
			return nil, err
		}
	}
	return pack(name, version, files)
}

func chartOf(request *http.Request) (name, version string) {
	return request.PathValue("name"), strings.ReplaceAll(request.PathValue("version"), "_", "+")
}

func (r *Repository) tags(request *http.Request) ([]byte, error) {
	name := request.PathValue("name")
	var tags []string
	for _, version := range r.versions[name] {
		tags = append(tags, strings.ReplaceAll(version, "+", "_"))
	}
	if tags == nil {
		return nil, fs.ErrNotExist
	}
	return json.Marshal(map[string]any{"name": "charts/" + name, "tags": tags})
}

const manifestType = "application/vnd.oci.image.manifest.v1+json"

func (r *Repository) manifest(request *http.Request) ([]byte, error) {
	if known, err := r.blob(request); err == nil {
		return known, nil
	}
	archive, err := r.archive(request)
	if err != nil {
		return nil, err
	}
	store := func(mediaType string, data []byte) map[string]any {
		r.blobs[digest(data)] = data
		return map[string]any{"mediaType": mediaType, "digest": digest(data), "size": len(data)}
	}
	manifest, err := json.Marshal(map[string]any{
		"schemaVersion": 2, "mediaType": manifestType,
		"config": store("application/vnd.cncf.helm.config.v1+json", []byte(metadata(chartOf(request)))),
		"layers": []any{store("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)},
	})
	store(manifestType, manifest)
	return manifest, err
}

func (r *Repository) blob(request *http.Request) ([]byte, error) {
	if data, ok := r.blobs[request.PathValue("version")]; ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}
