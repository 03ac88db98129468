package aws

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// ProfileKey names an instance profile in the graph. Its id is its name, which is also that of its role.
func ProfileKey(purpose string) engine.Key { return engine.Key{Kind: "InstanceProfile", Name: purpose} }

// Profile is an instance profile.
type Profile struct {
	Named
	purpose string
	hasRole bool
}

// ReadProfile reads the profile that passes the role of a purpose to instances.
func (c *Cluster) ReadProfile(ctx context.Context, purpose string) (p Profile, err error) {
	name := c.RoleName(purpose)
	p.purpose = purpose
	out, err := c.IAM.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if err != nil {
		return p, Gone(out, err)
	}
	p.hasRole = len(out.InstanceProfile.Roles) > 0
	p.Named, err = c.own("instance profile", name, name, IAMTagMap(out.InstanceProfile.Tags))
	return p, err
}

// AddProfile adds a profile to the graph.
func (c *Cluster) AddProfile(live Profile, wanted bool) {
	name := c.RoleName(live.purpose)
	attached := func(is bool) []engine.Field { return []engine.Field{engine.Bool("roleAttached", is, engine.InPlace)} }
	c.addNamed(namedResource{
		key: ProfileKey(live.purpose), needs: []engine.Key{RoleKey(live.purpose)}, wanted: wanted, live: live.Named,
		want: attached(true), have: attached(live.hasRole),
		create: func(ctx context.Context, tags map[string]string) (string, error) {
			_, err := c.IAM.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: &name, Path: new(rolePath(c.Identity)), Tags: IAMTagList(tags)})
			if Is(err, "EntityAlreadyExists") {
				_, err = c.ReadProfile(ctx, live.purpose)
			}
			return name, err
		},
		settle: func(ctx context.Context) error {
			now, err := c.ReadProfile(ctx, live.purpose)
			if err != nil || now.hasRole {
				return err
			}
			// A profile holds one role, so the limit means that an earlier try got through.
			if _, err = c.IAM.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &name, RoleName: &name}); Is(err, "LimitExceeded") {
				return nil
			}
			return err
		},
		tagger: func(string) cloud.Tagger {
			return cloud.Tagger{
				Set: func(ctx context.Context, tags map[string]string) error {
					return Only(c.IAM.TagInstanceProfile(ctx, &iam.TagInstanceProfileInput{InstanceProfileName: &name, Tags: IAMTagList(tags)}))
				},
				Remove: func(ctx context.Context, keys []string) error {
					return Only(c.IAM.UntagInstanceProfile(ctx, &iam.UntagInstanceProfileInput{InstanceProfileName: &name, TagKeys: keys}))
				},
			}
		},
		remove: func(ctx context.Context, _ string) error {
			if now, err := c.ReadProfile(ctx, live.purpose); err != nil {
				return err
			} else if now.hasRole {
				if err := Gone(c.IAM.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: &name, RoleName: &name})); err != nil {
					return err
				}
			}
			return Gone(c.IAM.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: &name}))
		},
	})
}
