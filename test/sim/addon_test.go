package sim_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
)

const externalSNAT = `{"env":{"AWS_VPC_K8S_CNI_EXTERNALSNAT":"true"}}`

func (c client) addon(name string) *types.Addon {
	return must(c.eks.DescribeAddon(ctx, &eks.DescribeAddonInput{ClusterName: prod, AddonName: &name})).Addon
}

func TestAddonSettingsAreCheckedAndConflict(t *testing.T) {
	s := withCluster(t)
	create := func(name, values string, resolve types.ResolveConflicts) error {
		return failure(s.eks.CreateAddon(ctx, &eks.CreateAddonInput{ClusterName: prod, AddonName: &name, ConfigurationValues: &values, ResolveConflicts: resolve}))
	}
	s.refused(create("unknown", "", ""), invalidParameter)
	s.refused(create("vpc-cni", `{"env":{"AWS_VPC_K8S_CNI_EXTERNALSNAT":true}}`, ""), invalidParameter, "schema validation")
	s.refused(create("vpc-cni", `{"env":{"UNKNOWN":"true"}}`, ""), invalidParameter, "schema validation")
	s.refused(create("kube-proxy", "conntrack:\n  maxPerCore: 1", ""), invalidParameter, "schema validation")

	s.equal("without a choice", []any{create("vpc-cni", externalSNAT, ""), s.addon("vpc-cni").Status, s.addon("vpc-cni").Health.Issues[0].Code}, "[<nil> CREATE_FAILED ConfigurationConflict]")
	s.refused(create("vpc-cni", externalSNAT, "OVERWRITE"), resourceInUse)
	must(s.eks.DeleteAddon(ctx, &eks.DeleteAddonInput{ClusterName: prod, AddonName: new("vpc-cni"), Preserve: true}))
	s.equal("overwriting", []any{create("vpc-cni", externalSNAT, "OVERWRITE"), s.addon("vpc-cni").Status}, "[<nil> ACTIVE]")

	update := func(version *string) error {
		return failure(s.eks.UpdateAddon(ctx, &eks.UpdateAddonInput{ClusterName: prod, AddonName: new("vpc-cni"), AddonVersion: version}))
	}
	offered := must(s.eks.DescribeAddonVersions(ctx, &eks.DescribeAddonVersionsInput{AddonName: new("vpc-cni"), KubernetesVersion: new("1.33")})).Addons[0].AddonVersions
	s.equal("default", []any{*offered[1].AddonVersion, offered[1].Compatibilities[0].DefaultVersion}, []any{*s.addon("vpc-cni").AddonVersion, true})
	s.refused(update(new("v0.1.0-eksbuild.1")), invalidParameter)
	s.equal("updated", []any{update(offered[0].AddonVersion), *s.addon("vpc-cni").AddonVersion, *s.addon("vpc-cni").ConfigurationValues}, []any{nil, *offered[0].AddonVersion, externalSNAT})
}

func TestADeploymentAddonIsDegradedUntilThereAreNodes(t *testing.T) {
	s := withCluster(t)
	must(s.eks.CreateAddon(ctx, &eks.CreateAddonInput{ClusterName: prod, AddonName: new("coredns")}))
	s.equal("without nodes", s.addon("coredns").Status, "DEGRADED")
	must(s.eks.CreateNodegroup(ctx, s.groupInput("general")))
	s.equal("with nodes", s.addon("coredns").Status, "ACTIVE")
}

func TestAServiceAccountHasOnePodIdentity(t *testing.T) {
	s := withCluster(t)
	role, other := s.role("pods", "pods.eks"), s.role("other", "pods.eks")
	create := func(account string, role *string) (*eks.CreatePodIdentityAssociationOutput, error) {
		return s.eks.CreatePodIdentityAssociation(ctx, &eks.CreatePodIdentityAssociationInput{ClusterName: prod, Namespace: new("kube-system"), ServiceAccount: &account, RoleArn: role})
	}
	count := func() int {
		return len(must(s.eks.ListPodIdentityAssociations(ctx, &eks.ListPodIdentityAssociationsInput{ClusterName: prod, Namespace: new("kube-system")})).Associations)
	}
	s.refused(failure(create("app", s.nodeRole)), invalidParameter, "could not be assumed")
	id := must(create("app", role)).Association.AssociationId
	s.refused(failure(create("app", role)), resourceInUse)
	must(s.eks.UpdatePodIdentityAssociation(ctx, &eks.UpdatePodIdentityAssociationInput{ClusterName: prod, AssociationId: id, RoleArn: other}))
	s.equal("role", *must(s.eks.DescribePodIdentityAssociation(ctx, &eks.DescribePodIdentityAssociationInput{ClusterName: prod, AssociationId: id})).Association.RoleArn, *other)

	must(s.eks.CreateAddon(ctx, &eks.CreateAddonInput{ClusterName: prod, AddonName: new("aws-ebs-csi-driver"),
		PodIdentityAssociations: []types.AddonPodIdentityAssociations{{ServiceAccount: new("ebs-csi-controller-sa"), RoleArn: role}}}))
	s.equal("with the add-on's", count(), 2)
	must(s.eks.DeleteAddon(ctx, &eks.DeleteAddonInput{ClusterName: prod, AddonName: new("aws-ebs-csi-driver")}))
	must(s.eks.DeletePodIdentityAssociation(ctx, &eks.DeletePodIdentityAssociationInput{ClusterName: prod, AssociationId: id}))
	s.equal("left", count(), 0)
}
