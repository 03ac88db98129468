package platformref

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/api/v1alpha1"
)

// providerConfig is that of Crossplane's AWS provider.
type providerConfig struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		Credentials struct {
			Source    string `json:"source"`
			SecretRef *struct {
				Namespace string `json:"namespace"`
				Name      string `json:"name"`
				Key       string `json:"key"`
			} `json:"secretRef"`
			WebIdentity *runtime.RawExtension `json:"webIdentity"`
			Upbound     *runtime.RawExtension `json:"upbound"`
		} `json:"credentials"`
		AssumeRoleChain []struct {
			RoleARN    string `json:"roleARN"`
			ExternalID string `json:"externalID"`
		} `json:"assumeRoleChain"`
		Endpoint *runtime.RawExtension `json:"endpoint"`
	} `json:"spec"`
	Status *runtime.RawExtension `json:"status"`
}

func (t *translator) providerConfig(source *providerConfig) {
	config := &v1alpha1.ProviderConfig{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindProviderConfig},
		ObjectMeta: metadata(source.Metadata),
	}
	t.object.Value = config
	config.Spec.Credentials = t.credentials(source)
	const chain v1alpha1.Path = "spec.assumeRoleChain"
	if roles := source.Spec.AssumeRoleChain; len(roles) > 0 {
		config.Spec.AssumeRole, config.Spec.ExternalID = roles[0].RoleARN, roles[0].ExternalID
		t.from("spec.assumeRole", chain.Index(0).Field("roleARN"))
		t.from("spec.externalID", chain.Index(0).Field("externalID"))
		if roles[0].RoleARN == "" {
			t.problem(chain.Index(0), "names no role; give its roleARN")
		}
		if len(roles) > 1 {
			t.problem(chain.Index(1), "Davit assumes one role; keep only the last, and reach it through an AWS profile with source_profile")
		}
	}
	if source.Spec.Endpoint != nil {
		t.problem("spec.endpoint", "cannot be honoured; remove it, and set AWS_ENDPOINT_URL")
	}
}

// credentials returns nil for the sources that the AWS SDK finds by itself.
func (t *translator) credentials(source *providerConfig) *v1alpha1.SecretRef {
	const at v1alpha1.Path = "spec.credentials"
	credentials := source.Spec.Credentials
	switch ref := credentials.SecretRef; {
	case credentials.Source == "":
		t.problem(at.Field("source"), "is missing; use Secret, or IRSA for the usual credentials")
	case credentials.Source == "WebIdentity" || credentials.Source == "Upbound" || credentials.WebIdentity != nil || credentials.Upbound != nil:
		t.problem(at, "a web identity cannot be honoured here; use source: IRSA, and set AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE")
	case !t.oneOf(at.Field("source"), credentials.Source, "Secret", "IRSA", "PodIdentity", "None"):
	case credentials.Source != "Secret" && ref != nil:
		t.problem(at.Field("secretRef"), "has no effect with source %s; use source: Secret, or remove it", credentials.Source)
	case credentials.Source != "Secret":
	case ref == nil || ref.Name == "":
		t.problem(at.Field("secretRef"), "names no Secret; give its namespace, name and key")
	default:
		t.from(at, at.Field("secretRef"))
		t.from(at.Field("key"), at.Field("secretRef.key"))
		return &v1alpha1.SecretRef{Namespace: ref.Namespace, Name: ref.Name, Key: ref.Key}
	}
	return nil
}
