package google

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"google.golang.org/api/secretmanager/v1"
)

var secretID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,255}$`)

// secret never has a version: only its annotations are simulated.
type secret struct {
	secretmanager.Secret
	json json.RawMessage
}

func (s *secret) changed() json.RawMessage {
	s.Etag = `"` + newEtag() + `"`
	s.json = encode(s.Secret)
	return s.json
}

func (s *secret) check(etag string) *fault {
	if etag != "" && etag != s.Etag {
		return fail(http.StatusBadRequest, "FAILED_PRECONDITION", "The etag provided in the request does not match the resource's current etag.")
	}
	return nil
}

func (c *Cloud) routeSecrets() {
	const secrets = " secretmanager/v1/projects/{project}/secrets"
	c.route("GET"+secrets, named("secrets.list"), func(in call) (any, *fault) {
		var items []listed
		part := strings.TrimPrefix(in.query("filter"), "name:")
		for name, s := range in.secrets {
			if strings.Contains(name, part) {
				items = append(items, listed{name, s.json})
			}
		}
		page, next, refusal := in.page(items, "pageSize", 25, 25000)
		return joined("secrets", page, member("nextPageToken", next)), refusal
	})
	c.route("POST"+secrets, named("secrets.create"), call.createSecret)
	on := func(method, verb string, handle func(call, *secret) (any, *fault)) {
		c.route(method+secrets+"/{name}", named("secrets."+verb), func(in call) (any, *fault) {
			if s := in.secrets[in.arg("name")]; s != nil {
				return handle(in, s)
			}
			return nil, fail(http.StatusNotFound, "NOT_FOUND", "Secret [projects/%s/secrets/%s] not found.", projectNumber, in.arg("name"))
		})
	}
	on("GET", "get", func(_ call, s *secret) (any, *fault) { return s.json, nil })
	on("PATCH", "patch", func(in call, s *secret) (any, *fault) {
		var patch secretmanager.Secret
		if refusal := in.decode(&patch); refusal != nil {
			return nil, refusal
		} else if refusal := s.check(patch.Etag); refusal != nil {
			return nil, refusal
		}
		if strings.Contains(in.query("updateMask"), "annotations") {
			s.Annotations = patch.Annotations
		}
		return s.changed(), nil
	})
	on("DELETE", "delete", func(in call, s *secret) (any, *fault) {
		refusal := s.check(in.query("etag"))
		if refusal == nil {
			delete(in.secrets, in.arg("name"))
		}
		return struct{}{}, refusal
	})
}

func (c call) createSecret() (any, *fault) {
	s, name := &secret{}, c.query("secretId")
	switch refusal := c.decode(&s.Secret); {
	case refusal != nil:
		return nil, refusal
	case !secretID.MatchString(name) || s.Replication == nil:
		return nil, invalid("The secret needs a valid id and a replication policy.")
	case c.secrets[name] != nil:
		return nil, fail(http.StatusConflict, "ALREADY_EXISTS", "Secret [projects/%s/secrets/%s] already exists.", projectNumber, name)
	}
	s.Name, s.CreateTime, c.secrets[name] = "projects/"+projectNumber+"/secrets/"+name, now(), s
	return s.changed(), nil
}
