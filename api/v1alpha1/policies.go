package v1alpha1

import (
	"slices"
	"strings"
)

// Policy is one kind of action that Davit may take.
// +kubebuilder:validation:Enum="*";Observe;Create;Update;Delete;LateInitialize
type Policy string

// The policies, as Crossplane names them.
const (
	PolicyAll            Policy = "*"
	PolicyObserve        Policy = "Observe"
	PolicyCreate         Policy = "Create"
	PolicyUpdate         Policy = "Update"
	PolicyDelete         Policy = "Delete"
	PolicyLateInitialize Policy = "LateInitialize"
)

// Policies is a set of policies. Nil is full control; empty is a pause.
type Policies []Policy

// Paused reports whether Davit leaves the cluster alone altogether.
func (ps Policies) Paused() bool { return ps != nil && len(ps) == 0 }

// Allow reports whether the set permits an action.
func (ps Policies) Allow(p Policy) bool {
	return ps == nil || slices.Contains(ps, PolicyAll) || slices.Contains(ps, p)
}

// validPolicies spells Crossplane's sets by their sorted initials.
var validPolicies = []string{"", "*", "CDLOU", "CDOU", "CLOU", "COU", "CDLO", "CDO", "CLO", "CO", "LOU", "OU", "DO", "LO", "O"}

func (p *Problems) policies(at Path, ps Policies) {
	var initials []string
	for i, policy := range ps {
		if !OneOf(p, at.Index(i), policy, PolicyAll, PolicyObserve, PolicyCreate, PolicyUpdate, PolicyDelete, PolicyLateInitialize) {
			return
		}
		initials = append(initials, string(policy[:1]))
	}
	slices.Sort(initials)
	switch {
	case slices.Contains(validPolicies, strings.Join(slices.Compact(initials), "")):
	case slices.Contains(ps, PolicyAll):
		p.Add(at, `"*" already means all policies; write it alone, or list the ones you want`)
	case !slices.Contains(ps, PolicyObserve):
		p.Add(at, "Davit cannot act without reading; add Observe")
	default:
		p.Add(at, "%v is not one of the valid sets; add Create, or keep only Observe and Delete", []Policy(ps))
	}
}
