package incluster

import (
	"strings"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/provider"
)

// The label makes Flux 2.7 and later apply again as soon as the data changes.
const outputsTemplate = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {reconcile.fluxcd.io/watch: Enabled}
data: {{ toJson .Values }}
`

// asVariable spells NAMESPACE/NAME with the characters that Flux allows in a variable.
var asVariable = strings.NewReplacer("/", "__", "-", "_", ".", "_")

// outputsChart holds the ConfigMap from which Flux substitutes variables.
func outputsChart(c *v1alpha1.Cluster, o *provider.Observation) provider.Chart {
	outputs := provider.Chart{
		Chart:    v1alpha1.Chart{Name: outputsRelease.Name, Namespace: outputsRelease.Namespace},
		Template: outputsTemplate,
		Needs:    changing(o.Graph, engine.Create, engine.Replace),
		Defaults: map[string]any{"cluster_provider": c.Spec.Provider, "cluster_region": c.Spec.Region, "cluster_owner": c.Owner()},
	}
	add := func(variable, output string, value func(v1alpha1.Outputs) string) {
		outputs.Derived = append(outputs.Derived, provider.Derived{
			Path: variable, Shown: "(output " + output + ")", Value: func() string { return value(o.Access.Outputs()) },
		})
	}
	add("cluster_name", "clusterName", func(o v1alpha1.Outputs) string { return o.ClusterName })
	add("cluster_endpoint", "endpoint", func(o v1alpha1.Outputs) string { return o.Endpoint })
	add("cluster_ca", "ca", func(o v1alpha1.Outputs) string { return o.CA })
	add("cluster_oidc_issuer", "oidcIssuer", func(o v1alpha1.Outputs) string { return o.OIDCIssuer })
	add("cluster_network", "network", func(o v1alpha1.Outputs) string { return o.Network })
	add("cluster_cidr", "cidr", func(o v1alpha1.Outputs) string { return o.CIDR })
	add("cluster_service_cidr", "serviceCIDR", func(o v1alpha1.Outputs) string { return o.ServiceCIDR })
	add("cluster_subnets", "subnets", func(o v1alpha1.Outputs) string { return strings.Join(o.Subnets, ",") })
	add("cluster_public_subnets", "publicSubnets", func(o v1alpha1.Outputs) string { return strings.Join(o.PublicSubnets, ",") })
	add("cluster_security_group", "securityGroups[0]", func(o v1alpha1.Outputs) string { return append(o.SecurityGroups, "")[0] })
	// The outputs above are fixed for life. The rest come and go with the spec, which is how a plan knows of them beforehand.
	addIdentity := func(id string) {
		add("cluster_identity_"+asVariable.Replace(id), "identities."+id, func(o v1alpha1.Outputs) string { return o.Identities[id] })
	}
	irsa := c.Spec.EKS.OIDCProvider
	for _, account := range c.Spec.EKS.ServiceAccounts {
		addIdentity(account.Namespace + "/" + account.Name)
		irsa = irsa || account.Method == v1alpha1.IRSA
	}
	for _, account := range c.Spec.GKE.ServiceAccounts {
		addIdentity(account.Namespace + "/" + account.Name)
	}
	if irsa {
		add("cluster_oidc_provider", "oidcProvider", func(o v1alpha1.Outputs) string { return o.OIDCProvider })
	}
	return outputs
}
