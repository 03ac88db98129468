// Package v1alpha1 holds Davit's objects and their offline validation.
// The CRDs, the JSON Schema and the field reference are generated from these types and their comments.
//
// A field's comment ends with what leaving it out means on a live cluster:
// "Reset" to a default that never changes, "Sticky", keeping the live value, or "Owned set",
// where what Davit added goes and what others added stays. "Fixed" fields cannot change after creation.
//
// +groupName=davit.dev
// +kubebuilder:object:generate=true
package v1alpha1

// The API's names.
const (
	Group      = "davit.dev"
	Version    = "v1alpha1"
	APIVersion = Group + "/" + Version

	KindCluster        = "Cluster"
	KindNetworkPool    = "NetworkPool"
	KindProviderConfig = "ProviderConfig"
)

// PoolLabel is the node label that names a node's pool on every provider.
const PoolLabel = Group + "/pool"
