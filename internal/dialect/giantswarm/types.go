// Package giantswarm reads Giant Swarm's AWSCluster and its companions, as clusters of the provider ec2.
//
// +groupName=infrastructure.giantswarm.io
// +versionName=v1alpha3
// +kubebuilder:object:generate=true
package giantswarm

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
)

// The format's names.
const (
	Group      = "infrastructure.giantswarm.io"
	APIVersion = Group + "/v1alpha3"
)

// AWSCluster is a self-managed cluster on EC2. Alone it is a control plane with no workers.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=aws;giantswarm
// +kubebuilder:printcolumn:name=Condition,type=string,JSONPath=`.status.cluster.conditions[0].condition`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Description,type=string,JSONPath=`.spec.cluster.description`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type AWSCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec ClusterSpec `json:"spec"`
	// +optional
	Status ClusterStatus `json:"status,omitzero"`
}

// ClusterSpec is the wanted cluster. An empty string takes the default.
type ClusterSpec struct {
	// What does not depend on the cloud.
	Cluster ClusterSettings `json:"cluster"`
	// What is particular to AWS.
	Provider ProviderSettings `json:"provider"`
}

// ClusterSettings is the part of a cluster that does not depend on the cloud.
type ClusterSettings struct {
	// What the cluster is for.
	Description string `json:"description"`
	// The cluster's names.
	DNS DNS `json:"dns"`
	// Settings of kube-proxy.
	// +optional
	KubeProxy KubeProxy `json:"kubeProxy,omitzero"`
	// An OpenID Connect provider for users.
	// +optional
	OIDC OIDC `json:"oidc,omitzero"`
}

// DNS holds the cluster's domain.
type DNS struct {
	// The cluster gets the zone ID.k8s.DOMAIN.
	Domain string `json:"domain"`
}

// KubeProxy holds settings of kube-proxy.
type KubeProxy struct {
	// Connections tracked for each CPU core; 0 is kube-proxy's default.
	ConntrackMaxPerCore int32 `json:"conntrackMaxPerCore,omitempty"`
}

// OIDC lets users sign in with an OpenID Connect provider.
type OIDC struct {
	// The claims that name a user.
	// +optional
	Claims Claims `json:"claims,omitzero"`
	// The audience that tokens must have.
	ClientID string `json:"clientID,omitempty"`
	// The provider's https URL.
	IssuerURL string `json:"issuerURL,omitempty"`
}

// Claims names the claims of a token.
type Claims struct {
	// The claim that holds the groups.
	Groups string `json:"groups,omitempty"`
	// The claim that holds the user name.
	Username string `json:"username,omitempty"`
}

// ProviderSettings is the part of a cluster that is particular to AWS.
type ProviderSettings struct {
	// The Secret whose key aws.awsoperator.arn holds the role to assume.
	// +optional
	CredentialSecret CredentialSecret `json:"credentialSecret,omitzero"`
	// A single control-plane machine, for a cluster with no AWSControlPlane.
	// +optional
	Master Master `json:"master,omitzero"`
	// The nodes' addresses.
	// +optional
	Nodes Nodes `json:"nodes,omitzero"`
	// The pods' addresses.
	// +optional
	Pods Pods `json:"pods,omitzero"`
	// The AWS region.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="oldSelf == '' || self == oldSelf",message="cannot change; make a new object"
	Region string `json:"region"`
}

// CredentialSecret names a Secret.
type CredentialSecret struct {
	// The Secret's name.
	Name string `json:"name"`
	// The Secret's namespace.
	Namespace string `json:"namespace"`
}

// Master is a single control-plane machine.
type Master struct {
	// Its zone.
	AvailabilityZone string `json:"availabilityZone,omitempty"`
	// Its instance type.
	InstanceType string `json:"instanceType,omitempty"`
}

// Nodes says where the nodes' addresses come from.
type Nodes struct {
	// The name of a NetworkPool in the cluster's namespace.
	NetworkPool string `json:"networkPool,omitempty"`
}

// Pods holds the settings of the pod network.
type Pods struct {
	// The IPv4 range of pods.
	CIDRBlock string `json:"cidrBlock,omitempty"`
	// Whether pods keep their own address when they talk beyond the VPC.
	ExternalSNAT *bool `json:"externalSNAT,omitempty"`
}

// ClusterStatus is what the operator reports.
type ClusterStatus struct {
	Outputs           `json:",inline"`
	v1alpha1.Progress `json:",inline"`
}

// Outputs is the format's own status.
type Outputs struct {
	// The cluster's id and histories.
	// +optional
	Cluster History `json:"cluster,omitzero"`
	// What AWS made.
	// +optional
	Provider ProviderStatus `json:"provider,omitzero"`
}

// History tells what has happened to a cluster, newest first.
type History struct {
	// The states that the cluster went through.
	Conditions []Condition `json:"conditions,omitempty"`
	// The cluster's id.
	ID string `json:"id,omitempty"`
	// The versions of Davit that changed the cluster.
	Versions []Version `json:"versions,omitempty"`
}

// Condition is a state that a cluster entered.
type Condition struct {
	// One of Creating, Created, Updating, Updated and Deleting.
	Condition string `json:"condition,omitempty"`
	// When the cluster entered it.
	// +optional
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
}

// Version is a version of Davit that changed a cluster.
type Version struct {
	// When it first did.
	// +optional
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
	// The version.
	Version string `json:"version,omitempty"`
}

// ProviderStatus holds what AWS made.
type ProviderStatus struct {
	// The cluster's network.
	// +optional
	Network NetworkStatus `json:"network,omitzero"`
}

// NetworkStatus describes the cluster's network.
type NetworkStatus struct {
	// The block that the cluster took.
	CIDR string `json:"cidr,omitempty"`
	// The id of its VPC.
	VPCID string `json:"vpcID,omitempty"`
}
