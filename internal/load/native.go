package load

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
)

// native is Davit's own format, read as any other.
var native = &dialect.Dialect{
	Name: "davit",
	Kinds: []dialect.Kind{
		{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindCluster, New: func() any { return &v1alpha1.Cluster{} }},
		{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindProviderConfig, New: func() any { return &v1alpha1.ProviderConfig{} }},
		{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindNetworkPool, New: func() any { return &v1alpha1.NetworkPool{} }},
	},
	Translate: func(sources []any) (t dialect.Translation) {
		for i, source := range sources {
			t.Objects = append(t.Objects, dialect.Object{Value: source.(metav1.Object), Source: i})
		}
		return t
	},
}

// dropServerFields removes what an API server added to an object that was saved from one.
func dropServerFields(value metav1.Object) {
	keep := func(meta *metav1.ObjectMeta) {
		delete(meta.Annotations, "kubectl.kubernetes.io/last-applied-configuration")
		*meta = metav1.ObjectMeta{Name: meta.Name, Namespace: meta.Namespace, Labels: meta.Labels, Annotations: meta.Annotations}
	}
	switch value := value.(type) {
	case *v1alpha1.Cluster:
		keep(&value.ObjectMeta)
		value.Status = v1alpha1.ClusterStatus{}
	case *v1alpha1.ProviderConfig:
		keep(&value.ObjectMeta)
	case *v1alpha1.NetworkPool:
		keep(&value.ObjectMeta)
	}
}
