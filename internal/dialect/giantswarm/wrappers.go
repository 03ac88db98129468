package giantswarm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/api/v1alpha1"
)

// wrapper is a Cluster or a MachineDeployment of Cluster API. Its spec is read loosely, since it may be another provider's.
// +kubebuilder:object:generate=false
type wrapper struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta     `json:"metadata"`
	Spec            runtime.RawExtension  `json:"spec"`
	Status          *runtime.RawExtension `json:"status"`
}

// +kubebuilder:object:generate=false
type wrapperSpec struct {
	InfrastructureRef Reference
	Paused            bool
	ClusterNetwork    map[string]json.RawMessage
	Replicas          *int32
	Template          struct {
		Spec struct{ InfrastructureRef Reference }
	}
}

func (t *translator) wrappers() {
	for i, document := range t.sources {
		w, ok := document.(*wrapper)
		if !ok {
			continue
		}
		s := source[*metav1.ObjectMeta]{i, &w.Metadata}
		var spec wrapperSpec
		err := json.Unmarshal(w.Spec.Raw, &spec)
		ref := cmp.Or(spec.InfrastructureRef, spec.Template.Spec.InfrastructureRef)
		switch {
		case !strings.HasPrefix(ref.APIVersion, Group+"/"):
			t.Note(s.at(""), "skipped %s %s (%s), which wraps no object of %s", w.Kind, w.Metadata.Name, w.APIVersion, Group)
		case err != nil:
			t.problem(s.at("spec"), "has a field of the wrong type; check paused, replicas and clusterNetwork")
		case w.Kind == "Cluster":
			t.wrapCluster(s, spec, ref)
		default:
			t.wrapPool(s, spec, ref)
		}
	}
}

func (r Reference) names(from, object metav1.Object) bool {
	return r.Name == object.GetName() && cmp.Or(r.Namespace, namespaceOf(from)) == namespaceOf(object)
}

func (t *translator) wrapCluster(s source[*metav1.ObjectMeta], spec wrapperSpec, ref Reference) {
	t.checkMetadata(s.index, s.value, podsAnnotation)
	i := slices.IndexFunc(t.clusters, func(c *cluster) bool { return ref.names(s.value, c.value) })
	if i < 0 {
		t.problem(s.at("spec.infrastructureRef.name"), "the AWSCluster %s is not in the files; pass it with another -f", ref.Name)
		return
	}
	c := t.clusters[i]
	if len(spec.ClusterNetwork) > 0 {
		t.problem(s.at("spec.clusterNetwork"), "cannot be honoured here; remove it, and give the pod range in the AWSCluster's spec.provider.pods.cidrBlock")
	}
	if pods := s.value.Annotations[podsAnnotation]; pods != "" {
		c.spec.Network.PodCIDR, c.object.Origins["spec.network.podCIDR"] = pods, s.at(v1alpha1.Path("metadata.annotations").Key(podsAnnotation))
	}
	if spec.Paused {
		c.spec.ManagementPolicies = v1alpha1.Policies{}
	}
}

func (t *translator) wrapPool(s source[*metav1.ObjectMeta], spec wrapperSpec, ref Reference) {
	t.checkMetadata(s.index, s.value)
	switch {
	case !slices.ContainsFunc(sourcesOf[*AWSMachineDeployment](t.sources), func(pool source[*AWSMachineDeployment]) bool { return ref.names(s.value, pool.value) }):
		// Without it, the plan would delete the pool.
		t.problem(s.at("spec.template.spec.infrastructureRef.name"), "the AWSMachineDeployment %s is not in the files; pass it with another -f", ref.Name)
	case spec.Paused:
		t.problem(s.at("spec.paused"), "cannot be honoured for one pool; remove it, or pause the Cluster")
	case spec.Replicas != nil:
		t.Note(s.at("spec.replicas"), "has no effect, since the AWSMachineDeployment's scaling sizes the pool")
	}
}
