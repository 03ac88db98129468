package aws

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"davit.dev/davit/test/sim/aws/wire"
	"davit.dev/davit/test/sim/core"
)

// pager is how an operation pages.
type pager struct {
	tokenParam, limitParam, nextElement string
	// list is the reply's element that holds the items.
	list string
	// least and most bound the limit; usual applies without one, and zero means everything.
	least, most, usual int
	// motoLimit makes moto return everything; without it moto is sent no limit.
	motoLimit string
}

// ec2Lists has the paged lists other than those of the kinds. Addresses, zones and key pairs never page.
var ec2Lists = map[string]pager{
	"DescribeLaunchTemplateVersions": {list: "launchTemplateVersionSet", least: 1, most: 200, usual: 200, motoLimit: unlimited},
	"DescribeInstances":              {list: "reservationSet", least: 5, most: 1000, motoLimit: unlimited},
	"DescribeInstanceTypes":          {list: "instanceTypeSet", least: 5, most: 100, usual: 100},
	"DescribeInstanceTypeOfferings":  {list: "instanceTypeOfferingSet", least: 5, most: 1000, usual: 1000},
	"DescribeSecurityGroupRules":     {list: "securityGroupRuleSet", least: 5, most: 1000},
	"DescribeNetworkAcls":            {list: "networkAclSet", least: 5, most: 1000},
	"DescribeVpcEndpoints":           {list: "vpcEndpointSet", least: 1, most: 1000},
	"DescribeImages":                 {list: "imagesSet", least: 5, most: 1000},
	"DescribeSnapshots":              {list: "snapshotSet", least: 5, most: 1000},
	"DescribeTags":                   {list: "tagSet", least: 5, most: 1000},
}

// queryLists maps the paged lists of the other services to the element that holds their items.
var queryLists = map[string]map[string]string{
	"iam": {
		"ListRoles": "Roles", "ListUsers": "Users", "ListGroups": "Groups", "ListPolicies": "Policies",
		"ListRolePolicies": "PolicyNames", "ListUserPolicies": "PolicyNames", "ListGroupPolicies": "PolicyNames",
		"ListAttachedRolePolicies": "AttachedPolicies", "ListAttachedUserPolicies": "AttachedPolicies", "ListAttachedGroupPolicies": "AttachedPolicies",
		"ListInstanceProfiles": "InstanceProfiles", "ListInstanceProfilesForRole": "InstanceProfiles",
		"ListRoleTags": "Tags", "ListUserTags": "Tags", "ListPolicyTags": "Tags", "ListInstanceProfileTags": "Tags", "ListOpenIDConnectProviderTags": "Tags",
		"ListPolicyVersions": "Versions", "ListAccessKeys": "AccessKeyMetadata", "ListGroupsForUser": "Groups",
	},
	"elasticloadbalancing":   {"DescribeLoadBalancers": "LoadBalancerDescriptions"},
	"elasticloadbalancingv2": {"DescribeLoadBalancers": "LoadBalancers", "DescribeTargetGroups": "TargetGroups", "DescribeListeners": "Listeners"},
	"autoscaling":            {"DescribeAutoScalingGroups": "AutoScalingGroups"},
}

const unlimited = "1000000"

func pagerOf(q wire.Query) (pager, bool) {
	list, ok := queryLists[q.Service][q.Action]
	switch q.Service {
	case "ec2":
		p, ok := ec2Lists[q.Action]
		if k := kindDescribedBy(q.Action); k != nil && k.paging.most > 0 {
			p, ok = k.paging, true
			p.list = k.list
		}
		p.tokenParam, p.limitParam, p.nextElement = "NextToken", "MaxResults", "nextToken"
		return p, ok
	case "iam":
		return pager{"Marker", "MaxItems", "Marker", list, 1, 1000, 100, unlimited}, ok
	case "autoscaling":
		return pager{"NextToken", "MaxRecords", "NextToken", list, 1, 100, 50, "100"}, ok
	}
	return pager{"Marker", "PageSize", "NextMarker", list, 1, 400, 400, unlimited}, ok
}

// paged gets the whole of a list from serve and returns the page asked for. Other calls pass through.
func (c *Cloud) paged(q wire.Query, serve func(wire.Query) (*wire.Node, error)) (*wire.Node, error) {
	p, ok := pagerOf(q)
	if !ok {
		return serve(q)
	}
	invalid := "ValidationError"
	if q.Service == "ec2" {
		invalid = "InvalidParameterValue"
	}
	var limit int
	if !q.Caller.Direct {
		limit = p.usual
	}
	if asked := q.Params.Get(p.limitParam); asked != "" {
		var err error
		if limit, err = strconv.Atoi(asked); err != nil || limit < p.least || limit > p.most {
			return nil, wire.Errorf(http.StatusBadRequest, invalid, "Value ( %s ) for parameter %s is invalid. Expecting a value between %d and %d.", asked, p.limitParam, p.least, p.most)
		}
	}
	if !q.Caller.Direct {
		limit = core.Tightest(limit, c.control.Options().PageSize)
	}
	token := q.Params.Get(p.tokenParam)
	q.Params.Del(p.tokenParam)
	q.Params.Del(p.limitParam)
	if p.motoLimit != "" {
		q.Params.Set(p.limitParam, p.motoLimit)
	}

	root, err := serve(q)
	if err != nil {
		return nil, err
	}
	holder := cmp.Or(root.At(q.Action+"Result"), root)
	items, next, err := core.Page(holder.Items(p.list), itemKey(q), token, limit)
	if err != nil {
		return nil, wire.Errorf(http.StatusBadRequest, invalid, "Invalid value '%s' for %s", token, p.tokenParam)
	}
	page := holder.Without(p.nextElement).With(wire.Branch(p.list, items...))
	if next != "" {
		page = page.With(wire.Leaf(p.nextElement, next))
	}
	if q.Service == "iam" {
		page = page.With(wire.Leaf("IsTruncated", strconv.FormatBool(next != "")))
	}
	if holder == root {
		return page, nil
	}
	return root.With(page), nil
}

// keyElements are those that identify an item of some list, the most specific first.
var keyElements = []string{
	"Arn", "PolicyArn", "Key", "VersionId", "AccessKeyId", "ListenerArn", "TargetGroupArn", "LoadBalancerName", "AutoScalingGroupName",
	"reservationId", "securityGroupRuleId", "networkAclId", "vpcEndpointId", "imageId", "snapshotId",
}

func itemKey(q wire.Query) func(*wire.Node) string {
	k := kindDescribedBy(q.Action)
	return func(item *wire.Node) string {
		switch {
		case k != nil:
			return item.Get(k.id)
		case q.Action == "DescribeLaunchTemplateVersions":
			return fmt.Sprintf("%s %10s", item.Get("launchTemplateId"), item.Get("versionNumber"))
		case q.Action == "DescribeInstanceTypes":
			return item.Get("instanceType")
		}
		for _, name := range keyElements {
			if key := item.Get(name); key != "" {
				return key
			}
		}
		return strings.TrimSpace(string(item.Bytes()))
	}
}
