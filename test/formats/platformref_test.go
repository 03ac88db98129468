//go:build slow

package formats_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"davit.dev/davit/internal/dialect/dialecttest"
)

func TestThePlatformRefCorpusLivesAndLeavesNothing(t *testing.T) {
	shared := os.Getenv("DAVIT_SHARED")
	if shared == "" {
		t.Skip("DAVIT_SHARED is not set")
	}
	for _, name := range []string{"cluster-xr.yaml", "v0.5.0-cluster-claim.yaml", "v1.6.0-cluster-claim.yaml", "v1.6.0-xcluster.yaml"} {
		t.Run(name, func(t *testing.T) {
			u, text := newUser(t), dialecttest.Text(t, filepath.Join(shared, "corpus", "platform-ref-aws", name))
			u.lives(text, func() {
				kubeconfig := u.Save("kubeconfig", u.on(text, 0, "kubeconfig").Stdout)
				tool := func(program string, args ...string) string {
					command := exec.CommandContext(t.Context(), program, append(args, "--kubeconfig", kubeconfig)...)
					command.Env = append(append(os.Environ(), u.Davit().Env...), "HOME="+t.TempDir())
					output, err := command.CombinedOutput()
					if err != nil {
						t.Fatalf("%s: %v\n%s", program, err, output)
					}
					return string(output)
				}
				u.Contains(tool("helm", "list", "-A"), "aws-load-balancer-controller", "kube-prometheus-stack")
				if name == "cluster-xr.yaml" {
					u.Contains(tool("flux", "get", "sources", "git"), "flux-system")
					u.Contains(tool("flux", "export", "source", "git", "flux-system"), "url: https://github.com/upbound/platform-ref-aws", "name: refs/heads/main")
				}
			})
		})
	}
}
