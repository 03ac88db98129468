package eks

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/test/sim/aws/wire"
)

const (
	standardEntry      = "STANDARD"
	nodeEntry          = "EC2_LINUX"
	clusterAdminPolicy = "AmazonEKSClusterAdminPolicy"
)

var entryTypes = []string{standardEntry, nodeEntry, "EC2_WINDOWS", "FARGATE_LINUX", "EC2", "HYBRID_LINUX", "HYPERPOD_LINUX"}

// policyRoles maps each access policy to the Kubernetes ClusterRole with its permissions.
var policyRoles = map[string]string{
	clusterAdminPolicy:         "cluster-admin",
	"AmazonEKSAdminPolicy":     "admin",
	"AmazonEKSEditPolicy":      "edit",
	"AmazonEKSViewPolicy":      "view",
	"AmazonEKSAdminViewPolicy": adminViewRole,
}

const policyPrefix = "arn:aws:eks::aws:cluster-access-policy/"

func policyARN(name string) string { return policyPrefix + name }

type accessEntry struct {
	types.AccessEntry
	// principalID binds the entry to one life of its principal: a role that is remade needs a new entry.
	principalID  string
	madeForNodes bool
	policies     map[string]types.AssociatedAccessPolicy
}

func (c call) newAccessEntry(k *cluster, principal, principalID, entryType string) *accessEntry {
	kind, name, _ := wire.PrincipalName(principal)
	e := &accessEntry{
		AccessEntry: types.AccessEntry{
			ClusterName: k.Name, PrincipalArn: &principal, Type: &entryType, Username: new(defaultUsername(principal)), KubernetesGroups: []string{},
			AccessEntryArn: c.arn("access-entry/%s/%s/%s/%s/%s", *k.Name, kind, wire.Account, name, uuid()), CreatedAt: now(), ModifiedAt: now(), Tags: ownTags(nil),
		},
		principalID: principalID, policies: map[string]types.AssociatedAccessPolicy{},
	}
	if entryType != standardEntry {
		e.Username, e.KubernetesGroups = new("system:node:{{EC2PrivateDNSName}}"), []string{"system:nodes"}
	}
	k.entries[principal] = e
	return e
}

func defaultUsername(principal string) string {
	if kind, name, _ := wire.PrincipalName(principal); kind == "role" {
		return "arn:aws:sts::" + wire.Account + ":assumed-role/" + name + "/{{SessionName}}"
	}
	return principal
}

func (c call) clusterWithEntries(name *string) (*cluster, error) {
	k, err := c.cluster(name)
	if err == nil && k.AccessConfig.AuthenticationMode == types.AuthenticationModeConfigMap {
		return nil, invalidRequest("The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] to perform this operation.")
	}
	return k, err
}

func (c call) accessEntry(clusterName, principal *string) (*cluster, *accessEntry, error) {
	k, err := c.clusterWithEntries(clusterName)
	if err != nil {
		return nil, nil, err
	}
	e := k.entries[aws.ToString(principal)]
	if e == nil || c.unseen(e.AccessEntryArn) {
		return nil, nil, notFound("The specified principalArn could not be found. You can view your available access entries with 'list-access-entries'.")
	}
	return k, e, nil
}

func checkIdentity(entryType string, username *string, groups []string) error {
	if entryType != standardEntry && (username != nil || len(groups) > 0) {
		return invalid("An access entry of type %s cannot have a username or Kubernetes groups", entryType)
	}
	for _, prefix := range []string{"system:", "eks:", "aws:", "amazon:", "iam:"} {
		if strings.HasPrefix(aws.ToString(username), prefix) {
			return invalid("The username must not begin with %s", prefix)
		}
	}
	for _, group := range groups {
		if strings.HasPrefix(group, "system:") {
			return invalid("The kubernetes group name %s is invalid, it cannot start with system:", group)
		}
	}
	return nil
}

func (c call) createAccessEntry(in *api.CreateAccessEntryInput) (*api.CreateAccessEntryOutput, error) {
	_, notRunning := c.runningCluster(in.ClusterName)
	k, err := c.clusterWithEntries(in.ClusterName)
	principal, entryType := aws.ToString(in.PrincipalArn), cmp.Or(aws.ToString(in.Type), standardEntry)
	if err := cmp.Or(notRunning, err, checkIdentity(entryType, in.Username, in.KubernetesGroups)); err != nil {
		return nil, err
	}
	id, err := c.backend.PrincipalID(principal)
	switch {
	case err != nil:
		return nil, err
	case !slices.Contains(entryTypes, entryType):
		return nil, invalid("The type %s is not valid. Valid values are %v", entryType, entryTypes)
	case k.entries[principal] != nil:
		return nil, inUse("The specified access entry resource is already in use on this cluster.")
	case id == "" && !inOtherAccount(principal):
		return nil, invalid("The specified principalArn is invalid: invalid principal.")
	}
	e := c.newAccessEntry(k, principal, id, entryType)
	e.Username, e.Tags = cmp.Or(in.Username, e.Username), ownTags(in.Tags)
	e.KubernetesGroups = append(e.KubernetesGroups, in.KubernetesGroups...)
	c.created(e.AccessEntryArn)
	return &api.CreateAccessEntryOutput{AccessEntry: &e.AccessEntry}, nil
}

// inOtherAccount reports a well-formed user or role of an account that is not simulated, which is taken to exist.
func inOtherAccount(principal string) bool {
	parts := strings.SplitN(principal, ":", 6)
	if len(parts) != 6 || len(parts[4]) != len(wire.Account) || parts[4] == wire.Account {
		return false
	}
	parts[4] = wire.Account
	_, _, ok := wire.PrincipalName(strings.Join(parts, ":"))
	return ok
}

