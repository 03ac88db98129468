package aks

import (
	"path/filepath"
	"testing"

	"davit.dev/davit/test/harness"
)

func TestTheStarterAndTheExampleApply(t *testing.T) {
	s := subscription(t, "")
	starter := s.Save("starter.yaml", s.Davit().Expect(t, 0, "init", "aks").Stdout)
	for _, file := range []string{starter, filepath.Join(harness.Root(), "examples", "aks.yaml")} {
		s.Davit().Expect(t, 0, "apply", "--yes", "-f", file)
		s.Davit().Expect(t, 0, "plan", "--detailed-exitcode", "-f", file)
	}
}

func TestWhatAKSCannotHonourIsRefusedOfflineWithARemedy(t *testing.T) {
	s := subscription(t, `region: west-europe, zones: [westeurope-1], preInstallScript: "true", tags: {a/b: c, Team: a, team: b},
		network: {serviceCIDR: 172.30.0.0/16, existing: {id: "/subscriptions/x/../y", subnets: []}},
		autoscaler: {version: 9.0.0, expander: least-nodes, unneededTime: 90s},
		access: {oidc: {issuerURL: "https://id.example.com", clientID: a}, grants: [{principal: ops, role: plan, namespaces: ["web-*"], groups: [devs]}]},
		nodePools: [{name: a, spot: true, diskGB: 10, instanceTypes: [m7i.large], image: {id: own}, labels: {kubernetes.azure.com/x: "y"}, eks: {subnets: [subnet-1]}}]`)
	s.Refuses([]string{"validate"}, "write it as westeurope", "write its number", "DaemonSet", "Azure refuses in a key", "ignores case", "AKS reserves",
		"the resource id of a network", "a subnet for the nodes", "runs the autoscaler itself", "choose one", "use 2m", "sign in through Entra", "object id",
		"custom role", "by prefix", "Entra group the principal", "needs a System pool", "use 30 to 2048", "Standard_D2s_v6", "only its own images", "reserved on AKS", "use the pool's aks")
	if calls := s.Cloud.Calls(); len(calls) > 0 {
		t.Errorf("validate called %v", calls)
	}
}
