//go:build linux && lab

package lab_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/test/lab"
)

// bareScript is the least that gives a pod a node: a fixed token, unchecked downloads, and routes set by hand.
// Its arguments are the machine's number, the other's, and kubeadm's.
const bareScript = `#!/bin/bash
set -eu
export HOME=/root
exec >/var/log/bare 2>&1
for program in kubeadm kubelet kubectl; do
  curl -fsS -o /usr/local/bin/$program ` + lab.Mirror + `/release/v` + lab.Version + `/bin/linux/any/$program &
done
wait
chmod +x /usr/local/bin/*
sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
restrict_oom_score_adj = true
sandbox_image = "$(kubeadm config images list --kubernetes-version ` + lab.Version + ` | grep pause)"
cni = {bin_dir = "/usr/lib/cni"}
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {SystemdCgroup = true}}
END
mkdir -p /etc/cni/net.d
echo '{"cniVersion": "1.0.0", "name": "bare", "plugins": [{"type": "bridge", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.42.%d.0/24"}}]}' >/etc/cni/net.d/bare.conflist
ip route add 10.42.%[2]d.0/24 via 10.77.0.%[2]d
cat >/etc/systemd/system/kubelet.service <<'END'
[Service]
Restart=always
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet $KUBELET_KUBEADM_ARGS --config /var/lib/kubelet/config.yaml --config-dir /etc/kubernetes/kubelet.conf.d \
  --kubeconfig /etc/kubernetes/kubelet.conf --bootstrap-kubeconfig /etc/kubernetes/bootstrap-kubelet.conf
END
systemctl start containerd
cat >/root/init.yaml <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens: [{token: bareba.barebarebarebare}]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v` + lab.Version + `
networking: {podSubnet: 10.42.0.0/16}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0}
END
kubeadm %[3]s
`

// untilServing creates a pod from the control plane, and returns when it answers through its Service.
func untilServing(l *lab.Lab, plane *lab.Machine) {
	manifest := strings.Replace(server("hello", "web", 80), "{davit.dev/pool: web}", "{}", 1)
	l.Eventually("the pod exists", func() error {
		_, err := plane.Run(strings.NewReader(manifest), "test -e /var/lib/kubelet/pki/kubelet.crt && kubectl apply --validate=false -f -")
		return err
	})
	address, err := plane.Run(nil, "kubectl get service hello -o 'jsonpath={.spec.clusterIP}'")
	l.Check(err)
	l.Eventually("the pod serves", func() error { _, err := plane.Run(nil, "curl -fsm 1 "+address); return err })
}

// BenchmarkServingPod times one control-plane machine and one worker, from their request to a pod that serves.
func BenchmarkServingPod(b *testing.B) {
	l := lab.Start(b)
	w := newWorld(b, l, "  controlPlane: {count: 1}\n  nodePools: [{name: web}]\n")
	boot := func(own, other int, args string) *lab.Machine {
		address := netip.MustParseAddr(fmt.Sprint("10.77.0.", own))
		m, err := l.Boot(lab.Spec{Name: fmt.Sprint("bare", own), Addresses: []netip.Addr{address}, UserData: fmt.Sprintf(bareScript, own, other, args)})
		l.Check(err)
		return m
	}
	var bare, davit time.Duration
	for b.Loop() {
		start := time.Now()
		plane := boot(221, 222, "init --config /root/init.yaml")
		worker := boot(222, 221, "join 10.77.0.221:6443 --token bareba.barebarebarebare --discovery-token-unsafe-skip-ca-verification")
		untilServing(l, plane)
		bare += time.Since(start)
		plane.Remove()
		worker.Remove()

		start = time.Now()
		w.Expect(0, "apply", "--yes")
		untilServing(l, l.Machine(w.machines("")[0].Node()))
		davit += time.Since(start)
		w.destroy()
	}
	b.ReportMetric(bare.Seconds()/float64(b.N), "bare-s")
	b.ReportMetric(davit.Seconds()/float64(b.N), "davit-s")
	b.ReportMetric(davit.Seconds()/bare.Seconds(), "davit/bare")
}
