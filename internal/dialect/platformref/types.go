// Package platformref reads the Cluster of Upbound's platform-ref-aws, and the ProviderConfig that goes with it.
//
// +groupName=aws.platformref.upbound.io
// +versionName=v1alpha1
package platformref

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
)

// The format's names.
const (
	Group       = "aws.platformref.upbound.io"
	Version     = "v1alpha1"
	APIVersion  = Group + "/" + Version
	KindCluster = "Cluster"
)

// Cluster is an EKS cluster with Flux and Prometheus.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Region,type=string,JSONPath=`.spec.parameters.region`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec ClusterSpec `json:"spec"`
	// +optional
	Status ClusterStatus `json:"status,omitzero"`
}

// ClusterList is a list of clusters.
// +kubebuilder:object:root=true
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Cluster `json:"items"`
}

// ClusterSpec is the wanted cluster.
// +kubebuilder:object:generate=true
type ClusterSpec struct {
	// The cluster's settings.
	Parameters Parameters `json:"parameters"`
}

// Parameters holds a cluster's settings.
// +kubebuilder:object:generate=true
// +kubebuilder:validation:XValidation:rule="(has(self.clusterName) ? self.clusterName : self.id) == (has(oldSelf.clusterName) ? oldSelf.clusterName : oldSelf.id)",message="the cluster's name, which is clusterName or else id, cannot change; make a new object"
// +kubebuilder:validation:XValidation:rule="self.region == oldSelf.region",message="region cannot change; make a new object"
type Parameters struct {
	// What other objects know the cluster by. It is a tag on the cluster's resources.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	ID string `json:"id"`
	// The cluster's name; by default its id.
	// +kubebuilder:validation:MaxLength=100
	ClusterName string `json:"clusterName,omitempty"`
	// The AWS region.
	// +kubebuilder:validation:MaxLength=63
	Region string `json:"region"`
	// The lowest Kubernetes version wanted.
	// +kubebuilder:validation:Enum="1.31";"1.32";"1.33"
	// +kubebuilder:default="1.32"
	Version string `json:"version,omitempty"`
	// Who administers the cluster.
	// +optional
	IAM IAM `json:"iam,omitzero"`
	// What Davit may do. An empty list pauses the cluster.
	// +optional
	// +kubebuilder:default={"*"}
	ManagementPolicies v1alpha1.Policies `json:"managementPolicies,omitzero"`
	// The ProviderConfig to use. If there is none named default, that name means the usual credentials.
	// +kubebuilder:default=default
	ProviderConfigName string `json:"providerConfigName,omitempty"`
	// The cluster's one node pool.
	Nodes Nodes `json:"nodes"`
	// The versions of the charts.
	// +optional
	// +kubebuilder:default={flux:{version:"2.10.6"},fluxSync:{version:"1.7.2"},prometheus:{version:"52.1.0"}}
	Operators Operators `json:"operators,omitzero"`
	// What Flux applies.
	// +required
	GitOps *GitOps `json:"gitops,omitempty"`
}

// IAM names the cluster's administrator.
type IAM struct {
	// The ARN of an IAM role or user.
	PrincipalARN string `json:"principalArn,omitempty"`
}

// Nodes is a node pool.
// +kubebuilder:object:generate=true
type Nodes struct {
	// The number of nodes.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Count *int32 `json:"count,omitempty"`
	// The EC2 instance type. A change replaces the pool.
	// +kubebuilder:default=t3.small
	InstanceType string `json:"instanceType,omitempty"`
}

// Operators chooses the versions of the charts.
type Operators struct {
	// The flux2 chart; by default 2.10.6.
	// +optional
	Flux Operator `json:"flux,omitzero"`
	// The flux2-sync chart; by default 1.7.2.
	// +optional
	FluxSync Operator `json:"fluxSync,omitzero"`
	// The kube-prometheus-stack chart; by default 52.1.0.
	// +optional
	Prometheus Operator `json:"prometheus,omitzero"`
}

// Operator is one chart.
type Operator struct {
	// The chart's version, which is not that of the program in it.
	Version string `json:"version,omitempty"`
}

// GitOps says what Flux applies.
// +kubebuilder:object:generate=true
type GitOps struct {
	// The repository.
	Git Git `json:"git"`
}

// Git is a folder in a Git repository.
// +kubebuilder:object:generate=true
type Git struct {
	// The repository's http, https or ssh URL.
	// +kubebuilder:validation:Pattern=`^(http|https|ssh)://.*$`
	URL string `json:"url"`
	// What to check out.
	// +required
	Ref *GitRef `json:"ref,omitempty"`
	// The folder to apply.
	// +kubebuilder:default="/"
	Path string `json:"path,omitempty"`
	// How often Flux fetches and applies.
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
	// +kubebuilder:default="5m0s"
	Interval string `json:"interval,omitempty"`
	// How long a Git operation may take.
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m))+$`
	// +kubebuilder:default="60s"
	Timeout string `json:"timeout,omitempty"`
}

// GitRef is a branch, a tag or any other ref.
type GitRef struct {
	// The full ref; by default refs/heads/main.
	Name string `json:"name,omitempty"`
}

// ClusterStatus is what the operator reports.
// +kubebuilder:object:generate=true
type ClusterStatus struct {
	Outputs           `json:",inline"`
	v1alpha1.Progress `json:",inline"`
}

// Outputs is the format's own status.
// +kubebuilder:object:generate=true
type Outputs struct {
	// The cluster's name in EKS.
	ClusterName string `json:"clusterName,omitempty"`
	// The ids of the public subnets and then the private ones.
	SubnetIDs []string `json:"subnetIds,omitempty"`
	// The ARN of the cluster's IAM OIDC provider.
	OIDCProvider string `json:"oidcProvider,omitempty"`
}
