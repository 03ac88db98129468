package giantswarm

import (
	"cmp"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
	"davit.dev/davit/internal/mark"
)

// Upstream's defaults.
const (
	defaultDescription  = "Unnamed cluster"
	defaultInstanceType = "m5.xlarge"
	defaultRange        = "10.1.0.0/16"
	defaultPodRange     = "10.2.0.0/16"
	defaultSecret       = "credential-default"
	defaultSecretHome   = "giantswarm"
	// roleKey is the key of a credential Secret that holds the role.
	roleKey = "aws.awsoperator.arn"
)

const providerName = "ec2"

// cluster is an AWSCluster on its way to becoming a Davit cluster.
// +kubebuilder:object:generate=false
type cluster struct {
	source[*AWSCluster]
	object dialect.Object
	spec   *v1alpha1.ClusterSpec
	// config stands for the installation. Its index is that of the cluster if the files have none.
	config source[*v1alpha1.ProviderConfig]
	// plane is the cluster's AWSControlPlane, if it has one, and counted says that a G8sControlPlane goes with it.
	plane   *source[*AWSControlPlane]
	counted bool
}

func configName(c *AWSCluster) string { return cmp.Or(c.Annotations[configAnnotation], defaultConfig) }

func (t *translator) cluster(s source[*AWSCluster]) *cluster {
	t.checkMetadata(s.index, s.value, sizeAnnotation)
	meta, given := s.value.ObjectMeta, s.value.Spec
	out := &v1alpha1.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindCluster},
		ObjectMeta: metav1.ObjectMeta{Name: meta.Name, Namespace: meta.Namespace, Labels: maps.Clone(meta.Labels), Annotations: maps.Clone(meta.Annotations)},
		Spec:       v1alpha1.ClusterSpec{Provider: providerName, Description: cmp.Or(given.Cluster.Description, defaultDescription)},
	}
	c := &cluster{source: s, spec: &out.Spec, object: dialect.Object{Value: out, Source: s.index, Origins: map[v1alpha1.Path]dialect.Origin{}}}
	for field, from := range map[v1alpha1.Path]v1alpha1.Path{
		"metadata": "metadata", "metadata.name": "metadata.name", "metadata.namespace": "metadata.namespace", "spec": "spec",
		"spec.owner":                     "metadata.namespace",
		"spec.description":               "spec.cluster.description",
		"spec.kubeProxy":                 "spec.cluster.kubeProxy.conntrackMaxPerCore",
		"spec.access.oidc":               "spec.cluster.oidc",
		"spec.access.oidc.issuerURL":     "spec.cluster.oidc.issuerURL",
		"spec.access.oidc.clientID":      "spec.cluster.oidc.clientID",
		"spec.controlPlane.zones":        "spec.provider.master.availabilityZone",
		"spec.controlPlane.instanceType": "spec.provider.master.instanceType",
		"spec.network.pool":              "spec.provider.nodes.networkPool",
	} {
		c.object.Origins[field] = s.at(from)
	}
	if id, has := meta.Labels[clusterLabel]; has && id != meta.Name {
		t.problem(s.at(v1alpha1.Path("metadata.labels").Key(clusterLabel)), "%q is not the AWSCluster's name; write %s", id, meta.Name)
	}
	t.inherit(c)
	t.credentials(c)

	if n := given.Cluster.KubeProxy.ConntrackMaxPerCore; n != 0 {
		c.spec.KubeProxy.ConntrackMaxPerCore = &n
	}
	if oidc := given.Cluster.OIDC; oidc != (OIDC{}) {
		c.spec.Access.OIDC = &v1alpha1.OIDC{IssuerURL: oidc.IssuerURL, ClientID: oidc.ClientID, UsernameClaim: oidc.Claims.Username, GroupsClaim: oidc.Claims.Groups}
	}
	if snat := given.Provider.Pods.ExternalSNAT; snat != nil {
		c.spec.EC2.ExternalSNAT = new(*snat)
	}
	master := given.Provider.Master
	c.spec.ControlPlane = v1alpha1.ControlPlane{Count: 3, InstanceType: cmp.Or(master.InstanceType, defaultInstanceType)}
	if master != (Master{}) {
		c.spec.ControlPlane.Count = 1
	}
	if master.AvailabilityZone != "" {
		c.spec.ControlPlane.Zones = []string{master.AvailabilityZone}
	}
	return c
}

