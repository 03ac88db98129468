package eks

import (
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// product is an add-on that can be installed.
type product struct {
	name, kind, namespace string
	// versions are those for a Kubernetes release, newest first. As on EKS the default, the second, is not the newest.
	versions func(release) []string
	// needsNodes marks a Deployment, which is degraded in a cluster with no node.
	needsNodes bool
	// serviceAccount is the one that can take a pod identity, and policy the one recommended for it.
	serviceAccount, policy string
	schema                 *schema
}

func always(versions ...string) func(release) []string {
	return func(release) []string { return versions }
}

const kubeSystem = "kube-system"

var products = []*product{
	{name: "vpc-cni", kind: "networking", namespace: kubeSystem, schema: vpcCNISchema, serviceAccount: "aws-node", policy: "AmazonEKS_CNI_Policy",
		versions: always("v1.21.1-eksbuild.1", "v1.20.4-eksbuild.2", "v1.19.6-eksbuild.1", "v1.19.2-eksbuild.1", "v1.18.0-eksbuild.1", "v1.17.1-eksbuild.1", "v1.16.4-eksbuild.2", "v1.15.1-eksbuild.1")},
	{name: "coredns", kind: "networking", namespace: kubeSystem, schema: coreDNSSchema, needsNodes: true, versions: func(r release) []string {
		if r.minor >= 33 {
			return []string{"v1.12.4-eksbuild.1", "v1.12.1-eksbuild.2", "v1.11.4-eksbuild.2"}
		}
		return []string{"v1.11.4-eksbuild.14", "v1.11.4-eksbuild.2", "v1.10.1-eksbuild.18"}
	}},
	{name: "kube-proxy", kind: "networking", namespace: kubeSystem, schema: kubeProxySchema, versions: func(r release) []string {
		return []string{fmt.Sprintf("v1.%d.3-eksbuild.4", r.minor), fmt.Sprintf("v1.%d.0-eksbuild.2", r.minor),
			fmt.Sprintf("v1.%d.3-eksbuild.4", r.minor-1), fmt.Sprintf("v1.%d.0-eksbuild.2", r.minor-1)}
	}},
	{name: "eks-pod-identity-agent", kind: "security", namespace: kubeSystem, schema: workloadSchema("agent", "init", "env"),
		versions: always("v1.3.10-eksbuild.2", "v1.3.9-eksbuild.5", "v1.3.4-eksbuild.1")},
	{name: "aws-ebs-csi-driver", kind: "storage", namespace: kubeSystem, needsNodes: true, schema: workloadSchema("controller", "node", "sidecars", "defaultStorageClass"),
		serviceAccount: "ebs-csi-controller-sa", policy: "service-role/AmazonEBSCSIDriverPolicy", versions: always("v1.54.0-eksbuild.1", "v1.53.0-eksbuild.1", "v1.45.0-eksbuild.2")},
	{name: "aws-efs-csi-driver", kind: "storage", namespace: kubeSystem, needsNodes: true, schema: workloadSchema("controller", "node", "sidecars"),
		serviceAccount: "efs-csi-controller-sa", policy: "service-role/AmazonEFSCSIDriverPolicy", versions: always("v2.2.0-eksbuild.1", "v2.1.15-eksbuild.1")},
	{name: "snapshot-controller", kind: "storage", namespace: kubeSystem, needsNodes: true, schema: workloadSchema(),
		versions: always("v8.4.0-eksbuild.2", "v8.3.0-eksbuild.1")},
	{name: "metrics-server", kind: "observability", namespace: kubeSystem, needsNodes: true, schema: workloadSchema("podDisruptionBudget").with("integer", "replicas"),
		versions: always("v0.8.1-eksbuild.4", "v0.8.0-eksbuild.6", "v0.7.2-eksbuild.1")},
	{name: "amazon-cloudwatch-observability", kind: "observability", namespace: "amazon-cloudwatch", needsNodes: true, schema: workloadSchema("agent", "containerLogs", "manager"),
		serviceAccount: "cloudwatch-agent", policy: "CloudWatchAgentServerPolicy", versions: always("v4.10.3-eksbuild.1", "v4.8.0-eksbuild.1")},
}

func findProduct(name string) (*product, error) {
	i := slices.IndexFunc(products, func(p *product) bool { return p.name == name })
	if i < 0 {
		return nil, invalid("Addon %s specified is not supported", name)
	}
	return products[i], nil
}

func (p *product) defaultVersion(r release) string { return p.versions(r)[1] }

func (p *product) checkVersion(version string, r release) error {
	if !slices.Contains(p.versions(r), version) {
		return invalid("Addon version specified is not supported")
	}
	return nil
}

// describe lists the versions for one Kubernetes version, or for all when that is "".
func (p *product) describe(kubernetes string) []types.AddonVersionInfo {
	var all []types.AddonVersionInfo
	for _, r := range releases {
		if kubernetes != "" && kubernetes != r.version() {
			continue
		}
		for _, version := range p.versions(r) {
			i := slices.IndexFunc(all, func(info types.AddonVersionInfo) bool { return *info.AddonVersion == version })
			if i < 0 {
				i, all = len(all), append(all, types.AddonVersionInfo{
					AddonVersion: &version, Architecture: []string{"amd64", "arm64"}, ComputeTypes: []string{"ec2"}, RequiresIamPermissions: p.policy != "",
				})
			}
			all[i].Compatibilities = append(all[i].Compatibilities,
				types.Compatibility{ClusterVersion: new(r.version()), PlatformVersions: []string{"*"}, DefaultVersion: version == p.defaultVersion(r)})
		}
	}
	return all
}

func (c call) describeAddonVersions(in *api.DescribeAddonVersionsInput) (*api.DescribeAddonVersionsOutput, error) {
	passes := func(filter []string, value string) bool { return len(filter) == 0 || slices.Contains(filter, value) }
	var all []types.AddonInfo
	for _, p := range products {
		if (in.AddonName != nil && *in.AddonName != p.name) || !passes(in.Types, p.kind) || !passes(in.Owners, "aws") || !passes(in.Publishers, "eks") {
			continue
		}
		if versions := p.describe(aws.ToString(in.KubernetesVersion)); len(versions) > 0 {
			all = append(all, types.AddonInfo{AddonName: &p.name, Type: &p.kind, Owner: new("aws"), Publisher: new("eks"), DefaultNamespace: &p.namespace, AddonVersions: versions})
		}
	}
	found, next, err := page(c, all, func(info types.AddonInfo) string { return *info.AddonName }, in.NextToken, in.MaxResults)
	return &api.DescribeAddonVersionsOutput{Addons: found, NextToken: next}, err
}

func (c call) describeAddonConfiguration(in *api.DescribeAddonConfigurationInput) (*api.DescribeAddonConfigurationOutput, error) {
	p, err := findProduct(aws.ToString(in.AddonName))
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(releases, func(r release) bool { return p.checkVersion(aws.ToString(in.AddonVersion), r) == nil }) {
		return nil, invalid("Addon version specified is not supported")
	}
	out := &api.DescribeAddonConfigurationOutput{AddonName: in.AddonName, AddonVersion: in.AddonVersion, ConfigurationSchema: new(p.schemaDocument())}
	if p.serviceAccount != "" {
		out.PodIdentityConfiguration = []types.AddonPodIdentityConfiguration{
			{ServiceAccount: &p.serviceAccount, RecommendedManagedPolicies: []string{"arn:aws:iam::aws:policy/" + p.policy}},
		}
	}
	return out, nil
}
