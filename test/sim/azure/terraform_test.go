//go:build slow

package azure

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"davit.dev/davit/test/sim/core"
)

func TestTerraformCreatesReplansAndDestroysAClusterWithAPool(t *testing.T) {
	program, err := core.FindTool("tofu")
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	dir := t.TempDir()
	if err == nil {
		err = os.CopyFS(dir, os.DirFS("../../../bench/testdata/aks"))
	}
	if err != nil {
		t.Fatal(err)
	}
	cloud := start(t, core.Options{})
	tofu := func(args ...string) {
		t.Helper()
		command := exec.CommandContext(t.Context(), program, append(args, "-no-color", "-input=false")...)
		command.Dir, command.Env = dir, append(cloud.Env(), "TF_CLI_CONFIG_FILE="+os.DevNull, "TF_VAR_clusters=1", "HOME="+dir, "PATH="+os.Getenv("PATH"))
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("tofu %s: %v\n%s", args[0], err, output)
		}
	}

	tofu("init", "-plugin-dir="+filepath.Join(filepath.Dir(program), "..", "plugins"))
	tofu("apply", "-auto-approve")
	if pools := slices.DeleteFunc(cloud.Inventory(), func(r core.Resource) bool { return r.Kind != "azure:agentpools" }); len(pools) != 2 {
		t.Errorf("the cluster has the pools %v, want two", pools)
	}
	tofu("plan", "-detailed-exitcode")
	tofu("destroy", "-auto-approve")
	if left := cloud.Inventory(); len(left) > 0 {
		t.Errorf("destroy left %v", left)
	}
}
