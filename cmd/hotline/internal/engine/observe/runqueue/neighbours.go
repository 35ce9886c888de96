package runqueue

import (
	"cmp"
	"os"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/procfs"
)

// neighbours returns the busiest processes since a census that may run on the
// target's CPUs. They matter even if the target never waits behind them: the
// kernel may give them CPUs of their own, and crowd its threads onto the rest.
func neighbours(proc procfs.FS, before map[int]procfs.Process, target int, cpus []int) []evidence.Neighbour {
	if before == nil {
		return nil
	}
	var busy []evidence.Neighbour
	for pid, p := range proc.Census() {
		used := p.User + p.System
		if b := before[pid]; b.Started == p.Started {
			used -= b.User + b.System
		}
		if used > 0 && pid != target && pid != os.Getpid() {
			busy = append(busy, evidence.Neighbour{Name: p.Name, PID: pid, CPU: used})
		}
	}
	slices.SortFunc(busy, func(a, b evidence.Neighbour) int { return cmp.Or(cmp.Compare(b.CPU, a.CPU), cmp.Compare(a.PID, b.PID)) })

	var near []evidence.Neighbour
	for _, n := range busy {
		p, _ := proc.Process(n.PID) // one that has just ended has no CPUs
		if slices.ContainsFunc(p.CPUs, func(cpu int) bool { return slices.Contains(cpus, cpu) }) {
			if near = append(near, n); len(near) == maxRivals {
				break
			}
		}
	}
	return near
}
