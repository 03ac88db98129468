package eks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// release is a Kubernetes minor version that EKS offers.
type release struct {
	minor, patch, platform  int
	released, endOfStandard string
}

// releases do not age with the clock, so that tests keep their meaning. All can be created.
var releases = []release{
	{35, 0, 8, "2026-01-27", "2027-03-27"},
	{34, 2, 10, "2025-10-02", "2026-12-02"},
	{33, 6, 24, "2025-05-29", "2026-07-29"},
	{32, 10, 31, "2025-01-23", "2026-03-23"},
	{31, 14, 47, "2024-09-26", "2025-11-26"},
	{30, 14, 55, "2024-05-23", "2025-07-23"},
	{29, 15, 58, "2024-01-23", "2025-03-23"},
	{28, 15, 64, "2023-09-26", "2024-11-26"},
	{27, 16, 67, "2023-05-24", "2024-07-24"},
}

const (
	defaultVersion      = "1.34"
	oldestStandardMinor = 32
	// maxSkew is how many minors nodes may trail the control plane by.
	maxSkew = 3
)

func (r release) version() string         { return fmt.Sprintf("1.%d", r.minor) }
func (r release) patchVersion() string    { return fmt.Sprintf("1.%d.%d", r.minor, r.patch) }
func (r release) platformVersion() string { return fmt.Sprintf("eks.%d", r.platform) }

func findRelease(version string) (release, error) {
	i := slices.IndexFunc(releases, func(r release) bool { return r.version() == version })
	if i < 0 {
		return release{}, invalid("unsupported Kubernetes version %s", version)
	}
	return releases[i], nil
}

func (r release) information() types.ClusterVersionInformation {
	date := func(text string) *time.Time {
		day, _ := time.Parse(time.DateOnly, text) // The table holds only dates.
		return &day
	}
	status := types.VersionStatusStandardSupport
	if r.minor < oldestStandardMinor {
		status = types.VersionStatusExtendedSupport
	}
	return types.ClusterVersionInformation{
		ClusterVersion: new(r.version()), ClusterType: new("eks"), KubernetesPatchVersion: new(r.patchVersion()),
		DefaultPlatformVersion: new(r.platformVersion()), DefaultVersion: r.version() == defaultVersion,
		ReleaseDate: date(r.released), EndOfStandardSupportDate: date(r.endOfStandard), EndOfExtendedSupportDate: new(date(r.endOfStandard).AddDate(1, 0, 0)),
		// The model spells the older field in lower case, but the service does not.
		Status: types.ClusterVersionStatus(status), VersionStatus: status,
	}
}

func (c call) describeClusterVersions(in *api.DescribeClusterVersionsInput) (*api.DescribeClusterVersionsOutput, error) {
	var found []types.ClusterVersionInformation
	for _, r := range releases {
		info := r.information()
		if (len(in.ClusterVersions) == 0 || slices.Contains(in.ClusterVersions, r.version())) &&
			(!aws.ToBool(in.DefaultOnly) || info.DefaultVersion) &&
			(in.VersionStatus == "" || in.VersionStatus == info.VersionStatus) &&
			(in.ClusterType == nil || strings.EqualFold(*in.ClusterType, "eks")) {
			found = append(found, info)
		}
	}
	found, next, err := page(c, found, func(v types.ClusterVersionInformation) string { return *v.ClusterVersion }, in.NextToken, in.MaxResults)
	return &api.DescribeClusterVersionsOutput{ClusterVersions: found, NextToken: next}, err
}
