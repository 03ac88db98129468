package aks

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/mark"
)

const (
	kindAssignment = "RoleAssignment"
	kindGrant      = "Grant"
)

type roleAssignment = object[assignmentProperties]

type assignmentProperties struct {
	Scope         string `json:"scope,omitempty"`
	Definition    string `json:"roleDefinitionId"`
	Principal     string `json:"principalId"`
	PrincipalType string `json:"principalType,omitempty"`
	// Description holds the mark, since an assignment takes no tags.
	Description string `json:"description"`
}

// binding is what an assignment does, in lower case. Azure allows one assignment for each, whatever its name.
type binding struct{ scope, role, principal string }

func bind(scope, role, principal string) binding {
	return binding{strings.ToLower(scope), strings.ToLower(path.Base(role)), strings.ToLower(principal)}
}

func bindingOf(a *roleAssignment) binding {
	return bind(a.Properties.Scope, a.Properties.Definition, a.Properties.Principal)
}

type assignmentIndex struct {
	byBinding map[binding]*roleAssignment
	// marked holds Davit's assignments by cluster id.
	marked map[string][]*roleAssignment
}

func describeAssignment(cluster string, key engine.Key) string {
	return mark.TagID + "=" + cluster + " " + mark.TagFormat + "=" + mark.Format + " " + mark.TagResource + "=" + key.String()
}

func markOf(a *roleAssignment) (cluster string, key engine.Key) {
	for _, entry := range strings.Fields(a.Properties.Description) {
		switch name, value, _ := strings.Cut(entry, "="); name {
		case mark.TagID:
			cluster = value
		case mark.TagResource:
			key.Kind, key.Name, _ = strings.Cut(value, "/")
		}
	}
	return cluster, key
}

func indexAssignments(all []*roleAssignment) *assignmentIndex {
	x := &assignmentIndex{make(map[binding]*roleAssignment, len(all)), map[string][]*roleAssignment{}}
	for _, a := range all {
		x.byBinding[bindingOf(a)] = a
		if cluster, _ := markOf(a); cluster != "" {
			x.marked[cluster] = append(x.marked[cluster], a)
		}
	}
	return x
}

func (x *assignmentIndex) without(scope string) *assignmentIndex {
	return indexAssignments(slices.DeleteFunc(slices.Collect(maps.Values(x.byBinding)), func(a *roleAssignment) bool { return within(a.Properties.Scope, scope) }))
}

// assignment is a wanted role assignment. Its principal is an identity of the cluster's, someone named, or else the caller.
type assignment struct {
	key         engine.Key
	scope, role string
	identity    engine.Key
	principal   string
	needs       []engine.Key
}

func (a assignment) Fields() []engine.Field {
	return []engine.Field{
		engine.Text("principal", cmp.Or(a.principal, a.identity.Name), engine.InPlace),
		engine.Text("role", cmp.Or(roleNames[a.role], a.role), engine.InPlace), engine.Text("scope", strings.ToLower(a.scope), engine.InPlace),
	}
}

func (c *cluster) bindingFor(a assignment) binding {
	return bind(a.scope, a.role, cmp.Or(a.principal, c.identityOf(a.identity).PrincipalID))
}

// addAssignments takes a binding that exists as in order, whoever made it, and deletes only those with the cluster's mark.
func (c *cluster) addAssignments() {
	wanted := c.wantAssignments()
	unwanted := map[engine.Key][]engine.Live[assignment]{}
	for _, live := range c.roles.marked[c.ID] {
		if !slices.ContainsFunc(wanted, func(a assignment) bool { return c.bindingFor(a) == bindingOf(live) }) {
			_, key := markOf(live)
			if slices.ContainsFunc(wanted, func(a assignment) bool { return a.key == key }) {
				key.Name += " (former)"
			}
			unwanted[key] = append(unwanted[key], engine.Live[assignment]{ID: live.ID})
		}
	}
	for _, want := range wanted {
		resource := engine.Resource[assignment]{
			Key: want.key, Needs: append(want.needs, want.identity), Want: &want,
			Create: func() []engine.Task { return guard(func(ctx context.Context) error { return c.assign(ctx, want) }) },
		}
		if live := c.roles.byBinding[c.bindingFor(want)]; live != nil {
			resource.Live = []engine.Live[assignment]{{ID: live.ID, Value: want}}
		}
		engine.Add(c.Graph, resource)
	}
	for _, key := range slices.SortedFunc(maps.Keys(unwanted), func(a, b engine.Key) int { return cmp.Compare(a.String(), b.String()) }) {
		engine.Add(c.Graph, engine.Resource[assignment]{
			Key: key, Needs: append(c.Graph.Keys(kindIdentity), c.networkKey()), Live: unwanted[key],
			Delete: func(live engine.Live[assignment]) []engine.Task {
				return guard(c.remove("the role assignment", ref{live.ID, apiRoles}))
			},
		})
	}
}

func (c *cluster) assign(ctx context.Context, want assignment) error {
	if want.key == creatorKey {
		want.principal = val(c.now.Load().Tags[tagCreator])
	}
	b := c.bindingFor(want)
	body := roleAssignment{Properties: assignmentProperties{
		Definition: c.root() + "/providers/" + typeDefinition + "/" + b.role, Principal: b.principal, Description: describeAssignment(c.ID, want.key),
	}}
	if want.principal == "" {
		// With the type given, Azure does not wait for Entra to show a new identity.
		body.Properties.PrincipalType = "ServicePrincipal"
	}
	r := ref{want.scope + "/providers/" + typeAssignment + "/" + derivedGUID(b.scope, b.role, b.principal), apiRoles}
	if err := c.do(ctx, call{method: http.MethodPut, ref: r, body: body}); !is(err, "RoleAssignmentExists") {
		return err
	}
	return nil
}
