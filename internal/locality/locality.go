// Package locality compares where sampled accesses ran with where their memory
// lay, on a machine with several NUMA nodes.
package locality

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/hotline-go/hotline/internal/evidence"
	"github.com/hotline-go/hotline/numa"
	"github.com/hotline-go/hotline/topology"
)

const (
	// maxTracked bounds the instructions that are followed, and so the memory.
	maxTracked = 8192
	// maxData is how many of them become evidence.
	maxData = 64
	// unknownDistance is the kernel's own default for a remote node.
	unknownDistance = 20
)

// A Tally sums the sampled accesses of one process by instruction. D is what
// its user needs to describe an instruction later. It is not safe for
// concurrent use.
type Tally[D any] struct {
	machine   *topology.Topology
	pageNodes func(addrs []uintptr) ([]int, error)
	err       error

	sites   map[uint64]*site[D] // by PC
	pending []access[D]
	located int // accesses whose page has been found
}

type site[D any] struct {
	pc      uint64
	example D
	time    time.Duration
	routes  map[[2]int]*evidence.Route
	spread  spread
}

type access[D any] struct {
	site *site[D]
	addr uintptr
	from int
	time time.Duration
}

// New returns an empty tally for a process on this machine.
func New[D any](pid int) *Tally[D] {
	machine, err := topology.Discover()
	return &Tally[D]{
		machine: machine, err: err, sites: map[uint64]*site[D]{},
		pageNodes: func(addrs []uintptr) ([]int, error) { return numa.PageNodes(pid, addrs) },
	}
}

// Add counts a sample that stands for some time, in which the instruction at pc
// used addr from a CPU. It calls example the first time that it sees pc.
func (t *Tally[D]) Add(pc, addr uint64, cpu int, weight time.Duration, example func() D) {
	if t.err != nil || len(t.machine.Nodes) < 2 {
		return
	}
	s := t.sites[pc]
	if s == nil {
		if len(t.sites) == maxTracked {
			return
		}
		s = &site[D]{pc: pc, example: example(), routes: map[[2]int]*evidence.Route{}}
		t.sites[pc] = s
	}
	s.spread.add(addr)
	t.pending = append(t.pending, access[D]{s, uintptr(addr), t.machine.NodeOf(cpu), weight})
}

// Locate finds the pages of the accesses added since it was last called. Call it
// often: pages move, and go when the process does.
func (t *Tally[D]) Locate() {
	pending := t.pending
	if t.pending = t.pending[:0]; len(pending) == 0 {
		return
	}
	addrs := make([]uintptr, len(pending))
	for i, a := range pending {
		addrs[i] = a.addr
	}
	nodes, err := t.pageNodes(addrs)
	if err != nil {
		t.err = err
		return
	}
	for i, a := range pending {
		if nodes[i] == numa.Absent || a.from < 0 {
			continue
		}
		route := a.site.routes[[2]int{a.from, nodes[i]}]
		if route == nil {
			from, _ := t.machine.Node(a.from)
			route = &evidence.Route{From: a.from, To: nodes[i], Distance: cmp.Or(from.Distances[nodes[i]], unknownDistance)}
			a.site.routes[[2]int{a.from, nodes[i]}] = route
		}
		route.Count++
		route.Time += a.time
		a.site.time += a.time
		t.located++
	}
}

// Report adds the placement to run, or a blind spot. For each of the costliest
// instructions it calls describe, which fills in Path, Stack and Access.
func (t *Tally[D]) Report(run *evidence.Run, describe func(D) evidence.Data) {
	t.Locate()
	// An error after some success is the process's exit.
	if t.err != nil && t.located == 0 {
		cure := ""
		if errors.Is(t.err, fs.ErrPermission) {
			cure = " (in a container, move_pages needs --cap-add SYS_NICE or a seccomp profile that allows it)"
		}
		run.AddBlindSpot(fmt.Sprintf("The NUMA nodes of its memory could not be read: %v%s.", t.err, cure))
		return
	}
	p := &evidence.Placement{Nodes: len(t.machine.Nodes)}
	if p.Nodes > 1 {
		p.Cache = lastLevelCache(t.machine)
	}
	sites := slices.SortedFunc(maps.Values(t.sites), func(a, b *site[D]) int {
		return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(a.pc, b.pc))
	})
	for _, s := range sites[:min(len(sites), maxData)] {
		if s.time == 0 {
			break
		}
		d := describe(s.example)
		d.Footprint = s.spread.bytes()
		for _, key := range slices.SortedFunc(maps.Keys(s.routes), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
			d.Routes = append(d.Routes, *s.routes[key])
		}
		p.Data = append(p.Data, d)
	}
	run.Placement = p
}

// lastLevelCache returns the size of the largest cache, or zero.
func lastLevelCache(machine *topology.Topology) (size int64) {
	for _, c := range machine.Caches {
		size = max(size, c.Size)
	}
	return size
}
