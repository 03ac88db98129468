//go:build !unix

package localplane

import (
	"errors"
	"os/exec"
)

func startTied(*exec.Cmd) (release func(), err error) {
	return nil, errors.New("a Kubernetes control plane runs only on Linux and macOS; on Windows, use WSL")
}
