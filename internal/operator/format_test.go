package operator_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"

	"davit.dev/davit/internal/dialect/platformref"
)

func TestPlatformRefAWSAsALiveAPI(tt *testing.T) {
	shared := os.Getenv("DAVIT_SHARED")
	if shared == "" {
		tt.Skip("DAVIT_SHARED does not name the folder with the corpus")
	}
	tt.Parallel()
	const name = "platform-ref-aws"
	corpus := filepath.Join(shared, "corpus", name)
	t, system := newTenant(tt, "default", "us-west-2"), newTenant(tt, "crossplane-system", "us-west-2")
	t.shard, t.kind.Group = "", platformref.Group
	system.apply(t.goodKeys("aws-creds"))
	t.kubectl("", "apply", "-f", filepath.Join(corpus, "cluster-xr.yaml"), "-f", filepath.Join(corpus, "provider-config.yaml"))
	t.expectHealth(name, kstatus.InProgressStatus)
	t.startOperator("--serve", name, "--shared-namespaces", system.namespace, "--drift-interval", "5s")
	t.kubectl("", "wait", "--for=condition=Ready", t.resource(name), "--timeout="+patience.String())
	t.expectHealth(name, kstatus.CurrentStatus)

	var object platformref.Cluster
	t.must(json.Unmarshal([]byte(t.kubectl("", "get", t.resource(name), "-o", "json")), &object))
	status := object.Status
	if status.ClusterName == "" || len(status.SubnetIDs) < 2 || !strings.Contains(status.OIDCProvider, ":oidc-provider/") {
		t.Errorf("the status is %+v", status)
	}
	t.expectUsableKubeconfig(t.get(name), 3)

	t.Log("an edit, and drift")
	t.patch(name, `{"parameters": {"nodes": {"count": 4}}}`)
	t.awaitRepair(name, status.ClusterName, 4)
	t.must(t.resize(status.ClusterName, 2))
	t.awaitEvent("Drifted", "update NodePool/default (count)")
	t.awaitRepair(name, status.ClusterName, 4)

	t.Log("Crossplane's pause")
	t.annotate(name, "crossplane.io/paused=true")
	t.await(name, "Ready", "Paused")
	t.annotate(name, "crossplane.io/paused-")
	t.awaitReady(name)

	t.Log("a stale approval, and an approval")
	t.patch(name, `{"parameters": {"nodes": {"instanceType": "t3.medium"}}}`)
	first := t.await(name, reconciling, "ApprovalNeeded", "replace NodePool/default")
	t.expectSameID(first, "")
	t.patch(name, `{"parameters": {"nodes": {"instanceType": "t3.large"}}}`)
	t.await(name, reconciling, "ApprovalNeeded")
	t.approve(first)
	t.approve(t.await(name, reconciling, "StaleApproval"))
	t.awaitReady(name)
	group, err := t.firstGroup(status.ClusterName)
	if t.must(err); group.InstanceTypes[0] != "t3.large" {
		t.Errorf("the pool has the types %v", group.InstanceTypes)
	}

	t.Log("deletion")
	t.kubectl("", "delete", "--wait=false", "-f", filepath.Join(corpus, "provider-config.yaml"), "-f", filepath.Join(corpus, "cluster-xr.yaml"))
	t.approve(t.await(name, reconciling, "ApprovalNeeded"))
	t.awaitGone(name)
	t.expectNothingLeft(name)
}
