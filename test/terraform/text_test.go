package terraform

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/api/v1alpha1"
)

var (
	anyText = []string{"${", "%{", "$", "%", "{", "}", "$${", "%%{", `"`, "'", `\`, `\n`, `\u0024`, "\n", "\t", "\r", " ", "#", "//", "/*", "~", "<<EOT", "é", "世", "😀", "\u2028", "a", "7", "for", "null", "var.x"}
	// tagText is what each cloud takes in a tag's value. Keys get a letter first.
	tagText   = map[string][]string{"eks": {"a", "7", " ", "é", ".", ":", "/", "=", "+", "-", "@", "_"}, "aks": anyText, "gke": {"a", "7", "-", "_"}}
	nameParts = []string{"a-b", "a_b", "a.b", "A-b", "a--b", "a__b", "ab", "1a", "x-1a", "7", "for", "null", "count", "main", "nodes"}
	poolKinds = map[string][2]string{
		"eks": {"aws_eks_node_group", "labels"}, "aks": {"azurerm_kubernetes_cluster_node_pool", "node_labels"}, "gke": {"google_container_node_pool", "labels"},
	}
)

func draw(r *rand.Rand, pieces []string) (text string) {
	for range r.IntN(7) {
		text += pieces[r.IntN(len(pieces))]
	}
	return text
}

func randomCluster(r *rand.Rand, cloud string, n int) (*v1alpha1.Cluster, map[string]string) {
	c := &v1alpha1.Cluster{Spec: v1alpha1.ClusterSpec{Provider: cloud, Region: regions[cloud], Tags: map[string]string{}}}
	c.APIVersion, c.Kind, c.Name = "davit.dev/v1alpha1", "Cluster", fmt.Sprintf("%s%d", cloud, n)
	for i := range 3 {
		c.Spec.Tags[fmt.Sprintf("k%s%d", draw(r, tagText["gke"]), i)] = draw(r, tagText[cloud])
	}
	for _, i := range r.Perm(len(nameParts))[:6] {
		labels := map[string]string{nameParts[r.IntN(len(nameParts))]: nameParts[r.IntN(len(nameParts))], "example.com/" + nameParts[i]: "true"}
		c.Spec.NodePools = append(c.Spec.NodePools, v1alpha1.NodePool{Name: nameParts[i], Labels: labels})
	}
	values := map[string]string{}
	for range 20 {
		values["k"+draw(r, anyText)+"k"] = draw(r, anyText)
		values[nameParts[r.IntN(len(nameParts))]] = draw(r, anyText)
	}
	raw, _ := json.Marshal(values)
	c.Spec.Charts = []v1alpha1.Chart{{Name: "app", Chart: "app", Repo: "https://charts.example.com", Values: &runtime.RawExtension{Raw: raw}}}
	return c, values
}

// attributes finds those of a name in a block and all below it.
func attributes(body *hclsyntax.Body, name string) (found []hclsyntax.Expression) {
	if attribute := body.Attributes[name]; attribute != nil {
		found = append(found, attribute.Expr)
	}
	for _, block := range body.Blocks {
		found = append(found, attributes(block.Body, name)...)
	}
	return found
}

// evaluate reads a map of strings. It knows no variable, so text that became an expression fails.
func evaluate(t *testing.T, expression hclsyntax.Expression) (entries map[string]string) {
	t.Helper()
	if list, ok := expression.(*hclsyntax.TupleConsExpr); ok {
		expression = list.Exprs[0]
	}
	value, diagnostics := expression.Value(&hcl.EvalContext{Functions: map[string]function.Function{"yamlencode": stdlib.JSONEncodeFunc}})
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	data, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	if check(t, err); value.Type() == cty.String {
		data = []byte(value.AsString())
	}
	check(t, json.Unmarshal(data, &entries))
	return entries
}

func TestAnyNamesLabelsAndTagsParseBackToTheSameText(t *testing.T) {
	r, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	var file strings.Builder
	wanted := map[*v1alpha1.Cluster]map[string]string{}
	for n := range 150 {
		c, values := randomCluster(r, clouds[n%len(clouds)], n)
		check(t, json.NewEncoder(&file).Encode(c))
		wanted[c] = values
	}
	export(t, 0, file.String(), dir)
	tofu{TB: t, dir: dir}.run("fmt", "-check", "-diff", "-recursive")

	for c, values := range wanted {
		path := filepath.Join(dir, c.Name, "main.tf")
		parsed, diagnostics := hclsyntax.ParseConfig([]byte(read(t, path)), path, hcl.InitialPos)
		if diagnostics.HasErrors() {
			t.Fatal(diagnostics)
		}
		includes := func(what string, got, want map[string]string) {
			for key, value := range want {
				if text, ok := got[key]; !ok || text != value {
					t.Errorf("%s: %s: %q is %q, want %q", c.Name, what, key, text, value)
				}
			}
		}
		body := parsed.Body.(*hclsyntax.Body)
		includes("values", evaluate(t, attributes(body, "values")[len(attributes(body, "values"))-1]), values)
		addresses, pools := map[string]bool{}, map[string]map[string]string{}
		for _, block := range body.Blocks {
			address := fmt.Sprint(block.Type, block.Labels)
			if addresses[address] || len(block.Labels) == 2 && !hclsyntax.ValidIdentifier(block.Labels[1]) {
				t.Errorf("%s: %s is there twice, or is no legal name", c.Name, address)
			}
			if addresses[address] = true; block.Type == "locals" {
				includes("tags", evaluate(t, block.Body.Attributes["tags"].Expr), c.Spec.Tags)
			}
			// AKS keeps its first pool within the cluster's block.
			if kind := poolKinds[c.Spec.Provider]; block.Type == "resource" && strings.HasPrefix(kind[0], block.Labels[0]) {
				for _, expression := range attributes(block.Body, kind[1]) {
					labels := evaluate(t, expression)
					pools[labels[v1alpha1.PoolLabel]] = labels
				}
			}
		}
		for _, pool := range c.Spec.NodePools {
			includes("pool "+pool.Name, pools[pool.Name], pool.Labels)
		}
	}
}
