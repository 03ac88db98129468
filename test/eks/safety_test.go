package eks

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/sim"
)

func TestAdoptTakesOverOnlyWhenAsked(t *testing.T) {
	a := account(t, "")
	vpc, subnets := a.network("theirs")
	control, nodes := a.Role("control", `{"Service": "eks.amazonaws.com"}`), a.Role("nodes", `{"Service": "ec2.amazonaws.com"}`)
	start := a.Inventory()
	Call(a, a.EKS.CreateCluster, &eks.CreateClusterInput{Name: a.Name(), RoleArn: &control, Version: new("1.33"), ResourcesVpcConfig: &types.VpcConfigRequest{SubnetIds: subnets}})
	Call(a, a.EKS.CreateNodegroup, &eks.CreateNodegroupInput{ClusterName: a.Name(), NodegroupName: new("general"), NodeRole: &nodes, Subnets: subnets})
	theirs := a.Inventory()

	a.Refuses(apply, "--adopt")
	a.Destroy(theirs)
	a.Refuses(append(apply, "--adopt"), "network.existing")

	a.set("zones: null, nodePools: [{name: general, count: 2}], network: {existing: {id: %s, subnets: [%s]}}, access: {grants: [{principal: %q, role: view}]}",
		vpc, strings.Join(subnets, ","), control)
	a.is(a.Plan("--adopt").Summary(), "update ControlPlane/prod (accessMode, managedBy); update NodePool/general (managedBy, autoscale.min, autoscale.max); create Grant/"+control)
	a.Apply("--adopt")
	a.is(a.ControlPlane(), "{Tags: {davit-owner: default}, RoleArn: '"+control+"', AccessConfig: {AuthenticationMode: API_AND_CONFIG_MAP}}")
	a.other("owner: rival").Refuses(append(apply, "--adopt"), "belongs to owner default")
	a.Destroy(start)
}

func TestManagementPolicies(t *testing.T) {
	a := account(t, "managementPolicies: [Observe]")
	a.Refuses(apply, "does not allow Create")
	a.set("managementPolicies: null, nodePools: [{name: general, count: 0}, {name: old, count: 0}]")
	a.Apply()
	a.set("nodePools: [{name: general, count: 1}, {name: new, count: 0}]")
	names := strings.NewReplacer("C", "Create,", "D", "Delete,", "L", "LateInitialize,", "O", "Observe,", "U", "Update,", "*", `"*"`)
	allow := func(set string) { a.set("managementPolicies: [" + names.Replace(set) + "]") }

	for _, set := range []string{"", "*", "CDLOU", "CDOU", "CLOU", "COU", "CDLO", "CDO", "CLO", "CO", "LOU", "OU", "DO", "LO", "O"} {
		allow(set)
		var want []string
		for _, change := range []string{"Uupdate NodePool/general (count)", "Ccreate NodePool/new", "Ddelete NodePool/old"} {
			if set == "*" || strings.Contains(set, change[:1]) {
				want = append(want, change[1:])
			}
		}
		if plan := a.Plans(want...); set != "" && len(plan.Held) != 3-len(want) {
			t.Errorf("with %s, the plan holds back %v", set, plan.Held)
		}
	}
	for _, set := range []string{"C", "CUD", "ODU", "O*"} {
		allow(set)
		a.Refuses(apply, "spec.managementPolicies")
	}
	for _, set := range []string{"", "LO"} {
		allow(set)
		a.WritesNothing("policies ["+set+"]", func() { a.Expect(0, apply...); a.Expect(0, destroy...) })
	}
	a.is(a.status(), `{version: "1.33", outputs: {cidr: 10.0.0.0/16, serviceCIDR: 172.20.0.0/16}}`)

	allow("OU")
	a.is(only(a.Writes(func() { a.Apply() }), "CreateNodegroup", "Update", "DeleteNodegroup"), "[UpdateNodegroupConfig]")
}

func TestDestroySweepsLeftoversAndKeepsVolumesOfAnUnreachableCluster(t *testing.T) {
	slow(t)
	a := account(t, "")
	volume := Call(a, a.EC2.CreateVolume, &ec2.CreateVolumeInput{
		AvailabilityZone: new(region + "a"), Size: new(int32(1)), TagSpecifications: Tagged("volume", "kubernetes.io/cluster/prod", "owned"),
	}).VolumeId
	start := a.Inventory()
	a.Apply()
	a.Litter()
	proxy, _ := a.proxy(false)
	a.set("api: {proxyURL: %q}", proxy)
	a.Contains(a.Plan("--destroy").JSON, "k8s-ingress", *volume)
	a.Contains(a.Destroy(start).Stderr, "kept volumes", *volume)
}

func TestUnlockBreaksTheLeaseOfAHolderThatIsNotProvenDead(t *testing.T) {
	a := account(t, "")
	holder := a.SignalAfter(syscall.SIGSTOP, func(sim.Call) bool { return true }, apply...)
	<-holder.Signalled
	a.Cloud.AfterWrite(nil)
	a.Contains(a.Expect(1, "apply", "--yes", "--lock-timeout", "0s").Stderr, sim.AWSAdmin, fmt.Sprint("pid ", holder.Process.Pid), "davit unlock")
	a.Expect(0, "unlock")
	a.SameInventory("after unlock", nil)
}

func TestLongAndOddNamesBecomeLegalOnes(t *testing.T) {
	pool := "A.very_long." + strings.Repeat("p", 50)
	a := account(t, fmt.Sprintf("nodePools: [{name: %s1, count: 0}, {name: %[1]s2, count: 0}]", pool))
	a.Cluster.Name = "eu.prod." + strings.Repeat("c", 90)
	a.Apply()
	a.is(a.status().NodePools, "[{health: Ready}, {health: Ready}]")
	if !slices.ContainsFunc(a.status().NodePools, func(p v1alpha1.ObservedPool) bool { return p.Name == pool+"1" }) {
		t.Error("status does not show the user's name")
	}

	t.Run("AnEditedNameOrRegionIsPointedOut", func(t *testing.T) {
		a := a.in(t)
		a.Contains(a.other("region: us-west-2, zones: null").Plan().JSON, "in eu-central-1, which stays")
		renamed := a.other("")
		renamed.Cluster.Name = "renamed"
		a.Contains(renamed.Plan().JSON, "do not mention", a.Cluster.Name)
		a.Cloud.ResetCalls()
		a.Contains(a.Davit().Expect(t, 0, "list", "eks", "--region", region, "-o", "json").Stdout, a.Cluster.Name)
		checkCalls(t, "list", a.Cloud.Calls())
	})
}
