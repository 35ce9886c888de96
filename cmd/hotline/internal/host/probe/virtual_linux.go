package probe

import (
	"slices"

	"github.com/prometheus/procfs"
)

// isVirtual reports whether the processor says that it runs under a hypervisor, as x86 does.
func isVirtual() bool {
	root, err := procfs.NewDefaultFS()
	if err != nil {
		return false
	}
	cpus, _ := root.CPUInfo()
	return len(cpus) > 0 && slices.Contains(cpus[0].Flags, "hypervisor")
}
