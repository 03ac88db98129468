package local

import (
	"crypto/tls"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/conformance"
)

const base = `
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: dev}
spec:
  provider: local
  nodePools: [{name: general, size: general-large, count: 1}]
`

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Provider{
		Fresh: newHome, Base: base, Pools: pools, NoFaults: true, SafeDefaults: safeDefaults,
		Fixed: conformance.Edit{Name: "network.serviceCIDR", Do: func(s *v1alpha1.ClusterSpec) { s.Network.ServiceCIDR = "172.29.0.0/16" }},
		Moves: []conformance.Event{{Name: "another tool's annotation", Do: func(w *conformance.World) {
			w.Kubectl("annotate", "nodes", "--all", "--overwrite", "example.com/audit=yes")
		}}},
		Drifts: []conformance.Event{{Name: "a deleted node", Do: func(w *conformance.World) {
			w.Kubectl("delete", "nodes", "--selector", v1alpha1.PoolLabel+"=general")
		}}},
		Strangers: func(w *conformance.World) {
			folder := filepath.Join(w.Cloud.(*home).path, "cluster-dev")
			w.Check(os.MkdirAll(folder, 0o700))
			w.Check(os.WriteFile(filepath.Join(folder, "notes.txt"), nil, 0o600))
		},
	})
}

func pools(w *conformance.World) (map[string]conformance.Pool, error) {
	text, err := w.TryKubectl("get", "nodes", "--output", "json")
	if err != nil {
		return nil, err
	}
	var nodes corev1.NodeList
	err = json.Unmarshal([]byte(text), &nodes)
	found := map[string]conformance.Pool{}
	for _, node := range nodes.Items {
		name := node.Labels[v1alpha1.PoolLabel]
		pool := conformance.Pool{Count: found[name].Count, Labels: node.Labels}
		if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			pool.Count++
		}
		found[name] = pool
	}
	return found, err
}

func safeDefaults(w *conformance.World) {
	server, err := url.Parse(regexp.MustCompile(`https://\S+`).FindString(w.Expect(0, "kubeconfig").Stdout))
	if w.Check(err); server.Hostname() != "127.0.0.1" {
		w.Fatalf("the API is served at %s, not on loopback", server)
	}
	// The point is a caller with no credential, so it has no CA either.
	anyone := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	reply, err := anyone.Get(server.JoinPath("api/v1/secrets").String())
	w.Check(err)
	if w.Check(reply.Body.Close()); reply.StatusCode != http.StatusUnauthorized && reply.StatusCode != http.StatusForbidden {
		w.Errorf("a caller with no credential gets %s for Secrets", reply.Status)
	}
	folders, err := filepath.Glob(filepath.Join(w.Cloud.(*home).path, "cluster-dev-*"))
	if w.Check(err); len(folders) != 1 {
		w.Fatalf("the cluster has the folders %v", folders)
	}
	info, err := os.Stat(folders[0])
	if w.Check(err); info.Mode().Perm() != 0o700 {
		w.Errorf("the folder with the cluster's keys has mode %v", info.Mode())
	}
}
