package aws

import (
	"context"
	"net/url"
	"regexp"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"golang.org/x/sync/errgroup"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/mark"
)

const (
	// KindRole is the kind of IAM roles.
	KindRole = "Role"
	// rolePrefix starts the path of every role. IAM cannot list by tag, but it can by path.
	rolePrefix = "/davit/"
	// inlineName is the one inline policy that Davit manages on a role.
	inlineName = "davit"
)

// LiveRole is a role that carries the cluster's mark.
type LiveRole struct {
	Name, ARN     string
	Trust, Inline engine.Value
	Policies      []string
	Tags          map[string]string
}

func rolePath(id mark.Identity) string {
	return rolePrefix + strings.Join([]string{id.Provider, id.Region, id.Owner, id.Name}, "/") + "/"
}

var illegalInRole = regexp.MustCompile(`[^A-Za-z0-9+=,.@_-]`)

// RoleName is unique in the account, where names ignore case and span all regions.
func (c *Cluster) RoleName(purpose string) string {
	const limit, hashLength = 64, 10
	readable := illegalInRole.ReplaceAllString(c.Identity.Name[:min(len(c.Identity.Name), 28)]+"-"+purpose, "-")
	return readable[:min(len(readable), limit-hashLength-1)] + "-" + mark.Hash(hashLength, c.ID, purpose)
}

func (a *Account) listRoles(ctx context.Context) (map[string][]types.Role, error) {
	roles, err := All(ctx, iam.NewListRolesPaginator(a.IAM, &iam.ListRolesInput{PathPrefix: new(rolePrefix), MaxItems: new(int32(1000))}),
		func(page *iam.ListRolesOutput) []types.Role { return page.Roles })
	byPath := map[string][]types.Role{}
	for _, role := range roles {
		byPath[sdk.ToString(role.Path)] = append(byPath[sdk.ToString(role.Path)], role)
	}
	return byPath, err
}

// Known returns the clusters that have a role in the account, in all regions.
func (a *Account) Known(ctx context.Context, since time.Time) ([]mark.Identity, error) {
	byPath, err := a.lists.roles.Get(ctx, since)
	var known []mark.Identity
	for path := range byPath {
		if parts := strings.Split(strings.Trim(path, "/"), "/"); len(parts) == 5 {
			known = append(known, mark.Identity{Provider: parts[1], Region: parts[2], Owner: parts[3], Name: parts[4]})
		}
	}
	return known, err
}

// ReadRoles reads the cluster's roles, by purpose. inline says which purposes can have an inline policy.
func (c *Cluster) ReadRoles(ctx context.Context, inline func(purpose string) bool) (map[string]*LiveRole, error) {
	byPath, err := c.lists.roles.Get(ctx, c.Since)
	if err != nil {
		return nil, err
	}
	listed := byPath[rolePath(c.Identity)]
	roles := make([]LiveRole, len(listed))
	group, ctx := errgroup.WithContext(ctx)
	for i, role := range listed {
		live := &roles[i]
		group.Go(func() error { return c.readRole(ctx, *role.RoleName, live, inline) })
		group.Go(func() error {
			policies, err := Listed(ctx, func() (*[]string, error) {
				policies, err := c.attached(ctx, *role.RoleName)
				return &policies, err
			})
			if policies != nil {
				live.Policies = *policies
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	byPurpose := map[string]*LiveRole{}
	for i, role := range roles {
		if c.Owns(role.Tags) {
			byPurpose[cloud.KeyOf(role.Tags).Name] = &roles[i]
		}
	}
	return byPurpose, nil
}

func (c *Cluster) readRole(ctx context.Context, name string, live *LiveRole, inline func(string) bool) error {
	out, err := Listed(ctx, func() (*iam.GetRoleOutput, error) { return c.IAM.GetRole(ctx, &iam.GetRoleInput{RoleName: &name}) })
	if out == nil {
		return err
	}
	live.Name, live.ARN, live.Tags = name, sdk.ToString(out.Role.Arn), IAMTagMap(out.Role.Tags)
	if live.Trust, err = document(out.Role.AssumeRolePolicyDocument); err != nil || !inline(cloud.KeyOf(live.Tags).Name) {
		return err
	}
	policy, err := c.IAM.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &name, PolicyName: new(inlineName)})
	if err != nil {
		return Gone(policy, err)
	}
	live.Inline, err = document(policy.PolicyDocument)
	return err
}

func (c *Cluster) attached(ctx context.Context, role string) ([]string, error) {
	return All(ctx, iam.NewListAttachedRolePoliciesPaginator(c.IAM, &iam.ListAttachedRolePoliciesInput{RoleName: &role}),
		func(page *iam.ListAttachedRolePoliciesOutput) (arns []string) {
			for _, policy := range page.AttachedPolicies {
				arns = append(arns, sdk.ToString(policy.PolicyArn))
			}
			return arns
		})
}

// document reads a policy, which IAM returns URL-encoded.
func document(encoded *string) (engine.Value, error) {
	text, err := url.PathUnescape(sdk.ToString(encoded))
	if err != nil {
		return "", err
	}
	return engine.Canonical([]byte(text))
}

// IAMTagMap reads IAM tags.
func IAMTagMap(tags []types.Tag) map[string]string {
	entries := make(map[string]string, len(tags))
	for _, tag := range tags {
		entries[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
	}
	return entries
}

// IAMTagList writes IAM tags.
func IAMTagList(entries map[string]string) []types.Tag {
	var tags []types.Tag
	for _, tag := range TagList(entries) {
		tags = append(tags, types.Tag{Key: tag.Key, Value: tag.Value})
	}
	return tags
}
