package incluster

import (
	"net"
	"strings"
	"testing"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/provider"
)

const shop = `
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disks.example.com}, spec: {attachRequired: false}}
  - {apiVersion: v1, kind: Service, metadata: {name: inner, namespace: shop}, spec: {ports: [{port: 80}]}}
  - apiVersion: v1
    kind: Service
    metadata: {name: outer, namespace: shop, finalizers: [example.com/balancer]}
    spec: {type: LoadBalancer, ports: [{port: 80}]}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: web, namespace: shop}
    spec: {defaultBackend: {service: {name: inner, port: {number: 80}}}}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: scratch, annotations: {pv.kubernetes.io/provisioned-by: disks.example.com}}
    spec: &volume
      {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-db-0},
       csi: {driver: disks.example.com, volumeHandle: vol-1}, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce]}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: precious}
    spec: {<<: *volume, persistentVolumeReclaimPolicy: Retain, claimRef: {namespace: shop, name: precious}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: precious, namespace: shop}
    spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db, namespace: shop}
    spec:
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec: {containers: [{name: db, image: example.com/db}]}
      volumeClaimTemplates: [{metadata: {name: data}, spec: *claim}]
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db, namespace: shop}, spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}}
`

func TestDestroyWaitsForControllersToGiveBackWhatTheyMade(t *testing.T) {
	w := newWorld(t)
	w.used = true
	w.tool("kubectl", "apply", "-f", shop)
	w.eventually("the database runs on its volume", func() bool {
		return w.get("shop", "pod/db-0", ".status.phase")+w.get("shop", "pvc/precious", ".status.phase") == "RunningBound"
	})

	plan := w.mustPlan(provider.Destroy)
	result := make(chan error, 1)
	go func() { result <- w.run(t.Context(), plan) }()
	// The test plays the load balancer's controller and then the volume's driver.
	w.eventually("the Service is deleted", func() bool { return w.get("shop", "service/outer", ".metadata.deletionTimestamp") != "" })
	w.tool("kubectl", "patch", "-n", "shop", "service/outer", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	w.eventually("the volume is released", func() bool { return w.get("shop", "pv/scratch", ".status.phase") == "Released" })
	if len(result) > 0 {
		t.Fatal("the destroy went on while a volume was still to be deleted")
	}
	w.tool("kubectl", "delete", "pv/scratch")
	w.check(<-result)

	w.inOrder("done prod", "started general")
	w.equal(w.progress.String(), "")
	w.equal(strings.Join(strings.Fields(w.tool("kubectl", "get", "-n", "shop", "services,ingresses,pvc,pv", "-o", "name")), " "),
		"service/inner persistentvolumeclaim/precious persistentvolume/precious")
}

func TestDestroyGoesOnWhenTheClusterIsOutOfReach(t *testing.T) {
	closed := must(net.Listen("tcp", "127.0.0.1:0"))
	_ = closed.Close()
	w := newWorld(t)
	w.used, w.config.Host = true, "https://"+closed.Addr().String()
	w.check(w.run(t.Context(), w.mustPlan(provider.Destroy)))
	w.inOrder("done prod", "done general")
	w.contains(w.progress.String(), "its volumes kept", "connection refused")

	w.health = v1alpha1.Stopped
	if plan := w.mustPlan(provider.Destroy); len(plan.Changes) != 1 || len(plan.Notes) != 1 {
		t.Errorf("for a stopped cluster, the plan has changes %v and notes %q", plan.Changes, plan.Notes)
	}
}
