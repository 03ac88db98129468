package aks

import (
	"net/http"
	"slices"
	"testing"
)

func (s *Subscription) disk(name, policy string) string {
	id := s.Call(http.MethodPut, s.NodeGroup()+"/providers/Microsoft.Compute/disks/"+name, `{"location": "westeurope"}`).Text("id")
	s.Kubectl("create", "-f", s.Save("volume.yaml", `{apiVersion: v1, kind: PersistentVolume, metadata: {name: `+name+`}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
  persistentVolumeReclaimPolicy: `+policy+`, claimRef: {namespace: default, name: `+name+`}, csi: {driver: disk.csi.azure.com, volumeHandle: "`+id+`"}}}`))
	return id
}

// These share one cluster, since its API server takes long to start.
func TestInsideTheCluster(t *testing.T) {
	s := subscription(t, "")
	s.Set("access: {grants: [{principal: %s, role: edit, namespaces: [default]}]}", team)
	s.Apply()
	step := func(name string, test func()) {
		t.Run(name, func(t *testing.T) { s.TB = t; test() })
	}
	step("AKubeconfigMintsTokensThatCarryOnlyTheGrantedRights", func() {
		member := s.Fork()
		member.Env = []string{"AZURE_CLIENT_ID=" + teamClient}
		member.Kubectl("create", "configmap", "mine")
		if _, err := member.TryKubectl("get", "pods", "--namespace", "kube-system"); err == nil {
			s.Error("a grant for one namespace reaches another")
		}
	})
	step("TheOnlySystemPoolIsReplacedNewBeforeOld", func() {
		s.SetPool("size: general-xlarge")
		s.Is(s.clusterWrites(func() { s.Applies("replace NodePool/general (size, instanceTypes)") }), "[PUT agentPools, PUT agentPools, DELETE agentPools]")
		s.Is(s.Kubectl("get", "nodes", "-l", "davit.dev/pool=general", "-o", `jsonpath={.items[*].metadata.labels.node\.kubernetes\.io/instance-type}`), "Standard_D4s_v6")
	})
	step("DestroyStopsForAVolumeThatAKSWouldTakeAlong", func() {
		s.disk("scratch", "Delete")
		s.Contains(s.Plan("--destroy").JSON, "PersistentVolumes say Delete: scratch")
		s.disk("ledger", "Retain")
		s.Refuses(destroy, "ledger", "--delete-volumes")
		s.Contains(s.Plan("--destroy", "--delete-volumes").JSON, "deleted with the cluster: ledger, scratch")
		s.Expect(0, slices.Concat(destroy, []string{"--delete-volumes"})...)
		s.SameInventory("after destroy", nil)
	})
}

func TestAStoppedClusterKeepsEveryVolumeAndTakesNoChange(t *testing.T) {
	s := cluster(t, "")
	s.Call(http.MethodPut, s.NodeGroup()+"/providers/Microsoft.Compute/disks/data", `{"location": "westeurope"}`)
	s.Call(http.MethodPut, s.ID(), `{"properties": {"powerState": {"code": "Stopped"}}}`)
	s.Is(s.Status(), "{health: Stopped}")
	s.Refuses(destroy, "data", "--delete-volumes")
	s.SetPool("count: 2")
	s.Contains(s.Expect(1, apply...).String(), "az aks start")
}
