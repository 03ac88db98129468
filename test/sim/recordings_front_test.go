package sim_test

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

func TestErrorsAgreeWithTheRecordings(t *testing.T) {
	files := recordings(t, "c7n-errors/*.json")
	c := fresh(t)
	n := c.network()
	must(c.ec2.CreateNetworkInterface(ctx, &ec2.CreateNetworkInterfaceInput{SubnetId: &n.subnets[0]}))
	ssh := &ec2.AuthorizeSecurityGroupIngressInput{GroupId: c.securityGroup(n, "ssh"), IpPermissions: []ec2types.IpPermission{
		{IpProtocol: new("tcp"), FromPort: new(int32(22)), ToPort: new(int32(22)), IpRanges: []ec2types.IpRange{{CidrIp: new("0.0.0.0/0")}}},
	}}
	must(c.ec2.AuthorizeSecurityGroupIngress(ctx, ssh))
	c.user("ada")
	must(c.iam.CreateGroup(ctx, &iam.CreateGroupInput{GroupName: new("team")}))
	must(c.iam.AddUserToGroup(ctx, &iam.AddUserToGroupInput{GroupName: new("team"), UserName: new("ada")}))

	provoked := map[string]error{
		"ec2.AuthorizeSecurityGroupIngress": failure(c.ec2.AuthorizeSecurityGroupIngress(ctx, ssh)),
		"ec2.DeleteInternetGateway":         failure(c.ec2.DeleteInternetGateway(ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: c.gateway(n)})),
		"ec2.DeleteSecurityGroup":           failure(c.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: new("sg-22992c53")})),
		"ec2.DeleteSubnet":                  failure(c.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &n.subnets[0]})),
		"ec2.DescribeSubnets":               failure(c.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: []string{"subnet-056d542a687f866ee"}})),
		"iam.DeleteGroup":                   failure(c.iam.DeleteGroup(ctx, &iam.DeleteGroupInput{GroupName: new("team")})),
	}
	for _, file := range files {
		recorded := loaded[struct {
			Status int `json:"status_code"`
			Data   struct{ Error struct{ Code string } }
		}](file)
		name, _, _ := strings.Cut(filepath.Base(file), "_")
		response, ok := errors.AsType[*smithyhttp.ResponseError](provoked[name])
		if !ok {
			t.Errorf("%s: got %v, want a refusal", name, provoked[name])
			continue
		}
		c.equal(name, []any{response.HTTPStatusCode(), code(response)}, []any{recorded.Status, recorded.Data.Error.Code})
	}
}

// missing returns the members of a recorded value that a served one lacks. The SDK's Go names are the
// recordings', and it reads an absent list as nil and an absent enum as "".
func missing(recorded, served any, path string) (paths []string) {
	switch recorded := recorded.(type) {
	case []any:
		if items, _ := served.([]any); len(recorded) > 0 && len(items) > 0 {
			return missing(recorded[0], items[0], path)
		} else if len(recorded) == 0 {
			return nil
		}
	case map[string]any:
		if members, ok := served.(map[string]any); ok {
			for name, member := range recorded {
				if name != "ResponseMetadata" {
					paths = append(paths, missing(member, members[name], path+"."+name)...)
				}
			}
			return paths
		}
		// Policy documents were decoded by the recording client.
		if text, _ := served.(string); strings.HasSuffix(path, "Document") && strings.HasPrefix(text, "%7B") {
			return nil
		}
	default:
		if served != nil && served != "" {
			return nil
		}
	}
	return []string{path}
}

// motoAlone are the recorded scenarios of operations that no provider uses and the front does not touch.
var motoAlone = []string{"peering", "vpn_gateways", "flow_logs", "vpc_endpoint", "simulate_principle"}

