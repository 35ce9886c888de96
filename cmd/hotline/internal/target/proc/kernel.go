package proc

import (
	"fmt"

	"github.com/prometheus/procfs"
)

// Sysctl returns the numbers of a kernel setting, such as "net.core.somaxconn",
// or nil if it cannot be read.
func Sysctl(name string) []int {
	root, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	values, _ := root.SysctlInts(name)
	return values
}

// Setting returns the first number of a kernel setting, or 0 if it cannot be read.
func Setting(name string) int {
	if values := Sysctl(name); len(values) > 0 {
		return values[0]
	}
	return 0
}

const ownerCure = "run hotline as the user who owns it, or with sudo; in a container, add the capability SYS_PTRACE"

// TraceCure says how to get the right to read a process's memory or trace it.
func TraceCure() string {
	switch level := Setting("kernel.yama.ptrace_scope"); level {
	case 1, 2:
		return fmt.Sprintf("kernel.yama.ptrace_scope is %d: use sudo, or run 'sudo sysctl kernel.yama.ptrace_scope=0'", level)
	case 3:
		return "kernel.yama.ptrace_scope is 3, which only a reboot can change"
	}
	return ownerCure
}
