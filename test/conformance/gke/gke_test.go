package gke

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/conformance"
)

func TestConformance(t *testing.T) { conformance.Run(t, description) }

type spec = v1alpha1.ClusterSpec

func in(do func(user)) func(*conformance.World) { return func(w *conformance.World) { do(open(w)) } }

var description = conformance.Provider{
	Fresh: fresh,
	Base: file(`
version: "1.33"
zones: [europe-west3-a, europe-west3-b]
nodePools:
  - {name: general, size: general-large, count: 2}
  - {name: batch, autoscale: {min: 0, max: 5}}`),
	Step: 2,
	Pools: func(w *conformance.World) (map[string]conformance.Pool, error) {
		u, pools := open(w), map[string]conformance.Pool{}
		live := u.live()
		if live == nil {
			return nil, fmt.Errorf("there is no cluster %s", w.Cluster.Name)
		}
		for _, found := range live.NodePools {
			name := found.Config.Labels[v1alpha1.PoolLabel]
			pool := conformance.Pool{Count: pools[name].Count, Labels: found.Config.Labels}
			if found.Status == "RUNNING" || found.Status == "RECONCILING" {
				pool.Count += u.nodes(found)
			}
			pools[name] = pool
		}
		return pools, nil
	},
	Fixed: conformance.Edit{Name: "network.cidr", Do: func(s *spec) { s.Network.CIDR = "10.99.0.0/16" }},
	Edits: []conformance.Edit{
		{Name: "tags", Do: func(s *spec) { conformance.Toggle(&s.Tags, s.Tags != nil, map[string]string{"team": "payments"}) }},
		{Name: "version", Do: func(s *spec) { s.Version = "1.35" }},
		{Name: "allowed ranges", Do: func(s *spec) {
			conformance.Toggle(&s.API.AllowedCIDRs, s.API.AllowedCIDRs != nil, []string{"203.0.113.0/24"})
		}},
		{Name: "node roles", Do: func(s *spec) {
			conformance.Toggle(&s.GKE.NodeRoles, s.GKE.NodeRoles != nil, []string{"roles/artifactregistry.reader"})
		}},
		{Name: "service accounts", Do: func(s *spec) {
			conformance.Toggle(&s.GKE.ServiceAccounts, s.GKE.ServiceAccounts != nil, []v1alpha1.WorkloadAccount{{Namespace: "apps", Name: "web", Roles: []string{"roles/storage.objectViewer"}}})
		}},
		{Name: "bounds", Do: func(s *spec) { s.NodePools[1].Autoscale.Min = 2 - s.NodePools[1].Autoscale.Min }},
		{Name: "own pod range", Do: func(s *spec) {
			own := &s.NodePools[1].GKE
			conformance.Toggle(&own.PodCIDR, own.PodCIDR != "", "/20")
		}},
	},
	Moves: []conformance.Event{
		{Name: "an autoscaler's move", Do: in(func(u user) { u.Check(u.Scale(u.key(), u.pool("batch").Name, 3)) })},
		{Name: "an upgrade by GKE", Do: in(func(u user) {
			if strings.HasPrefix(u.live().CurrentMasterVersion, "1.33.") {
				u.do("PUT", u.path(), `{"update": {"desiredMasterVersion": "1.34"}}`)
			}
		})},
		{Name: "a foreign label", Do: in(func(u user) { u.relabel("cost-centre", "42") })},
		{Name: "a foreign role", Do: in(func(u user) {
			member := "serviceAccount:" + u.pool("general").Config.ServiceAccount
			u.setBindings(append(u.policy(project).Bindings, binding{"roles/cloudtrace.agent", []string{member}}))
		})},
	},
	Drifts: []conformance.Event{
		{Name: "a resized pool", Do: in(func(u user) { u.do("POST", u.poolPath("general")+":setSize", `{"nodeCount": 7}`) })},
		{Name: "a taint", Do: in(func(u user) {
			u.do("PUT", u.poolPath("general"), `{"taints": {"taints": [{"key": "stray", "effect": "PREFER_NO_SCHEDULE"}]}}`)
		})},
		{Name: "a deleted pool", Do: in(func(u user) { u.do("DELETE", u.poolPath("batch"), "") })},
		{Name: "a removed NAT", Do: in(func(u user) { u.do("PATCH", regional+"routers/"+u.live().Network, `{"nats": []}`) })},
		{Name: "a removed role", Do: in(func(u user) {
			u.setBindings(slices.DeleteFunc(u.policy(project).Bindings, func(b binding) bool { return strings.HasPrefix(b.Role, "roles/container.") }))
		})},
	},
	Strangers: in(func(u user) {
		u.addNetwork("prod")
		u.do("POST", accounts, `{"accountId": "prod-nodes"}`)
		u.do("POST", clusters+"europe-west1/clusters", `{"cluster": {"name": "prod-old", "initialNodeCount": 1}}`)
		u.balancer("a"+strings.Repeat("f", 31), global+"networks/prod", "gke-prod-00000000-node")
	}),
	Litter: in(func(u user) {
		network := u.live().NetworkConfig.Network
		u.balancer("a"+strings.Repeat("0", 31), network, u.nodeTag())
		const name = "k8s1-1234abcd-apps-web-80-5678"
		for _, made := range [][2]string{
			{zonal + "networkEndpointGroups", fmt.Sprintf(`{"name": %q, "network": %q}`, name, network)},
			{global + "healthChecks", fmt.Sprintf(`{"name": %q}`, name)},
			{global + "backendServices", fmt.Sprintf(`{"name": %q, "healthChecks": [%q], "backends": [{"group": %q}]}`, name, global+"healthChecks/"+name, zonal+"networkEndpointGroups/"+name)},
			{global + "urlMaps", fmt.Sprintf(`{"name": "k8s2-um-web", "defaultService": %q}`, global+"backendServices/"+name)},
			{global + "targetHttpProxies", fmt.Sprintf(`{"name": "k8s2-tp-web", "urlMap": %q}`, global+"urlMaps/k8s2-um-web")},
			{global + "forwardingRules", fmt.Sprintf(`{"name": "k8s2-fr-web", "target": %q}`, global+"targetHttpProxies/k8s2-tp-web")},
		} {
			u.do("POST", made[0], made[1])
		}
	}),
	SafeDefaults: in(func(u user) {
		live := u.live()
		u.equal("shielded nodes", live.ShieldedNodes.Enabled, true)
		u.equal("the number of firewall rules", len(get[compute.FirewallList](u, global+"firewalls").Items), 0)
		for _, pool := range live.NodePools {
			u.equal("private nodes", pool.NetworkConfig.EnablePrivateNodes, true)
			u.equal("secure boot", pool.Config.ShieldedInstanceConfig.EnableSecureBoot, true)
			u.equal("the pods' metadata server", pool.Config.WorkloadMetadataConfig.Mode, "GKE_METADATA")
			u.equal("the nodes' roles", u.roles(pool.Config.ServiceAccount), []string{"roles/container.defaultNodeServiceAccount"})
		}
		kubeconfig := u.Expect(0, "kubeconfig").Stdout
		if u.Contains(kubeconfig, "exec:"); strings.Contains(kubeconfig, "ya29.") {
			u.Errorf("the kubeconfig holds a token:\n%s", kubeconfig)
		}
	}),
}
