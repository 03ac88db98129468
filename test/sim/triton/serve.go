package triton

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"davit.dev/davit/test/sim/core"
)

const (
	maxBody   = 100_000
	clockSkew = 300 * time.Second
	// door is the remote address of a request that Door makes, which no connection can have.
	door = "door"
)

// call is a request with its parameters from the query and the body.
type call struct {
	*http.Request
	params map[string]any
	header map[string]string
}

func (r call) text(key string) string {
	if value, ok := r.params[key]; ok {
		return fmt.Sprint(value)
	}
	return ""
}

// handler returns a refusal, a status with no body, a reply, or any other value for a 200.
type handler func(call) any

type refusal struct {
	status        int
	code, message string
}

type reply struct {
	status int
	body   any
}

func invalid(format string, args ...any) refusal {
	return refusal{http.StatusConflict, "InvalidArgument", fmt.Sprintf(format, args...)}
}

// duplicate is how the services behind CloudAPI refuse a value that is in use.
func duplicate(field, message string) reply {
	return reply{http.StatusConflict, map[string]any{
		"code": "ValidationFailed", "message": "Invalid parameters", "errors": []map[string]string{{"field": field, "code": "Duplicate", "message": message}},
	}}
}

func encode(result any, header map[string]string) core.Reply {
	out := reply{http.StatusOK, result}
	switch result := result.(type) {
	case int:
		return core.Reply{Status: result}
	case refusal:
		out = reply{result.status, map[string]string{"code": result.code, "message": result.message}}
	case reply:
		out = result
	}
	body, _ := json.Marshal(out.body) // Handlers return only plain data.
	header["Content-Type"], header["Api-Version"], header["Triton-Datacenter-Name"] = "application/json", "9.20.0", Datacenter
	return core.Reply{Status: out.status, Header: header, Body: body}
}

var failures = map[core.Failure]refusal{
	core.Denied:      {http.StatusForbidden, "NotAuthorized", "You do not have permission to access this resource"},
	core.Throttled:   {http.StatusTooManyRequests, "TooManyRequests", "You have exceeded your request rate"},
	core.ServerError: {http.StatusInternalServerError, "InternalError", "Internal error"},
}

func (c *Cloud) routes() http.Handler {
	mux := http.NewServeMux()
	route := func(operation, pattern string, h handler) {
		method, path, _ := strings.Cut(pattern+" ", " ")
		mux.HandleFunc(method+" /{login}"+strings.TrimSpace(path), func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, operation, h) })
	}
	c.routeCatalog(route)
	c.routeMachines(route)
	c.routeRules(route)
	c.routeVLANs(route)
	return mux
}

type router func(operation, pattern string, h handler)

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request, operation string, h handler) {
	body, _ := io.ReadAll(io.LimitReader(r.Body, maxBody+1)) // A body that is cut short fails to parse.
	request := call{r, map[string]any{}, map[string]string{}}
	for key, values := range r.URL.Query() {
		request.params[key] = values[0]
	}
	write := r.Method != http.MethodGet && r.Method != http.MethodHead
	caller, authentic := c.authenticate(r)
	run := func() (out core.Reply) {
		answer := func(result any) { out = encode(result, request.header) }
		switch login := r.PathValue("login"); {
		case !authentic:
			answer(refusal{http.StatusUnauthorized, "InvalidCredentials", "Invalid authorization credentials supplied"})
		case login != Account && login != "my":
			answer(failures[core.Denied])
		case len(body) > maxBody:
			answer(refusal{http.StatusRequestEntityTooLarge, "RequestTooLarge", "Request body size exceeds 100000"})
		case len(body) > 0 && json.Unmarshal(body, &request.params) != nil:
			answer(refusal{http.StatusBadRequest, "InvalidContent", "Invalid JSON"})
		case write:
			c.write(func() { answer(h(request)) })
		default:
			c.timeline.Read(func() { answer(h(request)) })
		}
		return out
	}
	if r.RemoteAddr == door {
		run().Send(w)
		return
	}
	c.control.Serve(w, core.Exchange{
		Call:        core.Call{Service: "triton", Operation: operation, Write: write, Region: Datacenter, Caller: caller, Action: strings.ToLower(operation)},
		Fingerprint: r.Method + r.URL.String() + string(body),
		Run:         run,
		Refuse:      func(failure core.Failure) core.Reply { return encode(failures[failure], request.header) },
	})
}

var (
	parameterPattern = regexp.MustCompile(`(\w+)="([^"]*)"`)
	keyIDPattern     = regexp.MustCompile(`^/` + Account + `(?:/users/([^/]+))?/keys/([^/]+)$`)
)

// authenticate checks an HTTP signature, which has to cover a date close to now.
func (c *Cloud) authenticate(r *http.Request) (caller string, authentic bool) {
	if r.RemoteAddr == door {
		return Account, true
	}
	parameters := map[string]string{"headers": "date"}
	for _, match := range parameterPattern.FindAllStringSubmatch(r.Header.Get("Authorization"), -1) {
		parameters[match[1]] = match[2]
	}
	id, headers := keyIDPattern.FindStringSubmatch(parameters["keyId"]), strings.Fields(parameters["headers"])
	date, dateErr := http.ParseTime(r.Header.Get("Date"))
	signature, err := base64.StdEncoding.DecodeString(parameters["signature"])
	if id == nil || err != nil || dateErr != nil || time.Since(date).Abs() > clockSkew || !slices.Contains(headers, "date") {
		return "", false
	}
	for i, name := range headers {
		if headers[i] = name + ": " + r.Header.Get(name); name == "(request-target)" {
			headers[i] += strings.ToLower(r.Method) + " " + r.URL.RequestURI()
		}
	}
	c.timeline.Read(func() {
		authentic = slices.ContainsFunc(c.keys[id[1]], func(key ssh.PublicKey) bool {
			return ssh.FingerprintLegacyMD5(key) == id[2] && verify(key, parameters["algorithm"], []byte(strings.Join(headers, "\n")), signature)
		})
	})
	return strings.TrimSuffix(Account+"/"+id[1], "/"), authentic
}

func verify(key ssh.PublicKey, algorithm string, message, signature []byte) bool {
	kind, hashName, _ := strings.Cut(algorithm, "-")
	hash, known := map[string]crypto.Hash{"sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512}[hashName]
	if !known {
		return false
	}
	digest := hash.New()
	digest.Write(message)
	switch public := key.(ssh.CryptoPublicKey).CryptoPublicKey().(type) {
	case *rsa.PublicKey:
		return kind == "rsa" && rsa.VerifyPKCS1v15(public, hash, digest.Sum(nil), signature) == nil
	case *ecdsa.PublicKey:
		return kind == "ecdsa" && ecdsa.VerifyASN1(public, digest.Sum(nil), signature)
	case ed25519.PublicKey:
		return algorithm == "ed25519-sha512" && ed25519.Verify(public, message, signature)
	}
	return false
}
