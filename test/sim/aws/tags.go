package aws

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"davit.dev/davit/test/sim/aws/wire"
	"davit.dev/davit/test/sim/core"
)

type tagSet map[string]string

const maxTags = 50

func (t tagSet) node() *wire.Node {
	set := wire.Branch("tagSet")
	for _, key := range slices.Sorted(maps.Keys(t)) {
		set.Kids = append(set.Kids, wire.Branch("item", wire.Leaf("key", key), wire.Leaf("value", t[key])))
	}
	return set
}

func (c *Cloud) setTags(region, id string, tags tagSet) {
	if c.ec2.tags[region] == nil {
		c.ec2.tags[region] = map[string]tagSet{}
	}
	c.ec2.tags[region][id] = tags
}

// readTags returns the tags in the parameters prefix.1.Key, prefix.1.Value and so on.
func readTags(q wire.Query, prefix string) (tagSet, error) {
	tags := tagSet{}
	for i := 1; ; i++ {
		name := prefix + "." + strconv.Itoa(i)
		if !q.Params.Has(name + ".Key") {
			return tags, nil
		}
		key, value := q.Params.Get(name+".Key"), q.Params.Get(name+".Value")
		_, repeated := tags[key]
		switch {
		case key == "" || utf8.RuneCountInString(key) > 128:
			return nil, refuse("InvalidParameterValue", "Tag key must be between 1 and 128 characters")
		case utf8.RuneCountInString(value) > 256:
			return nil, refuse("InvalidParameterValue", "Tag value exceeds the maximum length of 256 characters")
		case strings.HasPrefix(key, "aws:") && !q.Caller.Direct:
			return nil, refuse("InvalidParameterValue", "Tag keys starting with 'aws:' are reserved for internal use")
		case repeated:
			return nil, refuse("InvalidParameterValue", "Duplicate tag key '%s' specified", key)
		}
		tags[key] = value
	}
}

func checkTagCount(tags tagSet) error {
	if len(tags) > maxTags {
		return refuse("TagLimitExceeded", "The maximum number of Tags for a resource has been reached.")
	}
	return nil
}

// takeTagSpecification removes the tags from a create call and returns them.
func takeTagSpecification(q wire.Query, k *kind) (tagSet, error) {
	defer q.Drop("TagSpecification.")
	if !q.Params.Has("TagSpecification.1.ResourceType") {
		return tagSet{}, nil
	}
	if given := q.Params.Get("TagSpecification.1.ResourceType"); given != k.name {
		return nil, refuse("InvalidParameterValue", "'%s' is not a valid taggable resource type for this operation.", given)
	}
	tags, err := readTags(q, "TagSpecification.1.Tag")
	if err != nil {
		return nil, err
	}
	if len(tags) == 0 {
		return nil, refuse("InvalidParameterValue", "Tag specification must have at least one tag")
	}
	return tags, checkTagCount(tags)
}

// changeTags serves CreateTags and DeleteTags. Objects of other kinds keep their tags in moto.
func (c *Cloud) changeTags(q wire.Query) (*wire.Node, error) {
	given, err := readTags(q, "Tag")
	if err != nil {
		return nil, err
	}
	changed := map[string]tagSet{}
	var others []string
	for _, id := range q.List("ResourceId") {
		k := kindOfID(id)
		if k == nil {
			others = append(others, id)
			continue
		}
		if _, err := c.get(k, q.Region, id); err != nil {
			return nil, err
		}
		tags := tagSet{}
		maps.Copy(tags, c.ec2.tags[q.Region][id])
		if q.Action == "CreateTags" {
			maps.Copy(tags, given)
		} else {
			deleteTags(q, tags)
		}
		if err := checkTagCount(tags); err != nil {
			return nil, err
		}
		changed[id] = tags
	}
	if len(others) > 0 {
		q.SetList("ResourceId", others)
		if _, err := c.moto.Query(q); err != nil {
			return nil, err
		}
	}
	for id, tags := range changed {
		c.setTags(q.Region, id, tags)
	}
	return wire.Branch(q.Action+"Response", wire.Leaf("return", "true")), nil
}

// deleteTags follows EC2: naming no tag removes all, and a given value, even an empty one, must match.
func deleteTags(q wire.Query, tags tagSet) {
	if !q.Params.Has("Tag.1.Key") {
		maps.DeleteFunc(tags, func(key, _ string) bool { return !strings.HasPrefix(key, "aws:") })
	}
	for i := 1; q.Params.Has("Tag." + strconv.Itoa(i) + ".Key"); i++ {
		name := "Tag." + strconv.Itoa(i)
		if key := q.Params.Get(name + ".Key"); !q.Params.Has(name+".Value") || q.Params.Get(name+".Value") == tags[key] {
			delete(tags, key)
		}
	}
}

func (c *Cloud) describeTags(q wire.Query) (*wire.Node, error) {
	wanted := takeFilters(q, func(filter) bool { return true })
	root, err := c.moto.Query(q)
	if err != nil {
		return nil, err
	}
	items := slices.Clone(root.Items("tagSet"))
	for id, tags := range c.ec2.tags[q.Region] {
		if c.unseen(q, id) {
			continue
		}
		for _, tag := range tags.node().Kids {
			items = append(items, tag.With(wire.Leaf("resourceId", id), wire.Leaf("resourceType", kindOfID(id).name)))
		}
	}
	elements := map[string]string{"key": "key", "value": "value", "resource-id": "resourceId", "resource-type": "resourceType"}
	items = slices.DeleteFunc(items, func(item *wire.Node) bool {
		return !wanted.match(tagSet{item.Get("key"): item.Get("value")}, func(name string) string { return item.Get(elements[name]) })
	})
	return root.With(wire.Branch("tagSet", items...)), nil
}

// filter matches an object that has any of the values, which may hold wildcards.
type filter struct {
	name   string
	values []string
}

func (f filter) onTags() bool {
	return strings.HasPrefix(f.name, "tag:") || f.name == "tag-key" || f.name == "tag-value"
}

func (f filter) accepts(value string) bool {
	return slices.ContainsFunc(f.values, func(pattern string) bool { return core.Glob(pattern, value) })
}

type filters []filter

// match reports whether an object passes every filter. field gives its value for one not on tags.
func (all filters) match(tags tagSet, field func(name string) string) bool {
	for _, f := range all {
		var passes bool
		switch key, byKey := strings.CutPrefix(f.name, "tag:"); {
		case byKey:
			value, ok := tags[key]
			passes = ok && f.accepts(value)
		case f.name == "tag-key":
			passes = slices.ContainsFunc(slices.Collect(maps.Keys(tags)), f.accepts)
		case f.name == "tag-value":
			passes = slices.ContainsFunc(slices.Collect(maps.Values(tags)), f.accepts)
		default:
			passes = f.accepts(field(f.name))
		}
		if !passes {
			return false
		}
	}
	return true
}

// takeFilters removes the chosen filters from a query and returns them.
func takeFilters(q wire.Query, chosen func(filter) bool) filters {
	var taken, left filters
	for i := 1; q.Params.Has("Filter." + strconv.Itoa(i) + ".Name"); i++ {
		prefix := "Filter." + strconv.Itoa(i)
		if f := (filter{q.Params.Get(prefix + ".Name"), q.List(prefix + ".Value")}); chosen(f) {
			taken = append(taken, f)
		} else {
			left = append(left, f)
		}
	}
	q.Drop("Filter.")
	for i, f := range left {
		prefix := "Filter." + strconv.Itoa(i+1)
		q.Params.Set(prefix+".Name", f.name)
		q.SetList(prefix+".Value", f.values)
	}
	return taken
}
