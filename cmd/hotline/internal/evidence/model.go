package evidence

// The machine that is modelled unless another is asked for.
const (
	ModelCores    = 64
	ModelLineSize = 64
)

// Model holds what the model engine counted in a run, beside [Run.Lines].
// Its unit of time is the tick: one memory access or call.
type Model struct {
	Cores int    `json:"cores"`           // of the machine; the program may have set [Run.CPUs] lower
	Nodes int    `json:"nodes,omitempty"` // NUMA nodes, if transfers were split by them
	Seed  uint64 `json:"seed"`
	// Ops is the benchmark's b.N. It is zero for tests and programs.
	Ops     int64 `json:"ops,omitempty"`
	Elapsed int64 `json:"elapsed_ticks"`
	Work    int64 `json:"work_ticks"`    // of all cores together
	Overlap int64 `json:"overlap_ticks"` // the part of Work done while another core was busy
	// HandOffs counts the transfers that were left out because they passed data
	// from one goroutine to the next, or followed a goroutine to another core.
	HandOffs int64 `json:"hand_offs,omitempty"`

	// Blocked is the ticks that goroutines waited for mutexes, and Parked the part of them asleep.
	Blocked int64 `json:"blocked_ticks,omitempty"`
	Parked  int64 `json:"parked_ticks,omitempty"`
	// Workers is the number of cores that ran goroutines again and again.
	Workers int `json:"workers,omitempty"`
	// Scattered holds the misses that belong to no contended line and to no lock's writers.
	Scattered Misses `json:"scattered,omitzero"`
	// Fills counts the lines that came from memory, beyond the 16 MB that the model's caches hold.
	Fills int64 `json:"fills,omitempty"`
	// Allocators holds the bytes that stacks allocated, the most first.
	Allocators []LockUse `json:"allocators,omitempty"`

	Hardware *Hardware `json:"hardware,omitempty"`
	// Alone is a benchmark's ticks per operation on one core, and Native its time there.
	Alone  float64 `json:"ticks_alone,omitempty"`
	Native *Native `json:"native,omitempty"`

	Locks       []ModelLock  `json:"locks,omitempty"`
	Predictions []Prediction `json:"predictions,omitempty"`
}

// Traffic counts the work of the coherence protocol.
type Traffic struct {
	Transfers     int64 `json:"transfers,omitempty"`
	False         int64 `json:"false,omitempty"`      // transfers that padding would have spared
	CrossNode     int64 `json:"cross_node,omitempty"` // transfers between nodes
	Invalidations int64 `json:"invalidations,omitempty"`
	// FalseInvalidations are those by writes to bytes that no other core held.
	FalseInvalidations int64 `json:"false_invalidations,omitempty"`
	// Transitions counts changes of state in all caches, such as "M>I".
	Transitions map[string]int64 `json:"transitions,omitempty"`
}

// Add adds u to t.
func (t *Traffic) Add(u *Traffic) {
	t.Transfers += u.Transfers
	t.False += u.False
	t.CrossNode += u.CrossNode
	t.Invalidations += u.Invalidations
	t.FalseInvalidations += u.FalseInvalidations
	for name, n := range u.Transitions {
		if t.Transitions == nil {
			t.Transitions = map[string]int64{}
		}
		t.Transitions[name] += n
	}
}

// A Spread says how the traffic of a modelled line or lock was distributed.
// Lines and locks that are the same part of like objects are counted as one.
type Spread struct {
	Instances int `json:"instances"`
	// Hottest is the part of the traffic, from 0 to 1, on the busiest instance.
	Hottest float64 `json:"hottest"`
	Cores   int     `json:"cores"` // that took part
	// Misses is set for lines.
	Misses *Misses `json:"misses,omitempty"`
}

// A ModelLock is a mutex or a channel's lock, in the model.
type ModelLock struct {
	Path    Path   `json:"path,omitempty"`
	Channel bool   `json:"channel,omitempty"`
	Spread  Spread `json:"spread"`
	// Own is the traffic of locking and unlocking, and Guarded that of the
	// accesses made under the lock.
	Own     Traffic `json:"own"`
	Guarded Traffic `json:"guarded"`
	// Waits counts the times that a goroutine found it taken.
	Waits     int64 `json:"waits,omitempty"`
	WaitTicks int64 `json:"wait_ticks,omitempty"`
	// Holds is nil if none of them kept passing between cores.
	Holds *Holds `json:"holds,omitempty"`
	// Uses holds the stacks that lock and unlock, and Held those that miss under
	// the lock. The busiest come first.
	Uses []LockUse `json:"uses,omitempty"`
	Held []LockUse `json:"held,omitempty"`
}

// A LockUse counts the transfers and waits of one stack.
type LockUse struct {
	Stack StackID `json:"stack"`
	Count int64   `json:"count"`
}

// A Prediction holds the false sharing that another layout of memory would add.
type Prediction struct {
	LineSize int `json:"line_size"`
	// Shift is how many bytes further on every object lies.
	Shift int    `json:"shift,omitempty"`
	Lines []Line `json:"lines"`
}
