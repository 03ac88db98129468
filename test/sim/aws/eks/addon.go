package eks

import (
	"cmp"
	"maps"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
)

type addon struct {
	types.Addon
	updates
	product *product
}

func (c call) addon(clusterName, name *string) (*cluster, *addon, error) {
	k, err := c.cluster(clusterName)
	if err != nil {
		return nil, nil, err
	}
	a := k.addons[aws.ToString(name)]
	if a == nil || c.unseen(a.AddonArn) {
		return nil, nil, notFound("No addon: %s found in cluster: %s", aws.ToString(name), *k.Name)
	}
	return k, a, nil
}

func (c call) createAddon(in *api.CreateAddonInput) (*api.CreateAddonOutput, error) {
	k, err := c.runningCluster(in.ClusterName)
	p, unknown := findProduct(aws.ToString(in.AddonName))
	if err := cmp.Or(err, unknown); err != nil {
		return nil, err
	}
	if k.addons[p.name] != nil {
		return nil, inUse("Addon already exists.")
	}
	usual := p.defaultVersion(k.release)
	a := &addon{product: p, Addon: types.Addon{
		AddonName: &p.name, AddonArn: c.arn("addon/%s/%s/%s", *k.Name, p.name, uuid()), ClusterName: k.Name, Status: types.AddonStatusCreating,
		AddonVersion: cmp.Or(in.AddonVersion, &usual), ConfigurationValues: optional(aws.ToString(in.ConfigurationValues)), ServiceAccountRoleArn: in.ServiceAccountRoleArn,
		NamespaceConfig: &types.AddonNamespaceConfigResponse{Namespace: cmp.Or(cmp.Or(in.NamespaceConfig, &types.AddonNamespaceConfigRequest{}).Namespace, &p.namespace)},
		Health:          &types.AddonHealth{Issues: []types.AddonIssue{}}, Tags: ownTags(in.Tags), CreatedAt: now(), ModifiedAt: now(),
	}}
	if err := cmp.Or(checkEnum("resolveConflicts", in.ResolveConflicts), p.checkVersion(*a.AddonVersion, k.release),
		p.checkValues(aws.ToString(in.ConfigurationValues)), c.checkAddonIdentities(k, a, in.PodIdentityAssociations)); err != nil {
		return nil, err
	}
	k.addons[p.name] = a
	c.created(a.AddonArn)
	c.setAddonIdentities(k, a, in.PodIdentityAssociations)

	// The self-managed copy has the default version and settings, so anything else conflicts with it.
	conflicts := k.selfManaged[p.name] && in.ResolveConflicts != types.ResolveConflictsOverwrite && (*a.AddonVersion != usual || a.ConfigurationValues != nil)
	c.later(func() {
		switch {
		case a.Status != types.AddonStatusCreating:
		case conflicts:
			a.Status = types.AddonStatusCreateFailed
			a.Health.Issues = []types.AddonIssue{{Code: types.AddonIssueCodeConfigurationConflict,
				Message: new("Conflicts found when trying to apply. Will not continue due to resolve conflicts mode.")}}
		default:
			k.activateAddon(a)
		}
	})
	return &api.CreateAddonOutput{Addon: &a.Addon}, nil
}

func (k *cluster) activateAddon(a *addon) {
	a.Status, a.ModifiedAt, a.Health.Issues = types.AddonStatusActive, now(), []types.AddonIssue{}
	delete(k.selfManaged, a.product.name)
}

func (c call) checkAddonIdentities(k *cluster, a *addon, identities []types.AddonPodIdentityAssociations) error {
	for _, identity := range identities {
		if aws.ToString(identity.ServiceAccount) != a.product.serviceAccount {
			return invalid("Service account %s in pod identity configuration is not supported for addon %s", aws.ToString(identity.ServiceAccount), a.product.name)
		}
		if err := c.checkAssociation(k, a.NamespaceConfig.Namespace, identity.ServiceAccount, identity.RoleArn, a.AddonArn); err != nil {
			return err
		}
	}
	return nil
}

// setAddonIdentities replaces the associations that the add-on owns.
func (c call) setAddonIdentities(k *cluster, a *addon, identities []types.AddonPodIdentityAssociations) {
	maps.DeleteFunc(k.associations, func(_ string, owned *types.PodIdentityAssociation) bool {
		return aws.ToString(owned.OwnerArn) == *a.AddonArn
	})
	a.PodIdentityAssociations = nil
	for _, identity := range identities {
		association := c.newAssociation(k, a.NamespaceConfig.Namespace, identity.ServiceAccount, identity.RoleArn)
		association.OwnerArn = a.AddonArn
		a.PodIdentityAssociations = append(a.PodIdentityAssociations, *association.AssociationArn)
	}
}

