package localplane

import (
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// heartbeatInterval is the real kubelet's; the controller-manager gives a node up after four or five of them.
const heartbeatInterval = 10 * time.Second

var healthy = []corev1.NodeCondition{
	{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "Simulated"},
	{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "Simulated"},
	{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "Simulated"},
	{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated", Message: Simulated},
}

func simulated(node *corev1.Node) bool { return node != nil && node.Annotations[PoolLabel] != "" }

func (k *kubelet) syncNode(ctx context.Context, name string) error {
	node := lookUp[corev1.Node](k.nodes, name)
	pods, err := k.pods.GetIndexer().ByIndex(byNode, name)
	if err != nil {
		return err
	}
	if node == nil {
		// The controller-manager would take a minute to do the same.
		for _, pod := range pods {
			if err := unlessGone(k.finalise(ctx, pod.(*corev1.Pod))); err != nil {
				return err
			}
		}
		return nil
	}
	if !simulated(node) {
		return nil
	}
	// A pod can be seen before its node is.
	for _, item := range pods {
		pod := item.(*corev1.Pod)
		k.pods.queue.Add(pod.Namespace + "/" + pod.Name)
	}
	if want := k.withStatus(node); !equality.Semantic.DeepEqual(node.Status, want.Status) {
		_, err = k.client.CoreV1().Nodes().UpdateStatus(ctx, want, metav1.UpdateOptions{})
	}
	return err
}

func (k *kubelet) withStatus(node *corev1.Node) *corev1.Node {
	out := node.DeepCopy()
	status := &out.Status
	status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: loopback}, {Type: corev1.NodeHostName, Address: node.Name}}
	status.DaemonEndpoints.KubeletEndpoint.Port = k.port
	status.NodeInfo = corev1.NodeSystemInfo{
		KubeletVersion:          k.version,
		OperatingSystem:         node.Labels[corev1.LabelOSStable],
		Architecture:            node.Labels[corev1.LabelArchStable],
		OSImage:                 "Simulated by Davit",
		KernelVersion:           "none",
		ContainerRuntimeVersion: "simulated://none",
	}
	for _, want := range healthy {
		want.LastHeartbeatTime, want.LastTransitionTime = metav1.Now(), metav1.Now()
		i := slices.IndexFunc(status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == want.Type })
		if i < 0 {
			status.Conditions = append(status.Conditions, want)
		} else if status.Conditions[i].Status != want.Status {
			status.Conditions[i] = want
		}
	}
	return out
}

func (k *kubelet) heartbeat(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		for _, item := range k.nodes.GetStore().List() {
			if node := item.(*corev1.Node); simulated(node) {
				_ = k.renewLease(ctx, node) // the next beat is the retry
			}
		}
	}, heartbeatInterval)
}

func (k *kubelet) renewLease(ctx context.Context, node *corev1.Node) error {
	leases := k.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	lease, err := leases.Get(ctx, node.Name, metav1.GetOptions{})
	absent := apierrors.IsNotFound(err)
	if err != nil && !absent {
		return err
	}
	lease.Name = node.Name
	lease.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity:       &node.Name,
		LeaseDurationSeconds: new(int32(4 * heartbeatInterval / time.Second)),
		RenewTime:            new(metav1.NowMicro()),
	}
	if absent {
		_, err = leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	return err
}
