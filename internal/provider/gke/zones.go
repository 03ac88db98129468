package gke

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
)

// defaultZones is how many zones a new regional cluster spans.
const defaultZones = 3

// anyMachine is in every zone. It stands in for custom machine types, which Google does not list.
const anyMachine = "e2-medium"

// offered returns the zones of the region that have a machine type, sorted.
func (c *cluster) offered(ctx context.Context, machine string) ([]string, error) {
	if strings.Contains(machine, "custom") {
		machine = anyMachine
	}
	s, fresh := c.session, &cloud.Remembered[[]string]{}
	fresh.Read = func(ctx context.Context) (zones []string, err error) {
		call := s.compute.MachineTypes.AggregatedList(s.project).Filter(fmt.Sprintf("name = %q", machine)).ReturnPartialSuccess(true)
		err = call.Pages(ctx, func(page *compute.MachineTypeAggregatedList) error {
			for scope, list := range page.Items {
				if zone := strings.TrimPrefix(scope, "zones/"); regionOf(zone) == s.region && len(list.MachineTypes) > 0 {
					zones = append(zones, zone)
				}
			}
			return s.complete("machine types", page.Unreachables)
		})
		slices.Sort(zones)
		return zones, err
	}
	offer, _ := s.lists.offers.LoadOrStore(machine, fresh)
	return offer.(*cloud.Remembered[[]string]).Get(ctx, c.Since)
}

// givenZones is the cluster's zones as far as the file says them.
func givenZones(spec *v1alpha1.ClusterSpec) []string {
	if len(spec.Zones) == 0 && spec.GKE.Zone != "" {
		return []string{spec.GKE.Zone}
	}
	return spec.Zones
}

// chooseZones gives a new cluster the first zones that have the machines of its pools, and refuses
// a new machine that a pool's zones lack. A live cluster keeps its zones.
func (c *cluster) chooseZones(ctx context.Context) error {
	if c.sketch != nil {
		c.sketchZones()
		return nil
	}
	if c.live == nil {
		c.zones = givenZones(&c.spec)
	}
	choosing := c.wanted && len(c.zones) == 0
	if choosing {
		machines := []string{anyMachine}
		for _, spec := range c.spec.NodePools {
			if len(spec.Zones) == 0 {
				machines = append(machines, c.wantPool(spec, pool{}).machine)
			}
		}
		// The first pool's machine does as well as the stand-in, and saves a call.
		for i, machine := range machines[min(1, len(machines)-1):] {
			zones, err := c.offered(ctx, machine)
			if err != nil {
				return err
			}
			c.zones = slices.DeleteFunc(slices.Clone(zones), func(zone string) bool { return i > 0 && !slices.Contains(c.zones, zone) })
			if len(c.zones) == 0 {
				return fmt.Errorf("no zone of %s has the machine type %s beside those of the other pools; check the region, or choose other instanceTypes", c.region, machine)
			}
		}
		c.zones = c.zones[:min(len(c.zones), defaultZones)]
	}
	for _, spec := range c.spec.NodePools {
		was := c.newest(spec)
		want := c.wantPool(spec, was).in(spec, c.zones)
		if want.machine == was.machine && slices.Equal(want.zones, was.zones) {
			continue
		}
		zones, err := c.offered(ctx, want.machine)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(want.zones, func(zone string) bool { return !slices.Contains(zones, zone) }); i >= 0 {
			c.Graph.Refuse(fmt.Errorf("%s: zone %s has no machine type %s; choose other instanceTypes, or list zones among %v", poolKey(spec.Name), want.zones[i], want.machine, zones))
		}
	}
	return nil
}
