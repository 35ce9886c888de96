package evidence

import "time"

// A Line is one cache line and those who used it.
type Line struct {
	Parties   []Party    `json:"parties"`
	Conflicts []Conflict `json:"conflicts,omitempty"`

	// Hits counts the accesses that watchpoints caught on the line. It is zero
	// if the line was never watched.
	Hits int64 `json:"hits,omitempty"`
	// Missed is the part of the busy threads that even the widest burst left out.
	Missed float64 `json:"missed,omitempty"`
	// Interval is the least mean time between moves from core to core, of this
	// line and those that it stands for, that the watchpoints leave possible.
	// Zero means too short to tell.
	Interval time.Duration `json:"interval_ns,omitempty"`

	Spread *Spread `json:"spread,omitempty"` // in the model
}

// An Access is the way an instruction uses memory.
type Access string

// The accesses.
const (
	Read     Access = "read"
	Write    Access = "write"     // a plain store, or a plain read-modify-write
	Atomic   Access = "atomic"    // an atomic store or read-modify-write
	NilCheck Access = "nil-check" // the compiler's load of an object's first byte
)

// Writes reports whether the access takes the line away from other cores.
func (a Access) Writes() bool { return a == Write || a == Atomic }

// A Party is one instruction's use of some bytes of a line.
type Party struct {
	Offset int     `json:"offset"` // from the start of the line
	Size   int     `json:"size"`
	Access Access  `json:"access"`
	Stack  StackID `json:"stack"` // the commonest
	Object Object  `json:"object,omitzero"`
	Path   Path    `json:"path,omitempty"` // empty if it could not be named

	// Samples is the CPU time of this access. It includes this line's part of
	// the time that the same stacks spent on lines that were not examined.
	Samples []Sample `json:"samples,omitempty"`
	// Guard is one more than the index in [Run.Locks] of the lock that is held
	// during the access, or zero.
	Guard int `json:"guard,omitempty"`
}

// Overlaps reports whether two parties to a line touch a common byte.
func (p *Party) Overlaps(q *Party) bool {
	return p.Offset < q.Offset+q.Size && q.Offset < p.Offset+p.Size
}

// A Conflict counts the times that Victim used a line close in time to a write
// by Writer, from another goroutine on another CPU. Both index [Line.Parties],
// and they may be the same party.
type Conflict struct {
	Writer int `json:"writer"`
	Victim int `json:"victim"`
	// Sampled counts those seen by coinciding samples, and Watched those seen
	// in an exact order of accesses: by watchpoints, or in the model.
	Sampled int64 `json:"sampled,omitempty"`
	Watched int64 `json:"watched,omitempty"`
	// Apart counts those of Watched in which the victim's goroutine had no use
	// for the written bytes, so that padding would have spared it.
	// SampledApart counts those of Sampled.
	Apart        int64 `json:"apart,omitempty"`
	SampledApart int64 `json:"sampled_apart,omitempty"`

	Traffic *Traffic `json:"traffic,omitempty"` // in the model
}

// A Storage is a kind of memory.
type Storage string

// The kinds of memory. The empty Storage is unknown.
const (
	Heap   Storage = "heap"
	Global Storage = "global"
)

// An Object is the heap allocation or global variable that holds an access.
type Object struct {
	Storage Storage `json:"storage,omitempty"`
	Start   int64   `json:"start,omitempty"` // from the start of the line; may be negative
	Size    int64   `json:"size,omitempty"`  // zero if its bounds are unknown
}
