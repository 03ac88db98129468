package mk8s_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect/dialecttest"
	"davit.dev/davit/internal/dialect/mk8s"
	"davit.dev/davit/internal/load"
)

var reader = dialecttest.Reader{Dialect: mk8s.Dialect()}

const (
	example = "../../../examples/mk8s.yaml"
	id1     = "11111111-1111-4111-8111-111111111111"
	id2     = "22222222-2222-4222-8222-222222222222"
	id3     = "33333333-3333-4333-8333-333333333333"
	sshKey  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDtqJ7zOtqQtYqOo0CpvDXNlMhV3HeJDpjrASKGLWdop admin"
)

// minimal is 13 lines long, and ends inside the Triton provider.
const minimal = `kind: mk8s
name: shop
spec:
  version: 1.33.5
  provider:
    triton:
      connection:
        url: https://cloudapi.example.com
        account: acme
        privateKeySecretLink: //secret/triton
      location: gcp-us-east1
      privateNetworkId: ` + id1 + `
      imageId: ` + id2 + "\n"

// terraform says the same. MORE is line 13, inside the provider.
const terraform = `resource "cpln_mk8s" "c" {
  name    = "shop"
  version = "1.33.5"
  triton_provider {
    connection {
      url                     = "https://cloudapi.example.com"
      account                 = "acme"
      private_key_secret_link = cpln_secret.key.self_link
    }
    location           = "gcp-us-east1"
    private_network_id = "` + id1 + `"
    image_id           = "` + id2 + `"
MORE
  }
}
resource "cpln_secret" "key" {
  name = "triton"
  key_pair { secret_key = "hunter2" }
}
`

func swap(from, to string) string { return strings.Replace(minimal, from, to, 1) }

func with(line string) string { return minimal + "      " + line + "\n" }

func withPool(fields string) string {
	return with("nodePools: [{name: a, packageId: " + id3 + ", " + fields + "}]")
}

func withManual(fields string) string {
	return with("loadBalancer: {manual: {packageId: " + id1 + ", imageId: " + id2 + ", publicNetworkId: " + id3 +
		", cnsInternalDomain: in.example.com, cnsPublicDomain: example.com,\n        " + fields + "}}")
}

func inSpec(line string) string { return minimal + "  " + line + "\n" }

func inTerraform(lines string) string { return strings.Replace(terraform, "MORE", lines, 1) }

func specOf(t *testing.T, text string) v1alpha1.ClusterSpec {
	t.Helper()
	return reader.Must(t, text).Clusters[0].Cluster.Spec
}

func TestEverySpellingGetsTheFormatsDefaults(t *testing.T) {
	want := dialecttest.Meaning(t, reader.Must(t, `apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: shop}
spec:
  provider: triton
  region: example
  version: 1.33.5
  providerConfig: CONFIG
  tags: {mk8s-location: gcp-us-east1}
  network: {serviceCIDR: 10.43.0.0/16, podCIDR: 10.42.0.0/16}
  api: {allowedCIDRs: [0.0.0.0/0]}
  autoscaler: {expander: most-pods, unneededTime: 10m, unreadyTime: 20m, utilizationThreshold: "0.7"}
  triton: {network: `+id1+`, image: `+id2+`, loadBalancer: {gateway: {}}}
---
apiVersion: davit.dev/v1alpha1
kind: ProviderConfig
metadata: {name: CONFIG}
spec:
  credentials: {name: triton, key: secretKey}
  triton: {url: "https://cloudapi.example.com", account: acme}`))
	export := dialecttest.JSON(t, dialecttest.Object(t, swap("//secret", "/org/acme/secret")+`id: `+id3+`
version: 12
description: ""
tags: {}
created: "2026-01-02T03:04:05.000Z"
lastModified: "2026-01-02T03:04:05.000Z"
alias: abc123
links: [{rel: self, href: /org/acme/mk8s/shop}]
status: {serverUrl: "https://abc123.example.com", homeLocation: gcp-us-east1, addOns: {}}`))
	for name, text := range map[string]string{
		"YAML": minimal, "export": export, "list": `{"kind": "list", "itemKind": "mk8s", "items": [` + export + `]}`, "Terraform": inTerraform("networking {}"),
		"operator": swap("kind: mk8s\nname: shop", "apiVersion: cpln.io/v1\nkind: mk8scluster\norg: acme\nmetadata: {name: shop}"),
	} {
		set := reader.Must(t, text)
		if got := strings.ReplaceAll(dialecttest.Meaning(t, set), set.Clusters[0].Cluster.Spec.ProviderConfig, "CONFIG"); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, want)
		}
		dialecttest.WantSameWhenConverted(t, set)
	}
}

