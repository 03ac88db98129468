package multy_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/dialect"
	"davit.dev/davit/internal/dialect/dialecttest"
	"davit.dev/davit/internal/dialect/multy"
)

const poolArguments = `name: NAME, min_node_count: 3, max_node_count: 6, vm_size: general_large, subnet_id: multy_subnet.x`

// everyType has one block of each type. An id is the resource's address.
var everyType = strings.NewReplacer("MAIN", strings.Replace(poolArguments, "NAME", "main", 1), "MORE", strings.Replace(poolArguments, "NAME", "more", 1)).Replace(`
multy_kubernetes_cluster: {cloud: CLOUD, location: eu_west_1, name: shop, virtual_network_id: multy_virtual_network.x, default_node_pool: {MAIN}}
multy_kubernetes_node_pool: {cluster_id: multy_kubernetes_cluster.x, MORE}
multy_virtual_network: {cloud: CLOUD, location: eu_west_1, name: net, cidr_block: 10.8.0.0/16}
multy_subnet: {name: nodes, cidr_block: 10.8.0.0/20, virtual_network_id: multy_virtual_network.x}
multy_route_table: {name: out, virtual_network_id: multy_virtual_network.x, route: [{cidr_block: 0.0.0.0/0, destination: internet}]}
multy_route_table_association: {route_table_id: multy_route_table.x, subnet_id: multy_subnet.x}
provider.multy: {}`)

// outcome reads everyType on a cloud, after a change.
func outcome(t *testing.T, cloud string, change func(map[string]any)) (meaning, notes string, err error) {
	t.Helper()
	blocks, text := dialecttest.Object(t, strings.ReplaceAll(everyType, "CLOUD", cloud)), ""
	change(blocks)
	for _, kind := range slices.Sorted(maps.Keys(blocks)) {
		header := "resource " + kind + " x"
		if kind == "provider.multy" {
			header = "provider multy"
		}
		text += dialecttest.Block(t, header, blocks[kind].(map[string]any))
	}
	set, err := reader.Read(text)
	for _, note := range set.Notes {
		notes += note.Message
	}
	return dialecttest.Meaning(t, set), notes, err
}

func TestEveryInputFieldChangesTheOutcome(t *testing.T) {
	changes := map[string]any{
		"name": "other", "service_cidr": "10.200.0.0/16", "version": "1.33", "project": "other-project", "starting_node_count": 6,
		"min_node_count": 6, "max_node_count": 9, "vm_size": "memory_large", "disk_size_gb": 64, "availability_zones": []int{2},
		"labels": map[string]string{"a": "b"}, "instance_types": []string{"m7i.large"}, "machine_type": "n4-standard-2",
		"subscription_id": "11111111-1111-4111-8111-111111111111", "multy_virtual_network.cidr_block": "10.8.0.0/17", "multy_subnet.cidr_block": "10.8.0.0/21",
	}
	noted := map[string]any{"multy_route_table.route.cidr_block": "192.0.2.0/24"}
	// These only tie resources together, or name what Davit names itself.
	refusals := map[string]any{
		"cloud": "nimbus", "location": "us_east_2", "virtual_network_id": "x", "subnet_id": "x", "cluster_id": "x", "route_table_id": "x",
		"destination": "vpn", "multy_virtual_network.name": "a b", "multy_subnet.name": "a b", "multy_route_table.name": "a b",
	}
	for _, resource := range multy.Dialect().Resources {
		for _, field := range dialecttest.Fields(reflect.TypeOf(resource.New())) {
			if !field.Leaf || field.Type == reflect.TypeFor[dialect.Unread]() {
				continue
			}
			full := resource.Type + "." + field.String()
			t.Run(full, func(t *testing.T) {
				for _, cloud := range []string{"aws", "azure", "gcp"} {
					meaning, notes, err := outcome(t, cloud, func(map[string]any) {})
					if err != nil {
						t.Fatal(err)
					}
					with := func(value any) (string, string, error) {
						return outcome(t, cloud, func(blocks map[string]any) {
							dialecttest.Set(blocks, append([]string{resource.Type}, field.Path...), value)
						})
					}
					for _, key := range []string{full, field.Name()} {
						if value := refusals[key]; value != nil {
							if _, _, err := with(value); err != nil {
								return
							}
						} else if value := noted[key]; value != nil {
							if _, after, err := with(value); err == nil && after != notes {
								return
							}
						} else if value := changes[key]; value != nil {
							if after, _, err := with(value); err == nil && after != meaning {
								return
							}
						}
					}
				}
				t.Error("changes nothing on any cloud, or the test has no other value for it")
			})
		}
	}
}
