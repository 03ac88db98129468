package eks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

func (c *cluster) wantVersion(ctx context.Context, live string) (string, error) {
	want := cloud.AtLeast(c.spec.Version, live)
	c.NoteVersion(c.spec.Version, live)
	if want == live {
		return want, nil
	}
	// This check only spares a half-made cluster. If it cannot be made, EKS still refuses a wrong version.
	offered, _ := c.session.versions.Get(ctx, c.Since)
	if len(offered) > 0 && !slices.Contains(offered, want) {
		return want, fmt.Errorf("spec.version: EKS does not offer %s in %s; use one of %s", want, c.Identity.Region, strings.Join(offered, ", "))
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
	slices.SortFunc(versions, func(a, b string) int { return cloud.Minor(a) - cloud.Minor(b) })
	return versions, err
}

// upgrade takes the control plane up one minor at a time. Each hop reads first: a lower version
// than the live one would start a rollback.
func (c *cluster) upgrade(from, to string) []engine.Task {
	var tasks []engine.Task
	for n := cloud.Minor(from) + 1; n <= cloud.Minor(to); n++ {
		for _, group := range c.groups {
			if c.Owns(group.Tags) && group.AmiType != types.AMITypesCustom && phase(string(group.Status)) == engine.Ready && cloud.Minor(sdk.ToString(group.Version)) < n-1 {
				tasks = append(tasks, c.rollGroup(*group.NodegroupName, cloud.MinorString(n-1), "", nil))
			}
		}
		version := cloud.MinorString(n)
		tasks = append(tasks, c.update("the upgrade to "+version, eks.DescribeUpdateInput{}, func(ctx context.Context, token *string) (*types.Update, error) {
			now, err := c.describe(ctx)
			if err != nil || cloud.Minor(sdk.ToString(now.Version)) >= n {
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
