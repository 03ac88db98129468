package aks

import (
	"net/http"
	"strings"
	"testing"

	"davit.dev/davit/api/v1alpha1"
	cloud "davit.dev/davit/test/aks"
	"davit.dev/davit/test/conformance"
	"davit.dev/davit/test/sim/azure"
)

func TestConformance(t *testing.T) { conformance.Run(t, description) }

const base = `
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: prod}
spec:
  provider: aks
  region: westeurope
  version: "1.33"
  nodePools:
    - {name: general, size: general-large, count: 1}
    - {name: batch, autoscale: {min: 0, max: 5}}
`

type spec = v1alpha1.ClusterSpec

func in(do func(*cloud.Subscription)) func(*conformance.World) {
	return func(w *conformance.World) { do(cloud.Open(w)) }
}

var description = conformance.Provider{
	Fresh: cloud.Fresh,
	Base:  base,
	Pools: func(w *conformance.World) (map[string]conformance.Pool, error) {
		pools := map[string]conformance.Pool{}
		for name, agents := range cloud.Open(w).Pools() {
			for _, agent := range agents {
				pool := conformance.Pool{Count: pools[name].Count, Labels: agent.Strings("nodeLabels")}
				if state := agent.Text("provisioningState"); state != "Creating" && state != "Deleting" {
					pool.Count += int32(agent.Int("count"))
				}
				pools[name] = pool
			}
		}
		return pools, nil
	},
	Fixed: conformance.Edit{Name: "network.cidr", Do: func(s *spec) { s.Network.CIDR = "10.99.0.0/16" }},
	Edits: []conformance.Edit{
		{Name: "tags", Do: func(s *spec) { conformance.Toggle(&s.Tags, s.Tags != nil, map[string]string{"team": "payments"}) }},
		{Name: "version", Do: func(s *spec) { s.Version = "1.35" }},
		{Name: "tier", Do: func(s *spec) { conformance.Toggle(&s.AKS.Tier, s.AKS.Tier != "", v1alpha1.TierStandard) }},
		{Name: "grant", Do: func(s *spec) {
			conformance.Toggle(&s.Access.Grants, s.Access.Grants != nil, []v1alpha1.Grant{{Principal: azure.ObjectID(azure.Tenant), Role: v1alpha1.RoleView}})
		}},
		{Name: "service account", Do: func(s *spec) {
			reader := v1alpha1.AzureRole{Role: "acdd72a7-3385-48ef-bd42-f606fba81ae7", Scope: azure.Root}
			conformance.Toggle(&s.AKS.ServiceAccounts, s.AKS.ServiceAccounts != nil, []v1alpha1.AKSServiceAccount{{Namespace: "apps", Name: "web", Roles: []v1alpha1.AzureRole{reader}}})
		}},
		{Name: "System pool", Do: func(s *spec) {
			if batch := &s.NodePools[1]; batch.AKS.Mode == "" {
				batch.AKS.Mode, batch.Autoscale.Min = v1alpha1.ModeSystem, 1
			} else {
				batch.AKS.Mode, batch.Autoscale.Min = "", 0
			}
		}},
	},
	Moves: []conformance.Event{
		{Name: "the autoscaler's move", Do: in(func(s *cloud.Subscription) {
			s.Azure.Edit(s.Pool("batch").Text("id"), func(pool azure.Doc) { pool.Set("properties.count", 4.0) })
		})},
		{Name: "an upgrade by AKS", Do: in(func(s *cloud.Subscription) {
			if strings.HasPrefix(s.ControlPlane().Text("properties.kubernetesVersion"), "1.33") {
				s.Call(http.MethodPut, s.ID(), `{"properties": {"kubernetesVersion": "1.34"}}`)
			}
		})},
		{Name: "a new node image", Do: in(func(s *cloud.Subscription) {
			s.Azure.Edit(s.Pool("general").Text("id"), func(pool azure.Doc) {
				pool.Set("properties.nodeImageVersion", "AKSUbuntu-2204gen2containerd-202612.01.0")
			})
		})},
		{Name: "a policy's tag", Do: in(func(s *cloud.Subscription) {
			for _, id := range []string{s.ID(), s.Group()} {
				s.Azure.Edit(id, func(resource azure.Doc) { resource.Set("tags.cost-centre", "42") })
			}
		})},
	},
	Drifts: []conformance.Event{
		{Name: "a resized pool", Do: in(func(s *cloud.Subscription) {
			s.Call(http.MethodPut, s.Pool("general").Text("id"), `{"properties": {"count": 7}}`)
		})},
		{Name: "a deleted role assignment", Do: in(func(s *cloud.Subscription) {
			for _, assignment := range s.All("Microsoft.Authorization/roleAssignments") {
				if strings.Contains(assignment.Text("properties.scope"), "virtualNetworks") {
					s.Call(http.MethodDelete, assignment.Text("id"), "")
				}
			}
		})},
		{Name: "a failed operation", Do: in(func(s *cloud.Subscription) {
			s.Azure.FailNext("PUT agentPools", "no capacity")
			s.Call(http.MethodPut, s.Pool("batch").Text("id"), `{"properties": {}}`)
		})},
	},
	Strangers: in(func(s *cloud.Subscription) {
		group := s.NewGroup("davit-prod")
		s.NewNetwork(group, "davit-prod", 20)
		s.NewCluster(group)
	}),
	Litter: in(func(s *cloud.Subscription) {
		for _, id := range []string{"publicIPAddresses/kubernetes-a1", "loadBalancers/kubernetes-internal"} {
			s.Call(http.MethodPut, s.NodeGroup()+"/providers/Microsoft.Network/"+id, `{"location": "westeurope"}`)
		}
	}),
	SafeDefaults: in(func(s *cloud.Subscription) {
		cluster := s.ControlPlane().In("properties")
		if !cluster.Is("disableLocalAccounts") || !cluster.Is("aadProfile.enableAzureRBAC") || cluster.At("linuxProfile") != nil {
			s.Errorf("the cluster has a way in that is not Entra's: %v", cluster)
		}
		for _, pool := range cluster.Docs("agentPoolProfiles") {
			subnet := s.Call(http.MethodGet, pool.Text("vnetSubnetID"), "")
			if pool.Is("enableNodePublicIP") || subnet.At("properties.defaultOutboundAccess") != false {
				s.Errorf("the nodes of %s are not private: %v in %v", pool.Text("name"), pool, subnet)
			}
		}
		config := s.Expect(0, "kubeconfig").Stdout
		if s.Contains(config, "exec:"); strings.Contains(config, "token:") || strings.Contains(config, "client-key") {
			s.Errorf("the kubeconfig holds a credential:\n%s", config)
		}
	}),
}
