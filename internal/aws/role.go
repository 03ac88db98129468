package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/mark"
)

// TagAdded records which policies or groups Davit added to a resource.
const TagAdded = v1alpha1.MarkPrefix + "added"

// Trust says who may assume a role.
type Trust struct {
	// Name stands for the policy in plans.
	Name string
	// Statement is called as late as it can be, since it may name what does not exist yet.
	Statement func() Statement
}

// Statement is one statement of a trust policy.
type Statement struct {
	Effect    string
	Principal map[string]string
	Action    Actions
	Condition map[string]map[string]string `json:",omitempty"`
}

// Actions is written as IAM returns it, with a list of one as a plain string.
type Actions []string

// MarshalJSON implements json.Marshaler.
func (a Actions) MarshalJSON() ([]byte, error) {
	if len(a) == 1 {
		return json.Marshal(a[0])
	}
	return json.Marshal([]string(a))
}

// ServiceTrust lets an AWS service assume a role.
func ServiceTrust(service string, actions ...string) Trust {
	return Trust{service, func() Statement {
		return Statement{Effect: "Allow", Principal: map[string]string{"Service": service}, Action: append(Actions{"sts:AssumeRole"}, actions...)}
	}}
}

func (t Trust) document() engine.Value {
	// These types always encode, and what they encode to always parses.
	data, _ := json.Marshal(struct {
		Version   string
		Statement []Statement
	}{"2012-10-17", []Statement{t.Statement()}})
	value, _ := engine.Canonical(data)
	return value
}

// RoleSpec is a wanted role.
type RoleSpec struct {
	Trust    Trust
	Policies []string
	Inline   engine.Value
	// Record is stored in the mark when the role is created.
	Record map[string]string
}

type role struct {
	trust    string
	policies []string
	inline   engine.Value
	tags     cloud.Tags
	// spec is what a wanted value was made from.
	spec *RoleSpec
}

func (r role) Fields() []engine.Field {
	return r.tags.With(engine.Text("trust", r.trust, engine.InPlace), engine.Set("policies", r.policies, engine.InPlace), engine.Field{Path: "policy", Value: r.inline})
}

// RoleKey names a role in the graph. Its id is its ARN.
func RoleKey(purpose string) engine.Key { return engine.Key{Kind: KindRole, Name: purpose} }

// AddRole adds a role. Either spec or live may be nil.
func (c *Cluster) AddRole(purpose string, needs []engine.Key, spec *RoleSpec, live *LiveRole) {
	key, name := RoleKey(purpose), c.RoleName(purpose)
	resource := engine.Resource[role]{Key: key, Needs: needs, Delete: func(engine.Live[role]) []engine.Task { return Guard(c.deleteRole(live.Name)) }}
	var want role
	if spec != nil {
		want = role{spec.Trust.Name, spec.Policies, spec.Inline, c.WantTags(), spec}
		resource.Want = &want
	}
	if live != nil {
		value := role{trust: string(live.Trust), inline: live.Inline, tags: want.tags.Live(live.Tags)}
		if spec != nil && live.Trust == spec.Trust.document() {
			value.trust = want.trust
		}
		for _, policy := range live.Policies {
			if slices.Contains(want.policies, policy) || mark.Owned(live.Tags[TagAdded]).Has(policy) {
				value.policies = append(value.policies, policy)
			}
		}
		resource.Live = []engine.Live[role]{{ID: live.ARN, Value: value}}
	}
	resource.Create = func() []engine.Task {
		create := func(ctx context.Context) error { return c.createRole(ctx, key, name, spec) }
		return Guard(append([]engine.Task{create}, c.grant(name, role{}, want)...)...)
	}
	resource.Update = func(l engine.Live[role], diff engine.Diff) []engine.Task {
		tasks := []engine.Task{c.roleTagger(live.Name).Retag(l.Value.tags, want.tags)}
		if diff.Has("trust") {
			tasks = append(tasks, func(ctx context.Context) error {
				return Only(c.IAM.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{RoleName: &live.Name, PolicyDocument: new(string(spec.Trust.document()))}))
			})
		}
		for _, policy := range l.Value.policies {
			if !slices.Contains(want.policies, policy) {
				tasks = append(tasks, func(ctx context.Context) error {
					return Gone(c.IAM.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &live.Name, PolicyArn: &policy}))
				})
			}
		}
		if diff.Has("policies") {
			// The record changes after the detaching and before the attaching, so it always covers what is Davit's.
			tasks = append(tasks, func(ctx context.Context) error {
				return c.roleTagger(live.Name).Set(ctx, map[string]string{TagAdded: string(mark.Own(want.policies...))})
			})
		}
		return Guard(append(tasks, c.grant(live.Name, l.Value, want)...)...)
	}
	engine.Add(c.Graph, resource)
}

