package load_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
	sigsyaml "sigs.k8s.io/yaml"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/load"
)

// head is five lines long, so what a test adds to it starts on line 6.
const head = "apiVersion: davit.dev/v1alpha1\nkind: Cluster\nmetadata: {name: prod}\nspec:\n  provider: eks\n"

func named(name string) string { return strings.Replace(head, "prod", name, 1) }

func fromText(text string) (load.Set, error) {
	return load.Load([]string{load.Stdin}, load.Options{Stdin: strings.NewReader(text), Validate: (*v1alpha1.Cluster).Validate})
}

func mustLoad(t *testing.T, text string) load.Cluster {
	t.Helper()
	set, err := fromText(text)
	if err != nil {
		t.Fatal(err)
	}
	return set.Clusters[0]
}

// fromFiles writes files into a new working folder, and loads the paths.
func fromFiles(t *testing.T, files map[string]string, dialects []*dialect.Dialect, paths ...string) (load.Set, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return load.Load(paths, load.Options{Dialects: dialects, Validate: (*v1alpha1.Cluster).Validate})
}

func names(set load.Set) (all []string) {
	for _, c := range set.Clusters {
		all = append(all, c.Cluster.Name)
	}
	return all
}

func TestAScalarsTextIsReadWhereAStringIsMeant(t *testing.T) {
	c := mustLoad(t, head+`  version: 1.30
  providerConfig: 007
  nodePools: [{name: 1e3, spot: yes, count: "3", labels: {a: true, b: 010, 5: no, c: 2024-01-02}}]
---
{apiVersion: davit.dev/v1alpha1, kind: ProviderConfig, metadata: {name: 007}, spec: {account: 012345678901}}
`)
	want := v1alpha1.NodePool{Name: "1e3", Spot: true, Count: new(int32(3)), Labels: map[string]string{"a": "true", "b": "010", "5": "no", "c": "2024-01-02"}}
	if spec := c.Cluster.Spec; spec.Version != "1.30" || c.Config.Spec.Account != "012345678901" || !reflect.DeepEqual(spec.NodePools[0], want) {
		t.Errorf("got %+v with %+v", spec, c.Config.Spec)
	}
}

