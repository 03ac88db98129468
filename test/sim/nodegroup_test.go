package sim_test

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/test/sim"
)

var batchTaint = types.Taint{Key: new("batch"), Value: new("true"), Effect: types.TaintEffectNoSchedule}

func TestCreateNodegroupChecksItsInput(t *testing.T) {
	s := withCluster(t)
	type input = eks.CreateNodegroupInput
	from := func(name string, data ec2types.RequestLaunchTemplateData, change func(*input)) func(*input) {
		id := s.template(name, data)
		return func(in *input) {
			in.LaunchTemplate = &types.LaunchTemplateSpecification{Id: id}
			if change != nil {
				change(in)
			}
		}
	}
	for words, change := range map[string]func(*input){
		"reserved prefixes":         func(in *input) { in.Labels = map[string]string{"node-role.kubernetes.io/x": "y"} },
		"value of label":            func(in *input) { in.Labels = map[string]string{"a": ""} },
		"Taint effect":              func(in *input) { in.Taints = []types.Taint{{Key: new("a"), Effect: "NoSchedule"}} },
		"greater than desired":      func(in *input) { in.ScalingConfig = &types.NodegroupScalingConfig{MinSize: new(int32(3))} },
		"1.32 or earlier":           func(in *input) { in.AmiType = types.AMITypesAl2X8664 },
		"not a valid instance type": func(in *input) { in.InstanceTypes = []string{"m7g.large"} },
		"m0.none":                   func(in *input) { in.InstanceTypes = []string{"m0.none"} },
		"not supported by":          func(in *input) { in.Version = new("1.34") },
		"release version":           func(in *input) { in.ReleaseVersion = new("1.32.1-20250101") },
		"could not be assumed":      func(in *input) { in.NodeRole = s.clusterRole },
		"could not be found":        func(in *input) { in.LaunchTemplate = &types.LaunchTemplateSpecification{Name: new("missing")} },
		"Disk size":                 from("disk", imdsV2, func(in *input) { in.DiskSize = new(int32(50)) }),
		"Cannot specify instance":   from("typed", ec2types.RequestLaunchTemplateData{InstanceType: "m5.large"}, func(in *input) { in.InstanceTypes = []string{"m5.large"} }),
		"image id":                  from("image", ec2types.RequestLaunchTemplateData{ImageId: new("ami-1")}, func(in *input) { in.Version = new("1.33") }),
		"MIME multipart":            from("script", ec2types.RequestLaunchTemplateData{UserData: new("aGk=")}, nil),
		"instance profile": from("profile", ec2types.RequestLaunchTemplateData{
			IamInstanceProfile: &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: new("p")}}, nil),
		"specify a subnet": from("subnet", ec2types.RequestLaunchTemplateData{
			NetworkInterfaces: []ec2types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{{SubnetId: &s.subnets[0]}}}, nil),
	} {
		in := s.groupInput("general")
		change(in)
		s.refused(failure(s.eks.CreateNodegroup(ctx, in)), invalidParameter, words)
	}
	must(s.eks.CreateNodegroup(ctx, s.groupInput("general")))
	s.refused(failure(s.eks.CreateNodegroup(ctx, s.groupInput("general"))), resourceInUse)
	g := s.group("general")
	s.equal("defaults", []any{g.Status, g.CapacityType, g.InstanceTypes, *g.DiskSize, g.AmiType, *g.Version, *g.UpdateConfig.MaxUnavailable},
		"[ACTIVE ON_DEMAND [t3.medium] 20 AL2023_x86_64_STANDARD 1.33 1]")
}

