package giantswarm

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AWSControlPlane gives the zones and the type of a cluster's control-plane machines.
// +kubebuilder:object:root=true
type AWSControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec ControlPlaneSpec `json:"spec"`
	// +kubebuilder:pruning:PreserveUnknownFields
	Status *runtime.RawExtension `json:"status,omitempty"`
}

// ControlPlaneSpec describes the control-plane machines.
type ControlPlaneSpec struct {
	// The zone of each machine, so one entry or three.
	AvailabilityZones []string `json:"availabilityZones,omitempty"`
	// The machines' instance type.
	InstanceType string `json:"instanceType,omitempty"`
}

// G8sControlPlane gives the number of a cluster's control-plane machines.
// +kubebuilder:object:root=true
type G8sControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec ReplicasSpec `json:"spec"`
	// +kubebuilder:pruning:PreserveUnknownFields
	Status *runtime.RawExtension `json:"status,omitempty"`
}

// ReplicasSpec counts the machines of an AWSControlPlane.
type ReplicasSpec struct {
	// The AWSControlPlane.
	// +optional
	InfrastructureRef Reference `json:"infrastructureRef,omitzero"`
	// The number of machines, 1 or 3.
	Replicas int32 `json:"replicas,omitempty"`
}

// Reference names another object.
type Reference struct {
	APIVersion      string `json:"apiVersion,omitempty"`
	Kind            string `json:"kind,omitempty"`
	Name            string `json:"name,omitempty"`
	Namespace       string `json:"namespace,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
	UID             string `json:"uid,omitempty"`
}

// AWSMachineDeployment is a node pool.
// +kubebuilder:object:root=true
type AWSMachineDeployment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec PoolSpec `json:"spec"`
	// +kubebuilder:pruning:PreserveUnknownFields
	Status *runtime.RawExtension `json:"status,omitempty"`
}

// PoolSpec describes a node pool.
type PoolSpec struct {
	// What does not depend on the cloud.
	NodePool NodePool `json:"nodePool"`
	// What is particular to AWS.
	Provider PoolProvider `json:"provider"`
}

// NodePool is the part of a pool that does not depend on the cloud.
type NodePool struct {
	// What the pool is for. It becomes a tag.
	Description string `json:"description,omitempty"`
	// The nodes' disk, which is as large as both volumes together.
	// +optional
	Machine Machine `json:"machine,omitzero"`
	// The bounds of the pool's size.
	// +optional
	Scaling *Scaling `json:"scaling,omitempty"`
}

// Machine sizes a node's disk.
type Machine struct {
	// The room for images and containers.
	DockerVolumeSizeGB int32 `json:"dockerVolumeSizeGB,omitempty"`
	// The room for the kubelet's files.
	KubeletVolumeSizeGB int32 `json:"kubeletVolumeSizeGB,omitempty"`
}

// Scaling bounds a pool's size.
type Scaling struct {
	// The most nodes.
	// +optional
	Max int32 `json:"max"`
	// The fewest nodes.
	// +optional
	Min int32 `json:"min"`
}

// PoolProvider is the part of a pool that is particular to AWS.
type PoolProvider struct {
	// The nodes' zones.
	AvailabilityZones []string `json:"availabilityZones,omitempty"`
	// The mix of on-demand and spot machines.
	// +optional
	InstanceDistribution Distribution `json:"instanceDistribution,omitzero"`
	// The machines' type.
	// +optional
	Worker Worker `json:"worker,omitzero"`
}

// Distribution mixes on-demand and spot machines.
type Distribution struct {
	// How many machines are on demand before any is spot.
	OnDemandBaseCapacity int32 `json:"onDemandBaseCapacity,omitempty"`
	// The percentage of on-demand machines above that base.
	OnDemandPercentageAboveBaseCapacity *int32 `json:"onDemandPercentageAboveBaseCapacity,omitempty"`
}

// Worker gives the type of a pool's machines.
type Worker struct {
	// The instance type.
	InstanceType string `json:"instanceType,omitempty"`
	// Whether types with the same CPUs and memory will do as well.
	UseAlikeInstanceTypes bool `json:"useAlikeInstanceTypes,omitempty"`
}

// NetworkPool is a range from which clusters take their blocks.
// +kubebuilder:object:root=true
type NetworkPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec NetworkPoolSpec `json:"spec"`
}

// NetworkPoolSpec holds the range.
type NetworkPoolSpec struct {
	// The IPv4 range to divide.
	CIDRBlock string `json:"cidrBlock"`
}