// inherit fills in what the cluster may leave to the installation.
func (t *translator) inherit(c *cluster) {
	name := configName(c.value)
	c.config = source[*v1alpha1.ProviderConfig]{c.index, &v1alpha1.ProviderConfig{}}
	for _, config := range sourcesOf[*v1alpha1.ProviderConfig](t.sources) {
		// One without a namespace serves all, but the cluster's own comes first.
		if config.value.Name == name && (config.value.Namespace == namespaceOf(c.value) || config.value.Namespace == "" && c.config.index == c.index) {
			c.config = config
		}
	}
	if c.config.index == c.index && name != defaultConfig {
		t.problem(c.at(v1alpha1.Path("metadata.annotations").Key(configAnnotation)), "there is no ProviderConfig %q; add it, or correct the annotation", name)
	}
	installation, given := c.config.value.Spec.GiantSwarm, c.value.Spec
	pick := func(field, own v1alpha1.Path, value, key, inherited string) string {
		if c.object.Origins[field] = c.at(own); value == "" && inherited != "" {
			c.object.Origins[field] = c.config.at(v1alpha1.Path("spec.giantswarm").Field(key))
		}
		return cmp.Or(value, inherited)
	}
	require := func(field, own v1alpha1.Path, value, key, inherited string) string {
		if value = pick(field, own, value, key, inherited); value == "" {
			t.problem(c.at(own), "is empty, and the installation that supplied it is not here; fill it in, or set spec.giantswarm.%s in a ProviderConfig named %s", key, name)
		}
		return value
	}
	c.spec.Region = require("spec.region", "spec.provider.region", given.Provider.Region, "region", installation.Region)
	if domain := require("spec.dns", "spec.cluster.dns.domain", given.Cluster.DNS.Domain, "domain", installation.Domain); domain != "" {
		c.spec.DNS.Domain = "k8s." + domain
	}
	c.spec.Network.PodCIDR = cmp.Or(pick("spec.network.podCIDR", "spec.provider.pods.cidrBlock", given.Provider.Pods.CIDRBlock, "podCIDR", installation.PodCIDR), defaultPodRange)
	if c.spec.Version = pick("spec.version", "spec", "", "version", installation.Version); c.spec.Version == "" {
		t.Note(c.at("spec"), "the format has no Kubernetes version, so a new cluster gets Davit's default; to choose one, set spec.giantswarm.version in a ProviderConfig named %s", name)
	}
}

// credentials gives the cluster a ProviderConfig that is the installation's with the Secret's role.
func (t *translator) credentials(c *cluster) {
	secret, base := c.value.Spec.Provider.CredentialSecret, c.config.value
	spec := *base.Spec.DeepCopy()
	spec.GiantSwarm = v1alpha1.Installation{}
	if secret.Name != "" || spec.AssumeRole == "" && spec.AssumeRoleFrom == nil {
		secret = CredentialSecret{Name: cmp.Or(secret.Name, defaultSecret), Namespace: cmp.Or(secret.Namespace, defaultSecretHome)}
		spec.AssumeRole, spec.AssumeRoleFrom = "", &v1alpha1.SecretRef{Name: secret.Name, Namespace: secret.Namespace, Key: roleKey}
	}
	c.spec.ProviderConfig = "giantswarm-" + mark.Hash(8, base.Name, secret.Namespace, secret.Name)
	t.add(dialect.Object{
		// The source decides which folder a file of credentials is in.
		Source:  c.config.index,
		Origins: map[v1alpha1.Path]dialect.Origin{"": c.at("spec.provider.credentialSecret"), "metadata": c.at("metadata.namespace")},
		Value: &v1alpha1.ProviderConfig{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindProviderConfig},
			ObjectMeta: metav1.ObjectMeta{Name: c.spec.ProviderConfig, Namespace: namespaceOf(c.value)},
			Spec:       spec,
		},
	})
}
