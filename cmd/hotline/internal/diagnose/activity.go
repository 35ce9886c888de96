package diagnose

import (
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// An activity is what the runtime is doing in a stack.
type activity int

const (
	working activity = iota // the program's own code, or a service such as a map lookup

	allocating  // from the P's own cache, zeroing included
	refilling   // that cache, from the shared heap
	assisting   // marking, charged to a goroutine that allocates
	sweeping    // and returning memory to the system
	marking     // in the background, and write barriers
	idleMarking // on a P that found nothing else to run
	stopping    // starting and ending cycles

	channeling // in a send, receive or select
	spawning   // starting and ending goroutines
	yielding   // in runtime.Gosched
	threading  // passing a P to or from a goroutine that is locked to its thread
	switching  // from one goroutine to the next
	searching  // for work: spinning, stealing, going to sleep and waking

	mutexWaiting // spinning, parking and waking for one of the program's mutexes
	otherWaiting // parking and waking for anything else: the network, timers, WaitGroups
	harness      // a collection that the testing package forced between rounds
	activities
)

var (
	gcActivities = []activity{allocating, refilling, assisting, sweeping, marking, idleMarking, stopping}
	// overhead is what the scheduler does once a goroutine has left its P. Its
	// stacks no longer say why that goroutine left.
	overhead = []activity{switching, searching}
)

// activityOf holds the runtime's functions that give a stack its meaning. A name
// that ends in "*" is a prefix.
var activityOf = newFunctionTable(map[activity]string{
	allocating: "mallocgc* newobject makeslice growslice nextFreeFast",
	refilling:  "(*mcache).refill (*mcache).allocLarge (*mcentral).* (*mheap).alloc* (*mheap).grow",
	assisting:  "gcAssistAlloc* gcParkAssist",
	sweeping:   "bgsweep sweepone deductSweepCredit (*sweepLocked).* (*mheap).reclaim* bgscavenge (*pageAlloc).scavenge*",
	marking: "gcBgMarkWorker* gcDrainMarkWorkerDedicated gcDrainMarkWorkerFractional gcWriteBarrier* wbBufFlush* " +
		"bulkBarrierPreWrite* wbMove wbZero (*gcControllerState).findRunnableGCWorker",
	idleMarking: "gcDrainMarkWorkerIdle",
	stopping:    "gcStart* gcMarkDone* gcMarkTermination* gcstopm stopTheWorld* startTheWorld* ReadMemStats* runSafePointFn preemptPark (*mcache).prepareForSweep",

	channeling: "chansend* chanrecv* selectgo* selectnbsend selectnbrecv chanparkcommit selparkcommit",
	spawning:   "newproc* goexit0 goexit1 gdestroy",
	yielding:   "Gosched",
	threading:  "stoplockedm startlockedm",
	switching:  "schedule execute park_m mcall gogo goschedImpl gosched_m gopreempt_m",
	searching:  "findRunnable stealWork stopm resetspinning",

	mutexWaiting: "internal/sync.(*Mutex).lockSlow internal/sync.(*Mutex).unlockSlow sync.(*Mutex).lockSlow sync.(*Mutex).unlockSlow " +
		"sync.runtime_SemacquireRWMutex* sync.(*RWMutex).rUnlockSlow",
	otherWaiting: "netpollblock* netpollgoready netpollready time.Sleep goroutineReady exitsyscall* " +
		"sync.runtime_SemacquireWaitGroup sync.runtime_Semrelease sync.runtime_notifyList*",
})

// classify says what the runtime is doing in a stack. The innermost function
// that has a meaning decides, except that a caller can give it a purpose.
func classify(run *evidence.Run, stack evidence.StackID) activity {
	found := working
	for f := range run.Stack(stack) {
		act, known := activityOf.lookup(f.Function)
		switch {
		case found == working && !known && !evidence.IsPrimitive(f.ImportPath()):
			return working
		case found == working:
			found = act
		case f.Function == "testing.(*B).runN" && isForcedGC(run, stack):
			return harness
		case act == spawning && found <= refilling, // the new goroutine and its stack
			act == spawning && (found == switching || found == searching): // after its end
			found = spawning
		case found == otherWaiting && strings.HasPrefix(f.Function, "sync.(*RWMutex)."):
			found = mutexWaiting
		case act == assisting && found == marking:
			found = assisting
		}
	}
	return found
}

func isForcedGC(run *evidence.Run, stack evidence.StackID) bool {
	site, _ := run.Site(stack)
	return site.Function == "testing.(*B).runN"
}

// A functionTable looks functions up by name or prefix.
type functionTable[T any] struct {
	exact    map[string]T
	prefixes map[string]T
}

// newFunctionTable makes a table from lists of names. A name without a package
// is the runtime's.
func newFunctionTable[T comparable](lists map[T]string) functionTable[T] {
	t := functionTable[T]{map[string]T{}, map[string]T{}}
	for value, names := range lists {
		for name := range strings.FieldsSeq(names) {
			if name[0] == '(' || !strings.Contains(name, ".") {
				name = "runtime." + name
			}
			if prefix, ok := strings.CutSuffix(name, "*"); ok {
				t.prefixes[prefix] = value
			} else {
				t.exact[name] = value
			}
		}
	}
	return t
}

// lookup returns the value of the longest entry that matches a function.
func (t functionTable[T]) lookup(function string) (T, bool) {
	value, ok := t.exact[function]
	for n := min(len(function), 48); !ok && n > 0; n-- {
		value, ok = t.prefixes[function[:n]]
	}
	return value, ok
}

// userSite returns the frame of a stack that a user would look for: their own
// code, or else a dependency's, or else the standard library's.
func (a *analysis) userSite(stack evidence.StackID) (evidence.Frame, bool) {
	if own, ok := a.run.OwnSite(stack); ok {
		return own, true
	}
	if dependency, ok := a.run.Find(stack, func(f evidence.Frame) bool {
		root, _, _ := strings.Cut(f.ImportPath(), "/")
		return strings.Contains(root, ".")
	}); ok {
		return dependency, true
	}
	return a.run.Site(stack)
}

// isRuntimesOwn reports whether a stack uses the runtime's own data: one of its
// locks, the allocator's or the scheduler's. No user can pad those.
func (a *analysis) isRuntimesOwn(stack evidence.StackID) bool {
	if lock, _, _ := lockIn(a.run, stack); lock != programsLock {
		return true
	}
	if leaf, _ := a.run.Find(stack, func(evidence.Frame) bool { return true }); leaf.Function == "runtime.GOMAXPROCS" {
		return true
	}
	return !slices.Contains([]activity{working, channeling, mutexWaiting, otherWaiting}, classify(a.run, stack))
}
