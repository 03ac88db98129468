// Package program tests charts through the davit program, with real helm, kubectl and flux as witnesses.
package program

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/test/harness"
)

// user has a folder with cluster.yaml in it, and a home in which nothing else should appear.
type user struct {
	testing.TB
	harness.Davit
	home string
}

func newUser(tb testing.TB, env ...string) *user {
	program, err := exec.LookPath("kube-apiserver")
	if err != nil {
		tb.Fatalf("%v; run make tools", err)
	}
	u := &user{TB: tb, home: tb.TempDir()}
	u.Dir = tb.TempDir()
	u.Env = append(env, "HOME="+u.home, "XDG_CACHE_HOME=", "XDG_CONFIG_HOME=", "XDG_DATA_HOME=", "KUBECONFIG=",
		"DAVIT_HOME="+filepath.Join(u.Dir, "davit"), "DAVIT_KUBERNETES_BIN="+filepath.Dir(program))
	return u
}

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) write(name, text string) {
	u.Helper()
	path := filepath.Join(u.Dir, name)
	u.check(os.MkdirAll(filepath.Dir(path), 0o755))
	u.check(os.WriteFile(path, []byte(text), 0o600))
}

// davit runs a command on cluster.yaml, and returns all that it printed.
func (u *user) davit(code int, args ...string) string {
	u.Helper()
	result := u.Expect(u.TB, code, append(args, "-f", "cluster.yaml")...)
	return result.Stdout + result.Stderr
}

// apply applies, and expects an empty plan after it.
func (u *user) apply(flags ...string) string {
	u.Helper()
	output := u.davit(0, append([]string{"apply", "--yes"}, flags...)...)
	u.davit(0, "plan", "--detailed-exitcode")
	return output
}

// connect lets tool reach the cluster.
func (u *user) connect() {
	u.write("kubeconfig", u.Expect(u.TB, 0, "kubeconfig", "-f", "cluster.yaml").Stdout)
}

func (u *user) tool(program string, args ...string) string {
	u.Helper()
	cmd := exec.Command(program, args...)
	cmd.Env = append(append(os.Environ(), u.Env...), "HOME="+u.Dir, "KUBECONFIG="+filepath.Join(u.Dir, "kubeconfig"),
		"PATH="+filepath.Dir(harness.Binary(u.TB))+string(filepath.ListSeparator)+os.Getenv("PATH"))
	output, err := cmd.CombinedOutput()
	if err != nil {
		u.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output)
}

func (u *user) contains(text string, parts ...string) {
	u.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			u.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
