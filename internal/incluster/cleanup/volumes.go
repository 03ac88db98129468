package cleanup

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
)

// quotaName names the ResourceQuota that keeps new claims out of a namespace.
const quotaName = "davit-destroy"

// volumes deletes the claims of the volumes whose policy is Delete, so that their drivers delete the volumes.
func (p *pass) volumes(ctx context.Context) error {
	core := p.api.CoreV1()
	volumes, err := core.PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	claims, err := core.PersistentVolumeClaims("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	drivers, err := p.api.StorageV1().CSIDrivers().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	deletable := map[string]bool{}
	var awaited []string
	for _, volume := range volumes.Items {
		if volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete || volume.Spec.ClaimRef == nil {
			continue
		}
		deletable[volume.Name] = true
		driverless := volume.Spec.CSI != nil &&
			!slices.ContainsFunc(drivers.Items, func(d storagev1.CSIDriver) bool { return d.Name == volume.Spec.CSI.Driver })
		if !driverless && volume.Status.Phase != corev1.VolumeFailed && volume.Status.Phase != corev1.VolumeAvailable {
			awaited = append(awaited, "volume "+volume.Name)
		}
	}
	doomed := map[string][]corev1.PersistentVolumeClaim{}
	for _, claim := range claims.Items {
		// A claim that has no volume yet could get one at any moment.
		if claim.Spec.VolumeName == "" || deletable[claim.Spec.VolumeName] {
			doomed[claim.Namespace] = append(doomed[claim.Namespace], claim)
		}
	}
	for namespace, claims := range doomed {
		if err := p.claims(ctx, namespace, claims); err != nil {
			return err
		}
	}
	p.left = append(p.left, awaited...)
	slices.Sort(p.left)
	return nil
}

// claims deletes claims of one namespace, and the pods that hold them. Disruption budgets do not count here.
func (p *pass) claims(ctx context.Context, namespace string, claims []corev1.PersistentVolumeClaim) error {
	core := p.api.CoreV1()
	if slices.ContainsFunc(claims, func(claim corev1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp == nil }) {
		p.wrote(p.barClaims(ctx, namespace))
	}
	held := map[string]bool{}
	for _, claim := range claims {
		held[claim.Name] = true
		p.remove(ctx, "claim", &claim, core.PersistentVolumeClaims(namespace).Delete)
	}
	// A pod that has no node holds no claim, and is never given one while its claim is being deleted.
	pods, err := core.Pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && held[v.PersistentVolumeClaim.ClaimName] || v.Ephemeral != nil && held[pod.Name+"-"+v.Name]
		}) {
			p.remove(ctx, "pod", &pod, core.Pods(namespace).Delete)
		}
	}
	return nil
}

// barClaims keeps a StatefulSet, or whichever operator owns it, from replacing a deleted claim with one that gets a new volume.
func (p *pass) barClaims(ctx context.Context, namespace string) error {
	none := corev1.ResourceList{corev1.ResourcePersistentVolumeClaims: resource.MustParse("0")}
	quotas, options := p.api.CoreV1().ResourceQuotas(namespace), metav1.ApplyOptions{FieldManager: "davit", Force: true}
	quota := applycorev1.ResourceQuota(quotaName, namespace).WithSpec(applycorev1.ResourceQuotaSpec().WithHard(none))
	if _, err := quotas.Apply(ctx, quota, options); err != nil {
		return err
	}
	// Admission goes by the status, which the quota controller would fill in only a moment later.
	_, err := quotas.ApplyStatus(ctx, quota.WithStatus(applycorev1.ResourceQuotaStatus().WithHard(none)), options)
	return err
}
