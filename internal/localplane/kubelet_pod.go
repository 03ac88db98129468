package localplane

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (k *kubelet) syncPod(ctx context.Context, key string) error {
	pod := lookUp[corev1.Pod](k.pods, key)
	if pod == nil {
		k.addresses.release(key)
		return nil
	}
	if !simulated(lookUp[corev1.Node](k.nodes, pod.Spec.NodeName)) {
		return nil
	}
	if pod.DeletionTimestamp != nil {
		return k.finalise(ctx, pod)
	}
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		k.addresses.release(key)
		return nil
	}
	ip, err := k.addresses.assign(key)
	if err != nil {
		return err
	}
	if want := started(pod, ip); !equality.Semantic.DeepEqual(pod.Status, want.Status) {
		_, err = k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, want, metav1.UpdateOptions{})
	}
	return err
}

// finalise confirms that a pod's containers are gone, as a kubelet does after stopping them.
func (k *kubelet) finalise(ctx context.Context, pod *corev1.Pod) error {
	return k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

// started returns pod as it would be had every container worked: running if it is meant to last, and otherwise succeeded.
func started(pod *corev1.Pod, ip string) *corev1.Pod {
	out := pod.DeepCopy()
	status := &out.Status
	lasts := pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
	status.Phase = corev1.PodSucceeded
	if lasts {
		status.Phase = corev1.PodRunning
	}
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	status.HostIP, status.HostIPs = loopback, []corev1.HostIP{{IP: loopback}}
	status.PodIP, status.PodIPs = ip, []corev1.PodIP{{IP: ip}}

	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, c := range pod.Spec.InitContainers {
		sidecar := c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		s := containerStatus(c, lasts && sidecar, *status.StartTime)
		s.Ready = s.Ready || !sidecar
		status.InitContainerStatuses = append(status.InitContainerStatuses, s)
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, containerStatus(c, lasts, *status.StartTime))
	}

	gated := slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
		i := conditionIndex(status, gate.ConditionType)
		return i < 0 || status.Conditions[i].Status != corev1.ConditionTrue
	})
	setCondition(status, corev1.PodScheduled, true)
	setCondition(status, corev1.PodInitialized, true)
	setCondition(status, corev1.ContainersReady, lasts)
	setCondition(status, corev1.PodReady, lasts && !gated)
	return out
}

func containerStatus(c corev1.Container, running bool, since metav1.Time) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: c.Name, Image: c.Image, ContainerID: "simulated://" + c.Name, Ready: running, Started: &running}
	if running {
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: since}
	} else {
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: since, FinishedAt: since}
	}
	return status
}

func conditionIndex(status *corev1.PodStatus, kind corev1.PodConditionType) int {
	return slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool) {
	want := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if holds {
		want.Status = corev1.ConditionTrue
	}
	if i := conditionIndex(status, kind); i < 0 {
		status.Conditions = append(status.Conditions, want)
	} else if status.Conditions[i].Status != want.Status {
		status.Conditions[i] = want
	}
}
