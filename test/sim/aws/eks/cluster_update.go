package eks

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
)

const rollbackWindow = 7 * 24 * time.Hour

func noChange() error { return invalid("Cluster is already at the desired configuration") }

// updateCluster starts the change that plan makes for an idle cluster.
func (c call) updateCluster(name *string, plan func(*cluster) (change, error)) (*types.Update, error) {
	k, err := c.cluster(name)
	if err != nil {
		return nil, err
	}
	if !k.running() {
		return nil, inUse("Cannot %s because cluster %s is %s", c.operation, *k.Name, k.Status)
	}
	if err := c.checkIdle(k, nil); err != nil {
		return nil, err
	}
	ch, err := plan(k)
	if err != nil {
		return nil, err
	}
	// Only some updates show in the status, which is why clients must poll the update itself.
	if slices.Contains([]types.UpdateType{types.UpdateTypeVersionUpdate, types.UpdateTypeVersionRollback, types.UpdateTypeEndpointAccessUpdate,
		types.UpdateTypeVpcConfigUpdate, types.UpdateTypeLoggingUpdate}, ch.kind) {
		k.Status = types.ClusterStatusUpdating
	}
	return c.start(&k.updates, ch, func() { k.Status = types.ClusterStatusActive }), nil
}

func (c call) updateClusterConfig(in *api.UpdateClusterConfigInput) (*api.UpdateClusterConfigOutput, error) {
	vpc := cmp.Or(in.ResourcesVpcConfig, &types.VpcConfigRequest{})
	var plans []func(*cluster) (change, error)
	asks := func(asked bool, plan func(*cluster) (change, error)) {
		if asked {
			plans = append(plans, plan)
		}
	}
	asks(vpc.EndpointPublicAccess != nil || vpc.EndpointPrivateAccess != nil || len(vpc.PublicAccessCidrs) > 0,
		func(k *cluster) (change, error) { return k.planEndpointAccess(vpc) })
	asks(len(vpc.SubnetIds) > 0 || vpc.SecurityGroupIds != nil, func(k *cluster) (change, error) { return c.planVPC(k, vpc) })
	asks(in.Logging != nil, func(k *cluster) (change, error) { return k.planLogging(in.Logging) })
	asks(in.AccessConfig != nil, func(k *cluster) (change, error) { return k.planAccess(in.AccessConfig.AuthenticationMode) })
	asks(in.UpgradePolicy != nil, func(k *cluster) (change, error) {
		support := in.UpgradePolicy.SupportType
		ch, err := planSetting(types.UpdateTypeUpgradePolicyUpdate, types.UpdateParamTypeUpgradePolicy, &k.UpgradePolicy, &types.UpgradePolicyResponse{SupportType: support})
		return ch, cmp.Or(checkEnum("supportType", support), err)
	})
	asks(in.DeletionProtection != nil, func(k *cluster) (change, error) {
		return planSetting(types.UpdateTypeDeletionProtectionUpdate, types.UpdateParamTypeDeletionProtection, &k.DeletionProtection, in.DeletionProtection)
	})
	asks(in.ZonalShiftConfig != nil, func(k *cluster) (change, error) {
		return planSetting(types.UpdateTypeZonalShiftConfigUpdate, types.UpdateParamTypeZonalShiftConfig, &k.ZonalShiftConfig, &types.ZonalShiftConfigResponse{Enabled: in.ZonalShiftConfig.Enabled})
	})
	asks(in.ControlPlaneScalingConfig != nil, func(k *cluster) (change, error) {
		return planSetting(types.UpdateTypeControlPlaneScalingConfigUpdate, types.UpdateParamTypeUpdatedTier, &k.ControlPlaneScalingConfig, in.ControlPlaneScalingConfig)
	})
	asks(in.ComputeConfig != nil || in.StorageConfig != nil || in.KubernetesNetworkConfig != nil || in.RemoteNetworkConfig != nil,
		func(*cluster) (change, error) {
			return change{}, invalid("The service range and IP family are fixed, and the simulator has no Auto Mode or hybrid nodes")
		})
	switch {
	case len(plans) == 0:
		return nil, invalid("The type for cluster update was not provided.")
	case len(plans) > 1:
		return nil, invalid("Only one type of update can be allowed.")
	}
	update, err := c.updateCluster(in.Name, plans[0])
	return &api.UpdateClusterConfigOutput{Update: update}, err
}

// planSetting replaces one field of a cluster.
func planSetting[T any](kind types.UpdateType, param types.UpdateParamType, field **T, value *T) (change, error) {
	if reflect.DeepEqual(*field, value) {
		return change{}, noChange()
	}
	ch := change{kind: kind, apply: func() { *field = value }}
	ch.param(param, value)
	return ch, nil
}

func (k *cluster) planEndpointAccess(in *types.VpcConfigRequest) (change, error) {
	have := k.ResourcesVpcConfig
	want, err := withEndpointAccess(*have, in)
	if err != nil {
		return change{}, err
	}
	if want.EndpointPublicAccess == have.EndpointPublicAccess && want.EndpointPrivateAccess == have.EndpointPrivateAccess && sameSet(want.PublicAccessCidrs, have.PublicAccessCidrs) {
		return change{}, noChange()
	}
	ch := change{kind: types.UpdateTypeEndpointAccessUpdate, apply: func() { *have = want }}
	ch.param(types.UpdateParamTypeEndpointPublicAccess, want.EndpointPublicAccess)
	ch.param(types.UpdateParamTypeEndpointPrivateAccess, want.EndpointPrivateAccess)
	if len(in.PublicAccessCidrs) > 0 {
		ch.param(types.UpdateParamTypePublicAccessCidrs, want.PublicAccessCidrs)
	}
	return ch, nil
}

