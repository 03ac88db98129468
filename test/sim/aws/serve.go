package aws

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"davit.dev/davit/test/sim/aws/moto"
	"davit.dev/davit/test/sim/aws/wire"
	"davit.dev/davit/test/sim/core"
)

// request is a call in any protocol, ready to run.
type request struct {
	protocol  protocol
	service   string
	operation string
	implied   []string
	run       func() (core.Reply, error)
}

// scope is what a signature says about a request.
type scope struct{ key, region, service string }

func parseScope(credential string) (scope, bool) {
	parts := strings.Split(credential, "/")
	if len(parts) != 5 {
		return scope{}, false
	}
	return scope{key: parts[0], region: parts[2], service: parts[3]}, true
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	credential, _, _ = strings.Cut(credential, ",")
	signed, ok := parseScope(cmp.Or(credential, r.URL.Query().Get("X-Amz-Credential")))
	if !ok {
		queryProtocol.failure(wire.Errorf(http.StatusForbidden, "MissingAuthenticationToken", "Request is missing Authentication Token")).Send(w)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The client has gone.
	}
	key, known := c.credential(signed.key)
	req := c.parse(r, body, signed, key.caller)
	if !known {
		req.protocol.failure(req.protocol.unknownKey).Send(w)
		return
	}

	call := core.Call{
		Service: req.service, Operation: req.operation, Write: wire.IsWrite(req.operation),
		Region: signed.region, Caller: key.caller.ARN, Action: signed.service + ":" + req.operation, Implied: req.implied,
	}
	run := func() core.Reply { return c.run(req, call, key.caller) }
	if key.caller.Direct {
		run().Send(w)
		return
	}
	c.control.Serve(w, core.Exchange{
		Call:        call,
		Fingerprint: signed.region + r.Method + r.URL.RequestURI() + string(body),
		Run:         run,
		Refuse:      func(failure core.Failure) core.Reply { return req.protocol.refuse(failure, call) },
	})
}

func (c *Cloud) run(req request, call core.Call, caller wire.Caller) core.Reply {
	var reply core.Reply
	var err error
	lock := c.timeline.Read
	if call.Write {
		lock = c.timeline.Write
	}
	lock(func() {
		if err = c.authorize(req.protocol, call, caller); err != nil {
			return
		}
		if call.Write {
			c.regions[call.Region], c.written[call.Service] = true, true
		}
		reply, err = req.run()
	})
	if err != nil {
		return req.protocol.failure(err)
	}
	return reply
}

func (c *Cloud) parse(r *http.Request, body []byte, signed scope, caller wire.Caller) request {
	switch {
	case signed.service == "eks":
		call := c.eks.Parse(r, body, signed.region, caller)
		return request{protocol: jsonProtocol, service: "eks", operation: call.Operation, implied: call.Implied, run: func() (core.Reply, error) {
			body, err := call.Run()
			return core.Reply{Status: http.StatusOK, Header: map[string]string{"Content-Type": "application/json"}, Body: body}, err
		}}
	case signed.service == "route53":
		return c.parseRoute53(r, body)
	case moto.Versions[signed.service] != "":
		return c.parseQuery(r, body, signed, caller)
	}
	target := r.Header.Get("X-Amz-Target")
	operation := target[strings.LastIndex(target, ".")+1:]
	if target == "" {
		// Only a REST service's model could name the operation; the method still tells reads from writes.
		operation = r.Method[:1] + strings.ToLower(r.Method[1:]) + " " + r.URL.Path
	}
	return request{protocol: jsonProtocol, service: signed.service, operation: operation, run: func() (core.Reply, error) {
		return c.moto.Forward(r, body, signed.service, signed.region, wire.IsWrite(operation))
	}}
}

func (c *Cloud) parseQuery(r *http.Request, body []byte, signed scope, caller wire.Caller) request {
	params, malformed := url.ParseQuery(r.URL.RawQuery + "&" + string(body))
	q := wire.Query{Service: signed.service, Region: signed.region, Action: params.Get("Action"), Params: params, Caller: caller}
	if params.Get("Version") == moto.Versions[q.Service+"v2"] && params.Has("Version") {
		q.Service += "v2"
	}
	params.Del("Action")
	params.Del("Version")
	q.Drop("X-Amz-")

	req := request{protocol: queryProtocol, service: q.Service, operation: q.Action, implied: impliedActions(q)}
	if q.Service == "ec2" {
		req.protocol = ec2Protocol
	}
	req.run = func() (core.Reply, error) {
		if malformed != nil || q.Action == "" {
			return core.Reply{}, wire.Errorf(http.StatusBadRequest, "MalformedQueryString", "The request names no action or cannot be parsed")
		}
		root, err := c.query(q)
		if err != nil {
			return core.Reply{}, err
		}
		return xmlReply(http.StatusOK, root), nil
	}
	return req
}

