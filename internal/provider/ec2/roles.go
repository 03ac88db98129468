package ec2

import (
	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/mark"
)

func (c *cluster) addRoles() {
	for i, purpose := range []string{purposePlane, purposeNodes} {
		var spec *aws.RoleSpec
		if c.wanted {
			spec = c.role(purpose)
		}
		c.AddRole(purpose, nil, spec, c.roles[purpose])
		c.AddProfile(c.profiles[i], c.wanted)
	}
}

func (c *cluster) role(purpose string) *aws.RoleSpec {
	region := c.Identity.Region
	arn := func(service, resource string) string {
		return "arn:" + aws.Partition(region) + ":" + service + ":" + region + ":" + c.account + ":" + resource
	}
	spec := &aws.RoleSpec{Trust: aws.ServiceTrust("ec2.amazonaws.com"), Policies: []string{aws.ManagedPolicy(region, "AmazonEC2ContainerRegistryReadOnly")}}
	if c.spec.EC2.VPCCNI.Installed() {
		spec.Policies = append(spec.Policies, aws.ManagedPolicy(region, "AmazonEKS_CNI_Policy"))
	}
	// A machine writes notes only to the machines of its kind. A worker may say no more than how far it has come.
	writable, keys := "NodePool/*", notePrefix+"state*"
	if purpose == purposePlane {
		writable, keys = "ControlPlane/*", notePrefix+"*"
	}
	rights := []aws.Allowance{
		aws.Allow("ec2", "DescribeInstances DescribeInstanceTypes"),
		aws.Allow("ec2", "CreateTags DeleteTags").On(arn("ec2", "instance/*")).When(aws.Conditions{
			"StringEquals":            {"aws:ResourceTag/" + mark.TagID: c.ID},
			"StringLike":              {"aws:ResourceTag/" + mark.TagResource: writable},
			"ForAllValues:StringLike": {"aws:TagKeys": keys},
			// A DeleteTags that names no key removes all.
			"Null": {"aws:TagKeys": "false"},
		}),
	}
	if purpose == purposePlane {
		rights = append(rights, aws.Allow("secretsmanager", "GetSecretValue PutSecretValue").On(arn("secretsmanager", "secret:"+aws.SecretName(c.ID, purposeKeys)+"-??????")))
		if c.spec.EC2.CloudController.Installed() {
			rights = append(rights, c.controllerRights(arn("ec2", "security-group/*"))...)
		}
		if cloud.WantsAutoscaler(c.spec) {
			rights = append(rights, aws.AutoscalerRights(mark.TagID, c.ID, "autoscaling", "DescribeTags")...)
		}
		if c.spec.EC2.EBSDriver.Installed() {
			spec.Policies = append(spec.Policies, aws.ManagedPolicy(region, "service-role/AmazonEBSCSIDriverPolicy"))
		}
	}
	spec.Inline = aws.PolicyOf(rights...).Value()
	return spec
}

// controllerRights is what the cloud controller's guide lists, less routes and volumes, which it does not manage here.
// It may change only what has the cluster's tag, which it puts on all that it makes.
func (c *cluster) controllerRights(securityGroups string) []aws.Allowance {
	const elb = "elasticloadbalancing"
	tagged := func(where string) aws.Conditions { return aws.Conditions{"Null": {where + c.clusterTag(): "false"}} }
	return []aws.Allowance{
		aws.Allow(
			"autoscaling", "DescribeAutoScalingGroups DescribeTags",
			"ec2", "DescribeAvailabilityZones DescribeInstanceTopology DescribeRegions DescribeRouteTables DescribeSecurityGroups DescribeSubnets DescribeVpcs",
			elb, `DescribeListeners DescribeLoadBalancerAttributes DescribeLoadBalancerPolicies DescribeLoadBalancers
				DescribeTargetGroupAttributes DescribeTargetGroups DescribeTargetHealth`,
		),
		// The VPC in which a group is made has no tag of the request's.
		aws.Allow("ec2", "CreateSecurityGroup"),
		aws.Allow("ec2", "CreateTags").On(securityGroups).When(aws.Conditions{"StringEquals": {"ec2:CreateAction": "CreateSecurityGroup"}}),
		aws.Allow(elb, "CreateLoadBalancer CreateTargetGroup").When(tagged("aws:RequestTag/")),
		aws.Allow(elb, "AddTags").When(aws.Conditions{"StringEquals": {elb + ":CreateAction": []string{"CreateLoadBalancer", "CreateTargetGroup", "CreateListener"}}}),
		aws.Allow(
			"ec2", "AuthorizeSecurityGroupIngress DeleteSecurityGroup RevokeSecurityGroupIngress",
			elb, `AddTags ApplySecurityGroupsToLoadBalancer AttachLoadBalancerToSubnets ConfigureHealthCheck CreateListener
				CreateLoadBalancerListeners CreateLoadBalancerPolicy DeleteListener DeleteLoadBalancer DeleteLoadBalancerListeners
				DeleteTargetGroup DeregisterInstancesFromLoadBalancer DeregisterTargets DetachLoadBalancerFromSubnets ModifyListener
				ModifyLoadBalancerAttributes ModifyTargetGroup ModifyTargetGroupAttributes RegisterInstancesWithLoadBalancer RegisterTargets
				SetLoadBalancerPoliciesForBackendServer SetLoadBalancerPoliciesOfListener SetSecurityGroups`,
		).When(tagged("aws:ResourceTag/")),
		aws.Allow("iam", "CreateServiceLinkedRole").When(aws.Conditions{"StringEquals": {"iam:AWSServiceName": elb + ".amazonaws.com"}}),
	}
}
