package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// chargeLocks gives the program's mutexes the slack that they cause. A P whose
// goroutine sleeps on a mutex spins in the scheduler and then sleeps in the
// kernel, and that is the mutex's cost, not the scheduler's.
func (u *runtimeUse) chargeLocks() {
	sites := u.lockSites()
	if u.run.Mode == evidence.ModeFile {
		u.detectUnnamedLocks(sites)
		return
	}
	all := u.wasteOf(byLock)
	for i := range u.findings {
		f := &u.findings[i]
		if f.Cause != Lock || f.Stacks == nil {
			continue
		}
		w := all.times(partOf(sites, func(s callSite) bool { return u.takesPart(f, s.stack) }))
		share := max(f.Share, weigh(u.shares, f.Stacks))
		for stack, part := range w.stacks {
			f.Stacks[stack] += part
		}
		f.Share, f.Idle = share+w.share, max(f.Idle, w.idle)
	}
}

// growsBehindLocks reports whether w takes more of the CPUs that contended locks
// leave than it takes of one CPU. Counted against all CPUs, the waiting for a lock
// would dilute a second cause until it looked like plain slowness.
func (u *runtimeUse) growsBehindLocks(w waste) bool {
	left := u.capacity()
	for i := range u.findings {
		if f := &u.findings[i]; f.Cause == Lock {
			left -= u.wasted(f.Share, f.Idle)
		}
	}
	// Someone always holds the lock, so it leaves a CPU at least.
	lost := u.wasted(w.share, w.idle) / max(1, left)
	return 1-lost <= (1-minRuntimeLoss)*(1-w.baseShare)
}

func (u *runtimeUse) takesPart(f *Finding, stack evidence.StackID) bool {
	site, _ := u.run.Site(stack)
	return slices.ContainsFunc(f.Parties, func(p Party) bool { return p.Function == u.run.ShortName(site.Function) })
}

// partOf returns the part of the sites' weight that is in those that match.
func partOf(sites []callSite, match func(callSite) bool) float64 {
	var part, total float64
	for _, s := range sites {
		if total += s.weight; match(s) {
			part += s.weight
		}
	}
	return ratio(part, total)
}

// times returns a part of w.
func (w waste) times(part float64) waste {
	out := waste{stacks: map[evidence.StackID]float64{}, share: w.share * part, baseShare: w.baseShare * part, idle: w.idle * part}
	for stack, p := range w.stacks {
		if part > 0 {
			out.stacks[stack] = p * part
		}
	}
	return out
}

// lockSites ranks the places where goroutines wait for the program's mutexes, by
// the best source that there is. A weight is in CPUs, if the source has a length.
func (u *runtimeUse) lockSites() []callSite {
	set := u.newSiteSet()
	set.addSamples(always("lock"), mutexWaiting)
	if t := u.run.Trace; t != nil {
		for _, p := range t.Parks {
			if evidence.IsLockReason(p.Reason) {
				set.add(p.Stack, "lock", ratio(p.Idle, t.Wall), 0)
			}
		}
		return set.ranked()
	}
	waits, wall := u.profiledLockWaits()
	for _, s := range waits {
		set.add(s.Stack, "lock", ratio(s.Time, max(wall, time.Second)), 0)
	}
	return set.ranked()
}

// profiledLockWaits returns the waits for the program's mutexes in the block
// profile or, if it has none, the mutex profile. wall is zero if it is unknown.
func (u *runtimeUse) profiledLockWaits() (waits []evidence.Sample, wall time.Duration) {
	c := u.run.Contention
	if c == nil {
		return nil, 0
	}
	for _, w := range c.Waiters {
		if evidence.IsLockReason(w.Reason) {
			waits = append(waits, w.Sample)
		}
	}
	if len(waits) == 0 {
		for _, h := range c.Holders {
			if leaf, _ := u.run.Find(h.Stack, func(evidence.Frame) bool { return true }); leaf.ImportPath() != "runtime" {
				waits = append(waits, h)
			}
		}
	}
	return waits, c.Wall
}

// detectUnnamedLocks finds contended mutexes in profiles and traces, which have
// no addresses. The mutexes that one type's methods wait for count as one.
func (u *runtimeUse) detectUnnamedLocks(sites []callSite) {
	all := u.wasteOf(byLock, mutexWaiting)
	waits, wall := u.profiledLockWaits()
	if u.run.Trace != nil {
		u.check(Lock)
	} else {
		// Without GOMAXPROCS there is no telling how many CPUs the sleepers
		// could have had, so count one at most.
		all.idle = min(1, ratio(totalTime(waits), wall))
	}
	found := false
	for rest := sites; len(rest) > 0; {
		owner := u.ownerOf(rest[0].stack)
		same := func(s callSite) bool { return u.ownerOf(s.stack) == owner }
		group := slices.DeleteFunc(slices.Clone(rest), func(s callSite) bool { return !same(s) })
		rest = slices.DeleteFunc(slices.Clone(rest), same)
		if w := all.times(partOf(sites, same)); u.lost(w) >= minUntimedLoss/2 {
			u.addUnnamedLock(w, group)
			found = true
		}
	}
	if !found && len(sites) > 0 && u.run.Trace == nil && (len(waits) > 0 || all.share >= 0.02) {
		u.notes = append(u.notes, fmt.Sprintf("Goroutines wait for a mutex, most of all in %s at %s. Profiles miss most of what that costs; an execution trace would show it.",
			u.run.ShortName(sites[0].frame.Function), sites[0].frame.Position()))
	}
}

// ownerOf returns the type whose method takes a lock, or else the function.
func (u *runtimeUse) ownerOf(stack evidence.StackID) string {
	site, _ := u.run.Site(stack)
	if end := slices.Index([]byte(site.Function), ')'); end >= 0 {
		return site.Function[:end]
	}
	return site.Function
}

func (u *runtimeUse) addUnnamedLock(w waste, sites []callSite) {
	f := u.finding(Lock, w, sites)
	f.Summary = fmt.Sprintf("Goroutines queue for a mutex that %s takes.", f.Subject)
	f.Advice = "Do less while the mutex is held, or shard what it guards. 'hotline test', 'run' and 'attach' name the mutex and show what runs under it."
	f.Details = nil
	if t := u.run.Trace; t != nil {
		var sum evidence.Park
		for _, p := range t.Parks {
			if evidence.IsLockReason(p.Reason) && u.ownerOf(p.Stack) == u.ownerOf(sites[0].stack) {
				sum.Count, sum.Blocked, sum.Woken = sum.Count+p.Count, sum.Blocked+p.Blocked, sum.Woken+p.Woken
			}
		}
		f.Details = []string{fmt.Sprintf("Goroutines park on it at %s. In %s they slept for %s, and waited %s more to be scheduled after Unlock.",
			perSecond(sum.Count, t.Wall), roughly(t.Wall), roughly(sum.Blocked), roughly(sum.Woken))}
	} else {
		f.Details = []string{"The cost is a lower bound: profiles miss the wait to be scheduled after Unlock."}
	}
	u.add(f)
}
