package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// EC2 holds the settings that only self-managed clusters on EC2 have.
type EC2 struct {
	// One NAT gateway for the network, or one for each zone. Sticky; single for a new network.
	NATGateways NATGateways `json:"natGateways,omitempty"`
	// True leaves pods' source addresses unchanged when they talk beyond the VPC, and false gives them the node's.
	// Reset to passing nothing, which leaves the choice to the VPC CNI.
	ExternalSNAT *bool `json:"externalSNAT,omitempty"`
	// The id of a Debian or Ubuntu AMI for the control plane, and for pools that name none; for new machines,
	// the newest Ubuntu 24.04. A change replaces the machines. Sticky.
	// +kubebuilder:validation:Pattern=`^ami-[0-9a-f]+$`
	Image string `json:"image,omitempty"`
	// The AWS cloud controller. Reset to Davit's settings.
	// +optional
	CloudController BuiltInChart `json:"cloudController,omitzero"`
	// The VPC CNI. With install set to false, the cluster gets the portable pod network. Whether it is installed is fixed.
	// +optional
	VPCCNI BuiltInChart `json:"vpcCNI,omitzero"`
	// The EBS driver, with a default encrypted storage class. Reset to Davit's settings.
	// +optional
	EBSDriver BuiltInChart `json:"ebsDriver,omitzero"`
}

// EC2Pool holds the pool settings that only EC2 has.
type EC2Pool struct {
	// How many of the pool's machines are on demand before any is spot. Reset to 0.
	// +kubebuilder:validation:Minimum=0
	OnDemandBase int32 `json:"onDemandBase,omitempty"`
	// The percentage of on-demand machines above that base. Reset to 100, or to 0 with spot.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	OnDemandPercent *int32 `json:"onDemandPercent,omitempty"`
	// Lets the pool also use the general, compute or memory types of neighbouring generations that have the same CPUs and memory. Reset to false.
	AlikeInstanceTypes bool `json:"alikeInstanceTypes,omitempty"`
}

// Installation holds what a Giant Swarm installation gave the AWSClusters that left it out.
type Installation struct {
	// The region of clusters that name none, and the one that keeps the claims on address ranges.
	Region string `json:"region,omitempty"`
	// The domain of clusters that name none.
	Domain string `json:"domain,omitempty"`
	// The lowest Kubernetes version of the clusters.
	Version string `json:"version,omitempty"`
	// The range from which clusters that name no NetworkPool take their blocks; by default 10.1.0.0/16.
	CIDR string `json:"cidr,omitempty"`
	// The pod range of clusters that name none; by default 10.2.0.0/16.
	PodCIDR string `json:"podCIDR,omitempty"`
}

// Rollout is the last time that Davit gave a cluster new machines.
type Rollout struct {
	// When it began.
	Time metav1.Time `json:"time"`
	// The version of Davit.
	Version string `json:"version,omitempty"`
	// Whether the machines took the place of others.
	Replacement bool `json:"replacement,omitempty"`
}
