package core

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// FindTool returns the path of a program: from PATH, or else from a .tools/bin folder in or
// above the working directory or this program's own.
func FindTool(name string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	for _, start := range []func() (string, error){os.Getwd, os.Executable} {
		dir, err := start()
		for err == nil {
			if path, err := exec.LookPath(filepath.Join(dir, ".tools", "bin", name)); err == nil {
				return path, nil
			}
			if dir == filepath.Dir(dir) {
				break
			}
			dir = filepath.Dir(dir)
		}
	}
	return "", fmt.Errorf("%s is neither on PATH nor in the project's .tools/bin; run `make tools`", name)
}
