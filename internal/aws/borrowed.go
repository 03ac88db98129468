package aws

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"
)

// borrowed is a network that Davit only reads.
type borrowed struct {
	id string
	// subnets is by zone.
	subnets map[string][]string
}

// Borrowed reports whether something else manages the network.
func (n *Network) Borrowed() bool { return n.borrowed != nil }

func (n *Network) borrow(ctx context.Context, spec *NetworkSpec) error {
	if n.sketch != nil {
		n.sketchBorrowed(spec)
		return nil
	}
	id := spec.Existing.ID
	var vpcs []types.Vpc
	var subnets []types.Subnet
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { vpcs, err = n.Account.vpcs(ctx, Filter("vpc-id", id)); return })
	group.Go(func() (err error) { subnets, err = n.Account.subnets(ctx, Filter("vpc-id", id)); return })
	if err := group.Wait(); err != nil {
		return err
	}
	if len(vpcs) == 0 {
		return fmt.Errorf("spec.network.existing.id: there is no VPC %s in %s; check the id, the region and the account", id, n.Scope.Region)
	}
	n.borrowed = &borrowed{id, map[string][]string{}}
	n.cidr, _ = netip.ParsePrefix(sdk.ToString(vpcs[0].CidrBlock))
	n.Ranges = vpcRanges(vpcs[0])
	for _, wanted := range spec.Existing.Subnets {
		i := slices.IndexFunc(subnets, func(s types.Subnet) bool { return sdk.ToString(s.SubnetId) == wanted })
		switch {
		case i < 0:
			return fmt.Errorf("spec.network.existing.subnets: %s is not a subnet of %s; check the id", wanted, id)
		case slices.Contains(spec.Unusable, sdk.ToString(subnets[i].AvailabilityZoneId)):
			return fmt.Errorf("spec.network.existing.subnets: %s lies in a zone that cannot run a cluster; leave it out", wanted)
		}
		zone := sdk.ToString(subnets[i].AvailabilityZone)
		n.borrowed.subnets[zone] = append(n.borrowed.subnets[zone], wanted)
	}
	if n.Zones = slices.Sorted(maps.Keys(n.borrowed.subnets)); len(n.Zones) < 2 {
		return fmt.Errorf("spec.network.existing.subnets: all lie in %s; add one in another zone", n.Zones[0])
	}
	return nil
}

func vpcRanges(vpc types.Vpc) []netip.Prefix {
	ranges := Prefixes(sdk.ToString(vpc.CidrBlock))
	for _, association := range vpc.CidrBlockAssociationSet {
		state := association.CidrBlockState
		if state == nil || state.State == types.VpcCidrBlockStateCodeAssociated || state.State == types.VpcCidrBlockStateCodeAssociating {
			ranges = append(ranges, Prefixes(sdk.ToString(association.CidrBlock))...)
		}
	}
	return ranges
}
