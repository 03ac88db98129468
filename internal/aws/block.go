package aws

import (
	"context"
	"net/netip"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/ipam"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
)

const (
	// claimsID stands in the place of a cluster's id, so that all claims come from the shared list as one group.
	claimsID = "blocks"
	tagBlock = v1alpha1.MarkPrefix + "block"
)

// blocks keeps each claim as a launch template named after its block.
type blocks struct{ *Account }

// Blocks is where the claims of pools at home in this account and region are kept.
func (a *Account) Blocks() ipam.Store { return blocks{a} }

func claimOf(found Found[types.LaunchTemplate]) ipam.Claim {
	block, _ := netip.ParsePrefix(found.Tags[tagBlock])
	return ipam.Claim{Handle: *found.Item.LaunchTemplateId, Pool: found.Tags[tagPool], Block: block, Holder: found.Tags[cloud.TagHolder]}
}

func (b blocks) Claims(ctx context.Context, since time.Time) ([]ipam.Claim, error) {
	found, err := b.lists.templates.of(ctx, claimsID, since)
	claims := make([]ipam.Claim, len(found))
	for i, f := range found {
		claims[i] = claimOf(f)
	}
	return claims, Explain(err)
}

func (b blocks) Networks(ctx context.Context, since time.Time) ([]netip.Prefix, error) {
	vpcs, err := b.lists.allVPCs.Get(ctx, since)
	var ranges []netip.Prefix
	for _, vpc := range vpcs {
		ranges = append(ranges, vpcRanges(vpc)...)
	}
	return ranges, Explain(err)
}

func (b blocks) Claim(ctx context.Context, claim ipam.Claim) (ipam.Claim, error) {
	name := "davit-block-" + claim.Block.String()
	id, refusal := b.createToken(ctx, name, map[string]string{
		mark.TagID: claimsID, mark.TagFormat: mark.Format, tagPool: claim.Pool, tagBlock: claim.Block.String(), cloud.TagHolder: claim.Holder,
	})
	if !Is(refusal, templateExists) {
		claim.Handle = id
		return claim, refusal
	}
	found, err := b.templateNamed(ctx, name)
	if err != nil {
		return claim, err
	} else if found == nil {
		return claim, Unseen(refusal)
	}
	return claimOf(*found), nil
}

func (b blocks) Release(ctx context.Context, claim ipam.Claim) error {
	return b.DeleteTemplate(ctx, claim.Handle)
}

// addBlock adds the network's claim on its range, if it has or wants one.
func (n *Network) addBlock(ctx context.Context, spec *NetworkSpec, request provider.Request) error {
	pool := cloud.PoolOf(request, n.pool)
	if pool == nil || n.sketch != nil || request.Goal == provider.Read {
		return nil
	}
	home, err := request.Home(ctx, pool.Spec.Home)
	if err != nil {
		return err
	}
	who, err := n.CallerSince(ctx, n.Since)
	if err != nil {
		return err
	}
	claim := ipam.Request{Home: home, Here: n.Blocks(), Holder: who.Account + "/" + n.ID, InUse: n.cidr, Since: n.Since, Guard: Guard}
	if spec != nil {
		claim.Pool, claim.Avoid = pool, spec.taken()
	}
	return ipam.Add(ctx, n.Graph, claim)
}
