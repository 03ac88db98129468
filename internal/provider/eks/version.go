package eks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/engine"
)

// minor reads a version's minor part, which is all that EKS lets one choose. No version is 0.
func minor(version string) int {
	v, _ := v1alpha1.ParseKubeVersion(version)
	return v.Minor
}

func minorString(n int) string { return v1alpha1.KubeVersion{Minor: n}.MinorString() }

// atLeast applies the spec's version as a floor.
func (c *cluster) atLeast(live string) string {
	if floor := minor(c.spec.Version); floor > minor(live) {
		return minorString(floor)
	}
	return live
}

func (c *cluster) wantVersion(ctx context.Context, live string) (string, error) {
	want := c.atLeast(live)
	if want == live {
		if c.spec.Version != "" && minor(live) > minor(c.spec.Version) {
			c.Graph.Note("the control plane is at %s, ahead of the file's %s, and stays there; raise spec.version to bring the nodes along", live, c.spec.Version)
		}
		return want, nil
	}
	// This check only spares a half-made cluster. If it cannot be made, EKS still refuses a wrong version.
	offered, _ := c.session.versions.Get(ctx, c.Since)
	if len(offered) > 0 && !slices.Contains(offered, want) {
		return want, fmt.Errorf("spec.version: EKS does not offer %s in %s; use one of %s", want, c.Identity.Region, strings.Join(offered, ", "))
	}
	if live != "" && minor(want)-minor(live) > 1 {
		var hops []string
		for n := minor(live) + 1; n <= minor(want); n++ {
			hops = append(hops, minorString(n))
		}
		c.Graph.Note("the upgrade goes one minor at a time, with the nodes brought level before each: %s", strings.Join(hops, ", then "))
	}
	return want, nil
}

func (s *session) offeredVersions(ctx context.Context) ([]string, error) {
	pager := eks.NewDescribeClusterVersionsPaginator(s.api, &eks.DescribeClusterVersionsInput{})
	versions, err := aws.All(ctx, pager, func(page *eks.DescribeClusterVersionsOutput) (versions []string) {
		for _, info := range page.ClusterVersions {
			if info.VersionStatus != types.VersionStatusUnsupported {
				versions = append(versions, sdk.ToString(info.ClusterVersion))
			}
		}
		return versions
	})
	slices.SortFunc(versions, func(a, b string) int { return minor(a) - minor(b) })
	return versions, err
}

// upgrade takes the control plane up one minor at a time. Each hop reads first: a lower version
// than the live one would start a rollback.
func (c *cluster) upgrade(from, to string) []engine.Task {
	var tasks []engine.Task
	for n := minor(from) + 1; n <= minor(to); n++ {
		for _, group := range c.groups {
			if c.Owns(group.Tags) && group.AmiType != types.AMITypesCustom && phase(string(group.Status)) == engine.Ready && minor(sdk.ToString(group.Version)) < n-1 {
				tasks = append(tasks, c.rollGroup(*group.NodegroupName, minorString(n-1), "", nil))
			}
		}
		version := minorString(n)
		tasks = append(tasks, c.update("the upgrade to "+version, eks.DescribeUpdateInput{}, func(ctx context.Context, token *string) (*types.Update, error) {
			now, err := c.describe(ctx)
			if err != nil || minor(sdk.ToString(now.Version)) >= n {
				return nil, err
			}
			out, err := c.api.UpdateClusterVersion(ctx, &eks.UpdateClusterVersionInput{Name: &c.name, Version: &version, ClientRequestToken: token})
			if err != nil {
				return nil, err
			}
			return out.Update, nil
		}))
	}
	return tasks
}
