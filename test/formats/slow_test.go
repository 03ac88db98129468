//go:build slow

package formats_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"davit.dev/davit/internal/dialect/dialecttest"
)

func TestMultysExamplesApplyOnTheOtherClouds(t *testing.T) {
	for _, c := range []multyCase{{"hcl-cluster.tf", "cloud=gcp", ""}, {"hcl-node-pool.tf", "cloud=aws", ""}, {"hcl-three-clouds.tf", "", ""}} {
		c.run(t)
	}
}

func TestTheMultyExampleApplies(t *testing.T) {
	newUser(t).lives(dialecttest.Text(t, "../../examples/multy.tf"), func() {})
}

// asHCL writes the resources of one of Multy's test fixtures as its Terraform provider takes them.
func asHCL(textproto string) string {
	types := map[string]string{
		"VirtualNetwork": "virtual_network", "Subnet": "subnet", "RouteTable": "route_table",
		"RouteTableAssociation": "route_table_association", "KubernetesCluster": "kubernetes_cluster",
	}
	references := map[string]string{"virtual_network_id": "virtual_network", "subnet_id": "subnet", "route_table_id": "route_table"}
	spellings := []struct{ from, to string }{
		{`(?s)common_parameters:\s*\{(.*?)\}`, "$1"}, {`resource_group_id:.*`, ""}, {`cloud_provider:`, "cloud:"},
		{`availability_zone:\s*(\d)`, "availability_zones: [$1]"}, {`gcp_override:`, "gcp_overrides:"}, {`routes:`, "route"}, {`:\s+`, " = "},
	}
	resource := regexp.MustCompile(`(?s)resource_id:\s*"(\w+)".*?resources\.(\w+)Args\]:\s*(\{.*?\n      \})`)
	var text string
	for _, match := range resource.FindAllStringSubmatch(textproto, -1) {
		body := regexp.MustCompile(`\b[A-Z][A-Z_0-9]+\b`).ReplaceAllStringFunc(match[3], func(enum string) string { return strconv.Quote(strings.ToLower(enum)) })
		for _, spelling := range spellings {
			body = regexp.MustCompile(spelling.from).ReplaceAllString(body, spelling.to)
		}
		for field, kind := range references {
			body = regexp.MustCompile(field+` = "(\w+)"`).ReplaceAllString(body, field+" = multy_"+kind+".${1}.id")
		}
		if kind := types[match[2]]; kind != "" {
			text += fmt.Sprintf("resource multy_%s %s %s\n", kind, match[1], body)
		}
	}
	return text
}

// expected reads the Terraform that Multy writes, by type and by address. A reference is its own text.
func (u user) expected(text string) document {
	file, diagnostics := hclsyntax.ParseConfig([]byte(text), "expected.tf", hcl.InitialPos)
	if diagnostics.HasErrors() {
		u.Fatal(diagnostics)
	}
	var read func(*hclsyntax.Body) map[string]any
	read = func(body *hclsyntax.Body) map[string]any {
		all := map[string]any{}
		for name, attribute := range body.Attributes {
			all[name] = string(attribute.Expr.Range().SliceBytes([]byte(text)))
			if value, diagnostics := attribute.Expr.Value(nil); !diagnostics.HasErrors() {
				all[name] = ctyjson.SimpleJSONValue{Value: value}
			}
		}
		for _, block := range body.Blocks {
			if inner := read(block.Body); block.Type == "resource" {
				all[block.Labels[0]], all[block.Labels[0]+"/"+block.Labels[1]] = inner, inner
			} else {
				all[block.Type] = inner
			}
		}
		return all
	}
	return u.document(read(file.Body.(*hclsyntax.Body)))
}

// ownLabels leaves out Davit's label, which names the pool.
func ownLabels(d document, path string) string {
	return strings.TrimSuffix(strings.TrimPrefix(regexp.MustCompile(` ?davit\.dev/[\w-]+:[\w.-]+`).ReplaceAllString(d.get(path), ""), "map["), "]")
}

