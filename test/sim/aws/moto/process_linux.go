package moto

import "syscall"

// In a group of its own moto outlives a Ctrl-C that the client is still handling,
// and the kernel ends it if the simulator is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