func (c *Cluster) roleTags(key engine.Key, spec *RoleSpec) map[string]string {
	return c.Mark(key, c.WantTags(), spec.Record, map[string]string{TagAdded: string(mark.Own(spec.Policies...))})
}

func (c *Cluster) createRole(ctx context.Context, key engine.Key, name string, spec *RoleSpec) error {
	tags := c.roleTags(key, spec)
	out, err := c.IAM.CreateRole(ctx, &iam.CreateRoleInput{
		RoleName: &name, Path: new(rolePath(c.Identity)), AssumeRolePolicyDocument: new(string(spec.Trust.document())), Tags: IAMTagList(tags),
	})
	if err == nil {
		c.Graph.SetID(key, *out.Role.Arn)
	}
	if !Is(err, "EntityAlreadyExists") {
		return err
	}
	found, err := c.IAM.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if err != nil {
		return err
	}
	if !c.Owns(IAMTagMap(found.Role.Tags)) {
		return fmt.Errorf("role %s exists and is not this cluster's; delete it, or restore its davit- tags", name)
	}
	c.Graph.SetID(key, *found.Role.Arn)
	return nil
}

// grant attaches the policies that are missing, and writes the inline one.
func (c *Cluster) grant(name string, live, want role) []engine.Task {
	var tasks []engine.Task
	for _, policy := range want.policies {
		if !slices.Contains(live.policies, policy) {
			tasks = append(tasks, func(ctx context.Context) error {
				return Only(c.IAM.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &name, PolicyArn: &policy}))
			})
		}
	}
	if live.inline != want.inline {
		tasks = append(tasks, func(ctx context.Context) error {
			if want.inline == "" {
				return Gone(c.IAM.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: &name, PolicyName: new(inlineName)}))
			}
			return Only(c.IAM.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: &name, PolicyName: new(inlineName), PolicyDocument: new(string(want.inline))}))
		})
	}
	return tasks
}

func (c *Cluster) roleTagger(name string) cloud.Tagger {
	return cloud.Tagger{
		Set: func(ctx context.Context, tags map[string]string) error {
			return Only(c.IAM.TagRole(ctx, &iam.TagRoleInput{RoleName: &name, Tags: IAMTagList(tags)}))
		},
		Remove: func(ctx context.Context, keys []string) error {
			return Only(c.IAM.UntagRole(ctx, &iam.UntagRoleInput{RoleName: &name, TagKeys: keys}))
		},
	}
}

// deleteRole first takes away all that hangs on the role, whoever put it there, as IAM demands.
func (c *Cluster) deleteRole(name string) engine.Task {
	return func(ctx context.Context) error {
		policies, err := c.attached(ctx, name)
		if err != nil {
			return Gone(policies, err)
		}
		for _, policy := range policies {
			if err := Gone(c.IAM.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &name, PolicyArn: &policy})); err != nil {
				return err
			}
		}
		if err := Gone(c.IAM.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &name})); !Is(err, "DeleteConflict") {
			return err
		}
		inline, err := All(ctx, iam.NewListRolePoliciesPaginator(c.IAM, &iam.ListRolePoliciesInput{RoleName: &name}),
			func(page *iam.ListRolePoliciesOutput) []string { return page.PolicyNames })
		if err != nil {
			return err
		}
		for _, policy := range inline {
			if err := Gone(c.IAM.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: &name, PolicyName: &policy})); err != nil {
				return err
			}
		}
		profiles, err := All(ctx, iam.NewListInstanceProfilesForRolePaginator(c.IAM, &iam.ListInstanceProfilesForRoleInput{RoleName: &name}),
			func(page *iam.ListInstanceProfilesForRoleOutput) []types.InstanceProfile {
				return page.InstanceProfiles
			})
		if err != nil {
			return err
		}
		for _, profile := range profiles {
			if err := Gone(c.IAM.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{RoleName: &name, InstanceProfileName: profile.InstanceProfileName})); err != nil {
				return err
			}
		}
		return Gone(c.IAM.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &name}))
	}
}
