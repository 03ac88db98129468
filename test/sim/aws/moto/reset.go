package moto

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/test/sim/aws/wire"
)

// inverse is the call that takes a write back.
type inverse struct {
	action string
	// same are the parameters that it shares with the write.
	same []string
	// param takes the text of the reply's element.
	param, element string
}

var inverses = map[string]inverse{
	"CreateVpc":                   {action: "DeleteVpc", param: "VpcId", element: "vpcId"},
	"CreateSubnet":                {action: "DeleteSubnet", param: "SubnetId", element: "subnetId"},
	"CreateInternetGateway":       {action: "DeleteInternetGateway", param: "InternetGatewayId", element: "internetGatewayId"},
	"AttachInternetGateway":       {action: "DetachInternetGateway", same: []string{"InternetGatewayId", "VpcId"}},
	"AllocateAddress":             {action: "ReleaseAddress", param: "AllocationId", element: "allocationId"},
	"CreateNatGateway":            {action: "DeleteNetworkInterface", param: "NetworkInterfaceId", element: "networkInterfaceId"},
	"CreateRouteTable":            {action: "DeleteRouteTable", param: "RouteTableId", element: "routeTableId"},
	"AssociateRouteTable":         {action: "DisassociateRouteTable", param: "AssociationId", element: "associationId"},
	"CreateSecurityGroup":         {action: "DeleteSecurityGroup", param: "GroupId", element: "groupId"},
	"CreateNetworkInterface":      {action: "DeleteNetworkInterface", param: "NetworkInterfaceId", element: "networkInterfaceId"},
	"CreateVolume":                {action: "DeleteVolume", param: "VolumeId", element: "volumeId"},
	"CreateLaunchTemplate":        {action: "DeleteLaunchTemplate", param: "LaunchTemplateId", element: "launchTemplateId"},
	"CreateRole":                  {action: "DeleteRole", same: []string{"RoleName"}},
	"AttachRolePolicy":            {action: "DetachRolePolicy", same: []string{"RoleName", "PolicyArn"}},
	"PutRolePolicy":               {action: "DeleteRolePolicy", same: []string{"RoleName", "PolicyName"}},
	"CreateUser":                  {action: "DeleteUser", same: []string{"UserName"}},
	"AttachUserPolicy":            {action: "DetachUserPolicy", same: []string{"UserName", "PolicyArn"}},
	"PutUserPolicy":               {action: "DeleteUserPolicy", same: []string{"UserName", "PolicyName"}},
	"CreateAccessKey":             {action: "DeleteAccessKey", same: []string{"UserName"}, param: "AccessKeyId", element: "AccessKeyId"},
	"CreatePolicy":                {action: "DeletePolicy", param: "PolicyArn", element: "Arn"},
	"CreateOpenIDConnectProvider": {action: "DeleteOpenIDConnectProvider", param: "OpenIDConnectProviderArn", element: "OpenIDConnectProviderArn"},
}

var (
	// inPlace matches the writes that leave nothing behind once the objects they name are gone.
	inPlace = regexp.MustCompile(`^(Delete|Detach|Disassociate|Release|Revoke|Authorize|Tag|Untag)|^(CreateRoute|ReplaceRoute|CreateLaunchTemplateVersion|AssociateVpcCidrBlock|Modify(VpcAttribute|SubnetAttribute|LaunchTemplate)|Update(AssumeRolePolicy|Role))$`)
	// preexisting matches the kinds of id that a new account already has, in its default VPC.
	preexisting = regexp.MustCompile(`^(vpc|subnet|sg|rtb|acl|ami|snap)-[0-9a-f]+$`)
)

// maxUndo is about where undoing, at 4 ms a call, stops being faster than moto's own reset.
const maxUndo = 400

// journal records how to undo the writes since the last reset. moto's own reset takes
// about two seconds, as it loads every managed policy twice.
type journal struct {
	undo       []wire.Query
	made       map[string]bool
	incomplete bool
}

func (j *journal) record(q wire.Query, reply *wire.Node) {
	for name, values := range q.Params {
		if !strings.Contains(name, ".") && preexisting.MatchString(values[0]) && !j.made[values[0]] {
			j.incomplete = true
		}
	}
	inverse, ok := inverses[q.Action]
	if !ok {
		j.incomplete = j.incomplete || !inPlace.MatchString(q.Action)
		return
	}
	undo := wire.NewQuery(q.Service, q.Region, inverse.action)
	for _, name := range inverse.same {
		undo.Params.Set(name, q.Params.Get(name))
	}
	if inverse.param != "" {
		id := reply.Find(inverse.element).Get()
		undo.Params.Set(inverse.param, id)
		if j.made == nil {
			j.made = map[string]bool{}
		}
		j.made[id] = true
	}
	j.undo = append(j.undo, undo)
}

// Reset removes everything that was made. No other call may run beside it.
// NAT gateways stay in moto, which cannot forget one; the front lists only those it knows.
func (s *Server) Reset() error {
	past := s.journal
	undone := !past.incomplete && len(past.undo) <= maxUndo && s.undo(past.undo)
	s.journal = journal{}
	s.dropCache()
	if undone {
		return nil
	}
	reply, err := s.send(http.MethodPost, "/moto-api/reset", "moto", "us-east-1", http.Header{}, nil)
	if err == nil && reply.Status != http.StatusOK {
		err = fmt.Errorf("reset moto: status %d", reply.Status)
	}
	return err
}

func (s *Server) undo(steps []wire.Query) bool {
	for _, step := range slices.Backward(steps) {
		_, err := s.Query(step)
		code := wire.Code(err)
		alreadyGone := strings.Contains(code, "NotFound") || code == "NoSuchEntity" || code == "Gateway.NotAttached"
		if err != nil && !alreadyGone {
			return false
		}
	}
	return true
}
