package eks

import (
	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/provider"
)

// expandBuiltIns adds the service account roles and add-ons of the controllers that the spec asks for.
func expandBuiltIns(*v1alpha1.ClusterSpec) {}

// builtInCharts lists the charts of those controllers.
func (c *cluster) builtInCharts() []provider.Chart { return nil }
