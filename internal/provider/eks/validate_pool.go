package eks

import (
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
)

const noShell = "Bottlerocket has no shell for sshKeys or preInstallScript; use image.family AL2023, or remove them"

// EKS's limits.
const (
	maxTaints         = 50
	maxMaxUnavailable = 100
	maxLabelKey       = 63
)

func (p *checks) pool(at v1alpha1.Path, pool v1alpha1.NodePool) {
	if slices.ContainsFunc(pool.Zones, func(zone string) bool { return !isNumbered(zone) }) {
		p.Zones(at.Field("zones"), pool.Zones)
	}
	p.Tags(at.Field("tags"), pool.Tags, p.spec.Tags)
	p.ids(at.Field("eks.securityGroups"), pool.EKS.SecurityGroups, "sg")
	p.Machine(at, pool)
	p.image(at, pool)
	p.ids(at.Field("eks.subnets"), pool.EKS.Subnets, "subnet")
	if len(pool.EKS.Subnets) > 0 && len(pool.Zones) > 0 {
		p.Add(at.Field("eks.subnets"), "cannot be combined with zones, which the subnets settle; keep one of them")
	}
	if role := pool.EKS.NodeRole; role != "" && (!strings.HasPrefix(role, "arn:") || !strings.Contains(role, ":role/")) {
		p.Add(at.Field("eks.nodeRole"), "%q is not the ARN of a role; write it as arn:aws:iam::111122223333:role/NAME", role)
	}
	for _, key := range slices.Sorted(maps.Keys(pool.Labels)) {
		at := at.Field("labels").Key(key)
		switch {
		case v1alpha1.InDomain(key, "eks.amazonaws.com") || v1alpha1.InDomain(key, "node.kubernetes.io") || v1alpha1.InDomain(key, "kubelet.kubernetes.io"):
			p.Add(at, "is reserved on EKS; use a prefix of your own")
		case pool.Labels[key] == "":
			p.Add(at, `EKS refuses an empty value; use "true"`)
		case len(key) > maxLabelKey:
			p.Add(at, "EKS takes keys of at most %d characters, prefix included; shorten it", maxLabelKey)
		}
	}
	for i, taint := range pool.Taints {
		if len(taint.Key) > maxLabelKey {
			p.Add(at.Field("taints").Index(i).Field("key"), "EKS takes keys of at most %d characters, prefix included; shorten it", maxLabelKey)
		}
	}
	if len(pool.Taints) > maxTaints {
		p.Add(at.Field("taints"), "EKS takes at most %d taints; remove some", maxTaints)
	}
	if pool.Unavailable() > maxMaxUnavailable {
		p.Add(at.Field("maxUnavailable"), "EKS takes at most %d; lower it", maxMaxUnavailable)
	}
}

func (p *checks) image(at v1alpha1.Path, pool v1alpha1.NodePool) {
	image, b := pool.Image, bootOf(p.spec, pool)
	if image.Family != "" {
		v1alpha1.OneOf(&p.Problems, at.Field("image.family"), image.Family, familyAL2023, familyBottlerocket)
	}
	p.ID(at.Field("image.id"), image.ID, "ami")
	switch {
	case image.Family == familyBottlerocket && image.ID != "":
		p.Add(at.Field("image.id"), "an image of your own must be built on AL2023; remove family, or id")
	case image.Family == familyBottlerocket && (b.script != "" || len(b.sshKeys) > 0):
		p.Add(at.Field("image.family"), noShell)
	case image.Family != familyBottlerocket && image.Release != "" && cloud.Minor(p.spec.Version) > cloud.Minor(image.Release):
		p.Add(at.Field("image.release"), "%q is not a release for Kubernetes %s; write one such as %s.0-20260101", image.Release, p.spec.Version, cloud.MinorString(cloud.Minor(p.spec.Version)))
	}
	tooLong := func(problem v1alpha1.Problem) bool {
		return strings.HasPrefix(string(problem.Path), "spec.preInstallScript")
	}
	if size := len(b.userData(image.Family, nil)); size > maxUserData && !slices.ContainsFunc(p.Problems, tooLong) {
		p.Add("spec.preInstallScript", "with sshKeys it comes to %d bytes of user data, and there is room for %d; have a short script fetch the rest", size, maxUserData)
	}
}
