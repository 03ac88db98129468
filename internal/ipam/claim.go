package ipam

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
)

// Claim is one block that a cluster holds.
type Claim struct {
	// Handle names the claim in its store.
	Handle string
	Pool   string
	Block  netip.Prefix
	// Holder is the cluster's account and id.
	Holder string
}

// Store keeps claims in a pool's home.
type Store interface {
	// Claims lists the claims of all pools, from a read that started at or after since.
	Claims(ctx context.Context, since time.Time) ([]Claim, error)
	// Networks lists the ranges of all networks in sight, Davit's or not.
	Networks(ctx context.Context, since time.Time) ([]netip.Prefix, error)
	// Claim takes the block atomically, and returns the claim that now stands on it, whoever holds it.
	Claim(ctx context.Context, claim Claim) (Claim, error)
	// Release gives a block back. A claim that is already gone is no error.
	Release(ctx context.Context, claim Claim) error
}

// Key is the claim's place in a cluster's graph. Its id is the block.
var Key = engine.Key{Kind: "NetworkBlock", Name: "block"}

// Request is one cluster's interest in a pool.
type Request struct {
	// Home keeps the claims, and Here is the cluster's own scope.
	Home, Here Store
	Holder     string
	// Pool is nil when the cluster should hold no block.
	Pool *v1alpha1.NetworkPool
	// InUse is the range of the cluster's network, if that exists. No other block can be the cluster's.
	InUse netip.Prefix
	// Avoid is the cluster's other ranges.
	Avoid []netip.Prefix
	Since time.Time
	// Guard wraps each task, to sort the cloud's errors.
	Guard func(...engine.Task) []engine.Task
}

type claimed struct {
	pool  string
	claim Claim
}

func (c claimed) Fields() []engine.Field {
	return []engine.Field{engine.Text("network.pool", c.pool, engine.Fixed)}
}

// Add puts the cluster's claim into its graph. The network needs it, so it is taken first and released last.
func Add(ctx context.Context, g *engine.Graph, r Request) error {
	claims, err := r.Home.Claims(ctx, r.Since)
	if err != nil {
		return err
	}
	resource := engine.Resource[claimed]{
		Key: Key,
		Delete: func(live engine.Live[claimed]) []engine.Task {
			return r.Guard(func(ctx context.Context) error { return r.Home.Release(ctx, live.Value.claim) })
		},
	}
	slices.SortFunc(claims, func(a, b Claim) int { return a.Block.Addr().Compare(b.Block.Addr()) })
	for _, claim := range claims {
		if claim.Holder == r.Holder {
			live := engine.Live[claimed]{ID: claim.Block.String(), Value: claimed{claim.Pool, claim}}
			if claim.Block == r.InUse {
				resource.Live = slices.Insert(resource.Live, 0, live)
			} else {
				resource.Live = append(resource.Live, live)
			}
		}
	}
	if r.Pool != nil {
		resource.Want = &claimed{pool: r.Pool.Name}
		var taken []netip.Prefix
		if len(resource.Live) == 0 {
			if taken, err = r.taken(ctx, claims); err != nil {
				return err
			}
			if _, err := r.next(taken); err != nil {
				g.Refuse(err)
			}
		}
		resource.Create = func() []engine.Task { return r.Guard(r.take(g, taken)) }
	}
	engine.Add(g, resource)
	return nil
}

func (r Request) taken(ctx context.Context, claims []Claim) ([]netip.Prefix, error) {
	taken := slices.Clone(r.Avoid)
	for _, claim := range claims {
		taken = append(taken, claim.Block)
	}
	if r.InUse.IsValid() {
		return taken, nil
	}
	for _, store := range []Store{r.Home, r.Here} {
		networks, err := store.Networks(ctx, r.Since)
		if err != nil {
			return nil, err
		}
		taken = append(taken, networks...)
	}
	return taken, nil
}

func (r Request) next(taken []netip.Prefix) (netip.Prefix, error) {
	if r.InUse.IsValid() {
		if slices.ContainsFunc(taken, r.InUse.Overlaps) {
			return r.InUse, fmt.Errorf("the cluster's claim on %s is gone, and another cluster has taken that block; remove network.pool, or rebuild one of them", r.InUse)
		}
		return r.InUse, nil
	}
	within, err := netip.ParsePrefix(r.Pool.Spec.CIDR)
	if err != nil {
		return within, err
	}
	block, found := FirstFree(Blocks(within, int(r.Pool.Spec.PrefixLength)), taken)
	if !found {
		return block, fmt.Errorf("NetworkPool %s is full: every /%d of %s is claimed or overlaps a network; widen its cidr, or destroy a cluster",
			r.Pool.Name, r.Pool.Spec.PrefixLength, within)
	}
	return block, nil
}

// take tries the free blocks in order. Only the store's atomic claim decides, so a stale list costs a try and no more.
func (r Request) take(g *engine.Graph, taken []netip.Prefix) engine.Task {
	return func(ctx context.Context) error {
		for {
			block, err := r.next(taken)
			if err != nil {
				return err
			}
			claim, err := r.Home.Claim(ctx, Claim{Pool: r.Pool.Name, Block: block, Holder: r.Holder})
			if err != nil {
				return err
			}
			if claim.Holder == r.Holder {
				g.SetID(Key, block.String())
				return nil
			}
			taken = append(taken, block)
		}
	}
}
