package eks

import (
	"strings"

	"davit.dev/davit/internal/aws"
)

// autoscalerPolicy may resize only the groups of its own cluster: EKS puts the cluster's name both on those and on a pod identity's session.
func autoscalerPolicy() aws.Policy {
	// DescribeNodegroup is how it learns the labels and taints of a pool that has no node.
	return aws.PolicyOf(aws.AutoscalerRights("eks:cluster-name", "${aws:PrincipalTag/eks-cluster-name}", "eks", "DescribeNodegroup")...)
}

// balancerPolicy grants what the AWS Load Balancer Controller 3.5.0 publishes as its needs, under the same conditions.
func balancerPolicy(partition string) aws.Policy {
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
	retagging := aws.Conditions{"Null": {asked: "true", has: "false"}}
	return aws.PolicyOf(
		aws.Allow(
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
		aws.Allow(
			"ec2", "AuthorizeSecurityGroupIngress CreateSecurityGroup RevokeSecurityGroupIngress",
			elb, `AddListenerCertificates CreateListener CreateRule DeleteListener DeleteRule ModifyListener ModifyRule
				RemoveListenerCertificates SetRulePriorities SetWebAcl`,
			"shield", "CreateProtection DeleteProtection",
			"waf-regional", "AssociateWebACL DisassociateWebACL",
			"wafv2", "AssociateWebACL DisassociateWebACL",
		),
		aws.Allow("iam", "CreateServiceLinkedRole").When(aws.Conditions{"StringEquals": {"iam:AWSServiceName": elb + ".amazonaws.com"}}),
		aws.Allow(elb, "CreateLoadBalancer CreateTargetGroup").When(aws.Conditions{"Null": tagging}),
		aws.Allow(
			"ec2", "DeleteSecurityGroup",
			elb, `DeleteLoadBalancer DeleteTargetGroup ModifyCapacityReservation ModifyIpPools ModifyListenerAttributes
				ModifyLoadBalancerAttributes ModifyTargetGroup ModifyTargetGroupAttributes SetIpAddressType SetSecurityGroups SetSubnets`,
		).When(aws.Conditions{"Null": {has: "false"}}),
		aws.Allow(elb, "DeregisterTargets RegisterTargets").On(arns(elb, "targetgroup/*/*")...),

		aws.Allow("ec2", "CreateTags").On(groups...).When(aws.Conditions{"Null": tagging, "StringEquals": {"ec2:CreateAction": "CreateSecurityGroup"}}),
		aws.Allow("ec2", "CreateTags DeleteTags").On(groups...).When(retagging),
		aws.Allow(elb, "AddTags").On(balancers...).
			When(aws.Conditions{"Null": tagging, "StringEquals": {elb + ":CreateAction": []string{"CreateLoadBalancer", "CreateTargetGroup"}}}),
		aws.Allow(elb, "AddTags RemoveTags").On(balancers...).When(retagging),
		aws.Allow(elb, "AddTags RemoveTags").On(arns(elb, "listener/net/*/*/* listener/app/*/*/* listener-rule/net/*/*/* listener-rule/app/*/*/*")...),
	)
}
