package mk8s

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"davit.dev/davit/api/v1alpha1"
)

// The defaults and limits of the format.
const (
	minPods, maxPods           = 16, 250
	maxTagValue                = 255
	defaultExpander            = "most-pods"
	defaultUnneeded            = "10m"
	defaultUnready             = "20m"
	defaultThreshold           = 0.7
	minThreshold, maxThreshold = 0.1, 1.0
)

var (
	tagKey   = regexp.MustCompile(`^[:a-zA-Z0-9_.-]{1,63}$`)
	duration = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?(h|m|s|ms)$`)
)

func (t *translator) pool(i int, in pool, image string) v1alpha1.NodePool {
	field, at := v1alpha1.Path("spec.nodePools").Index(i), tritonAt.Field("nodePools").Index(i)
	t.from(field, at, map[v1alpha1.Path]v1alpha1.Path{
		"name": "name", "instanceTypes": "packageId", "image": "overrideImageId", "count": "minSize", "autoscale": "maxSize",
		"maxPods": "maxPods", "taints": "taints", "triton.publicNetwork": "publicNetworkId", "triton.privateNetworks": "privateNetworkIds",
	})
	if in.OverrideImageID == "" {
		t.from(field.Field("image"), tritonAt.Field("imageId"), nil)
	}
	out := v1alpha1.NodePool{
		Name:          in.Name,
		InstanceTypes: []string{t.requiredID(at.Field("packageId"), in.PackageID)},
		// A Davit pool that names no image keeps the one that it has, and this one must go back to the cluster's.
		Image:  v1alpha1.Image{ID: cmp.Or(t.id(at.Field("overrideImageId"), in.OverrideImageID), image)},
		Labels: t.entries(field.Field("labels"), at.Field("labels"), in.Labels),
		Tags:   t.tritonTags(field.Field("tags"), at.Field("tritonTags"), in.TritonTags),
		Taints: t.taints(field.Field("taints"), at.Field("taints"), in.Taints),
		Triton: v1alpha1.TritonPool{
			PublicNetwork:   t.id(at.Field("publicNetworkId"), in.PublicNetworkID),
			PrivateNetworks: t.ids(at.Field("privateNetworkIds"), in.PrivateNetworkIDs),
		},
	}
	if in.MaxPods != nil {
		out.MaxPods = new(t.between(at.Field("maxPods"), *in.MaxPods, minPods, maxPods))
	}
	switch least, most := t.size(at.Field("minSize"), in.MinSize), t.size(at.Field("maxSize"), in.MaxSize); {
	case most == least:
		out.Count = &least
	case most > least:
		out.Autoscale = &v1alpha1.Autoscale{Min: least, Max: most}
	case t.terraform || in.MaxSize != nil:
		t.Add(at.Field("maxSize"), "%d is below the minimum size; use %d or more", most, least)
	}
	return out
}

// size is 0 by default only in Terraform.
func (t *translator) size(at v1alpha1.Path, size *int32) int32 {
	switch {
	case size == nil && !t.terraform:
		t.Add(at, "is missing; give a number of nodes, from 0 up")
	case size != nil && *size < 0:
		t.Add(at, "%d is negative; use 0 or more", *size)
	case size != nil:
		return *size
	}
	return 0
}

func (t *translator) between(at v1alpha1.Path, value, least, most int32) int32 {
	if value < least || value > most {
		t.Add(at, "%d is out of range; use %d to %d", value, least, most)
	}
	return value
}

func (t *translator) taints(field, at v1alpha1.Path, in []taint) (taints []v1alpha1.Taint) {
	seen := map[taint]bool{}
	for i, taint := range in {
		if seen[taint] {
			continue
		}
		seen[taint] = true
		t.from(field.Index(len(taints)), at.Index(i), map[v1alpha1.Path]v1alpha1.Path{"key": "key", "value": "value", "effect": "effect"})
		t.Require(at.Index(i).Field("key"), taint.Key, "Kubernetes takes no taint without a key")
		t.Require(at.Index(i).Field("effect"), taint.Effect, "Kubernetes needs NoSchedule, PreferNoSchedule or NoExecute")
		taints = append(taints, v1alpha1.Taint{Key: taint.Key, Value: taint.Value, Effect: v1alpha1.TaintEffect(taint.Effect)})
	}
	return taints
}

// id checks an optional UUID, and spells it as Triton does.
func (t *translator) id(at v1alpha1.Path, id string) string {
	if id != "" && !v1alpha1.IsGUID(id) {
		t.Add(at, "%q is not a UUID; give the id, not the name", id)
	}
	return strings.ToLower(id)
}

func (t *translator) requiredID(at v1alpha1.Path, id string) string {
	t.Require(at, id, "give its UUID")
	return t.id(at, id)
}

// ids sorts, as upstream does, so that another order replaces no machine.
func (t *translator) ids(at v1alpha1.Path, in []string) (ids []string) {
	for i, id := range in {
		ids = append(ids, t.requiredID(at.Index(i), id))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (t *translator) metadata(field, at v1alpha1.Path, values map[string]string) map[string]string {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if !tagKey.MatchString(key) {
			t.Add(at.Key(key), "is not a valid key; use up to 63 letters, digits, ':', '-', '_' and '.'")
		}
	}
	return t.entries(field, at, values)
}

func (t *translator) tritonTags(field, at v1alpha1.Path, tags map[string]string) map[string]string {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if n := utf8.RuneCountInString(tags[key]); n < 1 || n > maxTagValue {
			t.Add(at.Key(key), "has %d characters; use 1 to %d", n, maxTagValue)
		}
	}
	return t.metadata(field, at, tags)
}

func (t *translator) autoscaler(spec *v1alpha1.ClusterSpec, in autoscaler) {
	at := tritonAt.Field("autoscaler")
	t.from("spec.autoscaler", at, map[v1alpha1.Path]v1alpha1.Path{
		"expander": "expander", "unneededTime": "unneededTime", "unreadyTime": "unreadyTime", "utilizationThreshold": "utilizationThreshold",
	})
	if in.Expander != nil && len(in.Expander) == 0 {
		t.Add(at.Field("expander"), "is empty; list random, most-pods or least-waste, or leave it out")
	}
	v1alpha1.DistinctText(&t.Problems, at.Field("expander"), in.Expander)
	var expanders []string
	for i, expander := range in.Expander {
		if v1alpha1.OneOf(&t.Problems, at.Field("expander").Index(i), expander, "random", defaultExpander, "least-waste") && !slices.Contains(expanders, expander) {
			expanders = append(expanders, expander)
		}
	}
	time := func(name, text string) string {
		if !duration.MatchString(text) {
			t.Add(at.Field(name), "%q is not one number with one unit; write it as 90s, 10m or 2h", text)
		}
		return text
	}
	threshold := defaultThreshold
	if in.UtilizationThreshold != nil {
		threshold = *in.UtilizationThreshold
	}
	if threshold < minThreshold || threshold > maxThreshold {
		t.Add(at.Field("utilizationThreshold"), "%v is out of range; use %v to %v", threshold, minThreshold, maxThreshold)
	}
	spec.Autoscaler = v1alpha1.Autoscaler{
		Expander:             cmp.Or(strings.Join(expanders, ","), defaultExpander),
		UnneededTime:         time("unneededTime", cmp.Or(in.UnneededTime, defaultUnneeded)),
		UnreadyTime:          time("unreadyTime", cmp.Or(in.UnreadyTime, defaultUnready)),
		UtilizationThreshold: strconv.FormatFloat(threshold, 'f', -1, 64),
	}
}