func TestEveryFormOfAFileReadsTheSame(t *testing.T) {
	plain := head + "  version: 1.30\n  tags: {a: x/😀, b: z}\n  nodePools:\n    - {name: one, count: 2}\n    - {name: two, count: 2}\n"
	asJSON := `{"apiVersion":"davit.dev/v1alpha1","kind":"Cluster","metadata":{"name":"prod"},"spec":{"provider":"eks","version":1.30,` +
		"\n\t" + `"tags":{"a":"x\/\ud83d\ude00","b":"z"},"nodePools":[{"name":"one","count":2.0},{"name":"two","count":2}],"zones":null}}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	want := mustLoad(t, plain).Cluster
	for name, text := range map[string]string{
		"byte-order mark":  "\ufeff" + plain,
		"UTF-16":           utf16,
		"CRLF":             strings.ReplaceAll(plain, "\n", "\r\n"),
		"tabs in comments": "\t# first\n" + strings.ReplaceAll(plain, "\n", "\t# a\tb\n\t# alone\n\t\n"),
		"empty documents":  "---\n# nothing\n---\n" + plain + "...\n---\n",
		"merge keys":       head + "  version: 1.30\n  tags: {<<: [{a: x/😀}, {a: lost, b: lost}], b: z}\n  nodePools:\n    - &p {name: one, count: 2}\n    - {name: two, <<: *p}\n",
		"JSON":             asJSON,
		"JSON array":       "[" + asJSON + "]",
		"JSON stream":      `{"apiVersion":"v1","kind":"Namespace"}` + "\n" + asJSON,
		"items":            `{"items":[` + asJSON + `]}`,
		"List":             `{"apiVersion":"v1","kind":"List","items":[` + asJSON + `]}`,
		"from an API server": strings.Replace(plain, "{name: prod}", `{name: prod, uid: u, generation: 3, creationTimestamp: 2026-01-02T03:04:05Z}`, 1) +
			"status: {health: Ready}\n",
	} {
		t.Run(name, func(t *testing.T) {
			if got := mustLoad(t, text).Cluster; !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
		})
	}
}

func TestAnEmptyListIsNotAnAbsentOne(t *testing.T) {
	for text, paused := range map[string]bool{"": false, "  managementPolicies:\n": false, "  managementPolicies: []\n": true} {
		cluster := mustLoad(t, head+text).Cluster
		written, err := load.YAML(cluster)
		if err != nil {
			t.Fatal(err)
		}
		if again := mustLoad(t, string(written)).Cluster; cluster.Spec.ManagementPolicies.Paused() != paused || again.Spec.ManagementPolicies.Paused() != paused {
			t.Errorf("%q: want paused %v, also when written as\n%s", text, paused, written)
		}
	}
}

const chartHead = head + "  charts:\n    - name: app\n      chart: ./app\n      values: "

// Helm reads values with sigs.k8s.io/yaml, which makes it the witness.
func TestValuesMeanWhatTheyMeanToHelm(t *testing.T) {
	const values = `{a: 1.30, b: "1.30", c: yes, d: "yes", e: 010, f: 0x1F, g: 1_000, h: ~, i: 2024-01-02, j: 1e3, k: 9007199254740993,
        l: !!str 5, m: [off, {}, []], on: 1, 7: x, o: &o {p: 1}, q: {<<: *o, r: "<&>"}, s: 1:30, t: 08}`
	want, err := sigsyaml.YAMLToJSON([]byte(values))
	if err != nil {
		t.Fatal(err)
	}
	got := mustLoad(t, chartHead+values).Cluster.Spec.Charts[0].Values.Raw
	a, errA := engine.Canonical(got)
	b, errB := engine.Canonical(want)
	if a != b || errA != nil || errB != nil {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestWrittenYAMLReadsBackTheSame(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"yes", "1.30", "010", "null", "~", "<<", "=", "1:30", "\n", "\t", " ", "#", ": ", "- ", "a", "\r", "\u2028", "---", "'", `"`, "\x00", "é"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 1, 4).Draw(t, "pieces"), "")
		want := v1alpha1.ClusterSpec{Provider: "eks", PreInstallScript: text, Tags: map[string]string{text: text}}
		written, err := load.YAML(map[string]any{"apiVersion": v1alpha1.APIVersion, "kind": "Cluster", "metadata": map[string]string{"name": "a"}, "spec": want})
		if err != nil {
			t.Fatal(err)
		}
		var kubectl v1alpha1.Cluster
		set, err := fromText(string(written))
		if err = errors.Join(err, sigsyaml.Unmarshal(written, &kubectl)); err != nil {
			t.Fatalf("%v in\n%s", err, written)
		}
		if !reflect.DeepEqual(set.Clusters[0].Cluster.Spec, want) || !reflect.DeepEqual(kubectl.Spec, want) {
			t.Fatalf("%q was written as\n%s", text, written)
		}
	})
}

func TestAFolderIsReadWithoutHiddenFilesAndCharts(t *testing.T) {
	set, err := fromFiles(t, map[string]string{
		"all/b.yml": named("b"), "all/a.YAML": named("a"), "all/deep/c.yaml": named("c"), "all/notes.txt": "{{",
		"all/.git/x.yaml": "{{", "all/deep/app/Chart.yaml": "name: app", "all/deep/app/templates/t.yaml": "{{ end }}: {{",
		"all/other.yaml": "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {name: theirs}\nspec: {}\n---\nreplicas: 2\n",
	}, nil, "all", "./all/b.yml")
	if err != nil || !slices.Equal(names(set), []string{"a", "b", "c"}) {
		t.Fatalf("got %v, %v", names(set), err)
	}
	want := "all/other.yaml:1:1: skipped Cluster theirs (cluster.x-k8s.io/v1beta1), a kind that Davit does not read\n" +
		"all/other.yaml:6:1: skipped a document that has no kind"
	if set.Notes.Error() != want {
		t.Errorf("notes:\n%v", set.Notes)
	}
	folder, err := set.Clusters[2].Folder("./app")
	if err != nil {
		t.Fatal(err)
	}
	if text, err := fs.ReadFile(folder, "Chart.yaml"); string(text) != "name: app" {
		t.Errorf("a folder is not relative to its file: %q, %v", text, err)
	}
}

