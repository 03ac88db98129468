package eks

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// updateNodegroup starts the change that plan makes for an idle group.
func (c call) updateNodegroup(clusterName, name *string, plan func(*cluster, *nodegroup) (change, error)) (*types.Update, error) {
	k, g, err := c.nodegroup(clusterName, name)
	if err != nil {
		return nil, err
	}
	if err := c.checkIdle(k, &g.updates); err != nil {
		return nil, err
	}
	if g.Status != types.NodegroupStatusActive {
		return nil, inUse("Nodegroup cannot be updated as it is currently not in Active State")
	}
	ch, err := plan(k, g)
	if err != nil {
		return nil, err
	}
	g.Status = types.NodegroupStatusUpdating
	return c.start(&g.updates, ch, func() { k.activate(g) }), nil
}

func (c call) updateNodegroupConfig(in *api.UpdateNodegroupConfigInput) (*api.UpdateNodegroupConfigOutput, error) {
	update, err := c.updateNodegroup(in.ClusterName, in.NodegroupName, func(_ *cluster, g *nodegroup) (change, error) {
		ch := change{kind: types.UpdateTypeConfigUpdate}
		labels, badLabels := updatedLabels(&ch, g.Labels, cmp.Or(in.Labels, &types.UpdateLabelsPayload{}))
		taints, badTaints := updatedTaints(&ch, g.Taints, cmp.Or(in.Taints, &types.UpdateTaintsPayload{}))
		scaling, pace := mergeScaling(g.ScalingConfig, in.ScalingConfig), mergeUpdateConfig(g.UpdateConfig, in.UpdateConfig)
		repair := cmp.Or(in.NodeRepairConfig, g.NodeRepairConfig)
		if err := cmp.Or(badLabels, badTaints, checkScaling(scaling), checkUpdateConfig(pace)); err != nil {
			return change{}, err
		}
		if maps.Equal(labels, g.Labels) && reflect.DeepEqual(taints, g.Taints) && reflect.DeepEqual(scaling, g.ScalingConfig) &&
			reflect.DeepEqual(pace, g.UpdateConfig) && reflect.DeepEqual(repair, g.NodeRepairConfig) {
			return change{}, invalid("Nodegroup is already at the desired configuration")
		}
		recordSizes(&ch, cmp.Or(in.ScalingConfig, &types.NodegroupScalingConfig{}), cmp.Or(in.UpdateConfig, &types.NodegroupUpdateConfig{}))
		if in.NodeRepairConfig != nil {
			ch.param(types.UpdateParamTypeNodeRepairEnabled, aws.ToBool(repair.Enabled))
		}
		ch.apply = func() {
			g.Labels, g.Taints, g.UpdateConfig, g.NodeRepairConfig = labels, taints, pace, repair
			// Merged again, so that an update without a size keeps what an autoscaler did meanwhile.
			g.ScalingConfig = mergeScaling(g.ScalingConfig, in.ScalingConfig)
		}
		return ch, nil
	})
	return &api.UpdateNodegroupConfigOutput{Update: update}, err
}

func recordSizes(ch *change, scaling *types.NodegroupScalingConfig, pace *types.NodegroupUpdateConfig) {
	record := func(kind types.UpdateParamType, size *int32) {
		if size != nil {
			ch.param(kind, *size)
		}
	}
	record(types.UpdateParamTypeMinSize, scaling.MinSize)
	record(types.UpdateParamTypeMaxSize, scaling.MaxSize)
	record(types.UpdateParamTypeDesiredSize, scaling.DesiredSize)
	record(types.UpdateParamTypeMaxUnavailable, pace.MaxUnavailable)
	record(types.UpdateParamTypeMaxUnavailablePercentage, pace.MaxUnavailablePercentage)
}

func updatedLabels(ch *change, have map[string]string, in *types.UpdateLabelsPayload) (map[string]string, error) {
	labels := maps.Clone(have)
	for _, key := range in.RemoveLabels {
		if _, both := in.AddOrUpdateLabels[key]; both {
			return nil, invalid("Label %s cannot be both added and removed", key)
		}
		delete(labels, key)
	}
	maps.Copy(labels, in.AddOrUpdateLabels)
	if len(in.AddOrUpdateLabels) > 0 {
		ch.param(types.UpdateParamTypeLabelsToAdd, in.AddOrUpdateLabels)
	}
	if len(in.RemoveLabels) > 0 {
		ch.param(types.UpdateParamTypeLabelsToRemove, in.RemoveLabels)
	}
	return labels, checkLabels(labels)
}

