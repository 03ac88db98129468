//go:build linux && lab

package lab_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"davit.dev/davit/test/lab"
	"davit.dev/davit/test/sim/triton"
)

func TestFailedBootIsReportedWithItsCause(t *testing.T) {
	l := lab.Start(t)
	l.Serve("tcp", lab.Address+":8081", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "damaged") }))
	w := newWorld(t, l, "  controlPlane: {count: 1}\n  preInstallScript: 'echo hunter$((1+1)); exit 7'\n")
	output := w.Expect(1, "apply", "--yes").Stderr
	if w.Contains(output, "running preInstallScript", "status 7"); strings.Contains(output, "hunter2") {
		t.Errorf("the script's output left the machine:\n%s", output)
	}
	w.Cluster.Spec.PreInstallScript, w.Cluster.Spec.Mirrors.Kubernetes = "", "http://"+lab.Address+":8081"
	w.Contains(w.Expect(1, "apply", "--yes").Stderr, "downloading Kubernetes", "does not have the checksum")
	w.destroy()
}

func TestLoneControlPlaneSurvivesARebootAndItsReplacement(t *testing.T) {
	l := lab.Start(t)
	w := newWorld(t, l, "  controlPlane: {count: 1}\n  nodePools: [{name: web}]\n")
	w.Apply()
	w.signIn()
	w.create("{apiVersion: v1, kind: Secret, metadata: {name: word}, data: {word: a2VwdA==}}")

	old := w.machines("")[0]
	w.cloud.ChangeMachine(old.ID, func(m *triton.Machine) { m.State = triton.StateStopped })
	w.Refuses([]string{"apply", "--yes"}, "start the stopped ones")
	w.cloud.ChangeMachine(old.ID, func(m *triton.Machine) { m.State = triton.StateRunning })
	w.shows("a2VwdA==", "get", "secret/word", "-o", "jsonpath={.data.word}")

	w.Cluster.Spec.DNS.Forwarders = []string{lab.Address + ":5353"}
	w.Apply()
	w.members(1)
	w.signIn()
	w.shows("a2VwdA==", "get", "secret/word", "-o", "jsonpath={.data.word}")
	w.shows(lab.Address+":5353", "get", "configmap/coredns", "-n", "kube-system", "-o", "yaml")
	// Only a worker that has found the new machine can start a pod.
	w.create(server("hello", "web", 80))
	w.shows("Running", "get", "pod/hello")
	w.destroy()
}
