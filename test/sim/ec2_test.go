package sim_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"davit.dev/davit/test/sim"
)

const violation = "DependencyViolation"

var imdsV2 = types.RequestLaunchTemplateData{MetadataOptions: &types.LaunchTemplateInstanceMetadataOptionsRequest{HttpTokens: "required"}}

func TestTagsOfCreateCallsAreStoredAndFilterable(t *testing.T) {
	c := fresh(t)
	n := c.network()
	c.gateway(n)
	mark := func(kind types.ResourceType) []types.TagSpecification {
		return tagged(kind, "davit.dev/cluster", "prod")
	}
	nat := c.natInput(n)
	nat.TagSpecifications = mark("natgateway")
	must(c.ec2.CreateNatGateway(ctx, nat))
	must(c.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.1.0.0/16"), TagSpecifications: mark("vpc")}))
	must(c.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: n.vpc, CidrBlock: new("10.0.9.0/24"), TagSpecifications: mark("subnet")}))
	must(c.ec2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{TagSpecifications: mark("internet-gateway")}))
	must(c.ec2.AllocateAddress(ctx, &ec2.AllocateAddressInput{TagSpecifications: mark("elastic-ip")}))
	must(c.ec2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: n.vpc, TagSpecifications: mark("route-table")}))
	must(c.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: n.vpc, GroupName: new("g"), Description: new("g"), TagSpecifications: mark("security-group")}))
	must(c.ec2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{LaunchTemplateName: new("nodes"), LaunchTemplateData: &imdsV2, TagSpecifications: mark("launch-template")}))
	must(c.ec2.CreateNetworkInterface(ctx, &ec2.CreateNetworkInterfaceInput{SubnetId: &n.subnets[0], TagSpecifications: mark("network-interface")}))
	must(c.ec2.CreateVolume(ctx, &ec2.CreateVolumeInput{AvailabilityZone: new(region + "a"), Size: new(int32(1)), TagSpecifications: mark("volume")}))

	inVPC := func(f []types.Filter) []int {
		return []int{
			len(must(c.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: f})).Subnets),
			len(must(c.ec2.DescribeNatGateways(ctx, &ec2.DescribeNatGatewaysInput{Filter: f})).NatGateways),
			len(must(c.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{Filters: f})).RouteTables),
			len(must(c.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: f})).SecurityGroups),
			len(must(c.ec2.DescribeNetworkInterfaces(ctx, &ec2.DescribeNetworkInterfacesInput{Filters: f})).NetworkInterfaces),
		}
	}
	all := func(f []types.Filter) []int {
		return append(inVPC(f),
			len(must(c.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{Filters: f})).Vpcs),
			len(must(c.ec2.DescribeInternetGateways(ctx, &ec2.DescribeInternetGatewaysInput{Filters: f})).InternetGateways),
			len(must(c.ec2.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{Filters: f})).Addresses),
			len(must(c.ec2.DescribeLaunchTemplates(ctx, &ec2.DescribeLaunchTemplatesInput{Filters: f})).LaunchTemplates),
			len(must(c.ec2.DescribeVolumes(ctx, &ec2.DescribeVolumesInput{Filters: f})).Volumes))
	}
	c.equal("by value", all(where("tag:davit.dev/cluster", "other", "pr*")), "[1 1 1 1 1 1 1 1 1 1]")
	c.equal("by key", all(where("tag-key", "davit.dev/cluster")), "[1 1 1 1 1 1 1 1 1 1]")
	c.equal("by another value", all(where("tag:davit.dev/cluster", "pro")), "[0 0 0 0 0 0 0 0 0 0]")
	c.equal("by VPC", inVPC(where("vpc-id", *n.vpc)), "[3 1 2 2 2]")
	c.equal("by VPC and key", inVPC(append(where("vpc-id", *n.vpc), where("tag-key", "davit.dev/*")...)), "[1 1 1 1 1]")
	c.equal("DescribeTags", len(must(c.ec2.DescribeTags(ctx, &ec2.DescribeTagsInput{Filters: where("value", "prod")})).Tags), 10)
}

func TestTagsCanBeChanged(t *testing.T) {
	c := fresh(t)
	id := *c.template("lease", imdsV2)
	tags := func() (all []string) {
		for _, tag := range must(c.ec2.DescribeLaunchTemplates(ctx, &ec2.DescribeLaunchTemplatesInput{})).LaunchTemplates[0].Tags {
			all = append(all, *tag.Key+"="+*tag.Value)
		}
		return all
	}
	must(c.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: new("a"), Value: new("<1>")}, {Key: new("b"), Value: new("2")}}}))
	must(c.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: new("a"), Value: new("other")}, {Key: new("b")}}}))
	c.equal("tags", tags(), "[a=<1>]")
	c.refused(failure(c.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: new("aws:x")}}})), "InvalidParameterValue")
	must(c.ec2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &id}))
	c.refused(failure(c.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: new("a")}}})), "InvalidLaunchTemplateId.NotFound")
	c.refused(failure(c.ec2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &id})), "InvalidLaunchTemplateId.NotFound")
}

