package evidence

import (
	"slices"
	"time"
)

// An Engine is a way of observing a program.
type Engine string

// The engines.
const (
	EngineSample Engine = "sample"
	EngineModel  Engine = "model"
)

// A Recording is everything that one call of hotline observed.
type Recording struct {
	Engine  Engine    `json:"engine"`
	Time    time.Time `json:"time,omitzero"`
	Machine Machine   `json:"machine"`
	Runs    []*Run    `json:"runs"`
	// Sources holds the lines of source around the positions that matter, by
	// [Frame.File] and line number, so that a report needs no checkout.
	Sources map[string]map[int]string `json:"sources,omitempty"`
}

// Machine describes where a recording was made.
type Machine struct {
	OS   string `json:"os"`
	Arch string `json:"arch"`
	CPU  string `json:"cpu,omitempty"`
}

// A Mode is the way a target was run.
type Mode string

// The modes.
const (
	ModeTest   Mode = "test"
	ModeRun    Mode = "run"
	ModeAttach Mode = "attach"
	ModeFile   Mode = "file" // a profile or trace that something else recorded
)

// A Method is the means by which a run's samples were taken.
type Method string

// The methods of the sampling engine.
const (
	MethodPerf   Method = "perf"
	MethodPtrace Method = "ptrace"
)

// A Run is one benchmark, one package's tests, or one process.
type Run struct {
	Mode      Mode      `json:"mode"`
	Package   string    `json:"package,omitempty"`   // import path
	Benchmark string    `json:"benchmark,omitempty"` // with its sub-benchmark, without the -N suffix
	Program   string    `json:"program,omitempty"`   // the executable's base name, under run and attach
	Module    string    `json:"module,omitempty"`    // the main module: its code is the user's own
	GoVersion string    `json:"go_version,omitempty"`
	Instance  *Instance `json:"instance,omitempty"`

	Method   Method `json:"method,omitempty"`
	CPUs     int    `json:"cpus"`                // that it could use: the lesser of its affinity and GOMAXPROCS
	Cores    int    `json:"cores,omitempty"`     // that its affinity lies on, if some of its CPUs are hyper-threads of one core
	LineSize int    `json:"line_size,omitempty"` // bytes in a cache line

	Symbols
	Profile  Profile  `json:"profile,omitzero"`   // on all CPUs
	Baseline *Profile `json:"baseline,omitempty"` // the same benchmark on one CPU
	Scaling  *Scaling `json:"scaling,omitempty"`
	Lines    []Line   `json:"lines,omitempty"`
	// Stores is the part of Profile in which a thread stood at a plain store.
	Stores []Sample `json:"stores,omitempty"`
	Locks  []Lock   `json:"locks,omitempty"`
	Census *Census  `json:"census,omitempty"`
	Heap   *HeapUse `json:"heap,omitempty"`

	Trace       *Trace       `json:"trace,omitempty"`
	Contention  *Contention  `json:"contention,omitempty"`
	Allocations *Allocations `json:"allocations,omitempty"`
	Switches    *Switches    `json:"switches,omitempty"`

	Throttling *Throttling `json:"throttling,omitempty"`
	RunQueue   *RunQueue   `json:"run_queue,omitempty"`
	Placement  *Placement  `json:"placement,omitempty"`
	Counters   *Counters   `json:"counters,omitempty"`
	Model      *Model      `json:"model,omitempty"`

	// BlindSpots says what could not be seen, and how to see it.
	BlindSpots []string `json:"blind_spots,omitempty"`
	// Distorted says why the evidence does not show the program as it normally
	// runs, such as a build with -race. Nothing can be concluded from such a run.
	Distorted string `json:"distorted,omitempty"`
	// Unwatched says that no watchpoints confirmed the samples.
	Unwatched bool `json:"unwatched,omitempty"`
	// Partial is set if a cause may be missing from the evidence, for a reason that
	// is among the blind spots. Such a run rules nothing out.
	Partial bool `json:"partial,omitempty"`
	// Failure says how the target failed or the run was cut short. The rest of
	// the run holds what was seen until then.
	Failure string `json:"failure,omitempty"`
}

// An Instance tells a run from others of the same program.
type Instance struct {
	Host string    `json:"host,omitempty"`
	PID  int       `json:"pid,omitempty"`
	End  time.Time `json:"end,omitzero"`
	File string    `json:"file,omitempty"` // that it was merged from
}

// AddBlindSpot records something that could not be seen, once.
func (r *Run) AddBlindSpot(text string) {
	if !slices.Contains(r.BlindSpots, text) {
		r.BlindSpots = append(r.BlindSpots, text)
	}
}

// A Profile says where a process spent its CPU time.
type Profile struct {
	Wall time.Duration `json:"wall_ns"`
	// CPU is all the CPU time used during Wall, the kernel's part included.
	// Unless Kernel is set, samples cover user code only and add up to less.
	CPU     time.Duration `json:"cpu_ns"`
	Samples []Sample      `json:"samples,omitempty"`
	Lost    int64         `json:"lost,omitempty"` // samples that the kernel dropped

	// Kernel says that the kernel's time was sampled too. Those samples have
	// [KernelFunction] as their innermost frame.
	Kernel bool `json:"kernel,omitempty"`
	// NsPerOp is what a benchmark reported for the round that the profile covers.
	NsPerOp float64 `json:"ns_per_op,omitempty"`

	// Goroutines is how many goroutines were typically taking turns on the CPUs.
	Goroutines int `json:"goroutines,omitempty"`
	// Parallel counts the samples taken while another of the program's
	// goroutines was seen running on another CPU.
	Parallel int64 `json:"parallel,omitempty"`
}

// Sampled returns the number of samples and the time they stand for.
func (p *Profile) Sampled() (count int64, total time.Duration) {
	for _, s := range p.Samples {
		count += s.Count
		total += s.Time
	}
	return count, total
}

// A Sample is the time spent in one stack.
type Sample struct {
	Stack StackID       `json:"stack"`
	Count int64         `json:"count,omitempty"`
	Time  time.Duration `json:"ns"`
}

// Scaling is a benchmark timed without observers, in interleaved rounds.
type Scaling struct {
	Points []ScalingPoint `json:"points"` // one CPU first, all CPUs last
	// Speedup is the last point's throughput over the first's, from paired
	// rounds, and Low to High is its interval.
	Speedup float64 `json:"speedup"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	// Control is the speed-up that plain arithmetic got between the rounds, if that was timed.
	// It is the lower quartile, since the rounds are longer than the moments that it sees.
	Control float64 `json:"control,omitempty"`
	// Spoiled says why the timing cannot be trusted, if it cannot.
	Spoiled string `json:"spoiled,omitempty"`
}

// A ScalingPoint is a benchmark's speed at one GOMAXPROCS.
type ScalingPoint struct {
	CPUs    int     `json:"cpus"`
	NsPerOp float64 `json:"ns_per_op"` // the median
	Rounds  int     `json:"rounds"`
}
