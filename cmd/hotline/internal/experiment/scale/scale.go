// Package scale measures how throughput changes with one setting, such as
// GOMAXPROCS, and says which value is best.
//
// [Results] come from a [Sweep] on this machine or from files in Go's benchmark
// format, and [Analyze] treats both alike.
package scale

// The settings that are not a sub-benchmark's own parameter.
const (
	paramProcs = "gomaxprocs"
	// paramGOGC is written into the benchmark's name, where benchstat can split on it.
	paramGOGC = "gogc"
)

// Results are the rows of a sweep.
type Results struct {
	// Param is what was swept: a parameter in the benchmarks' names, or if it
	// is empty, GOMAXPROCS.
	Param string

	rows  []row
	notes []string
}

// Empty reports whether nothing was measured.
func (r *Results) Empty() bool { return len(r.rows) == 0 }

// A row is one line of a benchmark file.
type row struct {
	origin
	name       string // without the GOMAXPROCS suffix
	procs      int
	iterations int
	failed     bool               // its benchmark did not finish, at this setting or another
	values     map[string]float64 // by unit; always has a positive ns/op
}

func (r row) rate() float64 { return 1e9 / r.values[unitTime] }

// An origin is what a benchmark file's configuration lines say of a row.
type origin struct {
	file      string
	pkg       string
	toolchain string
	machine
	// swept says that hotline ran it, a process for each row and in rounds.
	swept   bool
	spoiled string // why the timing cannot be trusted
}

// A machine is where a row was measured.
type machine struct {
	goos, goarch, cpu string
	cpus, cores       int // usable; zero if unknown
}

// The units of a row's values.
const (
	unitTime     = "ns/op"
	unitBusy     = "busy-cpus"
	unitCycles   = "gc-cycles/s"
	unitPaused   = "gc-paused-%"
	unitPauseP99 = "p99-gc-pause-ns"
	unitHeap     = "peak-heap-B"
	unitDelayP50 = "p50-sched-delay-ns"
	unitDelayP99 = "p99-sched-delay-ns"
)
