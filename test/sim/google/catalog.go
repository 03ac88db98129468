package google

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/container/v1"
)

// regions holds the last letters of each region's zones.
var regions = map[string]string{
	"us-central1": "abcf", "us-east1": "bcd", "us-east4": "abc", "us-west1": "abc", "us-west2": "abc",
	"europe-west1": "bcd", "europe-west2": "abc", "europe-west3": "abc", "europe-west4": "abc", "europe-north1": "abc",
	"asia-east1": "abc", "asia-northeast1": "abc", "asia-southeast1": "abc", "australia-southeast1": "abc", "southamerica-east1": "abc",
}

func regionNames() []string { return slices.Sorted(maps.Keys(regions)) }

func zonesOf(region string) (zones []string) {
	for _, letter := range regions[region] {
		zones = append(zones, region+"-"+string(letter))
	}
	return zones
}

// regionOf returns the region of a zone or region, or "" if there is no such place.
func regionOf(location string) string {
	if regions[location] != "" {
		return location
	}
	if i := strings.LastIndex(location, "-"); i > 0 && slices.Contains(zonesOf(location[:i]), location) {
		return location[:i]
	}
	return ""
}

var machinePattern = regexp.MustCompile(`^(e2|n1|n2|n2d|n4|c2|c2d|c3|c4|c4a|t2a|t2d|g2)-(standard|highcpu|highmem)-(1|2|4|8|16|32|48|64|80|96)$`)

// machine returns zero CPUs for a type that does not exist.
func machine(name string) (cpu, memoryMiB int) {
	if shared := map[string]int{"e2-micro": 1024, "e2-small": 2048, "e2-medium": 4096}[name]; shared > 0 {
		return 2, shared
	}
	parts := machinePattern.FindStringSubmatch(name)
	if parts == nil {
		return 0, 0
	}
	cpu, _ = strconv.Atoi(parts[3])
	return cpu, cpu * map[string]int{"highcpu": 2048, "standard": 4096, "highmem": 8192}[parts[2]]
}

func (p *project) offers(zone, name string) bool {
	cpu, _ := machine(name)
	return cpu > 0 && !p.withheld[zone+"/"+name]
}

// releases are newest first, as GKE lists them.
var releases = []string{
	"1.36.1-gke.1100000", "1.35.5-gke.1057000", "1.34.8-gke.1126000", "1.34.3-gke.1051000", "1.33.12-gke.1059000", "1.33.2-gke.1240000",
	"1.32.13-gke.1449000", "1.31.14-gke.1868000", "1.30.14-gke.2458000", "1.29.15-gke.2725000",
}

var serverConfig = container.ServerConfig{
	DefaultClusterVersion: releases[3], ValidMasterVersions: releases[1:8], ValidNodeVersions: releases,
	DefaultImageType: "COS_CONTAINERD", ValidImageTypes: []string{"COS_CONTAINERD", "UBUNTU_CONTAINERD", "WINDOWS_LTSC_CONTAINERD"},
	Channels: []*container.ReleaseChannelConfig{
		{Channel: "RAPID", DefaultVersion: releases[1], ValidVersions: releases[:6]},
		{Channel: "REGULAR", DefaultVersion: releases[3], ValidVersions: releases[1:7]},
		{Channel: "STABLE", DefaultVersion: releases[5], ValidVersions: releases[3:8]},
		{Channel: "EXTENDED", DefaultVersion: releases[3], ValidVersions: releases[1:]},
	},
}

// release resolves a version or an alias within a channel. It returns "" if the channel has none.
func release(channel, alias string) string {
	preferred, valid := serverConfig.DefaultClusterVersion, serverConfig.ValidMasterVersions
	for _, found := range serverConfig.Channels {
		if found.Channel == channel {
			preferred, valid = found.DefaultVersion, found.ValidVersions
		}
	}
	if alias == "" || alias == "-" {
		return preferred
	}
	return match(valid, alias)
}

func match(valid []string, alias string) string {
	for _, version := range valid {
		if alias == "latest" || version == alias || strings.HasPrefix(version, alias+".") || strings.HasPrefix(version, alias+"-") {
			return version
		}
	}
	return ""
}

// newer reports whether release a came after b.
func newer(a, b string) bool { return slices.Index(releases, a) < slices.Index(releases, b) }

func minor(version string) int {
	n, _ := strconv.Atoi(strings.Split(version+"..", ".")[1])
	return n
}
