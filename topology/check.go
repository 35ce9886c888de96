package topology

import (
	"errors"
	"fmt"
)

// CheckCPUs returns nil if the process may run on all of cpus. Otherwise the
// error names the first CPU that it may not, and why.
func (t *Topology) CheckCPUs(cpus Set) error {
	if cpus.IsEmpty() {
		return fmt.Errorf("no CPUs given; choose from %v", t.Limits.CPUs)
	}
	cpu := cpus.Minus(t.Limits.CPUs).Min()
	var reason string
	switch {
	case cpu < 0:
		return nil
	case t.Offline.Contains(cpu):
		reason = "is offline"
	case !t.Online.Contains(cpu):
		reason = "does not exist"
	case !t.Limits.Cpuset.Contains(cpu):
		reason = "is outside this process's cpuset"
	default:
		reason = "is outside this process's affinity"
	}
	return fmt.Errorf("CPU %d %s; choose from %v", cpu, reason, t.Limits.CPUs)
}

// CheckMemory returns nil if the process may take memory from all of nodes.
// Otherwise the error names the first node that it may not, and why.
func (t *Topology) CheckMemory(nodes Set) error {
	if nodes.IsEmpty() {
		return fmt.Errorf("no nodes given; choose from %v", t.Limits.Nodes)
	}
	id := nodes.Minus(t.Limits.Nodes).Min()
	if id < 0 {
		return nil
	}
	n, err := t.onlineNode(id)
	switch {
	case err != nil:
	case !n.HasMemory:
		err = fmt.Errorf("node %d has no memory", id)
	default:
		err = fmt.Errorf("node %d is outside this process's cpuset", id)
	}
	return fmt.Errorf("%w; choose from %v", err, t.Limits.Nodes)
}

// UsableCPUs returns the CPUs of a node on which the process may run. If there
// are none, the error says why.
func (t *Topology) UsableCPUs(node int) (Set, error) {
	n, err := t.onlineNode(node)
	cpus := n.CPUs.Intersect(t.Limits.CPUs)
	switch {
	case !cpus.IsEmpty():
		return cpus, nil
	case err != nil:
	case n.CPUs.IsEmpty():
		err = fmt.Errorf("node %d has no online CPUs", node)
	case n.CPUs.Intersect(t.Limits.Cpuset).IsEmpty():
		err = fmt.Errorf("node %d's CPUs (%v) are outside this process's cpuset", node, n.CPUs)
	default:
		err = fmt.Errorf("node %d's CPUs (%v) are outside this process's affinity", node, n.CPUs)
	}
	usable := t.NodesOf(t.Limits.CPUs)
	if usable.IsEmpty() {
		return Set{}, errors.Join(err, errors.New("no online node has a CPU that this process may use"))
	}
	return Set{}, fmt.Errorf("%w; choose from %v", err, usable)
}

// NodesOf returns the nodes that hold any of cpus.
func (t *Topology) NodesOf(cpus Set) Set {
	var b bitmap
	for _, n := range t.Nodes {
		if !n.CPUs.Intersect(cpus).IsEmpty() {
			b.add(n.ID)
		}
	}
	return b.set()
}

func (t *Topology) onlineNode(id int) (Node, error) {
	if n, ok := t.Node(id); ok {
		return n, nil
	}
	if t.OfflineNodes.Contains(id) {
		return Node{}, fmt.Errorf("node %d is offline", id)
	}
	return Node{}, fmt.Errorf("node %d does not exist", id)
}
