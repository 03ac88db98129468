//go:build linux && lab

package lab_test

import (
	"net/netip"
	"strings"
	"testing"

	"davit.dev/davit/test/lab"
)

func TestShortPodServesTraffic(t *testing.T) {
	l := lab.Start(t)
	l.ServeDNS("5353", func(name string) []netip.Addr {
		return map[string][]netip.Addr{"only.forwarder.test": {netip.MustParseAddr("192.0.2.53")}}[name]
	})
	w := newWorld(t, l, `
  controlPlane: {count: 1}
  dns: {forwarders: ["`+lab.Address+`:5353"]}
  preInstallScript: |
    command -v kubeadm || echo 'first: $HOME "as written"' >/var/pre-install
  triton: {loadBalancer: {gateway: {}}}
  nodePools:
    - {name: web, labels: {tier: web}, triton: {publicNetwork: external}}
`)
	w.Apply()
	w.signIn()
	w.create(server("hello", "web", 80) + "---\n{apiVersion: v1, kind: Secret, metadata: {name: word}, stringData: {word: plaintext}}")
	plane, worker := w.machines("")[0], w.machines("web")[0]

	w.shows(worker.PrimaryIP, "get", "service/hello", "-o", "jsonpath={.status.loadBalancer.ingress[0].ip}")
	answers(l, worker.PrimaryIP+":80", "hello")
	w.shows("hello", "exec", "hello", "--", "wget", "-qO-", "-T", "3", "http://hello.default.svc.cluster.local.")
	w.shows("192.0.2.53", "exec", "hello", "--", "nslookup", "-type=a", "only.forwarder.test.")
	w.Contains(w.in(plane, "curl -sS -m 10 $(kubectl get service hello -o 'jsonpath={.spec.clusterIP}')"), "hello")
	w.Contains(w.in(worker, "cat /var/pre-install"), `first: $HOME "as written"`)
	w.closed(worker, "10250")
	w.closed(plane, "2379")

	if stored := w.etcdctl(plane, "get /registry/secrets/default/word"); strings.Contains(stored, "plaintext") || !strings.Contains(stored, "k8s:enc:secretbox") {
		t.Errorf("etcd holds the Secret as %q", stored)
	}
	for _, m := range w.cloud.Machines() {
		for key, text := range m.Metadata {
			if strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, `"token"`) {
				t.Errorf("the metadata %s of %s holds a secret", key, m.Name)
			}
		}
	}
	// Triton runs the script again at every boot.
	w.in(worker, "mdata-get user-script | bash")
	w.WritesNothing("a second apply", func() { w.Expect(0, "apply", "--yes") })
	w.destroy()
}
