package eks

import "strings"

// rights is an IAM policy document.
type rights struct {
	Version   string
	Statement []allowance
}

type allowance struct {
	Effect    string
	Action    []string
	Resource  []string
	Condition conditions `json:",omitempty"`
}

type conditions map[string]map[string]any

func policyOf(statements ...allowance) rights { return rights{"2012-10-17", statements} }

// allow grants actions, given by service and parted by spaces, on all resources.
func allow(servicesAndActions ...string) allowance {
	a := allowance{Effect: "Allow", Resource: []string{"*"}}
	for i := 0; i < len(servicesAndActions); i += 2 {
		for action := range strings.FieldsSeq(servicesAndActions[i+1]) {
			a.Action = append(a.Action, servicesAndActions[i]+":"+action)
		}
	}
	return a
}

func (a allowance) on(resources ...string) allowance {
	a.Resource = resources
	return a
}

func (a allowance) when(c conditions) allowance {
	a.Condition = c
	return a
}

// autoscalerPolicy has the actions that the autoscaler's AWS guide recommends. It may resize only the groups of its own
// cluster: EKS puts the cluster's name both on those and on a pod identity's session.
func autoscalerPolicy() rights {
	return policyOf(
		allow(
			"autoscaling", "DescribeAutoScalingGroups DescribeAutoScalingInstances DescribeLaunchConfigurations DescribeScalingActivities",
			"ec2", "DescribeImages DescribeInstanceTypes DescribeLaunchTemplateVersions GetInstanceTypesFromInstanceRequirements",
			// This is how it learns the labels and taints of a pool that has no node.
			"eks", "DescribeNodegroup",
		),
		allow("autoscaling", "SetDesiredCapacity TerminateInstanceInAutoScalingGroup").
			when(conditions{"StringEquals": {"aws:ResourceTag/eks:cluster-name": "${aws:PrincipalTag/eks-cluster-name}"}}),
	)
}

// balancerPolicy grants what the AWS Load Balancer Controller 3.5.0 publishes as its needs, under the same conditions.
func balancerPolicy(partition string) rights {
	const (
		elb = "elasticloadbalancing"
		// The controller puts this tag on all that it makes. Under Null, "false" means that the tag is there.
		asked, has = "aws:RequestTag/elbv2.k8s.aws/cluster", "aws:ResourceTag/elbv2.k8s.aws/cluster"
	)
	arns := func(service, resources string) (list []string) {
		for resource := range strings.FieldsSeq(resources) {
			list = append(list, "arn:"+partition+":"+service+":*:*:"+resource)
		}
		return list
	}
	groups, balancers := arns("ec2", "security-group/*"), arns(elb, "targetgroup/*/* loadbalancer/net/*/* loadbalancer/app/*/*")
	tagging := map[string]any{asked: "false"}
	retagging := conditions{"Null": {asked: "true", has: "false"}}
	return policyOf(
		allow(
			"acm", "DescribeCertificate ListCertificates",
			"cognito-idp", "DescribeUserPoolClient",
			"ec2", `DescribeAccountAttributes DescribeAddresses DescribeAvailabilityZones DescribeCoipPools DescribeInstances
				DescribeInternetGateways DescribeIpamPools DescribeNetworkInterfaces DescribeRouteTables DescribeSecurityGroups
				DescribeSubnets DescribeTags DescribeVpcPeeringConnections DescribeVpcs GetCoipPoolUsage GetSecurityGroupsForVpc`,
			elb, `DescribeCapacityReservation DescribeListenerAttributes DescribeListenerCertificates DescribeListeners
				DescribeLoadBalancerAttributes DescribeLoadBalancers DescribeRules DescribeSSLPolicies DescribeTags
				DescribeTargetGroupAttributes DescribeTargetGroups DescribeTargetHealth DescribeTrustStores`,
			"iam", "GetServerCertificate ListServerCertificates",
			"shield", "DescribeProtection GetSubscriptionState",
			"waf-regional", "GetWebACL GetWebACLForResource",
			"wafv2", "GetWebACL GetWebACLForResource",
		),
		allow(
			"ec2", "AuthorizeSecurityGroupIngress CreateSecurityGroup RevokeSecurityGroupIngress",
			elb, `AddListenerCertificates CreateListener CreateRule DeleteListener DeleteRule ModifyListener ModifyRule
				RemoveListenerCertificates SetRulePriorities SetWebAcl`,
			"shield", "CreateProtection DeleteProtection",
			"waf-regional", "AssociateWebACL DisassociateWebACL",
			"wafv2", "AssociateWebACL DisassociateWebACL",
		),
		allow("iam", "CreateServiceLinkedRole").when(conditions{"StringEquals": {"iam:AWSServiceName": elb + ".amazonaws.com"}}),
		allow(elb, "CreateLoadBalancer CreateTargetGroup").when(conditions{"Null": tagging}),
		allow(
			"ec2", "DeleteSecurityGroup",
			elb, `DeleteLoadBalancer DeleteTargetGroup ModifyCapacityReservation ModifyIpPools ModifyListenerAttributes
				ModifyLoadBalancerAttributes ModifyTargetGroup ModifyTargetGroupAttributes SetIpAddressType SetSecurityGroups SetSubnets`,
		).when(conditions{"Null": {has: "false"}}),
		allow(elb, "DeregisterTargets RegisterTargets").on(arns(elb, "targetgroup/*/*")...),

		allow("ec2", "CreateTags").on(groups...).when(conditions{"Null": tagging, "StringEquals": {"ec2:CreateAction": "CreateSecurityGroup"}}),
		allow("ec2", "CreateTags DeleteTags").on(groups...).when(retagging),
		allow(elb, "AddTags").on(balancers...).
			when(conditions{"Null": tagging, "StringEquals": {elb + ":CreateAction": []string{"CreateLoadBalancer", "CreateTargetGroup"}}}),
		allow(elb, "AddTags RemoveTags").on(balancers...).when(retagging),
		allow(elb, "AddTags RemoveTags").on(arns(elb, "listener/net/*/*/* listener/app/*/*/* listener-rule/net/*/*/* listener-rule/app/*/*/*")...),
	)
}
