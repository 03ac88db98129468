package eks

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
)

const sshKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ops"

func (a *Account) userData(pool string) string {
	encoded := a.Template(pool).UserData
	if encoded == nil {
		return ""
	}
	text, err := base64.StdEncoding.DecodeString(*encoded)
	a.Check(err)
	return string(text)
}

func TestPools(t *testing.T) {
	a := cluster(t, "")
	for _, step := range []struct {
		name string
		test func(*Account)
	}{
		{"TaintsKeepKubernetesSpelling", taints},
		{"EmptyAndAbsentCauseNoChurn", emptyValues},
		{"CountsAreTotalsAndAnAutoscaledPoolOwnsOnlyItsBounds", sizes},
		{"ImageFollowsTheInstanceType", images},
		{"MachineSettingsReachTheLaunchTemplate", machines},
	} {
		t.Run(step.name, func(t *testing.T) {
			a := a.in(t)
			a.set("nodePools: [{name: general, count: 0}]")
			a.Expect(0, apply...)
			step.test(a)
		})
	}
}

func taints(a *Account) {
	a.setPool("labels: {tier: web}, maxUnavailable: 2, taints: [{key: gpu, value: 'yes', effect: NoSchedule}, {key: slow, effect: PreferNoSchedule}]")
	a.applies("update NodePool/general (taints, maxUnavailable, labels.tier)")
	a.is(a.Group("general"), `{Labels: {tier: web}, UpdateConfig: {MaxUnavailable: 2},
		Taints: [{Key: gpu, Value: 'yes', Effect: NO_SCHEDULE}, {Key: slow, Effect: PREFER_NO_SCHEDULE}]}`)
	a.setPool("labels: null, maxUnavailable: null, taints: [{key: gpu, effect: NoExecute}]")
	a.Contains(a.Plan().JSON, "gpu=yes:NoSchedule")
	a.Apply()
	a.is(a.Group("general"), "{Labels: {tier: null}, UpdateConfig: {MaxUnavailable: 1}, Taints: [{Key: gpu, Effect: NO_EXECUTE}]}")
}

func emptyValues(a *Account) {
	davit := a.Davit()
	davit.Stdin = strings.Replace(base, "count: 0}]", "count: 0, labels: {}, taints: [], tags: {}}]", 1) +
		"  tags: {}\n  sshKeys: []\n  access: {grants: []}\n  eks: {logs: [], securityGroups: [], addons: [], nodePolicies: []}\n"
	davit.Expect(a.TB, 0, "plan", "--detailed-exitcode", "-f", "-")
}

func sizes(a *Account) {
	scaling := func(want string) { a.Helper(); a.is(a.Group("general").ScalingConfig, want) }
	a.setPool("count: 3")
	a.Apply()
	scaling("{MinSize: 3, MaxSize: 3, DesiredSize: 3}")

	a.set("autoscaler: {install: false}")
	a.setPool("count: null, autoscale: {min: 1, max: 10}")
	a.Apply()
	a.Check(Simulator.EKS().Resize(region, "prod", *a.Group("general").NodegroupName, 5))
	a.setPool("autoscale: {max: 12}")
	a.applies("update NodePool/general (autoscale.max)")
	scaling("{MinSize: 1, MaxSize: 12, DesiredSize: 5}")
	a.setPool("autoscale: {min: 7}")
	a.is(only(a.Writes(func() { a.Apply() }), "Update"), "[UpdateNodegroupConfig]")
	scaling("{MinSize: 7, MaxSize: 12, DesiredSize: 7}")
	a.set("autoscaler: null")
}

func images(a *Account) {
	a.set(`nodePools: [{name: general, count: 0}, {name: arm, count: 0, instanceTypes: [m7g.large, c7gn.xlarge], spot: true},
		{name: gpu, count: 0, instanceTypes: [g5.xlarge]}, {name: rocket, count: 0, instanceTypes: [g5g.xlarge], image: {family: Bottlerocket}, maxPods: 20},
		{name: own, count: 0, image: {id: ami-0123456789abcdef0}}, {name: pinned, count: 0, image: {release: 1.33.0-20250704}}]`)
	a.Apply()
	a.is(a.Group("general").AmiType, "AL2023_x86_64_STANDARD")
	a.is(a.Group("arm"), "{AmiType: AL2023_ARM_64_STANDARD, CapacityType: SPOT, InstanceTypes: [m7g.large, c7gn.xlarge]}")
	a.is(a.Group("gpu").AmiType, "AL2023_x86_64_NVIDIA")
	a.is(a.Group("rocket").AmiType, "BOTTLEROCKET_ARM_64_NVIDIA")
	a.is(a.Template("rocket").BlockDeviceMappings, "[{DeviceName: /dev/xvdb, Ebs: {Encrypted: true}}, {DeviceName: /dev/xvda, Ebs: {Encrypted: true}}]")
	a.Contains(a.userData("rocket"), "max-pods = 20")
	a.is([]any{a.Group("own").AmiType, a.Template("own").ImageId}, "[CUSTOM, ami-0123456789abcdef0]")
	a.Contains(a.userData("own"), *a.ControlPlane().Endpoint, *a.ControlPlane().KubernetesNetworkConfig.ServiceIpv4Cidr)
	a.is(a.Group("pinned").ReleaseVersion, "1.33.0-20250704")

	a.Cluster.Spec.NodePools[5].Image.Release = "1.33.3-20250821"
	a.applies("update NodePool/pinned (image.release)")
	a.is(a.Group("pinned").ReleaseVersion, "1.33.3-20250821")
}

