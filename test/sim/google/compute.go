package google

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"

	"davit.dev/davit/test/sim/core"
)

const computeLink = "https://www.googleapis.com/compute/v1/"

var (
	computeName = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	wordStart   = regexp.MustCompile(`[A-Z]`)
)

// object is any of Compute's resources. They all follow one protocol, and most have no rule but their references.
type object struct {
	kind, collection, name string
	fields                 map[string]any
	json                   json.RawMessage
	uses                   []string
	// builtIn objects are Google's own doing. busy ones have an operation under way.
	builtIn, busy bool
}

func (o *object) path() string { return o.collection + "/" + o.name }

func (o *object) text(field string) string {
	text, _ := o.fields[field].(string)
	return text
}

func (p *project) link(path string) string { return computeLink + "projects/" + p.id + "/" + path }

// below returns a link's path below its project, or "" if it is no link to a Compute object.
func below(link string) string {
	_, rest, _ := strings.Cut(link, "projects/")
	parts := strings.Split(rest, "/")
	if len(parts) == 4 && parts[1] == "global" || len(parts) == 5 && (parts[1] == "regions" || parts[1] == "zones") {
		return strings.Join(parts[1:], "/")
	}
	return ""
}

func (p *project) find(at string) *object { return p.collections[path.Dir(at)][path.Base(at)] }

func (p *project) missing(path string) *fault {
	return fail(http.StatusNotFound, "notFound", "The resource 'projects/%s/%s' was not found", p.id, path)
}

func (p *project) notReady(path string) *fault {
	return fail(http.StatusBadRequest, "resourceNotReady", "The resource 'projects/%s/%s' is not ready", p.id, path)
}

// references finds the links in an object, and spells each in full as Compute does.
func (p *project) references(value any, found *[]string) any {
	switch value := value.(type) {
	case string:
		if at := below(value); at != "" && !strings.Contains(value, " ") {
			*found = append(*found, at)
			return p.link(at)
		}
	case []any:
		for i := range value {
			value[i] = p.references(value[i], found)
		}
	case map[string]any:
		for key := range value {
			if !slices.Contains([]string{"selfLink", "region", "zone", "description"}, key) {
				value[key] = p.references(value[key], found)
			}
		}
	}
	return value
}

func (p *project) use(user string, paths []string, using bool) {
	for _, path := range paths {
		if p.users[path] == nil {
			p.users[path] = map[string]bool{}
		}
		if p.users[path][user] = true; !using {
			delete(p.users[path], user)
		}
	}
}

func (p *project) newObject(collection, name string, fields map[string]any) *object {
	o := &object{kind: path.Base(collection), collection: collection, name: name, fields: fields}
	maps.Copy(fields, map[string]any{
		"name": name, "kind": "compute#" + strings.TrimSuffix(o.kind, "s"), "id": strconv.FormatInt(rand.Int64(), 10),
		"creationTimestamp": now(), "selfLink": p.link(o.path()),
	})
	if scope, _, _ := strings.Cut(collection, "/"); scope != "global" {
		fields[strings.TrimSuffix(scope, "s")] = p.link(path.Dir(collection))
	}
	return o
}

// store files an object, new or changed.
func (p *project) store(o *object) {
	if p.collections[o.collection] == nil {
		p.collections[o.collection] = map[string]*object{}
	}
	if old := p.collections[o.collection][o.name]; old != nil {
		p.use(o.path(), old.uses, false)
	}
	o.json, p.collections[o.collection][o.name] = encode(o.fields), o
	p.use(o.path(), o.uses, true)
}

func (p *project) remove(o *object) {
	p.use(o.path(), o.uses, false)
	delete(p.collections[o.collection], o.name)
	delete(p.users, o.path())
}

// admit checks a new or changed object, and stores it.
func (p *project) admit(o *object) *fault {
	p.references(o.fields, &o.uses)
	for _, path := range o.uses {
		if strings.HasPrefix(path, "global/networkProfiles/") {
			continue // These are Google's own.
		} else if used := p.find(path); used == nil {
			return p.missing(path)
		} else if used.busy && used.kind == "networks" {
			return p.notReady(path)
		}
	}
	if refusal := p.settle(o); refusal != nil {
		return refusal
	}
	p.store(o)
	return nil
}

