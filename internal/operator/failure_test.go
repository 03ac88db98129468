package operator_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/test/sim"
)

func TestKillingTheLeaderInMidCreateEndsInOneWholeCluster(tt *testing.T) {
	tt.Parallel()
	t := newTenant(tt, "failover", "us-east-2")
	const name = "survivor"
	flags := []string{"--identity-namespaces", t.namespace, "--leader-lease", "8s"}
	leader := t.startOperator(flags...)
	t.apply(t.cluster(name, "approval: Always"))
	waiting := t.await(name, reconciling, "ApprovalNeeded", "create ControlPlane/"+name)
	t.startOperator(flags...)

	// The leader dies with its first subnet made and the answer not yet sent.
	killed := make(chan struct{})
	kill := sync.OnceFunc(func() {
		if err := leader.Process.Kill(); err != nil {
			t.Error(err)
		}
		_ = leader.Wait()
		close(killed)
	})
	world.afterWrites.Store(t.region, func(call sim.Call) {
		if call.Operation == "CreateSubnet" {
			kill()
		}
	})
	t.approve(waiting)
	t.awaitClosed(killed, "the leader made no subnet")
	// What is left has another id, and runs on the one approval.
	t.expectPools(t.awaitReady(name), "general=2")
	if got := t.inventory(name); got["ec2:vpc"] != 1 || got["eks:cluster"] != 1 || got["eks:nodegroup"] != 1 || got["ec2:natgateway"] != 1 {
		t.Errorf("the cloud holds %v", got)
	}
	t.davit(0, t.cluster(name), "plan", "-f", "-", "--detailed-exitcode")

	t.patch(name, `{"approval": "Never"}`)
	t.delete(name)
	t.awaitGone(name)
	t.expectNothingLeft(name)
}

func TestBadCredentialsAndADeadEndpointHoldUpNoOtherCluster(tt *testing.T) {
	tt.Parallel()
	t := newTenant(tt, "mixed", "eu-west-1")
	silent := *t
	silent.region = "ap-south-1"
	var hanging atomic.Int32
	world.intercepts.Store(silent.region, func(sim.Call) sim.Failure {
		hanging.Add(1)
		<-t.Context().Done()
		return sim.ServerError
	})
	t.startOperator()
	documents := []string{t.goodKeys("good"), configWithKeys("good"), keys("bad", "NOSUCHKEY00000000000", "not-to-be-shown"), configWithKeys("bad")}
	// There are more of these than any pool of workers would have.
	for i := range 40 {
		documents = append(documents, silent.cluster(fmt.Sprint("silent-", i), "providerConfig: good"))
	}
	t.apply(append(documents, t.cluster("locked-out", "providerConfig: bad", "approval: Always"))...)
	t.await("silent-39", reconciling, "Planning")
	t.apply(t.cluster("healthy", "providerConfig: good"))

	c := t.await("locked-out", stalled, "Failed", "credentials")
	t.expectHealth("locked-out", kstatus.FailedStatus)
	if status := fmt.Sprint(c.Status); strings.Contains(status, "not-to-be-shown") {
		t.Errorf("the status shows the secret: %s", status)
	}
	t.awaitReady("healthy")
	if c := t.get("silent-0"); hanging.Load() == 0 || c.Status.Health != "" {
		t.Errorf("the dead endpoint took %d calls, and gave the status %+v", hanging.Load(), c.Status)
	}

	t.apply(t.goodKeys("bad"))
	t.await("locked-out", reconciling, "ApprovalNeeded")
	// Neither ever wrote to the cloud, so neither holds up its deletion.
	t.kubectl("", "delete", t.resource("locked-out"), t.resource("silent-0"), "--timeout="+patience.String())
}

