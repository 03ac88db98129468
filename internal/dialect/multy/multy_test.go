package multy_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/dialect/dialecttest"
	"davit.dev/davit/internal/dialect/multy"
	"davit.dev/davit/internal/load"
)

var reader = dialecttest.Reader{Dialect: multy.Dialect()}

const example = "../../../examples/multy.tf"

const minimal = `resource "multy_kubernetes_cluster" "c" {
  cloud              = multy_virtual_network.n.cloud
  location           = multy_virtual_network.n.location
  name               = "shop"
  virtual_network_id = multy_virtual_network.n.id
  default_node_pool = {
    name           = "main"
    min_node_count = 3
    max_node_count = 6
    vm_size        = "general_large"
    subnet_id      = multy_subnet.s.id
  }
}
resource "multy_virtual_network" "n" {
  cloud      = "aws"
  location   = "eu_west_3"
  name       = "net"
  cidr_block = "10.8.0.0/16"
}
resource "multy_subnet" "s" {
  name               = "nodes"
  cidr_block         = "10.8.16.0/20"
  virtual_network_id = multy_virtual_network.n.id
}
`

// swap replaces texts of minimal, in pairs.
func swap(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(minimal) }

// inPool adds a line to the default pool, as line 8.
func inPool(line string, pairs ...string) string {
	return swap(append(pairs, `"main"`, "\"main\"\n"+line)...)
}

func TestTheSmallestClusterOnEachCloud(t *testing.T) {
	for cloud, want := range map[string]string{
		"aws":   "provider: eks, region: eu-west-3, network: {cidr: 10.8.0.0/16, SERVICES}, nodePools: [{POOL, instanceTypes: [t2.large]}]",
		"azure": "provider: aks, region: francecentral, network: {cidr: 10.8.0.0/16, SERVICES}, nodePools: [{POOL, instanceTypes: [Standard_B2ms], aks: {mode: system, noZones: true}}]",
		"gcp":   "provider: gke, region: europe-west9, network: {cidr: 10.8.16.0/20, SERVICES}, nodePools: [{POOL, instanceTypes: [e2-standard-2]}]",
	} {
		want = strings.NewReplacer("SERVICES", "serviceCIDR: 10.100.0.0/16", "POOL", "name: main, autoscale: {min: 3, max: 6}").Replace(want)
		set := reader.Must(t, swap(`"aws"`, `"`+cloud+`"`))
		native := reader.Must(t, "{apiVersion: davit.dev/v1alpha1, kind: Cluster, metadata: {name: shop}, spec: {"+want+"}}")
		if got, want := dialecttest.Meaning(t, set), dialecttest.Meaning(t, native); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		dialecttest.WantSameWhenConverted(t, set)
	}
}

func TestZoneNumbersAreThoseOfMultysTable(t *testing.T) {
	for _, c := range []struct{ cloud, location, numbers, pool, cluster string }{
		{"aws", "us_west_1", "[2]", "2", ""},
		{"aws", "ca_central_1", "[3]", "ca-central-1d", ""},
		{"aws", "us_east_1", "[1, 3]", "us-east-1a us-east-1c", ""},
		{"aws", "us_east_1", "[6]", "us-east-1f", "us-east-1a us-east-1c us-east-1f"},
		{"AZURE", "EU_WEST_1", "[1, 3]", "1 3", ""},
		{"gcp", "eu_west_1", "[1]", "europe-west1-b", ""},
		{"gcp", "eu_west_3", "[2]", "europe-west9-b", ""},
	} {
		spec := reader.Must(t, inPool("availability_zones = "+c.numbers, `"aws"`, `"`+c.cloud+`"`, "eu_west_3", c.location)).Clusters[0].Cluster.Spec
		if strings.Join(spec.NodePools[0].Zones, " ") != c.pool || strings.Join(spec.Zones, " ") != c.cluster {
			t.Errorf("%+v: got %v in %v", c, spec.NodePools[0].Zones, spec.Zones)
		}
	}
}

func TestTheDefaultServiceRangeGivesWayToTheNetwork(t *testing.T) {
	if got := reader.Must(t, swap("10.8.", "10.100.")).Clusters[0].Cluster.Spec.Network.ServiceCIDR; got != "" {
		t.Errorf("got %s", got)
	}
}

