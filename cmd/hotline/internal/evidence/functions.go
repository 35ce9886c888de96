package evidence

// This file lists every function of the Go runtime and standard library whose
// name hotline gives a meaning. A name without a package is the runtime's, and
// one that ends in "*" is a prefix.

// An Activity is what the runtime is doing in a stack.
type Activity int

// The activities.
const (
	Working Activity = iota // the program's own code, or a service such as a map lookup

	Allocating // from the P's own cache, zeroing included
	Refilling  // that cache, from the shared heap
	Assisting  // marking, charged to a goroutine that allocates
	Sweeping   // and returning memory to the system
	Marking    // in the background, and write barriers
	Stopping   // starting and ending cycles

	Growing // moving a goroutine to a larger stack

	Channeling // in a send, receive or select
	Signalling // waiting on a sync.Cond, or waking its waiters
	Spawning   // starting and ending goroutines
	Yielding   // in runtime.Gosched
	Threading  // passing a P to or from a goroutine that is locked to its thread
	Timing     // making, starting, stopping and running timers
	Switching  // from one goroutine to the next
	Searching  // for work: spinning, stealing, going to sleep and waking

	MutexWaiting // spinning, parking and waking for one of the program's mutexes
	OtherWaiting // parking and waking for anything else: the network, sleeps, WaitGroups
	Harness      // a collection that the testing package forced between rounds
	Activities   // their number
)

// ActivityOf holds the functions that give a stack its meaning.
var ActivityOf = newTable(map[Activity]string{
	Allocating: "mallocgc* newobject makeslice growslice nextFreeFast",
	Refilling:  "(*mcache).refill (*mcache).allocLarge (*mcentral).* (*mheap).alloc* (*mheap).grow",
	Assisting:  "gcAssistAlloc* gcParkAssist",
	Sweeping:   "bgsweep sweepone deductSweepCredit (*sweepLocked).* (*mheap).reclaim* bgscavenge (*pageAlloc).scavenge*",
	Marking: "gcBgMarkWorker* gcDrainMarkWorker* gcDrain gcWriteBarrier* wbBufFlush* bulkBarrierPreWrite* wbMove wbZero " +
		"(*gcControllerState).findRunnableGCWorker",
	Stopping: "gcStart* gcMarkDone* gcMarkTermination* gcstopm stopTheWorld* startTheWorld* ReadMemStats* runSafePointFn " +
		"preemptPark (*mcache).prepareForSweep",

	Growing: "newstack copystack morestack*",

	Channeling: "chansend* chanrecv* selectgo* selectnbsend selectnbrecv chanparkcommit selparkcommit",
	Signalling: "sync.(*Cond).* sync.runtime_notifyList*",
	Spawning:   "newproc* goexit0 goexit1 gdestroy",
	Yielding:   "Gosched gosched_m",
	Threading:  "stoplockedm startlockedm",
	Timing: "(*timers).* (*timer).* time.NewTimer time.After time.AfterFunc time.NewTicker time.(*Timer).* time.(*Ticker).* " +
		"time.newTimer time.stopTimer time.resetTimer blockTimerChan unblockTimerChan addtimer deltimer modtimer runtimer adjusttimers",
	Switching: "schedule execute park_m mcall gogo goschedImpl gopreempt_m",
	Searching: "findRunnable stealWork stopm resetspinning sysmon mspinning",

	MutexWaiting: "internal/sync.(*Mutex).lockSlow internal/sync.(*Mutex).unlockSlow sync.(*Mutex).lockSlow sync.(*Mutex).unlockSlow " +
		"sync.runtime_SemacquireRWMutex* sync.(*RWMutex).rUnlockSlow internal/poll.runtime_Sem*",
	OtherWaiting: "netpollblock* netpollgoready netpollready time.Sleep goroutineReady exitsyscall* " +
		"sync.runtime_SemacquireWaitGroup sync.runtime_Semrelease",
})

// An Operation is a use of a [Lock].
type Operation struct {
	Shape    Shape
	Verb     string
	Argument int // which one the lock is; -1 in a select, which has several
}

// The verbs of operations.
const (
	VerbLock       = "lock"
	VerbTryLock    = "try-lock"
	VerbUnlock     = "unlock"
	VerbReadLock   = "read-lock"
	VerbReadUnlock = "read-unlock"
	VerbSend       = "send"
	VerbReceive    = "receive"
	VerbSelect     = "select"
	VerbClose      = "close"
	VerbWait       = "wait"
	VerbSignal     = "signal"
	VerbBroadcast  = "broadcast"
)

