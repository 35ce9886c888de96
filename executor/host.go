package executor

import (
	"io/fs"
	"runtime"
	"time"

	"github.com/hotline-go/hotline/internal/corespeed"
	"github.com/hotline-go/hotline/internal/tune/ceiling"
	"github.com/hotline-go/hotline/numa"
	"github.com/hotline-go/hotline/topology"
)

// A host is all that an executor asks of the machine. Tests make one up.
type host struct {
	discover func() (*topology.Topology, error)
	root     fs.FS         // for the limits, which are cheaper to read than all of it
	interval time.Duration // between looks at the limits
	procs    func() int
	runOn    func(cpus topology.Set, f func()) error
	current  func() (cpu, node int)
	cheapCPU bool                  // current is fast enough to call for every task
	speed    func(cpu int) float64 // in any unit; 0 if it could not be measured
}

func thisHost() host {
	return host{
		discover: topology.Discover,
		root:     topology.Dir("/"),
		interval: time.Second,
		procs:    ceiling.Procs,
		runOn:    numa.RunOnCPUs,
		current:  numa.Current,
		cheapCPU: runtime.GOARCH == "amd64",
		speed: func(cpu int) (speed float64) {
			_ = numa.RunOnCPUs(topology.NewSet(cpu), func() { speed = corespeed.Best() })
			return speed
		},
	}
}

// tryOn calls f confined to cpus, or reports false if the kernel refuses them.
func (h *host) tryOn(cpus topology.Set, f func()) (ran bool) {
	_ = h.runOn(cpus, func() { // an error may also come after f
		ran = true
		f()
	})
	return ran
}

// flatMachine stands in for a topology that cannot be read.
func flatMachine() *topology.Topology {
	t := &topology.Topology{Kinds: []topology.Kind{{Name: "uniform"}}}
	ids := make([]int, runtime.NumCPU())
	for id := range ids {
		ids[id] = id
		t.CPUs = append(t.CPUs, topology.CPU{ID: id, Core: id})
	}
	t.Online = topology.NewSet(ids...)
	t.Limits.CPUs = t.Online
	t.Nodes = []topology.Node{{CPUs: t.Online}}
	return t
}