func TestEachFaultIsOneProblemAtItsLine(t *testing.T) {
	const pool = `resource "multy_kubernetes_node_pool" "p" {
  cluster_id     = multy_kubernetes_cluster.c.id
  name           = "more"
  min_node_count = 1
  max_node_count = 1
  vm_size        = "general_large"
  subnet_id      = multy_subnet.s.id
}
`
	second := strings.NewReplacer(`"s"`, `"t"`, "16.0", "32.0").Replace(minimal[strings.Index(minimal, `resource "multy_subnet"`):])
	for want, text := range map[string]string{
		`10:5: default_node_pool.vm_size: "general_lrage" is not known; did you mean general_large?`:  swap("general_large", "general_lrage"),
		`8:5: default_node_pool.min_nodes_count: is not a known field; did you mean min_node_count?`:  swap("min_node_", "min_nodes_"),
		`8:5: default_node_pool.min_node_count: 0 is below this format's minimum`:                     swap("= 3", "= 0"),
		`9:5: default_node_pool.max_node_count: 2 is below min_node_count`:                            swap("= 6", "= 2"),
		`9:22: default_node_pool.max_node_count: cannot be "6.5"`:                                     swap("= 6", "= 13 / 2"),
		`8:1: default_node_pool.starting_node_count: 7 lies outside`:                                  inPool("starting_node_count = 7"),
		`8:1: default_node_pool.cluster_id: is set by the cluster around it`:                          inPool(`cluster_id = "x"`),
		`8:1: default_node_pool.disk_size_gb: -1 is too small`:                                        inPool("disk_size_gb = -1"),
		`8:23: default_node_pool.availability_zones[0]: eu-west-3 on aws has no zone 0; use 1 to 3`:   inPool("availability_zones = [0]"),
		`8:23: default_node_pool.availability_zones[0]: europe-west9 on gcp has no zone -1`:           inPool("availability_zones = [-1]", `"aws"`, `"gcp"`),
		`8:23: default_node_pool.availability_zones[0]: japanwest on azure has no zones`:              inPool("availability_zones = [1]", `"aws"`, `"azure"`, "eu_west_3", "ap_north_east_3"),
		`8:12: default_node_pool.labels[kubernetes.io/role]: is reserved by Kubernetes`:               inPool(`labels = { "kubernetes.io/role" = "x" }`),
		`22:3: cidr_block: 10.9.16.0/20 lies outside its network`:                                     swap("10.8.16", "10.9.16"),
		`2:3: cloud: "amazon" is not known`:                                                           swap("multy_virtual_network.n.cloud", `"amazon"`),
		`5:3: virtual_network_id: multy_virtual_network.n is in eu-west-3 on aws, and the cluster in`: swap("multy_virtual_network.n.cloud", `"gcp"`),
		`11:5: default_node_pool.subnet_id: "subnet-1" is no multy_subnet in these files`:             swap("multy_subnet.s.id", `"subnet-1"`),
		`5:1: service_cidr: 10.8.0.0/20 overlaps`:                                                     swap(`"shop"`, "\"shop\"\nservice_cidr = \"10.8.0.0/20\""),
		`4:24: name: needs var.name, which has no value; pass --var name=VALUE`:                       swap(`"shop"`, "var.name") + `variable "name" {}`,
		`5:1: multy_kubernetes_cluster.c[1].name: "shop-" is not a valid name`:                        swap(`  name               = "shop"`, "count = 2\nname = [\"shop\", \"shop-\"][count.index]"),
		`27:3: name: "main" is already given`:                                                         minimal + strings.Replace(pool, "more", "main", 1),
		`31:3: subnet_id: differs from the default pool's`:                                            minimal + strings.Replace(pool, ".s.id", ".t.id", 1) + second,
		`25:1: the resource type "multy_kubernetes_nodepool" is not known; did you mean`:              minimal + strings.Replace(pool, "node_pool", "nodepool", 1),
		`26:9: gcp.project: "My Project" is not the id of a Google Cloud project`:                     swap(`"aws"`, `"gcp"`) + "provider \"multy\" {\ngcp = { project = \"My Project\" }\n}",
	} {
		reader.WantProblem(t, text, want)
	}
}

