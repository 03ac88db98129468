package giantswarm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
)

const (
	// clusterLabel joins a companion to its cluster.
	clusterLabel = "giantswarm.io/cluster"
	// configAnnotation names the ProviderConfig of a cluster, or that of a NetworkPool's home.
	configAnnotation = v1alpha1.Group + "/provider-config"
	defaultConfig    = "default"
	sizeAnnotation   = "alpha.aws.giantswarm.io/aws-subnet-size"
	podsAnnotation   = "cilium.giantswarm.io/pod-cidr"
)

// Dialect returns the format. Its sources are the documents of its Kinds, and Davit's ProviderConfigs.
func Dialect() *dialect.Dialect {
	kinds := []dialect.Kind{
		{APIVersion: APIVersion, Kind: "AWSCluster", New: func() any { return &AWSCluster{} }},
		{APIVersion: APIVersion, Kind: "AWSControlPlane", New: func() any { return &AWSControlPlane{} }},
		{APIVersion: APIVersion, Kind: "G8sControlPlane", New: func() any { return &G8sControlPlane{} }},
		{APIVersion: APIVersion, Kind: "AWSMachineDeployment", New: func() any { return &AWSMachineDeployment{} }},
		{APIVersion: APIVersion, Kind: "NetworkPool", New: func() any { return &NetworkPool{} }},
	}
	for _, version := range []string{"v1alpha2", "v1alpha3", "v1alpha4", "v1beta1"} {
		for _, kind := range []string{"Cluster", "MachineDeployment"} {
			kinds = append(kinds, dialect.Kind{APIVersion: "cluster.x-k8s.io/" + version, Kind: kind, Borrowed: true, New: func() any { return &wrapper{} }})
		}
	}
	return &dialect.Dialect{Name: "giantswarm", Kinds: kinds, Translate: translate, Status: latest, Advance: advance, Belongs: belongs}
}

// belongs is stricter than translate, which lets an unlabelled companion join the only cluster of a run:
// live objects come and go one by one, so being the only cluster proves nothing.
func belongs(cluster, other any) bool {
	c := cluster.(*AWSCluster)
	switch other := other.(type) {
	case *v1alpha1.ProviderConfig:
		return other.Name == configName(c)
	case *NetworkPool:
		return other.Name == c.Spec.Provider.Nodes.NetworkPool
	case metav1.Object:
		return other.GetLabels()[clusterLabel] == c.Name
	}
	return false
}

// source is a document with its place among those of the run.
// +kubebuilder:object:generate=false
type source[T metav1.Object] struct {
	index int
	value T
}

func (s source[T]) at(path v1alpha1.Path) dialect.Origin {
	return dialect.Origin{Source: s.index, Path: path}
}

func sourcesOf[T metav1.Object](all []any) (found []source[T]) {
	for i, value := range all {
		if typed, ok := value.(T); ok {
			found = append(found, source[T]{i, typed})
		}
	}
	return found
}

func namespaceOf(object metav1.Object) string { return cmp.Or(object.GetNamespace(), "default") }

// translator works on all sources of a run.
// +kubebuilder:object:generate=false
type translator struct {
	dialect.Translation
	sources  []any
	clusters []*cluster
}

func translate(sources []any) dialect.Translation {
	t := &translator{sources: sources}
	for _, s := range sourcesOf[*AWSCluster](sources) {
		t.clusters = append(t.clusters, t.cluster(s))
	}
	t.controlPlanes()
	t.pools()
	t.wrappers()
	t.ranges()
	for _, c := range t.clusters {
		t.Objects = append(t.Objects, c.object)
	}
	return t.Translation
}

func (t *translator) problem(at dialect.Origin, format string, args ...any) {
	t.Problems = append(t.Problems, dialect.Remark{Origin: at, Message: fmt.Sprintf(format, args...)})
}

// checkMetadata refuses templates that were never filled in, and upstream's annotations that would change the cluster.
func (t *translator) checkMetadata(index int, object metav1.Object, honoured ...string) {
	at := func(path v1alpha1.Path) dialect.Origin { return dialect.Origin{Source: index, Path: path} }
	for _, field := range [][2]string{{"name", object.GetName()}, {"namespace", object.GetNamespace()}} {
		if strings.Contains(field[1], "${") {
			t.problem(at(v1alpha1.Path("metadata").Field(field[0])), "%s holds a placeholder; fill in the template first, as envsubst does", field[1])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(object.GetAnnotations())) {
		prefix, _, _ := strings.Cut(key, "/")
		if (strings.HasSuffix(prefix, "aws.giantswarm.io") || strings.HasSuffix(prefix, "cilium.giantswarm.io")) && !slices.Contains(honoured, key) {
			t.problem(at(v1alpha1.Path("metadata.annotations").Key(key)), "cannot be honoured; remove it, or convert the cluster and use Davit's own fields")
		}
	}
}

// clusterOf returns the cluster that a companion belongs to, or nil after saying why there is none.
func (t *translator) clusterOf(index int, companion metav1.Object) *cluster {
	t.checkMetadata(index, companion)
	id := companion.GetLabels()[clusterLabel]
	var found []*cluster
	for _, c := range t.clusters {
		if namespaceOf(c.value) == namespaceOf(companion) && (id == "" || id == c.value.Name) {
			found = append(found, c)
		}
	}
	at := dialect.Origin{Source: index, Path: v1alpha1.Path("metadata.labels").Key(clusterLabel)}
	switch {
	case len(found) == 0 && id != "":
		t.problem(at, "the AWSCluster %s/%s is not in the files; pass it with another -f, or correct the label", namespaceOf(companion), id)
	case len(found) == 0:
		t.problem(at, "the files have no AWSCluster in namespace %s for this object to belong to; pass one with another -f", namespaceOf(companion))
	case len(found) > 1 && id == "":
		t.problem(at, "is missing, and the files have %d clusters; set it to the name of one", len(found))
	default:
		return found[0]
	}
	return nil
}

// add records an object that several clusters may imply, once.
func (t *translator) add(object dialect.Object) {
	if !slices.ContainsFunc(t.Objects, func(other dialect.Object) bool {
		return fmt.Sprintf("%T", other.Value) == fmt.Sprintf("%T", object.Value) &&
			other.Value.GetName() == object.Value.GetName() && namespaceOf(other.Value) == namespaceOf(object.Value)
	}) {
		t.Objects = append(t.Objects, object)
	}
}
