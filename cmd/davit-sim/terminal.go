package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// inForeground reports whether this process's group is the one that its terminal signals.
func inForeground() bool {
	foreground, err := unix.IoctlGetInt(int(os.Stdin.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp()
}