// operate starts a slow write. An error of finish arrives in the finished operation.
func (c call) operate(o *object, kind string, finish func() *fault) (any, *fault) {
	scope, name := path.Dir(o.collection), "operation-"+core.RandomHex(24)
	op := &compute.Operation{
		Kind: "compute#operation", Name: name, OperationType: kind, Status: "RUNNING", User: c.caller, InsertTime: now(), StartTime: now(),
		TargetLink: c.link(o.path()), SelfLink: c.link(scope + "/operations/" + name),
	}
	if kind == "patch" && o.kind == "networks" {
		op.OperationType = "updateNetwork"
	}
	op.Region, op.Zone = o.text("region"), o.text("zone")
	c.operations[scope+"/"+name], o.busy = op, true
	c.timeline.After(Durations[kind], func() {
		op.Status, op.Progress, op.EndTime, o.busy = "DONE", 100, now(), false
		if refusal := finish(); refusal != nil {
			op.HttpErrorStatusCode = int64(refusal.code)
			op.Error = &compute.OperationError{Errors: []*compute.OperationErrorErrors{{Code: strings.ToUpper(wordStart.ReplaceAllString(refusal.name, "_$0")), Message: refusal.message}}}
		}
	})
	return op, nil
}

func nothing() *fault { return nil }

func (c call) scope() string {
	if place := c.arg("place"); place != "" {
		return c.arg("scope") + "/" + place
	}
	return "global"
}

func (c call) collection() string { return c.scope() + "/" + c.arg("kind") }

// idle returns the object that the path names, unless an operation has it.
func (c call) idle() (*object, *fault) {
	at := c.collection() + "/" + c.arg("name")
	switch o := c.find(at); {
	case o == nil:
		return nil, c.missing(at)
	case o.busy:
		return nil, c.notReady(at)
	default:
		return o, nil
	}
}

func (c *Cloud) routeCompute() {
	verb := func(verb string) func(*http.Request) string {
		return func(r *http.Request) string { return r.PathValue("kind") + "." + verb }
	}
	const base = " compute/v1/projects/{project}/"
	c.route("GET"+base+"zones", func(*http.Request) string { return "zones.list" }, call.listZones)
	c.route("GET"+base+"aggregated/{kind}", verb("aggregatedList"), call.aggregate)
	for _, at := range []string{"global/{kind}", "regions/{place}/{kind}", "zones/{place}/{kind}"} {
		scoped := func(handle handler) handler {
			return func(in call) (any, *fault) {
				in.request.SetPathValue("scope", strings.Split(at, "/")[0])
				if place := in.arg("place"); place != "" && regionOf(place) == "" {
					return nil, fail(http.StatusBadRequest, "invalid", "Invalid value for field 'region': '%s'. Unknown region.", place)
				}
				return handle(in)
			}
		}
		c.route("GET"+base+at, verb("list"), scoped(call.listObjects))
		c.route("POST"+base+at, verb("insert"), scoped(call.insertObject))
		c.route("GET"+base+at+"/{name}", verb("get"), scoped(call.getObject))
		c.route("PATCH"+base+at+"/{name}", verb("patch"), scoped(func(in call) (any, *fault) { return in.patchObject("patch") }))
		c.route("POST"+base+at+"/{name}/setPrivateIpGoogleAccess", verb("setPrivateIpGoogleAccess"), scoped(func(in call) (any, *fault) {
			return in.patchObject("setPrivateIpGoogleAccess")
		}))
		c.route("DELETE"+base+at+"/{name}", verb("delete"), scoped(call.deleteObject))
	}
}

func (c call) getObject() (any, *fault) {
	if op := c.operations[c.scope()+"/"+c.arg("name")]; op != nil && c.arg("kind") == "operations" {
		return op, nil
	}
	at := c.collection() + "/" + c.arg("name")
	if o := c.find(at); o != nil {
		return o.json, nil
	}
	return nil, c.missing(at)
}

func (c call) listObjects() (any, *fault) {
	var items []listed
	for name, o := range c.collections[c.collection()] {
		items = append(items, listed{name, o.json})
	}
	page, next, refusal := c.page(items, "maxResults", 500, 500)
	return joined("items", page, member("nextPageToken", next)), refusal
}

