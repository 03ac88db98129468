package platformref

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/api/v1alpha1"
)

// oldestRegion is where every cluster lay before the format had a region.
const oldestRegion = "us-west-2"

// clusterDocument is a Cluster as files have it. Upstream changed its shape several times under one apiVersion,
// and Crossplane adds fields of its own.
type clusterDocument struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		ID         string             `json:"id"`
		Parameters documentParameters `json:"parameters"`

		CompositeDeletePolicy      string                `json:"compositeDeletePolicy"`
		WriteConnectionSecretToRef *runtime.RawExtension `json:"writeConnectionSecretToRef"`
		Crossplane                 *runtime.RawExtension `json:"crossplane"`
		CompositionRef             *runtime.RawExtension `json:"compositionRef"`
		CompositionSelector        *runtime.RawExtension `json:"compositionSelector"`
		CompositionRevisionRef     *runtime.RawExtension `json:"compositionRevisionRef"`
		CompositionUpdatePolicy    *runtime.RawExtension `json:"compositionUpdatePolicy"`
		ResourceRef                *runtime.RawExtension `json:"resourceRef"`
		ResourceRefs               *runtime.RawExtension `json:"resourceRefs"`
		ClaimRef                   *runtime.RawExtension `json:"claimRef"`
	} `json:"spec"`
	Status *runtime.RawExtension `json:"status"`
}

// documentParameters hides the present iam and nodes behind ones that also have their older fields.
type documentParameters struct {
	Parameters `json:",inline"`

	IAM struct {
		IAM     `json:",inline"`
		RoleARN string `json:"roleArn"`
		UserARN string `json:"userArn"`
	} `json:"iam"`
	Nodes struct {
		Nodes `json:",inline"`
		Size  string `json:"size"`
	} `json:"nodes"`
	Services struct {
		Operators struct {
			Prometheus Operator `json:"prometheus"`
		} `json:"operators"`
	} `json:"services"`
	DeletionPolicy  string `json:"deletionPolicy"`
	NetworkSelector string `json:"networkSelector"`
}

// document brings a file's cluster into the present shape, and translates that.
func (t *translator) document(doc *clusterDocument) {
	written := doc.Spec.Parameters
	p := written.Parameters
	p.IAM, p.Nodes = written.IAM.IAM, written.Nodes.Nodes
	t.renamed = map[v1alpha1.Path]v1alpha1.Path{}
	t.rename(&p.ID, parameters.Field("id"), doc.Spec.ID, "spec.id")
	t.rename(&p.Operators.Prometheus.Version, parameters.Field("operators.prometheus.version"),
		written.Services.Operators.Prometheus.Version, parameters.Field("services.operators.prometheus.version"))
	if size, at := written.Nodes.Size, parameters.Field("nodes.size"); size != "" && t.oneOf(at, size, "small", "medium", "large") {
		t.rename(&p.Nodes.InstanceType, parameters.Field("nodes.instanceType"), "t3."+size, at)
	}
	p.ManagementPolicies = t.deletionPolicy(written.DeletionPolicy, p.ManagementPolicies)
	oldest := doc.Spec.ID != ""
	if oldest {
		p.Region = cmp.Or(p.Region, oldestRegion)
	}
	c := t.cluster(doc.Metadata, p, !oldest)
	t.grant(c, written.IAM.RoleARN, parameters.Field("iam.roleArn"))
	t.grant(c, written.IAM.UserARN, parameters.Field("iam.userArn"))
	if selector := written.NetworkSelector; selector != "" && selector != "basic" {
		t.problem(parameters.Field("networkSelector"), "%q picks a composition of your own, which Davit does not run; use basic, or remove it", selector)
	}
	t.machinery(doc)
}

// rename moves the value of an older field to the one that took its place.
func (t *translator) rename(field *string, at v1alpha1.Path, value string, older v1alpha1.Path) {
	switch {
	case value == "":
	case *field != "" && *field != value:
		t.problem(older, "is the older form of %s, which says otherwise; keep one of them", at)
	default:
		*field, t.renamed[at] = value, older
	}
}

// deletionPolicy returns the management policies that also keep to the older deletionPolicy.
func (t *translator) deletionPolicy(policy string, policies v1alpha1.Policies) v1alpha1.Policies {
	at := parameters.Field("deletionPolicy")
	switch {
	case policy == "" || !t.oneOf(at, policy, "Delete", "Orphan") || policy == "Delete":
	case policies == nil || slices.Equal(policies, v1alpha1.Policies{v1alpha1.PolicyAll}):
		return v1alpha1.Policies{v1alpha1.PolicyObserve, v1alpha1.PolicyCreate, v1alpha1.PolicyUpdate, v1alpha1.PolicyLateInitialize}
	case policies.Allow(v1alpha1.PolicyDelete):
		t.problem(at, "is Orphan, but managementPolicies allows Delete; keep one of them")
	}
	return policies
}

// machinery accounts for the fields that steer Crossplane itself.
func (t *translator) machinery(doc *clusterDocument) {
	spec := &doc.Spec
	const deletePolicy = "spec.compositeDeletePolicy"
	if policy := spec.CompositeDeletePolicy; policy != "" && t.oneOf(deletePolicy, policy, "Foreground", "Background") && policy == "Background" {
		t.note(deletePolicy, "has no effect; destroy always waits until the cluster is gone")
	}
	if spec.WriteConnectionSecretToRef != nil {
		t.note("spec.writeConnectionSecretToRef", "has no effect without a management cluster; get the kubeconfig with davit kubeconfig")
	}
	for _, field := range []struct {
		name  string
		value *runtime.RawExtension
	}{
		{"crossplane", spec.Crossplane}, {"compositionRef", spec.CompositionRef}, {"compositionSelector", spec.CompositionSelector},
		{"compositionRevisionRef", spec.CompositionRevisionRef}, {"compositionUpdatePolicy", spec.CompositionUpdatePolicy},
		{"resourceRef", spec.ResourceRef}, {"resourceRefs", spec.ResourceRefs}, {"claimRef", spec.ClaimRef},
	} {
		if field.value != nil {
			t.note(v1alpha1.Path("spec").Field(field.name), "has no effect; it steers Crossplane, and Davit runs no composition")
		}
	}
}