func TestReferencesPreferTheObjectsNamespace(t *testing.T) {
	config := func(meta, profile string) string {
		return "---\n{apiVersion: davit.dev/v1alpha1, kind: ProviderConfig, metadata: {" + meta + "}, spec: {profile: " + profile + "}}\n"
	}
	set, err := fromText(named("a, namespace: team") + "  providerConfig: aws\n  network: {pool: corp}\n---\n" + named("b") + "  providerConfig: aws\n" +
		config("name: aws", "shared") + config("name: aws, namespace: team", "own") + config("name: hub", "hub") +
		"---\n{apiVersion: davit.dev/v1alpha1, kind: NetworkPool, metadata: {name: corp}," +
		" spec: {cidr: 10.0.0.0/8, prefixLength: 16, home: {provider: eks, region: us-east-1, providerConfig: hub}}}\n")
	if err != nil {
		t.Fatal(err)
	}
	a, b := set.Clusters[0], set.Clusters[1]
	if a.Config.Spec.Profile != "own" || b.Config.Spec.Profile != "shared" || a.Pool.Name != "corp" || a.PoolConfig.Spec.Profile != "hub" || len(a.Uses) != 3 {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestSecretsAreReadOnlyWhenAskedForAndNeverQuoted(t *testing.T) {
	set, err := fromFiles(t, map[string]string{"in/token": "from file", "in/all.yaml": head + `---
apiVersion: v1
kind: Secret
metadata: {name: s}
data: {a: ZnJvbSBkYXRh, b: b3ZlcnJpZGRlbg==, bad: hunter2!}
stringData: {b: 0123, tagged: !hunter2 }
---
{apiVersion: v1, kind: Secret, metadata: {name: sealed}, data: {a: hunter2}, sops: {}}
`}, nil, "in/all.yaml")
	if err != nil || len(set.Objects) != 1 {
		t.Fatalf("got %v, %v", set.Objects, err)
	}
	t.Setenv("DAVIT_TEST_SECRET", "from env")
	for ref, want := range map[v1alpha1.SecretRef]string{
		{Name: "s", Key: "a"}:      "from data",
		{Name: "s", Key: "b"}:      "0123",
		{File: "token"}:            "from file",
		{Env: "DAVIT_TEST_SECRET"}: "from env",
		{Name: "s", Key: "bad"}:    "in/all.yaml:10:46: data[bad]: is not base64",
		{Name: "s", Key: "tagged"}: "in/all.yaml:11:23: stringData[tagged]: is not text",
		{Name: "s", Key: "c"}:      `in/all.yaml:7:1: the Secret has no key "c"`,
		{Name: "sealed", Key: "a"}: "in/all.yaml:13:78: sops: the Secret is encrypted",
		{Name: "t", Key: "a"}:      "the Secret t is not in the files",
		{File: "gone"}:             "in/gone cannot be read",
		{Env: "DAVIT_TEST_UNSET"}:  "the environment variable DAVIT_TEST_UNSET is not set",
	} {
		value, err := set.Clusters[0].Secrets(t.Context(), ref)
		if err == nil && string(value) != want || err != nil && (!strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%+v: got %q, %v; want %q", ref, value, err, want)
		}
	}
}
