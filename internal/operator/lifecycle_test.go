package operator_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/harness"
	"davit.dev/davit/test/sim"
)

const (
	reconciling = v1alpha1.ConditionReconciling
	stalled     = v1alpha1.ConditionStalled
)

// expectHealth asks the library with which Flux and Helm judge any object.
func (t *tenant) expectHealth(name string, want kstatus.Status) {
	t.Helper()
	object, err := t.objects.Resource(t.kind).Namespace(t.namespace).Get(t.Context(), name, metav1.GetOptions{})
	t.must(err)
	got, err := kstatus.Compute(object)
	t.must(err)
	if got.Status != want {
		t.Errorf("kstatus takes %s for %s (%s); want %s", name, got.Status, got.Message, want)
	}
}

// expectSameID plans the object as kubectl prints it, with whatever else the CLI needs.
func (t *tenant) expectSameID(c *v1alpha1.Cluster, others string, flags ...string) {
	t.Helper()
	text := t.kubectl("", "get", t.resource(c.Name), "-o", "yaml") + others
	var plan struct{ ID string }
	t.must(json.Unmarshal([]byte(t.davit(0, text, append([]string{"plan", "-f", "-", "-o", "json"}, flags...)...).Stdout), &plan))
	if plan.ID != c.Status.Plan.ID {
		t.Errorf("davit plan prints %s, and the status has %s", plan.ID, c.Status.Plan.ID)
	}
}

func pools(c *v1alpha1.Cluster) string {
	var sizes []string
	for _, pool := range c.Status.NodePools {
		sizes = append(sizes, fmt.Sprintf("%s=%d", pool.Name, pool.Count))
	}
	return strings.Join(sizes, " ")
}

func (t *tenant) expectPools(c *v1alpha1.Cluster, want string) {
	t.Helper()
	if got := pools(c); got != want {
		t.Errorf("the pools are %q; want %q", got, want)
	}
}

func TestAClusterFromApplyToDelete(tt *testing.T) {
	tt.Parallel()
	t := newTenant(tt, "life", "eu-central-1")
	const name = "lifelong"
	t.apply(t.cluster(name, "nodePools: [{name: general, count: 2}, {name: spare, count: 0}]", "deletionProtection: true"))
	t.expectHealth(name, kstatus.InProgressStatus)
	t.startOperator("--identity-namespaces", t.namespace, "--drift-interval", "3s")
	t.kubectl("", "wait", "--for=condition=Ready", t.resource(name), "--timeout="+patience.String())
	t.expectHealth(name, kstatus.CurrentStatus)
	c := t.get(name)
	t.expectPools(c, "general=2 spare=0")
	if row := t.kubectl("", "get", "dcl", "--no-headers"); !strings.Contains(strings.Join(strings.Fields(row), " "), "eks eu-central-1 "+c.Status.Version+" True InOrder") {
		t.Errorf("kubectl get shows %q", row)
	}
	t.expectUsableKubeconfig(c, 2)

	t.Log("an edit")
	t.patch(name, `{"nodePools": [{"name": "general", "count": 3}, {"name": "spare", "count": 0}]}`)
	t.expectPools(t.awaitReady(name), "general=3 spare=0")

	t.Log("drift")
	t.must(t.resize(c.Status.Outputs.ClusterName, 1))
	t.awaitEvent("Drifted", "update NodePool/general (count)")
	t.awaitRepair(name, c.Status.Outputs.ClusterName, 3)

	t.Log("a destructive plan waits")
	writes := t.cloudWrites()
	t.patch(name, `{"nodePools": [{"name": "general", "count": 3}]}`)
	first := t.await(name, reconciling, "ApprovalNeeded", "delete NodePool/spare")
	t.expectHealth(name, kstatus.InProgressStatus)
	t.expectSameID(first, "")

	t.Log("a stale approval")
	t.patch(name, `{"nodePools": [{"name": "general", "count": 4}]}`)
	t.await(name, reconciling, "ApprovalNeeded", "update NodePool/general")
	t.approve(first)
	second := t.await(name, reconciling, "StaleApproval")
	if second.Status.Plan.Approved || second.Status.Plan.ID == first.Status.Plan.ID || t.cloudWrites() != writes {
		t.Fatalf("%d writes with no approval, and the plan is %+v", t.cloudWrites()-writes, second.Status.Plan)
	}

	t.Log("an approval")
	t.approve(second)
	c = t.awaitReady(name)
	t.expectPools(c, "general=4")
	if c.Status.Plan != nil || c.Annotations[v1alpha1.ApproveAnnotation] != "" {
		t.Errorf("the approval outlived its plan: %+v, %v", c.Status.Plan, c.Annotations)
	}

	t.Log("deletion")
	t.delete(name)
	t.await(name, stalled, "DeletionProtected")
	t.expectHealth(name, kstatus.TerminatingStatus)
	t.patch(name, `{"deletionProtection": false}`)
	c = t.await(name, reconciling, "ApprovalNeeded", "delete NodePool/general")
	t.expectSameID(c, "", "--destroy")
	t.approve(c)
	t.kubectl("", "wait", "--for=delete", t.resource(name), "--timeout="+patience.String())
	t.awaitEvent("Destroyed", "")
	t.expectNothingLeft(name)
}

