package platformref

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
)

const parameters v1alpha1.Path = "spec.parameters"

// The defaults and limits of the format's schema.
const (
	defaultVersion      = "1.32"
	defaultConfig       = "default"
	defaultInstanceType = "t3.small"
	defaultFlux         = "2.10.6"
	defaultFluxSync     = "1.7.2"
	defaultPrometheus   = "52.1.0"
	defaultInterval     = "5m0s"
	defaultTimeout      = "60s"
	defaultPath         = "/"
	minNodes, maxNodes  = 1, 100
)

var versions = []string{"1.31", "1.32", "1.33"}

// networkCIDR is that of upstream's composition.
const networkCIDR = "192.168.0.0/16"

// Renaming the pool would replace it on every cluster of this format.
const (
	poolName = "default"
	idTag    = Group + "/id"
)

const pausedAnnotation = "crossplane.io/paused"

// cluster translates parameters in their present shape. Only the oldest shape does without GitOps.
func (t *translator) cluster(meta metav1.ObjectMeta, p Parameters, needsGitOps bool) *v1alpha1.Cluster {
	c := &v1alpha1.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindCluster},
		ObjectMeta: metadata(meta),
		Spec: v1alpha1.ClusterSpec{
			Provider:       "eks",
			Region:         p.Region,
			Version:        cmp.Or(p.Version, defaultVersion),
			ProviderConfig: cmp.Or(p.ProviderConfigName, defaultConfig),
			Tags:           map[string]string{idTag: p.ID},
			Network:        v1alpha1.Network{CIDR: networkCIDR},
			NodePools:      []v1alpha1.NodePool{t.pool(p.Nodes)},
			Monitoring:     &v1alpha1.BuiltInChart{Version: cmp.Or(p.Operators.Prometheus.Version, defaultPrometheus)},
			EKS:            v1alpha1.EKS{OIDCProvider: true, EBSDriver: true, LoadBalancerController: &v1alpha1.BuiltInChart{}},
		},
	}
	t.object.Value, t.object.ConfigOptional = c, c.Spec.ProviderConfig == defaultConfig
	t.from("spec", parameters)
	t.from("spec.region", parameters.Field("region"))
	t.from("spec.version", parameters.Field("version"))
	t.from("spec.providerConfig", parameters.Field("providerConfigName"))
	t.from("spec.tags", parameters.Field("id"))
	t.from("spec.monitoring", parameters.Field("operators.prometheus.version"))

	c.Name = cmp.Or(p.ClusterName, p.ID)
	if t.from("metadata.name", parameters.Field("id")); p.ClusterName != "" {
		t.from("metadata.name", parameters.Field("clusterName"))
	}
	if p.ID == "" {
		t.problem(parameters.Field("id"), "is missing; give the cluster an id")
	}
	if !slices.Contains(versions, c.Spec.Version) {
		t.problem(parameters.Field("version"), "%q is not among this format's versions; use %s, or Davit's own format for any other",
			p.Version, strings.Join(versions, ", "))
	}
	t.grant(c, p.IAM.PrincipalARN, parameters.Field("iam.principalArn"))
	t.policies(c, p.ManagementPolicies)
	if p.GitOps != nil {
		c.Spec.GitOps = t.gitOps(p.GitOps.Git, p.Operators)
	} else if needsGitOps {
		t.problem(parameters.Field("gitops"), "is missing; give git.url and git.ref.name")
	}
	return c
}

func metadata(meta metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: meta.Name, Namespace: meta.Namespace, Labels: maps.Clone(meta.Labels), Annotations: maps.Clone(meta.Annotations)}
}

func (t *translator) pool(nodes Nodes) v1alpha1.NodePool {
	count := parameters.Field("nodes.count")
	t.from("spec.nodePools", parameters.Field("nodes"))
	t.from("spec.nodePools[0].count", count)
	t.from("spec.nodePools[0].instanceTypes", parameters.Field("nodes.instanceType"))
	pool := v1alpha1.NodePool{Name: poolName, InstanceTypes: []string{cmp.Or(nodes.InstanceType, defaultInstanceType)}}
	switch {
	case nodes.Count == nil:
		t.problem(count, "is missing; give the number of nodes, from %d to %d", minNodes, maxNodes)
	case *nodes.Count < minNodes || *nodes.Count > maxNodes:
		t.problem(count, "%d is out of range; use %d to %d", *nodes.Count, minNodes, maxNodes)
	default:
		pool.Count = new(*nodes.Count)
	}
	return pool
}

func (t *translator) grant(c *v1alpha1.Cluster, principal string, at v1alpha1.Path) {
	if principal == "" {
		return
	}
	if strings.HasPrefix(principal, "${") {
		t.problem(at, "%s is a placeholder; put the ARN of an IAM role or user in its place, or remove it", principal)
	}
	t.from(v1alpha1.Path("spec.access.grants").Index(len(c.Spec.Access.Grants)), at)
	c.Spec.Access.Grants = append(c.Spec.Access.Grants, v1alpha1.Grant{Principal: principal, Role: v1alpha1.RoleAdmin})
}

func (t *translator) policies(c *v1alpha1.Cluster, policies v1alpha1.Policies) {
	const field v1alpha1.Path = "spec.managementPolicies"
	at := parameters.Field("managementPolicies")
	t.from(field, at)
	for i := range policies {
		t.from(field.Index(i), at.Index(i))
	}
	switch {
	case c.Annotations[pausedAnnotation] == "true":
		// The policies now say so, and in a converted file the annotation would only mislead.
		delete(c.Annotations, pausedAnnotation)
		c.Spec.ManagementPolicies = v1alpha1.Policies{}
	case !slices.Equal(policies, v1alpha1.Policies{v1alpha1.PolicyAll}):
		c.Spec.ManagementPolicies = slices.Clone(policies)
	}
}

func (t *translator) gitOps(git Git, operators Operators) *v1alpha1.GitOps {
	const field v1alpha1.Path = "spec.gitops"
	at := parameters.Field("gitops.git")
	t.from(field, at)
	for _, name := range []string{"url", "path", "interval", "timeout"} {
		t.from(field.Field(name), at.Field(name))
	}
	t.from(field.Field("ref"), at.Field("ref.name"))
	t.from(field.Field("flux"), parameters.Field("operators.flux.version"))
	t.from(field.Field("sync"), parameters.Field("operators.fluxSync.version"))
	if git.Ref == nil {
		t.problem(at.Field("ref"), "is missing; write ref: {name: refs/heads/main}")
		git.Ref = &GitRef{}
	}
	return &v1alpha1.GitOps{
		URL:      git.URL,
		Ref:      git.Ref.Name,
		Path:     cmp.Or(git.Path, defaultPath),
		Interval: cmp.Or(git.Interval, defaultInterval),
		Timeout:  cmp.Or(git.Timeout, defaultTimeout),
		Flux:     v1alpha1.BuiltInChart{Version: cmp.Or(operators.Flux.Version, defaultFlux)},
		Sync:     v1alpha1.BuiltInChart{Version: cmp.Or(operators.FluxSync.Version, defaultFluxSync)},
	}
}
