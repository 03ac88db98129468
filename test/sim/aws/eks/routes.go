package eks

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"davit.dev/davit/test/sim/aws/wire"
)

// route is an operation of the API model. A path segment in braces names a field of its input.
type route struct {
	operation, method string
	path              []string
	serve             func(c call, body []byte, fields url.Values) ([]byte, error)
}

func newRoute[In, Out any](operation, pattern string, handle func(call, *In) (*Out, error)) route {
	method, path, _ := strings.Cut(pattern, " ")
	return route{operation, method, strings.Split(path, "/"), func(c call, body []byte, fields url.Values) ([]byte, error) {
		in := new(In)
		if err := decode(body, fields, in); err != nil {
			return nil, invalid("The request cannot be parsed: %v", err)
		}
		out, err := handle(c, in)
		if err != nil {
			return nil, err
		}
		return encode(out), nil
	}}
}

const (
	groupPath       = "/clusters/{ClusterName}/node-groups"
	addonPath       = "/clusters/{ClusterName}/addons"
	entryPath       = "/clusters/{ClusterName}/access-entries"
	providerPath    = "/clusters/{ClusterName}/identity-provider-configs"
	associationPath = "/clusters/{ClusterName}/pod-identity-associations"
)

var routes = []route{
	newRoute("CreateCluster", "POST /clusters", call.createCluster),
	newRoute("ListClusters", "GET /clusters", call.listClusters),
	newRoute("DescribeCluster", "GET /clusters/{Name}", call.describeCluster),
	newRoute("DeleteCluster", "DELETE /clusters/{Name}", call.deleteCluster),
	newRoute("UpdateClusterConfig", "POST /clusters/{Name}/update-config", call.updateClusterConfig),
	newRoute("UpdateClusterVersion", "POST /clusters/{Name}/updates", call.updateClusterVersion),
	newRoute("AssociateEncryptionConfig", "POST /clusters/{ClusterName}/encryption-config/associate", call.associateEncryption),
	newRoute("ListUpdates", "GET /clusters/{Name}/updates", call.listUpdates),
	newRoute("DescribeUpdate", "GET /clusters/{Name}/updates/{UpdateId}", call.describeUpdate),
	newRoute("DescribeClusterVersions", "GET /cluster-versions", call.describeClusterVersions),
	newRoute("ListFargateProfiles", "GET /clusters/{ClusterName}/fargate-profiles", call.listFargateProfiles),

	newRoute("CreateNodegroup", "POST "+groupPath, call.createNodegroup),
	newRoute("ListNodegroups", "GET "+groupPath, call.listNodegroups),
	newRoute("DescribeNodegroup", "GET "+groupPath+"/{NodegroupName}", call.describeNodegroup),
	newRoute("DeleteNodegroup", "DELETE "+groupPath+"/{NodegroupName}", call.deleteNodegroup),
	newRoute("UpdateNodegroupConfig", "POST "+groupPath+"/{NodegroupName}/update-config", call.updateNodegroupConfig),
	newRoute("UpdateNodegroupVersion", "POST "+groupPath+"/{NodegroupName}/update-version", call.updateNodegroupVersion),

	newRoute("CreateAddon", "POST "+addonPath, call.createAddon),
	newRoute("ListAddons", "GET "+addonPath, call.listAddons),
	newRoute("DescribeAddon", "GET "+addonPath+"/{AddonName}", call.describeAddon),
	newRoute("DeleteAddon", "DELETE "+addonPath+"/{AddonName}", call.deleteAddon),
	newRoute("UpdateAddon", "POST "+addonPath+"/{AddonName}/update", call.updateAddon),
	newRoute("DescribeAddonVersions", "GET /addons/supported-versions", call.describeAddonVersions),
	newRoute("DescribeAddonConfiguration", "GET /addons/configuration-schemas", call.describeAddonConfiguration),

	newRoute("CreateAccessEntry", "POST "+entryPath, call.createAccessEntry),
	newRoute("ListAccessEntries", "GET "+entryPath, call.listAccessEntries),
	newRoute("DescribeAccessEntry", "GET "+entryPath+"/{PrincipalArn}", call.describeAccessEntry),
	newRoute("UpdateAccessEntry", "POST "+entryPath+"/{PrincipalArn}", call.updateAccessEntry),
	newRoute("DeleteAccessEntry", "DELETE "+entryPath+"/{PrincipalArn}", call.deleteAccessEntry),
	newRoute("AssociateAccessPolicy", "POST "+entryPath+"/{PrincipalArn}/access-policies", call.associateAccessPolicy),
	newRoute("ListAssociatedAccessPolicies", "GET "+entryPath+"/{PrincipalArn}/access-policies", call.listAssociatedAccessPolicies),
	newRoute("DisassociateAccessPolicy", "DELETE "+entryPath+"/{PrincipalArn}/access-policies/{PolicyArn}", call.disassociateAccessPolicy),
	newRoute("ListAccessPolicies", "GET /access-policies", call.listAccessPolicies),

	newRoute("AssociateIdentityProviderConfig", "POST "+providerPath+"/associate", call.associateIdentityProvider),
	newRoute("DisassociateIdentityProviderConfig", "POST "+providerPath+"/disassociate", call.disassociateIdentityProvider),
	newRoute("DescribeIdentityProviderConfig", "POST "+providerPath+"/describe", call.describeIdentityProvider),
	newRoute("ListIdentityProviderConfigs", "GET "+providerPath, call.listIdentityProviders),

	newRoute("CreatePodIdentityAssociation", "POST "+associationPath, call.createAssociation),
	newRoute("ListPodIdentityAssociations", "GET "+associationPath, call.listAssociations),
	newRoute("DescribePodIdentityAssociation", "GET "+associationPath+"/{AssociationId}", call.describeAssociation),
	newRoute("UpdatePodIdentityAssociation", "POST "+associationPath+"/{AssociationId}", call.updateAssociation),
	newRoute("DeletePodIdentityAssociation", "DELETE "+associationPath+"/{AssociationId}", call.deleteAssociation),

	newRoute("TagResource", "POST /tags/{ResourceArn}", call.tagResource),
	newRoute("UntagResource", "DELETE /tags/{ResourceArn}", call.untagResource),
	newRoute("ListTagsForResource", "GET /tags/{ResourceArn}", call.listTags),
}