func machines(a *Account) {
	const script = "#!/bin/sh\necho \"$(id)\" --DAVIT-- hunter2\n"
	group := a.securityGroup("database")
	a.set("sshKeys: [%q], preInstallScript: %q", sshKey, script)
	a.setPool("diskGB: 80, diskType: gp2, maxPods: 40, zones: [eu-central-1b], eks: {securityGroups: [" + group + "]}")
	if plan := a.Plan(); strings.Contains(plan.JSON, "hunter2") {
		a.Error("the plan shows the script")
	}
	a.applies("replace NodePool/general (zones, diskGB, diskType, maxPods, eks.securityGroups, sshKeys, preInstallScript)")
	a.is(a.Template("general"), `{BlockDeviceMappings: [{Ebs: {VolumeSize: 80, VolumeType: gp2, Encrypted: true}}], MetadataOptions: {HttpTokens: required},
		SecurityGroupIds: [`+*a.ControlPlane().ResourcesVpcConfig.ClusterSecurityGroupId+", "+group+"]}")
	a.Contains(a.userData("general"), sshKey, `"maxPods":40`, base64.StdEncoding.EncodeToString([]byte(script)))
	a.is(Call(a, a.EC2.DescribeSubnets, &ec2.DescribeSubnetsInput{SubnetIds: a.Group("general").Subnets}).Subnets, "[{AvailabilityZone: eu-central-1b}]")

	// The disk and the zones are sticky, and the rest is reset.
	a.set("sshKeys: null, preInstallScript: null, nodePools: [{name: general, count: 0}]")
	a.applies("replace NodePool/general (maxPods, eks.securityGroups, sshKeys, preInstallScript)")
	a.is(a.Template("general"), "{BlockDeviceMappings: [{Ebs: {VolumeSize: 80, VolumeType: gp2}}], SecurityGroupIds: [], UserData: null}")
	a.is(a.Census()["ec2:launch-template"], "1")
}

func TestTagsReachEverythingAndForeignOnesStay(t *testing.T) {
	a := cluster(t, "tags: {team: payments, stage: old}, eks: {oidcProvider: true}, nodePools: [{name: general, count: 1, tags: {stage: pool}}]")
	instance := func() map[string]string {
		running := Call(a, a.EC2.DescribeInstances, &ec2.DescribeInstancesInput{Filters: Where("instance-state-name", "running")})
		return tagsOf(running.Reservations[0].Instances[0].Tags)
	}
	a.is([]any{a.ControlPlane().Tags, tagsOf(a.vpc().Tags), a.Group("general").Tags, instance()},
		"[{team: payments, stage: old}, {team: payments, stage: old}, {team: payments, stage: pool}, {team: payments, stage: pool}]")
	Call(a, a.EKS.TagResource, &eks.TagResourceInput{ResourceArn: a.ControlPlane().Arn, Tags: map[string]string{"audit": "x"}})
	Call(a, a.EC2.CreateTags, &ec2.CreateTagsInput{Resources: []string{*a.VPC()}, Tags: Tagged("vpc", "audit", "x")[0].Tags})

	a.set("tags: {team: search, stage: null}")
	a.setPool("tags: null")
	a.Apply()
	a.is([]any{a.ControlPlane().Tags, tagsOf(a.vpc().Tags), a.Group("general").Tags, instance()},
		"[{team: search, stage: null, audit: x}, {team: search, stage: null, audit: x}, {team: search, stage: null}, {team: search, stage: null}]")
	a.set("tags: null")
	a.Apply()
	a.is([]any{a.ControlPlane().Tags, tagsOf(a.vpc().Tags), instance()}, "[{team: null, audit: x}, {team: null, audit: x}, {team: null}]")
}
