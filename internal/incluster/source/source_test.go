package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/sim/charts"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func repository() *charts.Repository {
	repo := charts.New()
	for _, version := range []string{"1.2.0", "1.10.0", "1.9.0+build.1", "2.0.0-rc.1"} {
		repo.Add("app", version, map[string]string{})
	}
	return repo
}

// outcome is a chart's version, or why there is none.
func outcome(t *testing.T, c v1alpha1.Chart, login Login) string {
	loaded, err := Download(t.Context(), &c, login)
	if err != nil {
		return err.Error()
	}
	return "version " + loaded.Metadata.Version + "."
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}

func TestVersionsAreChosenAsHelmDoes(t *testing.T) {
	server := serve(t, repository().ServeHTTP)
	for _, repo := range []string{charts.RepositoryURL(server) + "/", charts.RegistryURL(server)} {
		for version, want := range map[string]string{
			"":              "version 1.10.0.",
			"1.2.0":         "version 1.2.0.",
			"v1.2.0":        "version 1.2.0.",
			"<1.10":         "version 1.9.0+build.1.",
			"1.9.0+build.1": "version 1.9.0+build.1.",
			"1.9.0+build.2": "it has no version 1.9.0+build.2",
			"2.0.0-rc.1":    "version 2.0.0-rc.1.",
			"3.x":           "it has no version 3.x",
		} {
			expect(t, outcome(t, v1alpha1.Chart{Repo: repo, Chart: "app", Version: version}, Login{}), want)
		}
	}
	for _, address := range []string{server + "/charts/app/1.2.0/chart.tgz", charts.RegistryURL(server) + "/app:1.2.0"} {
		expect(t, outcome(t, v1alpha1.Chart{Chart: address}, Login{}), "version 1.2.0.")
		expect(t, outcome(t, v1alpha1.Chart{Chart: address, Version: "1.10.0"}, Login{}), "it has version 1.2.0, not 1.10.0")
	}
	expect(t, outcome(t, v1alpha1.Chart{Repo: charts.RepositoryURL(server), Chart: "podinf"}, Login{}), "did you mean podinfo?")
	expect(t, outcome(t, v1alpha1.Chart{Repo: server, Chart: "app"}, Login{}), "404 Not Found; check the URL")
}

func TestOnlyTheGivenLoginIsUsed(t *testing.T) {
	repo := repository()
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if username, password, _ := r.BasicAuth(); username != "ci" || password != "hush" {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		repo.ServeHTTP(w, r)
	})
	// The user is logged in to this registry, as ci:hush.
	home := t.TempDir()
	write(t, home, "config.json", fmt.Sprintf(`{"auths":{%q:{"auth":"Y2k6aHVzaA=="}}}`, strings.TrimPrefix(server, "http://")))
	t.Setenv("DOCKER_CONFIG", home)
	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(home, "config.json"))

	for repo, refusal := range map[string]string{charts.RepositoryURL(server): "check the chart's credentials", charts.RegistryURL(server): "credential"} {
		expect(t, outcome(t, v1alpha1.Chart{Repo: repo, Chart: "app"}, Login{"ci", "hush"}), "version 1.10.0.")
		expect(t, outcome(t, v1alpha1.Chart{Repo: repo, Chart: "app"}, Login{}), refusal)
	}
}

func TestIndexThatPointsElsewhere(t *testing.T) {
	repo := repository()
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the repository's login was sent to another server")
		}
		repo.ServeHTTP(w, r)
	})
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `entries: {app: [{version: 1.2.0, urls: [%q]}, {version: 1.10.0, urls: [%q], digest: %q}]}`,
			elsewhere+"/charts/app/1.2.0/chart.tgz", elsewhere+"/charts/app/1.10.0/chart.tgz", strings.Repeat("0", 64))
	})
	expect(t, outcome(t, v1alpha1.Chart{Repo: server, Chart: "app", Version: "1.2.0"}, Login{"ci", "hush"}), "version 1.2.0.")
	expect(t, outcome(t, v1alpha1.Chart{Repo: server, Chart: "app"}, Login{}), "does not have the digest that the index gives")
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestFolderDigestFollowsWhatHelmReads(t *testing.T) {
	dir, shared := t.TempDir(), t.TempDir()
	read := func() string {
		folder, err := ReadFolder(os.DirFS(dir), "")
		if err != nil {
			return err.Error()
		}
		return folder.Digest
	}
	expect(t, read(), "there is no Chart.yaml")
	write(t, dir, "Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: common}]}")
	expect(t, read(), "it needs common")

	write(t, dir, ".helmignore", "*.swp")
	write(t, shared, "common/Chart.yaml", "{apiVersion: v2, name: common, version: 1.0.0}")
	if err := os.Symlink(shared, filepath.Join(dir, "charts")); err != nil {
		t.Fatal(err)
	}
	before := read()
	write(t, dir, "values.swp", "ignored")
	expect(t, read(), before)
	write(t, shared, "common/values.yaml", "a: b")
	if read() == before {
		t.Error("a new file in a linked subchart left the digest as it was")
	}
}
