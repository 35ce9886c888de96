package diagnose

import "github.com/hotline-go/hotline/cmd/hotline/internal/evidence"

// A Cure is a change that fits the code that was seen. A finding has none if no
// change is known to fit.
type Cure string

// The cures.
const (
	Pad Cure = "pad"

	StripeCounter Cure = "stripe-counter" // an integer that all add to
	StripeValue   Cure = "stripe-value"   // other data that all write
	PublishLess   Cure = "publish-less"   // one writes and the others read
	BatchSlots    Cure = "batch-slots"    // pointers in a queue or a table
	WriteMapLess  Cure = "write-map-less" // the inside of a sync.Map

	UseAtomic      Cure = "use-atomic"       // a mutex around one number
	ReadWithout    Cure = "read-without"     // a read lock that nobody waits for
	ShardMap       Cure = "shard-map"        // a mutex around a map
	MoveWorkOut    Cure = "move-work-out"    // long computation under a lock
	MoveWaitOut    Cure = "move-wait-out"    // the holder sleeps
	BufferOutput   Cure = "buffer-output"    // the holder writes
	MoreSockets    Cure = "more-sockets"     // an fd mutex
	OwnChannel     Cure = "own-channel"      // one channel in many selects
	PollFlag       Cure = "poll-flag"        // receives that never wait
	UseMutex       Cure = "use-mutex"        // a spin lock
	CacheProcs     Cure = "cache-gomaxprocs" // runtime.GOMAXPROCS on a hot path
	RaiseLimit     Cure = "raise-limit"
	RaiseHTTPLimit Cure = "raise-http-limit"
	RaiseSQLLimit  Cure = "raise-sql-limit"
	AddWorkers     Cure = "add-workers"
	Parallelise    Cure = "parallelise"
	ShareOut       Cure = "share-out" // hand work to whoever is free
	Overlap        Cure = "overlap"   // more waits at a time

	AllocateLess  Cure = "allocate-less"
	KeepPool      Cure = "keep-pool" // a sync.Pool that misses
	FewerPointers Cure = "fewer-pointers"
	DropForcedGC  Cure = "drop-forced-gc"
	StopLess      Cure = "stop-less"

	Batch         Cure = "batch"
	Signal        Cure = "signal"
	FewerStarts   Cure = "fewer-goroutines"
	BlockInstead  Cure = "block-instead" // of polling with Gosched
	UnlockThread  Cure = "unlock-thread"
	ReuseTimers   Cure = "reuse-timers"
	KeepWorkers   Cure = "keep-workers" // and so their stacks
	FewerCalls    Cure = "fewer-calls"  // into the kernel
	ReuseMemory   Cure = "reuse-memory" // page faults
	TouchLess     Cure = "touch-less"
	RaiseQuota    Cure = "raise-quota"
	MoveNeighbour Cure = "move-neighbours"
	DedicatedCPUs Cure = "dedicated-cpus"
	BindToNode    Cure = "bind-to-node"
	OnePerNode    Cure = "one-per-node"
)

// Facts is what was seen of a finding. Each cause sets the fields that it has.
type Facts struct {
	// OnOneCPU is the share of CPU time that the same code took on one CPU, if that was timed.
	OnOneCPU *float64
	// Activities divides its busy CPUs by what the runtime was doing.
	Activities [evidence.Activities]float64
	Proof      *Proof

	Lock *evidence.Lock
	// RuntimeLock is set if it is one of the runtime's own.
	RuntimeLock string
	// Waiters is the mean number of goroutines that wait for it, and Woken of those
	// that have been woken and wait to be scheduled.
	Waiters, Woken float64
	Holders        *Holders
	// Limit is the size of a pool, or the number of siblings that share uneven work.
	Limit int

	// Through is the chain of calls that most of its time goes through, outermost first.
	Through []Part
	// Call is the library function or system call at the end of it.
	Call string
	Made *evidence.Made
	Live []evidence.Live
	// Rarer is the part of its CPUs that fewer collections would save.
	Rarer float64

	// Slowdown is how many times as long an operation's own code takes as on one CPU.
	Slowdown float64
	Quota    *evidence.Quota
	Remote   *Remote
	// Spread is how a modelled finding's traffic is distributed, and Guarded the part
	// of a lock's that is made under it.
	Spread  evidence.Spread
	Guarded float64
	// Predicted says that its CPUs and gain come from the model.
	Predicted bool
}

// A Part is a named share of something.
type Part struct {
	Name  string
	Share float64
}

// Proof is what shows that some cache lines are shared.
type Proof struct {
	Lines            int
	Hits, Conflicts  int64 // caught by watchpoints; zero if they confirmed nothing
	Pairs            int64 // of samples
	SeveralWriteSame bool
}

// Holders describes the goroutines that others wait for.
type Holders struct {
	// OnCPU and Asleep are their mean numbers.
	OnCPU, Asleep float64
	// Running divides the time on the CPU by function, and Sleeping the rest by call.
	Running, Sleeping []Part
	// Why is the commonest reason for their sleep.
	Why string
	// Ceiling is the most CPUs that one such lock lets do useful work, by Amdahl's
	// law. It is zero if there are several locks of the name.
	Ceiling float64
}

// Remote describes accesses to other NUMA nodes.
type Remote struct {
	Share  float64 // of the time in accesses to large data
	Fields []RemoteField
	// The node whose CPUs made most of the accesses, the node whose memory served
	// most, and their shares.
	CPUNode, MemoryNode   int
	CPUShare, MemoryShare float64
}

// A RemoteField is one field's part in [Remote].
type RemoteField struct {
	Part
	Footprint int64
}

// A Doubt is a reason why a run is inconclusive.
type Doubt string

// The doubts.
const (
	Failed          Doubt = "failed"
	Distorted       Doubt = "distorted"
	OneCPU          Doubt = "one-cpu"
	NoTrace         Doubt = "no-trace"
	NothingParallel Doubt = "nothing-parallel"
	NearlyIdle      Doubt = "nearly-idle"
	TooShort        Doubt = "too-short"
	Crowded         Doubt = "crowded"
	PartlySeen      Doubt = "partly-seen"
	NotExplained    Doubt = "not-explained"
	TooNoisy        Doubt = "too-noisy"

	// The model's.
	FewOperations Doubt = "few-operations"
	NotModelled   Doubt = "not-modelled"  // sleep or memory bandwidth decides
	MostlyUnseen  Doubt = "mostly-unseen" // nearly all the time has no ticks, and it matters where it lies
	NoOnePlace    Doubt = "no-one-place"  // a large loss is predicted, and no line or lock has much of it
)

// A Gap is something that the diagnosis could not tell from the evidence.
type Gap int

// The gaps.
const (
	NoOneCPURun     Gap = iota // so slowness and lost scaling were told apart by the kind of work
	KernelUnsampled            // so its time was shared out by the number of calls
	FewLooks                   // at the goroutines, or none in a form that tells who waits for whom
	Starved                    // it got too few of its CPUs for contention to show
	OneCore                    // its CPUs are threads of the same cores, between which no line moves
	HiddenQuota                // a cgroup that could not be read may have stopped it
	RemoteUnsure               // too few addresses to tell which node served them
	TraceOnly                  // a trace without a CPU profile
	AllocationsOnly            // an allocation profile without a CPU profile
)
