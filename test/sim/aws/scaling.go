package aws

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"davit.dev/davit/test/sim/aws/wire"
)

const (
	groupTag     = "aws:autoscaling:groupName"
	policyParam  = "MixedInstancesPolicy."
	templateSpec = policyParam + "LaunchTemplate.LaunchTemplateSpecification."
	distribution = policyParam + "InstancesDistribution."
)

// scalingGroup is an Auto Scaling group that carries Davit's mark. moto's own forget their policy on any update.
type scalingGroup struct {
	name, region string
	created      time.Time
	// params has those of the create call, with the updates laid over them.
	params          url.Values
	tags            tagSet
	propagated      map[string]bool
	suspended       []string
	least, most, at int
}

func (f *fleet) members(g *scalingGroup) []*Machine {
	return f.alive(func(m *Machine) bool { return m.Tags[groupTag] == g.name })
}

// scale brings a group to its desired size. The oldest machines go first.
func (c *Cloud) scale(q wire.Query, g *scalingGroup) error {
	members := c.fleet.members(g)
	for _, m := range members[:max(len(members)-g.at, 0)] {
		m.State = terminated
	}
	for n := len(members); n < g.at; n++ {
		launch, err := c.groupLaunch(g)
		if err != nil {
			return err
		}
		tags := maps.Clone(g.tags)
		maps.DeleteFunc(tags, func(key, _ string) bool { return !g.propagated[key] })
		tags[groupTag] = g.name
		subnets := strings.Split(g.params.Get("VPCZoneIdentifier"), ",")
		if _, err := c.launch(q, subnets[n%len(subnets)], launch, tags); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cloud) groupLaunch(g *scalingGroup) (url.Values, error) {
	versions := c.ec2.versions[g.params.Get(templateSpec+"LaunchTemplateId")]
	number, _ := strconv.Atoi(g.params.Get(templateSpec + "Version"))
	if number < 1 || number > len(versions) {
		return nil, refuse("ValidationError", "You must use a valid fully-formed launch template. The specified launch template does not exist.")
	}
	launch := url.Values{}
	for name, values := range versions[number-1] {
		launch[strings.TrimPrefix(name, dataPrefix)] = values
	}
	launch.Set("InstanceType", g.params.Get(policyParam+"LaunchTemplate.Overrides.member.1.InstanceType"))
	return launch, c.checkLaunch(launch)
}

func (g *scalingGroup) update(q wire.Query) error {
	number := func(name string, otherwise int) int {
		if n, err := strconv.Atoi(q.Params.Get(name)); err == nil {
			return n
		}
		return otherwise
	}
	least, most := number("MinSize", g.least), number("MaxSize", g.most)
	at := number("DesiredCapacity", min(max(g.at, least), most))
	if at < least || at > most {
		return refuse("ValidationError", "Desired capacity:%d must be between the specified min size:%d and max size:%d", at, least, most)
	}
	if q.Params.Has(templateSpec + "Version") {
		wire.Query{Params: g.params}.Drop(policyParam)
	}
	g.least, g.most, g.at = least, most, at
	maps.Copy(g.params, q.Params)
	return nil
}

func (g *scalingGroup) tag(q wire.Query) error {
	for i := 1; q.Params.Has("Tags.member." + strconv.Itoa(i) + ".Key"); i++ {
		field := func(name string) string { return q.Params.Get("Tags.member." + strconv.Itoa(i) + "." + name) }
		switch key := field("Key"); {
		case q.Action == "DeleteTags":
			delete(g.tags, key)
		case len(key) > 128 || len(field("Value")) > 256:
			return refuse("ValidationError", "The tag %s is too long", key)
		default:
			g.tags[key], g.propagated[key] = field("Value"), field("PropagateAtLaunch") == "true"
		}
	}
	return checkTagCount(g.tags)
}

// serveScaling serves the marked groups, and leaves others to moto.
func (c *Cloud) serveScaling(q wire.Query) (*wire.Node, error) {
	name := cmp.Or(q.Params.Get("AutoScalingGroupName"), q.Params.Get("Tags.member.1.ResourceId"))
	m := c.fleet.machine(q.Params.Get("InstanceId"))
	if m != nil {
		name = m.Tags[groupTag]
	}
	g := c.fleet.groups[name]
	switch {
	case q.Action == "DescribeAutoScalingGroups":
		return c.paged(q, c.describeGroups)
	case g == nil && !strings.HasPrefix(name, "davit-"):
		return c.paged(q, c.moto.Query)
	case g == nil && q.Action != "CreateAutoScalingGroup":
		return nil, refuse("ValidationError", "AutoScalingGroup name not found - %s", name)
	}
	defer c.fleet.sync()
	var err error
	switch q.Action {
	case "CreateAutoScalingGroup":
		if g != nil {
			return nil, refuse("AlreadyExists", "AutoScalingGroup by this name already exists")
		}
		g = &scalingGroup{name: name, region: q.Region, created: time.Now(), params: url.Values{}, tags: tagSet{}, propagated: map[string]bool{}}
		if err = cmp.Or(g.update(q), g.tag(q)); err == nil {
			_, err = c.groupLaunch(g)
		}
		if err == nil {
			c.fleet.groups[name] = g
		}
	case "UpdateAutoScalingGroup", "SetDesiredCapacity":
		err = g.update(q)
	case "CreateOrUpdateTags", "DeleteTags":
		err = g.tag(q)
	case "SuspendProcesses":
		g.suspended = q.List("ScalingProcesses.member")
	case "TerminateInstanceInAutoScalingGroup":
		err = g.terminate(m, q.Params.Get("ShouldDecrementDesiredCapacity") == "true")
	case "DeleteAutoScalingGroup":
		if g.at > 0 && q.Params.Get("ForceDelete") != "true" {
			return nil, refuse("ResourceInUse", "You cannot delete an AutoScalingGroup while there are instances still in the group.")
		}
		g.at = 0
		delete(c.fleet.groups, name)
	default:
		err = refuse("InvalidAction", "the simulator does not serve %s for this group", q.Action)
	}
	if err == nil {
		err = c.scale(q, g)
	}
	return wire.Branch(q.Action+"Response", wire.Branch(q.Action+"Result")), err
}

func (g *scalingGroup) terminate(m *Machine, decrement bool) error {
	switch {
	case m.State == terminated:
		return refuse("ValidationError", "Instance Id not found - No managed instance found for instance ID: %s", m.ID)
	case decrement && g.at == g.least:
		return refuse("ValidationError", "Terminating instance without replacement will violate group's min size constraint.")
	case decrement:
		g.at--
	}
	m.State = terminated
	return nil
}

func (c *Cloud) describeGroups(q wire.Query) (*wire.Node, error) {
	root, err := c.moto.Query(q)
	if err != nil {
		return nil, err
	}
	result, names := root.At(q.Action+"Result"), q.List("AutoScalingGroupNames.member")
	items := slices.Clone(result.Items("AutoScalingGroups"))
	for _, g := range c.fleet.groups {
		if g.region == q.Region && (len(names) == 0 || slices.Contains(names, g.name)) {
			items = append(items, c.groupNode(g))
		}
	}
	return root.With(result.With(wire.Branch("AutoScalingGroups", items...))), nil
}

func (c *Cloud) groupNode(g *scalingGroup) *wire.Node {
	var tags, instances, suspended, overrides []*wire.Node
	for _, key := range slices.Sorted(maps.Keys(g.tags)) {
		tags = append(tags, wire.Branch("member", wire.Leaf("Key", key), wire.Leaf("Value", g.tags[key]), wire.Leaf("PropagateAtLaunch", strconv.FormatBool(g.propagated[key]))))
	}
	for _, m := range c.fleet.members(g) {
		instances = append(instances, wire.Branch("member", wire.Leaf("InstanceId", m.ID), wire.Leaf("LifecycleState", "InService")))
	}
	for _, process := range g.suspended {
		suspended = append(suspended, wire.Branch("member", wire.Leaf("ProcessName", process)))
	}
	for i := 1; ; i++ {
		name := g.params.Get(policyParam + "LaunchTemplate.Overrides.member." + strconv.Itoa(i) + ".InstanceType")
		if name == "" {
			break
		}
		overrides = append(overrides, wire.Branch("member", wire.Leaf("InstanceType", name)))
	}
	given := func(prefix, name string) *wire.Node { return wire.Leaf(name, g.params.Get(prefix+name)) }
	return wire.Branch("member",
		wire.Leaf("AutoScalingGroupName", g.name), wire.Leaf("CreatedTime", g.created.UTC().Format(time.RFC3339Nano)), given("", "VPCZoneIdentifier"),
		wire.Leaf("MinSize", strconv.Itoa(g.least)), wire.Leaf("MaxSize", strconv.Itoa(g.most)), wire.Leaf("DesiredCapacity", strconv.Itoa(g.at)),
		wire.Branch("Tags", tags...), wire.Branch("Instances", instances...), wire.Branch("SuspendedProcesses", suspended...),
		wire.Branch("MixedInstancesPolicy",
			wire.Branch("LaunchTemplate", wire.Branch("Overrides", overrides...),
				wire.Branch("LaunchTemplateSpecification", given(templateSpec, "LaunchTemplateId"), given(templateSpec, "Version"))),
			wire.Branch("InstancesDistribution", given(distribution, "OnDemandBaseCapacity"), given(distribution, "OnDemandPercentageAboveBaseCapacity"))))
}
