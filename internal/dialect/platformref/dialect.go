package platformref

import (
	"fmt"
	"slices"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
)

// Dialect returns the format. Its sources may be the documents of its Kinds, or a live *Cluster.
func Dialect() *dialect.Dialect {
	cluster := func() any { return &clusterDocument{} }
	config := func() any { return &providerConfig{} }
	return &dialect.Dialect{
		Name: "platform-ref-aws",
		Kinds: []dialect.Kind{
			{APIVersion: APIVersion, Kind: KindCluster, New: cluster},
			{APIVersion: APIVersion, Kind: "XCluster", New: cluster},
			{APIVersion: "aws.m.upbound.io/v1beta1", Kind: "ProviderConfig", New: config},
			{APIVersion: "aws.m.upbound.io/v1beta1", Kind: "ClusterProviderConfig", New: config},
			{APIVersion: "aws.upbound.io/v1beta1", Kind: "ProviderConfig", New: config},
		},
		Translate: translate,
		Status:    func(_ any, observed v1alpha1.Observed) any { return Status(observed) },
	}
}

// Status returns the format's status for a cluster.
func Status(observed v1alpha1.Observed) Outputs {
	outputs := observed.Outputs
	return Outputs{
		ClusterName:  outputs.ClusterName,
		SubnetIDs:    slices.Concat(outputs.PublicSubnets, outputs.Subnets),
		OIDCProvider: outputs.OIDCProvider,
	}
}

func translate(sources []any) (all dialect.Translation) {
	for i, source := range sources {
		t := translator{all: &all, object: dialect.Object{Source: i, Origins: map[v1alpha1.Path]dialect.Origin{}}}
		t.from("metadata", "metadata")
		t.from("metadata.name", "metadata.name")
		t.from("metadata.namespace", "metadata.namespace")
		switch source := source.(type) {
		case *Cluster:
			t.cluster(source.ObjectMeta, source.Spec.Parameters, true)
		case *clusterDocument:
			t.document(source)
		case *providerConfig:
			t.providerConfig(source)
		default:
			t.problem("", "a %T is not an object of platform-ref-aws", source)
			continue
		}
		all.Objects = append(all.Objects, t.object)
	}
	return all
}

// translator makes one Davit object from one source.
type translator struct {
	all    *dialect.Translation
	object dialect.Object
	// renamed gives the older name under which the source has a field.
	renamed map[v1alpha1.Path]v1alpha1.Path
}

func (t *translator) origin(path v1alpha1.Path) dialect.Origin {
	if older, ok := t.renamed[path]; ok {
		path = older
	}
	return dialect.Origin{Source: t.object.Source, Path: path}
}

// from records that a Davit field comes from a field of the source.
func (t *translator) from(field, source v1alpha1.Path) { t.object.Origins[field] = t.origin(source) }

func (t *translator) problem(at v1alpha1.Path, format string, args ...any) {
	t.all.Problems = append(t.all.Problems, dialect.Remark{Origin: t.origin(at), Message: fmt.Sprintf(format, args...)})
}

func (t *translator) note(at v1alpha1.Path, message string) {
	t.all.Notes = append(t.all.Notes, dialect.Remark{Origin: t.origin(at), Message: message})
}

// oneOf reports whether value is among allowed, and records a problem if not.
func (t *translator) oneOf(at v1alpha1.Path, value string, allowed ...string) bool {
	var problems v1alpha1.Problems
	if !v1alpha1.OneOf(&problems, at, value, allowed...) {
		t.problem(at, "%s", problems[0].Message)
	}
	return problems == nil
}
