//go:build linux

package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const cgroupRoot = "/sys/fs/cgroup"

// cgroups is one group's folder in each hierarchy, by the hierarchy's name.
type cgroups map[string]string

// ownCgroups returns this process's groups. Machines go below them, so that the caller's limits hold for them too.
func ownCgroups() (cgroups, error) {
	text, err := os.ReadFile("/proc/self/cgroup")
	own := cgroups{}
	for line := range strings.Lines(string(text)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		name := strings.TrimPrefix(fields[1], "name=")
		if name == "" {
			name = "unified"
		}
		if dir := filepath.Join(cgroupRoot, name, fields[2]); exists(dir) {
			own[name] = dir
		}
	}
	if err == nil && own["cpu"] == "" {
		err = errors.New("the lab needs cgroups v1, with cpu in a hierarchy of its own")
	}
	return own, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (c cgroups) child(name string) (cgroups, error) {
	child := cgroups{}
	var err error
	for hierarchy, dir := range c {
		child[hierarchy] = filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(child[hierarchy], 0o755))
	}
	// A new cpuset takes no process until it has processors and memory.
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		if value, missing := os.ReadFile(filepath.Join(c["cpuset"], file)); missing == nil {
			err = errors.Join(err, os.WriteFile(filepath.Join(child["cpuset"], file), value, 0))
		}
	}
	return child, err
}

func (c cgroups) add(pid int) (err error) {
	for _, dir := range c {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "cgroup.procs"), fmt.Append(nil, pid), 0))
	}
	return err
}

// remove takes a moment after the last process has ended.
func (c cgroups) remove() (err error) {
	for range 100 {
		var dirs []string
		for _, top := range c {
			_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() {
					dirs = append(dirs, path)
				}
				return nil
			})
		}
		err = nil
		for _, dir := range slices.Backward(dirs) {
			err = errors.Join(err, os.Remove(dir))
		}
		if err == nil {
			return nil
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}
