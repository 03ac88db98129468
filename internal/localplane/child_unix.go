//go:build unix && !linux

package localplane

import (
	"io"
	"os/exec"
	"strconv"
)

// startTied starts cmd so that it dies with this process. release is called once cmd has ended.
// There is no parent-death signal here, so a shell waits on a pipe, which closes with no line in it when this process dies.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	guard := exec.Command("/bin/sh", "-c", `read -r line || kill -9 "$0"`, strconv.Itoa(cmd.Process.Pid))
	pipe, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, err
	}
	return func() {
		_, _ = io.WriteString(pipe, "\n")
		_ = guard.Wait()
	}, nil
}
