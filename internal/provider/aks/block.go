package aks

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"time"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/ipam"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
)

const (
	tagPool  = v1alpha1.MarkPrefix + "pool"
	tagBlock = v1alpha1.MarkPrefix + "block"
)

// blocks keeps each claim in a slot named after its block. It sorts its own errors, since the cluster may be on another cloud.
type blocks struct{ *session }

func (s *session) Blocks() ipam.Store { return blocks{s} }

// id stands in the place of a cluster's id, so that a region's claims come from the shared list as one group.
func (b blocks) id() string { return "blocks-" + b.region }

func (b blocks) slot(block netip.Prefix) slot {
	return slot{b.session, "davit-block-" + b.region + "-" + strings.ReplaceAll(block.String(), "/", "-")}
}

func claimOf(zone *plain) ipam.Claim {
	block, _ := netip.ParsePrefix(zone.Tags[tagBlock])
	return ipam.Claim{Handle: zone.ID, Pool: zone.Tags[tagPool], Block: block, Holder: zone.Tags[cloud.TagHolder]}
}

func (b blocks) Claims(ctx context.Context, since time.Time) ([]ipam.Claim, error) {
	zones, err := b.dnsZones.Get(ctx, since)
	if err != nil {
		return nil, err
	}
	var claims []ipam.Claim
	for _, zone := range zones.marked[b.id()] {
		claims = append(claims, claimOf(zone))
	}
	return claims, nil
}

func (b blocks) Networks(ctx context.Context, since time.Time) ([]netip.Prefix, error) {
	networks, err := b.networks.Get(ctx, since)
	if err != nil {
		return nil, err
	}
	var ranges []netip.Prefix
	for _, network := range networks.byID {
		ranges = append(ranges, ipam.Prefixes(network.Properties.AddressSpace.Prefixes...)...)
	}
	return ranges, nil
}

// Claim reads before it writes, so that it can be called again while the zone is being made.
func (b blocks) Claim(ctx context.Context, claim ipam.Claim) (ipam.Claim, error) {
	held := b.slot(claim.Block)
	zone, err := held.read(ctx)
	if zone == nil && err == nil {
		record := map[string]string{mark.TagID: b.id(), mark.TagFormat: mark.Format, tagBlock: claim.Block.String()}
		_, err = held.take(ctx, record, cloud.Merge(record, map[string]string{tagPool: claim.Pool, cloud.TagHolder: claim.Holder}))
		if err == nil || errors.Is(err, errTaken) {
			zone, err = held.read(ctx)
		}
	}
	switch {
	case err != nil:
		return claim, classify(err)
	case zone == nil:
		return claim, engine.RetryFor(10*time.Minute, "Azure to show the claim", errors.New("the claim on "+claim.Block.String()+" does not show; check resource group "+held.group))
	}
	return claimOf(zone), nil
}

func (b blocks) Release(ctx context.Context, claim ipam.Claim) error {
	held := b.slot(claim.Block)
	ours := func(tags map[string]string) bool { return tags[cloud.TagHolder] == claim.Holder }
	going, err := held.going(ctx)
	if err == nil && !going {
		err = held.free(ctx, ours)
	}
	if err != nil {
		return classify(err)
	}
	zone, err := find[plain](ctx, b.client, held.zoneRef())
	if zone != nil && ours(zone.Tags) {
		return engine.Wait("the claim to be deleted")
	}
	return classify(err)
}

// addBlock adds the network's claim on its range, if it has or wants one.
func (c *cluster) addBlock(ctx context.Context) error {
	if c.pool == nil || c.request.Goal == provider.Read {
		return nil
	}
	home, err := c.request.Home(ctx, c.pool.Spec.Home)
	if err != nil {
		return err
	}
	claim := ipam.Request{Home: home, Here: c.Blocks(), Holder: c.subscription + "/" + c.ID, InUse: rangeOf(c.network), Since: c.Since, Guard: guard}
	if c.wanted {
		claim.Pool = c.pool
		claim.Avoid = append(ipam.Prefixes(c.spec.Network.PodCIDR, c.spec.Network.ServiceCIDR), reservedRanges...)
	}
	return ipam.Add(ctx, c.Graph, claim)
}
