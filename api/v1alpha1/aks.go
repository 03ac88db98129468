package v1alpha1

import "regexp"

// AKS holds the settings that only AKS has.
type AKS struct {
	// An existing resource group to put the cluster in. Davit never changes or deletes it. By default the cluster has one of its own. Sticky, fixed.
	// +kubebuilder:validation:MaxLength=90
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is fixed once it is set; make a second object for a second cluster"
	ResourceGroup string `json:"resourceGroup,omitempty"`
	// The control plane's pricing tier; free for a new cluster. Sticky.
	Tier AKSTier `json:"tier,omitempty"`
	// How pods get their addresses; overlay for a new cluster. Sticky, fixed.
	NetworkPlugin AKSNetworkPlugin `json:"networkPlugin,omitempty"`
	// The resource id of a Log Analytics workspace for Container Insights. Reset to none.
	LogWorkspace string `json:"logWorkspace,omitempty"`
	// Managed identities for service accounts, through workload identity. Owned set.
	ServiceAccounts []AKSServiceAccount `json:"serviceAccounts,omitempty"`
}

// AKSTier is the pricing tier of a control plane.
// +kubebuilder:validation:Enum=free;standard;premium
type AKSTier string

// The tiers.
const (
	TierFree     AKSTier = "free"
	TierStandard AKSTier = "standard"
	TierPremium  AKSTier = "premium"
)

// AKSNetworkPlugin is Azure CNI with an overlay for pods, Azure CNI with pods in the nodes' subnet, or kubenet.
// +kubebuilder:validation:Enum=overlay;azure;kubenet
type AKSNetworkPlugin string

// The network plugins.
const (
	PluginOverlay AKSNetworkPlugin = "overlay"
	PluginAzure   AKSNetworkPlugin = "azure"
	PluginKubenet AKSNetworkPlugin = "kubenet"
)

// AKSServiceAccount gives the pods of one service account a managed identity. Annotate the service account with its client id from status.
type AKSServiceAccount struct {
	// The service account's namespace.
	Namespace string `json:"namespace"`
	// The service account's name.
	Name string `json:"name"`
	// Azure roles of the identity. Owned set.
	Roles []AzureRole `json:"roles,omitempty"`
}

// AzureRole is a role on one scope.
type AzureRole struct {
	// The GUID of the role's definition.
	Role string `json:"role"`
	// The resource id of what the role applies to, within the cluster's subscription.
	Scope string `json:"scope"`
}

// AKSPool holds the pool settings that only AKS has.
type AKSPool struct {
	// The resource id of the nodes' subnet, in the cluster's network. A change replaces the pool. Reset to the cluster's first subnet.
	Subnet string `json:"subnet,omitempty"`
	// Puts the nodes in no zone, wherever the region has room. A change replaces the pool. Sticky, until zones are given.
	NoZones bool `json:"noZones,omitempty"`
	// Whether the pool runs the cluster's own pods. If no pool is system, the first that can be is. Reset to that choice.
	Mode AKSPoolMode `json:"mode,omitempty"`
}

// AKSPoolMode says whether a pool runs the cluster's own pods.
// +kubebuilder:validation:Enum=system;user
type AKSPoolMode string

// The pool modes.
const (
	ModeSystem AKSPoolMode = "system"
	ModeUser   AKSPoolMode = "user"
)

var guidPattern = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

// IsGUID reports whether text has the form of the ids of Azure's subscriptions, tenants, principals and roles.
func IsGUID(text string) bool { return guidPattern.MatchString(text) }
