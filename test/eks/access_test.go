package eks

import (
	"encoding/json"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"davit.dev/davit/test/sim"
)

// rights maps the name of each of a principal's access policies to its scope.
func (a *Account) rights(principal string) map[string]*types.AccessScope {
	scopes := map[string]*types.AccessScope{}
	for _, policy := range Call(a, a.EKS.ListAssociatedAccessPolicies, &eks.ListAssociatedAccessPoliciesInput{ClusterName: a.Name(), PrincipalArn: &principal}).AssociatedAccessPolicies {
		scopes[path.Base(*policy.PolicyArn)] = policy.AccessScope
	}
	return scopes
}

func (a *Account) groups(principal string) []string {
	return Call(a, a.EKS.DescribeAccessEntry, &eks.DescribeAccessEntryInput{ClusterName: a.Name(), PrincipalArn: &principal}).AccessEntry.KubernetesGroups
}

func (a *Account) addon(name string) *types.Addon {
	return Call(a, a.EKS.DescribeAddon, &eks.DescribeAddonInput{ClusterName: a.Name(), AddonName: &name}).Addon
}

func (a *Account) addons() []string {
	return Call(a, a.EKS.ListAddons, &eks.ListAddonsInput{ClusterName: a.Name()}).Addons
}

func (a *Account) associations() []types.PodIdentityAssociationSummary {
	return Call(a, a.EKS.ListPodIdentityAssociations, &eks.ListPodIdentityAssociationsInput{ClusterName: a.Name()}).Associations
}

func (a *Account) document(encoded *string) json.RawMessage {
	text, err := url.PathUnescape(*encoded)
	a.Check(err)
	return json.RawMessage(text)
}

func TestOwnedSetsLoseOnlyWhatDavitAdded(t *testing.T) {
	a := cluster(t, "")
	t.Run("Grants", func(t *testing.T) { grants(a.in(t)) })
	t.Run("Addons", func(t *testing.T) { addons(a.in(t)) })
	t.Run("NodePolicies", func(t *testing.T) { nodePolicies(a.in(t)) })
}

func grants(a *Account) {
	team, foreign := a.Role("team", `{"AWS": "*"}`), a.Role("foreign", `{"AWS": "*"}`)
	Call(a, a.EKS.CreateAccessEntry, &eks.CreateAccessEntryInput{ClusterName: a.Name(), PrincipalArn: &foreign, KubernetesGroups: []string{"theirs"}})
	a.set("access: {grants: [{principal: %q, role: edit, namespaces: [web, api], groups: [devs]}, {principal: %q, role: admin, groups: [ops]}]}", team, sim.AWSAdmin)
	a.Apply()
	a.is(a.rights(team), "{AmazonEKSEditPolicy: {Type: namespace, Namespaces: [api, web]}}")
	a.is([][]string{a.groups(team), a.groups(sim.AWSAdmin)}, "[[devs], [ops]]")

	a.set("access: {grants: [{principal: %q, role: view}]}", team)
	a.Apply()
	a.is(a.rights(team), "{AmazonEKSViewPolicy: {Type: cluster}, AmazonEKSEditPolicy: null}")
	a.is([][]string{a.groups(team), a.groups(sim.AWSAdmin)}, "[[], []]")
	a.is(a.rights(sim.AWSAdmin), "{AmazonEKSClusterAdminPolicy: {Type: cluster}}")

	a.set("access: null")
	a.applies("delete Grant/" + team)
	if entries := Call(a, a.EKS.ListAccessEntries, &eks.ListAccessEntriesInput{ClusterName: a.Name()}).AccessEntries; strings.Contains(strings.Join(entries, " "), team) {
		a.Errorf("%s still has its entry", team)
	}
	a.is(a.groups(foreign), "[theirs]")
}

func addons(a *Account) {
	Call(a, a.EKS.CreateAddon, &eks.CreateAddonInput{ClusterName: a.Name(), AddonName: new("snapshot-controller")})
	a.set("eks: {externalSNAT: true, addons: [{name: metrics-server, version: v0.7.2-eksbuild.1, settings: {replicas: 3}}]}")
	a.applies("create Addon/metrics-server", "create Addon/vpc-cni")
	a.is(a.addon("metrics-server"), `{AddonVersion: v0.7.2-eksbuild.1, ConfigurationValues: '{"replicas":3}'}`)
	a.Contains(*a.addon("vpc-cni").ConfigurationValues, `"AWS_VPC_K8S_CNI_EXTERNALSNAT":"true"`)

	a.set("eks: {externalSNAT: null, addons: [{name: metrics-server, version: v0.8.1-eksbuild.4}]}")
	a.applies("update Addon/metrics-server (version, settings)", "delete Addon/vpc-cni")
	a.is(a.addon("metrics-server"), `{AddonVersion: v0.8.1-eksbuild.4, ConfigurationValues: '{}'}`)
	a.set("eks: {addons: [{name: metrics-server}]}")
	a.Plans()

	a.set("eks: {addons: [{name: snapshot-controller}]}")
	a.Refuses(apply, "--adopt")
	a.set("eks: null")
	a.applies("delete Addon/metrics-server")
	a.is(a.addons(), "[snapshot-controller]")
}

