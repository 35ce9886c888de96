package placement

import (
	"os"
	"syscall"
)

var forwarded = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}

// ownGroup keeps an instance out of the terminal's process group, where it would
// get each Ctrl-C twice, and ends it if hotline is killed.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}

func signalGroup(p *os.Process, sig os.Signal) {
	_ = syscall.Kill(-p.Pid, sig.(syscall.Signal)) // it may have just ended
}
