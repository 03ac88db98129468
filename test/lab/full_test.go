//go:build linux && lab

package lab_test

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/harness"
	"davit.dev/davit/test/lab"
	"davit.dev/davit/test/sim/triton"
)

const mk8sFile = `kind: mk8s
name: lab
spec:
  version: 1.34.2
  provider:
    triton:
      connection: {url: "https://` + lab.Address + `:8443", account: ` + triton.Account + `, user: ops, privateKeySecretLink: //secret/triton}
      location: aws-eu-central-1
      privateNetworkId: ` + triton.PrivateNetwork + `
      imageId: ` + triton.UbuntuImage + `
      loadBalancer:
        manual:
          packageId: ` + triton.SmallPackage + `
          imageId: ` + triton.MoiraiImage + `
          publicNetworkId: ` + triton.PublicNetwork + `
          count: 1
          cnsInternalDomain: ` + triton.InternalZone + `
          cnsPublicDomain: ` + triton.PublicZone + `
          logging: {nodePort: 31514, externalSyslog: "` + lab.Address + `:5140"}
      nodePools:
        - {name: web, packageId: ` + triton.LargePackage + `, minSize: 1, maxSize: 1, labels: {tier: web}}
        - {name: batch, packageId: ` + triton.LargePackage + `, minSize: 1, maxSize: 1, labels: {tier: batch}, taints: [{key: batch, value: "true", effect: NoSchedule}]}
        - {name: metal, packageId: ` + triton.LargePackage + `, minSize: 0, maxSize: 0}
`

// fromMk8s converts the file, and adds what the lab needs and the format cannot say.
func (w *world) fromMk8s() {
	w.Helper()
	key, err := w.cloud.NewKey("ops")
	w.Check(err)
	secret := fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: triton}, stringData: {secretKey: %q}}\n", key)
	converted := harness.Davit{Stdin: mk8sFile + "---\n" + secret}.Expect(w.TB, 0, "convert", "-f", "-").Stdout
	needs := w.Cluster.Spec
	w.Cluster, w.Documents = &v1alpha1.Cluster{}, secret
	for document := range strings.SplitSeq(converted, "---\n") {
		if strings.Contains(document, "kind: Cluster") {
			w.Check(yaml.UnmarshalStrict([]byte(document), w.Cluster))
		} else if strings.Contains(document, "kind: ProviderConfig") {
			w.Documents += "---\n" + document
		}
	}
	spec := &w.Cluster.Spec
	spec.Version = needs.Version
	spec.Mirrors, spec.KubeProxy, spec.Triton.TrustedCIDRs = needs.Mirrors, needs.KubeProxy, []string{"10.77.0.240/32"}
}

const dress = `jsonpath={range .items[*]}{.metadata.labels.tier}/{.spec.taints[*].key};{end}`

// TestLifeOfACluster is one test because each cluster takes minutes.
func TestLifeOfACluster(t *testing.T) {
	l := lab.Start(t)
	l.Provide("davit", harness.Binary(t))
	w := newWorld(t, l, "")
	w.fromMk8s()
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
	w.rollPool(balancer)
	w.destroy()
}

// rollPool replaces the first pool under a Deployment, whose pod has to move before its machine goes.
func (w *world) rollPool(balancer string) {
	w.Helper()
	old := w.machines("web")[0]
	w.shows("deleted", "delete", "pod/after")
	w.create(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: after}, spec: {selector: {matchLabels: {app: after}}, template: {
  metadata: {labels: {app: after}}, spec: {nodeSelector: {davit.dev/pool: web}, terminationGracePeriodSeconds: 0, containers: [
    {name: web, image: "` + lab.Busybox + `", command: [sh, -c, "mkdir /w; echo moved >/w/index.html; exec httpd -f -p 8080 -h /w"]}]}}}}`)
	answers(w.lab, balancer+":81", "moved")
	w.Cluster.Spec.NodePools[0].InstanceTypes = []string{triton.XLargePackage}
	w.Contains(w.Apply().Stderr, "delete NodePool web")
	w.shows(w.machines("web")[0].Node(), "get", "pods", "-l", "app=after", "-o", "wide")
	answers(w.lab, balancer+":81", "moved")
	if nodes := w.shows("", "get", "nodes"); strings.Contains(nodes, old.Node()) {
		w.Errorf("the old machine is still a node:\n%s", nodes)
	}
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
