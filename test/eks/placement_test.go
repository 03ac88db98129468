package eks

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
)

func TestAPoolTakesAnExistingRoleAndSubnetsOfItsOwn(t *testing.T) {
	a := cluster(t, "nodePools: [{name: general, count: 0}]")
	before := a.Group("general")
	role := a.Role("theirs", `{"Service": "ec2.amazonaws.com"}`)
	for _, policy := range []string{"AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly"} {
		Call(a, a.IAM.AttachRolePolicy, &iam.AttachRolePolicyInput{RoleName: new("theirs"), PolicyArn: new("arn:aws:iam::aws:policy/" + policy)})
	}

	a.setPool(fmt.Sprintf("eks: {nodeRole: %q, subnets: [%s]}", role, before.Subnets[0]))
	a.applies("replace NodePool/general (eks.nodeRole, eks.subnets)")
	a.is(a.Group("general"), fmt.Sprintf("{NodeRole: %q, Subnets: [%s]}", role, before.Subnets[0]))

	a.setPool("eks: null")
	a.applies("replace NodePool/general (zones, eks.nodeRole, eks.subnets)")
	if after := a.Group("general"); *after.NodeRole != *before.NodeRole || len(after.Subnets) != len(before.Subnets) {
		a.Errorf("without the fields, the pool has role %s and subnets %v", *after.NodeRole, after.Subnets)
	}
	if got := a.policies(role); len(got) != 3 {
		a.Errorf("the borrowed role now has the policies %v", got)
	}
}
