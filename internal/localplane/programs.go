package localplane

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/version"
)

const binVariable = "DAVIT_KUBERNETES_BIN"

// Releases are the versions that Programs can fetch, oldest first. The last is the default.
var Releases = []string{"1.32.3", "1.33.4", "1.34.3"}

// Release returns the known release that has the minor version of want and is no older. An empty want is the default.
func Release(want string) (string, error) {
	if want == "" {
		return Releases[len(Releases)-1], nil
	}
	floor, err := version.ParseGeneric(want)
	if err != nil {
		return "", err
	}
	for _, release := range Releases {
		if v := version.MustParseGeneric(release); v.Major() == floor.Major() && v.Minor() == floor.Minor() && v.AtLeast(floor) {
			return release, nil
		}
	}
	return "", fmt.Errorf("no known release fits Kubernetes %s; use one of %s, or set %s to a folder that has it",
		want, strings.Join(Releases, ", "), binVariable)
}

// Resolve returns the exact version of the programs that Programs gives for want, without fetching or writing anything.
// want is a floor: programs in DAVIT_KUBERNETES_BIN may be newer, and older ones are an error.
func Resolve(ctx context.Context, want string) (string, error) {
	dir := os.Getenv(binVariable)
	if dir == "" {
		return Release(want)
	}
	have, err := versionIn(ctx, dir)
	if err != nil {
		return "", fmt.Errorf("%s: %w; point it at a folder with %s, or unset it", binVariable, err, strings.Join(programs, ", "))
	}
	if want == "" {
		return have.String(), nil
	}
	floor, err := version.ParseGeneric(want)
	if err != nil {
		return "", err
	}
	if !have.AtLeast(floor) {
		return "", fmt.Errorf("%s holds Kubernetes %s, but %s is needed; point it at newer programs, or unset it", binVariable, have, want)
	}
	return have.String(), nil
}

// Programs returns a folder of Kubernetes programs of the version that Resolve names. It takes the first of
// DAVIT_KUBERNETES_BIN, the cache under Home, conda-forge when micromamba is on PATH, and the official release.
// progress, which may be nil, is told in a few words what is being fetched and how far that is.
func Programs(ctx context.Context, want string, progress func(string)) (string, error) {
	release, err := Resolve(ctx, want)
	if err != nil {
		return "", err
	}
	if dir := os.Getenv(binVariable); dir != "" {
		return filepath.Abs(dir)
	}
	home, err := Home()
	if err != nil {
		return "", err
	}
	if progress == nil {
		progress = func(string) {}
	}
	fetch := officialRelease{baseURL: releaseURL, os: runtime.GOOS, arch: runtime.GOARCH}.fetch
	if _, err := exec.LookPath("micromamba"); err == nil {
		fetch = fetchFromConda
	}
	return cached(ctx, filepath.Join(home, "cache", "kubernetes"), release, fetch, progress)
}

// fetcher puts the programs of a release into dir/bin. dir exists and is empty.
type fetcher func(ctx context.Context, release, dir string, progress func(string)) error

// cached fetches beside the final folder and renames, so that the folder is either whole or absent.
func cached(ctx context.Context, cache, release string, fetch fetcher, progress func(string)) (string, error) {
	final := filepath.Join(cache, release)
	if complete(final) == nil {
		return final, nil
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(final + ".lock")
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return "", fmt.Errorf("waiting for another download of Kubernetes %s: %w", release, err)
	}
	defer func() { _ = lock.Unlock() }()
	if complete(final) == nil {
		return final, nil
	}

	part := final + ".part"
	defer func() { _ = os.RemoveAll(part) }()
	for _, leftover := range []string{part, final} {
		if err := os.RemoveAll(leftover); err != nil {
			return "", err
		}
	}
	if err := os.Mkdir(part, 0o700); err != nil {
		return "", err
	}
	bin := filepath.Join(part, "bin")
	err := fetch(ctx, release, part, progress)
	if err == nil {
		err = complete(bin)
	}
	if err != nil {
		return "", fmt.Errorf("fetching Kubernetes %s: %w; try again, or set %s to a folder with %s",
			release, err, binVariable, strings.Join(programs, ", "))
	}
	return final, os.Rename(bin, final)
}

// fetchFromConda keeps only the three programs, which need nothing else of the environment.
func fetchFromConda(ctx context.Context, release, dir string, progress func(string)) error {
	progress("installing Kubernetes " + release + " from conda-forge")
	env := filepath.Join(dir, "env")
	out, err := exec.CommandContext(ctx, "micromamba", "create", "--quiet", "--yes",
		"--prefix", env, "--override-channels", "--channel", "conda-forge", "kubernetes-server="+release).CombinedOutput()
	if err != nil {
		return fmt.Errorf("micromamba: %w: %s", err, strings.TrimSpace(string(out)))
	}
	for _, program := range programs {
		from, err := os.Open(filepath.Join(env, "bin", program))
		if err != nil {
			return err
		}
		err = saveProgram(dir, program, from)
		_ = from.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func saveProgram(dir, program string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(dir, "bin", program), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o700)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if _, err := io.Copy(f, content); err != nil {
		return err
	}
	return f.Sync()
}

func complete(dir string) error {
	for _, program := range programs {
		if _, err := os.Stat(filepath.Join(dir, program)); err != nil {
			return fmt.Errorf("%s has no %s", dir, program)
		}
	}
	return nil
}

func versionIn(ctx context.Context, dir string) (*version.Version, error) {
	if err := complete(dir); err != nil {
		return nil, err
	}
	out, err := exec.CommandContext(ctx, pathIn(dir, apiServer), "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("%s --version: %w", apiServer, err)
	}
	return version.ParseGeneric(strings.TrimPrefix(strings.TrimSpace(string(out)), "Kubernetes "))
}
