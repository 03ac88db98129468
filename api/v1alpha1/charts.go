package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// Chart is a Helm release.
type Chart struct {
	// The release's name.
	Name string `json:"name"`
	// The release's namespace, made if it is missing; by default "default".
	Namespace string `json:"namespace,omitempty"`
	// The chart's name in repo, an oci:// reference, the URL of an archive, or a folder relative to the file.
	Chart string `json:"chart"`
	// The URL of a chart repository.
	Repo string `json:"repo,omitempty"`
	// The chart's version; for a new release, the latest. Sticky.
	Version string `json:"version,omitempty"`
	// The release's values. Reset to the chart's own.
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
}

// BuiltInChart adjusts a chart that Davit installs by itself.
type BuiltInChart struct {
	// False leaves the chart out, for those who bring their own. Reset to true.
	Install *bool `json:"install,omitempty"`
	// The chart's version. Sticky.
	Version string `json:"version,omitempty"`
	// Values over those that Davit passes. Reset to none.
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
}

// Installed reports whether the chart is asked for.
func (b *BuiltInChart) Installed() bool {
	return b != nil && (b.Install == nil || *b.Install)
}

// GitOps points Flux at a Git repository.
type GitOps struct {
	// The repository's http, https or ssh URL.
	URL string `json:"url"`
	// A full ref such as refs/heads/main, the default.
	Ref string `json:"ref,omitempty"`
	// The folder to apply. Reset to the root.
	Path string `json:"path,omitempty"`
}

// Autoscaler holds the settings of the cluster autoscaler.
type Autoscaler struct {
	BuiltInChart `json:",inline"`
}
