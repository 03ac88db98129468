package sim_test

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/test/sim"
)

const (
	invalidParameter = "InvalidParameterException"
	invalidRequest   = "InvalidRequestException"
	resourceInUse    = "ResourceInUseException"
	resourceNotFound = "ResourceNotFoundException"
)

func logs(kinds ...types.LogType) *types.Logging {
	return &types.Logging{ClusterLogging: []types.LogSetup{{Enabled: new(true), Types: kinds}}}
}

func TestAClusterGainsDefaultsAndASecurityGroup(t *testing.T) {
	s := newSite(t)
	input := s.clusterInput()
	input.Version, input.AccessConfig = nil, nil
	created := must(s.eks.CreateCluster(ctx, input)).Cluster
	s.equal("new", []any{created.Status, created.Endpoint}, "[CREATING <nil>]")
	k := s.cluster()
	vpc := k.ResourcesVpcConfig
	s.equal("defaults", []any{k.Status, *k.Version, k.AccessConfig.AuthenticationMode, vpc.EndpointPublicAccess, vpc.EndpointPrivateAccess, vpc.PublicAccessCidrs, *k.KubernetesNetworkConfig.ServiceIpv4Cidr},
		"[ACTIVE 1.34 CONFIG_MAP true false [0.0.0.0/0] 172.20.0.0/16]")
	s.refused(failure(s.eks.ListAccessEntries(ctx, &eks.ListAccessEntriesInput{ClusterName: prod})), invalidRequest)
	groups := must(s.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: where("tag:aws:eks:cluster-name", *prod)})).SecurityGroups
	s.equal("security group", *groups[0].GroupId, *vpc.ClusterSecurityGroupId)
	s.refused(failure(s.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: vpc.ClusterSecurityGroupId})), violation)
	s.refused(failure(s.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &s.subnets[0]})), violation)

	must(s.eks.DeleteCluster(ctx, &eks.DeleteClusterInput{Name: prod}))
	s.refused(failure(s.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: prod})), resourceNotFound)
	s.equal("left", inventoryKinds(), "[ec2:subnet ec2:subnet ec2:vpc iam:role iam:role]")
}

func TestCreateClusterChecksItsInput(t *testing.T) {
	s := newSite(t)
	try := func(change func(*eks.CreateClusterInput)) error {
		input := s.clusterInput()
		change(input)
		return failure(s.eks.CreateCluster(ctx, input))
	}
	subnets := func(second string) func(*eks.CreateClusterInput) {
		return func(in *eks.CreateClusterInput) { in.ResourcesVpcConfig.SubnetIds = []string{s.subnets[0], second} }
	}
	s.refused(try(subnets(s.subnet(s.vpc, "10.0.5.0/24", "e"))), "UnsupportedAvailabilityZoneException")
	for words, change := range map[string]func(*eks.CreateClusterInput){
		"two different AZs":    subnets(s.subnet(s.vpc, "10.0.6.0/24", "a")),
		"does not exist":       subnets("subnet-0123"),
		"same VPC":             subnets(s.client.network().subnets[1]),
		"could not be assumed": func(in *eks.CreateClusterInput) { in.RoleArn = s.nodeRole },
		"must match":           func(in *eks.CreateClusterInput) { in.Name = new("a.b") },
		"unsupported":          func(in *eks.CreateClusterInput) { in.Version = new("1.33.4") },
		"reserved prefix":      func(in *eks.CreateClusterInput) { in.Tags = map[string]string{"aws:x": "y"} },
		"both be false":        func(in *eks.CreateClusterInput) { in.ResourcesVpcConfig.EndpointPublicAccess = new(false) },
		"overlaps": func(in *eks.CreateClusterInput) {
			in.KubernetesNetworkConfig = &types.KubernetesNetworkConfigRequest{ServiceIpv4Cidr: new("10.0.128.0/20")}
		},
	} {
		s.refused(try(change), invalidParameter, words)
	}

	withToken := func(in *eks.CreateClusterInput) { in.ClientRequestToken = new("token") }
	s.equal("a call and its replay", []error{try(withToken), try(withToken)}, make([]error, 2))
	s.refused(failure(s.eks.CreateCluster(ctx, s.clusterInput())), resourceInUse)
}

