package localplane

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
)

const (
	// PoolLabel names a node's pool. An annotation with the same key marks the node as the pool's, whatever happens to its labels.
	PoolLabel = "davit.dev/pool"
	// SimulatedLabel is "true" on every simulated node.
	SimulatedLabel = "davit.dev/simulated"
	// ownedLabels lists the keys that came from the pool, so that labels set by others are left alone.
	ownedLabels = "davit.dev/labels"
)

// Pool is a set of like simulated nodes. A zero size means the default in brackets.
type Pool struct {
	Name  string
	Count int
	// Labels may override the usual ones (hostname, instance type, architecture, OS) and PoolLabel.
	Labels map[string]string
	Taints []corev1.Taint

	InstanceType string // ["simulated"]
	CPU          int    // cores [2]
	MemoryMiB    int    // [8192]
	DiskGB       int    // [20]
	MaxPods      int    // [110]
	GPUs         int
}

// Nodes lists the simulated nodes of each pool, in the order of their numbers. Nodes that others made are under "".
func Nodes(ctx context.Context, client kubernetes.Interface) (map[string][]corev1.Node, error) {
	list, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing nodes: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b corev1.Node) int {
		return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	pools := map[string][]corev1.Node{}
	for _, node := range list.Items {
		pools[node.Annotations[PoolLabel]] = append(pools[node.Annotations[PoolLabel]], node)
	}
	return pools, nil
}

// SyncPool creates, corrects and deletes nodes until the pool is as described, and returns when they are Ready.
// It can be repeated, and writes nothing to a pool that is right. Surplus nodes, the highest numbers, go without a drain,
// and their pods with them; a Count of 0 removes the pool.
func SyncPool(ctx context.Context, client kubernetes.Interface, pool Pool) error {
	all, err := Nodes(ctx, client)
	if err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, nodes := range all {
		for _, node := range nodes {
			taken[node.Name] = true
		}
	}
	api := client.CoreV1().Nodes()
	var writes errgroup.Group
	writes.SetLimit(8)
	for i, node := range all[pool.Name] {
		if i >= pool.Count {
			writes.Go(func() error { return unlessGone(api.Delete(ctx, node.Name, metav1.DeleteOptions{})) })
		} else if !pool.Describes(&node) {
			writes.Go(func() error { return pool.correct(ctx, client, node.Name) })
		}
	}
	for number, missing := 1, pool.Count-len(all[pool.Name]); missing > 0; number++ {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: pool.Name + "-" + strconv.Itoa(number)}}
		if taken[node.Name] {
			continue
		}
		missing--
		writes.Go(func() error {
			_, err := api.Create(ctx, pool.shape(node), metav1.CreateOptions{})
			return err
		})
	}
	if err = writes.Wait(); err == nil {
		err = wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
			all, err := Nodes(ctx, client)
			return CountReady(all[pool.Name]) == len(all[pool.Name]), err
		})
	}
	if err != nil {
		return fmt.Errorf("nodes of pool %s: %w", pool.Name, err)
	}
	return nil
}

// Describes reports whether node needs no correction to be one of the pool's.
func (p Pool) Describes(node *corev1.Node) bool {
	return equality.Semantic.DeepEqual(node, p.shape(node))
}

func (p Pool) correct(ctx context.Context, client kubernetes.Interface, name string) error {
	api := client.CoreV1().Nodes()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := api.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if node, err = api.Update(ctx, p.shape(node), metav1.UpdateOptions{}); err != nil || p.Describes(node) {
			return err
		}
		_, err = api.UpdateStatus(ctx, p.shape(node), metav1.UpdateOptions{})
		return err
	})
}

// shape returns a copy of node with everything that the pool decides.
func (p Pool) shape(node *corev1.Node) *corev1.Node {
	out := node.DeepCopy()
	for key := range LabelsOf(node) {
		delete(out.Labels, key)
	}
	out.Labels = merged(out.Labels, map[string]string{
		PoolLabel:                      p.Name,
		SimulatedLabel:                 "true",
		corev1.LabelHostname:           node.Name,
		corev1.LabelOSStable:           "linux",
		corev1.LabelArchStable:         runtime.GOARCH,
		corev1.LabelInstanceTypeStable: cmp.Or(p.InstanceType, "simulated"),
	}, p.Labels)
	out.Annotations = merged(out.Annotations, map[string]string{
		PoolLabel:   p.Name,
		ownedLabels: strings.Join(slices.Sorted(maps.Keys(p.Labels)), ","),
	})

	have := TaintsOf(node)
	if len(have) != len(p.Taints) || slices.ContainsFunc(p.Taints, func(t corev1.Taint) bool { return !slices.Contains(have, t) }) {
		out.Spec.Taints = append(slices.DeleteFunc(out.Spec.Taints, func(t corev1.Taint) bool { return !kubernetesOwns(t) }), p.Taints...)
	}

	const gpu = corev1.ResourceName("nvidia.com/gpu")
	size := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(int64(cmp.Or(p.CPU, 2)), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(int64(cmp.Or(p.MemoryMiB, 8192))<<20, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(int64(cmp.Or(p.DiskGB, 20))<<30, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(int64(cmp.Or(p.MaxPods, 110)), resource.DecimalSI),
		gpu:                             *resource.NewQuantity(int64(p.GPUs), resource.DecimalSI),
	}
	out.Status.Capacity, out.Status.Allocatable = merged(out.Status.Capacity, size), merged(out.Status.Allocatable, size)
	if p.GPUs == 0 {
		delete(out.Status.Capacity, gpu)
		delete(out.Status.Allocatable, gpu)
	}
	return out
}

// LabelsOf returns the labels of node that came from its pool's Labels, with the values that they have now.
func LabelsOf(node *corev1.Node) map[string]string {
	labels := map[string]string{}
	for key := range strings.SplitSeq(node.Annotations[ownedLabels], ",") {
		if value, ok := node.Labels[key]; ok {
			labels[key] = value
		}
	}
	return labels
}

// TaintsOf returns the taints of node without those that Kubernetes keeps for conditions and cordons, and without times.
func TaintsOf(node *corev1.Node) []corev1.Taint {
	var taints []corev1.Taint
	for _, t := range node.Spec.Taints {
		if !kubernetesOwns(t) {
			taints = append(taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
		}
	}
	return taints
}

func kubernetesOwns(t corev1.Taint) bool {
	switch t.Key {
	case corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable, corev1.TaintNodeNetworkUnavailable,
		corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure:
		return true
	}
	return false
}

// CountReady counts the nodes whose Ready condition is true.
func CountReady(nodes []corev1.Node) int {
	ready := 0
	for _, node := range nodes {
		if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			ready++
		}
	}
	return ready
}

func merged[M ~map[K]V, K comparable, V any](layers ...M) M {
	out := M{}
	for _, layer := range layers {
		maps.Copy(out, layer)
	}
	return out
}
