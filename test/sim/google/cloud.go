// Package google simulates the parts of Google Cloud that a GKE cluster needs: GKE itself, Compute's networks
// and load balancers, service accounts, a project's policy, and Secret Manager.
package google

import (
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"davit.dev/davit/test/sim/core"
)

const (
	// Path is where the simulator mounts the cloud.
	Path = "/google/"
	// Project is the project that Env names. Any other comes into being when it is first used.
	Project = "davit-sim"
	// Admin is the caller that Env gives.
	Admin = "admin@example.com"

	projectNumber = "123456789"
	tokenPrefix   = "ya29.sim."
)

// Durations is the real duration of each slow operation. Those of GKE's creates are from the recordings.
var Durations = map[string]time.Duration{
	"insert": 12 * time.Second, "patch": 5 * time.Second, "delete": 12 * time.Second, "setPrivateIpGoogleAccess": 5 * time.Second,
	"CREATE_CLUSTER": 354 * time.Second, "DELETE_CLUSTER": 4 * time.Minute, "UPDATE_CLUSTER": 10 * time.Second, "UPGRADE_MASTER": 8 * time.Minute,
	"CREATE_NODE_POOL": time.Minute, "DELETE_NODE_POOL": 4 * time.Minute, "UPGRADE_NODES": 3 * time.Minute, "SET_NODE_POOL_SIZE": time.Minute,
}

// Cloud is every simulated project. It is safe for concurrent use.
type Cloud struct {
	control  *core.Control
	timeline *core.Timeline
	routes   *http.ServeMux
	projects map[string]*project
	// keys holds the public keys of service accounts, by their address.
	keys map[string]*rsa.PublicKey
	// closing counts the control planes of deleted clusters that have yet to end.
	closing sync.WaitGroup
}

// project is guarded by the cloud's timeline.
type project struct {
	*Cloud
	id string
	// collections holds Compute's objects by their collection's path below the project, and then by name.
	collections map[string]map[string]*object
	// users holds, for an object's path, the paths of all that refer to it.
	users      map[string]map[string]bool
	operations map[string]any
	clusters   map[string]*cluster
	accounts   map[string]*account
	policy     policy
	secrets    map[string]*secret
	// withheld holds ZONE/MACHINE, and unreachable the zones that lists leave out.
	withheld    map[string]bool
	unreachable []string
	// hasIdentityPool is set once a cluster has had workload identity.
	hasIdentityPool bool
}

// New returns a cloud whose projects hold only their default network.
func New(control *core.Control) *Cloud {
	c := &Cloud{control: control, timeline: core.NewTimeline(control), routes: http.NewServeMux(), projects: map[string]*project{}, keys: map[string]*rsa.PublicKey{}}
	c.routeCompute()
	c.routeContainer()
	c.routeIdentities()
	c.routeSecrets()
	c.routeTokens()
	return c
}

// Env points Davit and Terraform at the cloud that is mounted at url.
func Env(url string) []string {
	base := url + Path
	return []string{
		"GOOGLE_CLOUD_PROJECT=" + Project, "GOOGLE_OAUTH_ACCESS_TOKEN=" + Token(Admin), "CLOUDSDK_AUTH_TOKEN_HOST=" + base + "oauth2/token",
		"GOOGLE_COMPUTE_CUSTOM_ENDPOINT=" + base + "compute/v1/", "GOOGLE_CONTAINER_CUSTOM_ENDPOINT=" + base + "container/v1/",
		"GOOGLE_IAM_BETA_CUSTOM_ENDPOINT=" + base + "iam/v1/", "GOOGLE_RESOURCE_MANAGER_CUSTOM_ENDPOINT=" + base + "cloudresourcemanager/v1/",
		"GOOGLE_SECRET_MANAGER_CUSTOM_ENDPOINT=" + base + "secretmanager/v1/",
	}
}

// IsSetting reports whether an entry of an environment could lead a client to the real cloud.
func IsSetting(entry string) bool {
	return strings.HasPrefix(entry, "GOOGLE_") || strings.HasPrefix(entry, "CLOUDSDK_") || strings.HasPrefix(entry, "GCLOUD_")
}

// project returns the project with the id, and makes it if need be. It must be called outside the timeline's lock.
func (c *Cloud) project(id string) (p *project) {
	if c.timeline.Read(func() { p = c.projects[id] }); p != nil {
		return p
	}
	c.timeline.Write(func() {
		if p = c.projects[id]; p != nil {
			return
		}
		p = &project{
			Cloud: c, id: id, collections: map[string]map[string]*object{}, users: map[string]map[string]bool{}, operations: map[string]any{},
			clusters: map[string]*cluster{}, accounts: map[string]*account{}, secrets: map[string]*secret{}, withheld: map[string]bool{},
			policy: policy{Version: 1, Etag: newEtag(), Bindings: []binding{{Role: "roles/owner", Members: []string{"user:" + Admin}}}},
		}
		p.addDefaultNetwork()
		c.projects[id] = p
	})
	return p
}

// Inventory lists what clients have made. The instance groups of a pool count as the pool.
func (c *Cloud) Inventory() (found []core.Resource) {
	c.timeline.Read(func() {
		for _, p := range c.projects {
			add := func(kind, id string) {
				found = append(found, core.Resource{Kind: "google:" + kind, ID: p.id + "/" + id})
			}
			for collection, objects := range p.collections {
				for name, o := range objects {
					if !o.builtIn {
						add(o.kind, collection+"/"+name)
					}
				}
			}
			for key, k := range p.clusters {
				add("clusters", key)
				for _, pool := range k.NodePools {
					add("nodePools", key+"/"+pool.Name)
				}
			}
			for email := range p.accounts {
				add("serviceAccounts", email)
			}
			for name := range p.secrets {
				add("secrets", name)
			}
			for _, b := range p.policy.Bindings {
				for _, member := range b.Members {
					if member != "user:"+Admin {
						add("bindings", b.Role+" "+member)
					}
				}
			}
		}
	})
	return found
}

// Reset empties the cloud, and returns once the control planes of its clusters have ended.
func (c *Cloud) Reset() {
	var ended []*cluster
	c.timeline.Write(func() {
		c.timeline.Cancel()
		for _, p := range c.projects {
			for _, k := range p.clusters {
				ended = append(ended, k)
			}
		}
		clear(c.projects)
	})
	for _, k := range ended {
		k.endpoint.Close()
	}
	c.closing.Wait()
}

// encode is for values that always encode.
func encode(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprint("google: ", err))
	}
	return data
}

func newEtag() string { return core.RandomHex(12) }

func now() string { return time.Now().UTC().Format(time.RFC3339Nano) }
