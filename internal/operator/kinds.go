package operator

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
	"davit.dev/davit/internal/schema"
)

// kind is a type of object that the operator watches.
type kind struct {
	runtimeschema.GroupVersionKind
	plural string
	// dialect and newSource read its objects. Secrets have neither.
	dialect   *dialect.Dialect
	newSource func() any
}

var secrets = &kind{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Secret"), plural: "secrets"}

// native is Davit's own format, whose translation changes nothing.
var native = &dialect.Dialect{
	Name: "davit",
	Kinds: []dialect.Kind{
		{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindCluster, New: func() any { return &v1alpha1.Cluster{} }},
		{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindProviderConfig, New: func() any { return &v1alpha1.ProviderConfig{} }},
		{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindNetworkPool, New: func() any { return &v1alpha1.NetworkPool{} }},
	},
	Translate: func(sources []any) dialect.Translation {
		return dialect.Translation{Objects: []dialect.Object{{Value: sources[0].(metav1.Object)}}}
	},
}

// resource is the name by which kubectl tells the kind from every other.
func (k *kind) resource() string {
	return runtimeschema.GroupResource{Group: k.Group, Resource: k.plural}.String()
}

// kinds sorts the served kinds by the Davit object that each stands for.
type kinds struct{ clusters, configs, pools []*kind }

// servedKinds returns the kinds of Davit and of the formats. A format is served by giving the chart its CRDs.
func servedKinds(formats []*dialect.Dialect) (all kinds, err error) {
	for _, format := range append([]*dialect.Dialect{native}, formats...) {
		crds, err := schema.CRDs(format.Name)
		if err != nil {
			return all, err
		}
		for _, crd := range crds {
			k := &kind{plural: crd.Spec.Names.Plural, dialect: format}
			k.Group, k.Version, k.Kind = crd.Spec.Group, crd.Spec.Versions[0].Name, crd.Spec.Names.Kind
			i := slices.IndexFunc(format.Kinds, func(known dialect.Kind) bool {
				return known.APIVersion == k.GroupVersion().String() && known.Kind == k.Kind
			})
			if i < 0 {
				return all, fmt.Errorf("the format %s cannot read its own CRD %s", format.Name, crd.Name)
			}
			k.newSource = format.Kinds[i].New
			for _, object := range format.Translate([]any{k.newSource()}).Objects {
				switch object.Value.(type) {
				case *v1alpha1.Cluster:
					all.clusters = append(all.clusters, k)
				case *v1alpha1.ProviderConfig:
					all.configs = append(all.configs, k)
				case *v1alpha1.NetworkPool:
					all.pools = append(all.pools, k)
				}
			}
		}
	}
	return all, nil
}

// inputs are the kinds that clusters refer to.
func (all kinds) inputs() []*kind { return slices.Concat(all.configs, all.pools, []*kind{secrets}) }

// translated is a live object as the Davit object T.
type translated[T metav1.Object] struct {
	dialect.Object
	value  T
	source any
	// problems are those of the translation, under the fields of the live object.
	problems v1alpha1.Problems
}

func translate[T metav1.Object](k *kind, live *unstructured.Unstructured) (t translated[T], err error) {
	t.source = k.newSource()
	data, err := json.Marshal(map[string]any{"apiVersion": live.GetAPIVersion(), "kind": live.GetKind(), "spec": live.Object["spec"],
		"metadata": metav1.ObjectMeta{Name: live.GetName(), Namespace: live.GetNamespace(), Labels: live.GetLabels(), Annotations: live.GetAnnotations()}})
	if err == nil {
		err = json.Unmarshal(data, t.source)
	}
	if err != nil {
		return t, fmt.Errorf("reading %s: %w", keyOf(k, live), err)
	}
	translation := k.dialect.Translate([]any{t.source})
	for _, problem := range translation.Problems {
		t.problems.Add(problem.Path, "%s", problem.Message)
	}
	for _, object := range translation.Objects {
		if value, ok := object.Value.(T); ok {
			t.Object, t.value = object, value
			return t, nil
		}
	}
	return t, fmt.Errorf("reading %s: %w", keyOf(k, live), t.problems)
}

// explain returns the translation's problems, or else those found in the Davit object, under the fields that the user wrote.
func (t translated[T]) explain(found v1alpha1.Problems) error {
	if len(t.problems) > 0 {
		return t.problems
	}
	for i, problem := range found {
		if origin := t.Origin(problem.Path); origin.Path != "" {
			found[i].Path = origin.Path
		}
	}
	return found.Err()
}
