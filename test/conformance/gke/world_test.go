package gke

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/container/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/conformance"
	"davit.dev/davit/test/sim/core"
	"davit.dev/davit/test/sim/google"
)

// cloud is the simulator's Google half alone, which starts at once, so that each test can have its own.
type cloud struct {
	*core.Control
	*google.Cloud
	url string
}

func fresh(tb testing.TB) conformance.Cloud {
	c := &cloud{Control: core.NewControl(core.Options{})}
	c.Cloud = google.New(c.Control)
	server := httptest.NewServer(c.Cloud)
	c.url = server.URL
	tb.Cleanup(c.Reset)
	tb.Cleanup(server.Close)
	return c
}

func (c *cloud) Env() []string { return google.Env(c.url) }

func (c *cloud) Inventory() ([]core.Resource, error) {
	found := c.Cloud.Inventory()
	slices.SortFunc(found, func(a, b core.Resource) int { return strings.Compare(a.String(), b.String()) })
	return found, nil
}

const (
	region = "europe-west3"
	// The starts of the paths that the door takes.
	global   = "compute/v1/projects/" + google.Project + "/global/"
	regional = "compute/v1/projects/" + google.Project + "/regions/" + region + "/"
	zonal    = "compute/v1/projects/" + google.Project + "/zones/" + region + "-a/"
	clusters = "container/v1/projects/" + google.Project + "/locations/"
	accounts = "iam/v1/projects/" + google.Project + "/serviceAccounts"
	project  = "cloudresourcemanager/v1/projects/" + google.Project
)

// user is a world with a view of the cloud behind Davit's back.
type user struct {
	*conformance.World
	*cloud
}

func open(w *conformance.World) user { return user{w, w.Cloud.(*cloud)} }

// newUser has a cloud to itself, and a cluster named prod with the given lines in its spec.
func newUser(t *testing.T, spec string) user {
	t.Parallel()
	return open(conformance.NewWorld(t, fresh(t), file(spec)))
}

func file(spec string) string {
	return "apiVersion: davit.dev/v1alpha1\nkind: Cluster\nmetadata: {name: prod}\nspec:\n  provider: gke\n  region: " + region + "\n  " +
		strings.ReplaceAll(strings.TrimSpace(spec), "\n", "\n  ") + "\n"
}

func (u user) spec() *v1alpha1.ClusterSpec { return &u.Cluster.Spec }

func (u user) fork() user { return open(u.Fork()) }

func (u user) do(method, path, body string) []byte {
	u.Helper()
	status, reply := u.Door(method, path, body)
	if status != http.StatusOK {
		u.Fatalf("%s %s: %d %s", method, path, status, reply)
	}
	return reply
}

func get[T any](u user, path string) *T {
	u.Helper()
	var value T
	u.Check(json.Unmarshal(u.do("GET", path, ""), &value))
	return &value
}

func (u user) equal(what string, got, want any) {
	u.Helper()
	if a, b := fmt.Sprint(got), fmt.Sprint(want); a != b {
		u.Errorf("%s is %s, want %s", what, a, b)
	}
}

// live is the file's cluster. It is nil if there is none.
func (u user) live() *container.Cluster {
	for _, live := range get[container.ListClustersResponse](u, clusters+"-/clusters").Clusters {
		if live.ResourceLabels["davit-cluster"] == u.Cluster.Name || live.Name == u.Cluster.Name {
			return live
		}
	}
	return nil
}

func (u user) key() string { return u.live().Location + "/" + u.live().Name }

func (u user) path() string { return clusters + u.live().Location + "/clusters/" + u.live().Name }

func (u user) pool(name string) *container.NodePool {
	u.Helper()
	for _, pool := range u.live().NodePools {
		if pool.Config.Labels[v1alpha1.PoolLabel] == name {
			return pool
		}
	}
	u.Fatalf("the cloud has no pool %s", name)
	return nil
}

