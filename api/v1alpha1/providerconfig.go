package v1alpha1

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ProviderConfig says which account of a cloud to use, and as whom.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=davit
// +kubebuilder:printcolumn:name=Account,type=string,JSONPath=`.spec.account`
// +kubebuilder:printcolumn:name=Role,type=string,JSONPath=`.spec.assumeRole`
// +kubebuilder:printcolumn:name=Secret,type=string,JSONPath=`.spec.credentials.name`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ProviderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +optional
	Spec ProviderConfigSpec `json:"spec,omitzero"`
}

// ProviderConfigList is a list of provider configs.
// +kubebuilder:object:root=true
type ProviderConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ProviderConfig `json:"items"`
}

// ProviderConfigSpec holds an account and the way into it.
// +kubebuilder:validation:XValidation:rule="!has(self.profile)",message="the operator reads no profile; name a Secret in credentials",fieldPath=".profile"
// +kubebuilder:validation:XValidation:rule="!has(self.externalID) || has(self.assumeRole) || has(self.assumeRoleFrom)",message="has no effect without a role; add assumeRole, or remove it",fieldPath=".externalID"
type ProviderConfigSpec struct {
	// The AWS account. Credentials that lead to another one are refused.
	// +kubebuilder:validation:Pattern=`^[0-9]{12}$`
	Account string `json:"account,omitempty"`
	// The id of the Azure subscription; by default AZURE_SUBSCRIPTION_ID.
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`
	Subscription string `json:"subscription,omitempty"`
	// The id of the Google Cloud project; by default GOOGLE_CLOUD_PROJECT.
	// +kubebuilder:validation:Pattern=`^([a-z][a-z0-9.-]*:)?[a-z][a-z0-9-]{4,28}[a-z0-9]$`
	Project string `json:"project,omitempty"`
	// A profile of the AWS configuration on this machine.
	Profile string `json:"profile,omitempty"`
	// Access keys, in the form of an AWS credentials file with a [default] section. For Google Cloud, the JSON key of a service account.
	// For Azure, JSON with the tenantId, clientId and clientSecret of a service principal.
	Credentials *SecretRef `json:"credentials,omitempty"`
	// The ARN of a role to assume.
	// +kubebuilder:validation:Pattern=`^arn:.*:role/`
	AssumeRole string `json:"assumeRole,omitempty"`
	// A secret that holds the ARN of a role to assume, in place of assumeRole.
	AssumeRoleFrom *SecretRef `json:"assumeRoleFrom,omitempty"`
	// The external id that the role's trust policy asks for.
	ExternalID string `json:"externalID,omitempty"`
	// What the AWSClusters of Giant Swarm's format get when they leave it out.
	// +optional
	GiantSwarm Installation `json:"giantswarm,omitzero"`
	// The connection to Triton, whose private SSH key is credentials.
	// +optional
	Triton TritonConnection `json:"triton,omitzero"`
}

// SecretRef names a secret: a key of a Secret, a file or an environment variable. The operator reads only Secrets.
// +kubebuilder:validation:XValidation:rule="has(self.name) && has(self.key) && !has(self.file) && !has(self.env)",message="the operator reads only Secrets; give name and key, and neither file nor env"
type SecretRef struct {
	// The name of a Secret.
	Name string `json:"name,omitempty"`
	// The Secret's namespace; by default that of the object that refers to it.
	Namespace string `json:"namespace,omitempty"`
	// The key in the Secret.
	Key string `json:"key,omitempty"`
	// A file, relative to the file that refers to it.
	File string `json:"file,omitempty"`
	// An environment variable.
	Env string `json:"env,omitempty"`
}

// Validate returns every problem that can be found offline.
func (c *ProviderConfig) Validate() Problems {
	var p Problems
	p.name("metadata.name", c.Name, maxName)
	spec := c.Spec
	if spec.Account != "" && (len(spec.Account) != 12 || strings.Trim(spec.Account, "0123456789") != "") {
		p.Add("spec.account", "%q is not an AWS account; write its 12 digits", spec.Account)
	}
	if spec.Subscription != "" && !IsGUID(spec.Subscription) {
		p.Add("spec.subscription", "%q is not the id of an Azure subscription; use the GUID, not the name", spec.Subscription)
	}
	if spec.Project != "" && !IsProjectID(spec.Project) {
		p.Add("spec.project", "%q is not the id of a Google Cloud project; use the id, not the name or the number", spec.Project)
	}
	if spec.AssumeRole != "" && (!strings.HasPrefix(spec.AssumeRole, "arn:") || !strings.Contains(spec.AssumeRole, ":role/")) {
		p.Add("spec.assumeRole", "%q is not the ARN of a role; write it as arn:aws:iam::111122223333:role/NAME", spec.AssumeRole)
	}
	if spec.AssumeRole != "" && spec.AssumeRoleFrom != nil {
		p.Add("spec.assumeRoleFrom", "cannot be combined with assumeRole; keep one of them")
	}
	p.secret("spec.assumeRoleFrom", spec.AssumeRoleFrom)
	if spec.ExternalID != "" && spec.AssumeRole == "" && spec.AssumeRoleFrom == nil {
		p.Add("spec.externalID", "has no effect without a role; add assumeRole, or remove it")
	}
	if spec.Credentials != nil && spec.Profile != "" {
		p.Add("spec.profile", "cannot be combined with credentials; keep one of them")
	}
	if spec.Triton.URL != "" {
		p.URL("spec.triton.url", spec.Triton.URL, "https", "http")
	}
	p.secret("spec.credentials", spec.Credentials)
	return p
}

func (p *Problems) secret(at Path, ref *SecretRef) {
	switch {
	case ref == nil:
	case count(ref.Name != "", ref.File != "", ref.Env != "") != 1:
		p.Add(at, "needs exactly one source; give name and key of a Secret, or file, or env")
	case ref.Name != "":
		p.Require(at.Field("key"), ref.Key, "name the key in the Secret")
	case ref.Key != "" || ref.Namespace != "":
		p.Add(at, "key and namespace belong to a Secret; remove them, or give its name")
	}
}
