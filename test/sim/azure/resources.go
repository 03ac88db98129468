package azure

import (
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strings"

	"davit.dev/davit/internal/ipam"
	"davit.dev/davit/test/sim/core"
)

// putGroup succeeds on a group that exists, whoever made it.
func (c *Cloud) putGroup(r request, old *object) (*object, *refusal) {
	location := r.body.Text("location")
	if _, known := regions[location]; !known {
		return nil, refuse(http.StatusBadRequest, "LocationNotAvailableForResourceGroup", "The provided location '%s' is not available for resource group.", location)
	}
	if old != nil && old.doc.Text("location") != location {
		return nil, refuse(http.StatusConflict, "InvalidResourceGroupLocation", "The resource group already exists in location '%s'.", old.doc.Text("location"))
	}
	return c.store(r.target, r.body.with(Doc{"properties": Doc{"provisioningState": "Succeeded"}})), nil
}

// putNetwork takes the subnets that are sent as all that there should be.
func (c *Cloud) putNetwork(r request, old *object) (*object, *refusal) {
	doc := Parse(`{"properties": {"privateEndpointVNetPolicies": "Disabled", "virtualNetworkPeerings": [], "enableDdosProtection": false}}`).with(r.body)
	subnets := doc.Docs("properties.subnets")
	for _, subnet := range subnets {
		if refused := checkPrefix(subnet, doc); refused != nil {
			return nil, refused
		}
	}
	var dropped []*object
	if old != nil {
		for _, live := range old.childrenOf(kindSubnet) {
			if !slices.ContainsFunc(subnets, func(s Doc) bool { return s.Text("name") == live.name }) {
				if refused := c.checkUnused(live); refused != nil {
					return nil, refused
				}
				dropped = append(dropped, live)
			}
		}
	}
	doc.Set("properties.subnets", nil)
	doc.Set("properties.resourceGuid", guid())
	network := c.store(r.target, doc)
	for _, subnet := range dropped {
		c.remove(subnet)
	}
	for _, subnet := range subnets {
		c.store(parseTarget(network.id+"/subnets/"+subnet.Text("name")), subnetDefaults.with(subnet))
	}
	return network, nil
}

var subnetDefaults = Parse(`{"properties": {"provisioningState": "Succeeded", "delegations": [], "privateEndpointNetworkPolicies": "Disabled", "privateLinkServiceNetworkPolicies": "Enabled"}}`)

func rangesOf(subnet Doc) []netip.Prefix {
	return ipam.Prefixes(append(subnet.Texts("properties.addressPrefixes"), subnet.Text("properties.addressPrefix"))...)
}

func checkPrefix(subnet, network Doc) *refusal {
	for _, prefix := range rangesOf(subnet) {
		if slices.ContainsFunc(ipam.Prefixes(network.Texts("properties.addressSpace.addressPrefixes")...), func(space netip.Prefix) bool {
			return space.Contains(prefix.Addr()) && space.Bits() <= prefix.Bits() && prefix.Bits() <= 29
		}) {
			return nil
		}
	}
	return refuse(http.StatusBadRequest, "NetcfgSubnetRangeOutsideVnet", "Subnet '%s' is not valid in its virtual network.", subnet.Text("name"))
}

func (c *Cloud) putSubnet(r request, _ *object) (*object, *refusal) {
	if refused := checkPrefix(r.body, c.at(r.parent).doc); refused != nil {
		return nil, refused
	}
	return c.store(r.target, subnetDefaults.with(r.body)), nil
}

// checkUnused refuses to delete a subnet, or its network, while a pool or an interface is in it.
func (c *Cloud) checkUnused(o *object) *refusal {
	if o.kind != kindNetwork && o.kind != kindSubnet {
		return nil
	}
	var used []string
	for _, pool := range c.byKind[kindPool] {
		used = append(used, pool.doc.Text("properties.vnetSubnetID"))
	}
	for _, nic := range c.byKind["microsoft.network/networkinterfaces"] {
		for _, address := range nic.doc.Docs("properties.ipConfigurations") {
			used = append(used, address.Text("properties.subnet.id"))
		}
	}
	if i := slices.IndexFunc(used, func(subnet string) bool { return within(subnet, o.id) }); i >= 0 {
		return refuse(http.StatusBadRequest, "InUseSubnetCannotBeDeleted", "Subnet %s is in use and cannot be deleted.", path.Base(used[i]))
	}
	return nil
}

// putNAT gives the network's 429, which is no throttling.
func (c *Cloud) putNAT(r request, _ *object) (*object, *refusal) {
	for _, address := range r.body.Docs("properties.publicIpAddresses") {
		if o := c.at(address.Text("id")); o != nil && o.running != nil {
			return nil, refuse(http.StatusTooManyRequests, "RetryableError", "A retryable error occurred.")
		}
	}
	return c.store(r.target, r.body.clone()), nil
}

func (c *Cloud) putIdentity(r request, old *object) (*object, *refusal) {
	doc := Doc{"tags": Doc{}}.with(r.body)
	if old != nil {
		doc["properties"] = old.doc["properties"]
	} else {
		doc["properties"] = Doc{"tenantId": Tenant, "principalId": guid(), "clientId": guid()}
		c.control.Created(core.Unusable, kindIdentity, doc.Text("properties.principalId"))
	}
	return c.store(r.target, doc), nil
}

// putAssignment does not look for a principal whose type is given, as the real error advises.
func (c *Cloud) putAssignment(r request, old *object) (*object, *refusal) {
	doc := r.body.with(Doc{"properties": Doc{"scope": r.parent}})
	principal := doc.Text("properties.principalId")
	known := strings.HasPrefix(principal, directoryPrefix)
	for _, identity := range c.byKind[kindIdentity] {
		known = known || identity.doc.Text("properties.principalId") == principal && !c.control.Lagging(core.Unusable, principal)
	}
	if !known && doc.Text("properties.principalType") == "" {
		return nil, refuse(http.StatusBadRequest, "PrincipalNotFound", "Principal %s does not exist in the directory.", principal)
	}
	for _, other := range c.byKind[kindAssignment] {
		alike := strings.EqualFold(other.parent, r.parent) && other.doc.Text("properties.principalId") == principal && roleOf(other.doc) == roleOf(doc)
		if alike && other != old {
			return nil, refuse(http.StatusConflict, "RoleAssignmentExists", "The role assignment already exists.")
		} else if !alike && other == old {
			return nil, refuse(http.StatusBadRequest, "RoleAssignmentUpdateNotPermitted", "The principal, role and scope cannot be updated.")
		}
	}
	doc.fallBack("properties.principalType", "ServicePrincipal")
	return c.store(r.target, doc), nil
}

func roleOf(assignment Doc) string {
	return strings.ToLower(path.Base(assignment.Text("properties.roleDefinitionId")))
}
