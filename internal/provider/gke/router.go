package gke

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/api/compute/v1"

	"davit.dev/davit/internal/engine"
)

var routerKey = engine.Key{Kind: "Router", Name: "nat"}

// router is a Cloud Router with the NAT through which private nodes reach the internet.
// Only the NAT's presence is Davit's, so its addresses and logging can be tuned.
type router struct{ nat bool }

func (r router) Fields() []engine.Field {
	return []engine.Field{engine.Bool("nat", r.nat, engine.InPlace)}
}

func (d *design) routerBody() *compute.Router {
	return &compute.Router{
		Name: d.networkName, Description: writeStamp(d.ID), Network: d.networkPath(),
		Nats: []*compute.RouterNat{{
			Name: d.networkName, NatIpAllocateOption: "AUTO_ONLY", SourceSubnetworkIpRangesToNat: "ALL_SUBNETWORKS_ALL_IP_RANGES",
			// The pods of a node would otherwise share 64 ports.
			EnableDynamicPortAllocation: true, ForceSendFields: []string{"EnableEndpointIndependentMapping"},
		}},
	}
}

func (c *cluster) addRouter(wanted bool) {
	resource := engine.Resource[router]{Key: routerKey, Needs: []engine.Key{c.networkKey()}}
	if wanted {
		resource.Want = &router{nat: true}
	}
	if c.router != nil {
		public := slices.ContainsFunc(c.router.Nats, func(nat *compute.RouterNat) bool { return nat.Type != "PRIVATE" })
		resource.Live = []engine.Live[router]{{ID: pathOf(c.router.SelfLink), Value: router{public}}}
	}
	resource.Create = func() []engine.Task {
		return guard(c.insert("router", func(ctx context.Context) (*compute.Operation, error) {
			return c.compute.Routers.Insert(c.project, c.region, c.routerBody()).Context(ctx).Do()
		}, func(ctx context.Context) (string, error) {
			live, err := c.compute.Routers.Get(c.project, c.region, c.networkName).Context(ctx).Do()
			return cmp.Or(live, &compute.Router{}).Description, err
		}))
	}
	resource.Update = func(engine.Live[router], engine.Diff) []engine.Task {
		return guard(c.computeTask("the NAT to be added", func(ctx context.Context) (*compute.Operation, error) {
			patch := &compute.Router{Nats: slices.Concat(c.router.Nats, c.routerBody().Nats)}
			return c.compute.Routers.Patch(c.project, c.region, c.networkName, patch).Context(ctx).Do()
		}))
	}
	resource.Delete = func(engine.Live[router]) []engine.Task {
		return guard(c.computeDelete("the router", func(ctx context.Context) (*compute.Operation, error) {
			return c.compute.Routers.Delete(c.project, c.region, c.networkName).Context(ctx).Do()
		}))
	}
	engine.Add(c.Graph, resource)
}
