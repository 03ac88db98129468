//go:build slow

package gke

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/harness"
	"davit.dev/davit/test/sim"
)

var regions = map[string]string{"eks": "eu-central-1", "aks": "westeurope", "gke": region}

// fleet is one cluster on each cloud, named after its provider. The files differ in nothing but provider and region.
func fleet(spec string) (text string) {
	for provider, region := range regions {
		text += fmt.Sprintf("---\n{apiVersion: davit.dev/v1alpha1, kind: Cluster, metadata: {name: on-%s}, spec: {provider: %[1]s, region: %s, %s}}\n", provider, region, spec)
	}
	return text
}

func providerOf(call sim.Call) string {
	switch {
	case slices.Contains([]string{"compute", "container", "cloudresourcemanager", "secretmanager", "oauth2"}, call.Service), strings.HasPrefix(call.Operation, "serviceAccounts."):
		return "gke"
	case strings.HasPrefix(call.Caller, "arn:"):
		return "eks"
	}
	return "aks"
}

func threeClouds(t *testing.T) (*sim.Simulator, func(file string) harness.Davit) {
	t.Parallel()
	simulator, err := sim.Start(t.Context(), sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	t.Cleanup(func() {
		if err := simulator.Close(); err != nil {
			t.Error(err)
		}
	})
	return simulator, func(file string) harness.Davit {
		return harness.Davit{Stdin: file, Env: append(simulator.Env(), "DAVIT_HOME="+home)}
	}
}

func statuses(t *testing.T, davit harness.Davit) (all []v1alpha1.Observed) {
	var out struct{ Clusters []v1alpha1.Observed }
	if err := json.Unmarshal([]byte(davit.Expect(t, 0, "status", "-f", "-", "-o", "json").Stdout), &out); err != nil {
		t.Fatal(err)
	}
	return out.Clusters
}

func TestOneCloudsOutageFailsOnlyItsOwnClusters(t *testing.T) {
	for down := range regions {
		t.Run(down, func(t *testing.T) {
			simulator, with := threeClouds(t)
			davit := with(fleet("nodePools: [{name: general, size: general-large, count: 3}]"))
			simulator.Intercept(func(call sim.Call) sim.Failure {
				if providerOf(call) == down {
					return sim.ServerError
				}
				return sim.None
			})
			result := davit.Expect(t, 1, "apply", "-f", "-", "--yes")
			simulator.Intercept(nil)
			for provider := range regions {
				want := map[bool]int{true: 2, false: 0}[provider == down]
				if plan := davit.Run(t, "plan", "-f", "-", "--cluster", "on-"+provider, "--detailed-exitcode"); plan.Code != want {
					t.Errorf("the plan on %s ends with %d, want %d, after:\n%s", provider, plan.Code, want, result)
				}
			}
		})
	}
}

func TestOneRunAppliesThreeCloudsFromOneNetworkPool(t *testing.T) {
	for home, region := range regions {
		t.Run("at home on "+home, func(t *testing.T) {
			simulator, with := threeClouds(t)
			davit := with(fleet("network: {pool: corp}, nodePools: [{name: general, size: general-large, count: 3}]") +
				fmt.Sprintf("---\n{apiVersion: davit.dev/v1alpha1, kind: NetworkPool, metadata: {name: corp}, spec: {cidr: 10.64.0.0/11, prefixLength: 16, home: {provider: %s, region: %s}}}\n", home, region))
			davit.Expect(t, 0, "apply", "-f", "-", "--yes")
			var blocks []string
			for _, status := range statuses(t, davit) {
				if blocks = append(blocks, status.Outputs.CIDR); status.Health != v1alpha1.Ready || status.NodePools[0].Count != 3 {
					t.Errorf("want a Ready cluster of 3 nodes, got %+v", status)
				}
			}
			if slices.Sort(blocks); fmt.Sprint(blocks) != "[10.64.0.0/16 10.65.0.0/16 10.66.0.0/16]" {
				t.Errorf("the blocks are %v", blocks)
			}
			davit.Expect(t, 0, "destroy", "-f", "-", "--yes")
			if left, err := simulator.Inventory(); len(left) > 0 || err != nil {
				t.Errorf("destroy left %v (%v)", left, err)
			}
		})
	}
}
