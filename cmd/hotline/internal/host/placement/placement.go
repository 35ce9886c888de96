// Package placement turns a request such as "on node 1" or "one instance per node" into CPUs,
// memory policies and a GOMAXPROCS, and starts programs with them.
package placement

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/host/machine"
	"github.com/hotline-go/hotline/numa"
	"github.com/hotline-go/hotline/topology"
)

// A Policy says how strictly memory keeps to its nodes.
type Policy string

// The policies. See [numa.Bind], [numa.Prefer] and [numa.Interleave].
const (
	Bind       Policy = "bind"
	Prefer     Policy = "prefer"
	Interleave Policy = "interleave"
)

// A Request says where a program should run. An empty set is "not given".
type Request struct {
	Nodes  topology.Set // whose CPUs to use; by default those of CPUs, or all
	CPUs   topology.Set // by default all that the process may use on Nodes
	Memory topology.Set // nodes; by default those of the CPUs
	Policy Policy
	Each   bool // one instance on each node, in place of one on them all
}

// An Instance is the place of one process.
type Instance struct {
	Nodes  topology.Set `json:"nodes"` // of its CPUs
	CPUs   topology.Set `json:"cpus"`
	Policy Policy       `json:"policy"`
	Memory topology.Set `json:"memory_nodes"`
	Procs  int          `json:"gomaxprocs"`
}

func (in Instance) String() string {
	verb := map[Policy]string{Bind: "bound to", Prefer: "preferring", Interleave: "interleaved over"}[in.Policy]
	return fmt.Sprintf("%s, memory %s %s, GOMAXPROCS=%d", machine.List("CPU", in.CPUs), verb, machine.List("node", in.Memory), in.Procs)
}

func (in Instance) memoryPolicy() numa.Policy {
	nodes := slices.Collect(in.Memory.All())
	switch in.Policy {
	case Prefer:
		return numa.Prefer(nodes[0])
	case Interleave:
		return numa.Interleave(nodes...)
	}
	return numa.Bind(nodes...)
}

// Resolve checks r against the machine and returns its instances. They share
// the process's quota in proportion to their CPUs.
func Resolve(t *topology.Topology, r Request) ([]Instance, error) {
	if !slices.Contains([]Policy{Bind, Prefer, Interleave}, r.Policy) {
		return nil, fmt.Errorf("unknown policy %q; choose bind, prefer or interleave", r.Policy)
	}
	cpus, err := r.cpus(t)
	if err != nil {
		return nil, err
	}
	shares := []topology.Set{cpus}
	if r.Each {
		shares = nil
		for id := range t.NodesOf(cpus).All() {
			node, _ := t.Node(id)
			shares = append(shares, node.CPUs.Intersect(cpus))
		}
	}
	if len(shares) == 0 {
		return nil, fmt.Errorf("no online node holds %s", machine.List("CPU", cpus))
	}
	instances := make([]Instance, len(shares))
	for i, own := range shares {
		in := Instance{Nodes: t.NodesOf(own), CPUs: own, Policy: r.Policy}
		in.Procs = topology.Limits{CPUs: own, Quota: t.Limits.Quota * float64(own.Len()) / float64(cpus.Len())}.Parallelism()
		if in.Memory, err = r.memory(t, in.Nodes); err != nil {
			return nil, err
		}
		if in.Policy == Prefer && in.Memory.Len() > 1 {
			return nil, fmt.Errorf("prefer takes one node, not %v; name it with -node or -mem", in.Memory)
		}
		instances[i] = in
	}
	return instances, nil
}

func (r Request) cpus(t *topology.Topology) (topology.Set, error) {
	var onNodes topology.Set
	for node := range r.Nodes.All() {
		cpus, err := t.UsableCPUs(node)
		if err != nil {
			return topology.Set{}, err
		}
		onNodes = onNodes.Union(cpus)
	}
	cpus := cmp.Or(r.CPUs, onNodes, t.Limits.CPUs)
	if err := t.CheckCPUs(cpus); err != nil {
		return topology.Set{}, err
	}
	if stray := cpus.Minus(onNodes); !r.Nodes.IsEmpty() && !stray.IsEmpty() {
		return topology.Set{}, fmt.Errorf("CPU %d is not on %s; choose from %v", stray.Min(), machine.List("node", r.Nodes), onNodes)
	}
	return cpus, nil
}

// memory chooses the memory nodes of an instance whose CPUs are on nodes.
func (r Request) memory(t *topology.Topology, nodes topology.Set) (topology.Set, error) {
	if !r.Memory.IsEmpty() {
		return r.Memory, t.CheckMemory(r.Memory)
	}
	if !r.Nodes.IsEmpty() {
		// The user named the node, so do not silently use another.
		if err := t.CheckMemory(nodes); err != nil {
			return nodes, fmt.Errorf("%w with -mem", err)
		}
		return nodes, nil
	}
	if nodes.IsEmpty() {
		return t.Limits.Nodes, t.CheckMemory(t.Limits.Nodes)
	}
	var memory topology.Set
	for node := range nodes.All() {
		near := MemoryByDistance(t, node)
		if len(near) == 0 {
			return memory, errors.New("no node has memory that this process may use")
		}
		memory = memory.Union(topology.NewSet(near[0]))
	}
	return memory, nil
}

// MemoryByDistance returns the nodes whose memory the process may use, the
// nearest to node first.
func MemoryByDistance(t *topology.Topology, node int) []int {
	from, _ := t.Node(node)
	distance := func(to int) int {
		if to == node {
			return 0
		}
		return cmp.Or(from.Distances[to], math.MaxInt)
	}
	return slices.SortedStableFunc(t.Limits.Nodes.All(), func(a, b int) int { return cmp.Compare(distance(a), distance(b)) })
}