func updatedTaints(ch *change, have []types.Taint, in *types.UpdateTaintsPayload) ([]types.Taint, error) {
	taints := slices.Clone(have)
	for _, taint := range in.RemoveTaints {
		if slices.ContainsFunc(in.AddOrUpdateTaints, sameTaint(taint)) {
			return nil, invalid("Taint %s cannot be both added and removed", aws.ToString(taint.Key))
		}
		taints = slices.DeleteFunc(taints, sameTaint(taint))
	}
	for _, taint := range in.AddOrUpdateTaints {
		if i := slices.IndexFunc(taints, sameTaint(taint)); i >= 0 {
			taints[i] = taint
		} else {
			taints = append(taints, taint)
		}
	}
	if len(in.AddOrUpdateTaints) > 0 {
		ch.param(types.UpdateParamTypeTaintsToAdd, in.AddOrUpdateTaints)
	}
	if len(in.RemoveTaints) > 0 {
		ch.param(types.UpdateParamTypeTaintsToRemove, in.RemoveTaints)
	}
	if len(taints) == 0 {
		return nil, nil
	}
	return taints, checkTaints(taints)
}

func (c call) updateNodegroupVersion(in *api.UpdateNodegroupVersionInput) (*api.UpdateNodegroupVersionOutput, error) {
	update, err := c.updateNodegroup(in.ClusterName, in.NodegroupName, func(k *cluster, g *nodegroup) (change, error) {
		t, err := c.nextTemplate(k, g, in.LaunchTemplate)
		if err != nil {
			return change{}, err
		}
		if t.image != "" && (in.Version != nil || in.ReleaseVersion != nil) {
			return change{}, invalid("You cannot specify a version or release version when the launch template specifies an image id.")
		}
		next, err := c.chooseImage(k, g, t, aws.ToString(in.Version), aws.ToString(in.ReleaseVersion))
		if err != nil {
			return change{}, err
		}
		if next.release.minor < g.release.minor {
			return change{}, invalid("Requested Nodegroup Kubernetes version %s is older than the current %s", next.release.version(), *g.Version)
		}
		ch := change{kind: types.UpdateTypeVersionUpdate, apply: func() {
			if next.releaseVersion != *g.ReleaseVersion || next.release != g.release || !reflect.DeepEqual(t.reference, g.LaunchTemplate) {
				g.instances = nil // Every node is replaced.
			}
			g.run(next)
		}}
		ch.param(types.UpdateParamTypeVersion, next.release.version())
		ch.param(types.UpdateParamTypeReleaseVersion, next.releaseVersion)
		if in.LaunchTemplate != nil {
			ch.param(types.UpdateParamTypeLaunchTemplateName, *t.reference.Name)
			ch.param(types.UpdateParamTypeLaunchTemplateVersion, *t.reference.Version)
		}
		return ch, nil
	})
	return &api.UpdateNodegroupVersionOutput{Update: update}, err
}

// nextTemplate allows another version of the group's own template, if it leaves the fixed settings where they are.
func (c call) nextTemplate(k *cluster, g *nodegroup, spec *types.LaunchTemplateSpecification) (template, error) {
	if spec == nil {
		return g.template, nil
	}
	t, err := c.readTemplate(spec, *k.ResourcesVpcConfig.VpcId)
	switch {
	case err != nil:
		return t, err
	case g.LaunchTemplate == nil || *t.reference.Id != *g.LaunchTemplate.Id:
		return t, invalid("A node group can only move to another version of the launch template that it was created with.")
	case (t.image == "") != (g.template.image == ""):
		return t, invalid("A node group cannot change between a custom image and an EKS optimized one.")
	case (t.instanceType == "") != (g.template.instanceType == ""):
		return t, invalid("Instance types must be in exactly one of the launch template and the node group.")
	}
	return t, nil
}
