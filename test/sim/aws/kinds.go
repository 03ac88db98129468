package aws

import (
	"net/http"
	"strings"

	"davit.dev/davit/test/sim/aws/wire"
)

// kind is a type of EC2 object whose tags, filters and visibility the front looks after.
type kind struct {
	// name is the resource type in tag specifications; prefix starts its ids.
	name, prefix             string
	create, describe, remove string
	// list is the element of the describe reply that holds the items, and id the element of an item.
	list, id string
	// param names one object, or several when numbered.
	param                string
	missingCode, missing string
	// paging is zero for a list that never pages.
	paging pager
}

var usualPaging = pager{least: 5, most: 1000}

var (
	vpcs = &kind{"vpc", "vpc-", "CreateVpc", "DescribeVpcs", "DeleteVpc", "vpcSet", "vpcId", "VpcId",
		"InvalidVpcID.NotFound", "The vpc ID '%s' does not exist", usualPaging}
	subnets = &kind{"subnet", "subnet-", "CreateSubnet", "DescribeSubnets", "DeleteSubnet", "subnetSet", "subnetId", "SubnetId",
		"InvalidSubnetID.NotFound", "The subnet ID '%s' does not exist", usualPaging}
	internetGateways = &kind{"internet-gateway", "igw-", "CreateInternetGateway", "DescribeInternetGateways", "DeleteInternetGateway", "internetGatewaySet", "internetGatewayId", "InternetGatewayId",
		"InvalidInternetGatewayID.NotFound", "The internetGateway ID '%s' does not exist", usualPaging}
	addresses = &kind{"elastic-ip", "eipalloc-", "AllocateAddress", "DescribeAddresses", "ReleaseAddress", "addressesSet", "allocationId", "AllocationId",
		"InvalidAllocationID.NotFound", "The allocation ID '%s' does not exist", pager{}}
	natGateways = &kind{"natgateway", "nat-", "CreateNatGateway", "DescribeNatGateways", "DeleteNatGateway", "natGatewaySet", "natGatewayId", "NatGatewayId",
		"NatGatewayNotFound", "NAT gateway %s was not found", usualPaging}
	routeTables = &kind{"route-table", "rtb-", "CreateRouteTable", "DescribeRouteTables", "DeleteRouteTable", "routeTableSet", "routeTableId", "RouteTableId",
		"InvalidRouteTableID.NotFound", "The routeTable ID '%s' does not exist", pager{least: 5, most: 100}}
	securityGroups = &kind{"security-group", "sg-", "CreateSecurityGroup", "DescribeSecurityGroups", "DeleteSecurityGroup", "securityGroupInfo", "groupId", "GroupId",
		"InvalidGroup.NotFound", "The security group '%s' does not exist", usualPaging}
	launchTemplates = &kind{"launch-template", "lt-", "CreateLaunchTemplate", "DescribeLaunchTemplates", "DeleteLaunchTemplate", "launchTemplates", "launchTemplateId", "LaunchTemplateId",
		"InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID %s, does not exist.", pager{least: 1, most: 200, usual: 200, motoLimit: unlimited}}
	interfaces = &kind{"network-interface", "eni-", "CreateNetworkInterface", "DescribeNetworkInterfaces", "DeleteNetworkInterface", "networkInterfaceSet", "networkInterfaceId", "NetworkInterfaceId",
		"InvalidNetworkInterfaceID.NotFound", "The networkInterface ID '%s' does not exist", usualPaging}
	volumes = &kind{"volume", "vol-", "CreateVolume", "DescribeVolumes", "DeleteVolume", "volumeSet", "volumeId", "VolumeId",
		"InvalidVolume.NotFound", "The volume '%s' does not exist.", usualPaging}

	kinds = []*kind{vpcs, subnets, internetGateways, addresses, natGateways, routeTables, securityGroups, launchTemplates, interfaces, volumes}
)

func findKind(match func(*kind) bool) *kind {
	for _, k := range kinds {
		if match(k) {
			return k
		}
	}
	return nil
}

func kindDescribedBy(action string) *kind {
	return findKind(func(k *kind) bool { return k.describe == action })
}

func kindOfID(id string) *kind {
	return findKind(func(k *kind) bool { return strings.HasPrefix(id, k.prefix) })
}

func (k *kind) notFound(id string) error {
	return wire.Errorf(http.StatusBadRequest, k.missingCode, k.missing, id)
}
