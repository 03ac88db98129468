package aks

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/incluster/kubeapi"
)

// volumeTypes hold users' data. The disks of the nodes themselves belong to their scale sets, and are not listed.
var volumeTypes = []string{"microsoft.compute/disks", "microsoft.compute/snapshots", "microsoft.storage/storageaccounts"}

// listVolumes returns the ids of the volumes in the nodes' resource group, which AKS deletes with the cluster.
func (c *cluster) listVolumes(ctx context.Context) ([]string, error) {
	group := val(c.live.Properties.NodeResourceGroup)
	if group == "" || stateOf(c.live) == stateDeleting {
		return nil, nil
	}
	contents, err := list[plain](ctx, c.client, c.groupRef(group).below("resources"))
	if notFound(err) {
		return nil, nil
	}
	var volumes []string
	for _, resource := range contents {
		if slices.Contains(volumeTypes, strings.ToLower(resource.Type)) {
			volumes = append(volumes, resource.ID)
		}
	}
	slices.Sort(volumes)
	return volumes, err
}

// readVolumes refuses a destroy that would lose data before it has removed anything.
func (c *cluster) readVolumes(ctx context.Context) (err error) {
	if c.live == nil {
		return nil
	}
	if c.volumes, err = c.listVolumes(ctx); len(c.volumes) == 0 {
		return err
	}
	if c.request.DeleteVolumes {
		c.Graph.Note("these volumes are deleted with the cluster: %s", volumeNames(c.volumes))
		return nil
	}
	deletable := c.deletableVolumes(ctx)
	if kept := slices.DeleteFunc(slices.Clone(c.volumes), func(id string) bool { return deletable[strings.ToLower(id)] }); len(kept) > 0 {
		c.Graph.Refuse(wouldLose(kept))
	} else {
		c.Graph.Note("these volumes go, as their PersistentVolumes say Delete: %s", volumeNames(c.volumes))
	}
	return nil
}

// deletableVolumes returns the disks whose PersistentVolume says Delete. A cluster that cannot be asked has none.
func (c *cluster) deletableVolumes(ctx context.Context) map[string]bool {
	deletable := map[string]bool{}
	if !c.serving() {
		return deletable
	}
	_ = kubeapi.Promptly(ctx, func(ctx context.Context) error {
		api, err := kubeapi.Open(ctx, c.RESTConfig)
		if err != nil {
			return err
		}
		volumes, err := api.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, volume := range volumes.Items {
			if spec := volume.Spec; spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete && spec.ClaimRef != nil {
				deletable[strings.ToLower(val(spec.CSI).VolumeHandle+val(spec.AzureDisk).DataDiskURI)] = true
			}
		}
		return nil
	})
	return deletable
}

// spareVolumes looks again just before the cluster goes. By then the cluster has deleted the volumes that it may,
// and the list is given time to show that.
func (c *cluster) spareVolumes(ctx context.Context) error {
	if c.request.DeleteVolumes {
		return nil
	}
	volumes, err := c.listVolumes(ctx)
	if len(volumes) > 0 {
		return engine.RetryFor(time.Minute, "the deleted volumes to go", wouldLose(volumes))
	}
	return err
}

func wouldLose(volumes []string) error {
	return fmt.Errorf("AKS would delete these volumes with the cluster, and no PersistentVolume was seen to say Delete for them: %s; "+
		"move them out of resource group %s, or destroy with --delete-volumes (in the operator, annotate %s=true)",
		volumeNames(volumes), groupOf(volumes[0]), v1alpha1.DeleteVolumesAnnotation)
}

func volumeNames(ids []string) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = path.Base(id)
	}
	return strings.Join(names, ", ")
}
