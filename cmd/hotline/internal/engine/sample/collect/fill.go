package collect

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/naming"
)

// A filler writes a collector's findings into a run.
type filler struct {
	*Collector
	run    *evidence.Run
	window *epoch
	namer  *naming.Namer
	ids    map[*stack]evidence.StackID

	// pathsByEntry keeps the names that parties got, by their call sites.
	pathsByEntry map[uint64]evidence.Path
	locks        map[string]int   // indexes into run.Locks, by name
	wrappers     map[string]int64 // see findWrappers
}

func (c *Collector) newFiller(run *evidence.Run, last time.Duration) *filler {
	return &filler{
		Collector: c, run: run, window: c.timeline.last(last), namer: naming.New(c.Program, c.Info),
		ids: map[*stack]evidence.StackID{}, pathsByEntry: map[uint64]evidence.Path{}, locks: map[string]int{},
	}
}

// Profile returns the CPU profile alone, with its stacks added to run. If last
// is not zero it covers that much of the end of the run.
func (c *Collector) Profile(run *evidence.Run, last time.Duration) evidence.Profile {
	f := c.newFiller(run, last)
	defer f.fillPackages()
	return f.profile()
}

// Fill adds all the evidence to run. If last is not zero, times cover that much
// of the end of the run.
func (c *Collector) Fill(run *evidence.Run, last time.Duration) {
	f := c.newFiller(run, last)
	run.LineSize = c.LineSize
	run.Profile = f.profile()
	run.Census = f.census()
	f.findWrappers()
	f.fillLines()
	f.fillStores()
	if !c.frugal || f.isContended() {
		f.fillLocks()
	}
	if !c.frugal {
		f.fillHeap()
	}
	f.fillPlacement()
	f.fillLimits()
	f.fillPackages()
}

func (f *filler) id(s *stack) evidence.StackID {
	id, ok := f.ids[s]
	if !ok {
		id = f.run.Intern(f.stacks.frames(s))
		f.ids[s] = id
	}
	return id
}

func inOrder[V any](m map[*stack]V) []*stack {
	return slices.SortedFunc(maps.Keys(m), func(a, b *stack) int { return cmp.Compare(a.order, b.order) })
}

// addSample adds to the sample of a stack in samples. Stacks that differ only in
// their instruction have one ID.
func addSample(samples []evidence.Sample, s evidence.Sample) []evidence.Sample {
	i, found := slices.BinarySearchFunc(samples, s, func(a, b evidence.Sample) int { return cmp.Compare(a.Stack, b.Stack) })
	if !found {
		return slices.Insert(samples, i, s)
	}
	samples[i].Count += s.Count
	samples[i].Time += s.Time
	return samples
}

func (f *filler) profile() evidence.Profile {
	w := f.window
	p := evidence.Profile{Wall: w.wall, CPU: w.cpu, Parallel: w.parallel, Goroutines: w.typicalCrowd()}
	for _, s := range inOrder(w.stacks) {
		p.Samples = addSample(p.Samples, w.stacks[s].sample(f.id(s)))
	}
	// A goroutine that a lock starves is busy too, though it is seldom sampled.
	wanting := w.running + w.runnable
	for wait, n := range w.waits {
		if evidence.IsLockReason(wait.reason) {
			wanting += n
		}
	}
	if w.looks > 0 {
		p.Goroutines = max(p.Goroutines, int(math.Round(wanting/float64(w.looks))))
	}
	return p
}

// fillStores records the time spent at stores, which matters only beside a
// shared line.
func (f *filler) fillStores() {
	for _, s := range inOrder(f.window.stacks) {
		if s.atStore > 0 && s.own && len(f.run.Lines) > 0 {
			spent := time.Duration(float64(f.window.stacks[s].time) * float64(s.atStore) / float64(s.spent.time))
			f.run.Stores = addSample(f.run.Stores, evidence.Sample{Stack: f.id(s), Time: spent})
		}
	}
}

// fillLimits tells of the tables that were full.
func (f *filler) fillLimits() {
	for _, limit := range []struct {
		reached bool
		text    string
	}{
		{f.stacks.cut, fmt.Sprintf("the program has more than %d different stacks, so the callers of the later ones are missing", maxStacks)},
		{f.looker.tracker != nil && f.looker.tracker.Full(), "goroutines wait in too many different stacks, so the callers of the later ones are missing"},
		{f.lines.crowded, fmt.Sprintf("more than %d instructions use one cache line, so some of its users are missing", maxParties)},
		{f.lines.unreported, fmt.Sprintf("more than %d cache lines are shared, so the cost of the coolest is estimated from the others", maxReported)},
	} {
		if limit.reached {
			f.run.AddBlindSpot(limit.text)
		}
	}
}

// fillPackages records the names of the packages that the run mentions, where
// their import paths mislead.
func (f *filler) fillPackages() {
	if f.Info == nil {
		return
	}
	note := func(importPath string) { f.run.SetPackageName(importPath, f.Info.Packages[importPath]) }
	for _, frame := range f.run.Frames {
		note(frame.ImportPath())
	}
	for _, lock := range f.run.Locks {
		for _, step := range lock.Path {
			note(step.Package)
		}
	}
	for _, line := range f.run.Lines {
		for _, p := range line.Parties {
			for _, step := range p.Path {
				note(step.Package)
			}
		}
	}
}
