package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A runtimeLock is one of the runtime's own locks.
type runtimeLock struct {
	name   string
	guards string
	advice string
}

const (
	lessScheduling = "Start, yield and wake goroutines less often, by giving each more work at a time."
	lessAllocation = "Allocate less, above all objects over 32 KB, each of which takes this lock: reuse them through a sync.Pool."
	// minSpinning is the share of CPU time spent waiting for a runtime lock that
	// proves it contended. Taking a free lock never spins.
	minSpinning = 0.005
)

// programsLock stands for the locks inside channels and sync's semaphores, which
// are judged under the names that the program gives them.
var programsLock = runtimeLock{}

// The runtime's locks have no names at run time, so they go by who takes them.
var runtimeLockOf = newFunctionTable(map[runtimeLock]string{
	programsLock: "chansend* chanrecv* closechan send recv sellock selunlock selectgo* chanparkcommit selparkcommit " +
		"semacquire1 semrelease1 goparkunlock parkunlock_c",
	{"sched.lock", "the global run queue and the lists of idle Ps and threads", lessScheduling}: "GOMAXPROCS schedule findRunnable wakep " +
		"goschedImpl runqputslow runqputbatch startm stopm handoffp injectglist* exitsyscall* entersyscall* checkIdleGCNoP checkRunqsNoP " +
		"incidlelocked sysmon runSafePointFn forEachPInternal gcstopm stopTheWorldWithSema startTheWorldWithSema",
	{"sched.gFree.lock", "the goroutines that have ended, for reuse", lessScheduling}:                                         "gfget gfput",
	{"sched.sudoglock", "the records of waiting goroutines", lessScheduling}:                                                  "acquireSudog releaseSudog",
	{"sched.deferlock", "the records of deferred calls", "Move defer statements out of loops."}:                               "newdefer popDefer",
	{"allglock", "the list of all goroutines", lessScheduling}:                                                                "allgadd forEachG",
	{"mheap_.lock", "the heap's free pages", lessAllocation}:                                                                  "(*mheap).* (*pageAlloc).* (*sweepLocked).*",
	{"stackpool", "the free goroutine stacks", "Keep worker goroutines alive, so that their stacks need not grow again."}:     "stackalloc stackfree stackcache*",
	{"mheap_.speciallock", "finalizers, cleanups and weak pointers", "Attach them to fewer objects, or release by hand."}:     "addfinalizer removefinalizer addCleanup addspecial removespecial freeSpecial getOrAddWeakHandle",
	{"finlock", "the queue of finalizers", "Set fewer finalizers: use runtime.AddCleanup, or release by hand."}:               "queuefinalizer runFinalizers runfinq",
	{"timers.mu", "a P's timers", "Make and reset fewer timers: keep one for each goroutine, or share one deadline."}:         "(*timers).*",
	{"timer.mu", "one timer", "Give each goroutine a timer of its own, or reset the shared one less often."}:                  "(*timer).*",
	{"itabLock", "the table of interface conversions", "Convert each type to the interface once, ahead of time."}:             "getitab",
	{"reflectOffs.lock", "the types made by package reflect", "Look up methods and names of such types once, and keep them."}: "reflectOffsLock reflectOffsUnlock",
	{"notifyList.lock", "the waiters of a sync.Cond", "Signal less often, or give groups of waiters a sync.Cond each."}:       "sync.runtime_notifyList*",
	{"profInsertLock", "the profiles' records", "Lower the rates of the memory, mutex and block profiles."}:                   "stkbucket mProf_* saveBlockEventStack",
	{"pollDesc.lock", "the deadlines of a connection", "Set deadlines less often, or spread the load over more connections."}: "internal/poll.runtime_pollSetDeadline netpolldeadlineimpl",
})

var lockInternals = []string{"runtime.lock2", "runtime.unlock2", "runtime.lock", "runtime.unlock", "runtime.lockWithRank", "runtime.unlockWithRank"}

// lockIn returns the runtime lock that a stack is taking or releasing, the
// function that does so, and whether it had to wait or to wake a waiter.
func lockIn(run *evidence.Run, stack evidence.StackID) (lock runtimeLock, taker string, waits bool) {
	inside := false
	for f := range run.Stack(stack) {
		switch {
		case slices.Contains(lockInternals, f.Function):
			inside = true
		case inside:
			taker, _, _ = strings.Cut(f.Function, ".func")
			lock, known := runtimeLockOf.lookup(taker)
			if !known && evidence.IsPrimitive(f.ImportPath()) {
				lock = runtimeLock{strings.TrimPrefix(taker, "runtime.") + ".lock", "the data of " + taker, "Call it less often."}
			}
			return lock, taker, waits
		case !evidence.IsRuntime(f.ImportPath()):
			return programsLock, "", false
		case strings.Contains(f.Function, "yield"), strings.Contains(f.Function, "runtime.futex"), strings.Contains(f.Function, "runtime.sema"):
			waits = true
		}
	}
	return programsLock, "", false
}