func nodePolicies(a *Account) {
	const standard = "AmazonEC2ContainerRegistryReadOnly, AmazonEKSWorkerNodePolicy, AmazonEKS_CNI_Policy"
	role := *a.Group("general").NodeRole
	Call(a, a.IAM.AttachRolePolicy, &iam.AttachRolePolicyInput{RoleName: new(path.Base(role)), PolicyArn: new("arn:aws:iam::aws:policy/SecurityAudit")})
	a.set("eks: {nodePolicies: ['arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore']}")
	a.applies("update Role/nodes (policies)")
	a.is(a.policies(role), "["+standard+", AmazonSSMManagedInstanceCore, SecurityAudit]")
	a.set("eks: null")
	a.applies("update Role/nodes (policies)")
	a.is(a.policies(role), "["+standard+", SecurityAudit]")
}

func TestIdentitiesOfPodsAndUsers(t *testing.T) {
	a := cluster(t, "")
	t.Run("ServiceAccounts", func(t *testing.T) { serviceAccounts(a.in(t)) })
	t.Run("UserOIDC", func(t *testing.T) { userOIDC(a.in(t)) })
}

func serviceAccounts(a *Account) {
	before := a.Inventory()
	a.set(`eks: {serviceAccounts: [{namespace: apps, name: web, policies: ['arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess'],
		policy: {Version: "2012-10-17", Statement: [{Effect: Allow, Action: "sqs:SendMessage", Resource: "*"}]}}]}`)
	a.applies("create Addon/eks-pod-identity-agent", "create PodIdentity/apps/web", "create Role/apps/web")
	role := a.status().Outputs.Identities["apps/web"]
	name := new(path.Base(role))
	trust := func() json.RawMessage {
		return a.document(Call(a, a.IAM.GetRole, &iam.GetRoleInput{RoleName: name}).Role.AssumeRolePolicyDocument)
	}
	a.is(trust(), "{Statement: [{Principal: {Service: pods.eks.amazonaws.com}, Action: ['sts:AssumeRole', 'sts:TagSession']}]}")
	a.is(a.policies(role), "[AmazonS3ReadOnlyAccess]")
	a.is(a.document(Call(a, a.IAM.GetRolePolicy, &iam.GetRolePolicyInput{RoleName: name, PolicyName: new("davit")}).PolicyDocument), "{Statement: [{Action: 'sqs:SendMessage'}]}")
	a.is(Call(a, a.EKS.DescribePodIdentityAssociation, &eks.DescribePodIdentityAssociationInput{ClusterName: a.Name(), AssociationId: a.associations()[0].AssociationId}).Association,
		"{Namespace: apps, ServiceAccount: web, RoleArn: '"+role+"'}")

	a.set("eks: {serviceAccounts: [{namespace: apps, name: web, method: irsa}]}")
	a.Apply()
	outputs := a.status().Outputs
	issuer := strings.TrimPrefix(outputs.OIDCIssuer, "https://")
	a.is(trust(), "{Statement: [{Principal: {Federated: '"+outputs.OIDCProvider+"'}, Condition: {StringEquals: {'"+
		issuer+":sub': 'system:serviceaccount:apps:web', '"+issuer+":aud': sts.amazonaws.com}}}]}")
	a.is(Call(a, a.IAM.GetOpenIDConnectProvider, &iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: &outputs.OIDCProvider}).ClientIDList, "[sts.amazonaws.com]")
	a.is([]any{a.associations(), a.policies(role), Call(a, a.IAM.ListRolePolicies, &iam.ListRolePoliciesInput{RoleName: name}).PolicyNames}, "[[], [], []]")

	a.set("eks: null")
	a.Apply()
	a.SameInventory("with the service account removed", before)
}

func userOIDC(a *Account) {
	live := func() *types.OidcIdentityProviderConfig {
		listed := Call(a, a.EKS.ListIdentityProviderConfigs, &eks.ListIdentityProviderConfigsInput{ClusterName: a.Name()}).IdentityProviderConfigs
		if len(listed) == 0 {
			return nil
		}
		return Call(a, a.EKS.DescribeIdentityProviderConfig, &eks.DescribeIdentityProviderConfigInput{ClusterName: a.Name(), IdentityProviderConfig: &listed[0]}).IdentityProviderConfig.Oidc
	}
	a.set("access: {oidc: {issuerURL: 'https://login.example.com', clientID: kube, groupsClaim: groups, requiredClaims: {hd: example.com}}}")
	a.applies("create IdentityProvider/oidc")
	a.is(live(), "{IssuerUrl: 'https://login.example.com', ClientId: kube, GroupsClaim: groups, RequiredClaims: {hd: example.com}}")
	a.set("access: {oidc: {clientID: other, usernameClaim: email}}")
	a.applies("update IdentityProvider/oidc (oidc.clientID, oidc.usernameClaim)")
	a.is(live(), "{ClientId: other, UsernameClaim: email, Status: ACTIVE}")
	a.set("access: null")
	a.applies("delete IdentityProvider/oidc")
	a.is(live(), "null")
}
