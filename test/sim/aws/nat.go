package aws

import (
	"slices"

	"davit.dev/davit/test/sim/aws/wire"
)

// natGateway is the life of a NAT gateway, which in moto is available at once and never frees
// its interface or address.
type natGateway struct {
	region, networkInterface, association string
	state                                 string
	failureCode, failureMessage           string
}

func (n *natGateway) gone() bool { return n == nil || n.state == "deleted" || n.state == "failed" }

func (c *Cloud) createNAT(q wire.Query) (*wire.Node, error) {
	subnet, err := c.get(subnets, q.Region, q.Params.Get("SubnetId"))
	if err != nil {
		return nil, err
	}
	nat := &natGateway{region: q.Region, state: "pending"}
	if q.Params.Get("ConnectivityType") != "private" {
		q.Params.Set("ConnectivityType", "public")
		if err := c.checkPublicNAT(q, nat, subnet.Get("vpcId")); err != nil {
			return nil, err
		}
	}
	root, err := c.moto.Query(q)
	if err != nil {
		return nil, err
	}
	created := root.At("natGateway")
	id := created.Get(natGateways.id)
	nat.networkInterface, nat.association = created.Find("networkInterfaceId").Get(), created.Find("associationId").Get()
	c.ec2.nats[id], c.ec2.natOfInterface[nat.networkInterface] = nat, id
	c.timeline.After(wire.Durations[q.Action], func() {
		switch {
		case nat.state != "pending":
		case nat.failureCode != "":
			c.endNAT(nat, "failed")
		default:
			nat.state = "available"
		}
	})
	return root.With(c.presentNAT(created)), nil
}

// checkPublicNAT dooms a gateway that AWS would accept and then let fail.
func (c *Cloud) checkPublicNAT(q wire.Query, nat *natGateway, vpc string) error {
	allocation := q.Params.Get("AllocationId")
	if allocation == "" {
		return refuse("MissingParameter", "AllocationId is required for a public NAT gateway")
	}
	address, err := c.get(addresses, q.Region, allocation)
	if err != nil {
		return err
	}
	attached, err := c.find(internetGateways, q.Region, "attachment.vpc-id", vpc)
	switch {
	case err != nil:
		return err
	case address.Get("associationId") != "":
		nat.failureCode, nat.failureMessage = "Resource.AlreadyAssociated", "Elastic IP address ["+allocation+"] is already associated"
	case len(attached) == 0:
		nat.failureCode, nat.failureMessage = "Gateway.NotAttached", "Network "+vpc+" has no Internet gateway attached"
	}
	if nat.failureCode != "" {
		q.Params.Del("AllocationId")
	}
	return nil
}

func (c *Cloud) deleteNAT(q wire.Query) (*wire.Node, error) {
	id := q.Params.Get(natGateways.param)
	nat := c.ec2.nats[id]
	if nat == nil || nat.region != q.Region {
		return nil, natGateways.notFound(id)
	}
	if !nat.gone() && nat.state != "deleting" {
		nat.state = "deleting"
		c.timeline.After(wire.Durations[q.Action], func() { c.endNAT(nat, "deleted") })
	}
	return wire.Branch(q.Action+"Response", wire.Leaf(natGateways.id, id)), nil
}

// endNAT frees what the gateway held. There is no caller to tell of a failure here;
// it would show as an address or a subnet still in use.
func (c *Cloud) endNAT(nat *natGateway, state string) {
	nat.state = state
	if nat.association != "" {
		_, _ = c.moto.Query(wire.NewQuery("ec2", nat.region, "DisassociateAddress", "AssociationId", nat.association))
	}
	_, _ = c.moto.Query(wire.NewQuery("ec2", nat.region, interfaces.remove, interfaces.param, nat.networkInterface))
	delete(c.ec2.natOfInterface, nat.networkInterface)
}

func (c *Cloud) presentNAT(item *wire.Node) *wire.Node {
	nat := c.ec2.nats[item.Get(natGateways.id)]
	item = item.With(wire.Leaf("state", nat.state), wire.Leaf("availabilityMode", "zonal"))
	if nat.state == "failed" {
		item = item.With(wire.Leaf("failureCode", nat.failureCode), wire.Leaf("failureMessage", nat.failureMessage))
	}
	if held := item.Items("natGatewayAddressSet"); len(held) == 1 {
		item = item.With(wire.Branch("natGatewayAddressSet", held[0].With(wire.Leaf("isPrimary", "true"), wire.Leaf("status", "succeeded"))))
	}
	return item
}

func (c *Cloud) presentInterface(item *wire.Node) *wire.Node {
	nat, ok := c.ec2.natOfInterface[item.Get(interfaces.id)]
	if !ok {
		return item
	}
	return item.With(wire.Leaf("status", "in-use"), wire.Leaf("interfaceType", "nat_gateway"), wire.Leaf("requesterManaged", "true"),
		wire.Leaf("description", "Interface for NAT Gateway "+nat), wire.Branch("groupSet"))
}

// presentRoutes shows a route to a gateway that is gone as a blackhole.
func (c *Cloud) presentRoutes(table *wire.Node) *wire.Node {
	routes := slices.Clone(table.Items("routeSet"))
	for i, route := range routes {
		if id := route.Get(natGateways.id); id != "" && c.ec2.nats[id].gone() {
			routes[i] = route.With(wire.Leaf("state", "blackhole"))
		}
	}
	return table.With(wire.Branch("routeSet", routes...))
}