// A lockUse is the time that goes into one runtime lock.
type lockUse struct {
	stacks   map[evidence.StackID]float64
	takers   map[string]float64
	spinning float64       // share of CPU time
	delay    time.Duration // in the mutex profile
	holders  []evidence.Sample
}

func (u *runtimeUse) runtimeLockUses() map[runtimeLock]*lockUse {
	uses := map[runtimeLock]*lockUse{}
	useOf := func(lock runtimeLock) *lockUse {
		if uses[lock] == nil {
			uses[lock] = &lockUse{stacks: map[evidence.StackID]float64{}, takers: map[string]float64{}}
		}
		return uses[lock]
	}
	for i, free := range u.free {
		stack := evidence.StackID(i)
		if lock, taker, waits := lockIn(u.run, stack); lock != programsLock && u.shares[stack]+u.baseShares[stack] > 0 {
			use := useOf(lock)
			use.stacks[stack] = free
			use.takers[taker] += u.shares[stack]
			if waits {
				use.spinning += u.shares[stack]
			}
		}
	}
	if c := u.run.Contention; c != nil {
		for _, h := range c.Holders {
			if lock, taker, _ := lockIn(u.run, h.Stack); lock != programsLock {
				use := useOf(lock)
				use.delay, use.holders = use.delay+h.Time, append(use.holders, h)
				use.takers[taker] += 0
			}
		}
	}
	return uses
}

// detectRuntimeLocks finds the runtime's own locks that Ps fight over. A lock
// that is a lesser part of a gc or scheduler finding has the same cure, and is
// named in that finding instead.
func (u *runtimeUse) detectRuntimeLocks() {
	uses := u.runtimeLockUses()
	for _, lock := range slices.SortedFunc(maps.Keys(uses), func(a, b runtimeLock) int { return strings.Compare(a.name, b.name) }) {
		use := uses[lock]
		w := waste{stacks: use.stacks, share: weigh(u.shares, use.stacks), baseShare: weigh(u.baseShares, use.stacks)}
		if c := u.run.Contention; c != nil && u.samples == 0 {
			w.idle = ratio(use.delay, c.Wall)
		}
		if w.idle < 0.1 && (use.spinning < minSpinning || use.spinning*float64(u.samples) < 3) {
			continue
		}
		outer := u.enclosingFinding(use.stacks)
		if outer != nil && w.share*u.busy < u.wasted(outer.Share, outer.Idle)/2 {
			outer.Details = append(outer.Details, fmt.Sprintf("%s of CPU time goes on the runtime's %s, which guards %s. That part grows fastest with more CPUs.",
				percent(w.share), lock.name, lock.guards))
			continue
		}
		if u.parallel() && (u.run.Scaling != nil || u.samples == 0 || u.busy >= minBusy && u.lost(w) >= minUntimedLoss/2) {
			u.addRuntimeLock(lock, use, w, outer)
		}
	}
}

// enclosingFinding returns the gc or scheduler finding that has claimed most of stacks.
func (u *runtimeUse) enclosingFinding(stacks map[evidence.StackID]float64) *Finding {
	for i := range u.findings {
		f, common := &u.findings[i], map[evidence.StackID]float64{}
		for stack := range stacks {
			common[stack] = f.Stacks[stack]
		}
		if (f.Cause == GC || f.Cause == Scheduler) && weigh(u.shares, common) > weigh(u.shares, stacks)/2 {
			return f
		}
	}
	return nil
}

func (u *runtimeUse) addRuntimeLock(lock runtimeLock, use *lockUse, w waste, outer *Finding) {
	set := u.newSiteSet()
	for _, stack := range slices.Sorted(maps.Keys(use.stacks)) {
		set.add(stack, "lock", u.shares[stack], u.shares[stack])
	}
	for _, h := range use.holders {
		set.add(h.Stack, "lock", 0.01*ratio(h.Time, use.delay), 0)
	}
	takers := ranked(use.takers)
	if outer == nil {
		// A thread that has spun for long enough yields and sleeps in the kernel.
		w.share += min(u.slack.kernel, w.share)
	}
	f := u.finding(Lock, w, set.ranked())
	f.Subject, f.ImportPath, f.Advice = "runtime."+lock.name, "runtime", lock.advice
	f.Summary = fmt.Sprintf("CPUs queue for the runtime's %s, which guards %s.", lock.name, lock.guards)
	f.Details = []string{fmt.Sprintf("It is taken in %s.", strings.Join(takers[:min(len(takers), 3)], ", "))}
	if u.samples > 0 {
		f.Details = append(f.Details, fmt.Sprintf("Spinning for it takes %s of CPU time.", percent(use.spinning)))
	}
	if takers[0] == "runtime.GOMAXPROCS" {
		f.Advice = "runtime.GOMAXPROCS takes this lock even to read the value: read it once, or once a second, and keep it."
	}
	if outer == nil {
		u.add(f)
		return
	}
	// The lock is most of the other finding, and takes its place.
	outer.Cause, outer.Subject, outer.ImportPath = f.Cause, f.Subject, f.ImportPath
	outer.Details = slices.Concat([]string{outer.Summary}, f.Details, outer.Details)
	outer.Summary = f.Summary
}
