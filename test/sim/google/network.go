package google

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"

	"davit.dev/davit/internal/ipam"
)

func (p *project) addDefaultNetwork() {
	network := p.newObject("global/networks", "default", map[string]any{"autoCreateSubnetworks": true})
	network.builtIn = true
	p.store(network)
	for i, region := range regionNames() {
		subnet := p.newObject("regions/"+region+"/subnetworks", "default", map[string]any{"network": network.text("selfLink"), "ipCidrRange": fmt.Sprintf("10.%d.0.0/20", 128+2*i)})
		subnet.builtIn = true
		_ = p.admit(subnet) // These ranges lie apart.
	}
}

// settle adds the defaults of the kinds that the recordings show, and applies their rules.
func (p *project) settle(o *object) *fault {
	defaults := map[string]any{}
	switch o.kind {
	case "networks":
		if o.fields["autoCreateSubnetworks"] == nil {
			return fail(http.StatusBadRequest, "invalid", "Creation of legacy mode networks is deprecated. Please create a subnet mode network instead.")
		}
		defaults = map[string]any{"networkFirewallPolicyEnforcementOrder": "AFTER_CLASSIC_FIREWALL", "routingConfig": map[string]any{"routingMode": "REGIONAL"}}
		if routing, ok := o.fields["routingConfig"].(map[string]any); ok && routing["bgpBestPathSelectionMode"] == nil {
			routing["bgpBestPathSelectionMode"] = "LEGACY"
		}
	case "subnetworks":
		if refusal := p.checkRanges(o); refusal != nil {
			return refusal
		}
		o.fields["fingerprint"] = newEtag()
		defaults = map[string]any{
			"privateIpGoogleAccess": false, "privateIpv6GoogleAccess": "DISABLE_GOOGLE_ACCESS", "purpose": "PRIVATE", "stackType": "IPV4_ONLY",
			"gatewayAddress": netip.MustParsePrefix(o.text("ipCidrRange")).Addr().Next().String(),
		}
	case "routers":
		nats, _ := o.fields["nats"].([]any)
		for _, nat := range nats {
			if fields, ok := nat.(map[string]any); ok {
				fill(fields, map[string]any{"type": "PUBLIC", "endpointTypes": []any{"ENDPOINT_TYPE_VM"}, "enableEndpointIndependentMapping": false})
			}
		}
	}
	fill(o.fields, defaults)
	return nil
}

func fill(fields, defaults map[string]any) {
	maps.Copy(defaults, fields)
	maps.Copy(fields, defaults)
}

type secondaryRange struct {
	Name string `json:"rangeName"`
	CIDR string `json:"ipCidrRange"`
}

func secondaries(subnet *object) (ranges []secondaryRange) {
	_ = json.Unmarshal(encode(subnet.fields["secondaryIpRanges"]), &ranges) // What is no list of ranges has none.
	return ranges
}

func rangesOf(subnet *object) []string {
	texts := []string{subnet.text("ipCidrRange")}
	for _, secondary := range secondaries(subnet) {
		texts = append(texts, secondary.CIDR)
	}
	return texts
}

// taken lists the ranges of the other subnets in a subnet's network.
func (p *project) taken(subnet *object) (ranges []netip.Prefix) {
	for user := range p.users[below(subnet.text("network"))] {
		if other := p.find(user); other != nil && other.kind == "subnetworks" && user != subnet.path() {
			ranges = append(ranges, parsed(rangesOf(other))...)
		}
	}
	return ranges
}

// parsed is for ranges that checkRanges has passed.
func parsed(texts []string) (ranges []netip.Prefix) {
	for _, text := range texts {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
}

func (p *project) checkRanges(subnet *object) *fault {
	if below(subnet.text("network")) == "" {
		return fail(http.StatusBadRequest, "required", "Required field 'resource.network' not specified")
	}
	taken := p.taken(subnet)
	for _, text := range rangesOf(subnet) {
		prefix, err := netip.ParsePrefix(text)
		if err != nil || prefix != prefix.Masked() || prefix.Bits() > 29 {
			return fail(http.StatusBadRequest, "invalid", "Invalid value for field 'resource.ipCidrRange': '%s'. Invalid IPCidrRange.", text)
		}
		if slices.ContainsFunc(taken, prefix.Overlaps) {
			return fail(http.StatusBadRequest, "invalid", "Invalid IPCidrRange: %s conflicts with existing subnetwork.", text)
		}
		taken = append(taken, prefix)
	}
	return nil
}

// secondary returns the block of a subnet's secondary range.
func secondary(subnet *object, name string) (string, *fault) {
	for _, found := range secondaries(subnet) {
		if found.Name == name {
			return found.CIDR, nil
		}
	}
	return "", invalid("Secondary range %q does not exist in subnetwork %q.", name, subnet.name)
}

// freeBlock resolves a range or a size such as /20, for a secondary range that GKE makes.
func (p *project) freeBlock(subnet *object, asked string) (string, *fault) {
	taken := append(p.taken(subnet), parsed(rangesOf(subnet))...)
	if asked[0] != '/' {
		if block, err := netip.ParsePrefix(asked); err == nil && !slices.ContainsFunc(taken, block.Overlaps) {
			return asked, nil
		}
	} else if size, err := netip.ParsePrefix("10.0.0.0" + asked); err == nil {
		if block, found := ipam.FirstFree(ipam.Blocks(netip.MustParsePrefix("10.0.0.0/8"), size.Bits()), taken); found {
			return block.String(), nil
		}
	}
	return "", invalid("Requested CIDR %s for containers is not available in network.", asked)
}

// setSecondary adds a range to a subnet, or removes the one of that name if block is empty.
func (p *project) setSecondary(at, name, block string) {
	subnet := p.find(at)
	ranges := slices.DeleteFunc(secondaries(subnet), func(r secondaryRange) bool { return r.Name == name })
	if block != "" {
		ranges = append(ranges, secondaryRange{name, block})
	}
	if subnet.fields["secondaryIpRanges"] = ranges; len(ranges) == 0 {
		delete(subnet.fields, "secondaryIpRanges")
	}
	p.store(subnet)
}
