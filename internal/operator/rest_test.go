package operator_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"davit.dev/davit/internal/localplane"
)

func (t *tenant) freeAddress() string {
	port, err := localplane.FreePort()
	t.must(err)
	return fmt.Sprint("127.0.0.1:", port)
}

func (t *tenant) fetch(address, path string) string {
	t.Helper()
	response, err := http.Get("http://" + address + path)
	t.must(err)
	defer func() { t.must(response.Body.Close()) }()
	body, err := io.ReadAll(response.Body)
	t.must(err)
	return string(body)
}

func TestAtRestTheOperatorSharesOneObservationAndWritesNothing(tt *testing.T) {
	tt.Parallel()
	t := newTenant(tt, "rest", "eu-west-3")
	metrics, probes := t.freeAddress(), t.freeAddress()
	flags := []string{"--drift-interval", "2s", "--metrics-address", metrics, "--probe-address", probes}
	first := t.startOperator(flags...)
	elsewhere := *t
	elsewhere.shard = "elsewhere"
	t.apply(t.goodKeys("aws"), configWithKeys("aws"), t.cluster("calm", "providerConfig: aws"), t.cluster("refused"), elsewhere.cluster("foreign"))
	const waiting = 5
	for i := range waiting {
		t.apply(t.cluster(fmt.Sprint("waiting-", i), "providerConfig: aws", "approval: Always"))
		t.await(fmt.Sprint("waiting-", i), reconciling, "ApprovalNeeded")
	}
	t.await("refused", stalled, "Forbidden")
	t.awaitReady("calm")
	t.awaitChecks(1)

	cloud, kubernetes, lists, plans := t.cloudWrites(), len(t.kubernetesWrites()), t.calls("DescribeVpcs"), t.plans(metrics)
	t.awaitChecks(2)
	// Each cluster reading for itself would make as many lists as plans.
	if lists, plans = t.calls("DescribeVpcs")-lists, t.plans(metrics)-plans; plans < 2*lists {
		t.Errorf("%d plans took %d lists of the VPCs", plans, lists)
	}
	for _, want := range []string{
		`davit_cluster_state{condition="Ready",kind="clusters.davit.dev",name="calm",namespace="rest",reason="InOrder"} 1`,
		`davit_cluster_state{condition="Stalled",kind="clusters.davit.dev",name="refused",namespace="rest",reason="Forbidden"} 1`,
	} {
		if text := t.fetch(metrics, "/metrics"); !strings.Contains(text, want) || strings.Count(text, "davit_cluster_state{") != waiting+2 {
			t.Errorf("the metrics lack %s, or have other states:\n%s", want, text)
		}
	}
	if live, ready := t.fetch(probes, "/healthz"), t.fetch(probes, "/readyz"); live != "ok" || ready != "ok" {
		t.Errorf("the probes answer %q and %q", live, ready)
	}

	t.stopOperator(first)
	t.startOperator(flags...)
	t.awaitChecks(2)
	if writes := t.kubernetesWrites(); len(writes) != kubernetes || kubernetes == 0 || t.cloudWrites() != cloud {
		t.Errorf("at rest and over a restart it made %d writes to the cloud, and to Kubernetes %v", t.cloudWrites()-cloud, writes[kubernetes:])
	}
	if c := t.get("foreign"); c.Status.ObservedGeneration != -1 {
		t.Errorf("an object of another shard has the status %+v", c.Status)
	}
}

func (t *tenant) plans(metrics string) (n int) {
	t.Helper()
	_, rest, _ := strings.Cut(t.fetch(metrics, "/metrics"), `davit_operation_seconds_count{operation="plan",result="success"} `)
	_, err := fmt.Sscan(rest, &n)
	t.must(err)
	return n
}
