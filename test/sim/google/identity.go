package google

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/api/iam/v1"

	"davit.dev/davit/test/sim/core"
)

const accountDomain = ".iam.gserviceaccount.com"

var (
	accountID = regexp.MustCompile(`^[a-z][a-z0-9-]{4,28}[a-z0-9]$`)
	// A role that is not basic has a service in its name. The simulator knows no more of them.
	roleName = regexp.MustCompile(`^(roles/(owner|editor|viewer|browser|\w+\.[\w.]+)|(projects|organizations)/[^/]+/roles/[\w.]+)$`)
)

type account struct {
	iam.ServiceAccount
	json   json.RawMessage
	policy policy
}

type policy struct {
	Version  int       `json:"version"`
	Etag     string    `json:"etag"`
	Bindings []binding `json:"bindings,omitempty"`
}

type binding struct {
	Role      string          `json:"role"`
	Members   []string        `json:"members"`
	Condition json.RawMessage `json:"condition,omitempty"`
}

func (c *Cloud) routeIdentities() {
	const manager, accounts = " cloudresourcemanager/v1/projects/{project}", " iam/v1/projects/{project}/serviceAccounts"
	c.route("GET"+manager, named("projects.get"), func(in call) (any, *fault) {
		return map[string]string{"projectId": in.id, "name": in.id, "projectNumber": projectNumber, "lifecycleState": "ACTIVE"}, nil
	})
	c.route("POST"+manager+"/getIamPolicy", named("projects.getIamPolicy"), func(in call) (any, *fault) { return in.policy, nil })
	c.route("POST"+manager+"/setIamPolicy", named("projects.setIamPolicy"), func(in call) (any, *fault) { return in.setPolicy(&in.policy) })
	c.route("GET"+accounts, named("serviceAccounts.list"), call.listAccounts)
	c.route("POST"+accounts, named("serviceAccounts.create"), call.createAccount)
	on := func(method, suffix, verb string, handle func(call, *account) (any, *fault)) {
		c.route(method+accounts+"/{name}"+suffix, named("serviceAccounts."+verb), func(in call) (any, *fault) {
			if a := in.accounts[in.arg("name")]; a != nil && !in.late(core.Unseen, a.Email) {
				return handle(in, a)
			}
			return nil, fail(http.StatusNotFound, "NOT_FOUND", "Unknown service account")
		})
	}
	on("GET", "", "get", func(_ call, a *account) (any, *fault) { return a.json, nil })
	on("PATCH", "", "patch", call.patchAccount)
	on("DELETE", "", "delete", call.deleteAccount)
	on("POST", "/getIamPolicy", "getIamPolicy", func(_ call, a *account) (any, *fault) { return a.policy, nil })
	on("POST", "/setIamPolicy", "setIamPolicy", func(in call, a *account) (any, *fault) { return in.setPolicy(&a.policy) })
	for verb, disabled := range map[string]bool{"enable": false, "disable": true} {
		on("POST", "/"+verb, verb, func(_ call, a *account) (any, *fault) {
			a.Disabled = disabled
			a.json = encode(a.ServiceAccount)
			return struct{}{}, nil
		})
	}
}

// late holds for IAM alone, whose changes Google documents as taking time to spread.
func (c call) late(lag core.Lag, email string) bool { return !c.door && c.control.Lagging(lag, email) }

// checkAccount refuses one of the project's service accounts that other services cannot see.
func (c call) checkAccount(email string) *fault {
	if strings.HasSuffix(email, "@"+c.id+accountDomain) && c.keys[email] == nil && (c.accounts[email] == nil || c.late(core.Unusable, email)) {
		return invalid("Service account %s does not exist.", email)
	}
	return nil
}

func (c call) listAccounts() (any, *fault) {
	var items []listed
	for email, a := range c.accounts {
		if !c.late(core.Unseen, email) {
			items = append(items, listed{email, a.json})
		}
	}
	page, next, refusal := c.page(items, "pageSize", 20, 100)
	return joined("accounts", page, member("nextPageToken", next)), refusal
}