func (u user) poolPath(name string) string { return u.path() + "/nodePools/" + u.pool(name).Name }

// nodes counts a group that has just gone as empty, since hooks call it in the midst of an apply.
func (u user) nodes(pool *container.NodePool) (total int32) {
	for _, link := range pool.InstanceGroupUrls {
		var group compute.InstanceGroupManager
		if status, reply := u.Door("GET", strings.TrimPrefix(link, "https://www.googleapis.com/"), ""); status == http.StatusOK {
			u.Check(json.Unmarshal(reply, &group))
		}
		total += int32(group.TargetSize)
	}
	return total
}

func (u user) subnet() *compute.Subnetwork {
	return get[compute.Subnetwork](u, regional+"subnetworks/"+u.live().Subnetwork)
}

// relabel changes the cluster's labels as another tool would.
func (u user) relabel(key, value string) {
	live := u.live()
	live.ResourceLabels[key] = value
	body, err := json.Marshal(container.SetLabelsRequest{ResourceLabels: live.ResourceLabels, LabelFingerprint: live.LabelFingerprint})
	u.Check(err)
	u.do("POST", u.path()+":setResourceLabels", string(body))
}

type policy struct {
	Etag     string    `json:"etag"`
	Bindings []binding `json:"bindings"`
}

type binding struct {
	Role    string   `json:"role"`
	Members []string `json:"members"`
}

func (u user) policy(on string) (p policy) {
	u.Check(json.Unmarshal(u.do("POST", on+":getIamPolicy", "{}"), &p))
	return p
}

func (u user) setBindings(bindings []binding) {
	body, err := json.Marshal(map[string]policy{"policy": {Bindings: bindings}})
	u.Check(err)
	u.do("POST", project+":setIamPolicy", string(body))
}

func (u user) roles(email string) (roles []string) {
	for _, b := range u.policy(project).Bindings {
		if slices.Contains(b.Members, "serviceAccount:"+email) {
			roles = append(roles, b.Role)
		}
	}
	return slices.Sorted(slices.Values(roles))
}

func (u user) status() v1alpha1.Observed {
	var out struct{ Clusters []v1alpha1.Observed }
	u.Check(json.Unmarshal([]byte(u.Expect(0, "status", "-o", "json").Stdout), &out))
	return out.Clusters[0]
}

// balancer makes what a Service of type LoadBalancer leaves behind, for nodes with the given network tag.
func (u user) balancer(name, network, tag string) {
	u.do("POST", global+"firewalls", fmt.Sprintf(`{"name": "k8s-fw-%s", "network": %q, "targetTags": [%q]}`, name, network, tag))
	u.do("POST", global+"httpHealthChecks", fmt.Sprintf(`{"name": %q}`, name))
	u.do("POST", regional+"targetPools", fmt.Sprintf(`{"name": %q, "healthChecks": [%q]}`, name, global+"httpHealthChecks/"+name))
	u.do("POST", regional+"forwardingRules", fmt.Sprintf(`{"name": %q, "target": %q}`, name, regional+"targetPools/"+name))
}

func (u user) nodeTag() string { return "gke-" + u.live().Name + "-" + u.live().Id[:8] + "-node" }

// addNetwork makes a network, with a subnet of the same name that has two secondary ranges.
func (u user) addNetwork(name string) {
	u.do("POST", global+"networks", fmt.Sprintf(`{"name": %q, "autoCreateSubnetworks": false}`, name))
	u.do("POST", regional+"subnetworks", fmt.Sprintf(`{"name": %q, "network": %q, "ipCidrRange": "10.64.0.0/20", "secondaryIpRanges": [
		{"rangeName": "pods-a", "ipCidrRange": "10.72.0.0/14"}, {"rangeName": "pods-b", "ipCidrRange": "10.76.0.0/14"}]}`, name, global+"networks/"+name))
}

var applyAll = []string{"apply", "--yes", "--allow-delete"}
