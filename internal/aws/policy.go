package aws

import (
	"encoding/json"
	"strings"

	"davit.dev/davit/internal/engine"
)

// Policy is an IAM policy document.
type Policy struct {
	Version   string
	Statement []Allowance
}

// Allowance is one statement of a policy.
type Allowance struct {
	Effect    string
	Action    []string
	Resource  []string
	Condition Conditions `json:",omitempty"`
}

// Conditions holds keys and values by operator.
type Conditions map[string]map[string]any

// PolicyOf makes a document of statements.
func PolicyOf(statements ...Allowance) Policy { return Policy{"2012-10-17", statements} }

// Value is the document as a role's inline policy.
func (p Policy) Value() engine.Value {
	// These types always encode, and what they encode to always parses.
	data, _ := json.Marshal(p)
	value, _ := engine.Canonical(data)
	return value
}

// Allow grants actions, given by service and parted by spaces, on all resources.
func Allow(servicesAndActions ...string) Allowance {
	a := Allowance{Effect: "Allow", Resource: []string{"*"}}
	for i := 0; i < len(servicesAndActions); i += 2 {
		for action := range strings.FieldsSeq(servicesAndActions[i+1]) {
			a.Action = append(a.Action, servicesAndActions[i]+":"+action)
		}
	}
	return a
}

// On narrows a statement to resources.
func (a Allowance) On(resources ...string) Allowance {
	a.Resource = resources
	return a
}

// When narrows a statement by conditions.
func (a Allowance) When(c Conditions) Allowance {
	a.Condition = c
	return a
}

// AutoscalerRights has the actions that the autoscaler's AWS guide recommends, and further reads.
// It may resize only the groups that have the tag.
func AutoscalerRights(tag, value string, reads ...string) []Allowance {
	return []Allowance{
		Allow(append([]string{
			"autoscaling", "DescribeAutoScalingGroups DescribeAutoScalingInstances DescribeLaunchConfigurations DescribeScalingActivities",
			"ec2", "DescribeImages DescribeInstanceTypes DescribeLaunchTemplateVersions GetInstanceTypesFromInstanceRequirements",
		}, reads...)...),
		Allow("autoscaling", "SetDesiredCapacity TerminateInstanceInAutoScalingGroup").When(Conditions{"StringEquals": {"aws:ResourceTag/" + tag: value}}),
	}
}
