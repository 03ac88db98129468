package triton

import (
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxRuleParts limits the targets of each side, and the ports.
const maxRuleParts = 24

// Rule is a firewall rule. The simulator knows the part of the language that allows TCP and UDP.
type Rule struct {
	ID          string `json:"id"`
	Text        string `json:"rule"`
	Enabled     bool   `json:"enabled"`
	Description string `json:"description"`

	From, To []Target `json:"-"`
	Protocol string   `json:"-"`
	// Ports holds the first and the last port of each range.
	Ports [][2]int `json:"-"`
}

// Target is a range of addresses, or the machines with a tag.
type Target struct {
	Range      netip.Prefix
	Tag, Value string
}

// Has reports whether a machine has the target's tag.
func (t Target) Has(m Machine) bool { return t.Tag != "" && m.Tags[t.Tag] == t.Value }

var (
	rulePattern = regexp.MustCompile(`(?i)^FROM (.+) TO (.+) ALLOW (tcp|udp) (PORT all|PORT \d+|PORTS \d+(?: - \d+)?(?:, \d+(?: - \d+)?)*)$`)
	tagPattern  = regexp.MustCompile(`^tag "?([\w.-]+)"? ?= ?"?([\w.-]+)"?$`)
	portPattern = regexp.MustCompile(`(\d+)(?: - (\d+))?`)
)

// parseSide also spells the side anew, in an order of its own, as the server does.
func parseSide(text string) (targets []Target, spelled string, ok bool) {
	inner, listed := strings.CutPrefix(text, "(")
	parts := strings.Split(strings.TrimSuffix(inner, ")"), " OR ")
	for i, part := range parts {
		var target Target
		switch kind, value, _ := strings.Cut(part, " "); {
		case part == "any" && !listed:
			target.Range = netip.MustParsePrefix("0.0.0.0/0")
		case kind == "ip":
			target.Range, _ = netip.ParsePrefix(value + "/32")
		case kind == "subnet":
			target.Range, _ = netip.ParsePrefix(value)
		case tagPattern.MatchString(part):
			match := tagPattern.FindStringSubmatch(part)
			target.Tag, target.Value = match[1], match[2]
			parts[i] = fmt.Sprintf("tag %q = %q", target.Tag, target.Value)
		}
		targets = append(targets, target)
	}
	slices.Sort(parts)
	slices.Reverse(parts)
	if spelled = strings.Join(parts, " OR "); len(parts) > 1 {
		spelled = "(" + spelled + ")"
	}
	return targets, spelled, len(parts) <= maxRuleParts && (listed || len(parts) == 1) && !slices.Contains(targets, Target{})
}

func (r *Rule) parse(text string) bool {
	match := rulePattern.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	from, fromText, fromOK := parseSide(match[1])
	to, toText, toOK := parseSide(match[2])
	r.From, r.To, r.Protocol, r.Ports = from, to, strings.ToLower(match[3]), nil
	for _, ports := range portPattern.FindAllStringSubmatch(match[4], -1) {
		first, _ := strconv.Atoi(ports[1])
		last, _ := strconv.Atoi(ports[2])
		if r.Ports = append(r.Ports, [2]int{first, max(first, last)}); first < 1 || max(first, last) > 65535 {
			return false
		}
	}
	if r.Ports == nil {
		r.Ports = [][2]int{{1, 65535}}
	}
	r.Text = fmt.Sprintf("FROM %s TO %s ALLOW %s %s", fromText, toText, r.Protocol, match[4])
	return fromOK && toOK && len(r.Ports) <= maxRuleParts && slices.ContainsFunc(slices.Concat(from, to), func(t Target) bool { return t.Tag != "" })
}

func (c *Cloud) routeRules(route router) {
	store := func(r call, rule Rule, status int, keep func(*Rule)) any {
		if !rule.parse(r.text("rule")) {
			return invalid("the rule %q is not valid", r.text("rule"))
		}
		if _, given := r.params["description"]; given {
			rule.Description = r.text("description")
		}
		if _, given := r.params["enabled"]; given {
			rule.Enabled = r.text("enabled") == "true"
		}
		keep(&rule)
		return reply{status, rule}
	}
	existing := func(then func(call, int) any) handler {
		return func(r call) any {
			if i := slices.IndexFunc(c.rules, func(rule *Rule) bool { return rule.ID == r.PathValue("id") }); i >= 0 {
				return then(r, i)
			}
			return errNotFound
		}
	}
	route("ListFirewallRules", "GET /fwrules", func(call) any { return append([]*Rule{}, c.rules...) })
	route("CreateFirewallRule", "POST /fwrules", func(r call) any {
		return store(r, Rule{ID: newID()}, http.StatusCreated, func(rule *Rule) { c.rules = append(c.rules, rule) })
	})
	route("UpdateFirewallRule", "POST /fwrules/{id}", existing(func(r call, i int) any {
		return store(r, *c.rules[i], http.StatusOK, func(rule *Rule) { c.rules[i] = rule })
	}))
	route("DisableFirewallRule", "POST /fwrules/{id}/disable", existing(func(_ call, i int) any {
		c.rules[i].Enabled = false
		return c.rules[i]
	}))
	route("DeleteFirewallRule", "DELETE /fwrules/{id}", existing(func(_ call, i int) any {
		c.rules = slices.Delete(c.rules, i, i+1)
		return http.StatusNoContent
	}))
}