// OperationOf holds the functions through which code uses a [Lock].
var OperationOf = newTable(map[Operation]string{
	{ShapeMutex, VerbLock, 0}:       "sync.(*Mutex).Lock sync.(*RWMutex).Lock internal/sync.(*Mutex).Lock",
	{ShapeMutex, VerbTryLock, 0}:    "sync.(*Mutex).TryLock sync.(*RWMutex).TryLock",
	{ShapeMutex, VerbUnlock, 0}:     "sync.(*Mutex).Unlock sync.(*RWMutex).Unlock internal/sync.(*Mutex).Unlock",
	{ShapeMutex, VerbReadLock, 0}:   "sync.(*RWMutex).RLock sync.(*RWMutex).TryRLock",
	{ShapeMutex, VerbReadUnlock, 0}: "sync.(*RWMutex).RUnlock",
	{ShapeChannel, VerbSend, 0}:     "chansend1 selectnbsend",
	{ShapeChannel, VerbReceive, 0}:  "chanrecv1 chanrecv2",
	{ShapeChannel, VerbReceive, 1}:  "selectnbrecv",
	{ShapeChannel, VerbSelect, -1}:  "selectgo",
	{ShapeChannel, VerbClose, 0}:    "closechan",
	{ShapeCond, VerbWait, 0}:        "sync.(*Cond).Wait",
	{ShapeCond, VerbSignal, 0}:      "sync.(*Cond).Signal sync.runtime_notifyListNotifyOne",
	{ShapeCond, VerbBroadcast, 0}:   "sync.(*Cond).Broadcast sync.runtime_notifyListNotifyAll",
	{ShapeFD, VerbLock, 0}:          "internal/poll.(*FD).writeLock internal/poll.(*FD).readLock",
	{ShapeFD, VerbUnlock, 0}:        "internal/poll.(*FD).writeUnlock internal/poll.(*FD).readUnlock",
	{ShapeC, VerbLock, -1}:          "[C]pthread_mutex_lock* [C]pthread_rwlock_rdlock* [C]pthread_rwlock_wrlock* [C]pthread_spin_lock* [C]lll_lock_wait*",
	{ShapeC, VerbUnlock, -1}:        "[C]pthread_mutex_unlock* [C]pthread_rwlock_unlock* [C]lll_lock_wake*",
})

// ReasonOf holds the functions in which goroutines sleep.
var ReasonOf = newTable(map[string]string{
	ReasonMutex:     "sync.(*Mutex).Lock internal/sync.(*Mutex).Lock internal/poll.(*fdMutex).rwlock",
	ReasonWriteLock: "sync.(*RWMutex).Lock",
	ReasonReadLock:  "sync.(*RWMutex).RLock",
	ReasonWaitGroup: "sync.(*WaitGroup).Wait",
	ReasonCond:      "sync.(*Cond).Wait",
	ReasonSend:      "chansend1",
	ReasonReceive:   "chanrecv1 chanrecv2",
	ReasonSelect:    "selectgo",
	ReasonGC:        "stopTheWorld gcStart gcMarkDone gcAssistAlloc gcParkAssist gcWaitOnMark",
})

// A Trait is something else that a function's name tells.
type Trait int

// The traits. A function has one at most.
const (
	_ Trait = iota

	TakesRuntimeLock // it takes or releases one of the runtime's own locks
	Contends         // it runs only when a lock is not free
	Parks            // it puts a goroutine to sleep or wakes one
	CallsKernel      // it holds the instruction that makes a system call
	EntersKernel     // it is how Go code makes any system call
	CallsC
	Preempts
	EndsGoroutine // the outermost frame of every goroutine

	ForcesGC
	StopsWorld
	RunsBenchmark // it collects between a benchmark's rounds
	GetsFromPool
	UsesMap
	UsesSocket // a method whose receiver starts with the poll.FD
	WritesOut
	ReadsProcs
	FiresTimer

	// These wait for a place in a pool that the library bounds.
	AwaitsHTTPConn
	AwaitsSQLConn
)

