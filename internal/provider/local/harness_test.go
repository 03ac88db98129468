package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/fleet"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == ServeCommand {
		if err := Serve(context.Background(), os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

const example = "../../../examples/local.yaml"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func parse(t *testing.T, text string) *v1alpha1.Cluster {
	t.Helper()
	var c v1alpha1.Cluster
	check(t, yaml.UnmarshalStrict([]byte(text), &c))
	return &c
}

// harness drives the example cluster in a home of its own.
type harness struct {
	*testing.T
	*v1alpha1.Cluster
	home   string
	folder *folder
	fleet  *fleet.Fleet
}

func newHarness(t *testing.T) *harness {
	program, err := exec.LookPath("kube-apiserver")
	if err != nil {
		t.Fatalf("%v; run make tools", err)
	}
	h := &harness{T: t, Cluster: parse(t, string(must(os.ReadFile(example)))), home: filepath.Join(t.TempDir(), "my home"), fleet: fleet.New(New())}
	h.folder = folderOf(h.home, mark.Of(h.Cluster))
	t.Setenv("DAVIT_HOME", h.home)
	t.Setenv("DAVIT_KUBERNETES_BIN", filepath.Dir(program))
	t.Cleanup(func() {
		_ = os.Remove(h.folder.file(recordFile))
		h.awaitStop()
	})
	return h
}

func (h *harness) awaitStop() {
	eventually(h.T, "the process ends", func() bool { return !must(locked(h.folder.path)) })
}

func (h *harness) plan(goal provider.Goal) (*fleet.Planned, error) {
	check(h.T, h.fleet.Validate(h.Cluster).Err())
	return h.fleet.Plan(h.Context(), fleet.Input{Cluster: h.Cluster}, fleet.Options{Goal: goal})
}

// expect plans, and fails unless the changes read as given.
func (h *harness) expect(goal provider.Goal, want ...string) *fleet.Planned {
	h.Helper()
	planned, err := h.plan(goal)
	check(h.T, err)
	var got []string
	for _, change := range planned.Changes {
		got = append(got, change.Summary())
	}
	if !slices.Equal(got, want) {
		h.Fatalf("the plan is %q, want %q", got, want)
	}
	return planned
}

// apply expects the changes, applies them, and expects no more.
func (h *harness) apply(goal provider.Goal, want ...string) {
	h.Helper()
	_, err := h.fleet.Apply(h.Context(), h.expect(goal, want...), fleet.ApplyOptions{})
	check(h.T, err)
	h.expect(goal)
}

func (h *harness) status() v1alpha1.Observed {
	return must(h.fleet.Status(h.Context(), fleet.Input{Cluster: h.Cluster}, time.Time{})).Status
}

func (h *harness) client() kubernetes.Interface { return must(access{h.folder}.client(h.Context())) }

// crash kills the process that this test's apply started.
func (h *harness) crash() {
	r := must(h.folder.mustLoad())
	if must(h.folder.state(r)) != running {
		h.Fatal("the cluster is not running")
	}
	pid := must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(h.folder.file(readyFile(r.Version))))))))
	check(h.T, must(os.FindProcess(pid)).Kill())
	h.awaitStop()
}

func (h *harness) expectNothingLeft() {
	h.Helper()
	if left := must(os.ReadDir(h.home)); len(left) > 0 {
		h.Errorf("the home still holds %v", left)
	}
	eventually(h.T, "no process names the folder", func() bool {
		return !strings.Contains(string(must(exec.Command("ps", "-A", "-ww", "-o", "args").Output())), h.folder.path)
	})
}
