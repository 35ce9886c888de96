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

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/numa"
	"github.com/hotline-go/hotline/topology"
)

const (
	// maxTracked bounds the instructions that are followed, and so the memory.
	maxTracked = 4096
	// unknownDistance is the kernel's own default for a remote node.
	unknownDistance = 20
)

// A Tally counts the accesses of one process, for each instruction, by the node
// that made them and the node that served them. It is not safe for concurrent use.
type Tally struct {
	machine   *topology.Topology
	pageNodes func(addrs []uintptr) ([]int, error)
	err       error
	worked    bool // pageNodes has answered

	sites   map[uint64]*site // by PC
	pending []access
}

type site struct {
	spread  spread
	routes  map[route]int64
	located int64
	lastHit map[int]uint64 // a page, by CPU
}

type route struct{ from, to int }

type access struct {
	site *site
	addr uintptr
	from int
}

// New returns an empty tally for a process on this machine.
func New(machine *topology.Topology, pid int) *Tally {
	return &Tally{
		machine: machine, sites: map[uint64]*site{},
		pageNodes: func(addrs []uintptr) ([]int, error) { return numa.PageNodes(pid, addrs) },
	}
}

// Add counts a sample in which the instruction at pc used addr from a CPU.
func (t *Tally) Add(pc, addr uint64, cpu int) {
	if s, from := t.site(pc), t.machine.NodeOf(cpu); s != nil && from >= 0 {
		t.pending = append(t.pending, access{s, uintptr(addr), from})
	}
}

// AddHit is like Add for a breakpoint's hit. Those come in unbroken runs, so a
// run on one page counts once.
func (t *Tally) AddHit(pc, addr uint64, cpu int) {
	if s := t.site(pc); s != nil && s.lastHit[cpu] != addr/pageSize {
		s.lastHit[cpu] = addr / pageSize
		t.Add(pc, addr, cpu)
	}
}

func (t *Tally) site(pc uint64) *site {
	if t.sites[pc] == nil && len(t.sites) < maxTracked {
		t.sites[pc] = &site{routes: map[route]int64{}, lastHit: map[int]uint64{}}
	}
	return t.sites[pc]
}

// Locate finds the pages of the accesses added since it was last called. Call it
// often: pages move, and go when the process does. A nil Tally does nothing.
func (t *Tally) Locate() {
	if t == nil || len(t.pending) == 0 {
		return
	}
	pending := t.pending
	t.pending = t.pending[:0]
	addrs := make([]uintptr, len(pending))
	for i, a := range pending {
		addrs[i] = a.addr
	}
	nodes, err := t.pageNodes(addrs)
	if err != nil {
		t.err = cmp.Or(t.err, err)
		return
	}
	t.worked = true
	for i, a := range pending {
		if nodes[i] != numa.Absent {
			a.site.routes[route{a.from, nodes[i]}]++
			a.site.located++
			a.site.spread.add(uint64(a.addr))
		}
	}
}

// Placement describes the machine, and leaves Data to the caller. It fails if no
// page could ever be located; a later failure is only the process's exit.
func (t *Tally) Placement() (*evidence.Placement, error) {
	if t.err != nil && !t.worked {
		cure := ""
		if errors.Is(t.err, fs.ErrPermission) {
			cure = ": that takes the right to trace the process and, in a container, a seccomp profile that allows move_pages"
		}
		return nil, fmt.Errorf("the NUMA nodes of its memory could not be read (%w)%s", t.err, cure)
	}
	p := &evidence.Placement{Nodes: len(t.machine.Nodes)}
	for _, c := range t.machine.Caches {
		p.Cache = max(p.Cache, c.Size)
	}
	return p, nil
}

// Footprint estimates how many bytes an instruction ranges over. It is zero for
// one that was located less than twice.
func (t *Tally) Footprint(pc uint64) int64 {
	if s := t.sites[pc]; s != nil {
		return s.spread.bytes()
	}
	return 0
}

// Addresses returns how many of an instruction's addresses its footprint rests on.
func (t *Tally) Addresses(pc uint64) int64 {
	if s := t.sites[pc]; s != nil {
		return min(s.located, maxAddresses)
	}
	return 0
}

// Routes shares out some samples and their time as an instruction's accesses were.
func (t *Tally) Routes(pc uint64, count int64, total time.Duration) (routes []evidence.Route) {
	s := t.sites[pc]
	if s == nil {
		return nil
	}
	for _, r := range slices.SortedFunc(maps.Keys(s.routes), func(a, b route) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to))
	}) {
		from, _ := t.machine.Node(r.from)
		part := float64(s.routes[r]) / float64(s.located)
		routes = append(routes, evidence.Route{
			From: r.from, To: r.to, Distance: cmp.Or(from.Distances[r.to], unknownDistance),
			Count: int64(part * float64(count)), Time: time.Duration(part * float64(total)),
		})
	}
	return routes
}
