package triton_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/kubeadm"
	"davit.dev/davit/test/conformance"
	"davit.dev/davit/test/sim/core"
	"davit.dev/davit/test/sim/triton"
)

const base = `apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: prod}
spec:
  provider: triton
  region: us-central-1
  tags: {team: payments}
  nodePools:
    - {name: general, size: general-large, count: 2}
`

// cloud is the simulated Triton alone, which starts much faster than all clouds together.
type cloud struct {
	*core.Control
	*triton.Cloud
}

func (c cloud) Inventory() ([]core.Resource, error) { return c.Cloud.Inventory(), nil }

func fresh(tb testing.TB) conformance.Cloud {
	control := core.NewControl(core.Options{})
	started, err := triton.Start(control, triton.Config{})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(started.Close)
	return cloud{control, started}
}

func sim(w *conformance.World) cloud { return w.Cloud.(cloud) }

// machines returns the cluster's own.
func machines(w *conformance.World, keep func(*triton.Machine) bool) []triton.Machine {
	return slices.DeleteFunc(sim(w).Machines(), func(m triton.Machine) bool {
		return m.Tags["davit-cluster"] != w.Cluster.Name || m.Tags["davit-owner"] != w.Cluster.Owner() || !keep(&m)
	})
}

func planes(w *conformance.World) []triton.Machine { return machines(w, (*triton.Machine).IsPlane) }

func workers(w *conformance.World) []triton.Machine {
	return machines(w, func(m *triton.Machine) bool { return m.Pool() != "" })
}

func door(w *conformance.World, method, path, body string) {
	w.Helper()
	if status := sim(w).Door(method, path, body); status >= http.StatusMultipleChoices {
		w.Fatalf("%s %s: status %d", method, path, status)
	}
}

func stop(w *conformance.World, m triton.Machine) {
	door(w, "POST", "/machines/"+m.ID+"?action=stop", "")
}

func pools(w *conformance.World) (map[string]conformance.Pool, error) {
	found := map[string]conformance.Pool{}
	for _, m := range workers(w) {
		pool := found[m.Pool()]
		if node, joined := sim(w).Node(m); joined && m.State == triton.StateRunning {
			pool.Count, pool.Labels = pool.Count+1, node.Labels
		}
		found[m.Pool()] = pool
	}
	return found, nil
}

func TestConformance(t *testing.T) {
	t.Parallel()
	conformance.Run(t, conformance.Provider{
		Fresh: fresh, Base: base, Pools: pools,
		Fixed: conformance.Edit{Name: "serviceCIDR", Do: func(spec *v1alpha1.ClusterSpec) { spec.Network.ServiceCIDR = "192.168.0.0/16" }},
		Edits: []conformance.Edit{
			{Name: "tags", Do: func(spec *v1alpha1.ClusterSpec) {
				conformance.Toggle(&spec.Tags, spec.Tags != nil, map[string]string{"cost": "42"})
			}},
			{Name: "firewall", Do: func(spec *v1alpha1.ClusterSpec) {
				conformance.Toggle(&spec.Triton.FirewallEnabled, spec.Triton.FirewallEnabled != nil, new(false))
			}},
			{Name: "forwarder", Do: func(spec *v1alpha1.ClusterSpec) {
				conformance.Toggle(&spec.DNS.Forwarders, spec.DNS.Forwarders != nil, []string{"192.0.2.53"})
			}},
		},
		Moves: []conformance.Event{{Name: "a tag of another tool", Do: func(w *conformance.World) {
			door(w, "POST", "/machines/"+workers(w)[0].ID+"/tags", `{"backup": true}`)
		}}},
		Drifts: []conformance.Event{
			{Name: "a stopped worker", Do: func(w *conformance.World) { stop(w, workers(w)[0]) }},
			{Name: "a stopped control-plane machine", Do: func(w *conformance.World) { stop(w, planes(w)[0]) }},
			{Name: "a deleted control-plane machine", Do: func(w *conformance.World) { door(w, "DELETE", "/machines/"+planes(w)[0].ID, "") }},
			{Name: "a switched firewall", Do: func(w *conformance.World) {
				sim(w).ChangeMachine(workers(w)[0].ID, func(m *triton.Machine) { m.Firewall = !m.Firewall })
				for _, rule := range sim(w).Rules() {
					door(w, "POST", "/fwrules/"+rule.ID+"/disable", "")
				}
			}},
		},
		Strangers: func(w *conformance.World) {
			door(w, "POST", "/machines", fmt.Sprintf(`{"name": "prod-general-0", "image": %q, "package": %q, "tag.team": "payments"}`, triton.UbuntuImage, triton.SmallPackage))
			door(w, "POST", "/fwrules", `{"rule": "FROM any TO tag team = payments ALLOW tcp PORT 6443", "description": "prod api"}`)
			door(w, "POST", "/fabrics/default/vlans", `{"vlan_id": 2, "name": "prod"}`)
		},
		SafeDefaults: safeDefaults,
	})
}

func safeDefaults(w *conformance.World) {
	for _, m := range append(planes(w), workers(w)...) {
		if !m.Firewall || !m.IsPlane() && len(m.NICs) != 1 {
			w.Errorf("%s has firewall %t and interfaces %v", m.Name, m.Firewall, m.NICs)
		}
	}
	for _, rule := range sim(w).Rules() {
		open := slices.ContainsFunc(rule.From, func(from triton.Target) bool { return from.Range.IsValid() })
		if open && !slices.Equal(rule.Ports, [][2]int{{kubeadm.APIPort, kubeadm.APIPort}}) {
			w.Errorf("this rule opens more than the API: %s", rule.Text)
		}
	}
	if text := w.Expect(0, "kubeconfig").Stdout; strings.Contains(text, "client-key") || !strings.Contains(text, "exec:") {
		w.Errorf("the kubeconfig holds a credential:\n%s", text)
	}
}
