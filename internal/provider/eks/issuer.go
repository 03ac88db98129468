package eks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

const stsAudience = "sts.amazonaws.com"

// issuerKey is the IAM OIDC provider through which AWS trusts the cluster's service account tokens.
var issuerKey = engine.Key{Kind: "OIDCProvider", Name: "cluster"}

type liveIssuer struct {
	arn       string
	audiences []string
	tags      map[string]string
}

type issuer struct {
	trusted bool
	tags    cloud.Tags
}

func (i issuer) Fields() []engine.Field {
	if !i.trusted {
		return i.tags.With()
	}
	return i.tags.With(engine.Text("audience", stsAudience, engine.InPlace))
}

func issuerOf(live *types.Cluster) string {
	if live == nil || live.Identity == nil || live.Identity.Oidc == nil {
		return ""
	}
	return sdk.ToString(live.Identity.Oidc.Issuer)
}

// issuerARN is "" until the control plane has an issuer.
func (c *cluster) issuerARN() string {
	live := c.current()
	if issuerOf(live) == "" || live.Arn == nil {
		return ""
	}
	// An ARN reads arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE.
	arn := strings.Split(*live.Arn, ":")
	return fmt.Sprintf("arn:%s:iam::%s:oidc-provider/%s", arn[1], arn[4], strings.TrimPrefix(issuerOf(live), "https://"))
}

func (c *cluster) describeIssuer(ctx context.Context, arn string) (*liveIssuer, error) {
	out, err := c.IAM.GetOpenIDConnectProvider(ctx, &iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: &arn})
	if err != nil {
		return nil, err
	}
	return &liveIssuer{arn, out.ClientIDList, aws.IAMTagMap(out.Tags)}, nil
}

func (c *cluster) readIssuer(ctx context.Context) error {
	arn := c.issuerARN()
	if arn == "" {
		return nil
	}
	live, err := c.describeIssuer(ctx, arn)
	if err == nil {
		c.issuers = []*liveIssuer{live}
	}
	return aws.Gone(live, err)
}

// findIssuers looks for the provider of a control plane that someone else has deleted, whose issuer is not known.
func (c *cluster) findIssuers(ctx context.Context) error {
	out, err := c.IAM.ListOpenIDConnectProviders(ctx, &iam.ListOpenIDConnectProvidersInput{})
	if err != nil {
		return err
	}
	var arns []string
	for _, entry := range out.OpenIDConnectProviderList {
		if strings.Contains(*entry.Arn, "."+c.Identity.Region+".") {
			arns = append(arns, *entry.Arn)
		}
	}
	c.issuers, err = describeEach(ctx, arns, c.describeIssuer)
	return err
}

func (c *cluster) addIssuer() {
	want := issuer{trusted: true, tags: c.WantTags()}
	resource := engine.Resource[issuer]{
		Key: issuerKey, Needs: []engine.Key{c.key()},
		Create: func() []engine.Task {
			return aws.Guard(c.use(partIssuer), func(ctx context.Context) error {
				c.Graph.SetID(issuerKey, c.issuerARN())
				_, err := c.IAM.CreateOpenIDConnectProvider(ctx, &iam.CreateOpenIDConnectProviderInput{
					Url: new(issuerOf(c.current())), ClientIDList: []string{stsAudience}, Tags: aws.IAMTagList(c.Mark(issuerKey, want.tags)),
				})
				if aws.Is(err, "EntityAlreadyExists") {
					return nil
				}
				return err
			})
		},
		Update: func(live engine.Live[issuer], diff engine.Diff) []engine.Task {
			tasks := []engine.Task{c.issuerTagger(&live.ID).Retag(live.Value.tags, want.tags)}
			if diff.Has("audience") {
				tasks = append(tasks, func(ctx context.Context) error {
					return aws.Only(c.IAM.AddClientIDToOpenIDConnectProvider(ctx, &iam.AddClientIDToOpenIDConnectProviderInput{OpenIDConnectProviderArn: &live.ID, ClientID: new(stsAudience)}))
				})
			}
			return aws.Guard(tasks...)
		},
		Delete: func(live engine.Live[issuer]) []engine.Task {
			return aws.Guard(func(ctx context.Context) error {
				return aws.Gone(c.IAM.DeleteOpenIDConnectProvider(ctx, &iam.DeleteOpenIDConnectProviderInput{OpenIDConnectProviderArn: &live.ID}))
			})
		},
	}
	if c.spec.EKS.OIDCProvider {
		resource.Want = &want
	}
	for _, found := range c.issuers {
		live := engine.Live[issuer]{ID: found.arn, Value: issuer{slices.Contains(found.audiences, stsAudience), want.tags.Live(found.tags)}}
		switch current := found.arn == c.issuerARN(); {
		case c.Owns(found.tags):
			if !current {
				live.Phase = engine.Remnant
			}
			resource.Live = append(resource.Live, live)
		case current:
			// There can be only one for an issuer, so someone else's is used as it is.
			resource.Want = nil
			c.Graph.SetID(issuerKey, found.arn)
		}
	}
	engine.Add(c.Graph, resource)
}

func (c *cluster) issuerTagger(arn *string) cloud.Tagger {
	return cloud.Tagger{
		Set: func(ctx context.Context, tags map[string]string) error {
			return aws.Only(c.IAM.TagOpenIDConnectProvider(ctx, &iam.TagOpenIDConnectProviderInput{OpenIDConnectProviderArn: arn, Tags: aws.IAMTagList(tags)}))
		},
		Remove: func(ctx context.Context, keys []string) error {
			return aws.Only(c.IAM.UntagOpenIDConnectProvider(ctx, &iam.UntagOpenIDConnectProviderInput{OpenIDConnectProviderArn: arn, TagKeys: keys}))
		},
	}
}
