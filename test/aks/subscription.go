// Package aks tests the AKS provider through the built program, on the simulator.
// Its Subscription is how those tests, and the conformance suite, see and change the cloud behind Davit's back.
package aks

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/conformance"
	"davit.dev/davit/test/sim/azure"
	"davit.dev/davit/test/sim/core"
)

// simulator is Azure alone, which starts in no time.
type simulator struct {
	*core.Control
	*azure.Cloud
}

func (s simulator) Azure() *azure.Cloud { return s.Cloud }

func (s simulator) Inventory() ([]core.Resource, error) {
	return slices.SortedFunc(slices.Values(s.Cloud.Inventory()), func(a, b core.Resource) int { return strings.Compare(a.ID, b.ID) }), nil
}

// Fresh returns an empty subscription that ends with the test.
func Fresh(tb testing.TB) conformance.Cloud {
	control := core.NewControl(core.Options{})
	cloud, err := azure.Start(control)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = cloud.Close() })
	return simulator{control, cloud}
}

// Subscription is a user's world with a way into the cloud whose calls are not logged and meet no fault.
type Subscription struct {
	*conformance.World
	Azure *azure.Cloud
}

// Open returns the subscription that a user's file points at.
func Open(w *conformance.World) *Subscription {
	return &Subscription{w, w.Cloud.(interface{ Azure() *azure.Cloud }).Azure()}
}

// Call makes one call that has to succeed. The body is JSON with verbs, or empty.
func (s *Subscription) Call(method, id, body string, args ...any) azure.Doc {
	s.Helper()
	var sent azure.Doc
	if body != "" {
		sent = azure.Parse(fmt.Sprintf(body, args...))
	}
	status, _, answer := s.Azure.Do(method, id, sent)
	if status >= http.StatusMultipleChoices {
		s.Fatalf("%s %s: %d %v", method, id, status, answer)
	}
	return answer
}

// All lists the subscription's resources of a type.
func (s *Subscription) All(kind string) []azure.Doc {
	_, _, answer := s.Azure.Do(http.MethodGet, azure.Root+"/providers/"+kind, nil)
	return answer.Docs("value")
}

// ControlPlane returns the file's cluster, or nil.
func (s *Subscription) ControlPlane() azure.Doc {
	for _, cluster := range s.All("Microsoft.ContainerService/managedClusters") {
		if cluster.Text("tags.davit-cluster") == s.Cluster.Name && cluster.Text("tags.davit-owner") == s.Cluster.Owner() {
			return cluster
		}
	}
	return nil
}

// ID is the cluster's resource id.
func (s *Subscription) ID() string { return s.ControlPlane().Text("id") }

// Group is the id of the resource group that holds the cluster.
func (s *Subscription) Group() string {
	group, _, _ := strings.Cut(s.ID(), "/providers/")
	return group
}

// NodeGroup is the id of the resource group that AKS fills.
func (s *Subscription) NodeGroup() string {
	return azure.Root + "/resourceGroups/" + s.ControlPlane().Text("properties.nodeResourceGroup")
}

// Pools returns the cluster's agent pools by the user's names. Each gains its id.
func (s *Subscription) Pools() map[string][]azure.Doc {
	cluster, pools := s.ControlPlane(), map[string][]azure.Doc{}
	for _, pool := range cluster.Docs("properties.agentPoolProfiles") {
		name := pool.Strings("nodeLabels")[v1alpha1.PoolLabel]
		pool["id"], pools[name] = cluster.Text("id")+"/agentPools/"+pool.Text("name"), append(pools[name], pool)
	}
	return pools
}

// Pool returns the one agent pool of a pool.
func (s *Subscription) Pool(name string) azure.Doc {
	s.Helper()
	found := s.Pools()[name]
	if len(found) != 1 {
		s.Fatalf("pool %s has %d agent pools, want 1", name, len(found))
	}
	return found[0]
}

// NewGroup makes a resource group of someone else's, and returns its id.
func (s *Subscription) NewGroup(name string) string {
	s.Helper()
	return s.Call(http.MethodPut, azure.Root+"/resourceGroups/"+name, `{"location": %q}`, s.Cluster.Spec.Region).Text("id")
}

// NewNetwork makes a network with the subnets a and b in 10.N.0.0/16, and returns its id.
func (s *Subscription) NewNetwork(group, name string, n int) string {
	s.Helper()
	return s.Call(http.MethodPut, group+"/providers/Microsoft.Network/virtualNetworks/"+name, `{"location": %q, "properties": {
		"addressSpace": {"addressPrefixes": ["10.%d.0.0/16"]},
		"subnets": [{"name": "a", "properties": {"addressPrefix": "10.%[2]d.0.0/24"}}, {"name": "b", "properties": {"addressPrefix": "10.%[2]d.1.0/24"}}]}}`,
		s.Cluster.Spec.Region, n).Text("id")
}

// NewCluster makes a bare cluster of the file's name, with a pool named general, and returns its id.
func (s *Subscription) NewCluster(group string) string {
	s.Helper()
	return s.Call(http.MethodPut, group+"/providers/Microsoft.ContainerService/managedClusters/"+s.Cluster.Name, `{"location": %q, "identity": {"type": "SystemAssigned"},
		"properties": {"dnsPrefix": "theirs", "agentPoolProfiles": [{"name": "general", "mode": "System", "count": 1, "vmSize": "Standard_DS2_v2"}]}}`,
		s.Cluster.Spec.Region).Text("id")
}