func TestANetworkComesApartOnlyInOrder(t *testing.T) {
	c := fresh(t)
	n := c.network()
	gateway, natInput := c.gateway(n), c.natInput(n)
	nat := must(c.ec2.CreateNatGateway(ctx, natInput)).NatGateway
	table := must(c.ec2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: n.vpc})).RouteTable.RouteTableId
	must(c.ec2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: table, SubnetId: &n.subnets[1]}))
	must(c.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: table, DestinationCidrBlock: new("0.0.0.0/0"), NatGatewayId: nat.NatGatewayId}))
	group, referrer := c.securityGroup(n, "group"), c.securityGroup(n, "referrer")
	must(c.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: referrer,
		IpPermissions: []types.IpPermission{{IpProtocol: new("-1"), UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: group}}}}}))
	nic := must(c.ec2.CreateNetworkInterface(ctx, &ec2.CreateNetworkInterfaceInput{SubnetId: &n.subnets[1], Groups: []string{*referrer}})).NetworkInterface.NetworkInterfaceId

	subnet := func(i int) error {
		return failure(c.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &n.subnets[i]}))
	}
	dropGroup := func(id *string) error {
		return failure(c.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: id}))
	}
	detach := func() error {
		return failure(c.ec2.DetachInternetGateway(ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: gateway, VpcId: n.vpc}))
	}
	release := func() error {
		return failure(c.ec2.ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: natInput.AllocationId}))
	}
	dropTable := func() error {
		return failure(c.ec2.DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: table}))
	}
	vpc := func() error { return failure(c.ec2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: n.vpc})) }

	for _, err := range []error{subnet(0), subnet(1), dropGroup(group), dropGroup(referrer), detach(), dropTable(), vpc()} {
		c.refused(err, violation)
	}
	c.refused(release(), "InvalidIPAddress.InUse")
	c.refused(failure(c.ec2.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: nat.NatGatewayAddresses[0].NetworkInterfaceId})), "InvalidNetworkInterface.InUse")

	must(c.ec2.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: nat.NatGatewayId}))
	routes := must(c.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{RouteTableIds: []string{*table}})).RouteTables[0].Routes
	c.equal("route to a deleted gateway", routes[1].State, "blackhole")
	must(c.ec2.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: nic}))
	c.equal("free to go", []error{release(), subnet(0), subnet(1), dropTable(), dropGroup(referrer)}, make([]error, 5))
	c.refused(vpc(), violation)
	c.equal("detach", detach(), nil)
	c.refused(vpc(), violation)
	c.equal("last", []error{dropGroup(group), vpc()}, make([]error, 2))
	c.equal("left", inventoryKinds(), "[ec2:internet-gateway]")
}

func (c client) classicBalancer(name string, n network, group *string) {
	must(elb.NewFromConfig(c.config).CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
		LoadBalancerName: &name, Subnets: n.subnets[:1], SecurityGroups: []string{*group},
		Listeners: []elbtypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 80, InstancePort: new(int32(80))}},
	}))
}

func TestLoadBalancersHoldTheirNetwork(t *testing.T) {
	c := fresh(t)
	n := c.network()
	gateway, group := c.gateway(n), c.securityGroup(n, "k8s-elb")
	c.classicBalancer("classic", n, group)
	must(elbv2.NewFromConfig(c.config).CreateLoadBalancer(ctx, &elbv2.CreateLoadBalancerInput{Name: new("nlb"), Type: "network", Subnets: n.subnets[1:]}))
	for _, id := range n.subnets {
		c.refused(failure(c.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &id})), violation)
	}
	c.refused(failure(c.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: group})), violation)
	c.refused(failure(c.ec2.DetachInternetGateway(ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: gateway, VpcId: n.vpc})), violation)
	c.equal("inventory", inventoryKinds(), "[ec2:internet-gateway ec2:security-group ec2:subnet ec2:subnet ec2:vpc elasticloadbalancing:load-balancer elasticloadbalancingv2:load-balancer]")

	must(elb.NewFromConfig(c.config).DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: new("classic")}))
	must(c.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &n.subnets[0]}))
}

func TestClientTokensAreReplayed(t *testing.T) {
	c := fresh(t)
	n := c.network()
	c.gateway(n)
	nat := c.natInput(n)
	nat.ClientToken = new("token")
	table := &ec2.CreateRouteTableInput{VpcId: n.vpc, ClientToken: new("token")}
	template := &ec2.CreateLaunchTemplateInput{LaunchTemplateName: new("nodes"), LaunchTemplateData: &imdsV2, ClientToken: new("token")}
	create := func() []string {
		return []string{*must(c.ec2.CreateNatGateway(ctx, nat)).NatGateway.NatGatewayId, *must(c.ec2.CreateRouteTable(ctx, table)).RouteTable.RouteTableId,
			*must(c.ec2.CreateLaunchTemplate(ctx, template)).LaunchTemplate.LaunchTemplateId}
	}
	first := create()
	c.equal("second time", create(), first)

	must(c.ec2.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: &first[0]}))
	c.equal("replay of a deleted gateway", must(c.ec2.CreateNatGateway(ctx, nat)).NatGateway.State, "deleted")
	template.LaunchTemplateName = new("other")
	c.refused(failure(c.ec2.CreateLaunchTemplate(ctx, template)), "IdempotentParameterMismatch")
}

