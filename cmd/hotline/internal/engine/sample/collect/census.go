package collect

import (
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/census"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// maxMoments bounds the looks that are kept one by one.
const maxMoments = 1024

// A looker turns sightings of goroutines into moments.
type looker struct {
	tracker *census.Tracker // nil if goroutines cannot be read
	looks   int
	now     time.Time
	pending []census.Sighting // of a look whose samples have not been added yet

	stacks map[*census.Place]*stack
	places map[*stack]*census.Place
	// latest holds the stacks of the samples since the last look, by goroutine, and
	// typical the last of those that was seen for each goroutine's function.
	latest, typical map[uint64]*stack
	// inC holds the last call into C of each thread, and at zero that of any.
	inC map[int]cCall
}

type cCall struct {
	stack     *stack
	goroutine uint64
}

// A moment is one look.
type moment struct {
	number  int
	groups  []group
	running []runner
}

type group struct {
	wait
	goroutines float64
}

type runner struct {
	id    uint64
	stack *stack
}

// thin halves the moments, evenly, until there are few enough.
func thin(moments []moment) []moment {
	if len(moments) < 2 {
		return moments
	}
	// The numbers that an earlier thinning left are as far apart as the first two.
	stride := max(1, moments[1].number-moments[0].number)
	for {
		moments = slices.DeleteFunc(moments, func(m moment) bool { return m.number%stride != 0 })
		if len(moments) <= maxMoments {
			return moments
		}
		stride *= 2
	}
}

func (c *Collector) newLooker() looker {
	l := looker{
		stacks: map[*census.Place]*stack{}, places: map[*stack]*census.Place{},
		latest: map[uint64]*stack{}, typical: map[uint64]*stack{}, inC: map[int]cCall{},
	}
	if c.runtime != nil {
		l.tracker = census.New(c.runtime, c.Program, c.Info, c.Bias, c.Threads)
	}
	return l
}

// Look notes what the target's goroutines are doing now. The next [Collector.Add]
// should follow at once: its samples say where the running ones are.
func (c *Collector) Look() {
	l := &c.looker
	if l.tracker == nil {
		return
	}
	l.now = time.Now()
	l.pending = l.tracker.Look(l.now)
	if procs := c.runtime.GOMAXPROCS(); procs > 0 {
		c.procs = procs
	} else {
		l.pending, l.now = nil, time.Time{} // it has exited, or not yet begun
	}
	for _, s := range l.pending {
		if s.Thread != 0 && c.hasTrait(s.Place.PCs[0], evidence.CallsC) {
			l.inC[s.Thread] = cCall{c.placeStack(s.Place), s.Addr}
			l.inC[0] = cCall{c.placeStack(s.Place), 0}
		}
	}
}

func (c *Collector) placeStack(p *census.Place) *stack {
	l := &c.looker
	s := l.stacks[p]
	if s == nil {
		s = c.stacks.intern(slices.Clone(p.PCs))
		l.stacks[p], l.places[s] = s, p
	}
	return s
}

func (c *Collector) noteRunning(goroutine uint64, s *stack) {
	if l := &c.looker; l.tracker != nil && !l.now.IsZero() {
		l.tracker.Ran(goroutine, l.now)
		l.latest[goroutine] = s
	}
}

// endLook books the last look.
func (c *Collector) endLook() {
	l, epoch := &c.looker, c.timeline.current
	if l.now.IsZero() {
		return
	}
	m, index := moment{number: l.looks}, map[wait]int{}
	for _, s := range l.pending {
		w := wait{c.stackOf(s), s.Reason}
		if _, ok := index[w]; !ok {
			index[w], m.groups = len(m.groups), append(m.groups, group{wait: w})
		}
		m.groups[index[w]].goroutines += s.Weight
		epoch.waits[w] += s.Weight
		if s.Moved {
			epoch.arrivals[w]++
		}
		switch {
		case !w.stack.own:
		case evidence.IsOnCPU(s.Reason):
			epoch.running, m.running = epoch.running+s.Weight, append(m.running, runner{s.ID, w.stack})
		case s.Reason == evidence.ReasonRunnable:
			epoch.runnable += s.Weight
		}
	}
	epoch.looks, epoch.moments = epoch.looks+1, append(epoch.moments, m)
	l.looks, l.now = l.looks+1, time.Time{}
	clear(l.latest)
}

// stackOf returns the stack of a sighting. That of a running goroutine cannot be
// read, so its latest sample stands in, or else one of its like.
func (c *Collector) stackOf(s census.Sighting) *stack {
	l := &c.looker
	if s.Reason != evidence.ReasonRunning || s.Thread != 0 {
		if s.Place != nil {
			return c.placeStack(s.Place)
		}
	} else if latest := l.latest[s.Addr]; latest != nil {
		l.typical[s.Entry] = latest
		return latest
	} else if typical := l.typical[s.Entry]; typical != nil {
		return typical
	} else if s.Place != nil {
		return c.stacks.intern(slices.DeleteFunc(slices.Clone(s.Place.PCs), func(pc uint64) bool { return !c.stacks.isOwn(pc) }))
	}
	return c.stacks.intern([]uint64{s.Entry})
}
