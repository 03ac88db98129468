package aws

import (
	"slices"
	"strings"
	"time"

	"davit.dev/davit/test/sim/aws/eks"
	"davit.dev/davit/test/sim/aws/wire"
)

// instanceFields maps the filters that apply to a node's instance to their place in it.
var instanceFields = map[string][]string{
	"instance-id": {"instanceId"}, "instance-type": {"instanceType"}, "instance-state-name": {"instanceState", "name"},
	"private-dns-name": {"privateDnsName"}, "private-ip-address": {"privateIpAddress"},
	"vpc-id": {"vpcId"}, "subnet-id": {"subnetId"}, "availability-zone": {"placement", "availabilityZone"},
}

// describeInstances adds the nodes of EKS and the marked machines to moto's instances.
func (c *Cloud) describeInstances(q wire.Query) (*wire.Node, error) {
	wanted := takeFilters(q.Clone(), func(filter) bool { return true })
	ids := q.List("InstanceId")
	left := slices.Clone(ids)
	var reservations []*wire.Node
	all := c.eks.Instances(q.Region)
	for _, m := range c.fleet.machines {
		if m.Region == q.Region && !c.unseen(q, m.ID) {
			all = append(all, m.Instance)
		}
	}
	for _, instance := range all {
		if len(ids) > 0 && !slices.Contains(ids, instance.ID) {
			continue
		}
		left = slices.DeleteFunc(left, func(id string) bool { return id == instance.ID })
		node := instanceNode(instance)
		if m := c.fleet.machine(instance.ID); m != nil {
			node = m.node()
		}
		if wanted.match(instance.Tags, func(name string) string { return node.Get(instanceFields[name]...) }) {
			reservations = append(reservations, wire.Branch("item", wire.Leaf("reservationId", "r"+strings.TrimPrefix(instance.ID, "i")),
				wire.Leaf("ownerId", wire.Account), wire.Branch("instancesSet", node.With(tagSet(instance.Tags).node()))))
		}
	}
	if len(ids) > 0 {
		q.Params.Del("MaxResults")
		q.SetList("InstanceId", left)
	}
	if len(ids) == 0 || len(left) > 0 {
		root, err := c.moto.Query(q)
		if err != nil {
			return nil, err
		}
		reservations = append(reservations, root.Items("reservationSet")...)
	}
	return wire.Branch(q.Action+"Response", wire.Branch("reservationSet", reservations...)), nil
}

func instanceNode(instance eks.Instance) *wire.Node {
	return wire.Branch("item",
		wire.Leaf("instanceId", instance.ID),
		wire.Leaf("instanceType", instance.Type),
		wire.Branch("instanceState", wire.Leaf("code", "16"), wire.Leaf("name", "running")),
		wire.Leaf("privateDnsName", instance.Name),
		wire.Leaf("privateIpAddress", instance.Address.String()),
		wire.Leaf("vpcId", instance.VPC),
		wire.Leaf("subnetId", instance.Subnet),
		wire.Branch("placement", wire.Leaf("availabilityZone", instance.Zone)),
		wire.Leaf("launchTime", instance.Launched.UTC().Format(time.RFC3339)))
}
