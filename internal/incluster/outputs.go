package incluster

import (
	"strings"

	"davit.dev/davit/api/v1alpha1"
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

// outputsChart holds the ConfigMap from which Flux substitutes variables.
func outputsChart(c *v1alpha1.Cluster, o *provider.Observation) provider.Chart {
	outputs := provider.Chart{
		Chart:    v1alpha1.Chart{Name: outputsRelease.Name, Namespace: outputsRelease.Namespace},
		Template: outputsTemplate,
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
	return outputs
}
