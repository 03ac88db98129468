package v1alpha1

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// The names of the built-in releases that a chart can come after.
const (
	FluxRelease       = "flux2"
	MonitoringRelease = "kube-prometheus-stack"
)

// Chart is a Helm release.
type Chart struct {
	// The release's name.
	// +kubebuilder:validation:MaxLength=53
	Name string `json:"name"`
	// The release's namespace, made if it is missing. A change replaces the release. Reset to "default".
	Namespace string `json:"namespace,omitempty"`
	// The chart's name in repo, an oci:// reference, the URL of an archive, or a folder relative to the file.
	Chart string `json:"chart"`
	// The http, https or oci URL of a chart repository.
	// +kubebuilder:validation:Pattern=`^(https?|oci)://`
	Repo string `json:"repo,omitempty"`
	// The chart's version, or a range such as "6.x"; for a new release, the latest. Sticky.
	Version string `json:"version,omitempty"`
	// The login for the repository or the archive. Reset to none.
	Credentials *ChartCredentials `json:"credentials,omitempty"`
	// The release's values. Reset to the chart's own.
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
	// Values that come from secrets, set over values. Plans show only that one changed. Reset to none.
	SecretValues []SecretValue `json:"secretValues,omitempty"`
	// Charts that are ready before this one is installed, and removed after it: names from this list, flux2 or
	// kube-prometheus-stack. Reset to none.
	After []string `json:"after,omitempty"`
	// Waits until the release's objects are ready. A chart that another comes after always waits. Reset to false.
	Wait bool `json:"wait,omitempty"`
	// How long the chart's hooks may take, and how long its objects may take to become ready. Reset to 5m.
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
	Timeout string `json:"timeout,omitempty"`
}

// ChartSource is the kind of place that a chart comes from.
type ChartSource string

// The kinds of source.
const (
	ChartFromRepo    ChartSource = "repo"
	ChartFromOCI     ChartSource = "oci"
	ChartFromArchive ChartSource = "archive"
	ChartFromFolder  ChartSource = "folder"
)

// Source says how chart and repo are to be read.
func (c *Chart) Source() ChartSource {
	switch {
	case strings.HasPrefix(cmp.Or(c.Repo, c.Chart), "oci://"):
		return ChartFromOCI
	case c.Repo != "":
		return ChartFromRepo
	case strings.Contains(c.Chart, "://"):
		return ChartFromArchive
	}
	return ChartFromFolder
}

// ReleaseNamespace returns the release's namespace, with the default applied.
func (c *Chart) ReleaseNamespace() string { return cmp.Or(c.Namespace, "default") }

// ChartCredentials is a login for a chart repository or a registry.
type ChartCredentials struct {
	// The user's name.
	Username SecretRef `json:"username"`
	// The password or token.
	Password SecretRef `json:"password"`
}

// SecretValue sets one value of a chart to the text of a secret.
type SecretValue struct {
	// The value's keys joined by dots, such as auth.password. Write \. for a dot within a key.
	Path string `json:"path"`
	// The secret.
	From SecretRef `json:"from"`
}

// Keys splits the path.
func (v SecretValue) Keys() []string {
	keys := strings.Split(strings.ReplaceAll(v.Path, `\.`, "\x00"), ".")
	for i, key := range keys {
		keys[i] = strings.ReplaceAll(key, "\x00", ".")
	}
	return keys
}

// BuiltInChart adjusts a chart that Davit installs by itself.
type BuiltInChart struct {
	// False leaves the chart out, for those who bring their own. Reset to true.
	Install *bool `json:"install,omitempty"`
	// The chart's version, which is not that of the program in it. Sticky.
	Version string `json:"version,omitempty"`
	// Values over those that Davit passes. Reset to none.
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
	// Values that come from secrets, set over values. Reset to none.
	SecretValues []SecretValue `json:"secretValues,omitempty"`
}

// Installed reports whether the chart is asked for.
func (b *BuiltInChart) Installed() bool {
	return b != nil && (b.Install == nil || *b.Install)
}

// GitOps points Flux at a Git repository.
type GitOps struct {
	// The repository's http, https or ssh URL.
	// +kubebuilder:validation:Pattern=`^(https?|ssh)://`
	URL string `json:"url"`
	// A full ref, such as refs/tags/v1. Reset to refs/heads/main.
	Ref string `json:"ref,omitempty"`
	// The folder to apply. Reset to the root.
	Path string `json:"path,omitempty"`
	// How often Flux fetches and applies. Reset to 5m0s.
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
	Interval string `json:"interval,omitempty"`
	// How long a Git operation may take, in ms, s or m. Reset to 60s.
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m))+$`
	Timeout string `json:"timeout,omitempty"`
	// How Flux signs in to the repository. Reset to none.
	Credentials *GitCredentials `json:"credentials,omitempty"`
	// The flux2 chart, which holds Flux's controllers.
	// +optional
	Flux BuiltInChart `json:"flux,omitzero"`
	// The flux2-sync chart, which holds the GitRepository and the Kustomization.
	// +optional
	Sync BuiltInChart `json:"sync,omitzero"`
}

// GitCredentials is a login for an http or https URL, or a key for an ssh URL.
type GitCredentials struct {
	// The user's name, for http and https. Reset to "git".
	Username *SecretRef `json:"username,omitempty"`
	// The password or token, for http and https; for ssh, the key's passphrase. Reset to none.
	Password *SecretRef `json:"password,omitempty"`
	// The private key, for ssh. Reset to none.
	Identity *SecretRef `json:"identity,omitempty"`
	// The server's host keys in the form of a known_hosts file, for ssh. Reset to none.
	KnownHosts *SecretRef `json:"knownHosts,omitempty"`
}

// Autoscaler holds the settings of the cluster autoscaler.
type Autoscaler struct {
	BuiltInChart `json:",inline"`
	// How a pool is chosen to grow: random, most-pods, least-waste, least-nodes or priority. Several, joined by
	// commas, break each other's ties. Reset to least-waste.
	Expander string `json:"expander,omitempty"`
	// How long a node is unneeded before it is removed. Reset to 10m.
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
	UnneededTime string `json:"unneededTime,omitempty"`
	// How long a node that is not Ready is unneeded before it is removed. Reset to 20m.
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
	UnreadyTime string `json:"unreadyTime,omitempty"`
	// The share of a node, from 0 to 1, below which its pods' requests make it unneeded. Reset to "0.5".
	UtilizationThreshold string `json:"utilizationThreshold,omitempty"`
}

// Flags returns the autoscaler's own flags for these settings, with the defaults applied.
func (a Autoscaler) Flags() map[string]string {
	return map[string]string{
		"expander":                         cmp.Or(a.Expander, "least-waste"),
		"scale-down-unneeded-time":         cmp.Or(a.UnneededTime, "10m"),
		"scale-down-unready-time":          cmp.Or(a.UnreadyTime, "20m"),
		"scale-down-utilization-threshold": cmp.Or(a.UtilizationThreshold, "0.5"),
	}
}
