package eks

import (
	"encoding/json"
	"maps"
	"slices"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/aws"
)

// expand returns the spec with the add-ons and roles that its other fields imply. It leaves the original alone.
func expand(spec v1alpha1.ClusterSpec) v1alpha1.ClusterSpec {
	spec.EKS.Addons, spec.EKS.ServiceAccounts = slices.Clone(spec.EKS.Addons), slices.Clone(spec.EKS.ServiceAccounts)
	expandBuiltIns(&spec)
	for _, account := range spec.EKS.ServiceAccounts {
		if account.Method == v1alpha1.IRSA {
			spec.EKS.OIDCProvider = true
		} else {
			needAddon(&spec, addonIdentityAgent, nil)
		}
	}
	return spec
}

// needAddon makes sure that the spec has an add-on, and lays settings over the user's.
func needAddon(spec *v1alpha1.ClusterSpec, name string, settings map[string]any) {
	i := slices.IndexFunc(spec.EKS.Addons, func(a v1alpha1.Addon) bool { return a.Name == name })
	if i < 0 {
		i, spec.EKS.Addons = len(spec.EKS.Addons), append(spec.EKS.Addons, v1alpha1.Addon{Name: name})
	}
	if len(settings) == 0 {
		return
	}
	var given map[string]any
	if raw := spec.EKS.Addons[i].Settings; raw != nil {
		// Validation has made sure that this is an object.
		_ = json.Unmarshal(raw.Raw, &given)
	}
	merged, _ := json.Marshal(loader.MergeMaps(given, settings))
	spec.EKS.Addons[i].Settings = &runtime.RawExtension{Raw: merged}
}

// expandCNI adds the VPC CNI's settings, once the network's zones are known. Subnets stand in them as references.
func (c *cluster) expandCNI() {
	env, settings := map[string]any{}, map[string]any{}
	if c.spec.EKS.ExternalSNAT {
		env[aws.ExternalSNAT] = "true"
	}
	if c.network.PodCIDR.IsValid() {
		maps.Copy(env, aws.PodSubnetsEnv)
		subnets := map[string]any{}
		for _, zone := range c.network.Zones {
			subnets[zone] = map[string]any{"id": aws.SubnetKey(aws.Pods, zone).String()}
		}
		settings["eniConfig"] = map[string]any{"create": true, "region": c.Identity.Region, "subnets": subnets}
	}
	if len(env) > 0 {
		settings["env"] = env
		needAddon(&c.spec, addonCNI, settings)
	}
}