func TestEC2AndIAMAgreeWithTheRecordings(t *testing.T) {
	files := recordings(t, "localstack-*.json")
	c := fresh(t)
	replies := exerciseEC2(c)
	exerciseIAM(c, replies)
	for _, file := range files {
	scenarios:
		for scenario, recording := range loaded[map[string]struct {
			Content map[string]any `json:"recorded-content"`
		}](file) {
			for _, subject := range motoAlone {
				if strings.Contains(scenario, subject) {
					continue scenarios
				}
			}
			for name, recorded := range recording.Content {
				// Neither moto nor the front serves GetSecurityGroupsForVpc.
				if _, bareID := recorded.(string); bareID || strings.HasPrefix(name, "get_security_groups_for_vpc") {
					continue
				}
				served, ok := replies[strings.ReplaceAll(name, "-", "_")]
				if err, refused := served.(error); refused {
					c.equal(name, code(err), decoded[struct{ Error struct{ Code string } }](must(json.Marshal(recorded))).Error.Code)
				} else if !ok {
					t.Errorf("%s: no call matches %s", scenario, name)
				} else if paths := missing(recorded, decoded[any](must(json.Marshal(served))), name); len(paths) > 0 {
					t.Errorf("%s: the simulator omits %v", scenario, paths)
				}
			}
		}
	}
}

// exerciseEC2 returns replies and errors under the names that the recordings give them.
func exerciseEC2(c client) map[string]any {
	n := c.network()
	table := must(c.ec2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: n.vpc})).RouteTable.RouteTableId
	must(c.ec2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: table, SubnetId: &n.subnets[0]}))
	return map[string]any{
		"route_tables":          must(c.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{RouteTableIds: []string{*table}})).RouteTables,
		"availability_zones":    must(c.ec2.DescribeAvailabilityZones(ctx, &ec2.DescribeAvailabilityZonesInput{ZoneIds: []string{"use1-az1"}})),
		"create_vpc_response":   must(c.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.1.0.0/16"), TagSpecifications: tagged("vpc", "a", "b")})),
		"create_security_group": must(c.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: n.vpc, GroupName: new("g"), Description: new("g")})),
		"request_missing_size":  failure(c.ec2.CreateVolume(ctx, &ec2.CreateVolumeInput{AvailabilityZone: new(region + "a")})),
	}
}

func exerciseIAM(c client, replies map[string]any) {
	name, document := new("node"), trust("Service", "ec2.amazonaws.com")
	note := func(reply any, names ...string) {
		for _, name := range names {
			replies[name] = reply
		}
	}
	attach := func(arn string) (*iam.AttachRolePolicyOutput, error) {
		return c.iam.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: name, PolicyArn: &arn})
	}
	policy := must(c.iam.CreatePolicy(ctx, &iam.CreatePolicyInput{PolicyName: name, PolicyDocument: allow("ec2:*")}))
	note(policy, "create_policy_response")
	note(must(c.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: name, AssumeRolePolicyDocument: document, Description: name, Tags: []iamtypes.Tag{{Key: name, Value: name}}})),
		"created_role", "create_role_result", "create_role_response")
	note(failure(c.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: new("bad"), AssumeRolePolicyDocument: new("{")})), "invalid_json")
	note(must(c.iam.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{RoleName: name, PolicyDocument: document})), "updated_policy")
	note(must(c.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: name})), "get_role_result", "get_role_response")
	note(must(c.iam.ListRoles(ctx, &iam.ListRolesInput{})), "list_roles_result", "list_roles_response", "list_role_response")
	note(failure(attach("name")), "non_existent_malformed_policy_arn", "existing_policy_name_provided")
	note(failure(attach(*policy.Policy.Arn+"123")), "valid_arn_not_existent")
	note(must(attach(*policy.Policy.Arn)), "valid_policy_arn")
	must(c.iam.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: name, PolicyName: name, PolicyDocument: allow("ec2:*")}))
	note(must(c.iam.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: name, PolicyName: name})), "get_policy_response")
	c.role("passing", "ec2")
	note(must(c.iam.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: new("passing")})), "delete_role_response")
}
