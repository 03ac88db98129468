package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NetworkPool is a range from which each cluster takes one block for life.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=davit
// +kubebuilder:printcolumn:name=CIDR,type=string,JSONPath=`.spec.cidr`
// +kubebuilder:printcolumn:name=Prefix,type=integer,JSONPath=`.spec.prefixLength`
// +kubebuilder:printcolumn:name=Home,type=string,JSONPath=`.spec.home.region`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type NetworkPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec NetworkPoolSpec `json:"spec"`
}

// NetworkPoolList is a list of network pools.
// +kubebuilder:object:root=true
type NetworkPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []NetworkPool `json:"items"`
}

// NetworkPoolSpec holds the range and says where its claims are kept.
type NetworkPoolSpec struct {
	// The IPv4 range to divide.
	// +kubebuilder:validation:Pattern=`^([0-9]{1,3}\.){3}[0-9]{1,3}/([0-9]|[12][0-9]|3[0-2])$`
	CIDR string `json:"cidr"`
	// The prefix length of each block.
	// +kubebuilder:validation:Minimum=8
	// +kubebuilder:validation:Maximum=28
	PrefixLength int32 `json:"prefixLength"`
	// Where the claims are kept.
	Home PoolHome `json:"home"`
}

// PoolHome is the one place where all clusters of a pool claim their blocks.
type PoolHome struct {
	// The provider whose cloud keeps the claims.
	Provider string `json:"provider"`
	// The region that keeps them.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`
	Region string `json:"region"`
	// The ProviderConfig of the account that keeps them; by default the cluster's. Set it when clusters span accounts.
	ProviderConfig string `json:"providerConfig,omitempty"`
}

// Validate returns every problem that can be found offline.
func (n *NetworkPool) Validate() Problems {
	var p Problems
	p.name("metadata.name", n.Name, maxName)
	if p.Require("spec.cidr", n.Spec.CIDR, "give the range to divide, such as 10.64.0.0/10") {
		if prefix, ok := p.CIDR("spec.cidr", n.Spec.CIDR); ok {
			if bits := int(n.Spec.PrefixLength); bits < max(prefix.Bits(), 8) || bits > 28 {
				p.Add("spec.prefixLength", "%d does not divide %s; use %d to 28", bits, prefix, max(prefix.Bits(), 8))
			}
		}
	}
	p.Require("spec.home.provider", n.Spec.Home.Provider, "name the provider that keeps the claims, such as eks")
	p.Require("spec.home.region", n.Spec.Home.Region, "name the region that keeps the claims")
	return p
}
