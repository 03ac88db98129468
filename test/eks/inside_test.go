package eks

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// proxy serves a proxy that tunnels to the cluster's endpoint, or that refuses to. It counts the requests.
func (a *Account) proxy(open bool) (string, *atomic.Int64) {
	endpoint, requests := strings.TrimPrefix(*a.ControlPlane().Endpoint, "https://"), &atomic.Int64{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); !open || r.Host != endpoint {
			http.Error(w, "closed", http.StatusBadGateway)
			return
		}
		upstream, err := net.Dial("tcp", endpoint)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer func() { _ = upstream.Close() }()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer func() { _ = client.Close() }()
		// Either side ends the tunnel by hanging up.
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}))
	a.Cleanup(server.Close)
	return server.URL, requests
}

func (a *Account) eventually(what string, holds func() bool) {
	a.Helper()
	for start := time.Now(); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > 3*time.Minute {
			a.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestWorkloads(t *testing.T) {
	slow(t)
	a := cluster(t, "nodePools: [{name: general, count: 2}]")
	t.Run("ProxyURLCarriesDavitAndKubectl", func(t *testing.T) {
		a := a.in(t)
		url, requests := a.proxy(true)
		a.set("api: {proxyURL: %q}, kubeProxy: {conntrackMaxPerCore: 0}", url)
		a.applies("update KubeProxy/conntrack (conntrackMaxPerCore)")
		byDavit := requests.Load()
		a.Contains(a.Kubectl("get", "-n", "kube-system", "configmap/kube-proxy-config", "-o", "jsonpath={.data.config}"), "maxPerCore: 0")
		if byDavit == 0 || requests.Load() == byDavit {
			t.Errorf("the proxy saw %d requests of Davit's and %d in all", byDavit, requests.Load())
		}
	})
	t.Run("TheCurrentKubectlContextIsNeverAFallback", func(t *testing.T) {
		b := a.in(t).other("api: null")
		b.Env = []string{"KUBECONFIG=" + b.Save("working", b.Expect(0, "kubeconfig").Stdout)}
		closed, _ := b.proxy(false)
		b.set("api: {proxyURL: %q}", closed)
		b.is(b.Plan().Unknown, "[{Kind: KubeProxy}]")
	})
	a.set("api: null, kubeProxy: null")

	a.Kubectl("create", "deployment", "web", "--image", "web", "--replicas", "2")
	a.Kubectl("create", "poddisruptionbudget", "keep-web", "--selector", "app=web", "--min-available", "2")
	ready := func() bool { return a.Kubectl("get", "pdb/keep-web", "-o", "jsonpath={.status.currentHealthy}") == "2" }
	a.eventually("the pods run", ready)
	budget := func(minimum string) {
		a.Kubectl("patch", "pdb/keep-web", "--type", "merge", "--patch", `{"spec": {"minAvailable": `+minimum+"}}")
	}

	// blocked applies until the budget holds it up, and then interrupts.
	blocked := func(a *Account) {
		run := a.Start(apply...)
		a.eventually("the apply names the budget", func() bool { return strings.Contains(run.Output.String(), "disruption budget keep-web") })
		a.Check(run.Process.Signal(syscall.SIGINT))
		<-run.Ended
	}

	t.Run("APoolThatIsWantedBackIsUncordoned", func(t *testing.T) {
		a := a.in(t)
		cordoned := func() string { return a.Kubectl("get", "nodes", "-o", "jsonpath={.items[*].spec.unschedulable}") }
		blocked(a.other("nodePools: [{name: spare, count: 0}]"))
		a.is(cordoned(), "true true")
		a.applies("update NodePool/general (cordoned)", "delete NodePool/spare")
		a.is(cordoned(), `""`)
	})

	t.Run("ReplacementBringsTheNewPoolFirstAndHonoursBudgets", func(t *testing.T) {
		a := a.in(t)
		old := *a.Group("general").NodegroupName
		a.setPool("size: memory-large")
		blocked(a)
		groups, err := a.Groups()
		a.Check(err)
		a.is(groups, "[{Status: ACTIVE}, {Status: ACTIVE}]")

		budget("1")
		a.Apply()
		if group := a.Group("general"); *group.NodegroupName == old || !strings.HasPrefix(group.InstanceTypes[0], "r") {
			t.Errorf("the pool is still %s, of %v", *group.NodegroupName, group.InstanceTypes)
		}
		a.eventually("the pods run on the new nodes", ready)
	})

	t.Run("BudgetsDoNotHoldUpDestroy", func(t *testing.T) {
		budget("2")
		a.in(t).Destroy(nil)
	})
}
