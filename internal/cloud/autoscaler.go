package cloud

import (
	"cmp"
	"slices"

	"davit.dev/davit/api/v1alpha1"
)

// WantsAutoscaler reports whether a cluster gets the autoscaler.
func WantsAutoscaler(spec *v1alpha1.ClusterSpec) bool {
	return spec.Autoscaler.Installed() && slices.ContainsFunc(spec.NodePools, func(p v1alpha1.NodePool) bool { return p.Autoscale != nil })
}

// autoscalerPatches holds the autoscaler's newest patch for each Kubernetes minor. A later minor starts at 0.
var autoscalerPatches = map[int]string{29: "5", 30: "7", 31: "5", 32: "7", 33: "6", 34: "5", 35: "2", 36: "1"}

// AutoscalerTag is the tag of the autoscaler's image for a Kubernetes minor.
func AutoscalerTag(minor int) string {
	return "v" + MinorString(minor) + "." + cmp.Or(autoscalerPatches[minor], "0")
}