func TestOnlyOneOfConcurrentCallersGetsATemplateName(t *testing.T) {
	c := fresh(t)
	var won atomic.Int32
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			if _, err := c.ec2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{LaunchTemplateName: new("lease"), LaunchTemplateData: &imdsV2}); err == nil {
				won.Add(1)
			} else {
				c.refused(err, "InvalidLaunchTemplateName.AlreadyExistsException")
			}
		})
	}
	callers.Wait()
	c.equal("winners", won.Load(), 1)
}

func TestLatestVersionsOfAllTemplatesComeInOneList(t *testing.T) {
	c := fresh(t)
	// moto by itself stops at 15.
	const templates = 17
	for i := range templates {
		c.template(fmt.Sprint("template", i), imdsV2)
	}
	must(c.ec2.CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{LaunchTemplateName: new("template0"), SourceVersion: new("1"),
		LaunchTemplateData: &types.RequestLaunchTemplateData{UserData: new("aGk=")}}))
	versions := must(c.ec2.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{Versions: []string{"$Latest"}})).LaunchTemplateVersions
	c.equal("versions", len(versions), templates)
	c.equal("templates", len(must(c.ec2.DescribeLaunchTemplates(ctx, &ec2.DescribeLaunchTemplatesInput{})).LaunchTemplates), templates)
	data := versions[0].LaunchTemplateData
	c.equal("second version", []any{*versions[0].VersionNumber, *data.UserData, data.MetadataOptions.HttpTokens}, "[2 aGk= required]")
	c.refused(failure(c.ec2.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: new("template1"), Versions: []string{"2"}})),
		"InvalidLaunchTemplateId.VersionNotFound")
}

func (c client) natState(id *string) types.NatGatewayState {
	return must(c.ec2.DescribeNatGateways(ctx, &ec2.DescribeNatGatewaysInput{NatGatewayIds: []string{*id}})).NatGateways[0].State
}

func TestNATGatewaysTakeScaledTime(t *testing.T) {
	c := fresh(t)
	n := c.network()
	c.gateway(n)
	simulator.SetOptions(sim.Options{TimeScale: 0.0005})
	quick := must(c.ec2.CreateNatGateway(ctx, c.natInput(n))).NatGateway.NatGatewayId
	c.eventually("the gateway is available", func() bool { return c.natState(quick) == "available" })

	simulator.SetOptions(sim.Options{TimeScale: never})
	input := c.natInput(n)
	slow := must(c.ec2.CreateNatGateway(ctx, input)).NatGateway.NatGatewayId
	c.equal("new", c.natState(slow), "pending")
	c.equal("filtered by state", len(must(c.ec2.DescribeNatGateways(ctx, &ec2.DescribeNatGatewaysInput{Filter: where("state", "pending")})).NatGateways), 1)
	must(c.ec2.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: slow}))
	c.equal("going", c.natState(slow), "deleting")
	c.refused(failure(c.ec2.ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: input.AllocationId})), "InvalidIPAddress.InUse")
}

func TestANATGatewayFailsWithoutAnInternetGateway(t *testing.T) {
	c := fresh(t)
	c.equal("state", c.natState(must(c.ec2.CreateNatGateway(ctx, c.natInput(c.network()))).NatGateway.NatGatewayId), "failed")
}

func TestRoutesNeedATargetInTheirNetwork(t *testing.T) {
	c := fresh(t)
	n := c.network()
	table := func() *string {
		return must(c.ec2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: n.vpc})).RouteTable.RouteTableId
	}
	first, loose := table(), must(c.ec2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{})).InternetGateway.InternetGatewayId
	c.refused(failure(c.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: first, DestinationCidrBlock: new("0.0.0.0/0"), GatewayId: loose})), "InvalidParameterValue")
	c.refused(failure(c.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: first, DestinationCidrBlock: new("0.0.0.0/0"), NatGatewayId: new("nat-1")})), "InvalidNatGatewayID.NotFound")
	must(c.ec2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: first, SubnetId: &n.subnets[0]}))
	c.refused(failure(c.ec2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: table(), SubnetId: &n.subnets[0]})), "Resource.AlreadyAssociated")
}

func TestZonesHaveIDs(t *testing.T) {
	c := fresh(t)
	zones := must(c.ec2.DescribeAvailabilityZones(ctx, &ec2.DescribeAvailabilityZonesInput{
		Filters: append(where("opt-in-status", "opt-in-not-required"), where("zone-id", "use1-az3")...),
	})).AvailabilityZones
	if len(zones) != 1 || *zones[0].ZoneName != "us-east-1e" {
		t.Errorf("got %+v, want us-east-1e", zones)
	}
}
