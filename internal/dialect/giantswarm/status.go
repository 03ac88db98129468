package giantswarm

import (
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
)

// The conditions.
const (
	Creating = "Creating"
	Created  = "Created"
	Updating = "Updating"
	Updated  = "Updated"
	Deleting = "Deleting"
)

// Upstream keeps as many entries.
const (
	keptOfEachCondition = 5
	keptVersions        = 15
)

func outputs(source any, observed v1alpha1.Observed) Outputs {
	return Outputs{
		Cluster:  History{ID: source.(*AWSCluster).Name},
		Provider: ProviderStatus{Network: NetworkStatus{CIDR: observed.Outputs.CIDR, VPCID: observed.Outputs.Network}},
	}
}

// latest is the status as far as the mark tells it, which is the newest entry of each history.
func latest(source any, observed v1alpha1.Observed) any {
	out, rollout := outputs(source, observed), observed.Rollout
	if rollout == nil {
		return out
	}
	condition, during := Created, Creating
	if rollout.Replacement {
		condition, during = Updated, Updating
	}
	switch observed.Health {
	case v1alpha1.Creating, v1alpha1.Updating:
		condition = during
	case v1alpha1.Deleting:
		condition = Deleting
	}
	out.Cluster.Conditions = []Condition{{condition, rollout.Time}}
	out.Cluster.Versions = []Version{{rollout.Time, rollout.Version}}
	return out
}

// advance continues the histories of the stored status.
func advance(source any, stored []byte, observed v1alpha1.Observed, rolling bool, now time.Time) any {
	var before Outputs
	// The CRD holds the status to this type. One that still cannot be read starts the histories anew.
	_ = json.Unmarshal(stored, &before)
	out, at := outputs(source, observed), metav1.NewTime(now)
	history := &out.Cluster
	history.Conditions, history.Versions = before.Cluster.Conditions, before.Cluster.Versions
	last := func() string {
		if len(history.Conditions) == 0 {
			return ""
		}
		return history.Conditions[0].Condition
	}
	enter := func(condition string) {
		if last() == condition {
			return
		}
		seen := map[string]int{}
		history.Conditions = slices.DeleteFunc(slices.Insert(history.Conditions, 0, Condition{condition, at}), func(c Condition) bool {
			seen[c.Condition]++
			return seen[c.Condition] > keptOfEachCondition
		})
	}
	if last() == "" {
		enter(Creating)
	}
	switch {
	case observed.Health == v1alpha1.Deleting:
		enter(Deleting)
	case rolling && last() != Creating:
		enter(Updating)
	case rolling || observed.Health != v1alpha1.Ready:
	case last() == Creating:
		enter(Created)
	case last() == Updating:
		enter(Updated)
	}
	settled := last() == Created || last() == Updated
	if r := observed.Rollout; settled && r != nil && (len(history.Versions) == 0 || history.Versions[0].Version != r.Version) {
		history.Versions = slices.Insert(history.Versions, 0, Version{at, r.Version})
		history.Versions = history.Versions[:min(len(history.Versions), keptVersions)]
	}
	return out
}