func TestWhatHasNoEffectIsNamedAndSecretsAreNeverRead(t *testing.T) {
	set := reader.Must(t, minimal+`variable "key" { sensitive = true }
provider "multy" {
  api_key = var.key
  aws     = { access_key_secret = "hunter2" }
}
resource "multy_vault" "v" {}
resource "multy_virtual_network" "spare" {
  cloud      = "gcp"
  location   = "eu_west_1"
  name       = "spare"
  cidr_block = "10.9.0.0/16"
}
module "dns" { source = "example/dns/aws" }`)
	wants := []string{"20:1: multy_subnet.s has no route for 0.0.0.0/0", "22:3: cidr_block: on aws, Davit lays out private subnets",
		"28:3: aws: Davit reads no credentials", "30:1: skipped multy_vault.v,", "31:1: skipped multy_virtual_network.spare,", "37:1: skipped module.dns"}
	if !slices.EqualFunc(set.Notes, wants, func(note load.Problem, want string) bool { return strings.HasPrefix(note.Error(), "<stdin>:"+want) }) ||
		strings.Contains(set.Notes.Error()+dialecttest.Converted(t, set), "hunter2") {
		t.Errorf("got %v", set.Notes)
	}
}

func TestPreventDestroyProtectsTheCluster(t *testing.T) {
	set := reader.Must(t, swap(`"shop"`, "\"shop\"\nlifecycle {\nprevent_destroy = true\n}"))
	if protected := set.Clusters[0].Cluster.Spec.DeletionProtection; protected == nil || !*protected {
		t.Errorf("got %v", protected)
	}
}

func TestAFolderIsOneModule(t *testing.T) {
	cluster, network, _ := strings.Cut(swap(`"shop"`, "var.name"), `resource "multy_virtual_network"`)
	t.Chdir(t.TempDir())
	files := map[string]string{"more.tfvars": "name = \"file\"\nspare = 1", "a/terraform.tfvars": `name = "first"`, "a/x.auto.tfvars.json": `{"name": "auto"}`}
	for _, folder := range []string{"a", "b"} {
		files[folder+"/cluster.tf"], files[folder+"/network.tf"] = cluster, `resource "multy_virtual_network"`+network
		files[folder+"/variables.tf"] = `variable "name" { default = "plain" }`
	}
	files["caller/main.tf"] = `module "b" { source = "../b" }`
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	file, flag := load.Variable{File: "more.tfvars"}, load.Variable{Assignment: "name=flag"}
	for _, c := range []struct {
		paths     string
		variables []load.Variable
		want      string
	}{
		{"a b", nil, "auto plain"},
		{"a", []load.Variable{file, flag}, "flag"},
		{"a", []load.Variable{flag, file}, "file"},
		{"a", []load.Variable{{Assignment: "nmae=x"}}, "--var: no file declares a variable nmae; did you mean name?"},
		{"a", []load.Variable{{Assignment: "hunter2"}}, "--var: is not an assignment; write --var NAME=VALUE"},
		{"a", []load.Variable{{Assignment: "name=-"}}, `a/cluster.tf:4:3: name: "-" is not a valid name`},
		{"a more.tfvars", nil, "more.tfvars: holds the values of variables; pass it with --var-file"},
		{"a/cluster.tf a/network.tf", nil, "a/cluster.tf:4:24: name: refers to var.name (a/cluster.tf:4), which is not declared; declare it, or pass the whole folder"},
		{".", nil, "caller/main.tf:1:1: module.b calls a folder with resources"},
	} {
		set, err := dialecttest.Reader{Dialect: multy.Dialect(), Variables: c.variables}.Read("", strings.Fields(c.paths)...)
		var got []string
		for _, cluster := range set.Clusters {
			got = append(got, cluster.Cluster.Name)
		}
		if err != nil {
			got = []string{err.Error()}
		}
		if !strings.HasPrefix(strings.Join(got, " "), c.want) {
			t.Errorf("%s with %v: got %v, want %s", c.paths, c.variables, got, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(minimal)
	f.Add(dialecttest.Text(f, example))
	f.Add(inPool(`labels = { for i, z in split(",", "a,b") : format("k%d", i) => try(upper(z), null) if z != "" }`))
	f.Add(minimal + "provider \"multy\" {\nalias = \"x\"\ngcp = { project = var.p }\n}\nvariable \"p\" {\ntype = object({ a = optional(string, \"b\") })\n}")
	f.Add(swap(`"shop"`, "<<-X\n%{ if true }${cidrhost(\"10.0.0.0/8\", 1)}%{ endif }\nX\ndynamic \"x\" {\nfor_each = [1]\ncontent {}\n}"))
	f.Fuzz(reader.WantSound)
}
