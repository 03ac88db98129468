//go:build !linux

package moto

import "syscall"

// In a group of its own moto outlives a Ctrl-C that the client is still handling.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
