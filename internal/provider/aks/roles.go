package aks

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/mark"
)

// Azure's built-in roles, which have the same ids in every tenant.
const (
	roleNetwork      = "4d97b98b-1d4f-4787-a291-c67834d212e7"
	roleClusterUser  = "4abbcc35-e782-43d8-92c5-2d3f1bd2253f"
	roleClusterAdmin = "b1ff04bb-8a4e-4dc4-8eb5-8693973ce19b"
	roleAdmin        = "3498e952-d568-435e-9b2c-8d77e338d7f7"
	roleWriter       = "a7ffa36f-339b-4b5c-8bdf-e2c188b2c0eb"
	roleReader       = "7f6c6a51-bcf8-42ba-9220-52d62157d7db"
)

var roleNames = map[string]string{
	roleNetwork: "Network Contributor", roleClusterUser: "AKS Cluster User", roleClusterAdmin: "AKS RBAC Cluster Admin",
	roleAdmin: "AKS RBAC Admin", roleWriter: "AKS RBAC Writer", roleReader: "AKS RBAC Reader",
}

var grantRoles = map[v1alpha1.Role]string{v1alpha1.RoleAdmin: roleAdmin, v1alpha1.RoleEdit: roleWriter, v1alpha1.RoleView: roleReader}

// creatorKey makes whoever created the cluster its first admin, since it has no local account. The cluster's mark says who that was.
var creatorKey = engine.Key{Kind: kindGrant, Name: "creator"}

func (c *cluster) wantAssignments() []assignment {
	if !c.wanted {
		return nil
	}
	wanted := slices.Concat(c.wantNetworkRoles(), c.wantGrants())
	for _, account := range c.spec.AKS.ServiceAccounts {
		for _, role := range account.Roles {
			if !within(role.Scope, c.root()) {
				c.Graph.Refuse(fmt.Errorf("%s: %s lies outside subscription %s, where Davit would not find the role again; assign it yourself", accountKey(account), role.Scope, c.subscription))
			}
			name := accountKey(account).Name + ":" + mark.Hash(6, strings.ToLower(role.Role), strings.ToLower(role.Scope))
			wanted = append(wanted, assignment{
				key: engine.Key{Kind: kindAssignment, Name: name}, scope: role.Scope, role: strings.ToLower(role.Role), identity: accountKey(account),
			})
		}
	}
	return wanted
}

// wantNetworkRoles gives the control plane no more of a borrowed network than its subnets, unless it must link a private zone to it.
func (c *cluster) wantNetworkRoles() []assignment {
	role := func(name, scope string) assignment {
		return assignment{key: networkRoleKey(name), scope: scope, role: roleNetwork, identity: clusterIdentity, needs: []engine.Key{c.networkKey()}}
	}
	switch existing := c.spec.Network.Existing; {
	case c.adopted():
		return nil
	case existing == nil:
		return []assignment{role("network", c.networkRef().id)}
	case c.wantsPrivate():
		return []assignment{role("network", existing.ID)}
	}
	var roles []assignment
	for _, subnet := range c.subnets() {
		roles = append(roles, role("network:"+path.Base(subnet), subnet))
	}
	return roles
}

func networkRoleKey(name string) engine.Key { return engine.Key{Kind: kindAssignment, Name: name} }

// networkRoles is the keys of the assignments that nodes need, old and new.
func (c *cluster) networkRoles() []engine.Key {
	return slices.DeleteFunc(c.Graph.Keys(kindAssignment), func(key engine.Key) bool { return strings.Contains(key.Name, "/") })
}

func (c *cluster) wantGrants() []assignment {
	var wanted []assignment
	add := func(name, principal, role, scope string) {
		if key := (engine.Key{Kind: kindGrant, Name: name}); !slices.ContainsFunc(wanted, func(a assignment) bool { return a.key == key }) {
			wanted = append(wanted, assignment{key: key, scope: c.ref().id + scope, role: role, principal: principal, needs: []engine.Key{c.key()}})
		}
	}
	if creator := c.tags[tagCreator]; c.live == nil || creator != "" {
		add(creatorKey.Name, creator, roleClusterAdmin, "")
	}
	if len(c.spec.Access.Grants) > 0 && c.live != nil && !val(val(c.live.Properties.AADProfile).EnableAzureRBAC) {
		c.Graph.Refuse(fmt.Errorf("%s: access.grants needs Azure RBAC, which is off; turn it on with az aks update --enable-aad --enable-azure-rbac", c.key()))
	}
	for _, grant := range c.spec.Access.Grants {
		principal := strings.ToLower(grant.Principal)
		name := principal + ":" + string(grant.Role)
		// Without this role, the principal could not learn the API's address.
		add(principal+":kubeconfig", principal, roleClusterUser, "")
		switch {
		case len(grant.Namespaces) > 0:
			for _, namespace := range grant.Namespaces {
				add(name+":"+namespace, principal, grantRoles[grant.Role], "/namespaces/"+namespace)
			}
		case grant.Role == v1alpha1.RoleAdmin:
			add(name, principal, roleClusterAdmin, "")
		default:
			add(name, principal, grantRoles[grant.Role], "")
		}
	}
	return wanted
}
