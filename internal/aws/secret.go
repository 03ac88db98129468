package aws

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// SecretKey names a secret in the graph.
func SecretKey(purpose string) engine.Key { return engine.Key{Kind: "Secret", Name: purpose} }

// SecretName is the name of a secret of the cluster with that id.
func SecretName(cluster, purpose string) string { return "davit/" + cluster + "/" + purpose }

// Secret is what Secrets Manager tells of a secret without its value.
type Secret struct {
	Named
	Filled  bool
	purpose string
}

// SecretSpec is a wanted secret.
type SecretSpec struct {
	// Record is stored in the mark when the secret is created.
	Record map[string]string
	// Value makes the first value. Without it, something else fills the secret in.
	Value func() (string, error)
	// Made runs once the secret exists. Optional.
	Made engine.Task
}

func (a *Account) secrets() *secretsmanager.Client { return secretsmanager.NewFromConfig(a.Config) }

// ReadSecret asks by name, because the list of secrets lags by minutes. One that awaits its deletion counts as gone.
func (c *Cluster) ReadSecret(ctx context.Context, purpose string) (s Secret, err error) {
	name := SecretName(c.ID, purpose)
	s.purpose = purpose
	out, err := c.secrets().DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &name})
	if err != nil || out.DeletedDate != nil {
		return s, Gone(out, err)
	}
	s.Filled = len(out.VersionIdsToStages) > 0
	s.Named, err = c.own("secret", name, *out.ARN, TagsOf(out.Tags, func(t types.Tag) (_, _ *string) { return t.Key, t.Value }))
	return s, err
}

// SecretValue reads a secret.
func (a *Account) SecretValue(ctx context.Context, name string) (string, error) {
	out, err := a.secrets().GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &name})
	if err != nil {
		return "", err
	}
	return sdk.ToString(out.SecretString), nil
}

func secretTags(tags map[string]string) []types.Tag {
	return tagsAs(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}

// AddSecret adds a secret to the graph. With a nil spec it is not wanted.
func (c *Cluster) AddSecret(live Secret, spec *SecretSpec, needs ...engine.Key) {
	r := namedResource{
		key: SecretKey(live.purpose), needs: needs, wanted: spec != nil, live: live.Named,
		create: func(ctx context.Context, tags map[string]string) (string, error) {
			return c.createSecret(ctx, live.purpose, spec, tags)
		},
		tagger: func(id string) cloud.Tagger {
			return cloud.Tagger{
				Set: func(ctx context.Context, tags map[string]string) error {
					return Only(c.secrets().TagResource(ctx, &secretsmanager.TagResourceInput{SecretId: &id, Tags: secretTags(tags)}))
				},
				Remove: func(ctx context.Context, keys []string) error {
					return Only(c.secrets().UntagResource(ctx, &secretsmanager.UntagResourceInput{SecretId: &id, TagKeys: keys}))
				},
			}
		},
		// A secret that could be recovered would keep its name from the next cluster for a week.
		remove: func(ctx context.Context, id string) error {
			return Gone(c.secrets().DeleteSecret(ctx, &secretsmanager.DeleteSecretInput{SecretId: &id, ForceDeleteWithoutRecovery: new(true)}))
		},
	}
	if spec != nil && live.ID == "" {
		r.settle = spec.Made
	}
	c.addNamed(r)
}

func (c *Cluster) createSecret(ctx context.Context, purpose string, spec *SecretSpec, tags map[string]string) (string, error) {
	input := &secretsmanager.CreateSecretInput{Name: new(SecretName(c.ID, purpose)), Tags: secretTags(cloud.Merge(tags, spec.Record))}
	if spec.Value != nil {
		value, err := spec.Value()
		if err != nil {
			return "", err
		}
		input.SecretString = cloud.Optional(value)
	}
	out, err := c.secrets().CreateSecret(ctx, input)
	switch {
	case err == nil:
		return *out.ARN, nil
	case Says(err, "scheduled for deletion"):
		return "", engine.RetryFor(2*time.Minute, "an old secret to go", fmt.Errorf("secret %s is scheduled for deletion; restore it, or delete it for good", *input.Name))
	case !Is(err, "ResourceExistsException"):
		return "", err
	}
	found, readErr := c.ReadSecret(ctx, purpose)
	if readErr == nil && found.ID == "" {
		return "", Unseen(err)
	}
	return found.ID, readErr
}
