//go:build !unix

package server

import (
	"os"
	"syscall"
)

func attributes() *syscall.SysProcAttr { return nil }

func end(p *os.Process) {
	_ = p.Kill() // it fails if the process has gone
}
