package ui

import (
	"strings"
	"testing"

	"davit.dev/davit/api/v1alpha1"
)

func TestStatusListsOutputsUnderTheirJSONNames(t *testing.T) {
	var out strings.Builder
	err := NewScreen(&out).Status([]Status{{
		Name: "prod", Provider: "eks", Region: "eu-central-1", Owner: "team", Account: "111122223333",
		Observed: v1alpha1.Observed{
			Health:    v1alpha1.Degraded,
			NodePools: []v1alpha1.ObservedPool{{Name: "batch", Health: v1alpha1.Degraded, Message: "no capacity", Count: 1, Autoscale: &v1alpha1.Autoscale{Max: 9}}},
			Outputs:   v1alpha1.Outputs{CA: "long", Subnets: []string{"s1", "s2"}, Identities: map[string]string{"cluster": "c", "nodes": "n"}},
		},
		Format: map[string]string{"clusterName": "prod"},
	}})
	if want := `Cluster prod (eks eu-central-1, owner team)
  health    Degraded
  account   111122223333

  POOL   HEALTH    NODES    VERSION  MACHINES
  batch  Degraded  1 (0-9)
  batch: no capacity

  OUTPUT      VALUE
  ca          (shown with -o json)
  identities  cluster: c
              nodes: n
  subnets     s1
              s2

  STATUS       VALUE
  clusterName  prod
`; err != nil || out.String() != want {
		t.Errorf("got %v and\n%s", err, &out)
	}
}
