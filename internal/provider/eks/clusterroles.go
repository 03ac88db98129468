package eks

import (
	"errors"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/engine"
)

// The purposes of the two roles that every cluster has. A service account's role has NAMESPACE/NAME.
const (
	purposeCluster = "cluster"
	purposeNodes   = "nodes"
)

// addClusterRoles comes after addPools, because an adopted cluster and its pools keep the roles that they have.
func (c *cluster) addClusterRoles() {
	managed := func(names ...string) []string {
		for i, name := range names {
			names[i] = aws.ManagedPolicy(c.Identity.Region, name)
		}
		return names
	}
	var control, nodes *aws.RoleSpec
	if c.wanted && (c.live == nil || c.roles[purposeCluster] != nil || c.isOwnRole(purposeCluster, c.live.RoleArn)) {
		control = &aws.RoleSpec{Trust: aws.ServiceTrust("eks.amazonaws.com"), Policies: managed("AmazonEKSClusterPolicy")}
		if existing := c.spec.Network.Existing; existing != nil {
			control.Record = map[string]string{tagBorrowed: existing.ID}
		}
	}
	newPool := slices.ContainsFunc(c.Graph.Keys(engine.KindNodePool), func(key engine.Key) bool { return c.Graph.ID(key) == "" })
	inUse := slices.ContainsFunc(c.groups, func(g liveGroup) bool { return c.isOwnRole(purposeNodes, g.NodeRole) })
	if c.wanted && (newPool || inUse || c.roles[purposeNodes] != nil) {
		nodes = &aws.RoleSpec{
			Trust:    aws.ServiceTrust("ec2.amazonaws.com"),
			Policies: append(managed("AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly"), c.spec.EKS.NodePolicies...),
		}
	}
	if c.wanted && nodes == nil && len(c.spec.EKS.NodePolicies) > 0 {
		c.Graph.Refuse(errNodePolicies)
	}
	c.AddRole(purposeCluster, nil, control, c.roles[purposeCluster])
	c.AddRole(purposeNodes, nil, nodes, c.roles[purposeNodes])
}

var errNodePolicies = errors.New("spec.eks.nodePolicies: every pool has a role that Davit did not make; attach the policies to that role, and remove the field")

func (c *cluster) isOwnRole(purpose string, arn *string) bool {
	return strings.HasSuffix(sdk.ToString(arn), "/"+c.RoleName(purpose))
}
