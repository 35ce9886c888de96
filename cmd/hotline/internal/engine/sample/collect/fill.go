package collect

import (
	"cmp"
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
	locks        map[string]int // indexes into run.Locks, by name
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
	f.fillLines()
	f.fillStores()
	f.fillLocks()
	f.fillPlacement()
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

// waits returns the window's waits in a fixed order.
func (f *filler) waits() []wait {
	return slices.SortedFunc(maps.Keys(f.window.waits), func(a, b wait) int {
		return cmp.Or(cmp.Compare(a.stack.order, b.stack.order), cmp.Compare(a.reason, b.reason))
	})
}

func (f *filler) waited(w wait) evidence.Sample {
	n := f.window.waits[w]
	return evidence.Sample{Stack: f.id(w.stack), Count: int64(n), Time: time.Duration(n / float64(f.window.looks) * float64(f.window.wall))}
}

func (f *filler) census() *evidence.Census {
	w := f.window
	if w.looks == 0 {
		return nil
	}
	census := &evidence.Census{Looks: w.looks, Running: w.running / float64(w.looks), Runnable: w.runnable / float64(w.looks)}
	for _, wait := range f.waits() {
		census.Waits = append(census.Waits, evidence.Wait{Sample: f.waited(wait), Reason: wait.reason})
	}
	return census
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
	for _, line := range f.run.Lines {
		for _, p := range line.Parties {
			for _, step := range p.Path {
				note(step.Package)
			}
		}
	}
}
