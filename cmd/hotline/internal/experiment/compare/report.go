// Package compare says what a change did to a program's speed, and to what
// limits it. A [Job] measures the working tree against a git revision, and
// [Recordings] compares what was measured earlier.
//
// Package checkout makes the copy of the revision, timing holds the statistics,
// and view writes the [Report].
package compare

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

// schema is the version of the JSON form of a Report.
const schema = 1

// A Report holds the comparisons of one change. Users rely on its JSON form.
type Report struct {
	Schema int             `json:"schema"`
	Engine evidence.Engine `json:"engine"`
	// Verdict is the worst of the comparisons': slower, inconclusive, faster, same.
	Verdict timing.Verdict `json:"verdict"`
	// Base and Head name the two sides: before the change, and after it.
	Base        string        `json:"base"`
	BaseCommit  string        `json:"base_commit,omitempty"`
	Head        string        `json:"head"`
	Comparisons []*Comparison `json:"comparisons"`
	Notes       []string      `json:"notes,omitempty"`
}

// A Comparison is one benchmark, command or server, before and after.
type Comparison struct {
	Package   string `json:"package,omitempty"`
	Benchmark string `json:"benchmark,omitempty"`
	Program   string `json:"program,omitempty"`

	Outcome          // on all CPUs
	OneCPU  *Outcome `json:"one_cpu,omitempty"`

	// Cured and New hold the subjects of findings and opportunities.
	Cured []string `json:"cured"`
	New   []string `json:"new"`
	// Before and After are nil if the sides were not diagnosed.
	Before *Diagnosis `json:"before,omitempty"`
	After  *Diagnosis `json:"after,omitempty"`

	Notes []string `json:"notes,omitempty"`
}

// An Outcome is the change in speed on some number of CPUs.
type Outcome struct {
	CPUs    int            `json:"cpus,omitempty"`
	Verdict timing.Verdict `json:"verdict"`
	// Speedup is the speed after over the speed before, and Low to High is its
	// interval. Each is zero if it is unknown.
	Speedup float64 `json:"speedup,omitempty"`
	Low     float64 `json:"low,omitempty"`
	High    float64 `json:"high,omitempty"`
	// Reason says why it is inconclusive, or what weakens another verdict.
	Reason string `json:"reason,omitempty"`

	Rounds        int     `json:"rounds,omitempty"`
	NsPerOpBefore float64 `json:"ns_per_op_before,omitempty"`
	NsPerOpAfter  float64 `json:"ns_per_op_after,omitempty"`
	// Metrics are the other figures that both sides reported, such as B/op.
	Metrics []Metric `json:"metrics,omitempty"`

	Timing *timing.Result `json:"-"` // nil if it was not timed here
}

// A Metric is the median of a figure on each side.
type Metric struct {
	Unit   string  `json:"unit"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// A Diagnosis is what limits one side.
type Diagnosis struct {
	diagnose.Run
	Findings      []diagnose.Finding `json:"findings"`
	Opportunities []diagnose.Finding `json:"opportunities,omitempty"`
}

// All returns the findings, and then the opportunities.
func (d *Diagnosis) All() []diagnose.Finding { return slices.Concat(d.Findings, d.Opportunities) }

func newComparison(pkg, benchmark, program string) *Comparison {
	return &Comparison{Package: pkg, Benchmark: benchmark, Program: program, Cured: []string{}, New: []string{}}
}

// round leaves out the digits that mean nothing.
func (o *Outcome) round() {
	for _, x := range []*float64{&o.Speedup, &o.Low, &o.High, &o.NsPerOpBefore, &o.NsPerOpAfter} {
		*x = text.Significant(*x, 4)
	}
}

func (r *Report) conclude() {
	r.Schema = schema
	for _, r.Verdict = range []timing.Verdict{timing.Slower, timing.Inconclusive, timing.Faster, timing.Same} {
		if slices.ContainsFunc(r.Comparisons, func(c *Comparison) bool { return c.Verdict == r.Verdict }) {
			return
		}
	}
}
