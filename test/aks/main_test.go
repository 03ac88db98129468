package aks

import (
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/test/conformance"
)

const base = `
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: prod}
spec:
  provider: aks
  region: westeurope
  version: "1.33"
  nodePools: [{name: general, count: 1}]
`

var (
	apply   = []string{"apply", "--yes", "--allow-delete"}
	destroy = []string{"destroy", "--yes"}
)

// subscription returns an empty one, with the base file changed by a patch.
func subscription(t *testing.T, patch string) *Subscription {
	s := Open(conformance.NewWorld(t, Fresh(t), base))
	s.Set(patch)
	return s
}

// cluster is subscription, applied.
func cluster(t *testing.T, patch string) *Subscription {
	s := subscription(t, patch)
	s.Apply()
	return s
}

// roles lists the role assignments as ROLE:END-OF-SCOPE, with the first part of each role's id.
func (s *Subscription) roles(principal string) (roles []string) {
	for _, assignment := range s.All("Microsoft.Authorization/roleAssignments") {
		if p := assignment.In("properties"); p.Text("principalId") == principal {
			definition, scope := p.Text("roleDefinitionId"), p.Text("scope")
			roles = append(roles, definition[len(definition)-36:][:8]+":"+scope[strings.LastIndex(scope, "/")+1:])
		}
	}
	slices.Sort(roles)
	return roles
}

// clusterWrites returns the writes to AKS that do makes.
func (s *Subscription) clusterWrites(do func()) []string {
	return slices.DeleteFunc(s.Writes(do), func(op string) bool {
		return !strings.HasSuffix(op, "managedClusters") && !strings.HasSuffix(op, "agentPools")
	})
}
