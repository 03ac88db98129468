package aks

import (
	"fmt"
	"net/http"
	"testing"

	"davit.dev/davit/test/conformance"
	"davit.dev/davit/test/sim"
)

func TestABorrowedNetworkAndGroupAreNeverChanged(t *testing.T) {
	s := subscription(t, "")
	network := s.NewNetwork(s.NewGroup("shared"), "hub", 244)
	start, before := s.Inventory(), s.Call(http.MethodGet, network, "")
	s.Set("aks: {resourceGroup: shared}, network: {serviceCIDR: 10.244.8.0/24, existing: {id: %s, subnets: [%[1]s/subnets/a]}}", network)
	s.Refuses(apply, "serviceCIDR", "overlaps the network")
	s.Set("network: {serviceCIDR: null}, nodePools: [{name: general}, {name: other, count: 0, aks: {subnet: %s/subnets/missing}}]", network)
	s.Refuses(apply, "there is no subnet")
	s.Cluster.Spec.NodePools[1].AKS.Subnet = network + "/subnets/b"
	s.Apply()
	s.Is(s.ControlPlane().In("properties.networkProfile"), "{podCidr: 172.22.0.0/16}")
	s.Is(s.Pool("other"), "{vnetSubnetID: "+network+"/subnets/b}")
	identity := s.All("Microsoft.ManagedIdentity/userAssignedIdentities")
	s.Is(s.roles(identity[len(identity)-1].Text("properties.principalId")), "[4d97b98b:a, 4d97b98b:b]")
	s.Is(s.Status().Outputs, "{network: "+network+"}")

	s.Set("aks: null, nodePools: [{name: general}]")
	s.Applies("delete NodePool/other", "delete RoleAssignment/network:b")
	s.Davit().Expect(t, 0, "destroy", "aks", "prod", "--region", "westeurope", "--yes")
	s.SameInventory("after destroy", start)
	s.Is(s.Call(http.MethodGet, network, ""), fmt.Sprintf("{etag: %q}", before.Text("etag")))
}

func TestDefaultsSuitTheRegionAndThePlugin(t *testing.T) {
	s := subscription(t, "region: ukwest, zones: ['1']")
	s.Refuses(apply, "ukwest has no zone 1")
	s.Set("region: ukwst, zones: null")
	s.Refuses(apply, "did you mean ukwest")
	s.Set("region: ukwest, api: {endpoint: private}, aks: {networkPlugin: azure}, network: {serviceCIDR: 10.20.0.0/24}")
	s.Apply()
	s.Is(s.ControlPlane().In("properties"), `{apiServerAccessProfile: {enablePrivateCluster: true}, agentPoolProfiles: [{availabilityZones: null}],
		networkProfile: {networkPlugin: azure, networkPluginMode: null, podCidr: null, dnsServiceIP: 10.20.0.10}}`)
	s.Is(s.Status().Outputs, "{cidr: 172.24.0.0/16}")
	s.Set("api: null, aks: null, network: null")
	s.Plans()
}

func TestAGroupThatOthersHaveUsedIsKept(t *testing.T) {
	s := cluster(t, "")
	group := s.Group()
	s.Call(http.MethodPut, group+"/providers/Microsoft.KeyVault/vaults/theirs", `{"location": "westeurope"}`)
	s.Contains(s.Expect(0, destroy...).Stderr, "kept resource group", "theirs")
	s.Is(s.Census(), "{'azure:resourcegroups': 1, 'azure:vaults': 1, 'azure:virtualnetworks': null}")
	s.Refuses(apply, "lacks the cluster's mark", "aks.resourceGroup")
}

func networkPool(home string) string {
	return "{apiVersion: davit.dev/v1alpha1, kind: NetworkPool, metadata: {name: corp}, spec: {cidr: 10.64.0.0/14, prefixLength: 16, home: " + home + "}}\n"
}

func TestClustersDrawDistinctBlocksAndGiveThemBack(t *testing.T) {
	s := subscription(t, "network: {pool: corp}")
	s.Documents = networkPool("{provider: aks, region: northeurope}")
	s.NewNetwork(s.NewGroup("theirs"), "old", 64)
	start := s.Inventory()
	other := s.Fork()
	other.Cluster.Name = "second"
	first, second := s.Start(apply...), other.Start(apply...)
	for _, p := range []*conformance.Process{first, second} {
		if <-p.Ended; !p.ProcessState.Success() {
			t.Fatalf("an apply failed beside another:\n%s", &p.Output)
		}
	}
	if a, b := s.Status().Outputs.CIDR, other.Status().Outputs.CIDR; min(a, b) != "10.65.0.0/16" || max(a, b) != "10.66.0.0/16" {
		t.Errorf("the clusters have %s and %s", a, b)
	}
	s.Plans()
	s.Davit().Expect(t, 0, "destroy", "aks", "second", "--region", "westeurope", "--yes")
	s.Destroy(start)
}

func TestAPoolServesClustersOnBothCloudsFromEitherHome(t *testing.T) {
	if !conformance.Slow {
		t.Skip("AWS's simulator takes long to start; run with the tag slow")
	}
	both, err := sim.Start(t.Context(), sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = both.Close() }()
	for _, home := range []string{"{provider: aks, region: westeurope}", "{provider: eks, region: eu-central-1}"} {
		azure := conformance.NewWorld(t, both, base)
		azure.Documents = networkPool(home)
		azure.Set("network: {pool: corp}")
		aws := azure.Fork()
		aws.Set("provider: eks, region: eu-central-1")
		azure.Apply()
		aws.Apply()
		azure.Is([]string{azure.Status().Outputs.CIDR, aws.Status().Outputs.CIDR}, "[10.64.0.0/16, 10.65.0.0/16]")
		aws.Expect(0, destroy...)
		azure.Destroy(nil)
	}
}
