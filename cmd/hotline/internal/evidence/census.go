package evidence

// A Census says what goroutines were doing, from repeated looks at the runtime's
// own records. It needs no profile to be switched on in the target.
type Census struct {
	Looks    int     `json:"looks"`
	Running  float64 `json:"running"` // mean number of the program's goroutines
	Runnable float64 `json:"runnable"`
	Waits    []Wait  `json:"waits,omitempty"`

	// Moments holds the looks one by one, evenly thinned if they were many. It
	// tells who was waiting at the times when CPUs were idle. Recordings from
	// before the ledger have none.
	Moments []Moment `json:"moments,omitempty"`
	// Dormant is the number of goroutines that were left out because they slept
	// throughout, such as those of idle connections.
	Dormant int `json:"dormant,omitempty"`
	// Busiest holds the few goroutines that ran the most, each by one of its stacks.
	Busiest []Sample `json:"busiest,omitempty"`
}

// A Moment is one look at all the goroutines that are not dormant.
type Moment []Group

// A Group is the goroutines that one look found in one place.
type Group struct {
	Wait int `json:"w"` // index into [Census.Waits]
	// Goroutines is an estimate if there were too many to look at them all.
	Goroutines float64 `json:"n"`
}

// A Wait is the time that goroutines spent in one stack and one state.
type Wait struct {
	Sample
	// Reason is the runtime's word for it, such as "sync.Mutex.Lock" or "chan
	// send", or one of the reasons below that the runtime has no word for.
	Reason string `json:"reason"`

	// Arrivals counts the sightings of a goroutine that had run since it was last
	// looked at. A place where work waits has many, and a parking place has none.
	Arrivals int64 `json:"arrivals,omitempty"`
	// For says what most of the goroutines were waiting for, where Reason does not.
	For Awaited `json:"for,omitempty"`
}

// An Awaited is what a wait on a channel or a socket is for.
type Awaited string

// What can be awaited.
const (
	AwaitsRoom  Awaited = "room"  // in a channel, to send
	AwaitsItem  Awaited = "item"  // from a channel that outlives the wait
	AwaitsReply Awaited = "reply" // on a channel made for this wait, or a connection that the program opened
	AwaitsTimer Awaited = "timer"
)

// The reasons for a [Wait] or a [Park] that diagnosis tells apart. Where the
// runtime has a word for one, it is that word.
const (
	ReasonMutex     = "sync.Mutex.Lock"
	ReasonWriteLock = "sync.RWMutex.Lock"
	ReasonReadLock  = "sync.RWMutex.RLock"
	ReasonWaitGroup = "sync.WaitGroup.Wait"
	ReasonCond      = "sync.Cond.Wait"
	ReasonSend      = "chan send"
	ReasonReceive   = "chan receive"
	ReasonSelect    = "select"
	ReasonNetwork   = "IO wait"
	ReasonSleep     = "sleep"
	ReasonGC        = "GC" // for the collector: to assist, start or end it
	ReasonYield     = "runtime.Gosched"
	ReasonPreempted = "preempted"
	ReasonGo        = "go" // a new goroutine, before it first runs

	ReasonRunnable = "runnable"      // ready, and waiting for a P
	ReasonRunning  = "running"       // on a CPU; the stack is its latest sample's
	ReasonStopping = "stopping"      // on a CPU, with the world stopped or stopping
	ReasonGrowing  = "growing stack" // on a CPU, moving to a larger stack
	ReasonSyscall  = "system call"   // asleep in the kernel
	ReasonFutex    = "futex"         // asleep in the kernel on a lock or condition of C code
)

// IsLockReason reports whether a reason is a wait for a mutex.
func IsLockReason(reason string) bool {
	return reason == ReasonMutex || reason == ReasonWriteLock || reason == ReasonReadLock
}

// IsChannelReason reports whether a reason is a wait on channels.
func IsChannelReason(reason string) bool {
	return reason == ReasonSend || reason == ReasonReceive || reason == ReasonSelect
}

// IsOnCPU reports whether a reason is that of a goroutine that is not waiting at all.
func IsOnCPU(reason string) bool {
	return reason == ReasonRunning || reason == ReasonStopping || reason == ReasonGrowing
}
