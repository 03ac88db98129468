package azure

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/api/v1alpha1"
)

// regions says how many zones each region has.
var regions = map[string]int{
	"eastus": 3, "eastus2": 3, "westus2": 3, "westus3": 3, "centralus": 3, "westeurope": 3, "northeurope": 3, "uksouth": 3, "francecentral": 3,
	"germanywestcentral": 3, "swedencentral": 3, "southeastasia": 3, "australiaeast": 3, "westus": 0, "ukwest": 0,
}

// patches holds the newest patch of each minor on offer. It reaches back as far as the recordings do.
var patches = map[int]int{23: 12, 24: 6, 25: 2, 26: 12, 27: 9, 28: 15, 29: 15, 30: 14, 31: 13, 32: 9, 33: 5, 34: 2, 35: 1}

const defaultVersion = "1.33"

// resolve completes a version with its newest patch. It returns the zero version if that is not on offer.
func resolve(text string) v1alpha1.KubeVersion {
	version, err := v1alpha1.ParseKubeVersion(text)
	newest, offered := patches[version.Minor]
	if err != nil || !offered || version.Patch > newest || text != version.String() {
		return v1alpha1.KubeVersion{}
	}
	if version.Patch < 0 {
		version.Patch = newest
	}
	return version
}

// catalog answers the reads of what the subscription offers, by the last type in their paths.
var catalog = map[string]func(request) Doc{
	"subscriptions": func(request) Doc {
		return Doc{"id": Root, "subscriptionId": Subscription, "tenantId": Tenant, "state": "Enabled"}
	},
	"providers": func(request) Doc { return Doc{"value": []any{}} },
	"locations": func(request) Doc {
		var all []any
		for _, name := range slices.Sorted(maps.Keys(regions)) {
			var zones []any
			for n := 1; n <= regions[name]; n++ {
				zones = append(zones, Doc{"logicalZone": fmt.Sprint(n), "physicalZone": fmt.Sprint(name, "-az", n)})
			}
			location := Doc{"name": name, "metadata": Doc{"regionType": "Physical"}}
			if all = append(all, location); zones != nil {
				location["availabilityZoneMappings"] = zones
			}
		}
		return Doc{"value": all}
	},
	"kubernetesversions": func(request) Doc {
		var all []any
		for minor, newest := range patches {
			offered := Doc{}
			for patch := range newest + 1 {
				offered[fmt.Sprintf("1.%d.%d", minor, patch)] = Doc{}
			}
			all = append(all, Doc{"version": fmt.Sprint("1.", minor), "patchVersions": offered})
		}
		return Doc{"values": all}
	},
	"roledefinitions": func(r request) Doc {
		return Doc{"id": r.id, "name": r.name, "properties": Doc{"roleName": strings.ToLower(r.name), "type": "BuiltInRole"}}
	},
}
