package eventlog

// This file is also compiled into the target's runtime, so that both ends of
// the stream share one definition. It can import nothing.

// Kinds of record. A record is a run of little-endian 64-bit words. The first,
// its head, is kind | size<<8 | address<<16. A stamp is the word
// stack | home<<24 | clock<<32, with the low half of the clock. A string is a
// word with its length, and then its bytes, padded to whole words.
const (
	// Accesses, each within one Unit: head, stamp.
	EvRead = iota
	EvLoad // atomic
	EvWrite
	EvStore // atomic: store, add, swap, compare-and-swap
	EvSend  // a channel's lock, taken to send or close
	EvRecv  // a channel's lock, taken to receive

	// Mutexes: head, stamp. Only EvWait has a stack.
	EvWait
	EvLock
	EvRLock
	EvUnlock

	EvRetry // head, stamp: the compare-and-swap just before failed

	EvRun      // head with the core as size and the goroutine as address; clock
	EvWake     // head with the woken goroutine as address; 1 if it waited for a mutex
	EvAlloc    // head; stamp; size | slot size<<48, 0 if large; type
	EvHolder   // head with a pointer's value as address; where the pointer lies
	EvStack    // head with the depth as size and the stack's number as address; return addresses
	EvPC       // head with the count of frames as size; for each: line, function, file
	EvType     // head with the reflect.Kind as size; size; element; count of fields; name; package; for each field: offset, type, name
	EvProgress // head with GOMAXPROCS as address; clock; work; overlap
	EvMark     // head with the mark as size and b.N as address; name
	EvStart    // head with the address of runtime.firstmoduledata; 0
	EvPinned   // head; 0: a goroutine locked to its thread took turns
)

// Marks, by which package testing tells what a benchmark is doing.
const (
	MarkBegin = iota // a round of b.N operations starts
	MarkReset
	MarkResume
	MarkPause
	MarkEnd
	MarkFailed // in place of MarkEnd: the benchmark reported an error
	MarkParent // in place of MarkEnd: the round was skipped, or only ran sub-benchmarks
)

// Positions in the comma-separated numbers of the variable EnvSettings.
const (
	SetPipe     = iota // descriptor or handle for the stream
	SetCores           // GOMAXPROCS and NumCPU
	SetReach           // how many Units to either side of an access can share a line with it
	SetSeed            // for the schedule and the runtime's random numbers
	SetQuantum         // mean ticks that a goroutine may run ahead on uncontended memory
	SetSlack           // most ticks that it may run ahead on contended memory
	SetHeat            // ticks for which a conflict makes memory count as fought over
	SetWake            // ticks from a wake-up until the goroutine runs
	SetSlice           // ticks for which a goroutine keeps a core that others wait for
	SetTickTime        // nanoseconds of -benchtime that one tick uses up
	SetCount
)

const (
	// EnvSettings names the variable that turns the model on in a target.
	EnvSettings = "HOTLINE_MODEL"
	// Unit is the size of the aligned blocks into which accesses are cut.
	Unit = 64
	// MaxCores is the most cores that can be modelled.
	MaxCores = 256
)
