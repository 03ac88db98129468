package aws

import (
	"cmp"

	"davit.dev/davit/test/sim/aws/wire"
	"davit.dev/davit/test/sim/core"
)

// census gathers an inventory, and keeps the first error.
type census struct {
	cloud *Cloud
	found []core.Resource
	err   error
}

// Inventory lists what exists in IAM, and in EC2, ELB and EKS in every region written to.
// It leaves out what AWS provides (the default VPC, main route tables, default groups), so that
// it does not change when a region is first used, and what is listed although gone.
func (c *Cloud) Inventory() ([]core.Resource, error) {
	s := &census{cloud: c}
	c.timeline.Read(func() {
		s.found = c.eks.Inventory()
		s.countIAM()
		s.countSelfManaged()
		for region := range c.regions {
			s.countEC2(region)
			s.countBalancers(region)
		}
	})
	return s.found, s.err
}

func (s *census) add(kind, region, id, name string) {
	s.found = append(s.found, core.Resource{Kind: kind, Region: region, ID: id, Name: name})
}

func (s *census) query(service, region, action string) *wire.Node {
	root, err := s.cloud.query(wire.NewQuery(service, region, action))
	s.err = cmp.Or(s.err, err)
	return root
}

func (s *census) list(service, region, action string, pairs ...string) []*wire.Node {
	items, err := s.cloud.list(service, region, action, pairs...)
	s.err = cmp.Or(s.err, err)
	return items
}

func (s *census) countEC2(region string) {
	for _, k := range kinds {
		for _, item := range s.query("ec2", region, k.describe).Items(k.list) {
			id := item.Get(k.id)
			if k == routeTables {
				s.countRoutes(region, item)
			}
			provided := item.Get("isDefault") == "true" || item.Get("defaultForAz") == "true" || item.Get("groupName") == "default" ||
				k == routeTables && item.At("associationSet").Mentions("true")
			if !provided && (k != natGateways || !s.cloud.ec2.nats[id].gone()) {
				s.add("ec2:"+k.name, region, id, cmp.Or(item.Get("groupName"), item.Get("launchTemplateName"), s.cloud.ec2.tags[region][id]["Name"]))
			}
		}
	}
	for _, reservation := range s.query("ec2", region, "DescribeInstances").Items("reservationSet") {
		for _, instance := range reservation.Items("instancesSet") {
			if instance.Get("instanceState", "name") != "terminated" {
				s.add("ec2:instance", region, instance.Get("instanceId"), instance.Get("privateDnsName"))
			}
		}
	}
	for _, key := range s.query("ec2", region, "DescribeKeyPairs").Items("keySet") {
		s.add("ec2:key-pair", region, key.Get("keyPairId"), key.Get("keyName"))
	}
	for _, endpoint := range s.query("ec2", region, "DescribeVpcEndpoints").Items("vpcEndpointSet") {
		if endpoint.Get("state") != "deleted" {
			s.add("ec2:vpc-endpoint", region, endpoint.Get("vpcEndpointId"), endpoint.Get("serviceName"))
		}
	}
}

func (s *census) countRoutes(region string, table *wire.Node) {
	id := table.Get(routeTables.id)
	for _, route := range table.Items("routeSet") {
		if route.Get("gatewayId") != "local" {
			s.add("ec2:route", region, id+"/"+cmp.Or(route.Get("destinationCidrBlock"), route.Get("destinationIpv6CidrBlock"), route.Get("destinationPrefixListId")), "")
		}
	}
	for _, association := range table.Items("associationSet") {
		if subnet := association.Get("subnetId"); subnet != "" {
			s.add("ec2:route-table-association", region, id+"/"+subnet, "")
		}
	}
}

func (s *census) countBalancers(region string) {
	for _, b := range s.list("elasticloadbalancing", region, "DescribeLoadBalancers") {
		s.add("elasticloadbalancing:load-balancer", region, b.Get("LoadBalancerName"), b.Get("LoadBalancerName"))
	}
	for _, b := range s.list("elasticloadbalancingv2", region, "DescribeLoadBalancers") {
		s.add("elasticloadbalancingv2:load-balancer", region, b.Get("LoadBalancerArn"), b.Get("LoadBalancerName"))
	}
	for _, g := range s.list("elasticloadbalancingv2", region, "DescribeTargetGroups") {
		s.add("elasticloadbalancingv2:target-group", region, g.Get("TargetGroupArn"), g.Get("TargetGroupName"))
	}
}

func (s *census) countIAM() {
	for _, kind := range []string{"role", "user", "group"} {
		param := title(kind) + "Name"
		for _, principal := range s.list("iam", DefaultRegion, "List"+title(kind)+"s") {
			name := principal.Get(param)
			s.add("iam:"+kind, "", principal.Get("Arn"), name)
			for _, inline := range s.list("iam", DefaultRegion, "List"+title(kind)+"Policies", param, name) {
				s.add("iam:"+kind+"-policy", "", name+"/"+inline.Text, inline.Text)
			}
			for _, attached := range s.list("iam", DefaultRegion, "ListAttached"+title(kind)+"Policies", param, name) {
				s.add("iam:"+kind+"-policy-attachment", "", name+"/"+attached.Get("PolicyArn"), attached.Get("PolicyName"))
			}
		}
	}
	for _, managed := range s.list("iam", DefaultRegion, "ListPolicies", "Scope", "Local") {
		s.add("iam:policy", "", managed.Get("Arn"), managed.Get("PolicyName"))
	}
	for _, profile := range s.list("iam", DefaultRegion, "ListInstanceProfiles") {
		s.add("iam:instance-profile", "", profile.Get("Arn"), profile.Get("InstanceProfileName"))
	}
	for _, provider := range s.query("iam", DefaultRegion, "ListOpenIDConnectProviders").Find("OpenIDConnectProviderList").Items() {
		s.add("iam:oidc-provider", "", provider.Get("Arn"), "")
	}
}
