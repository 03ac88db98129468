package eks

import (
	"context"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/mark"
)

var logTypes = []string{"api", "audit", "authenticator", "controllerManager", "scheduler"}

// updateControlPlane sends each kind of change in a call of its own, one after another, as EKS demands.
func (c *cluster) updateControlPlane(live, want controlPlane, diff engine.Diff) []engine.Task {
	tagger := func() cloud.Tagger { return c.tagger(c.current().Arn) }
	var tasks []engine.Task
	configure := func(what string, input eks.UpdateClusterConfigInput) {
		tasks = append(tasks, c.update(what, eks.DescribeUpdateInput{}, func(ctx context.Context, token *string) (*types.Update, error) {
			input.Name, input.ClientRequestToken = &c.name, token
			out, err := c.api.UpdateClusterConfig(ctx, &input)
			if err != nil {
				return nil, err
			}
			return out.Update, nil
		}))
	}
	if !live.owned || want.protected && !live.protected {
		tasks = append(tasks, func(ctx context.Context) error {
			return tagger().Set(ctx, cloud.Merge(c.Identity.Tags(c.key().String()), want.record()))
		})
	}
	tasks = append(tasks, tagger().Retag(live.tags, want.tags))
	if live.protected && !want.protected {
		if sdk.ToBool(c.live.DeletionProtection) {
			configure("the protection to be lifted", eks.UpdateClusterConfigInput{DeletionProtection: new(false)})
		}
		tasks = append(tasks, func(ctx context.Context) error { return tagger().Remove(ctx, []string{mark.TagProtected}) })
	}
	if diff.Has("api") {
		configure("the endpoint's update", eks.UpdateClusterConfigInput{ResourcesVpcConfig: want.exposure()})
	}
	if diff.Has("eks.securityGroups") {
		groups := &types.VpcConfigRequest{SubnetIds: c.live.ResourcesVpcConfig.SubnetIds, SecurityGroupIds: want.securityGroups}
		configure("the security groups' update", eks.UpdateClusterConfigInput{ResourcesVpcConfig: groups})
	}
	if diff.Has("eks.logs") {
		configure("the logs' update", eks.UpdateClusterConfigInput{Logging: want.logging()})
	}
	if diff.Has("accessMode") {
		configure("access entries to be turned on", eks.UpdateClusterConfigInput{AccessConfig: &types.UpdateAccessConfigRequest{AuthenticationMode: want.accessMode}})
	}
	if diff.Has("eks.kmsKey") {
		tasks = append(tasks, c.update("Secrets to be encrypted", eks.DescribeUpdateInput{}, func(ctx context.Context, token *string) (*types.Update, error) {
			if now, err := c.describe(ctx); err != nil || len(now.EncryptionConfig) > 0 {
				return nil, err
			}
			out, err := c.api.AssociateEncryptionConfig(ctx, &eks.AssociateEncryptionConfigInput{ClusterName: &c.name, EncryptionConfig: want.encryption(), ClientRequestToken: token})
			if err != nil {
				return nil, err
			}
			return out.Update, nil
		}))
	}
	if diff.Has("version") {
		tasks = append(tasks, c.upgrade(live.version, want.version)...)
	}
	return tasks
}

func (p controlPlane) exposure() *types.VpcConfigRequest {
	public := p.endpoint != v1alpha1.EndpointPrivate
	config := &types.VpcConfigRequest{EndpointPublicAccess: &public, EndpointPrivateAccess: new(p.endpoint != v1alpha1.EndpointPublic)}
	if public {
		config.PublicAccessCidrs = p.allowed
	}
	return config
}

func (p controlPlane) logging() *types.Logging {
	logging := &types.Logging{}
	for _, enabled := range []bool{true, false} {
		setup := types.LogSetup{Enabled: &enabled}
		for _, log := range logTypes {
			if slices.Contains(p.logs, log) == enabled {
				setup.Types = append(setup.Types, types.LogType(log))
			}
		}
		if len(setup.Types) > 0 {
			logging.ClusterLogging = append(logging.ClusterLogging, setup)
		}
	}
	return logging
}

func (p controlPlane) encryption() []types.EncryptionConfig {
	if p.kmsKey == "" {
		return nil
	}
	//nolint:staticcheck // EKS encrypts all API data either way, and its examples still send the resource.
	return []types.EncryptionConfig{{Provider: &types.Provider{KeyArn: &p.kmsKey}, Resources: []string{"secrets"}}}
}
