package exectrace

import (
	"time"

	"golang.org/x/exp/trace"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A state follows a trace, event by event.
type state struct {
	lastRound bool
	stacks    stackTable

	// now is the time so far, without that in which a benchmark's timer was stopped.
	now    time.Duration
	last   trace.Time
	paused bool

	procs      int
	ps         map[trace.ProcID]*proc
	goroutines map[trace.GoID]*goroutine
	running    [roles]int  // goroutines on a P
	inSyscall  int         // Ps held by a goroutine in a system call
	waiting    [queues]int // goroutines off a P
	// idleEach is the idle time blamed so far on a goroutine that had stood in
	// the queue from the start. Differences of it give each wait's own part,
	// with no work for each goroutine at each event.
	idleEach [queues]float64

	collector collector
	tally
}

// A tally holds the sums that a new round of a benchmark starts afresh.
type tally struct {
	start             time.Duration
	system            time.Duration
	own, parallel     time.Duration
	queued, preempted histogram
	parks             map[site]*park
	gc                gcTally
}

// A role is what a goroutine runs for.
type role int

const (
	program    role = iota
	marker          // a dedicated or fractional GC worker
	idleMarker      // a GC worker on a P that has nothing else to do
	system          // the runtime's other goroutines
	roles
)

// A queue is a set of goroutines that could use an idle P if they were let.
// Idle Ps are blamed on the queues in this order.
type queue int

const (
	noQueue queue = iota
	gcQueue
	runQueue
	lockQueue
	sendQueue
	receiveQueue
	queues
)

func newState(lastRound bool) *state {
	s := &state{lastRound: lastRound, ps: map[trace.ProcID]*proc{}, goroutines: map[trace.GoID]*goroutine{}}
	s.restart()
	return s
}

// restart forgets the sums so far.
func (s *state) restart() {
	old := s.parks
	s.tally = tally{start: s.now, parks: map[site]*park{}, gc: gcTally{payers: map[*stack]*payment{}}}
	for _, g := range s.goroutines {
		g.since, g.idleMark = s.now, s.idleEach[g.queue]
		if g.park != nil && old[g.park.site] != nil {
			g.park = s.parkAt(g.park.site)
		}
	}
}

func (s *state) handle(ev *trace.Event) {
	if ev.Kind() == trace.EventSync {
		s.stacks.nextGeneration()
		return
	}
	s.advance(ev.Time())
	switch ev.Kind() {
	case trace.EventStateTransition:
		t := ev.StateTransition()
		switch t.Resource.Kind {
		case trace.ResourceGoroutine:
			s.goTransition(ev, &t)
		case trace.ResourceProc:
			s.procTransition(ev, &t)
		}
	case trace.EventLabel:
		s.label(ev.Label())
	case trace.EventMetric:
		s.metric(ev.Metric())
	case trace.EventRangeBegin, trace.EventRangeActive:
		s.beginRange(ev)
	case trace.EventRangeEnd:
		s.endRange(ev)
	}
}

// advance accounts for every P's time up to t.
func (s *state) advance(t trace.Time) {
	dt := t.Sub(s.last)
	s.last = t
	if s.paused || s.procs == 0 || dt <= 0 {
		return
	}
	s.now += dt
	s.own += dt * time.Duration(s.running[program])
	s.system += dt * time.Duration(s.running[system])
	if s.running[program] >= 2 {
		s.parallel += dt
	}
	s.gc.workers += dt * time.Duration(s.running[marker])
	if s.collector.marking {
		s.gc.marking += dt
	}

	idle := max(0, s.procs-s.inSyscall-s.running[program]-s.running[marker]-s.running[system])
	if s.collector.stop != nil {
		if s.collector.stop.counts {
			s.gc.idle += dt * time.Duration(idle)
		}
		return
	}
	for q := gcQueue; q < queues && idle > 0; q++ {
		if n := min(idle, s.waiting[q]); n > 0 {
			s.idleEach[q] += float64(dt) * float64(n) / float64(s.waiting[q])
			idle -= n
		}
	}
}

// count adds one to n, unless a benchmark's timer is stopped.
func (s *state) count(n *int64) {
	if !s.paused {
		*n++
	}
}

// followTimer watches for a benchmark's timer. The testing package reads the
// memory statistics at each start, reset and stop, and that stops the world.
func (s *state) followTimer(st *stack) {
	switch st.timer {
	case evidence.StopsTimer:
		s.paused = true
	case evidence.StartsTimer:
		s.paused = false
	case evidence.ResetsTimer:
		s.paused = false
		if s.lastRound {
			s.restart()
		}
	}
}
