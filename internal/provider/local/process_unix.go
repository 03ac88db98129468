//go:build unix

package local

import "syscall"

// detached gives a process a session of its own, which Ctrl-C and a closed terminal do not reach.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
