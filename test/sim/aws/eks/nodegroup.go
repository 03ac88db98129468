package eks

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
)

type nodegroup struct {
	types.Nodegroup
	updates
	release   release
	template  template
	machine   machine
	subnets   []subnet
	instances []Instance
}

func (c call) nodegroup(clusterName, name *string) (*cluster, *nodegroup, error) {
	k, err := c.cluster(clusterName)
	if err != nil {
		return nil, nil, err
	}
	g := k.groups[aws.ToString(name)]
	if g == nil || c.unseen(g.NodegroupArn) {
		return nil, nil, notFound("No node group found for name: %s.", aws.ToString(name))
	}
	return k, g, nil
}

func (c call) createNodegroup(in *api.CreateNodegroupInput) (*api.CreateNodegroupOutput, error) {
	k, err := c.runningCluster(in.ClusterName)
	if err := cmp.Or(err, checkName("nodegroupName", in.NodegroupName, 63)); err != nil {
		return nil, err
	}
	if k.groups[*in.NodegroupName] != nil {
		return nil, inUse("NodeGroup already exists with name %s and cluster name %s", *in.NodegroupName, *k.Name)
	}
	id := uuid()
	g := &nodegroup{Nodegroup: types.Nodegroup{
		NodegroupName: in.NodegroupName, NodegroupArn: c.arn("nodegroup/%s/%s/%s", *k.Name, *in.NodegroupName, id), ClusterName: k.Name,
		CreatedAt: now(), ModifiedAt: now(), Status: types.NodegroupStatusCreating, Health: &types.NodegroupHealth{Issues: []types.Issue{}},
		CapacityType: cmp.Or(in.CapacityType, types.CapacityTypesOnDemand), Subnets: in.Subnets, NodeRole: in.NodeRole,
		ScalingConfig:    mergeScaling(&types.NodegroupScalingConfig{MinSize: new(int32(1)), MaxSize: new(int32(2)), DesiredSize: new(int32(2))}, in.ScalingConfig),
		UpdateConfig:     mergeUpdateConfig(&types.NodegroupUpdateConfig{MaxUnavailable: new(int32(1))}, in.UpdateConfig),
		NodeRepairConfig: in.NodeRepairConfig, RemoteAccess: in.RemoteAccess, Labels: map[string]string{}, Tags: ownTags(in.Tags),
	}}
	maps.Copy(g.Labels, in.Labels)
	if len(in.Taints) > 0 {
		g.Taints = in.Taints
	}
	if err := cmp.Or(checkEnum("capacityType", in.CapacityType), checkEnum("amiType", in.AmiType), checkScaling(g.ScalingConfig),
		checkUpdateConfig(g.UpdateConfig), checkLabels(in.Labels), checkTaints(in.Taints), c.checkRole(in.NodeRole, "ec2.amazonaws.com")); err != nil {
		return nil, err
	}
	if g.subnets, err = c.subnets(in.Subnets, *k.ResourcesVpcConfig.VpcId); err != nil {
		return nil, err
	}
	if err := c.chooseMachines(k, g, in); err != nil {
		return nil, err
	}
	roleID, err := c.backend.PrincipalID(*in.NodeRole)
	if err != nil {
		return nil, err
	}

	k.groups[*in.NodegroupName] = g
	c.created(g.NodegroupArn)
	if k.entries[*in.NodeRole] == nil {
		c.newAccessEntry(k, *in.NodeRole, roleID, nodeEntry).madeForNodes = true
	}
	c.later(func() {
		if g.Status == types.NodegroupStatusCreating {
			g.Resources = &types.NodegroupResources{AutoScalingGroups: []types.AutoScalingGroup{{Name: new("eks-" + *g.NodegroupName + "-" + id)}}}
			k.activate(g)
		}
	})
	return &api.CreateNodegroupOutput{Nodegroup: &g.Nodegroup}, nil
}

// activate ends a group's creation or update.
func (k *cluster) activate(g *nodegroup) {
	g.Status, g.ModifiedAt = types.NodegroupStatusActive, now()
	k.scale(g)
}

func (c call) describeNodegroup(in *api.DescribeNodegroupInput) (*api.DescribeNodegroupOutput, error) {
	_, g, err := c.nodegroup(in.ClusterName, in.NodegroupName)
	if err != nil {
		return nil, err
	}
	return &api.DescribeNodegroupOutput{Nodegroup: &g.Nodegroup}, nil
}

func (c call) listNodegroups(in *api.ListNodegroupsInput) (*api.ListNodegroupsOutput, error) {
	k, err := c.cluster(in.ClusterName)
	if err != nil {
		return nil, err
	}
	found, next, err := pageNames(c, k.groups, func(g *nodegroup) *string { return g.NodegroupArn }, in.NextToken, in.MaxResults)
	return &api.ListNodegroupsOutput{Nodegroups: found, NextToken: next}, err
}

func (c call) deleteNodegroup(in *api.DeleteNodegroupInput) (*api.DeleteNodegroupOutput, error) {
	k, g, err := c.nodegroup(in.ClusterName, in.NodegroupName)
	if err != nil {
		return nil, err
	}
	if g.inProgress() != nil {
		return nil, c.checkIdle(k, &g.updates)
	}
	if g.Status != types.NodegroupStatusDeleting {
		g.Status, g.ModifiedAt = types.NodegroupStatusDeleting, now()
		c.later(func() { k.removeGroup(g) })
	}
	return &api.DeleteNodegroupOutput{Nodegroup: &g.Nodegroup}, nil
}

// removeGroup takes the node role's access entry along with the last group that needs it.
func (k *cluster) removeGroup(g *nodegroup) {
	delete(k.groups, *g.NodegroupName)
	k.publishNodes()
	shared := slices.ContainsFunc(slices.Collect(maps.Values(k.groups)), func(other *nodegroup) bool { return *other.NodeRole == *g.NodeRole })
	if entry := k.entries[*g.NodeRole]; entry != nil && entry.madeForNodes && !shared {
		delete(k.entries, *g.NodeRole)
	}
}
