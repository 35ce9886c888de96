package server

import "syscall"

// attributes give the server a process group, and end it even if hotline is killed.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