func TestClusterUpdatesGoOneKindAndOneAtATime(t *testing.T) {
	s := withCluster(t)
	update := func(in eks.UpdateClusterConfigInput) (*eks.UpdateClusterConfigOutput, error) {
		in.Name = prod
		return s.eks.UpdateClusterConfig(ctx, &in)
	}
	status := func(id *string) types.UpdateStatus {
		return must(s.eks.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: prod, UpdateId: id})).Update.Status
	}
	private := &types.VpcConfigRequest{EndpointPrivateAccess: new(true)}
	s.refused(failure(update(eks.UpdateClusterConfigInput{Logging: logs("api"), ResourcesVpcConfig: private})), invalidParameter, "Only one type")
	s.refused(failure(update(eks.UpdateClusterConfigInput{AccessConfig: &types.UpdateAccessConfigRequest{AuthenticationMode: "CONFIG_MAP"}})), invalidParameter)
	s.refused(failure(update(eks.UpdateClusterConfigInput{ResourcesVpcConfig: &types.VpcConfigRequest{SubnetIds: []string{s.subnets[0], s.subnet(s.vpc, "10.0.7.0/24", "c")}}})), invalidParameter, "exact set")

	done := must(update(eks.UpdateClusterConfigInput{Logging: logs("api"), ClientRequestToken: new("token")})).Update
	s.equal("statuses", []any{done.Status, status(done.Id)}, "[InProgress Successful]")
	s.equal("replay", *must(update(eks.UpdateClusterConfigInput{Logging: logs("api"), ClientRequestToken: new("token")})).Update.Id, *done.Id)
	s.refused(failure(update(eks.UpdateClusterConfigInput{Logging: logs("api")})), invalidParameter, "already at the desired configuration")
	must(update(eks.UpdateClusterConfigInput{Logging: logs("audit")}))
	s.equal("logs", s.cluster().Logging.ClusterLogging[0].Types, "[api audit]")

	simulator.SetOptions(sim.Options{TimeScale: never})
	running := must(update(eks.UpdateClusterConfigInput{ResourcesVpcConfig: private})).Update.Id
	s.equal("while it runs", []any{status(running), s.cluster().Status, s.cluster().ResourcesVpcConfig.EndpointPrivateAccess}, "[InProgress UPDATING false]")
	s.refused(failure(update(eks.UpdateClusterConfigInput{Logging: logs("scheduler")})), resourceInUse, *running, "in progress")
	s.refused(failure(s.eks.DeleteCluster(ctx, &eks.DeleteClusterInput{Name: prod})), resourceInUse)
	must(s.eks.TagResource(ctx, &eks.TagResourceInput{ResourceArn: s.cluster().Arn, Tags: map[string]string{"a": "1", "b": "2"}}))
	must(s.eks.UntagResource(ctx, &eks.UntagResourceInput{ResourceArn: s.cluster().Arn, TagKeys: []string{"a"}}))
	s.equal("tags", s.cluster().Tags, "map[b:2]")
	s.equal("listed", slices.Contains(must(s.eks.ListUpdates(ctx, &eks.ListUpdatesInput{Name: prod})).UpdateIds, *running), true)
}

func TestTheControlPlaneMovesOneMinor(t *testing.T) {
	s := withCluster(t)
	move := func(version string) (*eks.UpdateClusterVersionOutput, error) {
		return s.eks.UpdateClusterVersion(ctx, &eks.UpdateClusterVersionInput{Name: prod, Version: &version})
	}
	for _, version := range []string{"1.32", "1.33", "1.35"} {
		s.refused(failure(move(version)), invalidParameter)
	}
	s.equal("up and back", []any{must(move("1.34")).Update.Type, must(move("1.33")).Update.Type}, "[VersionUpdate VersionRollback]")
	must(s.eks.CreateNodegroup(ctx, s.groupInput("general")))
	s.equal("out of band", simulator.EKS().Upgrade(region, *prod, "1.35"), nil)
	s.equal("versions", []string{*s.cluster().Version, *s.group("general").Version}, "[1.35 1.33]")
	offered := must(s.eks.DescribeClusterVersions(ctx, &eks.DescribeClusterVersionsInput{})).ClusterVersions
	s.equal("offered", []any{len(offered), *offered[0].ClusterVersion, *offered[len(offered)-1].ClusterVersion}, "[9 1.35 1.27]")
}

func TestDeletionWaitsForNodeGroupsAndProtection(t *testing.T) {
	s := withCluster(t)
	remove := func() error { return failure(s.eks.DeleteCluster(ctx, &eks.DeleteClusterInput{Name: prod})) }
	must(s.eks.CreateNodegroup(ctx, s.groupInput("general")))
	s.refused(remove(), resourceInUse)
	must(s.eks.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: prod, NodegroupName: new("general")}))
	must(s.eks.UpdateClusterConfig(ctx, &eks.UpdateClusterConfigInput{Name: prod, DeletionProtection: new(true)}))
	s.refused(remove(), invalidRequest, "deletion protection")
	must(s.eks.UpdateClusterConfig(ctx, &eks.UpdateClusterConfigInput{Name: prod, DeletionProtection: new(false)}))
	s.equal("unprotected", remove(), nil)
}

