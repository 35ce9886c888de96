package evidence

// A Lock is something that goroutines take turns with or sleep on: a mutex, a
// channel, a sync.Cond. Those that are the same field of different objects are
// one Lock.
type Lock struct {
	Path    Path  `json:"path,omitempty"` // empty if it could not be named
	Channel bool  `json:"channel,omitempty"`
	Shape   Shape `json:"shape,omitempty"` // of what is not a channel
	// Capacity is the length of a channel's buffer.
	Capacity int `json:"capacity,omitempty"`
	// Paired says that the code that waits on a channel or a Cond goes on to
	// release it again, so it serves as a semaphore and not as a queue.
	Paired bool `json:"paired,omitempty"`

	// Fast is the CPU time in locking and unlocking that did not have to wait.
	Fast []Sample `json:"fast,omitempty"`
	// Slow is the CPU time in spinning, parking and waking.
	Slow []Sample `json:"slow,omitempty"`
	// Ops is the CPU time in a channel's or a Cond's operations, outside its lock.
	Ops []Sample `json:"ops,omitempty"`
	// Held is the CPU time of those who keep the others waiting, and Asleep their
	// time off the CPU. They hold the lock exclusively or, if it is a full queue,
	// their code receives from a channel.
	Held   []Sample `json:"held,omitempty"`
	Asleep []Wait   `json:"asleep,omitempty"`
	// Blocked is the time that goroutines slept on it, and Woken the time
	// from being woken to running again.
	Blocked []Sample `json:"blocked,omitempty"`
	Woken   []Sample `json:"woken,omitempty"`
}

// A Shape is a kind of [Lock].
type Shape string

// The shapes.
const (
	ShapeMutex   Shape = ""
	ShapeChannel Shape = "channel" // in an [Operation]; a Lock sets Channel
	ShapeCond    Shape = "cond"
	ShapeFD      Shape = "fd"   // lets one goroutine at a time read or write a file or socket
	ShapeC       Shape = "c"    // a mutex of C code
	ShapeSpin    Shape = "spin" // a word that a loop polls until it changes
)
