package diagnose

import (
	"cmp"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// What a line of code does to the collector.
const (
	verbAllocate = "allocate"
	verbCollect  = "collect"
	verbStop     = "stop the world"
)

// bookGC books allocation to the functions that allocate. They start the
// collections too, so the collector's own time is shared out among them.
func (a *analysis) bookGC() {
	var background []evidence.StackID
	for i := range a.stacks {
		id, st := evidence.StackID(i), &a.stacks[i]
		switch {
		case !isGC(st.activity) || st.cpus+st.base == 0:
		case st.user == nil || st.user.importPath == "testing" || st.activity == evidence.Marking || st.cpus == 0:
			background = append(background, id)
		default:
			s := a.gcSite(id)
			a.allocators.add(s, st.cpus*st.left)
			a.bookCall(s, id, a.gcVerb(id))
		}
	}
	a.addForcers()
	if a.samples == 0 {
		a.bookTracedGC()
	}
	a.bookShared(background, &a.allocators, a.remainder(GC))
	// A large heap is collected so seldom that a run on one CPU may see no collection
	// at all. Marking it is the same work on any number of CPUs.
	if a.run.Heap != nil && liveBytes(a.run.Heap.Live) >= largeHeap {
		for s := range a.allocators.each {
			s.base = max(s.base, s.busy-s.activities[evidence.Stopping])
		}
	}
	// Collections that are forced come as often on any number of CPUs, and take them all.
	for s := range a.allocators.each {
		if callers := s.rankedCallers(); a.speedup == 0 && len(callers) > 0 && callers[0].verb == verbCollect {
			s.base = 0
		}
	}
}

func (a *analysis) gcSite(id evidence.StackID) *site {
	s := a.site(GC, a.stacks[id].user.Function)
	s.describe = func(f *Finding) { a.describeGC(f, s) }
	return s
}

func (a *analysis) gcVerb(id evidence.StackID) string {
	switch st := &a.stacks[id]; {
	case st.has(evidence.ForcesGC):
		return verbCollect
	case st.has(evidence.StopsWorld):
		return verbStop
	}
	return verbAllocate
}

// addForcers gives the callers of runtime.GC their part of the collections. They
// sleep through each, so the part is the time that they wait over the time that any runs.
func (a *analysis) addForcers() {
	var marking float64
	for i := range a.stacks {
		if a.stacks[i].activity == evidence.Marking {
			marking += a.stacks[i].cpus
		}
	}
	for _, w := range a.waits {
		if st := &a.stacks[w.Stack]; st.has(evidence.ForcesGC) && st.activity != evidence.Harness && st.user != nil {
			s := a.gcSite(w.Stack)
			s.addCaller(st.user, w.Stack, verbCollect, w.mean, 0)
			a.allocators.add(s, min(w.mean, marking))
		}
	}
}

func (a *analysis) describeGC(f *Finding, s *site) {
	f.Seen.Activities = s.activities
	f.Seen.Rarer = ratio(s.cpus()-s.activities[evidence.Allocating]-s.activities[evidence.Refilling]-s.activities[evidence.Sweeping], s.cpus())
	callers := s.rankedCallers()
	if len(callers) == 0 {
		return
	}
	own := map[evidence.StackID]float64{}
	for id, part := range s.stacks {
		if st := &a.stacks[id]; st.user != nil && st.user.Function == callers[0].frame.Function {
			own[id] = part * st.cpus
		}
	}
	path := a.dominantPath(own, func(f *frame) bool { return f.Function == callers[0].frame.Function })
	if path = slices.DeleteFunc(path, func(s step) bool { return evidence.IsHidden(s.frame.importPath) }); len(path) > 0 {
		f.Seen.Call = a.name(path[len(path)-1].frame)
	}
	f.Seen.Made, f.Cure = a.madeAt(own), AllocateLess

	switch heap := cmp.Or(a.run.Heap, new(evidence.HeapUse)); {
	case callers[0].verb == verbCollect:
		f.Cure = DropForcedGC
	case callers[0].verb == verbStop:
		f.Cure = StopLess
	case a.missesPool(callers[0].frame):
		f.Cure = KeepPool
	case s.activities[evidence.Marking]+s.activities[evidence.Assisting] > mostly*s.busy && liveBytes(heap.Live) >= largeHeap:
		f.Cure, f.Seen.Live = FewerPointers, heap.Live
	}
}

// missesPool reports whether a function was seen to make an object in its own call of
// sync.Pool.Get. That is over so quickly that a pool which works is never caught at
// it, while what a fresh object allocates when it is first used may cost far more.
func (a *analysis) missesPool(user *frame) bool {
	misses := func(id evidence.StackID) bool {
		if !a.stacks[id].has(evidence.GetsFromPool) {
			return false
		}
		making, named, inGet := isGC(a.stacks[id].activity), false, true
		for f := range a.framesOf(id) {
			named = named || f.Function == user.Function
			if !inGet && (f.own || f.dependency) {
				break
			}
			making, inGet = making || inGet && !f.primitive, inGet && f.trait != evidence.GetsFromPool
		}
		return making && named
	}
	for i := range a.stacks {
		if a.stacks[i].cpus+a.stacks[i].base > 0 && misses(evidence.StackID(i)) {
			return true
		}
	}
	return slices.ContainsFunc(a.waits, func(w wait) bool { return misses(w.Stack) })
}

// madeAt returns what the line with most of some stacks' weight allocates, or nil.
func (a *analysis) madeAt(weights map[evidence.StackID]float64) *evidence.Made {
	if a.run.Heap == nil {
		return nil
	}
	for i, made := range a.run.Heap.Made {
		var here float64
		for _, id := range ranked(weights) {
			if a.stacks[id].site.position() == a.stacks[made.Stack].site.position() {
				here += weights[id]
			}
		}
		if here > mostly*sum(weights) {
			return &a.run.Heap.Made[i]
		}
	}
	return nil
}

func liveBytes(live []evidence.Live) (total int64) {
	for _, l := range live {
		total += l.Bytes
	}
	return total
}