func (c call) describeAddon(in *api.DescribeAddonInput) (*api.DescribeAddonOutput, error) {
	k, a, err := c.addon(in.ClusterName, in.AddonName)
	if err != nil {
		return nil, err
	}
	shown := a.Addon
	if shown.Status == types.AddonStatusActive && a.product.needsNodes && !k.hasNodes() {
		shown.Status = types.AddonStatusDegraded
		shown.Health = &types.AddonHealth{Issues: []types.AddonIssue{{Code: types.AddonIssueCodeInsufficientNumberOfReplicas,
			Message: new("The add-on is unhealthy because it doesn't have the desired number of replicas.")}}}
	}
	return &api.DescribeAddonOutput{Addon: &shown}, nil
}

func (c call) listAddons(in *api.ListAddonsInput) (*api.ListAddonsOutput, error) {
	k, err := c.cluster(in.ClusterName)
	if err != nil {
		return nil, err
	}
	found, next, err := pageNames(c, k.addons, func(a *addon) *string { return a.AddonArn }, in.NextToken, in.MaxResults)
	return &api.ListAddonsOutput{Addons: found, NextToken: next}, err
}

func (c call) updateAddon(in *api.UpdateAddonInput) (*api.UpdateAddonOutput, error) {
	k, a, err := c.addon(in.ClusterName, in.AddonName)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(c.checkIdle(k, &a.updates), checkEnum("resolveConflicts", in.ResolveConflicts),
		a.product.checkValues(aws.ToString(in.ConfigurationValues)), c.checkAddonIdentities(k, a, in.PodIdentityAssociations)); err != nil {
		return nil, err
	}
	if a.Status != types.AddonStatusActive {
		return nil, inUse("Addon %s cannot be updated as it is currently in %s state", a.product.name, a.Status)
	}
	ch := change{kind: types.UpdateTypeAddonUpdate, apply: func() {
		a.AddonVersion, a.ServiceAccountRoleArn = cmp.Or(in.AddonVersion, a.AddonVersion), cmp.Or(in.ServiceAccountRoleArn, a.ServiceAccountRoleArn)
		a.ConfigurationValues = optional(aws.ToString(cmp.Or(in.ConfigurationValues, a.ConfigurationValues)))
		if in.PodIdentityAssociations != nil {
			c.setAddonIdentities(k, a, in.PodIdentityAssociations)
		}
	}}
	if in.AddonVersion != nil {
		if err := a.product.checkVersion(*in.AddonVersion, k.release); err != nil {
			return nil, err
		}
		ch.param(types.UpdateParamTypeAddonVersion, *in.AddonVersion)
	}
	if in.ServiceAccountRoleArn != nil {
		ch.param(types.UpdateParamTypeServiceAccountRoleArn, *in.ServiceAccountRoleArn)
	}
	if in.ResolveConflicts != "" {
		ch.param(types.UpdateParamTypeResolveConflicts, string(in.ResolveConflicts))
	}
	if in.ConfigurationValues != nil {
		ch.param(types.UpdateParamTypeConfigurationValues, *in.ConfigurationValues)
	}
	if in.PodIdentityAssociations != nil {
		ch.param(types.UpdateParamTypePodIdentityAssociations, in.PodIdentityAssociations)
	}
	a.Status = types.AddonStatusUpdating
	return &api.UpdateAddonOutput{Update: c.start(&a.updates, ch, func() { k.activateAddon(a) })}, nil
}

func (c call) deleteAddon(in *api.DeleteAddonInput) (*api.DeleteAddonOutput, error) {
	k, a, err := c.addon(in.ClusterName, in.AddonName)
	if err != nil {
		return nil, err
	}
	if a.inProgress() != nil {
		return nil, c.checkIdle(k, &a.updates)
	}
	if a.Status != types.AddonStatusDeleting {
		a.Status, a.ModifiedAt = types.AddonStatusDeleting, now()
		c.later(func() {
			c.setAddonIdentities(k, a, nil)
			delete(k.addons, a.product.name)
			k.selfManaged[a.product.name] = k.selfManaged[a.product.name] || in.Preserve
		})
	}
	return &api.DeleteAddonOutput{Addon: &a.Addon}, nil
}
