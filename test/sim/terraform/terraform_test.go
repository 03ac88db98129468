package terraform

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"davit.dev/davit/test/sim"
	"davit.dev/davit/test/sim/core"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTerraformCreatesReplansAndDestroysACluster(t *testing.T) {
	cycle(t, "testdata", nil, "eks:cluster", "eks:nodegroup", "eks:addon", "eks:access-entry", "eks:pod-identity-association", "ec2:natgateway", "ec2:instance")
}

// cycle applies a configuration with further settings, expects the kinds of resource, and then plans and destroys it.
func cycle(t *testing.T, source string, env []string, kinds ...string) {
	program := must(filepath.EvalSymlinks(must(core.FindTool("tofu"))))
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
		t.Fatal(err)
	}
	simulator := must(sim.Start(t.Context(), sim.Options{}))
	t.Cleanup(func() {
		if err := simulator.Close(); err != nil {
			t.Error(err)
		}
	})
	tofu := func(args ...string) {
		t.Helper()
		command := exec.CommandContext(t.Context(), program, append(args, "-no-color", "-input=false")...)
		command.Dir, command.Env = dir, slices.Concat(simulator.Environ(os.Environ()), env, []string{"TF_CLI_CONFIG_FILE=" + os.DevNull})
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("tofu %s: %v\n%s", args[0], err, output)
		}
	}

	tofu("init", "-plugin-dir="+filepath.Join(filepath.Dir(program), "..", "plugins"))
	tofu("apply", "-auto-approve")
	made := must(simulator.Inventory())
	for _, kind := range kinds {
		if !slices.ContainsFunc(made, func(r sim.Resource) bool { return r.Kind == kind }) {
			t.Errorf("no %s among %v", kind, made)
		}
	}
	tofu("plan", "-detailed-exitcode")
	tofu("destroy", "-auto-approve")
	if left := must(simulator.Inventory()); len(left) > 0 {
		t.Errorf("destroy left %v", left)
	}
}
