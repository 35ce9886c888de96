package probe

import (
	"cmp"
	"slices"

	"github.com/hotline-go/hotline/topology"
)

// The relations between two CPUs, nearest first.
const (
	sameCore = iota
	sharedL2
	sharedL3
	sameNode
	samePackage
	otherPackage
)

var relationNames = [...]string{"same core", "shared L2", "shared L3", "same node", "same package", "other package"}

// A position is a CPU's package, node, L3, L2 and core. A cache goes by its lowest CPU.
type position [5]int

func positionOf(t *topology.Topology, id int) position {
	cpu, _ := t.CPU(id)
	cache := func(level int) int {
		for _, c := range t.Caches {
			if c.Level == level && c.CPUs.Contains(id) {
				return c.CPUs.Min()
			}
		}
		return -1
	}
	return position{cpu.Package, cpu.Node, cache(3), cache(2), cpu.Core}
}

func positionsOf(t *topology.Topology, cpus []int) map[int]position {
	positions := make(map[int]position, len(cpus))
	for _, cpu := range cpus {
		positions[cpu] = positionOf(t, cpu)
	}
	return positions
}

// relation counts an L3 as shared only within a node: sub-NUMA clusters report
// one L3, but each has its own slices of it.
func (a position) relation(b position) int {
	const pkg, node, l3, l2, core = 0, 1, 2, 3, 4
	shares := func(i int) bool { return a[i] == b[i] && a[i] >= 0 }
	switch {
	case shares(core):
		return sameCore
	case a[pkg] != b[pkg]:
		return otherPackage
	case shares(l2):
		return sharedL2
	case a[node] != b[node]:
		return samePackage
	case shares(l3):
		return sharedL3
	}
	return sameNode
}

// inOrder lists cpus with neighbours next to each other, so that a matrix shows blocks.
func inOrder(t *topology.Topology, cpus topology.Set) []int {
	ids := slices.Collect(cpus.All())
	at := positionsOf(t, ids)
	slices.SortStableFunc(ids, func(a, b int) int {
		pa, pb := at[a], at[b]
		return slices.Compare(pa[:], pb[:])
	})
	return ids
}

// examplePairs returns one pair for each relation that there is, nearest first.
func (p *prober) examplePairs() []Pair {
	at := positionsOf(p.machine, p.cpus)
	var found [len(relationNames)]Pair
	for i, b := range p.cpus[1:] { // in this order, neighbours show every relation
		a := p.cpus[i]
		if r := at[a].relation(at[b]); found[r].Relation == "" {
			found[r] = Pair{[2]int{a, b}, relationNames[r]}
		}
	}
	return slices.DeleteFunc(found[:], func(pair Pair) bool { return pair.Relation == "" })
}

// corePairs is examplePairs without the threads of one core, which share their
// caches and so have no lines to pass. It leaves a note if there are none.
func (p *prober) corePairs(test string) []Pair {
	pairs := slices.DeleteFunc(p.examplePairs(), func(pair Pair) bool { return pair.Relation == relationNames[sameCore] })
	if len(pairs) == 0 {
		p.note("Not measured: %s, which needs two cores.", test)
	}
	return pairs
}

// oneOnEachCore returns the first of p's CPUs on each core.
func (p *prober) oneOnEachCore() []int {
	return slices.CompactFunc(slices.Clone(p.cpus), func(a, b int) bool {
		first, _ := p.machine.CPU(a)
		second, _ := p.machine.CPU(b)
		return first.Core == second.Core
	})
}

// sample returns at most n of p's CPUs, in order: a pair in each relation, and then cores from
// each L3 cache, node and kind of core in turn.
func (p *prober) sample(n int) []int {
	if len(p.cpus) <= n {
		return p.cpus
	}
	chosen := map[int]bool{}
	for _, pair := range p.examplePairs() {
		chosen[pair.CPUs[0]], chosen[pair.CPUs[1]] = true, true
	}
	turn, groupSize := map[int]int{}, map[[4]int]int{}
	cores := p.oneOnEachCore()
	for _, id := range cores {
		at := positionOf(p.machine, id)
		cpu, _ := p.machine.CPU(id)
		group := [4]int{at[0], at[1], at[2], cpu.Kind}
		turn[id] = groupSize[group]
		groupSize[group]++
	}
	slices.SortStableFunc(cores, func(a, b int) int { return cmp.Compare(turn[a], turn[b]) })
	for _, id := range cores {
		if len(chosen) < n {
			chosen[id] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(p.cpus), func(id int) bool { return !chosen[id] })
}
