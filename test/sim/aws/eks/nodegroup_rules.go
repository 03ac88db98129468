package eks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	maxLabelLength = 63
	maxTaints      = 50
)

func mergeScaling(have, in *types.NodegroupScalingConfig) *types.NodegroupScalingConfig {
	in = cmp.Or(in, have)
	return &types.NodegroupScalingConfig{
		MinSize: cmp.Or(in.MinSize, have.MinSize), MaxSize: cmp.Or(in.MaxSize, have.MaxSize), DesiredSize: cmp.Or(in.DesiredSize, have.DesiredSize),
	}
}

func checkScaling(s *types.NodegroupScalingConfig) error {
	// maxNodes is the default quota of nodes in a managed group.
	const maxNodes = 450
	switch least, most, desired := *s.MinSize, *s.MaxSize, *s.DesiredSize; {
	case least < 0 || most < 1:
		return invalid("minSize must be at least 0 and maxSize at least 1")
	case least > desired:
		return invalid("Minimum capacity %d can't be greater than desired size %d", least, desired)
	case desired > most:
		return invalid("Desired capacity %d can't be greater than max size %d", desired, most)
	case desired > maxNodes:
		return invalid("Desired capacity %d can't be greater than the quota of %d nodes", desired, maxNodes)
	}
	return nil
}

// mergeUpdateConfig lets a number replace a percentage, and the other way round.
func mergeUpdateConfig(have, in *types.NodegroupUpdateConfig) *types.NodegroupUpdateConfig {
	merged := *cmp.Or(in, have)
	if merged.MaxUnavailable == nil && merged.MaxUnavailablePercentage == nil {
		merged.MaxUnavailable, merged.MaxUnavailablePercentage = have.MaxUnavailable, have.MaxUnavailablePercentage
	}
	merged.UpdateStrategy = cmp.Or(merged.UpdateStrategy, have.UpdateStrategy)
	return &merged
}

func checkUpdateConfig(u *types.NodegroupUpdateConfig) error {
	if u.MaxUnavailable != nil && u.MaxUnavailablePercentage != nil {
		return invalid("Only one of maxUnavailable and maxUnavailablePercentage can be set")
	}
	if limit := *cmp.Or(u.MaxUnavailable, u.MaxUnavailablePercentage); limit < 1 || limit > 100 {
		return invalid("maxUnavailable and maxUnavailablePercentage must be between 1 and 100")
	}
	return checkEnum("updateStrategy", u.UpdateStrategy)
}

func checkLabels(labels map[string]string) error {
	for key, value := range labels {
		for _, reserved := range []string{"kubernetes.io/", "k8s.io/", "eks.amazonaws.com/"} {
			if strings.Contains(key, reserved) {
				return invalid("Label cannot start with reserved prefixes [kubernetes.io/, k8s.io/, eks.amazonaws.com/]: %s", key)
			}
		}
		if len(key) > maxLabelLength || len(validation.IsQualifiedName(key)) > 0 {
			return invalid("Label key %q must be a Kubernetes label key of 1 to 63 characters", key)
		}
		if value == "" || len(validation.IsValidLabelValue(value)) > 0 {
			return invalid("The value of label %q must be a Kubernetes label value of 1 to 63 characters", key)
		}
	}
	return nil
}

// sameTaint compares as Kubernetes does, by key and effect.
func sameTaint(a types.Taint) func(types.Taint) bool {
	return func(b types.Taint) bool { return aws.ToString(a.Key) == aws.ToString(b.Key) && a.Effect == b.Effect }
}

func checkTaints(taints []types.Taint) error {
	if len(taints) > maxTaints {
		return invalid("A node group takes at most %d taints", maxTaints)
	}
	for i, taint := range taints {
		key := aws.ToString(taint.Key)
		switch {
		case len(key) > maxLabelLength || len(validation.IsQualifiedName(key)) > 0 || len(validation.IsValidLabelValue(aws.ToString(taint.Value))) > 0:
			return invalid("Taint %q must have a Kubernetes key of 1 to 63 characters, and a value of at most 63", key)
		case taintEffects[taint.Effect] == "":
			return invalid("Taint effect %q is not valid. Valid values are %v", taint.Effect, taint.Effect.Values())
		case slices.ContainsFunc(taints[:i], sameTaint(taint)):
			return invalid("Taint %q is given twice with the effect %s", key, taint.Effect)
		}
	}
	return nil
}