// query serves the EC2 and query protocols. The caller holds the timeline.
func (c *Cloud) query(q wire.Query) (*wire.Node, error) {
	q = q.Clone()
	switch q.Service {
	case "ec2":
		return c.serveEC2(q)
	case "iam":
		return c.serveIAM(q)
	case "sts":
		return c.serveSTS(q)
	case "autoscaling":
		return c.serveScaling(q)
	case "elasticloadbalancingv2":
		return c.serveBalancers(q)
	}
	return c.paged(q, c.moto.Query)
}

func xmlReply(status int, root *wire.Node) core.Reply {
	return core.Reply{Status: status, Header: map[string]string{"Content-Type": "text/xml;charset=UTF-8"}, Body: root.Bytes()}
}

// protocol is how a family of services words its errors.
type protocol struct {
	render                             func(*wire.Error) core.Reply
	throttled, serverError, unknownKey *wire.Error
	deniedCode                         string
}

const invalidToken = "The security token included in the request is invalid."

var (
	ec2Protocol = protocol{
		render: func(e *wire.Error) core.Reply {
			return xmlReply(e.Status, wire.Branch("Response",
				wire.Branch("Errors", wire.Branch("Error", wire.Leaf("Code", e.Code), wire.Leaf("Message", e.Message))),
				wire.Leaf("RequestID", core.RandomHex(32))))
		},
		throttled:   &wire.Error{Status: http.StatusServiceUnavailable, Code: "RequestLimitExceeded", Message: "Request limit exceeded."},
		serverError: &wire.Error{Status: http.StatusInternalServerError, Code: "InternalError", Message: "An internal error has occurred"},
		unknownKey:  &wire.Error{Status: http.StatusUnauthorized, Code: "AuthFailure", Message: "AWS was not able to validate the provided access credentials"},
		deniedCode:  "UnauthorizedOperation",
	}
	queryProtocol = protocol{
		render: func(e *wire.Error) core.Reply {
			party := "Sender"
			if e.Status >= http.StatusInternalServerError {
				party = "Receiver"
			}
			return xmlReply(e.Status, wire.Branch("ErrorResponse",
				wire.Branch("Error", wire.Leaf("Type", party), wire.Leaf("Code", e.Code), wire.Leaf("Message", e.Message)),
				wire.Leaf("RequestId", core.RandomHex(32))))
		},
		throttled:   &wire.Error{Status: http.StatusBadRequest, Code: "Throttling", Message: "Rate exceeded"},
		serverError: &wire.Error{Status: http.StatusServiceUnavailable, Code: "ServiceUnavailable", Message: "The request has failed due to a temporary failure of the server."},
		unknownKey:  &wire.Error{Status: http.StatusForbidden, Code: "InvalidClientTokenId", Message: invalidToken},
		deniedCode:  "AccessDenied",
	}
	jsonProtocol = protocol{
		render: func(e *wire.Error) core.Reply {
			body, _ := json.Marshal(map[string]string{"message": e.Message}) // Strings always marshal.
			return core.Reply{Status: e.Status, Header: map[string]string{"Content-Type": "application/json", "X-Amzn-Errortype": e.Code}, Body: body}
		},
		throttled:   &wire.Error{Status: http.StatusTooManyRequests, Code: "ThrottlingException", Message: "Rate exceeded"},
		serverError: &wire.Error{Status: http.StatusInternalServerError, Code: "ServerException", Message: "An internal error has occurred"},
		unknownKey:  &wire.Error{Status: http.StatusForbidden, Code: "UnrecognizedClientException", Message: invalidToken},
		deniedCode:  "AccessDeniedException",
	}
)

func (p protocol) failure(err error) core.Reply {
	refusal, ok := errors.AsType[*wire.Error](err)
	if !ok {
		refusal = &wire.Error{Status: p.serverError.Status, Code: p.serverError.Code, Message: "simulator: " + err.Error()}
	}
	return p.render(refusal)
}

func (p protocol) denied(caller, action string) error {
	return wire.Errorf(http.StatusForbidden, p.deniedCode,
		"User: %s is not authorized to perform: %s because no identity-based policy allows the %[2]s action", caller, action)
}

func (p protocol) refuse(failure core.Failure, call core.Call) core.Reply {
	switch failure {
	case core.Denied:
		return p.failure(p.denied(call.Caller, call.Action))
	case core.Throttled:
		return p.failure(p.throttled)
	}
	return p.failure(p.serverError)
}
