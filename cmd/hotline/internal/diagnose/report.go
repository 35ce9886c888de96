package diagnose

import (
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// schema is the version of the JSON form of a Report.
const schema = 1

// A Verdict sums up a run or a report.
type Verdict string

// The verdicts.
const (
	Healthy      Verdict = "healthy"
	Inconclusive Verdict = "inconclusive"
	Limited      Verdict = "limited"
)

// A Cause is an account of the ledger. All but Work, NoDemand and Unexplained are
// reasons why a program does not scale.
type Cause string

// The accounts.
const (
	// The CPU was busy.
	Work         Cause = "work"
	FalseSharing Cause = "false-sharing"
	TrueSharing  Cause = "true-sharing"
	Kernel       Cause = "kernel"
	StackGrowth  Cause = "stack-growth"
	NUMA         Cause = "numa"
	Memory       Cause = "memory"

	// It was busy, or idle while work waited.
	Lock      Cause = "lock"
	GC        Cause = "gc"
	Scheduler Cause = "scheduler"

	// It was idle while work waited.
	Pool      Cause = "pool"
	Serial    Cause = "serial"
	Imbalance Cause = "imbalance"
	IO        Cause = "io"

	// It was withheld.
	Throttling Cause = "throttling"
	CPUWait    Cause = "cpu-wait"

	NoDemand    Cause = "no-demand"
	Unexplained Cause = "unexplained"
)

// allAccounts is the order in which accounts are listed.
var allAccounts = []Cause{
	Work, Throttling, CPUWait, FalseSharing, TrueSharing, Lock, GC, Scheduler, Pool, Serial, Imbalance, IO,
	Kernel, StackGrowth, Memory, NUMA, NoDemand, Unexplained,
}

// A Kind is a form of false sharing. Each has its own cure.
type Kind string

// The kinds of false sharing.
const (
	Fields   Kind = "fields"
	Elements Kind = "elements"
	Objects  Kind = "objects"
	Globals  Kind = "globals"
	NilCheck Kind = "nil-check"
)

// A Report is the diagnosis of a recording. Its JSON form is a promise to users.
// The fields that hold sentences are filled in by package report.
type Report struct {
	Schema   int             `json:"schema"`
	Engine   evidence.Engine `json:"engine"`
	Verdict  Verdict         `json:"verdict"`
	Reason   string          `json:"reason,omitempty"`
	Runs     []Run           `json:"runs"`     // in the order of Recording.Runs
	Findings []Finding       `json:"findings"` // the largest gain first
	// Opportunities are costs that are there on one CPU too or, in the model, contention
	// that is predicted to cost little. They have no part in any verdict.
	Opportunities []Finding `json:"opportunities,omitempty"`
	// Predictions are the model's, and have no part in any verdict.
	Predictions []Prediction `json:"predictions,omitempty"`
	// Recurring groups the findings of merged recordings.
	Recurring []Recurrence `json:"recurring,omitempty"`
	Baseline  *Comparison  `json:"baseline,omitempty"`

	Recording *evidence.Recording `json:"-"`
}

// A Run is the diagnosis of one [evidence.Run].
type Run struct {
	Package    string             `json:"package,omitempty"`
	Benchmark  string             `json:"benchmark,omitempty"`
	Program    string             `json:"program,omitempty"`
	Instance   *evidence.Instance `json:"instance,omitempty"`
	Method     evidence.Method    `json:"method,omitempty"`
	CPUs       int                `json:"cpus,omitempty"`
	Samples    int64              `json:"samples,omitempty"`
	Verdict    Verdict            `json:"verdict"`
	Reason     string             `json:"reason,omitempty"`
	Failure    string             `json:"failure,omitempty"`
	Ledger     *Ledger            `json:"ledger,omitempty"`
	Scaling    *Scaling           `json:"scaling,omitempty"`
	Model      *ModelRun          `json:"model,omitempty"`
	Checked    []Cause            `json:"checked"`
	RuledOut   []Cause            `json:"ruled_out"` // checked, and small
	BlindSpots []string           `json:"blind_spots"`
	Notes      []string           `json:"notes,omitempty"` // worth knowing, but no finding

	// Waits says who waits for what, the most goroutines first.
	Waits []Wait `json:"waits,omitempty"`
	// Grew holds the functions that take longer on all CPUs than on one, if much is unexplained.
	Grew []Growth `json:"grew,omitempty"`

	// Sleeps holds every place in the census where goroutines are off the CPU.
	Sleeps []Sleep `json:"-"`

	Doubt Doubt `json:"-"`
	Gaps  []Gap `json:"-"`
	// Crowded is the part of a test's CPU time that other processes took, if it is large.
	Crowded float64 `json:"-"`
}

// A Wait is a place where goroutines come and go, and what they wait for there.
type Wait struct {
	Role string `json:"goroutine"` // the function that the goroutines were started for
	Site
	// Call is the library function in which they wait, if that is not the Site's.
	Call       string  `json:"call,omitempty"`
	Reason     string  `json:"reason"`
	Goroutines float64 `json:"goroutines"` // on average
	// Account is where the CPUs go that they leave idle, and On is the subject there.
	// Both are empty for goroutines that wait for work.
	Account Cause  `json:"account,omitempty"`
	On      string `json:"on,omitempty"`
	// HeldUpBy is the role of the goroutines that keep them waiting, if that was seen.
	HeldUpBy string `json:"held_up_by,omitempty"`
}

// A Sleep is the time that goroutines were off the CPU in one stack.
type Sleep struct {
	evidence.Sample
	// Idle says that they had no work in hand. Otherwise Account and On are as in a
	// [Wait], and are empty for goroutines that were preempted.
	Idle    bool
	Account Cause
	On      string
}

// A Growth is a function that takes more CPU time per operation on all CPUs than on one.
type Growth struct {
	Function string  `json:"function"`
	CPUs     float64 `json:"cpus"` // the excess
}

// More sums up the small sites of an account.
type More struct {
	Sites int     `json:"sites"`
	CPUs  float64 `json:"cpus"`
}

// Scaling accounts for a benchmark's timed speed-up.
type Scaling struct {
	evidence.Scaling
	// Ideal is the number of CPUs that it had work for, or of cores if those are fewer.
	Ideal float64 `json:"ideal"`
	// Unexplained is the part of the loss, from 0 to 1, that is in no account.
	Unexplained float64 `json:"unexplained"`
}

// A Finding is one thing to fix.
type Finding struct {
	Run        int    `json:"run"` // index into Report.Runs
	Cause      Cause  `json:"cause"`
	Kind       Kind   `json:"kind,omitempty"`
	Subject    string `json:"subject"`
	ImportPath string `json:"import_path,omitempty"`

	CPUs  float64 `json:"cpus,omitempty"`      // that it takes in the ledger, busy or idle
	Share float64 `json:"share,omitempty"`     // of CPU time
	Idle  float64 `json:"idle_cpus,omitempty"` // CPUs that it keeps idle, on average
	Gain  float64 `json:"gain,omitempty"`      // the estimated speed-up from the cure
	// Loss is the part of the timed loss, from 0 to 1, that it explains.
	Loss float64 `json:"loss,omitempty"`
	// TransfersPerOp and Model are the model engine's counts.
	TransfersPerOp float64      `json:"transfers_per_op,omitempty"`
	Model          *ModelCounts `json:"model,omitempty"`
	Baseline       *Standing    `json:"baseline,omitempty"`

	// Together is set if the finding stands for several small sites, of which Subject
	// is the largest. More sums up the account's sites that are in no finding.
	Together *More `json:"together,omitempty"`
	More     *More `json:"more,omitempty"`

	Cure Cure  `json:"cure,omitempty"`
	Seen Facts `json:"-"`

	Parties []Party  `json:"parties"`           // the most important first
	Summary string   `json:"summary,omitempty"` // what happens, in a sentence
	Details []string `json:"details,omitempty"` // the evidence and its figures, a sentence each
	Advice  string   `json:"advice"`
	Snippet string   `json:"snippet,omitempty"` // the cure, in Go

	// Waits is a histogram of the waits for a CPU, shortest first.
	Waits []Bucket `json:"waits,omitempty"`

	// Path leads to the subject, if that is a place in memory.
	Path evidence.Path `json:"-"`
	// Line is the costliest of the finding's cache lines, if it has any.
	Line *evidence.Line `json:"-"`
	// Stacks gives, for each stack of the run's profile that the finding
	// explains, the part of its time that it explains, from 0 to 1.
	Stacks map[evidence.StackID]float64 `json:"-"`

	// rank orders findings: the gain or, in the model, the weighted transfers.
	rank float64
}

// A Bucket counts the durations below a bound that no earlier Bucket counts.
type Bucket struct {
	Below time.Duration `json:"below_ns"`
	Count int64         `json:"count"`
}

// A Party is one piece of code that takes part in a finding.
type Party struct {
	Name     string `json:"name"`
	Access   string `json:"access,omitempty"` // "read", "write", or a verb such as "lock" or "allocate"
	Function string `json:"function"`
	Position string `json:"position,omitempty"`
	// Caller is the user's own call site, if Function is in a dependency.
	Caller *Site `json:"caller,omitempty"`
	// Bytes is its place in Finding.Line, if it has one.
	Bytes *Bytes  `json:"bytes,omitempty"`
	Share float64 `json:"share,omitempty"` // of CPU time

	Path  evidence.Path    `json:"-"`
	Stack evidence.StackID `json:"-"`
}

// A Site is a place in the source.
type Site struct {
	Function string `json:"function"`
	Position string `json:"position"`
}

// Bytes is the part of a cache line that a party uses.
type Bytes struct {
	Offset   int  `json:"offset"`
	Size     int  `json:"size"`
	Atomic   bool `json:"atomic,omitempty"`
	NilCheck bool `json:"nil_check,omitempty"`
}
