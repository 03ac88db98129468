package kubeconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// lockWait is far longer than kubectl holds the lock.
const lockWait = 5 * time.Second

// Added is a context that a kubeconfig now has.
type Added struct{ Name, File string }

// Merge adds the entries to the user's kubeconfig, or refreshes them there. Of several files in KUBECONFIG
// it writes to the first that exists, as kubectl does.
func Merge(entries []Entry) (added []Added, err error) {
	paths := slices.DeleteFunc(filepath.SplitList(os.Getenv(clientcmd.RecommendedConfigPathEnvVar)), func(path string) bool { return path == "" })
	if len(paths) == 0 {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("finding your kubeconfig: %w; set KUBECONFIG", err)
		}
		paths = []string{filepath.Join(home, clientcmd.RecommendedHomeDir, clientcmd.RecommendedFileName)}
	}
	path := paths[max(slices.IndexFunc(paths, func(path string) bool { _, err := os.Stat(path); return err == nil }), 0)]
	unlock, err := lock(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, unlock()) }()

	// Names must be free in all of the files, or the new context would hide another.
	all, err := (&clientcmd.ClientConfigLoadingRules{Precedence: paths}).Load()
	if err != nil {
		return nil, fmt.Errorf("%w; repair your kubeconfig, or point KUBECONFIG at another", err)
	}
	fresh := clientcmdapi.NewConfig()
	for _, entry := range entries {
		name, err := add(all, entry)
		if err != nil {
			return nil, err
		}
		fresh.Clusters[name], fresh.AuthInfos[name] = entry.Cluster, entry.User
		// A context that is already there may have been given a namespace since.
		if all.Contexts[name].LocationOfOrigin == "" {
			fresh.Contexts[name] = all.Contexts[name]
		}
		added = append(added, Added{name, path})
	}
	if err := update(path, fresh); err != nil {
		return nil, fmt.Errorf("merging into %s: %w", path, err)
	}
	return added, nil
}

func update(path string, fresh *clientcmdapi.Config) error {
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(before) == 0 && len(fresh.Contexts) == 1 {
		for name := range fresh.Contexts {
			fresh.CurrentContext = name
		}
	}
	after, err := clientcmd.Write(*fresh)
	if err == nil && len(before) > 0 {
		after, err = splice(before, after)
	}
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	return replace(path, after)
}

// lock takes the lock file that kubectl uses.
func lock(path string) (unlock func() error, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	path += ".lock"
	for deadline := time.Now().Add(lockWait); ; time.Sleep(20 * time.Millisecond) {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
		switch {
		case err == nil:
			return func() error { return errors.Join(file.Close(), os.Remove(path)) }, nil
		case !errors.Is(err, fs.ErrExist):
			return nil, err
		case time.Now().After(deadline):
			return nil, fmt.Errorf("another program is editing your kubeconfig; if none is, remove %s", path)
		}
	}
}

// replace writes a file all at once, through a link and with the permissions that it had.
func replace(path string, data []byte) error {
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".davit-*")
	if err != nil {
		return err
	}
	_, err = temporary.Write(data)
	if err = errors.Join(err, temporary.Chmod(mode), temporary.Sync(), temporary.Close()); err == nil {
		err = os.Rename(temporary.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temporary.Name()))
	}
	return nil
}
