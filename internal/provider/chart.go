package provider

import (
	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
)

// Chart is a chart that Davit installs by itself.
type Chart struct {
	// Chart holds Davit's choices. Its version is the one for a new release, so raising it changes no live cluster.
	v1alpha1.Chart
	// Template, if set, is the whole chart, and nothing is downloaded.
	Template string
	// Defaults are the values that Davit passes, by their paths, such as serviceAccount.name.
	Defaults map[string]any
	// Derived are the values that Davit passes and that a plan cannot spell out.
	Derived []Derived
	// Settings are the user's, and win over Davit's.
	Settings v1alpha1.BuiltInChart
	// First charts are ready before any other is installed, and are removed last.
	First bool
	// Needs is the provider's resources that it depends on.
	Needs []engine.Key
}

// Derived is a value that is worked out when the chart is installed.
type Derived struct {
	Path string
	// Shown stands for the value in plans, so that they read the same before and after it is known.
	Shown string
	// Value is called again once all that the chart needs exists.
	Value func() string
	// Keep reports whether a live value other than Value will do. Optional.
	Keep func(live string) bool
}

// ChartTimeout is the timeout of a built-in chart. It leaves new nodes time to pull their images.
const ChartTimeout = "15m"

// Minor returns the Kubernetes minor that the cluster has after an apply, or 0 for a new cluster that leaves it to the provider.
func (o *Observation) Minor(c *v1alpha1.Cluster) int {
	minor := 0
	for _, text := range []string{c.Spec.Version, o.Status.Version} {
		if version, err := v1alpha1.ParseKubeVersion(text); err == nil {
			minor = max(minor, version.Minor)
		}
	}
	return minor
}

// KindAddon is the kind of the software that a cloud itself installs in a cluster. Charts wait for it.
const KindAddon = "Addon"