// expectUsableKubeconfig lists the nodes with real kubectl, as a user with davit on PATH and the cloud's credentials.
func (t *tenant) expectUsableKubeconfig(c *v1alpha1.Cluster, nodes int) {
	t.Helper()
	secret, err := world.plane.Client().CoreV1().Secrets(t.namespace).Get(t.Context(), c.Status.KubeconfigSecret, metav1.GetOptions{})
	t.must(err)
	parsed, err := clientcmd.Load(secret.Data["value"])
	t.must(err)
	admin, err := world.cloud.AWSConfig(t.region).Credentials.Retrieve(t.Context())
	t.must(err)
	for _, user := range parsed.AuthInfos {
		if user.Token != "" || user.ClientKeyData != nil || strings.Contains(string(secret.Data["value"]), admin.SecretAccessKey) {
			t.Errorf("the kubeconfig holds a credential:\n%s", secret.Data["value"])
		}
	}
	if !metav1.IsControlledBy(secret, c) {
		t.Error("the Secret would outlive the object")
	}
	dir := t.TempDir()
	t.must(os.Symlink(harness.Binary(t), filepath.Join(dir, "davit")))
	t.must(os.WriteFile(filepath.Join(dir, "kubeconfig"), secret.Data["value"], 0o600))
	listed, err := run("kubectl", append(environment(filepath.Join(dir, "kubeconfig")), "PATH="+dir), "", "get", "nodes", "--no-headers")
	t.must(err)
	if strings.Count(listed, " Ready ") != nodes {
		t.Errorf("want %d nodes, got:\n%s", nodes, listed)
	}
}

func TestAChangeThatKeepsComingBackStalls(tt *testing.T) {
	tt.Parallel()
	t := newTenant(tt, "fight", "eu-west-2")
	const name = "contested"
	t.startOperator("--identity-namespaces", t.namespace, "--drift-interval", "2s")
	t.apply(t.cluster(name))
	c := t.awaitReady(name)
	t.awaitChecks(1)

	// Something undoes each repair as soon as the operator has let go of the lease.
	var fighting atomic.Bool
	fighting.Store(true)
	world.afterWrites.Store(t.region, func(call sim.Call) {
		if call.Operation == "DeleteLaunchTemplate" && fighting.Load() {
			if err := t.resize(c.Status.Outputs.ClusterName, 1); err != nil {
				t.Error(err)
			}
		}
	})
	t.must(t.resize(c.Status.Outputs.ClusterName, 1))
	held := t.await(name, stalled, "Recurring", "update NodePool/general (count)")
	t.expectHealth(name, kstatus.FailedStatus)
	t.awaitChecks(1)
	if repairs := t.calls("UpdateNodegroupConfig"); repairs != 3 {
		t.Errorf("the operator made the repair %d times; want 3", repairs)
	}

	fighting.Store(false)
	t.approve(held)
	t.expectPools(t.awaitReady(name), "general=2")
}
