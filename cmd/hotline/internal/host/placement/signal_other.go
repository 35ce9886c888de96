//go:build !linux

package placement

import (
	"os"
	"syscall"
)

var forwarded = []os.Signal{os.Interrupt}

func ownGroup() *syscall.SysProcAttr { return nil }

func signalGroup(p *os.Process, sig os.Signal) { _ = p.Signal(sig) }
