package google

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/test/sim/core"
)

// read lists what Davit reads of each type, as far as a recording can tell. It leaves out what differs from run to run:
// ids, addresses, certificates, fingerprints, the versions of the day, and the names and blocks of ranges that GKE picks.
var read = map[string]string{
	"clusters": `name description location locations status network subnetwork networkConfig.network networkConfig.subnetwork resourceLabels
		releaseChannel.channel shieldedNodes.enabled workloadIdentityConfig.workloadPool databaseEncryption.state databaseEncryption.keyName
		authenticatorGroupsConfig.enabled autoscaling.autoscalingProfile autopilot.enabled defaultMaxPodsConstraint.maxPodsPerNode
		controlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.enabled
		controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.cidrBlocks`,
	"nodePools": `name status locations autoscaling maxPodsConstraint upgradeSettings config.machineType config.spot config.preemptible config.diskSizeGb
		config.diskType config.imageType config.serviceAccount config.oauthScopes config.metadata config.labels config.taints config.tags
		config.resourceLabels config.shieldedInstanceConfig.enableSecureBoot`,
	"instanceGroupManagers": "targetSize",
	"operations":            "status operationType error.errors.0.code region",
	"networks":              "name description selfLink",
	"subnetworks":           "name description selfLink network ipCidrRange secondaryIpRanges privateIpGoogleAccess",
	"routers":               "name description selfLink nats.0.type",
}

func folder(t *testing.T) string {
	shared := os.Getenv("DAVIT_SHARED")
	if shared == "" {
		t.Skip("set DAVIT_SHARED to the folder that holds recordings/gke")
	}
	return filepath.Join(shared, "recordings", "gke")
}

func newCloud(t *testing.T) *Cloud {
	c := New(core.NewControl(core.Options{}))
	t.Cleanup(c.Reset)
	return c
}

func parse(t *testing.T, data []byte, err error, into any) {
	t.Helper()
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// dig follows a path of members and indexes. Like Google's clients, it takes false for absent.
func dig(value any, at string) any {
	for step := range strings.SplitSeq(at, ".") {
		if list, ok := value.([]any); ok && len(list) > 0 && step == "0" {
			value = list[0]
		} else {
			fields, _ := value.(map[string]any)
			value = fields[step]
		}
	}
	if value == false {
		return nil
	}
	return value
}

// replay sends recorded requests to a simulator, which makes up its own names for operations and groups.
type replay struct {
	*testing.T
	cloud     *Cloud
	operation string
	groups    map[string]string
}

func (r *replay) compare(where, kind string, want, got any) {
	for field := range strings.FieldsSeq(read[kind]) {
		if a, b := fmt.Sprint(dig(want, field)), fmt.Sprint(dig(got, field)); a != b {
			r.Errorf("%s: %s is %s, recorded as %s", where, field, b, a)
		}
	}
	if kind == "clusters" && dig(want, "ipAllocationPolicy.servicesSecondaryRangeName") == nil && dig(want, "servicesIpv4Cidr") != dig(got, "servicesIpv4Cidr") {
		r.Errorf("%s: Services have %v, recorded as %v", where, dig(got, "servicesIpv4Cidr"), dig(want, "servicesIpv4Cidr"))
	}
	if link, ok := dig(want, "instanceGroupUrls.0").(string); ok && kind == "nodePools" {
		r.groups[path.Base(link)] = path.Base(fmt.Sprint(dig(got, "instanceGroupUrls.0")))
	}
	recorded, _ := dig(want, "nodePools").([]any)
	pools, _ := dig(got, "nodePools").([]any)
	if len(pools) != len(recorded) {
		r.Fatalf("%s: %d pools, recorded as %d", where, len(pools), len(recorded))
	}
	for i := range pools {
		r.compare(where, "nodePools", recorded[i], pools[i])
	}
}

type exchange struct {
	Index   int
	Request struct {
		Method, URL string
		Body        json.RawMessage
	}
	Response struct {
		Status int
		Body   any
	}
}

func (r *replay) send(x exchange) {
	address, _, _ := strings.Cut(x.Request.URL, "?")
	_, below, _ := strings.Cut(address, "/projects/")
	service, kind, name := "compute", path.Base(path.Dir(address)), path.Base(address)
	switch {
	case strings.Contains(address, "networkconnectivity"):
		return
	case strings.Contains(address, "//container."):
		service = "container"
	}
	if kind == "operations" {
		below = path.Dir(below) + "/" + r.operation
	} else if r.groups[name] != "" {
		below = path.Dir(below) + "/" + r.groups[name]
	}
	status, reply := r.cloud.Door(x.Request.Method, service+"/v1/projects/"+below, string(x.Request.Body))
	where := fmt.Sprintf("#%d %s %s", x.Index, x.Request.Method, below)
	if status != x.Response.Status {
		r.Fatalf("%s: status %d, recorded as %d: %s", where, status, x.Response.Status, reply)
	}
	var got any
	parse(r.T, reply, nil, &got)
	if x.Request.Method != http.MethodGet {
		r.operation = fmt.Sprint(dig(got, "name"))
	} else if status == http.StatusOK {
		r.compare(where, kind, x.Response.Body, got)
	}
}

func TestRecordedRequestsGetTheRecordedAnswers(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(folder(t), "kcc-*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	placeholders := strings.NewReplacer("${projectId}", Project, "${uniqueId}", "abc", "${networkID}", "net", "${routerID}", "router")
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			data, err := os.ReadFile(file)
			var recording struct{ Exchanges []json.RawMessage }
			parse(t, data, err, &recording)
			r := &replay{T: t, cloud: newCloud(t), groups: map[string]string{}}
			names := subnetNames{}
			for _, raw := range recording.Exchanges {
				var x exchange
				parse(t, []byte(names.fill(placeholders.Replace(string(raw)))), nil, &x)
				if x.Index == 58 && strings.Contains(file, "router-nat") {
					// From here on, the recording shows firewall rules that something else put into the network.
					r.cloud.Door("POST", "compute/v1/projects/"+Project+"/global/firewalls", `{"name": "other", "network": "projects/`+Project+`/global/networks/net"}`)
				}
				r.send(x)
			}
		})
	}
}