func TestTheCLIAndTheOperatorShareTheLeaseAndHandAClusterOver(tt *testing.T) {
	tt.Parallel()
	t := newTenant(tt, "handover", "ca-central-1")
	const name = "passed-on"
	file := t.cluster(name, "owner: platform")
	first := t.startOperator("--identity-namespaces", "*", "--owners", "*=platform")

	// The CLI is held in mid-apply, with the lease.
	reached, proceed := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(proceed) })
	defer release()
	world.afterWrites.Store(t.region, func(call sim.Call) {
		if call.Operation == "CreateCluster" {
			close(reached)
			<-proceed
		}
	})
	cli := t.startDavit(file, "apply", "-f", "-", "--yes")
	t.awaitClosed(reached, "the CLI made no control plane")
	t.apply(file)
	t.await(name, reconciling, "Applying", "Lease/cluster waits for the apply by", fmt.Sprint("pid ", cli.Process.Pid))
	release()
	t.must(cli.Wait())
	t.awaitReady(name)

	t.Log("a second object for the same cluster")
	other := newTenant(tt, "handover-other", t.region)
	other.shard = t.shard
	other.apply(other.cluster(name, "owner: platform", "approval: Never"))
	other.await(name, stalled, "Conflict", "handover/"+name)
	writes := t.cloudWrites()
	other.delete(name)
	other.awaitGone(name)

	t.Log("a pause, and then orphaning")
	t.patch(name, `{"managementPolicies": [], "nodePools": [{"name": "general", "count": 5}]}`)
	if c := t.await(name, "Ready", "Paused"); !c.Spec.ManagementPolicies.Paused() {
		t.Errorf("the empty list became %#v", c.Spec.ManagementPolicies)
	}
	t.delete(name)
	t.await(name, stalled, "Paused")
	t.patch(name, `{"managementPolicies": ["Observe"]}`)
	t.awaitGone(name)
	t.davit(0, file, "plan", "-f", "-", "--detailed-exitcode")

	t.Log("a new object and a new process, as on a new management cluster")
	t.stopOperator(first)
	t.startOperator("--identity-namespaces", "*", "--owners", "*=platform")
	t.apply(file)
	if c := t.awaitReady(name); t.cloudWrites() != writes || len(c.Finalizers) != 1 {
		t.Errorf("handing over made %d writes, and the finalizers are %v", t.cloudWrites()-writes, c.Finalizers)
	}
}

func (t *tenant) startDavit(stdin string, args ...string) *exec.Cmd {
	cmd := t.cli(stdin).Command(t, args...)
	t.must(cmd.Start())
	t.Cleanup(func() {
		if cmd.ProcessState == nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
	})
	return cmd
}

func TestDeletingANamespaceKeepsItsCredentialsUntilItsClusterIsDestroyed(tt *testing.T) {
	tt.Parallel()
	t := newTenant(tt, "doomed", "eu-north-1")
	const name = "last-one"
	t.startOperator()
	t.apply(t.goodKeys("aws"), configWithKeys("aws"), t.cluster(name, "providerConfig: aws"))
	t.awaitReady(name)

	// While no cluster is being deleted, a Secret can be revoked.
	t.kubectl("", "delete", "secret", "aws", "--timeout="+patience.String())
	t.await(name, stalled, "Failed", "there is no Secret doomed/aws")
	t.apply(t.goodKeys("aws"))
	t.awaitReady(name)

	t.kubectl("", "delete", "namespace", t.namespace, "--wait=false")
	c := t.await(name, reconciling, "ApprovalNeeded", "delete NodePool/general")
	t.kubectl("", "wait", "--for=jsonpath={.metadata.deletionTimestamp}", "secret/aws", "providerconfigs.davit.dev/aws", "--timeout="+patience.String())
	// The namespace takes no more events, so the command stands in the condition too.
	if !slices.ContainsFunc(c.Status.Conditions, func(c metav1.Condition) bool {
		return strings.HasSuffix(c.Message, "davit.dev/approve="+t.get(name).Status.Plan.ID)
	}) {
		t.Errorf("no condition gives the command: %+v", c.Status.Conditions)
	}
	t.annotate(name, "davit.dev/approve="+c.Status.Plan.ID)
	t.kubectl("", "wait", "--for=delete", t.resource(name), "secret/aws", "providerconfigs.davit.dev/aws", "--timeout="+patience.String())
	t.expectNothingLeft(name)
}

func TestAnEditOrADeletionEndsTheApplyUnderWay(tt *testing.T) {
	tt.Parallel()
	t := newTenant(tt, "hasty", "ap-northeast-1")
	const name = "short-lived"
	// The cloud never answers the call that would make the control plane.
	var attempts atomic.Int32
	world.intercepts.Store(t.region, func(call sim.Call) sim.Failure {
		if call.Operation != "CreateCluster" {
			return sim.None
		}
		attempts.Add(1)
		<-t.Context().Done()
		return sim.Denied
	})
	awaitAttempt := func(n int32) {
		t.eventually(func() string {
			if attempts.Load() < n {
				return "the operator has not reached the control plane"
			}
			return ""
		})
	}
	t.startOperator("--identity-namespaces", t.namespace)
	t.apply(t.cluster(name))
	awaitAttempt(1)
	t.patch(name, `{"approval": "Always"}`)
	t.approve(t.await(name, reconciling, "ApprovalNeeded", "create ControlPlane/"+name))
	awaitAttempt(2)
	t.delete(name)
	// The approval of the create does not carry over.
	t.approve(t.await(name, reconciling, "ApprovalNeeded", "delete Network/"+name))
	t.awaitGone(name)
	t.expectNothingLeft(name)
}
