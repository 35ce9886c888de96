package exectrace

import (
	"strings"
	"time"

	"golang.org/x/exp/trace"
)

// A collector is the state of the garbage collector.
type collector struct {
	marking  bool
	stop     *stop         // the stop of the world under way
	lastStop time.Duration // when the latest stop ended
	heap     int64
	marked   bool // a cycle has ended and its goal has yet to come
}

type stop struct {
	since     time.Duration
	counts    bool // it is the collector's or the program's, not the tracer's or a benchmark timer's
	endsCycle bool
	stopped   bool // every other goroutine has been preempted
}

type gcTally struct {
	cycles                                    int64
	marking, workers, assists, sweeping, idle time.Duration
	stops, stopping                           histogram
	allocated                                 int64
	goals, liveSum, goalSum                   float64
	payers                                    map[*stack]*payment
}

// A duty is an assist or a sweep under way.
type duty struct {
	stack        *stack
	since, spent time.Duration
}

type payment struct {
	count int64
	time  time.Duration
}

const (
	markRange   = "GC concurrent mark phase"
	assistRange = "GC mark assist"
	sweepRange  = "GC incremental sweep"
	stopRange   = "stop-the-world ("
)

func (s *state) beginRange(ev *trace.Event) {
	r, begins := ev.Range(), ev.Kind() == trace.EventRangeBegin
	st := s.stacks.get(ev.Stack())
	switch {
	case r.Name == markRange:
		s.collector.marking = true
		if begins {
			s.count(&s.gc.cycles)
			s.pay(st, 0)
		}
	case !begins:
	case r.Name == assistRange:
		if g := s.goroutines[r.Scope.Goroutine()]; g != nil {
			g.assist = &duty{stack: st, since: s.now}
		}
	case r.Name == sweepRange:
		s.proc(r.Scope.Proc()).sweep = &duty{stack: st, since: s.now}
	case strings.HasPrefix(r.Name, stopRange):
		kind := r.Name[len(stopRange):]
		s.followTimer(st)
		s.collector.stop = &stop{
			since: s.now, counts: st.timer == 0 && !strings.Contains(kind, "trace"), endsCycle: strings.HasPrefix(kind, "GC mark term"),
		}
		if s.collector.stop.counts && !strings.HasPrefix(kind, "GC ") {
			s.pay(st, 0)
		}
		s.noteStopped()
	}
}

func (s *state) endRange(ev *trace.Event) {
	r, c := ev.Range(), &s.collector
	switch {
	case r.Name == markRange:
		c.marking = false
	case r.Name == assistRange:
		// Only the time on a P counts: an assist may sleep for want of work.
		if g := s.goroutines[r.Scope.Goroutine()]; g != nil && g.assist != nil {
			spent := g.assist.spent + s.now - max(g.since, g.assist.since)
			s.gc.assists += spent
			s.pay(g.assist.stack, spent)
			g.assist = nil
		}
	case r.Name == sweepRange:
		if p := s.proc(r.Scope.Proc()); p.sweep != nil {
			s.gc.sweeping += s.now - p.sweep.since
			s.pay(p.sweep.stack, s.now-p.sweep.since)
			p.sweep = nil
		}
	case strings.HasPrefix(r.Name, stopRange) && c.stop != nil:
		if c.stop.counts && !s.paused {
			s.gc.stops.add(s.now - c.stop.since)
			c.lastStop = s.now
		}
		c.stop = nil
	}
}

// noteStopped records how long a stop waited for the last goroutine to yield.
func (s *state) noteStopped() {
	stop := s.collector.stop
	if stop == nil || stop.stopped || s.running[program]+s.running[marker]+s.running[idleMarker]+s.running[system] > 1 {
		return
	}
	stop.stopped = true
	if stop.counts && !s.paused {
		s.gc.stopping.add(s.now - stop.since)
	}
}

func (s *state) pay(st *stack, spent time.Duration) {
	if s.paused || st.system || st == &noStack {
		return
	}
	p := s.gc.payers[st]
	if p == nil {
		p = new(payment)
		s.gc.payers[st] = p
	}
	p.count++
	p.time += spent
}

// maxProcs is above any GOMAXPROCS that a real trace holds.
const maxProcs = 1 << 16

func (s *state) metric(m trace.Metric) {
	if m.Value.Kind() != trace.ValueUint64 {
		return
	}
	c, value := &s.collector, m.Value.Uint64()
	switch m.Name {
	case "/sched/gomaxprocs:threads":
		s.procs = int(min(value, maxProcs))
	case "/memory/classes/heap/objects:bytes":
		// At the end of a cycle the runtime resets this figure to what it marked.
		if c.stop != nil && c.stop.endsCycle {
			c.marked = true
		} else if c.heap > 0 && !s.paused {
			s.gc.allocated += int64(value) - c.heap
		}
		c.heap = int64(value)
	case "/gc/heap/goal:bytes":
		if c.marked && !s.paused {
			s.gc.goals++
			s.gc.liveSum += float64(c.heap)
			s.gc.goalSum += float64(value)
		}
		c.marked = false
	}
}
