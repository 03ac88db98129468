package localplane

import (
	"os/exec"
	"syscall"
)

// startTied starts cmd so that it dies with this process. release is called once cmd has ended.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return func() {}, cmd.Start()
}
