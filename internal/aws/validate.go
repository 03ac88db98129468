package aws

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
)

const (
	// maxInstanceTypes is the limit of a managed node group. It leaves an Auto Scaling group room for alike types.
	maxInstanceTypes = 20
	maxDiskGB        = 16384
	// minDiskGB is the size of the images' own snapshots.
	minDiskGB = 20
)

var (
	regionPattern = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-[0-9]+$`)
	// IAM is the strictest of the services that get the tags.
	tagPattern = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)
)

// Checks adds AWS's own rules to a list of problems.
type Checks struct {
	v1alpha1.Problems
	region  string
	maxTags int
}

// Check starts with a cluster's region and tags. maxTags is what the provider's mark leaves room for.
func Check(c *v1alpha1.Cluster, found v1alpha1.Problems, maxTags int) Checks {
	p := Checks{found, c.Spec.Region, maxTags}
	if p.Require("spec.region", p.region, "give an AWS region, such as eu-central-1") && !regionPattern.MatchString(p.region) {
		p.Add("spec.region", "%q is not an AWS region; write it as eu-central-1", p.region)
	}
	p.Tags("spec.tags", c.Spec.Tags, nil)
	return p
}

// Sized checks the prefix length of a range, if there is one.
func (p *Checks) Sized(at v1alpha1.Path, text string, widest, narrowest int) {
	for _, prefix := range Prefixes(text) {
		if prefix.Bits() < widest || prefix.Bits() > narrowest {
			p.Add(at, "%s has a size that cannot be used here; use /%d to /%d", text, widest, narrowest)
		}
	}
}

// InstanceType checks the name of an instance type.
func (p *Checks) InstanceType(at v1alpha1.Path, name string) {
	p.Match(at, name, instanceName, "an instance type; write it as m7i.large")
}

// Match checks a value against a pattern. what completes "is not".
func (p *Checks) Match(at v1alpha1.Path, value string, pattern *regexp.Regexp, what string) {
	if !pattern.MatchString(value) {
		p.Add(at, "%q is not %s", value, what)
	}
}

// ID checks the id of an EC2 object. An empty one is no problem.
func (p *Checks) ID(at v1alpha1.Path, id, prefix string) {
	if id != "" && (!strings.HasPrefix(id, prefix+"-") || strings.Trim(id[len(prefix)+1:], "0123456789abcdef") != "") {
		p.Add(at, "%q is not such an id; write it as %s-0123456789abcdef0", id, prefix)
	}
}

// Tags checks tags that come on top of the inherited ones.
func (p *Checks) Tags(at v1alpha1.Path, tags, inherited map[string]string) {
	if n := len(cloud.Merge(inherited, tags)); n > p.maxTags && len(tags) > 0 {
		p.Add(at, "comes to %d tags, and Davit's mark needs part of AWS's 50; use at most %d", n, p.maxTags)
	}
	lower := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		folded := strings.ToLower(key)
		switch {
		case key == "" || utf8.RuneCountInString(key) > 128 || utf8.RuneCountInString(tags[key]) > 256:
			p.Add(at.Key(key), "does not fit AWS's limits; use a key of 1 to 128 characters and a value of at most 256")
		case strings.HasPrefix(folded, "aws:") || strings.HasPrefix(folded, "eks:"):
			p.Add(at.Key(key), "is reserved by AWS; choose another key")
		case !tagPattern.MatchString(key + tags[key]):
			p.Add(at.Key(key), "has a character that IAM refuses; use letters, digits, spaces and _ . : / = + - @")
		case lower[folded] != "":
			p.Add(at.Key(key), "is the same as %q to IAM, which ignores case; keep one", lower[folded])
		}
		lower[folded] = key
	}
}

// Zones checks that zones belong to the region.
func (p *Checks) Zones(at v1alpha1.Path, zones []string) {
	for i, zone := range zones {
		if letter, ok := strings.CutPrefix(zone, p.region); p.region != "" && (!ok || len(letter) != 1) {
			p.Add(at.Index(i), "%q is not a zone of %s; write it as %[2]sa", zone, p.region)
		}
	}
}

// Machine checks the instance types and the disk of a pool.
func (p *Checks) Machine(at v1alpha1.Path, pool v1alpha1.NodePool) {
	types := at.Field("instanceTypes")
	if len(pool.InstanceTypes) > maxInstanceTypes {
		p.Add(types, "AWS takes at most %d types; remove some", maxInstanceTypes)
	}
	for i, name := range pool.InstanceTypes {
		p.InstanceType(types.Index(i), name)
		if first := pool.InstanceTypes[0]; instanceName.MatchString(name) && HardwareOf(name) != HardwareOf(first) {
			p.Add(types.Index(i), "%s needs another image than %s, for its CPU or accelerator; put it in a pool of its own", name, first)
		}
	}
	if pool.DiskType != "" {
		v1alpha1.OneOf(&p.Problems, at.Field("diskType"), pool.DiskType, "gp3", "gp2")
	}
	if size := sdk.ToInt32(pool.DiskGB); size > 0 && (size < minDiskGB || size > maxDiskGB) {
		p.Add(at.Field("diskGB"), "%d GB is less than the node images of EKS need, or more than EBS has; use %d to %d", size, minDiskGB, maxDiskGB)
	}
}
