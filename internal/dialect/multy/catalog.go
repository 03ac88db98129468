package multy

import (
	"fmt"
	"strconv"
	"strings"
)

// cloud indexes the tables.
type cloud int

const (
	aws cloud = iota
	azure
	gcp
)

var (
	cloudNames = []string{aws: "aws", azure: "azure", gcp: "gcp"}
	providers  = []string{aws: "eks", azure: "aks", gcp: "gke"}
)

// region has its zones in the order in which Multy numbers them from 1, as one letter or digit each.
type region struct{ name, zones string }

// zone returns the cloud's name of a numbered zone.
func (r region) zone(c cloud, number int) string {
	// An account has two of this region's three letters. Multy's table fits only some, so EKS is left to count.
	if r.name == "us-west-1" {
		return strconv.Itoa(number)
	}
	return [...]string{aws: r.name, azure: "", gcp: r.name + "-"}[c] + r.zones[number-1:number]
}

// locations is Multy's table. A change would make a second cluster, or replace a pool.
var locations = map[string][3]region{
	"us_east_1":       {{"us-east-1", "abcdef"}, {"eastus", "123"}, {"us-east4", "abc"}},
	"us_east_2":       {{"us-east-2", "abc"}, {"eastus2", "123"}, {"us-east5", "abc"}},
	"us_west_1":       {{"us-west-1", "ac"}, {"westus2", "12"}, {"us-west2", "abc"}},
	"us_west_2":       {{"us-west-2", "abcd"}, {"westus3", "123"}, {"us-west1", "abc"}},
	"ca_central_1":    {{"ca-central-1", "abd"}, {"canadacentral", "123"}, {"northamerica-northeast1", "abc"}},
	"sa_east_1":       {{"sa-east-1", "abc"}, {"brazilsouth", "123"}, {"southamerica-east1", "abc"}},
	"eu_west_1":       {{"eu-west-1", "abc"}, {"northeurope", "123"}, {"europe-west1", "bcd"}},
	"eu_west_2":       {{"eu-west-2", "abc"}, {"uksouth", "123"}, {"europe-west2", "abc"}},
	"eu_west_3":       {{"eu-west-3", "abc"}, {"francecentral", "123"}, {"europe-west9", "abc"}},
	"eu_central_1":    {{"eu-central-1", "abc"}, {"germanywestcentral", "123"}, {"europe-west3", "abc"}},
	"eu_north_1":      {{"eu-north-1", "abc"}, {"swedencentral", "123"}, {"europe-north1", "abc"}},
	"ap_north_east_1": {{"ap-northeast-1", "abcd"}, {"japaneast", "123"}, {"asia-northeast1", "abc"}},
	"ap_north_east_2": {{"ap-northeast-2", "abcd"}, {"koreacentral", "123"}, {"asia-northeast3", "abc"}},
	"ap_north_east_3": {{"ap-northeast-3", "abc"}, {"japanwest", ""}, {"asia-northeast2", "abc"}},
	"ap_south_1":      {{"ap-south-1", "abc"}, {"centralindia", "123"}, {"asia-south1", "abc"}},
	"ap_south_east_1": {{"ap-southeast-1", "abc"}, {"southeastasia", "123"}, {"asia-southeast1", "abc"}},
	"ap_south_east_2": {{"ap-southeast-2", "abc"}, {"australiaeast", "123"}, {"australia-southeast1", "abc"}},
}

// sizes is Multy's table, whose machines are not those of Davit's sizes of the same names.
var sizes = map[string][3]string{
	"general_nano":    {"t2.nano", "Standard_B1ls", "f1-micro"},
	"general_micro":   {"t2.micro", "Standard_B1s", "e2-micro"},
	"general_small":   {"t2.small", "Standard_B1ms", "e2-small"},
	"general_medium":  {"t2.medium", "Standard_B2s", "e2-medium"},
	"general_large":   {"t2.large", "Standard_B2ms", "e2-standard-2"},
	"general_xlarge":  {"t2.xlarge", "Standard_B4ms", "e2-standard-4"},
	"general_2xlarge": {"t2.2xlarge", "Standard_B8ms", "e2-standard-8"},
	"compute_large":   {"c4.large", "Standard_F2s_v2", "c2d-highcpu-2"},
	"compute_xlarge":  {"c4.xlarge", "Standard_F4s_v2", "c2d-highcpu-4"},
	"compute_2xlarge": {"c4.2xlarge", "Standard_F8s_v2", "c2d-highcpu-8"},
	"compute_4xlarge": {"c4.4xlarge", "Standard_F16s_v2", "c2d-highcpu-16"},
	"compute_8xlarge": {"c4.8xlarge", "Standard_F48s_v2", "c2d-highcpu-32"},
	"memory_large":    {"r6i.large", "Standard_E2s_v5", "e2-highmem-2"},
	"memory_xlarge":   {"r6i.xlarge", "Standard_E4s_v5", "e2-highmem-4"},
	"memory_2xlarge":  {"r6i.2xlarge", "Standard_E8s_v5", "e2-highmem-8"},
	"memory_4xlarge":  {"r6i.4xlarge", "Standard_E16s_v5", "e2-highmem-16"},
	"memory_8xlarge":  {"r6i.8xlarge", "Standard_E32s_v5", "n2-highmem-32"},
	"memory_12xlarge": {"r6i.12xlarge", "Standard_E48s_v5", "n2-highmem-48"},
	"memory_16xlarge": {"r6i.16xlarge", "Standard_E64s_v5", "n2-highmem-64"},
}

// site is a placement that has been looked up. The zero value is one that is not valid.
type site struct {
	cloud cloud
	region
}

func (s site) valid() bool { return s.name != "" }

func (s site) String() string { return fmt.Sprintf("%s on %s", s.name, cloudNames[s.cloud]) }

// fold lets the upper-case spellings of Multy's API stand for those of its provider.
func fold(value string) string { return strings.ToLower(value) }
