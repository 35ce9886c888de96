package executor

import (
	"cmp"
	"slices"

	"github.com/hotline-go/hotline/topology"
)

// A Group is the workers whose CPUs have the same node, last-level cache and
// kind of core.
type Group struct {
	Node    int
	CPUs    topology.Set // those that the executor may use
	Kind    string       // a [topology.Kind]'s name
	Workers int

	// Speed is that of its kind of core, with the fastest group's as 1. It is
	// measured only for pinned workers on several kinds, and is otherwise 1.
	Speed float64
}

// A layout says where the workers go on one reading of the machine. It does not
// change once it is in use.
type layout struct {
	machine  *topology.Topology
	sites    []*site  // the usable CPUs, in the order in which they get workers
	workers  int      // worker i has sites[i%len(sites)]
	parallel bool     // GOMAXPROCS may be above 1, so a submitter can run while a worker polls
	groups   []Group  // those with workers, by lowest CPU
	runs     [][]bool // by class, then group

	shardOf []int   // by CPU: the nearest shard; shard i has worker i's site
	nearest [][]int // by shard: all shards, from itself to the farthest
}

// A site is a usable CPU.
type site struct {
	topology.CPU
	cache int // the last-level cache, as an index into Topology.Caches; -1 if none is shared
	group int // an index into layout.groups; -1 if its group has no worker
}

// A family is what the sites of one group have in common.
type family struct{ node, cache, kind int }

func (s *site) family() family { return family{s.Node, s.cache, s.Kind} }

// newLayout spreads workers over t. It leaves speeds, classes and shards to the
// methods that follow.
func newLayout(t *topology.Topology, c *config, procs int) *layout {
	usable := t.Limits.CPUs
	if chosen := usable.Intersect(c.cpus); !chosen.IsEmpty() {
		usable = chosen
	}
	l := &layout{machine: t, sites: sitesOf(t, usable), workers: c.workers, parallel: procs > 1}
	if l.workers == 0 {
		l.workers = max(min(len(l.sites), t.Limits.Parallelism(), procs), t.NodesOf(usable).Len(), 1)
	}
	cpus, workers := map[family][]int{}, map[family]int{}
	for _, s := range l.sites {
		cpus[s.family()] = append(cpus[s.family()], s.ID)
	}
	for i := range l.workers {
		workers[l.site(i).family()]++
	}
	for f, n := range workers {
		l.groups = append(l.groups, Group{f.node, topology.NewSet(cpus[f]...), t.Kinds[f.kind].Name, n, 1})
	}
	slices.SortFunc(l.groups, func(a, b Group) int { return cmp.Compare(a.CPUs.Min(), b.CPUs.Min()) })
	for _, s := range l.sites {
		s.group = slices.IndexFunc(l.groups, func(g Group) bool { return g.CPUs.Contains(s.ID) })
	}
	return l
}

// site returns the site of the i-th worker or shard.
func (l *layout) site(i int) *site { return l.sites[i%len(l.sites)] }

// sitesOf orders the usable CPUs so that any number of the first are a good
// choice. The nodes take turns. Within one, whole cores come before second
// threads and fast kinds before slow ones, and the caches take turns.
func sitesOf(t *topology.Topology, usable topology.Set) []*site {
	var sites []*site
	for _, cpu := range t.CPUs {
		if usable.Contains(cpu.ID) {
			cpu.Node = max(cpu.Node, 0)
			sites = append(sites, &site{CPU: cpu, cache: sharedCache(t, cpu)})
		}
	}
	thread := ordinals(sites, func(s *site) int { return s.Core })
	inFamily := ordinals(sites, func(s *site) [4]int { return [4]int{s.Node, s.cache, s.Kind, thread[s]} })
	slices.SortStableFunc(sites, func(a, b *site) int {
		return cmp.Or(thread[a]-thread[b], a.Kind-b.Kind, inFamily[a]-inFamily[b])
	})
	inNode := ordinals(sites, func(s *site) int { return s.Node })
	slices.SortStableFunc(sites, func(a, b *site) int { return inNode[a] - inNode[b] })
	return sites
}

// ordinals gives each site the number of earlier ones that have its key.
func ordinals[K comparable](sites []*site, key func(*site) K) map[*site]int {
	seen, ordinal := map[K]int{}, map[*site]int{}
	for _, s := range sites {
		ordinal[s] = seen[key(s)]
		seen[key(s)]++
	}
	return ordinal
}

// sharedCache returns the index of the last cache that cpu shares with another
// core, or -1.
func sharedCache(t *topology.Topology, cpu topology.CPU) int {
	for i, c := range slices.Backward(t.Caches) {
		if c.Type != topology.Instruction && c.CPUs.Contains(cpu.ID) && c.CPUs.Len() > t.Cores[cpu.Core].CPUs.Len() {
			return i
		}
	}
	return -1
}

// How far apart two CPUs are. Between nodes, the firmware's distance is added.
const (
	sameCPU = iota
	sameCore
	sameGroup
	sameCache
	sameNode
	otherNode
)

func (l *layout) distance(a, b *site) int {
	switch {
	case a.ID == b.ID:
		return sameCPU
	case a.Node != b.Node:
		node, _ := l.machine.Node(a.Node)
		return otherNode + node.Distances[b.Node]
	case a.Core == b.Core:
		return sameCore
	case a.cache != b.cache:
		return sameNode
	case a.Kind != b.Kind:
		return sameCache
	}
	return sameGroup
}

// placeShards fills in shardOf and nearest for n shards. Among shards that are
// equally far, each CPU starts at a different one, so that they do not collide.
func (l *layout) placeShards(n int) {
	byDistance := func(i int) []int {
		order, distance := make([]int, n), make([]int, n)
		for shard := range n {
			order[shard], distance[shard] = (i+shard)%n, l.distance(l.site(i), l.site(shard))
		}
		slices.SortStableFunc(order, func(a, b int) int { return distance[a] - distance[b] })
		return order
	}
	for shard := range n {
		l.nearest = append(l.nearest, byDistance(shard))
	}
	l.shardOf = make([]int, l.machine.CPUs[len(l.machine.CPUs)-1].ID+1)
	for cpu := range l.shardOf {
		l.shardOf[cpu] = cpu % n // submitters may run where no worker does
	}
	for i, s := range l.sites {
		l.shardOf[s.ID] = byDistance(i)[0]
	}
}

// cpusOn returns the CPUs of the groups on a node.
func (l *layout) cpusOn(node int) (cpus topology.Set) {
	for _, g := range l.groups {
		if g.Node == node {
			cpus = cpus.Union(g.CPUs)
		}
	}
	return cpus
}
