package diagnose

import (
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// vacancyFromTotals serves where there are no looks to go through one by one: for
// profiles and traces, and for recordings that are older than the ledger. Totals
// show the waits on locks and for the scheduler, and cannot show who holds up whom.
func (a *analysis) vacancyFromTotals() *vacancy {
	v, t := new(vacancy), a.run.Trace
	a.gap(FewLooks, Pool, Serial, Imbalance, IO)
	switch {
	case t != nil:
		a.addTraced(v, t)
	case a.run.Census != nil:
		a.addLockWaits(v)
		a.unseen = append(a.unseen, Scheduler)
	default:
		a.addProfiled(v)
		a.unseen = append(a.unseen, Lock, Scheduler)
	}

	idle := a.idleLeft()
	if a.run.CPUs == 0 {
		// Without GOMAXPROCS there is no telling how many CPUs the sleepers could have
		// had, so they get one at most.
		idle = min(1, v.total)
		a.cpus += idle
	} else {
		withheld := a.cpus - a.busy - idle
		idle -= a.bookIdleTo(a.remainder(NoDemand), a.cpus-max(a.ideal(), a.busy+withheld+min(idle, v.total)))
	}
	v.most = min(idle, v.total)
	// Tracing keeps Ps busier than they would be, so under a steady load its
	// proportions are worth more than its amounts, unless it saw hardly any idle Ps.
	if t != nil && a.speedup > 0 {
		traced := a.ideal() - ratio(t.Running+t.System+t.GC.Workers, t.Wall)
		v.most = idle * min(1, ratio(v.total, max(traced, v.total, largeLoss*idle)))
	}
	return v
}

// addLockWaits takes the waits for locks from a census with few looks, or none kept.
func (a *analysis) addLockWaits(v *vacancy) {
	// A crowd at one look leaves no more CPUs idle than there are.
	seen := make([]int, len(a.waits))
	for _, m := range a.moments {
		for _, g := range m {
			seen[g.Wait]++
		}
	}
	a.vacantMoments = len(a.moments)
	for i, w := range a.waits {
		if w.site == nil || w.site.account != Lock {
			continue
		}
		if len(a.moments) > 0 {
			w.mean = min(w.mean, (a.cpus-1)*ratio(seen[i], len(a.moments)))
		}
		v.add(w.site, w.mean)
	}
}

func (a *analysis) addTraced(v *vacancy, t *evidence.Trace) {
	for s, part := range a.allocators.each {
		v.add(s, part*ratio(t.GC.Idle, t.Wall))
	}
	for _, p := range t.Parks {
		st, idle := &a.stacks[p.Stack], p.Idle
		var s *site
		verb := a.verbOf(p.Stack)
		switch l := a.lockIn(p.Stack, true); {
		case st.user == nil || st.user.importPath == "testing":
			continue
		case evidence.IsLockReason(p.Reason) && l != nil && l.site != nil:
			s = l.site
		case evidence.IsLockReason(p.Reason):
			s = a.unnamedLock(p.Stack)
		case p.Reason == evidence.ReasonGo:
			s, verb = a.schedulerSite(verbGo, st.user, FewerStarts), verbGo
		case p.Reason == evidence.ReasonYield:
			s, verb = a.schedulerSite(verbYield, st.user, BlockInstead), verbYield
		case evidence.IsChannelReason(p.Reason):
			// One that waits for another's long work is behind a serial part, or has
			// nothing to do. Only its wait for a P is the scheduler's doing.
			if s = a.handOffSite(p.Stack); t.Running > wakeUp*time.Duration(p.Count) {
				idle = min(idle, p.Woken)
			}
		default:
			continue
		}
		v.add(s, ratio(idle, t.Wall))
		s.addCaller(st.user, p.Stack, verb, ratio(idle, t.Wall), 0)
	}
}

// addProfiled takes the waits for mutexes from the block profile or, if that has
// none, the mutex profile.
func (a *analysis) addProfiled(v *vacancy) {
	c := a.run.Contention
	if c == nil {
		return
	}
	var waits []evidence.Sample
	for _, w := range c.Waiters {
		if evidence.IsLockReason(w.Reason) {
			waits = append(waits, w.Sample)
		}
	}
	if len(waits) == 0 {
		waits = c.Holders
	}
	for _, w := range waits {
		s := a.unnamedLock(w.Stack)
		if name := a.runtimeLockIn(w.Stack); name != "" {
			s = a.runtimeLockSite(name)
		} else if l := a.lockIn(w.Stack, true); l != nil && l.site != nil {
			s = l.site
		}
		v.add(s, ratio(w.Time, c.Wall))
		s.addCaller(a.stacks[w.Stack].user, w.Stack, a.verbOf(w.Stack), ratio(w.Time, c.Wall), 0)
	}
}

// bookTracedGC books the collector's time from a trace that came without a CPU profile.
func (a *analysis) bookTracedGC() {
	t := a.run.Trace
	if t == nil {
		if a.run.Allocations != nil {
			a.gap(AllocationsOnly, GC)
		}
		return
	}
	a.gap(TraceOnly, Kernel, StackGrowth)
	for _, p := range t.GC.Payers {
		if st := &a.stacks[p.Stack]; st.user != nil && st.user.importPath != "testing" {
			s := a.gcSite(p.Stack)
			a.allocators.add(s, float64(p.Count))
			s.addCaller(st.user, p.Stack, a.gcVerb(p.Stack), float64(p.Count), 0)
		}
	}
	collecting := min(a.unplaced, ratio(t.GC.Workers+t.GC.Assists+t.GC.Sweeping, t.Wall))
	for s, part := range a.allocators.each {
		s.busy, s.base, s.activities[evidence.Marking] = s.busy+part*collecting, s.base+part*collecting, part*collecting
		a.unplaced -= part * collecting
	}
	a.remainder(Work).busy += a.unplaced
	a.unplaced = 0
}