func checkTexts(a *iam.ServiceAccount) *fault {
	if len(a.Description) > 256 || len(a.DisplayName) > 100 {
		return invalid("The description or the display name is too long.")
	}
	return nil
}

func (c call) createAccount() (any, *fault) {
	in := iam.CreateServiceAccountRequest{ServiceAccount: &iam.ServiceAccount{}}
	if refusal := cmp.Or(c.decode(&in), checkTexts(in.ServiceAccount)); refusal != nil {
		return nil, refusal
	}
	email := in.AccountId + "@" + c.id + accountDomain
	switch {
	case !accountID.MatchString(in.AccountId):
		return nil, invalid("The account ID %q does not have a length between 6 and 30, or has illegal characters.", in.AccountId)
	case c.accounts[email] != nil:
		return nil, fail(http.StatusConflict, "ALREADY_EXISTS", "Service account %s already exists within project projects/%s.", in.AccountId, c.id)
	}
	a := &account{policy: policy{Version: 1, Etag: "ACAB"}, ServiceAccount: iam.ServiceAccount{
		Name: "projects/" + c.id + "/serviceAccounts/" + email, ProjectId: c.id, Email: email, UniqueId: fmt.Sprintf("1%020d", rand.Int64()),
		DisplayName: in.ServiceAccount.DisplayName, Description: in.ServiceAccount.Description,
	}}
	a.json, c.accounts[email] = encode(a.ServiceAccount), a
	if !c.door {
		c.control.Created(core.Unseen, "serviceAccount", email)
		c.control.Created(core.Unusable, "serviceAccount", email)
	}
	return a.json, nil
}

func (c call) patchAccount(a *account) (any, *fault) {
	in := iam.PatchServiceAccountRequest{ServiceAccount: &iam.ServiceAccount{}}
	if refusal := cmp.Or(c.decode(&in), checkTexts(in.ServiceAccount)); refusal != nil {
		return nil, refusal
	}
	if strings.Contains(in.UpdateMask, "description") {
		a.Description = in.ServiceAccount.Description
	}
	if strings.Contains(in.UpdateMask, "display") {
		a.DisplayName = in.ServiceAccount.DisplayName
	}
	a.json = encode(a.ServiceAccount)
	return a.json, nil
}

// deleteAccount leaves the account's bindings behind, as Google does.
func (c call) deleteAccount(a *account) (any, *fault) {
	delete(c.accounts, a.Email)
	for _, b := range c.policy.Bindings {
		if i := slices.Index(b.Members, "serviceAccount:"+a.Email); i >= 0 {
			b.Members[i], c.policy.Etag = "deleted:"+b.Members[i]+"?uid="+a.UniqueId, newEtag()
		}
	}
	return struct{}{}, nil
}

func (c call) setPolicy(live *policy) (any, *fault) {
	var in struct{ Policy policy }
	if refusal := c.decode(&in); refusal != nil {
		return nil, refusal
	}
	if in.Policy.Etag != "" && in.Policy.Etag != live.Etag {
		return nil, fail(http.StatusConflict, "ABORTED", "There were concurrent policy changes. Please retry the whole read-modify-write with exponential backoff.")
	}
	for _, b := range in.Policy.Bindings {
		if !roleName.MatchString(b.Role) {
			return nil, invalid("Role %s is not supported for this resource.", b.Role)
		}
		for _, member := range b.Members {
			email, isAccount := strings.CutPrefix(member, "serviceAccount:")
			if pool, _, isWorkload := strings.Cut(email, "["); isWorkload && !c.hasIdentityPool {
				return nil, invalid("Identity Pool does not exist (%s).", pool)
			}
			if refusal := c.checkAccount(email); isAccount && refusal != nil {
				return nil, refusal
			}
		}
	}
	*live = in.Policy
	live.Etag, live.Version = newEtag(), 1
	if slices.ContainsFunc(live.Bindings, func(b binding) bool { return b.Condition != nil }) {
		live.Version = 3
	}
	return live, nil
}
