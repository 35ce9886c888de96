//go:build unix && !linux

package server

import "syscall"

// attributes give the server a process group.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