func (c call) planVPC(k *cluster, in *types.VpcConfigRequest) (change, error) {
	have := k.ResourcesVpcConfig
	subnets, groups := have.SubnetIds, have.SecurityGroupIds
	if len(in.SubnetIds) > 0 {
		subnets = in.SubnetIds
	}
	if in.SecurityGroupIds != nil {
		groups = in.SecurityGroupIds
	}
	_, before, err := c.controlPlaneZones(have.SubnetIds, *have.VpcId)
	_, after, badSubnets := c.controlPlaneZones(subnets, *have.VpcId)
	switch err = cmp.Or(err, badSubnets, c.checkSecurityGroups(groups, *have.VpcId)); {
	case err != nil:
		return change{}, err
	case !sameSet(before, after):
		return change{}, invalid("Provided subnets belong to the AZs %v. But they should belong to the exact set of AZs %v in which subnets were provided during cluster creation.", after, before)
	case sameSet(subnets, have.SubnetIds) && sameSet(groups, have.SecurityGroupIds):
		return change{}, noChange()
	}
	ch := change{kind: types.UpdateTypeVpcConfigUpdate, apply: func() { have.SubnetIds, have.SecurityGroupIds = subnets, groups }}
	ch.param(types.UpdateParamTypeSubnets, subnets)
	ch.param(types.UpdateParamTypeSecurityGroups, groups)
	return ch, nil
}

func (k *cluster) planLogging(in *types.Logging) (change, error) {
	want, err := mergeLogging(k.Logging, in)
	if err != nil {
		return change{}, err
	}
	return planSetting(types.UpdateTypeLoggingUpdate, types.UpdateParamTypeClusterLogging, &k.Logging, want)
}

// planAccess moves the authentication mode one step towards API. There is no way back.
func (k *cluster) planAccess(mode types.AuthenticationMode) (change, error) {
	order := []types.AuthenticationMode{types.AuthenticationModeConfigMap, types.AuthenticationModeApiAndConfigMap, types.AuthenticationModeApi}
	have := k.AccessConfig.AuthenticationMode
	if mode == have {
		return change{}, noChange()
	}
	if slices.Index(order, mode) != slices.Index(order, have)+1 {
		return change{}, invalid("Unsupported authentication mode update from %s to %s", have, mode)
	}
	ch := change{kind: types.UpdateTypeAccessConfigUpdate, apply: func() { k.AccessConfig.AuthenticationMode = mode }}
	ch.param(types.UpdateParamTypeAuthenticationMode, string(mode))
	return ch, nil
}

func (c call) updateClusterVersion(in *api.UpdateClusterVersionInput) (*api.UpdateClusterVersionOutput, error) {
	update, err := c.updateCluster(in.Name, func(k *cluster) (change, error) { return k.planVersion(aws.ToString(in.Version)) })
	return &api.UpdateClusterVersionOutput{Update: update}, err
}

func (k *cluster) planVersion(version string) (change, error) {
	want, err := findRelease(version)
	if err != nil {
		return change{}, err
	}
	ch := change{kind: types.UpdateTypeVersionUpdate}
	upgradedAt := time.Now()
	switch step := want.minor - k.release.minor; {
	case step == 0:
		return change{}, noChange()
	case step == -1 && time.Since(k.upgradedAt) < rollbackWindow:
		ch.kind, upgradedAt = types.UpdateTypeVersionRollback, time.Time{}
	case step != 1:
		return change{}, invalid("Unsupported Kubernetes minor version update from %s to %s", *k.Version, version)
	}
	for _, g := range k.groups {
		if behind := want.minor - g.release.minor; behind < 0 || behind > maxSkew {
			return change{}, invalidRequest("Nodegroup %s is at version %s, which a control plane at %s does not support", *g.NodegroupName, *g.Version, version)
		}
	}
	ch.apply = func() {
		k.setRelease(want)
		k.upgradedAt = upgradedAt
	}
	ch.param(types.UpdateParamTypeVersion, version)
	ch.param(types.UpdateParamTypePlatformVersion, want.platformVersion())
	return ch, nil
}

func (c call) associateEncryption(in *api.AssociateEncryptionConfigInput) (*api.AssociateEncryptionConfigOutput, error) {
	update, err := c.updateCluster(in.ClusterName, func(k *cluster) (change, error) {
		if len(k.EncryptionConfig) > 0 {
			return change{}, invalid("Encryption is already enabled for cluster %s", *k.Name)
		}
		if len(in.EncryptionConfig) == 0 {
			return change{}, invalid("encryptionConfig is required")
		}
		ch := change{kind: types.UpdateTypeAssociateEncryptionConfig, apply: func() { k.EncryptionConfig = in.EncryptionConfig }}
		ch.param(types.UpdateParamTypeEncryptionConfig, in.EncryptionConfig)
		return ch, c.checkEncryption(in.EncryptionConfig)
	})
	return &api.AssociateEncryptionConfigOutput{Update: update}, err
}
