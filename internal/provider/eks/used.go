package eks

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"golang.org/x/sync/errgroup"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// part is a kind of resource that hangs on a cluster and has a list of its own. The cluster's mark records
// each part before Davit first makes one. A part that is neither recorded nor wanted can hold nothing of
// Davit's, so not listing it hides no drift.
type part string

const (
	partAddons     part = "addons"
	partGrants     part = "grants"
	partIdentities part = "pod-identities"
	partUserOIDC   part = "oidc"
	partIssuer     part = "issuer"
	partInside     part = "charts"
)

func (p part) tag() string { return v1alpha1.MarkPrefix + "uses-" + string(p) }

func (c *cluster) uses(p part) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used[p] || c.live != nil && c.live.Tags[p.tag()] != ""
}

func (c *cluster) readIfUsed(ctx context.Context, group *errgroup.Group, p part, wanted bool, read func(context.Context) error) {
	if wanted || c.uses(p) {
		group.Go(func() error { return read(ctx) })
	}
}

// use is the task that records a part.
func (c *cluster) use(p part) engine.Task {
	return func(ctx context.Context) error {
		if c.uses(p) {
			return nil
		}
		if err := c.tagger(c.current().Arn).Set(ctx, map[string]string{p.tag(): "true"}); err != nil {
			return err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.used[p] = true
		return nil
	}
}

func (c *cluster) Used() bool { return c.uses(partInside) }

func (c *cluster) Use(ctx context.Context) error { return aws.Guard(c.use(partInside))[0](ctx) }

// tagger changes the tags of any EKS object.
func (c *cluster) tagger(arn *string) cloud.Tagger {
	return cloud.Tagger{
		Set: func(ctx context.Context, tags map[string]string) error {
			return aws.Only(c.api.TagResource(ctx, &eks.TagResourceInput{ResourceArn: arn, Tags: tags}))
		},
		Remove: func(ctx context.Context, keys []string) error {
			return aws.Only(c.api.UntagResource(ctx, &eks.UntagResourceInput{ResourceArn: arn, TagKeys: keys}))
		},
	}
}
