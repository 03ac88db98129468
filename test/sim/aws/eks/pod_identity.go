package eks

import (
	"cmp"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/test/sim/core"
)

const podsService = "pods.eks.amazonaws.com"

// checkAssociation allows a service account one association, not counting those of the given owner.
func (c call) checkAssociation(k *cluster, namespace, account, role, owner *string) error {
	if len(validation.IsDNS1123Label(aws.ToString(namespace))) > 0 || len(validation.IsDNS1123Subdomain(aws.ToString(account))) > 0 {
		return invalid("The namespace and serviceAccount must be Kubernetes names")
	}
	for id, a := range k.associations {
		if *a.Namespace == *namespace && *a.ServiceAccount == *account && (owner == nil || aws.ToString(a.OwnerArn) != *owner) {
			return inUse("Association already exists: %s", id)
		}
	}
	return c.checkRole(role, podsService)
}

func (c call) newAssociation(k *cluster, namespace, account, role *string) *types.PodIdentityAssociation {
	id := "a-" + core.RandomHex(17)
	k.associations[id] = &types.PodIdentityAssociation{
		AssociationId: &id, AssociationArn: c.arn("podidentityassociation/%s/%s", *k.Name, id), ClusterName: k.Name,
		Namespace: namespace, ServiceAccount: account, RoleArn: role, DisableSessionTags: new(false), Tags: ownTags(nil), CreatedAt: now(), ModifiedAt: now(),
	}
	return k.associations[id]
}

func (c call) association(clusterName, id *string) (*cluster, *types.PodIdentityAssociation, error) {
	k, err := c.cluster(clusterName)
	if err != nil {
		return nil, nil, err
	}
	a := k.associations[aws.ToString(id)]
	if a == nil || c.unseen(a.AssociationArn) {
		return nil, nil, notFound("The requested association %s was not found.", aws.ToString(id))
	}
	return k, a, nil
}

func (c call) createAssociation(in *api.CreatePodIdentityAssociationInput) (*api.CreatePodIdentityAssociationOutput, error) {
	k, err := c.runningCluster(in.ClusterName)
	if err != nil {
		return nil, err
	}
	if err := c.checkAssociation(k, in.Namespace, in.ServiceAccount, in.RoleArn, nil); err != nil {
		return nil, err
	}
	a := c.newAssociation(k, in.Namespace, in.ServiceAccount, in.RoleArn)
	a.Tags, a.TargetRoleArn, a.Policy, a.DisableSessionTags = ownTags(in.Tags), in.TargetRoleArn, in.Policy, cmp.Or(in.DisableSessionTags, a.DisableSessionTags)
	c.created(a.AssociationArn)
	return &api.CreatePodIdentityAssociationOutput{Association: a}, nil
}

func (c call) describeAssociation(in *api.DescribePodIdentityAssociationInput) (*api.DescribePodIdentityAssociationOutput, error) {
	_, a, err := c.association(in.ClusterName, in.AssociationId)
	return &api.DescribePodIdentityAssociationOutput{Association: a}, err
}

func (c call) updateAssociation(in *api.UpdatePodIdentityAssociationInput) (*api.UpdatePodIdentityAssociationOutput, error) {
	_, a, err := c.association(in.ClusterName, in.AssociationId)
	if err == nil && in.RoleArn != nil {
		err = c.checkRole(in.RoleArn, podsService)
	}
	if err != nil {
		return nil, err
	}
	a.RoleArn, a.TargetRoleArn, a.Policy = cmp.Or(in.RoleArn, a.RoleArn), cmp.Or(in.TargetRoleArn, a.TargetRoleArn), cmp.Or(in.Policy, a.Policy)
	a.DisableSessionTags, a.ModifiedAt = cmp.Or(in.DisableSessionTags, a.DisableSessionTags), now()
	return &api.UpdatePodIdentityAssociationOutput{Association: a}, nil
}

func (c call) deleteAssociation(in *api.DeletePodIdentityAssociationInput) (*api.DeletePodIdentityAssociationOutput, error) {
	k, a, err := c.association(in.ClusterName, in.AssociationId)
	if err == nil {
		delete(k.associations, *a.AssociationId)
	}
	return &api.DeletePodIdentityAssociationOutput{Association: a}, err
}

func (c call) listAssociations(in *api.ListPodIdentityAssociationsInput) (*api.ListPodIdentityAssociationsOutput, error) {
	k, err := c.cluster(in.ClusterName)
	if err != nil {
		return nil, err
	}
	var all []types.PodIdentityAssociationSummary
	for _, id := range names(k.associations) {
		a := k.associations[id]
		if *cmp.Or(in.Namespace, a.Namespace) == *a.Namespace && *cmp.Or(in.ServiceAccount, a.ServiceAccount) == *a.ServiceAccount && !c.unseen(a.AssociationArn) {
			all = append(all, types.PodIdentityAssociationSummary{
				AssociationId: a.AssociationId, AssociationArn: a.AssociationArn, ClusterName: a.ClusterName, Namespace: a.Namespace, ServiceAccount: a.ServiceAccount, OwnerArn: a.OwnerArn,
			})
		}
	}
	found, next, err := page(c, all, func(a types.PodIdentityAssociationSummary) string { return *a.AssociationId }, in.NextToken, in.MaxResults)
	return &api.ListPodIdentityAssociationsOutput{Associations: found, NextToken: next}, err
}
