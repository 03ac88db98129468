package google

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/test/sim/core"
)

// fault is an error as Google's APIs word it. Compute gives a reason; the others give a status.
type fault struct {
	code          int
	name, message string
}

func (f *fault) Error() string { return fmt.Sprintf("%d %s: %s", f.code, f.name, f.message) }

func fail(code int, name, format string, args ...any) *fault {
	return &fault{code, name, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *fault {
	return fail(http.StatusBadRequest, "INVALID_ARGUMENT", format, args...)
}

func (f *fault) reply() core.Reply {
	body := map[string]any{"code": f.code, "message": f.message, "status": f.name}
	if f.name != strings.ToUpper(f.name) {
		delete(body, "status")
		body["errors"] = []map[string]string{{"domain": "global", "message": f.message, "reason": f.name}}
	}
	return jsonReply(f.code, map[string]any{"error": body})
}

func jsonReply(status int, body any) core.Reply {
	raw, ready := body.(json.RawMessage)
	if !ready {
		raw = encode(body)
	}
	return core.Reply{Status: status, Header: map[string]string{"Content-Type": "application/json; charset=UTF-8"}, Body: raw}
}

// call is one request to one project.
type call struct {
	*project
	request *http.Request
	body    []byte
	caller  string
	// door is set for an out-of-band call, which meets no page size and no lag.
	door bool
}

func (c call) arg(name string) string   { return c.request.PathValue(name) }
func (c call) query(name string) string { return c.request.URL.Query().Get(name) }

func (c call) decode(into any) *fault {
	if err := json.Unmarshal(c.body, into); err != nil {
		return invalid("Invalid JSON payload received. %v", err)
	}
	return nil
}

// handler runs under the timeline's lock. What it returns is encoded before the lock is released.
type handler func(call) (any, *fault)

type doorKey struct{}

// route serves "METHOD SERVICE/PATH". A custom method, as in NAME:setSize, is moved to a segment of its own before routing.
func (c *Cloud) route(pattern string, operation func(*http.Request) string, handle handler) {
	method, path, _ := strings.Cut(pattern, " ")
	service, _, _ := strings.Cut(path, "/")
	write := method != http.MethodGet && !strings.HasSuffix(path, "getIamPolicy") && service != "oauth2"
	c.routes.HandleFunc(method+" "+Path+path, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The client has gone.
		}
		in := call{project: c.project(projectOf(r)), request: r, body: body, door: r.Context().Value(doorKey{}) != nil}
		in.caller = callerOf(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		run := func() (reply core.Reply) {
			if in.caller == "" && service != "oauth2" {
				return fail(http.StatusUnauthorized, "UNAUTHENTICATED", "Request had invalid authentication credentials.").reply()
			}
			lock := c.timeline.Read
			if write {
				lock = c.timeline.Write
			}
			lock(func() {
				if result, refusal := handle(in); refusal != nil {
					reply = refusal.reply()
				} else {
					reply = jsonReply(http.StatusOK, result)
				}
			})
			return reply
		}
		if in.door {
			run().Send(w)
			return
		}
		name := operation(r)
		c.control.Serve(w, core.Exchange{
			Call:        core.Call{Service: service, Operation: name, Write: write, Caller: in.caller, Action: service + "." + name, Region: regionOf(cmp.Or(in.arg("location"), in.arg("place")))},
			Fingerprint: method + r.URL.String() + string(body), Run: run,
			Refuse: func(failure core.Failure) core.Reply { return refusal(service, name, failure).reply() },
		})
	})
}

// projectOf also reads the project from a service account's address, for paths that have - in its place.
func projectOf(r *http.Request) string {
	if id := r.PathValue("project"); id != "-" {
		return cmp.Or(id, Project)
	}
	_, domain, _ := strings.Cut(r.PathValue("name"), "@")
	return strings.TrimSuffix(domain, accountDomain)
}

func named(operation string) func(*http.Request) string {
	return func(*http.Request) string { return operation }
}

func refusal(service, operation string, failure core.Failure) *fault {
	switch {
	case failure == core.Denied:
		return fail(http.StatusForbidden, "PERMISSION_DENIED", "Required '%s.%s' permission.", service, operation)
	case failure == core.Throttled && service == "compute":
		return fail(http.StatusForbidden, "rateLimitExceeded", "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute'.")
	case failure == core.Throttled:
		return fail(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "Quota exceeded for requests per minute.")
	}
	return fail(http.StatusServiceUnavailable, "UNAVAILABLE", "The service is currently unavailable.")
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if i := strings.LastIndexAny(r.URL.Path, ":/"); r.URL.Path[i] == ':' {
		r.URL.Path, r.URL.RawPath = r.URL.Path[:i]+"/"+r.URL.Path[i+1:], ""
	}
	if _, pattern := c.routes.Handler(r); pattern == "" {
		fail(http.StatusNotImplemented, "UNIMPLEMENTED", "the simulator does not serve %s %s", r.Method, r.URL.Path).reply().Send(w)
		return
	}
	c.routes.ServeHTTP(w, r)
}

// Door makes a call that is not logged and meets no hook, fault or page size, but obeys the cloud's rules and the
// time scale. The path starts with the service, as in compute/v1/projects/davit-sim/global/networks.
func (c *Cloud) Door(method, path, body string) (status int, reply []byte) {
	request := httptest.NewRequestWithContext(context.WithValue(context.Background(), doorKey{}, true), method, Path+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+Token(Admin))
	recorder := httptest.NewRecorder()
	c.ServeHTTP(recorder, request)
	return recorder.Code, recorder.Body.Bytes()
}

// listed is one item of a list, encoded when it last changed.
type listed struct {
	key  string
	json json.RawMessage
}

// page cuts a list down to what the client, the API and the options allow.
func (c call) page(items []listed, sizeParameter string, usual, most int) ([]listed, string, *fault) {
	size, _ := strconv.Atoi(c.query(sizeParameter))
	limit := core.Tightest(cmp.Or(size, usual), most, c.control.Options().PageSize)
	if c.door {
		limit = 0
	}
	page, next, err := core.Page(items, func(item listed) string { return item.key }, c.query("pageToken"), limit)
	if err != nil {
		return nil, "", invalid("Invalid page token.")
	}
	slices.SortFunc(page, func(a, b listed) int { return strings.Compare(a.key, b.key) })
	return page, next, nil
}

// joined writes a list without decoding its items. Like Google, it leaves out what is empty.
func joined(field string, items []listed, rest ...string) json.RawMessage {
	var members [][]byte
	if len(items) > 0 {
		encoded := make([][]byte, len(items))
		for i, item := range items {
			encoded[i] = item.json
		}
		members = append(members, slices.Concat([]byte(`"`+field+`":[`), bytes.Join(encoded, []byte(",")), []byte("]")))
	}
	return braced(members, rest)
}

func braced(members [][]byte, rest []string) json.RawMessage {
	for _, text := range rest {
		if text != "" {
			members = append(members, []byte(text))
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

// member spells one member of a JSON object, or nothing for an empty value.
func member[T string | []string](name string, value T) string {
	if len(value) == 0 {
		return ""
	}
	return `"` + name + `":` + string(encode(value))
}