func TestThePoolsAreThoseThatMultyMakesFromItsFixtures(t *testing.T) {
	for _, name := range []string{"kubernetes", "kubernetes_zones"} {
		t.Run(name, func(t *testing.T) {
			u, path := newUser(t), dialecttest.Upstream(t, "corpus/multy/"+name)
			text, want := asHCL(dialecttest.Text(t, path+".textproto")), u.expected(dialecttest.Text(t, path+".expected.tf"))
			// The fixtures leave every disk to the cloud.
			if strings.Contains(fmt.Sprint(want), "disk_size") || strings.Contains(u.on(text, 0, "convert").Stdout, "diskGB") {
				t.Error("a disk is set")
			}
			u.lives(text, func() {
				for field, values := range u.compared(want) {
					if values[0] != values[1] {
						t.Errorf("%s is %q, want %q", field, values[0], values[1])
					}
				}
			})
		})
	}
}

// compared pairs what the clouds have with what Multy would have made.
func (u user) compared(want document) fields {
	a := u.account("eu-west-1", "cluster_aws")
	group, agents, nodes := u.document(a.Group("node_pool_aws")), u.azurePool("default"), u.googlePool("node-pool-gcp")
	const aws, azure, google = "aws_eks_node_group.", "azurerm_kubernetes_cluster.default_node_pool.", "google_container_node_pool."
	var awsZones []string
	for _, match := range regexp.MustCompile(`aws_subnet\.([\w-]+)`).FindAllStringSubmatch(want.get(aws+"subnet_ids"), -1) {
		awsZones = append(awsZones, want.get("aws_subnet/"+match[1]+".availability_zone"))
	}
	// Multy counts for each zone, and without a list GKE takes three.
	googleZones := want.get(google + "node_locations")
	if googleZones == "" {
		googleZones = "europe-west1-b europe-west1-c europe-west1-d"
	}
	total := func(field string) string {
		each, err := strconv.Atoi(want.get(google + field))
		u.Check(err)
		return strconv.Itoa(each * len(strings.Fields(googleZones)))
	}
	return fields{
		"AWS start":    {group.get("ScalingConfig.DesiredSize"), want.get(aws + "scaling_config.desired_size")},
		"AWS min":      {group.get("ScalingConfig.MinSize"), want.get(aws + "scaling_config.min_size")},
		"AWS max":      {group.get("ScalingConfig.MaxSize"), want.get(aws + "scaling_config.max_size")},
		"AWS size":     {group.get("InstanceTypes"), want.get(aws + "instance_types")},
		"AWS zones":    {u.awsZones(a, "node_pool_aws"), strings.Join(awsZones, " ")},
		"AWS labels":   {ownLabels(group, "Labels"), ownLabels(want, aws+"labels")},
		"Azure start":  {agents.get("properties.count"), want.get(azure + "node_count")},
		"Azure min":    {agents.get("properties.minCount"), want.get(azure + "min_count")},
		"Azure max":    {agents.get("properties.maxCount"), want.get(azure + "max_count")},
		"Azure size":   {strings.ToLower(agents.get("properties.vmSize")), strings.ToLower(want.get(azure + "vm_size"))},
		"Azure zones":  {agents.get("properties.availabilityZones"), want.get(azure + "zones")},
		"Azure labels": {ownLabels(agents, "properties.nodeLabels"), ownLabels(want, azure+"node_labels")},
		"GCP start":    {nodes.get("initialNodeCount"), want.get(google + "initial_node_count")},
		"GCP min":      {nodes.get("autoscaling.totalMinNodeCount"), total("autoscaling.min_node_count")},
		"GCP max":      {nodes.get("autoscaling.totalMaxNodeCount"), total("autoscaling.max_node_count")},
		"GCP size":     {nodes.get("config.machineType"), want.get(google + "node_config.machine_type")},
		"GCP zones":    {nodes.get("locations"), googleZones},
		"GCP labels":   {ownLabels(nodes, "config.labels"), ownLabels(want, google+"node_config.labels")},
	}
}
