package executor

import (
	"slices"

	"github.com/hotline-go/hotline/topology"
)

const (
	// A group is fast if it has this much of the fastest one's speed.
	fastEnough = 0.85

	// So many cores of each kind are timed, in case a busy sibling slows one.
	coresTimed = 3
)

// rate sets the groups' speeds, where kinds of core differ. If one cannot be
// measured, all stay equal.
func (l *layout) rate(speed func(cpu int) float64) {
	best, timed := map[string]float64{}, map[string]int{}
	for _, g := range l.groups {
		best[g.Kind] = 0
	}
	if len(best) < 2 {
		return
	}
	var top float64
	for _, s := range l.sites {
		if s.group < 0 {
			continue
		}
		if kind := l.groups[s.group].Kind; timed[kind] < coresTimed {
			timed[kind]++
			best[kind] = max(best[kind], speed(s.ID))
			top = max(top, best[kind])
		}
	}
	if slices.ContainsFunc(l.groups, func(g Group) bool { return best[g.Kind] == 0 }) {
		return
	}
	for i, g := range l.groups {
		l.groups[i].Speed = best[g.Kind] / top
	}
}

// placeClasses decides which groups run each class. Every class gets some.
func (l *layout) placeClasses(classes []class, place func(Class, []Group) []Group) {
	for _, c := range classes {
		chosen := place(c.name, slices.Clone(l.groups))
		for _, suits := range []func(Group) bool{
			func(g Group) bool { return slices.ContainsFunc(chosen, func(h Group) bool { return h.CPUs == g.CPUs }) },
			func(g Group) bool { return c.cores != AllCores && (g.Speed >= fastEnough) == (c.cores == FastCores) },
			func(Group) bool { return true },
		} {
			if slices.ContainsFunc(l.groups, suits) {
				runs := make([]bool, len(l.groups))
				for i, g := range l.groups {
					runs[i] = suits(g)
				}
				l.runs = append(l.runs, runs)
				break
			}
		}
	}
}

// cpusFor returns the CPUs of the groups that run a class.
func (l *layout) cpusFor(class int) (cpus topology.Set) {
	for i, g := range l.groups {
		if l.runs[class][i] {
			cpus = cpus.Union(g.CPUs)
		}
	}
	return cpus
}

// groupsFor returns, by group, which run a class on a node or on anyNode. The
// node outranks the class, and a node that has no workers left is ignored.
func (l *layout) groupsFor(class, node int) []bool {
	onNode, both := make([]bool, len(l.groups)), make([]bool, len(l.groups))
	for i, g := range l.groups {
		onNode[i] = g.Node == node
		both[i] = onNode[i] && l.runs[class][i]
	}
	switch {
	case slices.Contains(both, true):
		return both
	case slices.Contains(onNode, true):
		return onNode
	}
	return l.runs[class]
}
