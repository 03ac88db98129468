package eks

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"davit.dev/davit/test/sim"
)

func (a *Account) logs() (on []string) {
	for _, setup := range a.ControlPlane().Logging.ClusterLogging {
		for _, log := range setup.Types {
			if *setup.Enabled {
				on = append(on, string(log))
			}
		}
	}
	slices.Sort(on)
	return on
}

func TestSeveralChangesToTheControlPlaneGoOneAtATime(t *testing.T) {
	slow(t)
	const key = "arn:aws:kms:" + region + ":" + sim.AWSAccount + ":key/1234abcd-12ab-34cd-56ef-1234567890a"
	a := cluster(t, "eks: {logs: [audit]}")
	a.is(a.logs(), "[audit]")
	a.is(a.ControlPlane(), "{AccessConfig: {AuthenticationMode: API}, ResourcesVpcConfig: {EndpointPublicAccess: true, EndpointPrivateAccess: true}}")

	// Someone else's update is under way, and each of Davit's takes long enough to collide with the next.
	Simulator.SetOptions(sim.Options{TimeScale: 0.002})
	Call(a, a.EKS.UpdateClusterVersion, &eks.UpdateClusterVersionInput{Name: a.Name(), Version: new("1.34")})
	group := a.securityGroup("bastion")
	a.set("api: {allowedCIDRs: [203.0.113.0/24]}, eks: {logs: [scheduler, api], securityGroups: [%s]}", group)
	a.Apply()
	Simulator.SetOptions(sim.Options{})
	a.is(a.logs(), "[api, scheduler]")
	a.is(a.ControlPlane().ResourcesVpcConfig, "{PublicAccessCidrs: [203.0.113.0/24], SecurityGroupIds: ["+group+"]}")

	a.set("api: {endpoint: private, allowedCIDRs: null}, eks: {logs: [], securityGroups: [], kmsKey: '%sb'}", key)
	a.applies("update ControlPlane/prod (api.endpoint, eks.securityGroups, eks.logs, eks.kmsKey)")
	a.is(a.logs(), "[]")
	a.is(a.ControlPlane(), "{ResourcesVpcConfig: {EndpointPublicAccess: false, SecurityGroupIds: []}, EncryptionConfig: [{Provider: {KeyArn: '"+key+"b'}}]}")

	a.set("api: null, eks: null")
	a.Plans()
	a.set("eks: {kmsKey: '%sc'}", key)
	a.Refuses(apply, "eks.kmsKey is fixed")
}

func TestUpgradeTakesEachMinorInTurnAndNodesNeverLead(t *testing.T) {
	a := cluster(t, `version: "1.31"`)
	a.set(`version: "1.32"`)
	a.applies("update ControlPlane/prod (version)", "update NodePool/general (version)")
	a.is(a.Group("general").Version, `"1.32"`)

	a.set(`version: "1.34"`)
	writes := a.Writes(func() {
		a.KillAfter(func(call sim.Call) bool { return call.Operation == "UpdateClusterVersion" }, apply...)
		a.is(a.ControlPlane().Version, `"1.33"`)
		a.Apply()
	})
	a.is(only(writes, "Update"), "[UpdateClusterVersion, UpdateNodegroupVersion, UpdateClusterVersion, UpdateNodegroupVersion]")
	a.is([]*string{a.ControlPlane().Version, a.Group("general").Version}, `["1.34", "1.34"]`)

	t.Run("AClusterThatIsAheadIsNeverDowngraded", func(t *testing.T) {
		a := a.in(t)
		a.Check(Simulator.EKS().Upgrade(region, "prod", "1.35"))
		a.set(`version: "1.33.4"`)
		a.Contains(a.Plans().JSON, "ahead")
		a.set(`version: "1.99"`)
		a.Refuses(apply, "does not offer 1.99")
	})
}
