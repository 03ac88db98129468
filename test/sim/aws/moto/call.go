package moto

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"

	"davit.dev/davit/test/sim/aws/wire"
	"davit.dev/davit/test/sim/core"
)

// Versions has the API version of each service that speaks the EC2 or query protocol.
var Versions = map[string]string{
	"ec2":                    "2016-11-15",
	"iam":                    "2010-05-08",
	"sts":                    "2011-06-15",
	"elasticloadbalancing":   "2012-06-01",
	"elasticloadbalancingv2": "2015-12-01",
	"autoscaling":            "2011-01-01",
}

// maxCached bounds the memory that a long series of distinct reads can hold.
const maxCached = 20000

// Query returns the root of moto's reply, or its refusal as a *wire.Error.
// moto needs milliseconds for the smallest call, so reads are kept until a write could change them.
func (s *Server) Query(q wire.Query) (*wire.Node, error) {
	form := "Action=" + q.Action + "&Version=" + Versions[q.Service] + "&" + q.Params.Encode()
	scope, key := cacheScope(q.Service, q.Region), form
	write := wire.IsWrite(q.Action)
	// Instances change state as they are read, and each STS reply holds new credentials.
	cacheable := !write && q.Service != "sts" && !strings.HasPrefix(q.Action, "DescribeInstance")
	if root := s.cached(scope, key); root != nil {
		return root, nil
	}
	s.calling.Lock()
	defer s.calling.Unlock()
	if root := s.cached(scope, key); root != nil {
		return root, nil
	}

	root, err := s.query(q.Service, q.Region, form)
	if write && err == nil {
		s.journal.record(q, root)
	}
	s.caching.Lock()
	defer s.caching.Unlock()
	switch {
	case write:
		delete(s.cache, scope)
	case cacheable && err == nil:
		if s.cache[scope] == nil || len(s.cache[scope]) >= maxCached {
			s.cache[scope] = map[string]*wire.Node{}
		}
		s.cache[scope][key] = root
	}
	return root, err
}

// cacheScope groups the regional services, as load balancers and scaling groups write to EC2.
func cacheScope(service, region string) string {
	if service == "iam" {
		return service
	}
	return region
}

func (s *Server) cached(scope, key string) *wire.Node {
	s.caching.Lock()
	defer s.caching.Unlock()
	return s.cache[scope][key]
}

func (s *Server) query(service, region, form string) (*wire.Node, error) {
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	reply, err := s.send(http.MethodPost, "/", strings.TrimSuffix(service, "v2"), region, header, []byte(form))
	if err != nil {
		return nil, err
	}
	root, err := wire.Parse(reply.Body)
	switch refusal := root.Find("Error"); {
	case err == nil && reply.Status < http.StatusMultipleChoices:
		return root, nil
	case refusal.Get("Code") != "":
		return nil, &wire.Error{Status: reply.Status, Code: refusal.Get("Code"), Message: refusal.Get("Message")}
	}
	// 501, so that no client spends its retries on a call that moto cannot serve.
	action, _, _ := strings.Cut(form, "&")
	return nil, wire.Errorf(http.StatusNotImplemented, "NotImplemented", "moto cannot serve this %s call (%s): status %d", service, action, reply.Status)
}

// Forward passes on a request in any other protocol and returns moto's reply as it is.
func (s *Server) Forward(r *http.Request, body []byte, service, region string, write bool) (core.Reply, error) {
	s.calling.Lock()
	defer s.calling.Unlock()
	if write {
		s.journal.incomplete = true
		s.dropCache()
	}
	return s.send(r.Method, r.URL.RequestURI(), service, region, r.Header.Clone(), body)
}

func (s *Server) dropCache() {
	s.caching.Lock()
	defer s.caching.Unlock()
	clear(s.cache)
}

func (s *Server) send(method, uri, service, region string, header http.Header, body []byte) (core.Reply, error) {
	request, err := http.NewRequest(method, s.url+uri, bytes.NewReader(body))
	if err != nil {
		return core.Reply{}, err
	}
	request.Header = header
	// moto reads only the service and region from a signature.
	header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=front/20260101/"+region+"/"+service+"/aws4_request, SignedHeaders=host, Signature=0")
	header.Set("X-Moto-Account-Id", wire.Account)
	response, err := s.client.Do(request)
	if err != nil {
		return core.Reply{}, fmt.Errorf("call moto: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	reply := core.Reply{Status: response.StatusCode, Header: map[string]string{}}
	for name := range response.Header {
		if name == "Content-Type" || name == "Location" || strings.HasPrefix(name, "X-Amz") {
			reply.Header[name] = response.Header.Get(name)
		}
	}
	if reply.Body, err = io.ReadAll(response.Body); err != nil {
		return core.Reply{}, fmt.Errorf("read moto's reply: %w", err)
	}
	return reply, nil
}
