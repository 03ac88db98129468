package platformref_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/internal/dialect/platformref"
)

// walk visits every field of a struct, by its JSON path.
func walk(t reflect.Type, path []string, visit func(path []string, leaf bool)) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner, below := field.Type, append(slices.Clone(path), name)
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if visit(below, inner.Kind() != reflect.Struct); inner.Kind() == reflect.Struct {
			walk(inner, below, visit)
		}
	}
}

func TestEveryInputFieldChangesTheOutcome(t *testing.T) {
	others := map[string]any{
		"id": "other", "clusterName": "other", "region": "sa-east-1", "version": "1.33", "providerConfigName": "other",
		"principalArn": "arn:aws:iam::111122223333:role/other", "managementPolicies": []any{"Observe"}, "count": int64(4), "instanceType": "m7i.large",
		"url": "ssh://git@example.com/other", "name": "refs/tags/v1", "path": "/other", "interval": "1h", "timeout": "2m",
	}
	// With a clusterName, the id must have an effect of its own.
	base := minimal + "    clusterName: named\n"
	const otherConfig = "\n---\n{apiVersion: davit.dev/v1alpha1, kind: ProviderConfig, metadata: {name: other}}"
	before := mustRead(t, base).Cluster
	walk(reflect.TypeFor[platformref.ClusterSpec](), []string{"spec"}, func(path []string, leaf bool) {
		if !leaf {
			return
		}
		t.Run(strings.Join(path, "."), func(t *testing.T) {
			other := others[path[len(path)-1]]
			if other == nil {
				t.Fatal("the test has no other value for this field; add one")
			}
			var object map[string]any
			if err := yaml.Unmarshal([]byte(base), &object); err != nil {
				t.Fatal(err)
			}
			if err := unstructured.SetNestedField(object, other, path...); err != nil {
				t.Fatal(err)
			}
			text, err := json.Marshal(object)
			if err != nil {
				t.Fatal(err)
			}
			// Labels and annotations reach no cloud, so they do not count.
			if after := mustRead(t, string(text)+otherConfig).Cluster; after.Name == before.Name && reflect.DeepEqual(after.Spec, before.Spec) {
				t.Errorf("%v changes nothing", other)
			}
		})
	})
}

// upstream finds a file of upstream's, which this repository does not hold.
func upstream(t *testing.T, path string) string {
	t.Helper()
	if os.Getenv("DAVIT_SHARED") == "" {
		t.Skip("DAVIT_SHARED does not name the folder with upstream's schema and examples")
	}
	return filepath.Join(os.Getenv("DAVIT_SHARED"), path)
}

// The schema's text has no indentation, so its fields are compared by name and number.
func TestTheTypesHaveUpstreamsFields(t *testing.T) {
	text, err := os.ReadFile(upstream(t, "schemas/platform-ref-aws-cluster.txt"))
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, match := range regexp.MustCompile(`(?m)^ *(\w+):\n *(?:type|description|default): `).FindAllStringSubmatch(string(text), -1) {
		if name := match[1]; name != "items" && name != "openAPIV3Schema" {
			want = append(want, name)
		}
	}
	var got []string
	walk(reflect.TypeFor[struct {
		Spec   platformref.ClusterSpec `json:"spec"`
		Status platformref.Outputs     `json:"status"`
	}](), nil, func(path []string, _ bool) { got = append(got, path[len(path)-1]) })
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestUpstreamsExamplesAreReadOrRefusedForACause(t *testing.T) {
	folder := upstream(t, "corpus/platform-ref-aws")
	paths, err := filepath.Glob(filepath.Join(folder, "*cluster*.yaml"))
	if err != nil || len(paths) < 5 {
		t.Fatalf("got %v, %v", paths, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			set, err := read("", path, filepath.Join(folder, "provider-config.yaml"))
			if strings.HasPrefix(filepath.Base(path), "v0.9.0") {
				if err == nil || !regexp.MustCompile(`^.*:11:5: .*"1.27" is not among.*\n.*:15:7: .* is a placeholder.*$`).MatchString(err.Error()) {
					t.Errorf("got %v", err)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			c := set.Clusters[0]
			if spec := c.Cluster.Spec; c.Cluster.Name != "platform-ref-aws" || spec.Region != "us-west-2" || *spec.NodePools[0].Count != 3 ||
				spec.NodePools[0].InstanceTypes[0] != "t3.small" || c.Config.Spec.Credentials.Name != "aws-creds" {
				t.Errorf("got %+v with %+v", c.Cluster, c.Config.Spec)
			}
			wantSameWhenConverted(t, set)
		})
	}
}
