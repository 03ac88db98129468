package aks

import (
	"net/http"
	"regexp"
	"testing"

	"davit.dev/davit/test/sim/azure"
	"davit.dev/davit/test/sim/core"
)

func TestOrdinaryNamesBecomeLegalOnesAndPlansKeepTheUsers(t *testing.T) {
	s := subscription(t, "nodePools: [{name: Web-Frontend.pool-1}, {name: Web-Frontend.pool-2, count: 0}, {name: '2024', count: 0}]")
	s.Cluster.Name = "a.cluster-name-that-is-far-longer-than-the-sixty-three-characters-of-aks"
	s.Contains(s.Plan().Summary(), "create NodePool/Web-Frontend.pool-1", "create NodePool/2024")
	s.Apply()
	for _, name := range []string{"Web-Frontend.pool-1", "Web-Frontend.pool-2", "2024"} {
		if got := s.Pool(name).Text("name"); !regexp.MustCompile(`^[a-z][a-z0-9]{0,11}$`).MatchString(got) {
			t.Errorf("pool %s is named %s", name, got)
		}
	}
	s.Is(s.Status().NodePools, "[{name: '2024'}, {name: Web-Frontend.pool-1, count: 1}, {name: Web-Frontend.pool-2}]")
	s.Destroy(nil)
}

func TestEveryPoolFieldReachesAzureAndWhatAKSAddsCausesNoChurn(t *testing.T) {
	s := cluster(t, `kubeProxy: {conntrackMaxPerCore: 100000}, nodePools: [{name: general, size: memory-xlarge, count: 2, maxUnavailable: 2},
		{name: batch, instanceTypes: [Standard_F8s_v2], spot: true, count: 0, autoscale: {min: 0, max: 9}, zones: ["2"], diskGB: 64, diskType: Ephemeral, maxPods: 40,
		 image: {family: AzureLinux}, labels: {tier: ""}, tags: {team: data}, maxUnavailable: 3, taints: [{key: gpu, effect: NoSchedule}]}]`)
	s.Is(s.Pool("general"), `{vmSize: Standard_E4s_v6, count: 2, mode: System, availabilityZones: ["1", "2", "3"], upgradeSettings: {maxSurge: "2"},
		linuxOSConfig: {sysctls: {netNetfilterNfConntrackMax: 400000}}}`)
	s.Is(s.Pool("batch"), `{vmSize: Standard_F8s_v2, mode: User, scaleSetPriority: Spot, enableAutoScaling: true, minCount: 0, maxCount: 9, availabilityZones: ["2"],
		osDiskSizeGB: 64, osDiskType: Ephemeral, maxPods: 40, osSKU: AzureLinux, nodeLabels: {tier: ""}, tags: {team: data},
		nodeTaints: ["gpu=:NoSchedule", "kubernetes.azure.com/scalesetpriority=spot:NoSchedule"]}`)

	s.Set("kubeProxy: null, nodePools: [{name: general, count: 2}, {name: batch, spot: true, count: 0, maxPods: 40}]")
	s.Applies("update NodePool/batch (count, taints, maxUnavailable, autoscale.min, autoscale.max, labels.tier, tags.team)", "update NodePool/general (maxUnavailable)")
	s.Is(s.Pool("batch"), `{enableAutoScaling: false, maxCount: null, nodeTaints: ["kubernetes.azure.com/scalesetpriority=spot:NoSchedule"], tags: {team: null}}`)
	s.Cluster.Spec.NodePools[1].MaxPods = nil
	s.Applies("replace NodePool/batch (maxPods)")
	s.Is(s.Pool("batch"), `{vmSize: Standard_F8s_v2, maxPods: 250, osDiskSizeGB: 64, availabilityZones: ["2"]}`)
}

func TestAnAutoscaledPoolOwnsOnlyItsBounds(t *testing.T) {
	s := cluster(t, "autoscaler: {unneededTime: 1h}, nodePools: [{name: general, count: 2, autoscale: {min: 1, max: 9}}]")
	s.Is(s.Pool("general"), "{count: 2}")
	s.Is(s.ControlPlane().In("properties.autoScalerProfile"), "{expander: least-waste, scale-down-unneeded-time: 60m}")
	s.Azure.Edit(s.Pool("general").Text("id"), func(pool azure.Doc) { pool.Set("properties.count", 5.0) })
	s.SetPool("count: null, labels: {a: b}")
	s.Applies("update NodePool/general (labels.a)")
	s.Is(s.Pool("general"), "{count: 5}")
	s.SetPool("autoscale: {min: 7}")
	s.Is(s.clusterWrites(func() { s.Apply() }), "[PUT agentPools]")
	s.Is(s.Pool("general"), "{count: 7, minCount: 7}")
}

func TestAMoveOfTheAutoscalerBetweenReadAndWriteIsNotUndone(t *testing.T) {
	s := cluster(t, "nodePools: [{name: general, autoscale: {min: 1, max: 9}}]")
	id, moved := s.Pool("general").Text("id"), false
	s.Cloud.Intercept(func(call core.Call) core.Failure {
		if call.Operation == "PUT agentPools" && !moved {
			moved = s.Azure.Edit(id, func(pool azure.Doc) { pool.Set("properties.count", 6.0) })
		}
		return core.None
	})
	s.SetPool("labels: {a: b}")
	s.Apply()
	s.Is(s.Pool("general"), "{count: 6, nodeLabels: {a: b}}")
}

// The simulator refuses to lose the last System pool, so each step passes only in the right order.
func TestASystemPoolLivesThroughEveryChange(t *testing.T) {
	s := subscription(t, "nodePools: [{name: spot, spot: true}, {name: b}, {name: c}]")
	s.Cloud.SetOptions(core.Options{TimeScale: 0.001})
	s.Apply()
	s.Is([]azure.Doc{s.Pool("spot"), s.Pool("b"), s.Pool("c")}, "[{mode: User}, {mode: System}, {mode: User}]")
	s.Set("nodePools: [{name: spot, spot: true}, {name: b, count: 0}, {name: c}]")
	s.Apply()
	s.Is([]azure.Doc{s.Pool("b"), s.Pool("c")}, "[{mode: User, count: 0}, {mode: System}]")
	s.Set("nodePools: [{name: spot, spot: true}, {name: b, count: 0}, {name: c, count: 0}, {name: d}]")
	s.Apply()
	s.Is([]azure.Doc{s.Pool("c"), s.Pool("d")}, "[{mode: User}, {mode: System}]")
}

func TestAFailedOperationIsExplainedAndTheNextApplyRepeatsIt(t *testing.T) {
	s := cluster(t, "")
	s.Set("nodePools: [{name: general}, {name: extra}]")
	s.Azure.FailNext("PUT agentPools", "quota for cores is used up")
	result := s.Expect(1, apply...)
	s.Contains(result.Stdout+result.Stderr, "quota for cores is used up")
	s.Is(s.Status(), "{health: Degraded}")
	s.Applies("update NodePool/extra (lastOperation)")
}

func TestAPoolOfSomeoneElsesStaysAndStopsDestroy(t *testing.T) {
	s := cluster(t, "")
	s.Call(http.MethodPut, s.ID()+"/agentPools/theirs", `{"properties": {"vmSize": "Standard_D2s_v5", "count": 1}}`)
	s.Contains(s.Plans().JSON, "agent pool theirs is not Davit's")
	s.Refuses(destroy, "theirs", "--adopt")
}
