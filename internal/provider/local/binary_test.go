package local

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const worker = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 2
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      nodeSelector: {workload: batch}
      tolerations: [{key: batch, operator: Exists}]
      containers: [{name: app, image: example.com/app}]
`

// run returns a program's standard output, and fails unless it exits with the given code.
func run(t *testing.T, code int, input, program string, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%s: %v, want exit %d\n%s%s", cmd, err, code, &stdout, &stderr)
	}
	if code == 1 {
		return stderr.String()
	}
	return stdout.String()
}

func TestTheBuiltProgramWithRealKubectl(t *testing.T) {
	h, dir := newHarness(t), t.TempDir()
	program, kubeconfig := filepath.Join(dir, "davit"), filepath.Join(dir, "kubeconfig")
	run(t, 0, "", "go", "build", "-o", program, "davit.dev/davit/cmd/davit")
	t.Setenv("KUBECACHEDIR", filepath.Join(dir, "cache"))
	davit := func(code int, args ...string) string {
		t.Helper()
		return run(t, code, "", program, append(args, "-f", example)...)
	}
	kubectl := func(code int, input string, args ...string) string {
		t.Helper()
		return run(t, code, input, "kubectl", append([]string{"--kubeconfig", kubeconfig}, args...)...)
	}
	says := func(output, want string, times int) {
		t.Helper()
		if strings.Count(output, want) < times {
			t.Fatalf("want %q %d times in:\n%s", want, times, output)
		}
	}

	says(davit(2, "plan", "--detailed-exitcode"), "simulated", 1)
	davit(0, "apply", "--yes")
	davit(0, "plan", "--detailed-exitcode")
	says(davit(0, "status"), "simulated", 1)
	check(t, os.WriteFile(kubeconfig, []byte(davit(0, "kubeconfig")), 0o600))
	says(kubectl(0, "", "get", "nodes"), " Ready ", 3)
	kubectl(0, worker, "apply", "-f", "-")
	kubectl(0, "", "rollout", "status", "deployment/worker", "--timeout=2m")
	says(kubectl(0, "", "get", "pods", "-o", "jsonpath={.items[*].spec.nodeName}"), "batch-", 2)

	// With no credentials at all kubectl asks for a password, so it gets a token that means nothing.
	kubectl(0, "", "config", "set-credentials", "stranger", "--token=none")
	says(kubectl(1, "", "--user=stranger", "get", "--raw", "/api/v1/nodes"), "Unauthorized", 1)

	endpoint := h.status().Outputs.Endpoint
	h.crash()
	says(davit(2, "plan", "--detailed-exitcode"), "stopped", 1)
	davit(0, "apply", "--yes")
	says(h.status().Outputs.Endpoint, endpoint, 1)
	kubectl(0, "", "scale", "deployment/worker", "--replicas=3")
	kubectl(0, "", "wait", "deployment/worker", "--for=jsonpath={.status.readyReplicas}=3", "--timeout=2m")

	davit(0, "destroy", "--yes")
	h.expectNothingLeft()
}
