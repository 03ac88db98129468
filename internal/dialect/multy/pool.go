package multy

import (
	"maps"
	"slices"

	"davit.dev/davit/api/v1alpha1"
)

// pool adds a pool whose fields lie in s, after prefix.
func (b *builder) pool(s *source, prefix v1alpha1.Path, in *poolSettings) {
	field := v1alpha1.Path("spec.nodePools").Index(len(b.spec.NodePools))
	for to, from := range map[v1alpha1.Path]v1alpha1.Path{
		"": "name", ".autoscale": "min_node_count", ".autoscale.max": "max_node_count", ".count": "starting_node_count",
		".diskGB": "disk_size_gb", ".zones": "availability_zones", ".labels": "labels", ".instanceTypes": "vm_size",
	} {
		b.origins[field+to] = s.at(prefix + from)
	}
	for key := range in.Labels {
		b.origins[field.Field("labels").Key(key)] = s.at((prefix + "labels").Key(key))
	}
	pool := v1alpha1.NodePool{Name: in.Name}
	if len(in.Labels) > 0 {
		pool.Labels = maps.Clone(in.Labels)
	}
	if in.DiskSizeGB != 0 {
		pool.DiskGB = new(in.DiskSizeGB)
	}
	counts(s, prefix, in, &pool)
	b.place(s, prefix+"subnet_id", in.SubnetID)
	pool.Zones = b.zones(s, prefix+"availability_zones", in.AvailabilityZones)
	pool.AKS.NoZones = b.source.site.cloud == azure && len(in.AvailabilityZones) == 0

	override, at := in.override(b.source.site.cloud)
	if in.VMSize != "" || override == nil {
		machines, _ := lookUp(&s.Problems, prefix+"vm_size", in.VMSize, sizes, "general_large")
		pool.InstanceTypes = []string{machines[b.source.site.cloud]}
	}
	if override != nil {
		pool.InstanceTypes, b.origins[field.Field("instanceTypes")] = override, s.at(prefix+at)
	}
	b.spec.NodePools = append(b.spec.NodePools, pool)
}

// override returns the machines that the pool names for a cloud, or nil, and the field for them.
func (in *poolSettings) override(c cloud) ([]string, v1alpha1.Path) {
	switch {
	case c == aws && len(in.AWSOverrides.InstanceTypes) > 0:
		return slices.Clone(in.AWSOverrides.InstanceTypes), "aws_overrides.instance_types"
	case c == azure && in.AzureOverrides.VMSize != "":
		return []string{in.AzureOverrides.VMSize}, "azure_overrides.vm_size"
	case c == gcp && in.GCPOverrides.MachineType != "":
		return []string{in.GCPOverrides.MachineType}, "gcp_overrides.machine_type"
	}
	return nil, ""
}

func counts(s *source, prefix v1alpha1.Path, in *poolSettings, pool *v1alpha1.NodePool) {
	least, most, start := in.MinNodeCount, in.MaxNodeCount, in.StartingNodeCount
	if least == nil {
		s.Add(prefix+"min_node_count", "is missing; give the fewest nodes, from 1 up")
	} else if *least < 1 {
		s.Add(prefix+"min_node_count", "%d is below this format's minimum; use 1 or more, or Davit's own format to scale to zero", *least)
	}
	switch {
	case most == nil:
		s.Add(prefix+"max_node_count", "is missing; give the most nodes")
	case least == nil || *least < 1:
	case *most < *least:
		s.Add(prefix+"max_node_count", "%d is below min_node_count; use %d or more", *most, *least)
	case start != 0 && (start < *least || start > *most):
		s.Add(prefix+"starting_node_count", "%d lies outside min_node_count and max_node_count; use %d to %d", start, *least, *most)
	default:
		if pool.Autoscale = (&v1alpha1.Autoscale{Min: *least, Max: *most}); start != 0 {
			pool.Count = new(start)
		}
	}
}

// place holds all pools to one subnet, as Multy does.
func (b *builder) place(s *source, at v1alpha1.Path, address string) {
	switch sub, _ := follow[*subnet](b.translator, s, at, address, typeSubnet); {
	case sub == nil:
	case b.network != nil && sub.parent != nil && sub.parent != b.network:
		s.Add(at, "%s is not in the cluster's network; use a subnet of %s", address, b.network.Address)
	case b.subnet != nil && sub != b.subnet:
		s.Add(at, "differs from the default pool's, which Multy does not allow; use %s.id", b.subnet.Address)
	default:
		b.subnet = sub
	}
}

func (b *builder) zones(s *source, at v1alpha1.Path, numbers []int) (zones []string) {
	site := b.source.site
	if !site.valid() {
		return nil
	}
	for i, number := range numbers {
		switch {
		case site.zones == "":
			s.Add(at.Index(i), "%s has no zones; remove availability_zones", site)
		case number < 1 || number > len(site.zones):
			s.Add(at.Index(i), "%s has no zone %d; use 1 to %d", site, number, len(site.zones))
		default:
			zones = append(zones, site.zone(site.cloud, number))
		}
	}
	return zones
}
