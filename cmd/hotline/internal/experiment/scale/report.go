package scale

import (
	"encoding/json"
	"io"
	"math"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale/curve"
)

const (
	// schema is the version of the JSON form of a Report.
	schema = 1
	// alpha is the chance that a confidence interval misses the true value.
	alpha = 0.05
)

// A Verdict says whether a sweep's figures can be trusted.
type Verdict string

// The verdicts.
const (
	Measured     Verdict = "measured"
	Inconclusive Verdict = "inconclusive"
)

// A Report is the analysis of a sweep. Users rely on its JSON form.
type Report struct {
	Schema  int       `json:"schema"`
	Sweep   string    `json:"sweep"`   // "gomaxprocs", "gogc" or a parameter's name
	Verdict Verdict   `json:"verdict"` // the worst of the series
	Series  []*Series `json:"series"`  // those of one benchmark are adjacent
	Notes   []string  `json:"notes,omitempty"`
}

// A Series is one benchmark from one source, at each setting.
type Series struct {
	Package    string `json:"package,omitempty"`
	Benchmark  string `json:"benchmark"`
	GOMAXPROCS int    `json:"gomaxprocs,omitempty"` // unless that is what was swept
	Source     string `json:"source,omitempty"`     // the file or toolchain, if there are several
	Baseline   string `json:"baseline,omitempty"`   // the source that Point.Relative compares with
	CPU        string `json:"cpu,omitempty"`

	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"` // why it is inconclusive
	// Best is the setting to use, and Ties are those whose timing is indistinguishable from
	// it.
	Best string   `json:"best,omitempty"`
	Ties []string `json:"ties,omitempty"`

	Points   []*Point    `json:"points"`
	Fits     []*Fit      `json:"fits,omitempty"`
	Modelled *ModelCurve `json:"model,omitempty"`
	Notes    []string    `json:"notes,omitempty"`
}

// A Point is a series at one setting.
type Point struct {
	Setting    string    `json:"setting"`
	GOMAXPROCS int       `json:"gomaxprocs"`
	Runs       int       `json:"runs"`
	Rate       Interval  `json:"ops_per_sec"`
	Speedup    Interval  `json:"speedup"`            // over the series' first point
	Relative   *Interval `json:"relative,omitempty"` // speed-up over the baseline's same setting
	Busy       float64   `json:"busy_cpus,omitempty"`
	// Oversubscribed says that GOMAXPROCS is above the usable CPUs.
	Oversubscribed bool     `json:"oversubscribed,omitempty"`
	Runtime        *Runtime `json:"runtime,omitempty"`

	rows []row
}

// Runtime is what the GC and the scheduler did in one extra, traced run.
type Runtime struct {
	GCCycles float64 `json:"gc_cycles_per_sec"`
	GCPaused float64 `json:"gc_paused"` // the share of wall time
	PauseP99 float64 `json:"gc_pause_p99_ns,omitempty"`
	PeakHeap float64 `json:"peak_heap_bytes,omitempty"`
	DelayP50 float64 `json:"sched_delay_p50_ns,omitempty"`
	DelayP99 float64 `json:"sched_delay_p99_ns,omitempty"`
}

// A Fit is a law fitted to a series.
type Fit struct {
	Law     curve.Law `json:"law"`
	Sigma   Interval  `json:"sigma"`
	Kappa   *Interval `json:"kappa,omitempty"`
	Peak    *Interval `json:"peak_cpus,omitempty"`
	Ceiling Interval  `json:"ceiling"` // the greatest speed-up over one CPU
	// Extrapolated says that the ceiling lies beyond the measured points.
	Extrapolated bool         `json:"extrapolated"`
	Deviation    float64      `json:"deviation"` // the greatest, from curve to point
	Poor         bool         `json:"poor,omitempty"`
	Predictions  []Prediction `json:"predictions,omitempty"`

	curve *curve.Fit
}

// A Prediction is a fitted curve's value where nothing was measured.
type Prediction struct {
	GOMAXPROCS   int      `json:"gomaxprocs"`
	Rate         Interval `json:"ops_per_sec"`
	Extrapolated bool     `json:"extrapolated"` // outside the measured range, not within it
}

// An Interval is a value with its 95% confidence interval. What has no bound is
// +Inf, and null in JSON.
type Interval struct{ Value, Low, High float64 }

func intervalOf(e stats.Estimate) Interval {
	if e.High == math.MaxFloat64 {
		e.High = math.Inf(1)
	}
	return Interval{e.Value, e.Low, e.High}
}

func (i Interval) bounded() bool { return !math.IsInf(i.High, 1) }

func (i Interval) holds(x float64) bool { return i.Low <= x && x <= i.High }

// MarshalJSON implements [json.Marshaler].
func (i Interval) MarshalJSON() ([]byte, error) {
	finite := func(x float64) any {
		if math.IsInf(x, 0) {
			return nil
		}
		return text.Significant(x, 5)
	}
	return json.Marshal(struct {
		Value any `json:"value"`
		Low   any `json:"low"`
		High  any `json:"high"`
	}{finite(i.Value), finite(i.Low), finite(i.High)})
}

// WriteJSON writes the report as one JSON document.
func (r *Report) WriteJSON(w io.Writer) error {
	return text.JSON(w, r)
}
