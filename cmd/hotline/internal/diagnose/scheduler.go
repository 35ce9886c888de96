package diagnose

import (
	"cmp"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// What a line of code does to the scheduler, besides operating on a lock.
const (
	verbGo    = "go"
	verbYield = "yield"
	verbTimer = "timer"
)

// bookScheduler books the scheduler's time in the stacks that say who caused it.
func (a *analysis) bookScheduler() {
	var ending, timing, yielding []evidence.StackID
	var starters, timers, yielders shares
	for i := range a.stacks {
		id, st := evidence.StackID(i), &a.stacks[i]
		if st.cpus+st.base == 0 {
			continue
		}
		book := func(s *site, verb string, by *shares, anonymous *[]evidence.StackID) {
			if st.user == nil {
				*anonymous = append(*anonymous, id)
				return
			}
			by.add(s, st.cpus*st.left)
			a.bookCall(s, id, verb)
		}
		var s *site
		switch l := a.lockIn(id, false); {
		case l != nil && l.isBookedAsLock():
			s = l.site
		case st.activity == evidence.Channeling && st.user != nil, st.activity == evidence.Signalling && st.user != nil,
			l != nil && (st.activity == evidence.MutexWaiting || st.activity == evidence.Working):
			s = a.handOffSite(id)
			a.bookCall(s, id, a.verbOf(id))
		case st.activity == evidence.Spawning:
			s = a.schedulerSite(verbGo, st.user, FewerStarts)
			book(s, verbGo, &starters, &ending)
		case st.activity == evidence.Yielding:
			s = a.schedulerSite(verbYield, st.user, BlockInstead)
			book(s, verbYield, &yielders, &yielding)
		case st.activity == evidence.Timing:
			book(a.schedulerSite(verbTimer, st.user, ReuseTimers), verbTimer, &timers, &timing)
		case st.activity == evidence.OtherWaiting:
			s = a.remainder(Scheduler)
			a.book(s, id, 1)
		}
		// Whoever parks or starts a goroutine makes the scheduler switch.
		if s != nil && st.user != nil && (st.has(evidence.Parks) || st.activity == evidence.Spawning || st.activity == evidence.Yielding) {
			a.parkers.add(s, st.cpus)
		}
	}
	// A ticker is set once, so only those who wake from it say whose it is.
	setters := timers.total > 0
	for _, w := range a.waits {
		if user := a.stacks[w.Stack].user; !setters && user != nil && (w.For == evidence.AwaitsTimer || w.Reason == evidence.ReasonSleep) {
			s := a.schedulerSite(verbTimer, user, ReuseTimers)
			s.addCaller(user, w.Stack, verbTimer, w.mean, 0)
			timers.add(s, float64(w.Arrivals))
		}
	}
	a.bookShared(ending, &starters, a.remainder(Scheduler))
	a.bookShared(yielding, &yielders, a.remainder(Scheduler))
	a.bookShared(timing, &timers, a.remainder(Scheduler))
}

// schedulerSite returns the site of one function's use of the scheduler in one way.
func (a *analysis) schedulerSite(verb string, f *frame, cure Cure) *site {
	if f == nil || f.importPath == "testing" {
		return a.remainder(Scheduler)
	}
	s := a.site(Scheduler, verb+" "+declaredIn(f))
	s.describe = func(f *Finding) { f.Cure, f.Seen.Activities = cure, s.activities }
	return s
}

// mainStarter returns the frame that spends most on starting goroutines, or nil. It stands
// for those that have not begun and show only their launcher, such as WaitGroup.Go.
func (a *analysis) mainStarter() (starter *frame) {
	var most float64
	for i := range a.stacks {
		if st := &a.stacks[i]; st.activity == evidence.Spawning && st.user != nil && st.cpus > most {
			starter, most = st.user, st.cpus
		}
	}
	return starter
}

// handOffSite returns the site of the channel or Cond that a stack uses. Those that
// one function uses are one site: a request and its reply are one thing to change.
func (a *analysis) handOffSite(id evidence.StackID) *site {
	if a.circuits == nil {
		a.joinCircuits()
	}
	s := a.site(Scheduler, "hand-off "+a.circuitOf(declaredIn(a.stacks[id].site)))
	s.describe = func(f *Finding) { a.describeHandOff(f, s) }
	return s
}

// joinCircuits groups the functions that use the same channels and Conds.
func (a *analysis) joinCircuits() {
	a.circuits = map[string]string{}
	for _, l := range a.locks {
		if l.site != nil {
			continue
		}
		var first string
		for _, s := range slices.Concat(l.Ops, l.Fast, l.Slow, l.Blocked) {
			circuit := a.circuitOf(declaredIn(a.stacks[s.Stack].site))
			if first = cmp.Or(first, circuit); circuit != first {
				a.circuits[circuit] = first
			}
		}
	}
}

func (a *analysis) circuitOf(function string) string {
	for a.circuits[function] != "" {
		function = a.circuits[function]
	}
	return function
}

func (a *analysis) describeHandOff(f *Finding, s *site) {
	f.Seen.Activities, f.Cure = s.activities, Batch
	uses := map[string]float64{}
	for _, c := range s.rankedCallers() {
		if l := a.lockIn(c.stack, true); l != nil && l.name != "" {
			uses[l.name] += c.weight
		}
	}
	for i := range f.Parties {
		if l := a.lockIn(f.Parties[i].Stack, true); l != nil && l.name != "" {
			f.Parties[i].Name, f.Parties[i].Path = l.name, l.Path
			if f.Seen.Lock == nil && l.name == ranked(uses)[0] {
				f.Seen.Lock = l.Lock
			}
		}
	}
	// Batching starts at the sender. A Cond has no such end, and goes by its name.
	if i := slices.IndexFunc(f.Parties, func(p Party) bool { return p.Access == evidence.VerbSend }); i > 0 {
		f.Parties[0], f.Parties[i] = f.Parties[i], f.Parties[0]
		f.Subject = f.Parties[0].Function
	}
	switch l := f.Seen.Lock; {
	case s.activities[evidence.Threading] >= largeAccount*s.busy:
		f.Cure = UnlockThread
	case hasAccess(f.Parties, evidence.VerbWait) || hasAccess(f.Parties, evidence.VerbBroadcast):
		if f.Cure = ""; hasAccess(f.Parties, evidence.VerbBroadcast) {
			f.Cure = Signal
		}
		if l != nil {
			f.Subject, f.Path, f.Seen.Waiters, f.Seen.Woken = a.run.Name(l.Path), l.Path, a.perWall(totalTime(l.Blocked)), a.perWall(totalTime(l.Woken))
		}
	}
}

// bookOverhead books what the scheduler does once a goroutine has left its P.
// Those stacks no longer say why it left. Switching goes to those who park, and
// searching to whatever leaves Ps without a goroutine.
func (a *analysis) bookOverhead(v *vacancy) {
	var switching, searching []evidence.StackID
	for i := range a.stacks {
		switch id, st := evidence.StackID(i), &a.stacks[i]; {
		case st.activity == evidence.Switching, st.activity == evidence.Threading,
			st.activity == evidence.Searching && st.spins(): // the scheduler's lock is busy only with switches
			switching = append(switching, id)
		case st.activity == evidence.Searching:
			searching = append(searching, id)
		}
	}
	var starvers shares
	for s, part := range v.each {
		if s.account != Lock && s.account != GC && s.account != Scheduler {
			s = a.remainder(Scheduler)
		}
		starvers.add(s, part*v.total)
	}
	// A P that is never without work still searches its queues at each switch.
	for s, part := range a.parkers.each {
		starvers.add(s, part*max(0, a.cpusIn(searching)-v.total))
	}
	a.bookShared(switching, &a.parkers, a.remainder(Scheduler))
	a.bookShared(searching, &starvers, a.remainder(Scheduler))
}

func (a *analysis) cpusIn(stacks []evidence.StackID) (cpus float64) {
	for _, id := range stacks {
		cpus += a.stacks[id].cpus * a.stacks[id].left
	}
	return cpus
}