// TraitOf holds the functions that have a trait.
var TraitOf = newTable(map[Trait]string{
	TakesRuntimeLock: "lock2 unlock2 lock unlock lockWithRank unlockWithRank",
	Contends: "procyield* osyield futexsleep futexwakeup semasleep semawakeup unlock2Wake semacquire* semrelease* " +
		"internal/sync.(*Mutex).lockSlow internal/sync.(*Mutex).unlockSlow sync.(*Mutex).lockSlow sync.(*Mutex).unlockSlow " +
		"sync.(*RWMutex).rUnlockSlow [C]lll_lock_*",
	Parks: "gopark goready ready goyield",
	CallsKernel: "internal/runtime/syscall/linux.Syscall6 internal/runtime/syscall.Syscall6 runtime/internal/syscall.Syscall6 " +
		"futex usleep madvise sysMmap sysMunmap tgkill getpid write1 read",
	EntersKernel:  "syscall.Syscall syscall.Syscall6 syscall.RawSyscall syscall.RawSyscall6",
	CallsC:        "cgocall",
	Preempts:      "asyncPreempt*",
	EndsGoroutine: "goexit",

	ForcesGC:      "GC",
	StopsWorld:    "ReadMemStats stopTheWorld startTheWorld",
	RunsBenchmark: "testing.(*B).runN",
	GetsFromPool:  "sync.(*Pool).Get",
	UsesMap:       "mapaccess* mapassign* mapdelete*",
	UsesSocket:    "internal/poll.(*FD).Read",
	WritesOut:     "internal/poll.(*FD).Write* internal/poll.(*FD).Pwrite internal/poll.(*FD).Fsync",
	ReadsProcs:    "GOMAXPROCS",
	FiresTimer:    "time.sendTime time.goFunc",

	AwaitsHTTPConn: "net/http.(*Transport).getConn",
	AwaitsSQLConn:  "database/sql.(*DB).conn",
})

// RuntimeLockOf names the runtime's own locks by the functions that take them.
// The locks inside channels and sync's semaphores have the empty name, because
// they go by the names that the program gives them.
var RuntimeLockOf = newTable(map[string]string{
	"": "chansend* chanrecv* closechan send recv sellock selunlock selectgo* chanparkcommit selparkcommit " +
		"semacquire1 semrelease1 goparkunlock parkunlock_c sync.runtime_notifyList*",
	"sched.lock": "GOMAXPROCS schedule findRunnable wakep goschedImpl runqputslow runqputbatch startm stopm handoffp injectglist* " +
		"exitsyscall* entersyscall* checkIdleGCNoP checkRunqsNoP incidlelocked sysmon runSafePointFn forEachPInternal gcstopm " +
		"stopTheWorldWithSema startTheWorldWithSema",
	"sched.gFree.lock":   "gfget gfput",
	"sched.sudoglock":    "acquireSudog releaseSudog",
	"sched.deferlock":    "newdefer popDefer",
	"allglock":           "allgadd forEachG",
	"mheap_.lock":        "(*mheap).* (*pageAlloc).* (*sweepLocked).*",
	"stackpool":          "stackalloc stackfree stackcache*",
	"mheap_.speciallock": "addfinalizer removefinalizer addCleanup addspecial removespecial freeSpecial getOrAddWeakHandle",
	"finlock":            "queuefinalizer runFinalizers runfinq",
	"timers.mu":          "(*timers).*",
	"timer.mu":           "(*timer).*",
	"itabLock":           "getitab",
	"reflectOffs.lock":   "reflectOffsLock reflectOffsUnlock",
	"profInsertLock":     "stkbucket mProf_* saveBlockEventStack",
	"pollDesc.lock":      "internal/poll.runtime_pollSetDeadline netpolldeadlineimpl",
})

// A Housekeeping is a part of the runtime whose memory accesses and locks are its own.
type Housekeeping int

// The parts.
const (
	_              Housekeeping = iota
	Manages                     // the allocator, the collector and the scheduler
	QueuesSleepers              // on sync's semaphores
)

// HousekeepingOf holds the functions that lead into those parts.
var HousekeepingOf = newTable(map[Housekeeping]string{
	Manages:        "malloc* systemstack* mcall* morestack* gc* wbBuf* bulkBarrier* sig* acquireSudog* releaseSudog*",
	QueuesSleepers: "sema*",
})

// An Effect is how a call differs from an ordinary one, for those who read machine code.
type Effect int

// The effects.
const (
	_            Effect = iota
	NeverReturns        // it fails, or restarts its caller on a larger stack
	KeepsRegisters
)

// EffectOf holds the functions whose calls have an effect.
var EffectOf = newTable(map[Effect]string{
	NeverReturns:   "panic* goPanic* gopanic* throw* morestack*",
	KeepsRegisters: "duff*",
})

// A TimerCall is something that a benchmark does to its timer.
type TimerCall int

// The calls.
const (
	_ TimerCall = iota
	StartsTimer
	ResetsTimer
	StopsTimer
)

// TimerCallOf holds the functions that make them.
var TimerCallOf = newTable(map[TimerCall]string{
	StartsTimer: "testing.(*B).StartTimer", ResetsTimer: "testing.(*B).ResetTimer", StopsTimer: "testing.(*B).StopTimer",
})
