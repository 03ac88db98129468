package v1alpha1

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// MaxPools is the most node pools that a cluster may have.
const MaxPools = 100

func (p *Problems) pools(spec *ClusterSpec) {
	const pools Path = "spec.nodePools"
	if len(spec.NodePools) > MaxPools {
		p.Add(pools, "has %d pools; use at most %d", len(spec.NodePools), MaxPools)
		return
	}
	Distinct(p, pools, spec.NodePools, func(pool NodePool) string { return pool.Name })
	for i, pool := range spec.NodePools {
		at := pools.Index(i)
		p.name(at.Field("name"), pool.Name, validation.LabelValueMaxLength)
		p.machine(at, pool)
		p.counts(at, pool)
		p.labels(at.Field("labels"), pool.Labels)
		p.taints(at.Field("taints"), pool.Taints)
		p.tags(at.Field("tags"), pool.Tags)
		DistinctText(p, at.Field("zones"), pool.Zones)
		for j, zone := range pool.Zones {
			if len(spec.Zones) > 0 && !slices.Contains(spec.Zones, zone) {
				p.Add(at.Field("zones").Index(j), "%s is not among spec.zones; use %s", zone, strings.Join(spec.Zones, ", "))
			}
		}
	}
}

func (p *Problems) machine(at Path, pool NodePool) {
	if pool.Size != "" && len(pool.InstanceTypes) > 0 {
		p.Add(at.Field("size"), "cannot be combined with instanceTypes; keep one of them")
	} else if _, known := LookupSize(pool.Size); !known && pool.Size != "" {
		var names []string
		for _, size := range Sizes() {
			names = append(names, size.Name)
		}
		OneOf(p, at.Field("size"), pool.Size, names...)
	}
	DistinctText(p, at.Field("instanceTypes"), pool.InstanceTypes)
	if pool.Image.ID != "" && pool.Image.Release != "" {
		p.Add(at.Field("image.release"), "cannot be combined with id; keep one of them")
	}
}

func (p *Problems) counts(at Path, pool NodePool) {
	atLeast := func(field string, value *int32, floor int32) {
		if value != nil && *value < floor {
			p.Add(at.Field(field), "%d is too small; use %d or more", *value, floor)
		}
	}
	atLeast("count", pool.Count, 0)
	atLeast("diskGB", pool.DiskGB, 1)
	atLeast("maxPods", pool.MaxPods, 1)
	atLeast("maxUnavailable", pool.MaxUnavailable, 1)
	if bounds := pool.Autoscale; bounds != nil {
		atLeast("autoscale.min", &bounds.Min, 0)
		atLeast("autoscale.max", &bounds.Max, max(bounds.Min, 1))
		if pool.Count != nil && bounds.Min <= bounds.Max && pool.CountFrom(*pool.Count) != *pool.Count {
			p.Add(at.Field("count"), "%d lies outside autoscale; use %d to %d, or remove it", *pool.Count, bounds.Min, bounds.Max)
		}
	}
}

// InDomain reports whether a label or taint key lies in a domain or below it.
func InDomain(key, domain string) bool {
	prefix, _, has := strings.Cut(key, "/")
	return has && (prefix == domain || strings.HasSuffix(prefix, "."+domain))
}

func (p *Problems) labels(at Path, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		p.keyAndValue(at.Key(key), at.Key(key), key, labels[key])
		// These two are the only such domains in which a kubelet may label its own node.
		allowed := InDomain(key, "node.kubernetes.io") || InDomain(key, "kubelet.kubernetes.io")
		switch {
		case InDomain(key, Group):
			p.Add(at.Key(key), "Davit sets the labels under %s itself; use a prefix of your own", Group)
		case !allowed && (InDomain(key, "kubernetes.io") || InDomain(key, "k8s.io")):
			p.Add(at.Key(key), "is reserved by Kubernetes and would stop the kubelet; use a prefix of your own")
		}
	}
}

func (p *Problems) taints(at Path, taints []Taint) {
	for i, taint := range taints {
		p.keyAndValue(at.Index(i).Field("key"), at.Index(i).Field("value"), taint.Key, taint.Value)
		OneOf(p, at.Index(i).Field("effect"), taint.Effect, NoSchedule, PreferNoSchedule, NoExecute)
	}
	Distinct(p, at, taints, func(t Taint) string { return t.Key + ":" + string(t.Effect) })
}

func (p *Problems) keyAndValue(keyAt, valueAt Path, key, value string) {
	if len(validation.IsQualifiedName(key)) > 0 {
		p.Add(keyAt, "%q is not a valid key; use up to 63 letters, digits, '-', '_' and '.', after an optional DOMAIN/", key)
	}
	if len(validation.IsValidLabelValue(value)) > 0 {
		p.Add(valueAt, "%q is not a valid value; use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end", value)
	}
}
