// Package harness lets tests run the davit program as a user does.
package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root returns the repository's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Binary returns the path of the program: DAVIT_BIN, or else a build of this checkout.
func Binary(tb testing.TB) string {
	tb.Helper()
	path, err := build()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// All packages build to one path, one at a time. Go does not link a program that is up to date, so only the first pays.
var build = sync.OnceValues(func() (path string, err error) {
	if path := os.Getenv("DAVIT_BIN"); path != "" {
		return filepath.Abs(path)
	}
	path = filepath.Join(Root(), ".tools", "test", "davit")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	// Without the commit in it, a change to other files relinks nothing.
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, "./cmd/davit")
	cmd.Dir, cmd.Env = Root(), startEnv
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building davit: %w\n%s", err, output)
	}
	return path, nil
})

// startEnv is the environment before any test moved HOME, and with it Go's caches.
var startEnv = os.Environ()

// Davit says how to run the program. The zero value runs it in the test's own folder and environment.
type Davit struct {
	// Env holds NAME=VALUE settings over the test's own.
	Env   []string
	Dir   string
	Stdin string
}

// Result is what a run left behind.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return fmt.Sprintf("exit %d\n--- stdout\n%s--- stderr\n%s", r.Code, r.Stdout, r.Stderr)
}

// Command prepares a run, for a test that signals or watches it.
func (d Davit) Command(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	cmd := exec.Command(Binary(tb), args...)
	cmd.Dir, cmd.Env, cmd.Stdin = d.Dir, append(os.Environ(), d.Env...), strings.NewReader(d.Stdin)
	return cmd
}

// Run runs the program to its end, whatever its exit code.
func (d Davit) Run(tb testing.TB, args ...string) Result {
	tb.Helper()
	var stdout, stderr bytes.Buffer
	cmd := d.Command(tb, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		tb.Fatalf("davit %s: %v", strings.Join(args, " "), err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Expect is Run, and fails the test on any other exit code.
func (d Davit) Expect(tb testing.TB, code int, args ...string) Result {
	tb.Helper()
	result := d.Run(tb, args...)
	if result.Code != code {
		tb.Fatalf("davit %s: want exit %d, got %s", strings.Join(args, " "), code, result)
	}
	return result
}
