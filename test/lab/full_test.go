//go:build linux && lab

package lab_test

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/harness"
	"davit.dev/davit/test/lab"
	"davit.dev/davit/test/sim/triton"
)

const fullSpec = `
  triton:
    trustedCIDRs: [10.77.0.240/32]
    controller: {user: controller, key: {env: CONTROLLER_KEY}}
    loadBalancer:
      manual:
        {package: g1.small, image: cloud-load-balancer, publicNetwork: external, cnsInternalDomain: ` + triton.InternalZone + `,
         cnsPublicDomain: ` + triton.PublicZone + `, logging: {nodePort: 31514, externalSyslog: "` + lab.Address + `:5140"}}
  nodePools:
    - {name: web, labels: {tier: web}}
    - {name: batch, labels: {tier: batch}, taints: [{key: batch, value: "true", effect: NoSchedule}]}
    - {name: metal, count: 0}
`

const dress = `jsonpath={range .items[*]}{.metadata.labels.tier}/{.spec.taints[*].key};{end}`

// TestLifeOfACluster is one test because each cluster takes minutes.
func TestLifeOfACluster(t *testing.T) {
	l := lab.Start(t)
	l.Provide("davit", harness.Binary(t))
	w := newWorld(t, l, fullSpec)
	key, err := w.cloud.NewKey("controller")
	w.Check(err)
	w.Env = []string{"CONTROLLER_KEY=" + key}
	w.Apply()
	w.signIn()
	w.members(3)
	w.shows("web/;", "get", "nodes", "-l", "davit.dev/pool=web", "-o", dress)
	w.shows("batch/batch;", "get", "nodes", "-l", "davit.dev/pool=batch", "-o", dress)

	w.create(server("hello", "batch", 80))
	balancer := w.throughBalancer("hello", "80")
	w.joinForeignMachine()

	pool := &w.Cluster.Spec.NodePools[0]
	pool.Labels, pool.Taints = map[string]string{"tier": "edge"}, []v1alpha1.Taint{{Key: "edge", Effect: v1alpha1.PreferNoSchedule}}
	w.Apply()
	w.shows("edge/edge;", "get", "nodes", "-l", "davit.dev/pool=web", "-o", dress)

	founder := w.machines("")[0]
	w.cloud.ChangeMachine(founder.ID, func(m *triton.Machine) { m.State = triton.StateStopped })
	w.signIn()
	w.create(server("after", "web", 81))
	w.shows("Running", "get", "pod/after")
	answers(l, balancer+":80", "hello")
	w.Plans("update ControlPlane/lab (count, broken)")
	w.Apply()
	w.members(3)
	if nodes := w.shows("", "get", "nodes"); strings.Contains(nodes, founder.Node()) {
		t.Errorf("the dead machine is still a node:\n%s", nodes)
	}
	w.destroy()
}

func (w *world) members(want int) {
	w.Helper()
	list := w.etcdctl(w.machines("")[0], "member list")
	for _, m := range w.machines("") {
		w.Contains(list, "started, "+m.Node())
	}
	if strings.Count(list, "\n") != want || strings.Count(list, "false") != want {
		w.Fatalf("want %d voting members of etcd, got:\n%s", want, list)
	}
}

// throughBalancer calls a Service by the name in its status, expects HAProxy's log of that, and returns the address.
func (w *world) throughBalancer(service, port string) string {
	w.Helper()
	syslog, err := net.ListenPacket("udp", lab.Address+":5140")
	w.Check(err)
	defer func() { _ = syslog.Close() }()
	name := w.shows(triton.PublicZone, "get", "service/"+service, "-o", "jsonpath={.status.loadBalancer.ingress[0].hostname}")
	address := w.cloud.Lookup(name)[0].String()
	w.lab.Eventually("HAProxy's log arrives", func() error {
		answers(w.lab, net.JoinHostPort(address, port), service)
		line := make([]byte, 2048)
		w.Check(syslog.SetReadDeadline(time.Now().Add(2 * time.Second)))
		if n, _, err := syslog.ReadFrom(line); err != nil || !strings.Contains(string(line[:n]), "haproxy") {
			return fmt.Errorf("%q: %w", line[:n], err)
		}
		return nil
	})
	return address
}

func (w *world) joinForeignMachine() {
	w.Helper()
	w.Refuses([]string{"join", "--pool", "metal", "--option", "label=a=b"}, "did you mean labels")
	config := w.Expect(0, "join", "--pool", "metal", "--format", "cloud-init", "--option", "labels=tier=own").Stdout
	m, err := w.lab.Boot(lab.Spec{Name: "foreign", Addresses: []netip.Addr{netip.MustParseAddr("10.77.0.240")}, UserData: config})
	w.Check(err)
	w.create(server("guest", "metal", 82))
	w.throughBalancer("guest", "82")
	w.shows("own/;", "get", "nodes", "-l", "davit.dev/pool=metal", "-o", dress)
	w.Plans()
	m.Remove()
	w.shows("deleted", "delete", "node/foreign")
}