func TestValuesAreNormalisedAsUpstreamDoes(t *testing.T) {
	taint := "{key: k, effect: NoExecute}"
	for want, got := range map[string]any{
		`{"name":"a","instanceTypes":["` + id3 + `"],"count":0,"taints":[{"key":"k","effect":"NoExecute"}],"image":{"id":"` + id2 +
			`"},"triton":{"privateNetworks":["` + id1 + `","` + id3 + `"]}}`: specOf(t,
			withPool("minSize: 0, maxSize: 0, taints: ["+taint+", "+taint+"], privateNetworkIds: ["+id3+", "+id1+", "+id3+"]")).NodePools[0],
		`{"min":0,"max":2}`: specOf(t, inTerraform("node_pool {\nname = \"a\"\npackage_id = \""+id3+"\"\nmax_size = 2\n}")).NodePools[0].Autoscale,
		`["192.0.2.7/32","10.1.0.0/16"]`: specOf(t,
			inSpec(`firewall: [{sourceCIDR: 192.0.2.7}, {sourceCIDR: "::/0"}, {sourceCIDR: 10.1.2.3/16}, {sourceCIDR: 192.0.2.7/32}]`)).API.AllowedCIDRs,
		`{"forwarders":["192.0.2.1","192.0.2.2"]}`: specOf(t, with("networking: {dnsForwarder: 192.0.2.1  192.0.2.2}")).DNS,
		`{}`:                specOf(t, with("networking: {dnsForwarder: /etc/resolv.conf}")).DNS,
		`"#!/bin/sh\ntrue"`: specOf(t, with(`preInstallScript: "\n #!/bin/sh\r\ntrue\r\n"`)).PreInstallScript,
		`"us-east-1"`:       specOf(t, swap("cloudapi.example.com", "US-East-1.api.example.com:8443/")).Region,
		`"triton"`:          specOf(t, swap("https://cloudapi.example.com", "http://127.0.0.1:8080")).Region,
		`{"mk8s-location":"gcp-us-east1","n":"1"}`: specOf(t, minimal+`tags: {n: 1, cpln/by: cli, empty: ""}`).Tags,
		`"least-waste,random"`:                     specOf(t, with("autoscaler: {expander: [least-waste, random]}")).Autoscaler.Expander,
		`1`:                                        specOf(t, withManual("")).Triton.LoadBalancer.Manual.Count,
	} {
		if got := dialecttest.JSON(t, got); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestEachRuleIsOneProblemAtItsLine(t *testing.T) {
	const at, sizes = "spec.provider.triton.", "minSize: 1, maxSize: 1, "
	for _, c := range []struct{ text, line, want string }{
		{swap("1.33.5", "1.33"), "4:3", `spec.version: "1.33" is not among this format's values`},
		{swap("kind: mk8s", "kind: MK8S"), "1:1", `kind: "MK8S" is not known; did you mean mk8s?`},
		{swap("name: shop", "name: a b"), "2:1", `name: "a b" is not a valid name`},
		{swap("https:", "http:"), "8:9", at + "connection.url: is not a usable URL"},
		{swap("account: acme", "user: acme"), "7:7", at + "connection.account: is missing"},
		{swap("//secret/triton", "hunter2"), "10:9", at + "connection.privateKeySecretLink: is not a link to a secret; write"},
		{swap("gcp-us-east1", "us-east-1"), "11:7", at + `location: "us-east-1" is not among`},
		{swap(id1, "fabric"), "12:7", at + `privateNetworkId: "fabric" is not a UUID`},
		{swap(id2, `""`), "13:7", at + "imageId: is missing"},
		{minimal + "    hetzner: {region: fsn1}\n", "14:5", "spec.provider.hetzner: is another provider of mk8s"},
		{inSpec("firewall: []"), "14:3", "spec.firewall: has no IPv4 range"},
		{inSpec("firewall: [{sourceCIDR: office}]"), "14:15", `spec.firewall[0].sourceCIDR: "office" is not a range`},
		{with("networking: {podNetwork: 10.44.0.0/16}"), "14:20", at + `networking.podNetwork: "10.44.0.0/16" is not among`},
		{with("networking: {serviceNetwork: 10.96.0.0/12}"), "14:20", at + `networking.serviceNetwork: "10.96.0.0/12" is not among`},
		{with("networking: {dnsForwarder: dns.example.com}"), "14:20", at + `networking.dnsForwarder: "dns.example.com" is not a server's address`},
		{with("networking: {dnsForwarder: " + strings.Repeat("192.0.2.1 ", 11) + "}"), "14:20", at + "networking.dnsForwarder: is longer than"},
		{with("preInstallScript: hunter2"), "14:7", at + "preInstallScript: does not start with #!; begin"},
		{with("sshKeys: [hunter2]"), "14:17", at + "sshKeys[0]: is not one public SSH key; give"},
		{with("autoscaler: {expander: [priority]}"), "14:31", at + `autoscaler.expander[0]: "priority" is not known`},
		{with("autoscaler: {expander: [random, random]}"), "14:39", at + `autoscaler.expander[1]: "random" is already given`},
		{with("autoscaler: {unneededTime: 1h30m}"), "14:20", at + `autoscaler.unneededTime: "1h30m" is not one number with one unit`},
		{with("autoscaler: {utilizationThreshold: 0}"), "14:20", at + "autoscaler.utilizationThreshold: 0 is out of range"},
		{with("loadBalancer: {gateway: {}, none: {}}"), "14:7", at + "loadBalancer: needs exactly one"},
		{with("loadBalancer: {}"), "14:7", at + "loadBalancer: needs exactly one"},
		{withManual("count: 4"), "15:9", at + "loadBalancer.manual.count: 4 is out of range; use 1 to 3"},
		{withManual("logging: {nodePort: 514}"), "15:19", at + "loadBalancer.manual.logging.nodePort: 514 is out of range"},
		{withManual(`logging: {externalSyslog: "log:65536"}`), "15:19", at + `loadBalancer.manual.logging.externalSyslog: "log:65536" is not a host and a port`},
		{withManual(`tags: {a: ""}, metadata: {a: ""}`), "15:16", at + "loadBalancer.manual.tags[a]: has 0 characters"},
		{withManual("metadata: {a/b: c}"), "15:20", at + "loadBalancer.manual.metadata[a/b]: is not a valid key"},
		{withPool("maxSize: 1"), "14:19", at + "nodePools[0].minSize: is missing"},
		{withPool("minSize: 2, maxSize: 1"), "14:90", at + "nodePools[0].maxSize: 1 is below the minimum size"},
		{withPool(sizes + "maxPods: 8"), "14:102", at + "nodePools[0].maxPods: 8 is out of range"},
		{withPool(sizes + "taints: [{key: k}]"), "14:111", at + "nodePools[0].taints[0].effect: is missing"},
		{withPool(sizes + "labels: {a: b c}"), "14:111", at + `nodePools[0].labels[a]: "b c" is not a valid value`},
		{withPool(sizes + "}, {name: a, " + sizes + "packageId: " + id3), "14:105", at + `nodePools[1]: "a" is already given`},
		{inTerraform("node_pool {\nname = \"a\"\npackage_id = \"" + id3 + "\"\ntriton_tags = { \"a.b\" = \"\" }\n}"), "16:17", "triton_provider.node_pool[0].triton_tags[a.b]: has 0 characters"},
		{inTerraform("autoscaler {}\nautoscaler {}"), "14:1", "triton_provider.autoscaler: is given more than once"},
		{inTerraform("firewallEnabled = true"), "13:1", "triton_provider.firewallEnabled: is not a known field; did you mean firewall_enabled?"},
		{inTerraform("pre_install_script = cpln_secret.key.key_pair[0].secret_key"), "13:37", "triton_provider.pre_install_script: unsupported attribute"},
		{"resource cpln_mk8s c {\ngeneric_provider {}\n}", "2:1", "generic_provider: is another provider of mk8s, and Davit runs only its Triton clusters; use triton_provider"},
	} {
		reader.WantProblem(t, c.text, c.line+": "+c.want)
	}
}

func TestTheLocationAndTheVendorsAddOnsAreNamed(t *testing.T) {
	notes := reader.Must(t, inSpec("addOns: {dashboard: {}, sysbox: false, metrics: {kubelet: true}}")).Notes
	wants := []string{"triton.location: is where the vendor would host the control plane; Davit runs its own in Triton",
		"spec.addOns.dashboard: is an add-on that the vendor hosts", "spec.addOns.metrics: is an add-on"}
	if !slices.EqualFunc(notes, wants, func(note load.Problem, want string) bool { return strings.Contains(note.Error(), want) }) {
		t.Errorf("got %v", notes)
	}
}

func TestTheAccountsOwnKeyStaysOutOfTheCluster(t *testing.T) {
	scaled := withPool("minSize: 0, maxSize: 1")
	for text, want := range map[string]string{
		withPool("minSize: 1, maxSize: 1"): "null",
		scaled:                             `{"user":"davit_controller","key":{"name":"triton-controller","key":"secretKey"}}`,
		strings.Replace(scaled, "acme", "acme\n        user: robot", 1): `{"user":"robot","key":{"name":"triton","key":"secretKey"}}`,
	} {
		if got := dialecttest.JSON(t, specOf(t, text).Triton.Controller); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheKeyComesFromASecretOfEitherKindAndIsNeverWritten(t *testing.T) {
	for _, secret := range []string{
		"{apiVersion: v1, kind: Secret, metadata: {name: triton}, stringData: {secretKey: hunter2}}",
		"{kind: secret, name: triton, type: keypair, data: {secretKey: hunter2}}",
		"{kind: secret, name: triton, type: opaque, data: {encoding: plain, payload: hunter2}}",
		"{kind: secret, name: triton, type: opaque, data: {encoding: base64, payload: aHVudGVyMg==}}",
	} {
		set := reader.Must(t, minimal+"---\n"+secret)
		config := set.Clusters[0].Config
		if key, err := config.Secrets(t.Context(), *config.Spec.Credentials); string(key) != "hunter2" || strings.Contains(dialecttest.Converted(t, set), "hunter2") {
			t.Errorf("%s: got %q, %v", secret, key, err)
		}
	}
}

func TestOnlyScriptsAndPublicKeysComeFromFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"run.sh": "#!/bin/sh\necho ${word}\n", "admin.pub": sshKey + "\n", "token": "hunter2"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	spec := specOf(t, inTerraform(`pre_install_script = templatefile("run.sh", { word = "hi" })`+"\n"+`ssh_keys = [file("admin.pub")]`))
	if spec.PreInstallScript != "#!/bin/sh\necho hi" || !slices.Equal(spec.SSHKeys, []string{sshKey}) {
		t.Errorf("got %q and %q", spec.PreInstallScript, spec.SSHKeys)
	}
	for _, line := range []string{`pre_install_script = file("token")`, `ssh_keys = [file("token")]`, `ssh_keys = file("token")`,
		`firewall_enabled = file("token")`, `networking { dns_forwarder = file("token") }`} {
		if _, err := reader.Read(inTerraform(line)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestStatusIsGivenInTheFormatsTerms(t *testing.T) {
	got := dialecttest.JSON(t, reader.Must(t, minimal).Clusters[0].FormatStatus(v1alpha1.Observed{
		Machines: []v1alpha1.ObservedMachine{{Name: "m"}}, Outputs: v1alpha1.Outputs{Endpoint: "https://192.0.2.1:6443", LoadBalancers: []string{"lb"}},
	}))
	if !strings.HasPrefix(got, `{"serverUrl":"https://192.0.2.1:6443","machines":[{"name":"m"`) || !strings.HasSuffix(got, `"loadBalancers":["lb"]}`) {
		t.Errorf("got %s", got)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{minimal, dialecttest.Text(f, example), withManual("count: 2"), full, inTerraform("load_balancer {\nnone {}\n}"),
		inTerraform("dynamic \"node_pool\" {\nfor_each = { a = 1 }\ncontent {\nname = node_pool.key\npackage_id = \"" + id3 + "\"\nmax_size = node_pool.value\n}\n}")} {
		f.Add(seed)
	}
	f.Fuzz(reader.WantSound)
}
