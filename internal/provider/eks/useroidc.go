package eks

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

const userOIDCName = "davit"

// userOIDCKey is the one provider with which users may sign in to the cluster.
var userOIDCKey = engine.Key{Kind: "IdentityProvider", Name: "oidc"}

type userOIDC struct {
	v1alpha1.OIDC
	tags cloud.Tags
	arn  *string
}

func (o userOIDC) Fields() []engine.Field {
	return o.tags.With(append(engine.Map("oidc.requiredClaims", o.RequiredClaims, engine.InPlace),
		engine.Text("oidc.issuerURL", o.IssuerURL, engine.InPlace), engine.Text("oidc.clientID", o.ClientID, engine.InPlace),
		engine.Text("oidc.usernameClaim", o.UsernameClaim, engine.InPlace), engine.Text("oidc.usernamePrefix", o.UsernamePrefix, engine.InPlace),
		engine.Text("oidc.groupsClaim", o.GroupsClaim, engine.InPlace), engine.Text("oidc.groupsPrefix", o.GroupsPrefix, engine.InPlace))...)
}

func (c *cluster) readUserOIDC(ctx context.Context) error {
	names, err := aws.All(ctx, eks.NewListIdentityProviderConfigsPaginator(c.api, &eks.ListIdentityProviderConfigsInput{ClusterName: &c.name}),
		func(page *eks.ListIdentityProviderConfigsOutput) (names []string) {
			for _, config := range page.IdentityProviderConfigs {
				names = append(names, *config.Name)
			}
			return names
		})
	if err == nil {
		c.userOIDC, err = describeEach(ctx, names, c.describeUserOIDC)
	}
	return err
}

func oidcNamed(name string) *types.IdentityProviderConfig {
	return &types.IdentityProviderConfig{Type: new("oidc"), Name: &name}
}

func (c *cluster) describeUserOIDC(ctx context.Context, name string) (*types.OidcIdentityProviderConfig, error) {
	out, err := c.api.DescribeIdentityProviderConfig(ctx, &eks.DescribeIdentityProviderConfigInput{ClusterName: &c.name, IdentityProviderConfig: oidcNamed(name)})
	if err != nil {
		return nil, err
	}
	return out.IdentityProviderConfig.Oidc, nil
}

func (c *cluster) addUserOIDC() {
	want := userOIDC{tags: c.WantTags()}
	status := func(ctx context.Context) (string, error) {
		live, err := c.describeUserOIDC(ctx, userOIDCName)
		if err != nil {
			return "", err
		}
		return string(live.Status), nil
	}
	await := func(ctx context.Context) error {
		now, err := status(ctx)
		if err == nil && now != string(types.ConfigStatusActive) {
			return engine.Wait("the identity provider to be active")
		}
		return err
	}
	disassociate := remove("the identity provider", status, func(ctx context.Context) error {
		return aws.Only(c.api.DisassociateIdentityProviderConfig(ctx, &eks.DisassociateIdentityProviderConfigInput{ClusterName: &c.name, IdentityProviderConfig: oidcNamed(userOIDCName)}))
	})
	resource := engine.Resource[userOIDC]{
		Key: userOIDCKey, Needs: []engine.Key{c.key()},
		Create: func() []engine.Task { return aws.Guard(c.use(partUserOIDC), c.associateUserOIDC(want)) },
		Await:  func() []engine.Task { return aws.Guard(await) },
		Update: func(live engine.Live[userOIDC], diff engine.Diff) []engine.Task {
			if !diff.Has("oidc") {
				return aws.Guard(c.tagger(live.Value.arn).Retag(live.Value.tags, want.tags))
			}
			c.Graph.Note("EKS cannot edit an identity provider, so its users cannot sign in while it is made again")
			return aws.Guard(slices.Concat(disassociate, []engine.Task{c.associateUserOIDC(want), await})...)
		},
		Delete: func(engine.Live[userOIDC]) []engine.Task { return aws.Guard(disassociate...) },
	}
	if spec := c.spec.Access.OIDC; spec != nil {
		want.OIDC, resource.Want = *spec, &want
	}
	for _, live := range c.userOIDC {
		switch {
		case resource.Want != nil && live.Status == types.ConfigStatusDeleting:
		case c.Owns(live.Tags):
			value := userOIDC{tags: want.tags.Live(live.Tags), arn: live.IdentityProviderConfigArn, OIDC: v1alpha1.OIDC{
				IssuerURL: sdk.ToString(live.IssuerUrl), ClientID: sdk.ToString(live.ClientId), RequiredClaims: live.RequiredClaims,
				UsernameClaim: sdk.ToString(live.UsernameClaim), UsernamePrefix: sdk.ToString(live.UsernamePrefix),
				GroupsClaim: sdk.ToString(live.GroupsClaim), GroupsPrefix: sdk.ToString(live.GroupsPrefix),
			}}
			if value.UsernameClaim == "sub" && want.UsernameClaim == "" {
				value.UsernameClaim = ""
			}
			resource.Live = []engine.Live[userOIDC]{{ID: userOIDCName, Value: value, Phase: phase(string(live.Status))}}
		case resource.Want != nil:
			c.Graph.Refuse(fmt.Errorf("spec.access.oidc: the cluster has identity provider %s, which Davit did not add, and EKS allows one; remove either", *live.IdentityProviderConfigName))
		}
	}
	engine.Add(c.Graph, resource)
}

func (c *cluster) associateUserOIDC(want userOIDC) engine.Task {
	return c.update("the identity provider to be associated", eks.DescribeUpdateInput{}, func(ctx context.Context, token *string) (*types.Update, error) {
		if holder, err := c.describeUserOIDC(ctx, userOIDCName); err == nil {
			return nil, c.claim("identity provider "+userOIDCName, holder.Tags, string(holder.Status))
		} else if !aws.NotFound(err) {
			return nil, err
		}
		out, err := c.api.AssociateIdentityProviderConfig(ctx, &eks.AssociateIdentityProviderConfigInput{
			ClusterName: &c.name, ClientRequestToken: token, Tags: c.Mark(userOIDCKey, want.tags),
			Oidc: &types.OidcIdentityProviderConfigRequest{
				IdentityProviderConfigName: new(userOIDCName), IssuerUrl: &want.IssuerURL, ClientId: &want.ClientID, RequiredClaims: want.RequiredClaims,
				UsernameClaim: cloud.Optional(want.UsernameClaim), UsernamePrefix: cloud.Optional(want.UsernamePrefix),
				GroupsClaim: cloud.Optional(want.GroupsClaim), GroupsPrefix: cloud.Optional(want.GroupsPrefix),
			},
		})
		if err != nil {
			return nil, err
		}
		return out.Update, nil
	})
}