func (c call) describeAccessEntry(in *api.DescribeAccessEntryInput) (*api.DescribeAccessEntryOutput, error) {
	_, e, err := c.accessEntry(in.ClusterName, in.PrincipalArn)
	if err != nil {
		return nil, err
	}
	return &api.DescribeAccessEntryOutput{AccessEntry: &e.AccessEntry}, nil
}

func (c call) updateAccessEntry(in *api.UpdateAccessEntryInput) (*api.UpdateAccessEntryOutput, error) {
	_, e, err := c.accessEntry(in.ClusterName, in.PrincipalArn)
	if err != nil {
		return nil, err
	}
	if err := checkIdentity(*e.Type, in.Username, in.KubernetesGroups); err != nil {
		return nil, err
	}
	e.Username, e.ModifiedAt = cmp.Or(in.Username, e.Username), now()
	if *e.Type == standardEntry && in.KubernetesGroups != nil {
		e.KubernetesGroups = in.KubernetesGroups
	}
	return &api.UpdateAccessEntryOutput{AccessEntry: &e.AccessEntry}, nil
}

func (c call) deleteAccessEntry(in *api.DeleteAccessEntryInput) (*api.DeleteAccessEntryOutput, error) {
	k, e, err := c.accessEntry(in.ClusterName, in.PrincipalArn)
	if err == nil {
		delete(k.entries, *e.PrincipalArn)
	}
	return &api.DeleteAccessEntryOutput{}, err
}

func (c call) listAccessEntries(in *api.ListAccessEntriesInput) (*api.ListAccessEntriesOutput, error) {
	k, err := c.clusterWithEntries(in.ClusterName)
	if err != nil {
		return nil, err
	}
	entries := maps.Clone(k.entries)
	maps.DeleteFunc(entries, func(_ string, e *accessEntry) bool {
		return in.AssociatedPolicyArn != nil && e.policies[*in.AssociatedPolicyArn].PolicyArn == nil
	})
	found, next, err := pageNames(c, entries, func(e *accessEntry) *string { return e.AccessEntryArn }, in.NextToken, in.MaxResults)
	return &api.ListAccessEntriesOutput{AccessEntries: found, NextToken: next}, err
}

// associate adds a policy, or replaces the scope of one that is there.
func (e *accessEntry) associate(arn string, scope *types.AccessScope) *types.AssociatedAccessPolicy {
	scope.Namespaces = orEmpty(scope.Namespaces)
	policy := types.AssociatedAccessPolicy{PolicyArn: &arn, AccessScope: scope, AssociatedAt: cmp.Or(e.policies[arn].AssociatedAt, now()), ModifiedAt: now()}
	e.policies[arn] = policy
	return &policy
}

func (c call) associateAccessPolicy(in *api.AssociateAccessPolicyInput) (*api.AssociateAccessPolicyOutput, error) {
	_, e, err := c.accessEntry(in.ClusterName, in.PrincipalArn)
	name, prefixed := strings.CutPrefix(aws.ToString(in.PolicyArn), policyPrefix)
	scope := cmp.Or(in.AccessScope, &types.AccessScope{})
	switch {
	case err != nil:
		return nil, err
	case !prefixed || policyRoles[name] == "":
		return nil, notFound("The specified policyArn could not be found. You can view the available policies with 'list-access-policies'.")
	case *e.Type != standardEntry:
		return nil, invalid("This operation can only be performed on Access Entries with a type of \"STANDARD\".")
	case !slices.Contains(scope.Type.Values(), scope.Type) || (scope.Type == types.AccessScopeTypeNamespace) != (len(scope.Namespaces) > 0):
		return nil, invalid("The access scope must be of type cluster with no namespaces, or of type namespace with at least one.")
	}
	return &api.AssociateAccessPolicyOutput{ClusterName: e.ClusterName, PrincipalArn: e.PrincipalArn, AssociatedAccessPolicy: e.associate(*in.PolicyArn, scope)}, nil
}

func (c call) disassociateAccessPolicy(in *api.DisassociateAccessPolicyInput) (*api.DisassociateAccessPolicyOutput, error) {
	_, e, err := c.accessEntry(in.ClusterName, in.PrincipalArn)
	if err != nil {
		return nil, err
	}
	if _, ok := e.policies[*in.PolicyArn]; !ok {
		return nil, notFound("The specified policyArn is not associated with the access entry.")
	}
	delete(e.policies, *in.PolicyArn)
	return &api.DisassociateAccessPolicyOutput{}, nil
}

func (c call) listAssociatedAccessPolicies(in *api.ListAssociatedAccessPoliciesInput) (*api.ListAssociatedAccessPoliciesOutput, error) {
	_, e, err := c.accessEntry(in.ClusterName, in.PrincipalArn)
	if err != nil {
		return nil, err
	}
	found, next, err := page(c, slices.Collect(maps.Values(e.policies)), func(p types.AssociatedAccessPolicy) string { return *p.PolicyArn }, in.NextToken, in.MaxResults)
	return &api.ListAssociatedAccessPoliciesOutput{ClusterName: e.ClusterName, PrincipalArn: e.PrincipalArn, AssociatedAccessPolicies: found, NextToken: next}, err
}

func (c call) listAccessPolicies(in *api.ListAccessPoliciesInput) (*api.ListAccessPoliciesOutput, error) {
	var all []types.AccessPolicy
	for _, name := range names(policyRoles) {
		all = append(all, types.AccessPolicy{Name: &name, Arn: new(policyARN(name))})
	}
	found, next, err := page(c, all, func(p types.AccessPolicy) string { return *p.Name }, in.NextToken, in.MaxResults)
	return &api.ListAccessPoliciesOutput{AccessPolicies: found, NextToken: next}, err
}
