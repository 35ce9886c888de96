package exectrace

import (
	"time"

	"golang.org/x/exp/trace"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

type goroutine struct {
	state    trace.GoState
	role     role
	since    time.Duration // in this state
	park     *park         // where it last left its P; nil if that is unknown
	queue    queue
	idleMark float64        // idleEach[queue] when it joined
	thread   trace.ThreadID // where it last ran
	assist   *duty
}

type proc struct {
	inSyscall bool
	fresh     bool           // nothing has run since it started
	stopped   time.Duration  // when it last stopped
	stoppedBy trace.ThreadID // and on which thread
	sweep     *duty
}

type site struct {
	stack  *stack
	reason string
}

type park struct {
	site
	sums evidence.Park
}

func (s *state) parkAt(at site) *park {
	p := s.parks[at]
	if p == nil {
		p = &park{site: at}
		s.parks[at] = p
	}
	return p
}

func (s *state) proc(id trace.ProcID) *proc {
	p := s.ps[id]
	if p == nil {
		p = new(proc)
		s.ps[id] = p
	}
	return p
}

func (s *state) procTransition(ev *trace.Event, t *trace.StateTransition) {
	from, to := t.Proc()
	p := s.proc(t.Resource.Proc())
	switch {
	case to == trace.ProcIdle:
		s.holdInSyscall(p, false)
		if from == trace.ProcRunning {
			p.stopped, p.stoppedBy = s.now, ev.Thread()
		}
	case from == trace.ProcIdle:
		p.fresh = true
	}
}

func (s *state) holdInSyscall(p *proc, held bool) {
	switch {
	case held && !p.inSyscall:
		s.inSyscall++
	case !held && p.inSyscall:
		s.inSyscall--
	}
	p.inSyscall = held
}

func (s *state) goTransition(ev *trace.Event, t *trace.StateTransition) {
	id := t.Resource.Goroutine()
	from, to := t.Goroutine()
	g := s.goroutines[id]
	if g == nil {
		g = &goroutine{thread: trace.NoThread}
		s.goroutines[id] = g
	} else if from == to {
		return // each generation restates every goroutine's state
	}
	if from == trace.GoRunnable && to == trace.GoRunning {
		s.resume(ev, g)
	}
	if (from == trace.GoSyscall || to == trace.GoSyscall) && ev.Proc() != trace.NoProc && ev.Goroutine() == id {
		s.holdInSyscall(s.proc(ev.Proc()), to == trace.GoSyscall)
	}
	s.leave(g)

	st := s.stacks.get(t.Stack)
	if st.system && g.role == program {
		g.role = system
	}
	switch {
	case to == trace.GoNotExist:
		delete(s.goroutines, id)
		return
	case g.role != program:
		g.park = nil
	case from == trace.GoNotExist:
		s.parkHere(g, site{s.stacks.get(ev.Stack()), evidence.ReasonGo})
	case from == trace.GoRunning && to != trace.GoSyscall:
		s.parkHere(g, parkSite(st, t.Reason))
	case from == trace.GoSyscall && to == trace.GoRunnable:
		s.parkHere(g, site{&noStack, "syscall"})
	}
	s.enter(g, to)
	if from == trace.GoRunning {
		s.noteStopped()
	}
}

func parkSite(st *stack, reason string) site {
	switch {
	case st.reason == evidence.ReasonGC:
		reason = st.reason
	case reason == evidence.ReasonPreempted:
		st = &noStack // where it happened to be says nothing
	case st.reason != "":
		reason = st.reason
	}
	return site{st, reason}
}

func (s *state) parkHere(g *goroutine, at site) {
	g.park = s.parkAt(at)
	s.count(&g.park.sums.Count)
}

// resume notes that a runnable goroutine has been given a P.
func (s *state) resume(ev *trace.Event, g *goroutine) {
	p := s.proc(ev.Proc())
	if g.park != nil && !s.paused {
		if g.park.reason == evidence.ReasonPreempted {
			s.preempted.add(s.now - g.since)
		} else {
			s.queued.add(s.now - g.since)
		}
		// A trace does not mark locked goroutines. What gives one away is that
		// another thread held the P while it was runnable, and passed the P on.
		if p.fresh && p.stopped > g.since && p.stoppedBy != ev.Thread() && g.thread == ev.Thread() {
			g.park.sums.Locked++
		}
	}
	p.fresh, g.thread = false, ev.Thread()
}

// leave books the time that a goroutine has spent in its state.
func (s *state) leave(g *goroutine) {
	spent := s.now - g.since
	idle := time.Duration(s.idleEach[g.queue] - g.idleMark)
	s.waiting[g.queue]--
	if g.state == trace.GoRunning {
		s.running[g.role]--
		if g.assist != nil {
			g.assist.spent += s.now - max(g.since, g.assist.since)
		}
	}
	if g.park == nil {
		return
	}
	sums := &g.park.sums
	switch g.state {
	case trace.GoRunning:
		sums.Ran += spent
	case trace.GoRunnable:
		sums.Woken += spent
	case trace.GoWaiting:
		sums.Blocked += spent
	}
	if g.park.reason == evidence.ReasonGC || g.park.reason == evidence.ReasonPreempted && s.collector.lastStop >= g.since {
		s.gc.idle += idle
	} else {
		sums.Idle += idle
	}
}

func (s *state) enter(g *goroutine, to trace.GoState) {
	g.state, g.since, g.queue = to, s.now, noQueue
	switch {
	case to == trace.GoRunning:
		s.running[g.role]++
	case g.park == nil:
	case to == trace.GoRunnable:
		g.queue = runQueue
	case to == trace.GoWaiting:
		g.queue = queueFor(g.park.reason)
	}
	s.waiting[g.queue]++
	g.idleMark = s.idleEach[g.queue]
}

func queueFor(reason string) queue {
	switch {
	case reason == evidence.ReasonGC:
		return gcQueue
	case evidence.IsLockReason(reason):
		return lockQueue
	case reason == evidence.ReasonSend:
		return sendQueue
	case evidence.IsChannelReason(reason):
		return receiveQueue
	}
	return noQueue
}

// label learns the role of a GC worker, which is labelled each time it starts.
func (s *state) label(l trace.Label) {
	if l.Resource.Kind != trace.ResourceGoroutine {
		return
	}
	g := s.goroutines[l.Resource.Goroutine()]
	if g == nil {
		return
	}
	s.leave(g)
	g.role, g.park = marker, nil
	if l.Label == "GC (idle)" {
		g.role = idleMarker
	}
	s.enter(g, g.state)
}
