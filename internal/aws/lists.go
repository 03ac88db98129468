package aws

import (
	"context"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/mark"
)

// lists holds one shared read for each type of resource.
type lists struct {
	vpcs      marked[types.Vpc]
	subnets   marked[types.Subnet]
	gateways  marked[types.InternetGateway]
	addresses marked[types.Address]
	nats      marked[types.NatGateway]
	tables    marked[types.RouteTable]
	templates marked[types.LaunchTemplate]
	// These serve self-managed clusters.
	groups      marked[types.SecurityGroup]
	instances   marked[types.Instance]
	hostedZones cloud.Shared[[]HostedZone]

	latest    cloud.Shared[map[string]types.LaunchTemplateVersion]
	roles     cloud.Shared[map[string][]iamtypes.Role]
	zones     cloud.Shared[[]types.AvailabilityZone]
	allVPCs   cloud.Shared[[]types.Vpc]
	balancers cloud.Shared[[]balancer]
}

// Found is a marked EC2 object.
type Found[T any] struct {
	Item T
	Tags map[string]string
}

// marked is the list of all of Davit's objects of one type, by cluster id.
type marked[T any] struct {
	shared cloud.Shared[map[string][]Found[T]]
}

func (m *marked[T]) init(list func(context.Context) ([]T, error), tags func(T) []types.Tag) {
	m.shared.Read = func(ctx context.Context) (map[string][]Found[T], error) {
		items, err := list(ctx)
		byCluster := map[string][]Found[T]{}
		for _, item := range items {
			found := Found[T]{item, TagMap(tags(item))}
			if id := found.Tags[mark.TagID]; id != "" {
				byCluster[id] = append(byCluster[id], found)
			}
		}
		return byCluster, err
	}
}

func (m *marked[T]) of(ctx context.Context, cluster string, since time.Time) ([]Found[T], error) {
	byCluster, err := m.shared.Get(ctx, since)
	return byCluster[cluster], err
}

// Filter is one condition of an EC2 list.
func Filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

// templatePage is the largest page of launch templates and of their versions.
const templatePage int32 = 200

func (a *Account) initLists() {
	l, ours := &a.lists, []types.Filter{Filter("tag-key", mark.TagID)}
	l.vpcs.init(func(ctx context.Context) ([]types.Vpc, error) { return a.vpcs(ctx, ours...) },
		func(v types.Vpc) []types.Tag { return v.Tags })
	l.subnets.init(func(ctx context.Context) ([]types.Subnet, error) { return a.subnets(ctx, ours...) },
		func(s types.Subnet) []types.Tag { return s.Tags })
	l.tables.init(func(ctx context.Context) ([]types.RouteTable, error) { return a.tables(ctx, ours...) },
		func(t types.RouteTable) []types.Tag { return t.Tags })
	l.gateways.init(func(ctx context.Context) ([]types.InternetGateway, error) {
		return All(ctx, ec2.NewDescribeInternetGatewaysPaginator(a.EC2, &ec2.DescribeInternetGatewaysInput{Filters: ours}),
			func(page *ec2.DescribeInternetGatewaysOutput) []types.InternetGateway { return page.InternetGateways })
	}, func(g types.InternetGateway) []types.Tag { return g.Tags })
	l.addresses.init(func(ctx context.Context) ([]types.Address, error) {
		out, err := a.EC2.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{Filters: ours})
		if err != nil {
			return nil, err
		}
		return out.Addresses, nil
	}, func(address types.Address) []types.Tag { return address.Tags })
	l.nats.init(func(ctx context.Context) ([]types.NatGateway, error) {
		return All(ctx, ec2.NewDescribeNatGatewaysPaginator(a.EC2, &ec2.DescribeNatGatewaysInput{Filter: ours}),
			func(page *ec2.DescribeNatGatewaysOutput) []types.NatGateway { return page.NatGateways })
	}, func(n types.NatGateway) []types.Tag { return n.Tags })
	l.templates.init(func(ctx context.Context) ([]types.LaunchTemplate, error) {
		return All(ctx, ec2.NewDescribeLaunchTemplatesPaginator(a.EC2, &ec2.DescribeLaunchTemplatesInput{Filters: ours, MaxResults: new(templatePage)}),
			func(page *ec2.DescribeLaunchTemplatesOutput) []types.LaunchTemplate { return page.LaunchTemplates })
	}, func(t types.LaunchTemplate) []types.Tag { return t.Tags })
	l.latest.Read = func(ctx context.Context) (map[string]types.LaunchTemplateVersion, error) {
		input := &ec2.DescribeLaunchTemplateVersionsInput{Versions: []string{"$Latest"}, MaxResults: new(templatePage)}
		versions, err := All(ctx, ec2.NewDescribeLaunchTemplateVersionsPaginator(a.EC2, input),
			func(page *ec2.DescribeLaunchTemplateVersionsOutput) []types.LaunchTemplateVersion {
				return page.LaunchTemplateVersions
			})
		byID := make(map[string]types.LaunchTemplateVersion, len(versions))
		for _, version := range versions {
			byID[sdk.ToString(version.LaunchTemplateId)] = version
		}
		return byID, err
	}
	l.zones.Read = func(ctx context.Context) ([]types.AvailabilityZone, error) {
		out, err := a.EC2.DescribeAvailabilityZones(ctx, &ec2.DescribeAvailabilityZonesInput{})
		if err != nil {
			return nil, err
		}
		return out.AvailabilityZones, nil
	}
	l.allVPCs.Read = func(ctx context.Context) ([]types.Vpc, error) { return a.vpcs(ctx) }
	l.groups.init(a.listSecurityGroups, func(g types.SecurityGroup) []types.Tag { return g.Tags })
	l.instances.init(a.listInstances, func(i types.Instance) []types.Tag { return i.Tags })
	l.hostedZones.Read = a.listHostedZones
	l.roles.Read = a.listRoles
	l.balancers.Read = a.listBalancers
}

func (a *Account) vpcs(ctx context.Context, filters ...types.Filter) ([]types.Vpc, error) {
	return All(ctx, ec2.NewDescribeVpcsPaginator(a.EC2, &ec2.DescribeVpcsInput{Filters: filters}),
		func(page *ec2.DescribeVpcsOutput) []types.Vpc { return page.Vpcs })
}

func (a *Account) subnets(ctx context.Context, filters ...types.Filter) ([]types.Subnet, error) {
	return All(ctx, ec2.NewDescribeSubnetsPaginator(a.EC2, &ec2.DescribeSubnetsInput{Filters: filters}),
		func(page *ec2.DescribeSubnetsOutput) []types.Subnet { return page.Subnets })
}

func (a *Account) tables(ctx context.Context, filters ...types.Filter) ([]types.RouteTable, error) {
	return All(ctx, ec2.NewDescribeRouteTablesPaginator(a.EC2, &ec2.DescribeRouteTablesInput{Filters: filters}),
		func(page *ec2.DescribeRouteTablesOutput) []types.RouteTable { return page.RouteTables })
}
