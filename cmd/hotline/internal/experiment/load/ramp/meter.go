package ramp

import (
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
	"github.com/hotline-go/hotline/internal/procfs"
	"github.com/hotline-go/hotline/topology"
)

func usableCPUs() int {
	if t, err := topology.Discover(); err == nil {
		return min(runtime.NumCPU(), t.Limits.Parallelism())
	}
	return runtime.NumCPU()
}

// A meter tells who had the CPUs during a step. Without /proc it knows only the
// generator's own time.
type meter struct {
	proc   *procfs.FS
	pid    int   // the server's, if known
	cpus   []int // where either may run
	shared bool  // some of them are open to both
}

// A reading has zero in each field that could not be read.
type reading struct {
	at           time.Time
	own          time.Duration
	self, server procfs.Process
	machine      procfs.Machine
}

func newMeter(pid int, local bool) *meter {
	m := &meter{pid: pid, shared: local || pid != 0}
	host, err := procfs.Host()
	if err != nil {
		return m
	}
	m.proc = &host
	r := m.read()
	own, servers := proc.CPUs(os.Getpid()), []int(nil)
	if r.server.PID != 0 {
		servers = proc.CPUs(pid)
	}
	m.cpus = slices.Compact(slices.Sorted(slices.Values(slices.Concat(own, servers))))
	if r.server.PID != 0 {
		m.shared = len(m.cpus) < len(own)+len(servers)
	}
	return m
}

func (m *meter) read() reading {
	r := reading{at: time.Now(), own: ownCPU()}
	if m.proc != nil {
		r.self, _ = m.proc.Process(os.Getpid())
		r.machine, _ = m.proc.MachineOn(m.cpus)
		if m.pid != 0 {
			r.server, _ = m.proc.Process(m.pid)
		}
	}
	return r
}

func (m *meter) since(from reading) CPUs {
	to := m.read()
	cpus := func(d time.Duration) float64 { return max(0, d.Seconds()/to.at.Sub(from.at).Seconds()) }
	c := CPUs{Generator: cpus(to.own - from.own)}
	if to.machine.CPUs == 0 || from.machine.CPUs == 0 {
		return c.rounded()
	}
	machine := to.machine.Since(from.machine)
	// The kernel measures idle time exactly, but only samples busy time at its ticks.
	busy := max(0, float64(machine.CPUs)-cpus(machine.Idle+machine.Steal))
	waiting := cpus(delayed(to.self.Since(from.self)))
	// Some kernels charge the interrupts of the load's own traffic to no process.
	c.interrupts = cpus(machine.Interrupts)
	others := busy - c.Generator - c.interrupts
	switch {
	case to.server.PID != 0 && from.server.PID != 0:
		used := to.server.Since(from.server)
		c.Server, waiting = cpus(used.Run), waiting+cpus(delayed(used))
		others -= c.Server
	case m.shared:
		others = 0 // they cannot be told from the server
	}
	if m.shared {
		waiting -= c.Generator // the two wait for each other as well
	}
	ours := busy - max(0, others)
	c.Lost = max(0, min(others, waiting)) + cpus(machine.Steal)*ours/max(busy, 0.01)
	if m.shared {
		c.Shared, c.Busy = machine.CPUs, ours
	}
	return c.rounded()
}

// delayed returns the waiting for a CPU that waking up does not explain.
func delayed(u procfs.Usage) time.Duration {
	const wakeUp = 20 * time.Microsecond
	return u.Wait - time.Duration(u.Timeslices)*wakeUp
}

func (c CPUs) rounded() CPUs {
	for _, x := range []*float64{&c.Server, &c.Generator, &c.Busy, &c.Lost} {
		*x = math.Round(*x*1000) / 1000
	}
	return c
}
