package aws

import (
	"encoding/json"
	"net/http"
	"path"
	"strings"

	"davit.dev/davit/test/sim/aws/wire"
	"davit.dev/davit/test/sim/core"
)

// route53Operations names Route 53's calls by their method and by what their path is about.
var route53Operations = map[string]string{
	"GET hostedzone": "ListHostedZones", "POST hostedzone": "CreateHostedZone", "GET hostedzone/": "GetHostedZone", "DELETE hostedzone/": "DeleteHostedZone",
	"GET rrset": "ListResourceRecordSets", "POST rrset": "ChangeResourceRecordSets", "GET tags": "ListTagsForResource", "POST tags": "ChangeTagsForResource",
}

// parseRoute53 adds to moto that a caller's reference makes one zone only.
func (c *Cloud) parseRoute53(r *http.Request, body []byte) request {
	parts := strings.Split(strings.Trim(r.URL.Path, "/")+"///", "/")
	subject := parts[1]
	if parts[3] == "rrset" {
		subject = parts[3]
	} else if subject == "hostedzone" && parts[2] != "" {
		subject += "/"
	}
	operation := route53Operations[r.Method+" "+subject]
	if operation == "" {
		operation = title(strings.ToLower(r.Method)) + " " + r.URL.Path
	}
	return request{protocol: queryProtocol, service: "route53", operation: operation, run: func() (core.Reply, error) {
		if input, err := wire.Parse(body); err == nil && operation == "CreateHostedZone" {
			key := "route53 " + input.Get("CallerReference")
			if _, used := c.ec2.replays[key]; used {
				return core.Reply{}, wire.Errorf(http.StatusConflict, "HostedZoneAlreadyExists", "A hosted zone has already been created with the specified caller reference.")
			}
			c.ec2.replays[key] = replay{}
		}
		return c.moto.Forward(r, body, "route53", DefaultRegion, wire.IsWrite(operation))
	}}
}

func (s *census) forward(service, region, method, uri, target string) []byte {
	r, _ := http.NewRequest(method, uri, nil) // The paths are the simulator's own.
	var body []byte
	if target != "" {
		r.Header.Set("X-Amz-Target", target)
		r.Header.Set("Content-Type", "application/x-amz-json-1.1")
		body = []byte("{}")
	}
	reply, err := s.cloud.moto.Forward(r, body, service, region, false)
	if s.err == nil {
		s.err = err
	}
	return reply.Body
}

// countSelfManaged lists what self-managed clusters add. moto is asked only of the services that were written to,
// since loading one takes it seconds.
func (s *census) countSelfManaged() {
	c := s.cloud
	for _, g := range c.fleet.groups {
		s.add("autoscaling:group", g.region, g.name, g.name)
	}
	for region := range c.regions {
		if c.written["secretsmanager"] {
			var listed struct{ SecretList []struct{ ARN, Name string } }
			_ = json.Unmarshal(s.forward("secretsmanager", region, http.MethodPost, "/", "secretsmanager.ListSecrets"), &listed) // forward keeps the error.
			for _, secret := range listed.SecretList {
				s.add("secretsmanager:secret", region, secret.ARN, secret.Name)
			}
		}
	}
	if !c.written["route53"] {
		return
	}
	get := func(uri, list string) []*wire.Node {
		root, _ := wire.Parse(s.forward("route53", DefaultRegion, http.MethodGet, "/2013-04-01/hostedzone"+uri, ""))
		return root.Items(list)
	}
	for _, zone := range get("", "HostedZones") {
		id := path.Base(zone.Get("Id"))
		s.add("route53:zone", "", id, zone.Get("Name"))
		for _, set := range get("/"+id+"/rrset", "ResourceRecordSets") {
			s.add("route53:record", "", id+"/"+set.Get("Name")+"/"+set.Get("Type"), set.Get("Name"))
		}
	}
}
