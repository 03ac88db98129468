package local

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/fleet"
	"davit.dev/davit/internal/localplane"
	"davit.dev/davit/internal/provider"
)

var creation = []string{"create ControlPlane/dev", "create NodePool/batch", "create NodePool/general"}

func (h *harness) nodes(pool string) []corev1.Node {
	return must(h.client().CoreV1().Nodes().List(h.Context(), metav1.ListOptions{LabelSelector: localplane.PoolLabel + "=" + pool})).Items
}

func (h *harness) patchNode(name, patch string) {
	must(h.client().CoreV1().Nodes().Patch(h.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
}

func (h *harness) deleteNode(name string) {
	check(h.T, h.client().CoreV1().Nodes().Delete(h.Context(), name, metav1.DeleteOptions{}))
}

// applyUntil applies the present plan, and cuts the apply short at the first event that matches.
func (h *harness) applyUntil(goal provider.Goal, matches func(engine.Event) bool) *fleet.Planned {
	h.Helper()
	ctx, cancel := context.WithCancel(h.Context())
	defer cancel()
	planned := must(h.plan(goal))
	_, err := h.fleet.Apply(ctx, planned, fleet.ApplyOptions{Report: func(e engine.Event) {
		if matches(e) {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		h.Fatalf("the apply was not cut short: %v", err)
	}
	return planned
}

func waits(e engine.Event) bool { return e.State == engine.Waiting }

func TestPoolsFollowTheFile(t *testing.T) {
	h := newHarness(t)
	h.expect(provider.Apply, creation...)
	if _, err := os.Stat(h.home); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the plan wrote the home: %v", err)
	}
	h.applyUntil(provider.Apply, waits)
	h.apply(provider.Apply, creation...)
	if s := h.status(); s.Health != v1alpha1.Ready || s.Version != "1.34.3" || !strings.Contains(s.Message, "simulated") || s.Outputs.CA == "" {
		t.Errorf("the status is %+v", s)
	}

	general, batch := &h.Spec.NodePools[0], &h.Spec.NodePools[1]
	general.Count = new(int32(3))
	h.apply(provider.Apply, "update NodePool/general (count)")
	batch.Labels = map[string]string{"tier": "low"}
	batch.Taints = append(batch.Taints, v1alpha1.Taint{Key: "slow", Effect: v1alpha1.NoExecute})
	h.apply(provider.Apply, "update NodePool/batch (labels.tier, taints, labels.workload)")
	node := h.nodes("batch")[0]
	if len(h.nodes("general")) != 3 || node.Labels["tier"] != "low" || node.Labels["workload"] != "" || len(node.Spec.Taints) != 2 || node.Status.Capacity.Cpu().Value() != 8 {
		t.Errorf("the node is %+v", node)
	}

	t.Log("edits out of band are drift, and labels that others add are not")
	h.patchNode(node.Name, `{"metadata":{"labels":{"rack":"7"}}}`)
	h.expect(provider.Apply)
	h.patchNode(node.Name, `{"metadata":{"labels":{"tier":"high"}},"spec":{"taints":null}}`)
	h.deleteNode(h.nodes("general")[0].Name)
	if s := h.status(); s.Health != v1alpha1.Degraded {
		t.Errorf("with a node gone, the status is %+v", s)
	}
	h.apply(provider.Apply, "update NodePool/batch (labels.tier, taints)", "update NodePool/general (count)")
	h.patchNode(node.Name, `{"metadata":{"labels":{"davit.dev/pool":null}}}`)
	h.apply(provider.Apply, "update NodePool/batch (editedNodes)")

	t.Log("autoscale owns only its bounds")
	general.Count, general.Autoscale = nil, &v1alpha1.Autoscale{Min: 1, Max: 5}
	h.apply(provider.Apply, "update NodePool/general (autoscale.min, autoscale.max)")
	h.deleteNode(h.nodes("general")[0].Name)
	h.expect(provider.Apply)
	general.Autoscale = &v1alpha1.Autoscale{Min: 4, Max: 5}
	h.apply(provider.Apply, "update NodePool/general (count, autoscale.min)")

	t.Log("size and version are sticky, and ranges fixed")
	batch.Size, h.Spec.Version = "", "1.32"
	if notes := h.expect(provider.Apply).Notes; !slices.Contains(notes, "Kubernetes 1.34.3 is ahead of the wanted 1.32") {
		t.Errorf("the notes are %q", notes)
	}
	h.Spec.Network.ServiceCIDR = "172.20.0.0/16"
	if _, err := h.plan(provider.Apply); err == nil || !strings.Contains(err.Error(), "serviceCIDR is fixed") {
		t.Errorf("got %v", err)
	}
	h.Spec.Network.ServiceCIDR = ""

	t.Log("protection holds until false is applied")
	h.Spec.DeletionProtection = new(true)
	h.apply(provider.Apply, "update ControlPlane/dev (deletionProtection)")
	h.Spec.DeletionProtection = nil
	h.expect(provider.Apply)
	if _, err := h.plan(provider.Destroy); !errors.Is(err, fleet.ErrProtected) {
		t.Errorf("got %v", err)
	}
	h.Spec.DeletionProtection = new(false)
	h.apply(provider.Apply, "update ControlPlane/dev (deletionProtection)")

	h.expect(provider.Destroy, "delete ControlPlane/dev", "delete NodePool/batch", "delete NodePool/general")
	h.applyUntil(provider.Destroy, waits)
	h.apply(provider.Destroy, "delete ControlPlane/dev")
	h.expectNothingLeft()
}

func TestAReplacementHonoursBudgetsAndCanBeTakenBack(t *testing.T) {
	h := newHarness(t)
	h.apply(provider.Apply, creation...)
	old := h.nodes("general")[0].Name
	guarded := metav1.ObjectMeta{Name: "guarded", Labels: map[string]string{"app": "guarded"}}
	pods, budgets := h.client().CoreV1().Pods("default"), h.client().PolicyV1().PodDisruptionBudgets("default")
	must(pods.Create(h.Context(), &corev1.Pod{ObjectMeta: guarded, Spec: corev1.PodSpec{
		NodeName: old, Containers: []corev1.Container{{Name: "app", Image: "example.com/app"}},
	}}, metav1.CreateOptions{}))
	must(budgets.Create(h.Context(), &policyv1.PodDisruptionBudget{ObjectMeta: guarded, Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: guarded.Labels},
	}}, metav1.CreateOptions{}))

	h.Spec.NodePools[0].Size = "memory-xlarge"
	h.applyUntil(provider.Apply, func(e engine.Event) bool { return strings.Contains(e.Detail, "disruption budget guarded") })
	if nodes := h.nodes("general"); localplane.CountReady(nodes) != 4 {
		t.Fatalf("while the drain waits, the pool has %d Ready nodes", localplane.CountReady(nodes))
	}

	h.Spec.NodePools[0].Size = "general-large"
	h.apply(provider.Apply, "replace NodePool/general (size)")
	if nodes := h.nodes("general"); len(nodes) != 2 || nodes[0].Name != old || nodes[0].Spec.Unschedulable {
		t.Fatalf("taken back, the pool is %+v", nodes)
	}

	check(t, budgets.Delete(h.Context(), "guarded", metav1.DeleteOptions{}))
	h.Spec.NodePools[0].Name = "Web_1"
	h.apply(provider.Apply, "create NodePool/Web_1", "delete NodePool/general")
	if left := must(pods.List(h.Context(), metav1.ListOptions{})).Items; len(left) > 0 || len(h.nodes("general")) > 0 || len(h.nodes("Web_1")) != 2 {
		t.Errorf("the old pool or its %d pods are left", len(left))
	}
}

func TestARestartMovesOffATakenPortAndRepairsNodes(t *testing.T) {
	h := newHarness(t)
	h.apply(provider.Apply, creation...)
	before := h.status().Outputs
	h.deleteNode(h.nodes("batch")[0].Name)
	h.crash()
	var squatter net.Listener
	eventually(t, "the API server dies with its parent", func() bool {
		squatter, _ = net.Listen("tcp", strings.TrimPrefix(before.Endpoint, "https://"))
		return squatter != nil
	})
	defer func() { _ = squatter.Close() }()

	summaries := must(session{h.home}.List(h.Context()))
	if want := (provider.Summary{Name: "dev", Owner: "default", Provider: "local", Version: "1.34.3", Health: v1alpha1.Stopped}); !slices.Equal(summaries, []provider.Summary{want}) {
		t.Errorf("the list is %+v", summaries)
	}
	h.apply(provider.Apply, "update ControlPlane/dev (state)")
	if after := h.status().Outputs; after.Endpoint == before.Endpoint || after.CA != before.CA || len(h.nodes("batch")) != 1 {
		t.Errorf("before %+v, after %+v", before, after)
	}
}

func TestAnUpgradeThatWasCutShortIsStillTheReviewedPlan(t *testing.T) {
	h := newHarness(t)
	h.Spec.Version = "1.34"
	check(t, os.MkdirAll(h.folder.path, 0o700))
	check(t, h.folder.save(&record{
		Format: "1", Owner: "default", Name: "dev", Version: "1.33.4",
		ServiceCIDR: localplane.DefaultServiceCIDR, PodCIDR: localplane.DefaultPodCIDR,
	}))
	reviewed := h.applyUntil(provider.Apply, waits)
	rest := []string{"update ControlPlane/dev (version)", creation[1], creation[2]}
	check(t, reviewed.Covers(h.expect(provider.Apply, rest...).Plan))
	h.apply(provider.Apply, rest...)
	if got := must(h.client().Discovery().ServerVersion()).GitVersion; got != "v"+h.status().Version {
		t.Errorf("the server is %s and the status says %s", got, h.status().Version)
	}
}