// match returns the input fields in the request's URL, if the request is for this route.
func (r route) match(method string, path []string, u *url.URL) (url.Values, bool) {
	if method != r.method || len(path) != len(r.path) {
		return nil, false
	}
	for i, segment := range r.path {
		if segment != path[i] && !strings.HasPrefix(segment, "{") {
			return nil, false
		}
	}
	fields := u.Query()
	for i, segment := range r.path {
		if strings.HasPrefix(segment, "{") {
			value, _ := url.PathUnescape(path[i]) // net/http has refused a malformed path.
			fields.Set(strings.Trim(segment, "{}"), value)
		}
	}
	return fields, true
}

// Request is a call that has been recognised but has not run.
type Request struct {
	Operation string
	// Implied are the permissions that it needs beyond its own.
	Implied []string
	// Run returns the body of the reply. The caller holds the timeline.
	Run func() ([]byte, error)
}

// common are the fields that mean the same in every operation that has them.
type common struct {
	ClientRequestToken                       string
	Tags                                     map[string]string
	RoleArn, NodeRole, ServiceAccountRoleArn string
	PodIdentityAssociations                  []struct{}
}

type replay struct {
	request string
	reply   []byte
}

// Parse recognises a request. It does not need the timeline.
func (s *Service) Parse(r *http.Request, body []byte, region string, caller wire.Caller) Request {
	path := strings.Split(r.URL.EscapedPath(), "/")
	for _, route := range routes {
		fields, ok := route.match(r.Method, path, r.URL)
		if !ok {
			continue
		}
		var given common
		if len(body) > 0 {
			_ = json.Unmarshal(body, &given) // The route reports a malformed body.
		}
		request := Request{Operation: route.operation}
		if len(given.Tags) > 0 && route.operation != "TagResource" {
			request.Implied = append(request.Implied, "eks:TagResource")
		}
		if given.RoleArn+given.NodeRole+given.ServiceAccountRoleArn != "" || len(given.PodIdentityAssociations) > 0 {
			request.Implied = append(request.Implied, "iam:PassRole")
		}
		request.Run = func() ([]byte, error) {
			if err := checkTags(given.Tags); err != nil {
				return nil, err
			}
			serve := func() ([]byte, error) { return route.serve(call{s, region, route.operation, caller}, body, fields) }
			if given.ClientRequestToken == "" || !wire.IsWrite(route.operation) {
				return serve()
			}
			return s.once(region+" "+route.operation+" "+given.ClientRequestToken, r.URL.Path+string(body), serve)
		}
		return request
	}
	return Request{Operation: "Unknown", Run: func() ([]byte, error) {
		return nil, wire.Errorf(http.StatusNotImplemented, "UnknownOperationException", "The simulator does not serve %s %s", r.Method, r.URL.Path)
	}}
}

// once answers a client token's every use with the first reply, whatever has happened since.
func (s *Service) once(token, request string, serve func() ([]byte, error)) ([]byte, error) {
	if first, ok := s.replays[token]; ok {
		if first.request != request {
			return nil, invalid("The client request token was used before with different parameters")
		}
		return first.reply, nil
	}
	reply, err := serve()
	if err == nil {
		s.replays[token] = replay{request, reply}
	}
	return reply, err
}
