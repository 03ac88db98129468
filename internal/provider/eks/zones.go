package eks

import "slices"

// isNumbered reports whether a pool's zone is a place among the cluster's, such as "2".
// That serves the regions whose zones have other letters in each account.
func isNumbered(zone string) bool { return len(zone) == 1 && zone >= "1" && zone <= "9" }

// namedZones puts the cluster's zones, in the order of their names, in place of their numbers.
func namedZones(zones, cluster []string) (named []string) {
	cluster = slices.Sorted(slices.Values(cluster))
	for _, zone := range zones {
		if isNumbered(zone) && int(zone[0]-'1') < len(cluster) {
			zone = cluster[zone[0]-'1']
		}
		if !slices.Contains(named, zone) {
			named = append(named, zone)
		}
	}
	return named
}