func TestNodegroupUpdatesAddAndRemove(t *testing.T) {
	s := withCluster(t)
	in := s.groupInput("general")
	in.Labels, in.Taints = map[string]string{"kept": "1", "dropped": "2"}, []types.Taint{batchTaint}
	in.Subnets = []string{s.subnet(s.vpc, "10.0.8.0/24", "c")}
	must(s.eks.CreateNodegroup(ctx, in))
	s.refused(failure(s.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &in.Subnets[0]})), violation)
	update := func(change eks.UpdateNodegroupConfigInput) (*eks.UpdateNodegroupConfigOutput, error) {
		change.ClusterName, change.NodegroupName = prod, in.NodegroupName
		return s.eks.UpdateNodegroupConfig(ctx, &change)
	}
	grow := eks.UpdateNodegroupConfigInput{ScalingConfig: &types.NodegroupScalingConfig{MaxSize: new(int32(5))}}

	id := must(update(eks.UpdateNodegroupConfigInput{
		Labels: &types.UpdateLabelsPayload{AddOrUpdateLabels: map[string]string{"added": "3"}, RemoveLabels: []string{"dropped"}},
		Taints: &types.UpdateTaintsPayload{RemoveTaints: []types.Taint{batchTaint}},
	})).Update.Id
	s.equal("labels and taints", []any{s.group("general").Labels, s.group("general").Taints}, "[map[added:3 kept:1] []]")
	s.refused(failure(s.eks.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: prod, UpdateId: id})), resourceNotFound)
	s.equal("by the group's name", must(s.eks.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: prod, UpdateId: id, NodegroupName: in.NodegroupName})).Update.Status, "Successful")

	must(update(grow))
	s.refused(failure(update(grow)), invalidParameter, "already at")
	s.equal("resize", simulator.EKS().Resize(region, *prod, "general", 4), nil)
	s.equal("size and instances", []any{*s.group("general").ScalingConfig.DesiredSize, len(s.instanceNames("general")), len(s.instanceNames("other"))}, "[4 4 0]")
	s.refused(failure(update(eks.UpdateNodegroupConfigInput{ScalingConfig: &types.NodegroupScalingConfig{MaxSize: new(int32(3))}})), invalidParameter, "greater than max")

	simulator.SetOptions(sim.Options{TimeScale: never})
	must(update(eks.UpdateNodegroupConfigInput{UpdateConfig: &types.NodegroupUpdateConfig{MaxUnavailablePercentage: new(int32(50))}}))
	s.refused(failure(update(grow)), resourceInUse, "in progress")
}

func TestAVersionUpdateReplacesTheNodes(t *testing.T) {
	s := withCluster(t)
	in := s.groupInput("general")
	id := s.template("nodes", imdsV2)
	in.LaunchTemplate = &types.LaunchTemplateSpecification{Id: id}
	must(s.eks.CreateNodegroup(ctx, in))
	before := s.instanceNames("general")
	update := func(version *string, template *types.LaunchTemplateSpecification) error {
		return failure(s.eks.UpdateNodegroupVersion(ctx, &eks.UpdateNodegroupVersionInput{ClusterName: prod, NodegroupName: in.NodegroupName, Version: version, LaunchTemplate: template}))
	}
	s.refused(update(new("1.34"), nil), invalidParameter)
	s.refused(update(new("1.32"), nil), invalidParameter, "older")
	s.refused(update(nil, &types.LaunchTemplateSpecification{Id: s.template("other", imdsV2)}), invalidParameter, "created with")

	must(s.ec2.CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{LaunchTemplateId: id, LaunchTemplateData: &ec2types.RequestLaunchTemplateData{
		TagSpecifications: []ec2types.LaunchTemplateTagSpecificationRequest{{ResourceType: "instance", Tags: []ec2types.Tag{{Key: new("team"), Value: new("payments")}}}},
	}}))
	must(s.eks.UpdateClusterVersion(ctx, &eks.UpdateClusterVersionInput{Name: prod, Version: new("1.34")}))
	s.equal("update", update(nil, &types.LaunchTemplateSpecification{Id: id, Version: new("$Latest")}), nil)
	g := s.group("general")
	s.equal("group", []any{*g.Version, *g.LaunchTemplate.Name, *g.LaunchTemplate.Version, g.DiskSize}, "[1.34 nodes 2 <nil>]")
	s.equal("an old node stays", slices.Contains(s.instanceNames("general"), before[0]), false)
	s.equal("tagged instances", len(must(s.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{Filters: where("tag:team", "payments")})).Reservations), 2)
}
