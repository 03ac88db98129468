// Package formats_test runs the outside formats through the built program, on the simulators.
package formats_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/test/conformance"
	"davit.dev/davit/test/eks"
	"davit.dev/davit/test/harness"
)

func TestMain(m *testing.M) { os.Exit(eks.Main(m.Run)) }

// user has empty clouds.
type user struct {
	*conformance.World
	t *testing.T
}

func newUser(t *testing.T) user { return user{conformance.NewWorld(t, eks.Fresh(t), "{}"), t} }

// on runs the program with a text as its standard input.
func (u user) on(text string, code int, args ...string) harness.Result {
	u.Helper()
	davit := u.Davit()
	davit.Stdin = text
	return davit.Expect(u.t, code, append(args, "-f", "-")...)
}

func (u user) planID(text string, flags ...string) string {
	u.Helper()
	var plan struct{ ID string }
	u.Check(json.Unmarshal([]byte(u.on(text, 0, append([]string{"plan", "-o", "json"}, flags...)...).Stdout), &plan))
	return plan.ID
}

// lives takes a file from its first plan to its removal, and calls check while its clusters exist.
func (u user) lives(text string, check func(), flags ...string) {
	u.Helper()
	start, converted := u.Inventory(), u.on(text, 0, append([]string{"convert"}, flags...)...).Stdout
	// The original is applied under the plan of its conversion, and the conversion then has nothing to do.
	u.on(text, 0, append([]string{"apply", "--expect", u.planID(converted)}, flags...)...)
	u.on(converted, 0, "plan", "--detailed-exitcode")
	check()
	u.on(text, 0, append([]string{"destroy", "--yes"}, flags...)...)
	u.SameInventory("after destroy", start)
}

// document is a cloud's own account of something.
type document map[string]any

// get spells the value at a path of keys. The items of a list are sorted, and joined by spaces.
func (d document) get(path string) string {
	var value any = map[string]any(d)
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	list, isList := value.([]any)
	if !isList && value != nil {
		list = []any{value}
	}
	var items []string
	for _, item := range list {
		items = append(items, fmt.Sprint(item))
	}
	slices.Sort(items)
	return strings.Join(items, " ")
}

func (u user) document(value any) (d document) {
	u.Helper()
	text, err := json.Marshal(value)
	u.Check(err)
	u.Check(json.Unmarshal(text, &d))
	return d
}

// account opens AWS for one cluster.
func (u user) account(region, cluster string) *eks.Account {
	w := u.Fork()
	w.Cluster.Name, w.Cluster.Spec.Region = cluster, region
	return eks.Open(w)
}

// only returns the id of the one resource of a kind whose id has the part.
func (u user) only(kind, part string) string {
	u.Helper()
	var ids []string
	for _, resource := range u.Inventory() {
		if strings.EqualFold(resource.Kind, kind) && strings.Contains(resource.ID, part) {
			ids = append(ids, resource.ID)
		}
	}
	if len(ids) != 1 {
		u.Fatalf("want one %s with %s, got %v in %v", kind, part, ids, u.Inventory())
	}
	return ids[0]
}

func (u user) azure(method, id string, body map[string]any) document {
	u.Helper()
	status, _, answer := eks.Simulator.Azure().Do(method, id, body)
	if status >= http.StatusBadRequest {
		u.Fatalf("%s %s: %d %v", method, id, status, answer)
	}
	return document(answer)
}

// azurePool reads the one pool whose name starts so.
func (u user) azurePool(name string) document {
	u.Helper()
	return u.azure(http.MethodGet, u.only("azure:agentPools", "/"+name), nil)
}

// googlePool reads the one pool whose name starts so.
func (u user) googlePool(name string) (d document) {
	u.Helper()
	parts := strings.Split(u.only("google:nodePools", "/"+name), "/")
	path := fmt.Sprintf("container/v1/projects/%s/locations/%s/clusters/%s/nodePools/%s", parts[0], parts[1], parts[2], parts[3])
	status, reply := eks.Simulator.Google().Door(http.MethodGet, path, "")
	if status != http.StatusOK {
		u.Fatalf("%s: %d %s", path, status, reply)
	}
	u.Check(json.Unmarshal(reply, &d))
	return d
}