func TestNothingIsAddedToAClusterBeingCreated(t *testing.T) {
	s := newSite(t)
	simulator.SetOptions(sim.Options{TimeScale: never})
	must(s.eks.CreateCluster(ctx, s.clusterInput()))
	s.refused(failure(s.eks.CreateNodegroup(ctx, s.groupInput("general"))), invalidRequest)
	s.refused(failure(s.eks.CreateAddon(ctx, &eks.CreateAddonInput{ClusterName: prod, AddonName: new("coredns")})), invalidRequest)
}

//nolint:staticcheck // Resources is deprecated, but the recordings have it.
var encryption = []types.EncryptionConfig{{Resources: []string{"secrets"}, Provider: &types.Provider{KeyArn: new("arn:aws:kms:" + region + ":" + sim.AWSAccount + ":key/1")}}}

func TestEncryptionIsAssociatedOnce(t *testing.T) {
	s := withCluster(t)
	input := func() *eks.AssociateEncryptionConfigInput {
		return &eks.AssociateEncryptionConfigInput{ClusterName: prod, EncryptionConfig: encryption}
	}
	must(s.eks.AssociateEncryptionConfig(ctx, input()))
	s.equal("key", *s.cluster().EncryptionConfig[0].Provider.KeyArn, *encryption[0].Provider.KeyArn)
	s.refused(failure(s.eks.AssociateEncryptionConfig(ctx, input())), invalidParameter)
}

func TestAClusterHasOneIdentityProvider(t *testing.T) {
	s := withCluster(t)
	associate := func(name, issuer string) error {
		return failure(s.eks.AssociateIdentityProviderConfig(ctx, &eks.AssociateIdentityProviderConfigInput{ClusterName: prod,
			Oidc: &types.OidcIdentityProviderConfigRequest{IdentityProviderConfigName: &name, IssuerUrl: &issuer, ClientId: new("kubernetes")}}))
	}
	s.refused(associate("first", "http://id.example.com"), invalidParameter)
	s.equal("first", associate("first", "https://id.example.com"), nil)
	s.refused(associate("second", "https://id.example.com"), resourceInUse)
	listed := must(s.eks.ListIdentityProviderConfigs(ctx, &eks.ListIdentityProviderConfigsInput{ClusterName: prod})).IdentityProviderConfigs
	must(s.eks.DisassociateIdentityProviderConfig(ctx, &eks.DisassociateIdentityProviderConfigInput{ClusterName: prod, IdentityProviderConfig: &listed[0]}))
	s.equal("second", associate("second", "https://id.example.com"), nil)
}

func TestAccessEntries(t *testing.T) {
	s := withCluster(t)
	create := func(principal *string, groups ...string) error {
		return failure(s.eks.CreateAccessEntry(ctx, &eks.CreateAccessEntryInput{ClusterName: prod, PrincipalArn: principal, KubernetesGroups: groups}))
	}
	entries := func(policy *string) []string {
		return must(s.eks.ListAccessEntries(ctx, &eks.ListAccessEntriesInput{ClusterName: prod, AssociatedPolicyArn: policy})).AccessEntries
	}
	role := s.humanRole("platform")
	s.equal("the creator", entries(policyARN("ClusterAdmin")), []string{sim.AWSAdmin})
	s.refused(create(&sim.AWSAdmin), resourceInUse)
	s.refused(create(new(*role+"x")), invalidParameter, "invalid principal")
	s.refused(create(new(s.assume(role).whoAmI())), invalidParameter, "invalid principal")
	s.refused(create(role, "system:masters"), invalidParameter)
	s.equal("a role", create(role), nil)
	s.refused(failure(s.grant(role, "Missing")), resourceNotFound)
	must(s.grant(role, "View", "a"))
	must(s.grant(role, "View", "b"))
	policies := must(s.eks.ListAssociatedAccessPolicies(ctx, &eks.ListAssociatedAccessPoliciesInput{ClusterName: prod, PrincipalArn: role})).AssociatedAccessPolicies
	s.equal("a second scope replaces the first", []any{len(policies), policies[0].AccessScope.Namespaces}, "[1 [b]]")
	must(s.eks.DisassociateAccessPolicy(ctx, &eks.DisassociateAccessPolicyInput{ClusterName: prod, PrincipalArn: role, PolicyArn: policyARN("View")}))
	s.equal("viewers", entries(policyARN("View")), "[]")
	must(s.eks.DeleteAccessEntry(ctx, &eks.DeleteAccessEntryInput{ClusterName: prod, PrincipalArn: role}))

	must(s.eks.CreateNodegroup(ctx, s.groupInput("general")))
	s.equal("with nodes", entries(nil), []string{*s.nodeRole, sim.AWSAdmin})
	s.refused(failure(s.grant(s.nodeRole, "View")), invalidParameter)
	must(s.eks.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: prod, NodegroupName: new("general")}))
	s.equal("without", entries(nil), []string{sim.AWSAdmin})
}
