package platformref_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/dialect/dialecttest"
	"davit.dev/davit/internal/dialect/platformref"
)

func TestEveryInputFieldChangesTheOutcome(t *testing.T) {
	others := map[string]any{
		"id": "other", "clusterName": "other", "region": "sa-east-1", "version": "1.33", "providerConfigName": "other",
		"principalArn": "arn:aws:iam::111122223333:role/other", "managementPolicies": []any{"Observe"}, "count": int64(4), "instanceType": "m7i.large",
		"url": "ssh://git@example.com/other", "name": "refs/tags/v1", "path": "/other", "interval": "1h", "timeout": "2m",
	}
	// With a clusterName, the id must have an effect of its own.
	base := minimal + "    clusterName: named\n"
	const otherConfig = "\n---\n{apiVersion: davit.dev/v1alpha1, kind: ProviderConfig, metadata: {name: other}}"
	before := dialecttest.Meaning(t, reader.Must(t, base))
	for _, field := range dialecttest.Fields(reflect.TypeFor[platformref.ClusterSpec]()) {
		if !field.Leaf {
			continue
		}
		t.Run(field.String(), func(t *testing.T) {
			other := others[field.Name()]
			if other == nil {
				t.Fatal("the test has no other value for this field; add one")
			}
			object := dialecttest.Object(t, base)
			dialecttest.Set(object, append([]string{"spec"}, field.Path...), other)
			if dialecttest.Meaning(t, reader.Must(t, dialecttest.JSON(t, object)+otherConfig)) == before {
				t.Errorf("%v changes nothing", other)
			}
		})
	}
}

// The schema's text has no indentation, so its fields are compared by name and number.
func TestTheTypesHaveUpstreamsFields(t *testing.T) {
	text, err := os.ReadFile(dialecttest.Upstream(t, "schemas/platform-ref-aws-cluster.txt"))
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
	for _, field := range dialecttest.Fields(reflect.TypeFor[struct {
		Spec   platformref.ClusterSpec `json:"spec"`
		Status platformref.Outputs     `json:"status"`
	}]()) {
		got = append(got, field.Name())
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestUpstreamsExamplesAreReadOrRefusedForACause(t *testing.T) {
	folder := dialecttest.Upstream(t, "corpus/platform-ref-aws")
	paths, err := filepath.Glob(filepath.Join(folder, "*cluster*.yaml"))
	if err != nil || len(paths) < 5 {
		t.Fatalf("got %v, %v", paths, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			set, err := reader.Read("", path, filepath.Join(folder, "provider-config.yaml"))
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
			dialecttest.WantSameWhenConverted(t, set)
		})
	}
}
