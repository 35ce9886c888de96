package topology

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
)

// A Topology is a machine at one moment. It covers every online CPU and node,
// including those that Limits rules out.
type Topology struct {
	Model    string    `json:"model,omitempty"` // the processor's name, if the kernel gives one
	CPUs     []CPU     `json:"cpus"`            // by ID
	Cores    []Core    `json:"cores"`           // by lowest CPU
	Packages []Package `json:"packages"`        // by lowest CPU
	Nodes    []Node    `json:"nodes"`           // by ID; a kernel without NUMA has node 0 alone
	Caches   []Cache   `json:"caches"`          // by level, then lowest CPU
	Kinds    []Kind    `json:"kinds"`           // fastest first; one if all cores are alike

	Online       Set `json:"online_cpus"`
	Offline      Set `json:"offline_cpus"`  // present, but switched off
	OfflineNodes Set `json:"offline_nodes"` // provided for by the firmware, but not online

	Limits Limits `json:"limits"` // of the calling process, or of a snapshot's proc/self
}

// A CPU is one hardware thread.
type CPU struct {
	ID      int `json:"id"`
	Core    int `json:"core"`    // an index into Topology.Cores
	Kind    int `json:"kind"`    // an index into Topology.Kinds
	Package int `json:"package"` // a Package.ID
	Node    int `json:"node"`    // a Node.ID, or -1 if no online node claims the CPU
}

// A Core is a physical core. With SMT it has more than one CPU.
type Core struct {
	CPUs Set `json:"cpus"`
}

// A Package is a processor socket.
type Package struct {
	ID   int `json:"id"`
	CPUs Set `json:"cpus"`
}

// A Node is a NUMA node.
type Node struct {
	ID        int   `json:"id"`
	CPUs      Set   `json:"cpus"`
	HasMemory bool  `json:"has_memory"`
	Memory    int64 `json:"memory_bytes"` // 0 if unknown

	// Distances gives the firmware's relative cost of reaching each node, by
	// ID; local memory is 10. It is nil if unknown.
	Distances map[int]int `json:"distances,omitempty"`
}

// A Cache is one processor cache.
type Cache struct {
	Level    int       `json:"level"`
	Type     CacheType `json:"type"`
	Size     int64     `json:"size_bytes"` // 0 if unknown
	LineSize int       `json:"line_bytes"` // 0 if unknown
	CPUs     Set       `json:"cpus"`       // the CPUs that share it
}

// A CacheType says what a cache holds.
type CacheType string

// The types of cache.
const (
	Data        CacheType = "data"
	Instruction CacheType = "instruction"
	Unified     CacheType = "unified"
)

// A Kind is one design of core, such as Intel's P-cores or Arm's LITTLE ones.
type Kind struct {
	// Name is "performance" for the fastest kind, "efficiency" for the slowest
	// and "middle" for any between, or "uniform" if there is only one.
	Name   string `json:"name"`
	CPUs   Set    `json:"cpus"`
	MaxMHz int    `json:"max_mhz"` // of its fastest core; 0 if unknown
}

// Discover reads this machine. On systems other than Linux, its error matches
// [errors.ErrUnsupported].
func Discover() (*Topology, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("reading the topology needs Linux, not %s: %w", runtime.GOOS, errors.ErrUnsupported)
	}
	return Read(Dir("/"))
}

// Read reads the machine whose root directory, holding sys and proc, is fsys.
// Only the list of CPUs is essential: other files that are absent leave their
// fields unknown. A file that is malformed is an error that names it.
func Read(fsys fs.FS) (*Topology, error) {
	r := &reader{fsys: fsys}
	t := &Topology{Online: r.onlineCPUs()}
	if r.err != nil {
		return nil, r.err
	}
	present, _ := r.list(cpuDir + "/present")
	t.Offline = present.Minus(t.Online)
	t.Model = r.model()
	t.Cores = r.cores(t.Online)
	t.Packages = r.packages(t.Online)
	t.Caches = r.caches(t.Online)
	t.Kinds = r.kinds(t.Cores)
	t.Nodes, t.OfflineNodes = r.nodes(t.Online)
	t.Limits = r.limits("self", t.Online)
	if r.err != nil {
		return nil, r.err
	}
	var withMemory []int
	for _, n := range t.Nodes {
		if n.HasMemory {
			withMemory = append(withMemory, n.ID)
		}
	}
	t.Limits.Nodes = t.Limits.Nodes.Intersect(NewSet(withMemory...))
	t.indexCPUs()
	return t, nil
}

// indexCPUs fills t.CPUs from the sets of the parts.
func (t *Topology) indexCPUs() {
	for id := range t.Online.All() {
		t.CPUs = append(t.CPUs, CPU{ID: id, Node: -1})
	}
	each := func(cpus Set, set func(*CPU)) {
		for id := range cpus.All() {
			i, _ := t.findCPU(id)
			set(&t.CPUs[i])
		}
	}
	for i, core := range t.Cores {
		each(core.CPUs, func(c *CPU) { c.Core = i })
	}
	for i, kind := range t.Kinds {
		each(kind.CPUs, func(c *CPU) { c.Kind = i })
	}
	for _, p := range t.Packages {
		each(p.CPUs, func(c *CPU) { c.Package = p.ID })
	}
	for _, n := range t.Nodes {
		each(n.CPUs, func(c *CPU) { c.Node = n.ID })
	}
}

func (t *Topology) findCPU(id int) (int, bool) {
	return slices.BinarySearchFunc(t.CPUs, id, func(c CPU, id int) int { return cmp.Compare(c.ID, id) })
}

// CPU returns the online CPU with the given ID.
func (t *Topology) CPU(id int) (CPU, bool) {
	if i, ok := t.findCPU(id); ok {
		return t.CPUs[i], true
	}
	return CPU{}, false
}

// Node returns the online node with the given ID.
func (t *Topology) Node(id int) (Node, bool) {
	for _, n := range t.Nodes {
		if n.ID == id {
			return n, true
		}
	}
	return Node{}, false
}

// NodeOf returns the ID of a CPU's node, or -1 if it has none or is not online.
func (t *Topology) NodeOf(cpu int) int {
	if c, ok := t.CPU(cpu); ok {
		return c.Node
	}
	return -1
}

// CachesAt returns the data and unified caches of one level.
func (t *Topology) CachesAt(level int) []Cache {
	var caches []Cache
	for _, c := range t.Caches {
		if c.Level == level && c.Type != Instruction {
			caches = append(caches, c)
		}
	}
	return caches
}

// LineSize returns the line size of the first-level data caches in bytes: the
// largest if they differ, and 0 if the kernel does not say.
func (t *Topology) LineSize() int {
	size := 0
	for _, c := range t.CachesAt(1) {
		size = max(size, c.LineSize)
	}
	return size
}