// subnetNames tells apart the subnets that a recording hides behind one placeholder, by the range that an exchange shows.
type subnetNames struct {
	made []string
	last string
}

func (s *subnetNames) fill(exchange string) string {
	_, rest, shown := strings.Cut(exchange, `"ipCidrRange": "`)
	switch block, _, _ := strings.Cut(rest, "/"); {
	case shown:
		if s.last = "subnet-" + strings.ReplaceAll(block, ".", "-"); !slices.Contains(s.made, s.last) {
			s.made = append(s.made, s.last)
		}
	case strings.Contains(exchange, `"status": 404`):
		s.last = "subnet-none"
	case strings.Contains(exchange, `"nats"`) && len(s.made) > 0:
		s.last = s.made[0]
	}
	return strings.ReplaceAll(exchange, "${subnetworkID}", s.last)
}

// These recordings hold only responses, so the requests are the ones that their names and answers imply.
func TestRecordedResponsesAreMatched(t *testing.T) {
	root, c := folder(t), newCloud(t)
	const gke, compute = "container/v1/projects/" + Project + "/locations/us-central1/clusters", "compute/v1/projects/" + Project
	call := func(method, at, body string) (status int, reply any) {
		status, data := c.Door(method, at, body)
		parse(t, data, nil, &reply)
		return status, reply
	}
	expect := func(file, method, at, body string, fields ...string) {
		t.Helper()
		data, err := os.ReadFile(filepath.Join(root, file))
		var recorded any
		parse(t, data, err, &recorded)
		status, got := call(method, at, body)
		if want := dig(recorded, "headers.status"); fmt.Sprint(status) != fmt.Sprint(want) {
			t.Errorf("%s: status %d, recorded as %v", file, status, want)
		}
		for _, field := range fields {
			if want := dig(recorded, "body."+field); want == nil || want != dig(got, field) {
				t.Errorf("%s: %s is %v, recorded as %v", file, field, dig(got, field), want)
			}
		}
	}
	call("POST", gke, `{"cluster": {"name": "one", "initialNodeCount": 1}}`)
	expect("c7n-gke-cluster-nodepool-filter-server-config/get-locations---clusters_1.json", "GET", gke, "", "clusters.0.currentNodeCount", "clusters.0.nodePools.0.initialNodeCount", "clusters.0.location")
	expect("c7n-gke-cluster-nodepool-filter-server-config/get-locations-us-central1-serverConfig_1.json", "GET", path.Dir(gke)+"/serverConfig", "", "defaultImageType", "channels.0.channel")
	labels := func() string {
		_, live := call("GET", gke+"/one", "")
		return fmt.Sprintf(`{"resourceLabels": {"a": "b"}, "labelFingerprint": %q}`, dig(live, "labelFingerprint"))
	}
	const setLabels = "c7n-gke-cluster-set-label/post-locations-us-central1-clusters-standard-cluster-1-setResourceLabels_"
	first := labels()
	expect(setLabels+"1.json", "POST", gke+"/one:setResourceLabels", first, "operationType", "status")
	expect(setLabels+"2.json", "POST", gke+"/one:setResourceLabels", first, "error.status")
	expect(setLabels+"3.json", "POST", gke+"/one:setResourceLabels", labels(), "operationType", "status")
	expect("c7n-gke-cluster-delete/delete-locations-us-east1-b-clusters-custodian-cluster-delete-test_1.json", "DELETE", gke+"/one", "", "operationType", "status")

	call("POST", compute+"/global/firewalls", `{"name": "test"}`)
	expect("c7n-firewall-delete/delete-compute-global-firewalls-test_1.json", "DELETE", compute+"/global/firewalls/test", "", "operationType", "status")
	expect("c7n-firewall-delete/get-compute-global-firewalls-test_1.json", "GET", compute+"/global/firewalls/test", "", "error.errors.0.reason")
	expect("c7n-subnet-set-private-api/post-compute-regions-us-central1-subnetworks-default-setPrivateIpGoogleAccess_1.json",
		"POST", compute+"/regions/us-central1/subnetworks/default/setPrivateIpGoogleAccess", `{"privateIpGoogleAccess": true}`, "operationType")
}
