package eks

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

func TestNATGatewaysAndTheRangeForPods(t *testing.T) {
	a := account(t, "network: {cidr: 10.20.0.0/16, podCIDR: 100.64.0.0/16}, eks: {natGateways: perZone}")
	start := a.Inventory()
	writes := a.Writes(func() { a.Apply() })
	a.is(only(writes, "CreateAddon", "CreateNodegroup"), "[CreateAddon, CreateNodegroup]")
	settings, pods := *a.addon("vpc-cni").ConfigurationValues, 0
	a.Contains(settings, `"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG":"true"`)
	for _, subnet := range Call(a, a.EC2.DescribeSubnets, &ec2.DescribeSubnetsInput{Filters: Where("vpc-id", *a.VPC())}).Subnets {
		if strings.HasPrefix(*subnet.CidrBlock, "100.64.") {
			pods++
			a.Contains(settings, fmt.Sprintf(`%q:{"id":%q}`, *subnet.AvailabilityZone, *subnet.SubnetId))
			a.DefaultRoute(*subnet.SubnetId)
		}
	}
	a.is(pods, "2")

	gateways := func(want string) {
		t.Helper()
		routed := map[string]bool{}
		for _, subnet := range a.Group("general").Subnets {
			route, _ := a.DefaultRoute(subnet)
			routed[*route.NatGatewayId] = true
			a.is(route.State, "active")
		}
		census := a.Census()
		a.is([]int{len(routed), census["ec2:natgateway"], census["ec2:elastic-ip"]}, want)
	}
	gateways("[2, 2, 2]")
	a.set("network: null, eks: null, zones: null")
	a.Plans()
	a.set("eks: {natGateways: single}")
	a.Apply()
	gateways("[1, 1, 1]")

	t.Run("AChangeToAFixedFieldNeverReplacesTheCluster", func(t *testing.T) {
		for field, patch := range map[string]string{
			"network.podCIDR":     "network: {podCIDR: 100.65.0.0/16}",
			"network.serviceCIDR": "network: {serviceCIDR: 172.25.0.0/16}",
			"zones":               "zones: [eu-central-1a, eu-central-1c]",
		} {
			a.in(t).other(patch).Refuses(apply, field+" is fixed")
		}
	})
	a.Destroy(start)
}

func TestBorrowedNetworkIsNeverChangedOrDeleted(t *testing.T) {
	slow(t)
	a := account(t, "")
	vpc, subnets := a.network("prod")
	for _, tag := range [][2]string{{"kubernetes.io/cluster/prod", "shared"}, {"kubernetes.io/cluster/prod-2", "owned"}} {
		Call(a, a.EC2.CreateSecurityGroup, &ec2.CreateSecurityGroupInput{GroupName: &tag[1], Description: &tag[1], VpcId: &vpc, TagSpecifications: Tagged("security-group", tag[0], tag[1])})
	}
	start := a.Inventory()
	a.set("zones: null, tags: {team: payments}, network: {existing: {id: %s, subnets: [%s, %s]}}", vpc, subnets[1], subnets[0])
	a.Apply()
	a.is(a.VPC(), vpc)
	a.is(slices.Sorted(slices.Values(a.Group("general").Subnets)), "["+strings.Join(slices.Sorted(slices.Values(subnets)), ",")+"]")
	a.is(len(a.vpc().Tags), "1")
	a.other("network: null").Refuses(apply, "network.existing")
	a.Litter()
	a.Destroy(start)
}

func TestNetworkPool(t *testing.T) {
	a := account(t, "zones: null, network: {pool: corp}")
	a.Documents = `{apiVersion: davit.dev/v1alpha1, kind: NetworkPool, metadata: {name: corp},
		spec: {cidr: 10.48.0.0/14, prefixLength: 16, home: {provider: eks, region: eu-central-1}}}`
	// This takes 10.50.0.0/16 out of the pool's four blocks.
	a.network("foreign")
	start := a.Inventory()

	var members []*Account
	for i, region := range []string{"eu-central-1", "eu-central-1", "us-west-2"} {
		member := a.other("region: " + region)
		member.Cluster.Name = fmt.Sprint("member-", i)
		members = append(members, member)
	}
	var applies sync.WaitGroup
	for _, member := range members {
		applies.Go(func() {
			if result := member.Run(apply...); result.Code != 0 {
				t.Error(result)
			}
		})
	}
	applies.Wait()
	blocks := make([]string, len(members))
	for i, member := range members {
		member.Plans()
		blocks[i] = *member.vpc().CidrBlock
	}
	a.is(slices.Sorted(slices.Values(blocks)), "[10.48.0.0/16, 10.49.0.0/16, 10.51.0.0/16]")
	a.Refuses(apply, "NetworkPool corp is full")

	// The mark says where the claim is, so a destroy needs neither file.
	a.Davit().Expect(t, 0, "destroy", "eks", "member-2", "--region", "us-west-2", "--yes")
	members[0].Plans()
	a.Apply()
	a.is(a.vpc().CidrBlock, blocks[2])
	for _, member := range members[:2] {
		member.Expect(0, destroy...)
	}
	a.Plans()
	a.Destroy(start)
}