func (c call) listZones() (any, *fault) {
	var items []listed
	for region := range regions {
		for _, zone := range zonesOf(region) {
			items = append(items, listed{zone, encode(map[string]any{"name": zone, "status": "UP", "region": c.link("regions/" + region)})})
		}
	}
	page, next, refusal := c.page(items, "maxResults", 500, 500)
	return joined("items", page, member("nextPageToken", next)), refusal
}

func (c call) aggregate() (any, *fault) {
	kind := c.arg("kind")
	items := c.machineTypes()
	for collection, objects := range c.collections {
		if path.Base(collection) == kind && !slices.Contains(c.unreachable, path.Base(path.Dir(collection))) {
			for _, o := range objects {
				items = append(items, listed{o.path(), o.json})
			}
		}
	}
	page, next, refusal := c.page(items, "maxResults", 500, 500)
	byScope := map[string][]listed{}
	for _, item := range page {
		scope := path.Dir(path.Dir(item.key))
		byScope[scope] = append(byScope[scope], item)
	}
	var scopes [][]byte
	for _, scope := range slices.Sorted(maps.Keys(byScope)) {
		scopes = append(scopes, slices.Concat([]byte(`"`+scope+`":`), joined(kind, byScope[scope])))
	}
	return braced([][]byte{slices.Concat([]byte(`"items":`), braced(scopes, nil))}, []string{member("nextPageToken", next), member("unreachables", c.unreachable)}), refusal
}

// machineTypes answers only a filter on one name, since the whole catalogue is of no use to any client here.
func (c call) machineTypes() (items []listed) {
	if c.arg("kind") != "machineTypes" {
		return nil
	}
	name := strings.Trim(strings.TrimPrefix(c.query("filter"), "name ="), ` "`)
	cpu, memory := machine(name)
	for region := range regions {
		for _, zone := range zonesOf(region) {
			if c.offers(zone, name) {
				items = append(items, listed{"zones/" + zone + "/machineTypes/" + name, encode(map[string]any{"name": name, "zone": zone, "guestCpus": cpu, "memoryMb": memory})})
			}
		}
	}
	return items
}

func (c call) insertObject() (any, *fault) {
	var fields map[string]any
	if refusal := c.decode(&fields); refusal != nil {
		return nil, refusal
	}
	name, _ := fields["name"].(string)
	if !computeName.MatchString(name) {
		return nil, fail(http.StatusBadRequest, "invalid", "Invalid value for field 'resource.name': '%s'.", name)
	}
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	o := c.newObject(c.collection(), name, fields)
	if c.find(o.path()) != nil {
		return nil, fail(http.StatusConflict, "alreadyExists", "The resource 'projects/%s/%s' already exists", c.id, o.path())
	}
	if refusal := c.admit(o); refusal != nil {
		return nil, refusal
	}
	return c.operate(o, "insert", nothing)
}

func (c call) patchObject(kind string) (any, *fault) {
	old, refusal := c.idle()
	if refusal != nil {
		return nil, refusal
	}
	changed := &object{kind: old.kind, collection: old.collection, name: old.name, fields: maps.Clone(old.fields), builtIn: old.builtIn}
	if len(c.body) > 0 {
		refusal = c.decode(&changed.fields)
	}
	maps.DeleteFunc(changed.fields, func(_ string, value any) bool {
		list, isList := value.([]any)
		return value == nil || isList && len(list) == 0
	})
	if refusal = cmp.Or(refusal, c.admit(changed)); refusal != nil {
		return nil, refusal
	}
	return c.operate(changed, kind, nothing)
}

// deleteObject names one blocker at a time. For a network, it does so only in the finished operation.
func (c call) deleteObject() (any, *fault) {
	o, refusal := c.idle()
	if refusal != nil {
		return nil, refusal
	}
	blocked := func() *fault {
		for user := range c.users[o.path()] {
			return fail(http.StatusBadRequest, "resourceInUseByAnotherResource", "The %s resource 'projects/%s/%s' is already being used by 'projects/%s/%s'",
				strings.TrimSuffix(o.kind, "s"), c.id, o.path(), c.id, user)
		}
		return nil
	}
	if refusal := blocked(); refusal != nil && o.kind != "networks" {
		return nil, refusal
	}
	return c.operate(o, "delete", func() *fault {
		refusal := blocked()
		if refusal == nil {
			c.remove(o)
		}
		return refusal
	})
}
