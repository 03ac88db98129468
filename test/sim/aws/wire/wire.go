// Package wire holds what the simulated AWS services share: errors, callers, query-protocol
// requests and XML replies.
package wire

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
)

// Account is the only simulated account. It is moto's default.
const Account = "123456789012"

// Error is a refusal by AWS, before it is put in a protocol's form.
type Error struct {
	Status  int
	Code    string
	Message string
}

// Errorf returns an *Error.
func Errorf(status int, code, format string, args ...any) error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Code returns the code of the *Error in err, or "".
func Code(err error) string {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}

// Caller is who signed a request.
type Caller struct {
	// ARN is what GetCallerIdentity reports: a user or a session of a role.
	ARN string
	// Principal is the ARN of the user or role, with its path.
	Principal string
	// PrincipalID tells a principal from an earlier one of the same name.
	PrincipalID string
	// Session is the session name, for a role.
	Session string
	// Direct marks the door for tests and the simulator's own calls, which see no paging and no stale read.
	Direct bool
}

// Admin is the default caller. It may do everything, and is no object in IAM.
var Admin = Caller{
	ARN:         "arn:aws:iam::" + Account + ":user/admin",
	Principal:   "arn:aws:iam::" + Account + ":user/admin",
	PrincipalID: "AIDASIMULATEDADMIN000",
}

// PrincipalName splits the ARN of a user or role of the account into "user" or "role" and its name.
func PrincipalName(arn string) (kind, name string, ok bool) {
	resource, ours := strings.CutPrefix(arn, "arn:aws:iam::"+Account+":")
	kind, _, _ = strings.Cut(resource, "/")
	name = resource[strings.LastIndex(resource, "/")+1:]
	return kind, name, ours && (kind == "user" || kind == "role") && strings.Contains(resource, "/") && name != ""
}

// Query is a request in the EC2 or query protocol.
type Query struct {
	// Service is the SDK's name for it: "elasticloadbalancingv2" is apart from "elasticloadbalancing".
	Service string
	Region  string
	Action  string
	// Params has neither Action nor Version.
	Params url.Values
	Caller Caller
}

// NewQuery returns a query of the simulator's own, with parameters given as name, value, name, value.
func NewQuery(service, region, action string, pairs ...string) Query {
	q := Query{Service: service, Region: region, Action: action, Params: url.Values{}, Caller: Admin}
	q.Caller.Direct = true
	for i := 0; i < len(pairs); i += 2 {
		q.Params.Set(pairs[i], pairs[i+1])
	}
	return q
}

// Clone returns a query whose parameters can be changed apart from q's.
func (q Query) Clone() Query {
	q.Params = maps.Clone(q.Params)
	return q
}

// List returns the values of the parameters prefix.1, prefix.2 and so on.
func (q Query) List(prefix string) []string {
	var values []string
	for i := 1; ; i++ {
		value, ok := q.Params[prefix+"."+strconv.Itoa(i)]
		if !ok {
			return values
		}
		values = append(values, value[0])
	}
}

// SetList replaces the parameters prefix.1, prefix.2 and so on.
func (q Query) SetList(prefix string, values []string) {
	q.Drop(prefix + ".")
	for i, value := range values {
		q.Params.Set(prefix+"."+strconv.Itoa(i+1), value)
	}
}

// Drop removes the parameters whose names start with prefix.
func (q Query) Drop(prefix string) {
	maps.DeleteFunc(q.Params, func(name string, _ []string) bool { return strings.HasPrefix(name, prefix) })
}

// IsWrite tells from an operation's name whether it can change anything.
func IsWrite(operation string) bool {
	for _, verb := range []string{"Describe", "List", "Get", "Simulate", "Search", "AssumeRole"} {
		if strings.HasPrefix(operation, verb) {
			return false
		}
	}
	return true
}
