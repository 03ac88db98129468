package sim_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"davit.dev/davit/test/sim"
)

const accountRoot = "arn:aws:iam::" + sim.AWSAccount + ":root"

func (c client) whoAmI() string {
	return *must(c.sts.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})).Arn
}

func (c client) humanRole(name string) *string {
	return must(c.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: &name, Path: new("/teams/"), AssumeRolePolicyDocument: trust("AWS", accountRoot)})).Role.Arn
}

func TestCallersAreToldApart(t *testing.T) {
	c := fresh(t)
	user, arn := c.user("ada")
	c.equal("admin", c.whoAmI(), sim.AWSAdmin)
	c.equal("user", user.whoAmI(), *arn)
	session := "arn:aws:sts::" + sim.AWSAccount + ":assumed-role/platform/work"
	c.equal("role", c.assume(c.humanRole("platform")).whoAmI(), session)
	calls := simulator.Calls()
	c.equal("logged", []string{calls[len(calls)-1].Caller, calls[len(calls)-1].Action}, []string{session, "sts:GetCallerIdentity"})
	c.refused(failure(c.as(new("unknown"), new("unknown"), nil).iam.ListRoles(ctx, &iam.ListRolesInput{})), "InvalidClientTokenId")
}

func TestPoliciesAreEnforcedByActionName(t *testing.T) {
	s := newSite(t)
	user, _ := s.user("ada", "ec2:Describe*", "ec2:CreateVpc", "eks:CreateCluster")
	must(user.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{}))
	must(user.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.1.0.0/16")}))
	s.refused(failure(user.ec2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: s.vpc})), "UnauthorizedOperation", "ec2:DeleteVpc")
	s.refused(failure(user.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.1.0.0/16"), TagSpecifications: tagged("vpc", "a", "b")})), "UnauthorizedOperation", "ec2:CreateTags")
	s.refused(failure(user.iam.ListRoles(ctx, &iam.ListRolesInput{})), "AccessDenied", "iam:ListRoles")
	s.refused(failure(user.eks.ListClusters(ctx, &eks.ListClustersInput{})), "AccessDeniedException", "eks:ListClusters")
	s.refused(failure(user.eks.CreateCluster(ctx, s.clusterInput())), "AccessDeniedException", "iam:PassRole")

	must(s.iam.PutUserPolicy(ctx, &iam.PutUserPolicyInput{UserName: new("ada"), PolicyName: new("deny"), PolicyDocument: new(strings.Replace(*allow("ec2:DescribeVpcs"), "Allow", "Deny", 1))}))
	s.refused(failure(user.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{})), "UnauthorizedOperation")

	session := s.assume(s.humanRole("reader"))
	own := must(s.iam.CreatePolicy(ctx, &iam.CreatePolicyInput{PolicyName: new("own"), PolicyDocument: allow("eks:List*")})).Policy.Arn
	for _, policy := range []*string{own, new("arn:aws:iam::aws:policy/IAMReadOnlyAccess")} {
		must(s.iam.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: new("reader"), PolicyArn: policy}))
	}
	must(session.eks.ListClusters(ctx, &eks.ListClustersInput{}))
	must(session.iam.ListRoles(ctx, &iam.ListRolesInput{}))
	s.refused(failure(session.iam.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: new("node")})), "AccessDenied")
}

func TestAssumingARoleNeedsItsTrust(t *testing.T) {
	c := fresh(t)
	assume := func(caller client, role, externalID *string) error {
		return failure(caller.sts.AssumeRole(ctx, &sts.AssumeRoleInput{RoleArn: role, RoleSessionName: new("work"), ExternalId: externalID}))
	}
	user, arn := c.user("ada")
	c.refused(assume(user, c.humanRole("platform"), nil), "AccessDenied")
	c.refused(assume(c, c.role("node", "ec2"), nil), "AccessDenied")
	c.refused(assume(c, new("arn:aws:iam::"+sim.AWSAccount+":role/missing"), nil), "AccessDenied")

	document := strings.Replace(*trust("AWS", *arn), `"Effect"`, `"Condition":{"StringEquals":{"sts:ExternalId":"word"}},"Effect"`, 1)
	hers := must(c.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: new("hers"), AssumeRolePolicyDocument: &document})).Role.Arn
	c.refused(assume(user, hers, nil), "AccessDenied")
	c.equal("with the external id", assume(user, hers, new("word")), nil)
}

func TestListRolesGivesNoTagsAndEncodesPolicies(t *testing.T) {
	c := fresh(t)
	c.role("elsewhere", "ec2")
	document := trust("Service", "ec2.amazonaws.com")
	must(c.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: new("node"), Path: new("/davit/"), AssumeRolePolicyDocument: document, Tags: []iamtypes.Tag{{Key: new("a"), Value: new("b")}}}))
	roles := must(c.iam.ListRoles(ctx, &iam.ListRolesInput{PathPrefix: new("/davit/")})).Roles
	c.equal("roles and tags", []int{len(roles), len(roles[0].Tags)}, "[1 0]")
	c.equal("trust policy", *roles[0].AssumeRolePolicyDocument, url.QueryEscape(*document))
	c.equal("tags by GetRole", len(must(c.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: new("node")})).Role.Tags), 1)
	c.refused(failure(c.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: new(strings.Repeat("n", 65)), AssumeRolePolicyDocument: document})), "ValidationError")
}
