// Package upbound is the source of a CRD: the ProviderConfig that goes with platform-ref-aws, cut down to
// the fields that Davit honours, so that the API server refuses the rest. Package platformref reads its objects.
//
// +groupName=aws.m.upbound.io
// +versionName=v1beta1
package upbound

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ProviderConfig is the way into an AWS account, as Crossplane's AWS provider writes it.
// +kubebuilder:object:root=true
type ProviderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec Spec `json:"spec"`
}

// Spec holds the credentials and a role to assume with them.
type Spec struct {
	// Where the credentials come from.
	Credentials Credentials `json:"credentials"`
	// The role to assume.
	// +kubebuilder:validation:MaxItems=1
	AssumeRoleChain []Role `json:"assumeRoleChain,omitempty"`
}

// Credentials are keys in a Secret, or the operator's own identity.
// +kubebuilder:validation:XValidation:rule="(self.source == 'Secret') == has(self.secretRef)",message="secretRef goes with source: Secret, and with no other"
type Credentials struct {
	// Every source but Secret means the operator's own identity.
	// +kubebuilder:validation:Enum=Secret;IRSA;PodIdentity;None
	Source string `json:"source"`
	// An AWS credentials file with a [default] section.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
}

// SecretRef names a key of a Secret.
type SecretRef struct {
	// The Secret's namespace; by default the ProviderConfig's.
	Namespace string `json:"namespace,omitempty"`
	// The Secret's name.
	Name string `json:"name"`
	// The key in the Secret.
	Key string `json:"key"`
}

// Role is an IAM role.
type Role struct {
	// The role's ARN.
	RoleARN string `json:"roleARN"`
	// The external id that the role's trust policy asks for.
	ExternalID string `json:"externalID,omitempty"`
}
