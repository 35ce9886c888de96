package scale

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
)

const (
	// A lower setting needs fewer CPUs or less memory, so it is preferred if it is slower by
	// at most negligible. If the timing cannot tell the two apart, it may be slower by up to
	// slight.
	negligible = 1.03
	slight     = 1.10

	// A series is inconclusive if another setting may beat the best by more
	// than maxDoubt, or may equal it within an interval wider than maxSpread.
	maxDoubt  = 1.20
	maxSpread = 2.0
)

// Analyze gives each benchmark's speed-ups, best setting and fitted curves. The
// curves are evaluated at the GOMAXPROCS values in predict, or by default at two
// and four times the greatest measured.
func Analyze(results *Results, predict []int) (*Report, error) {
	groups, skipped := results.group()
	switch {
	case len(groups) > 0:
	case results.Param != "":
		return nil, noSuchParam(results.Param, skipped[0])
	default:
		return nil, fmt.Errorf("%s has results for only one GOMAXPROCS: run go test with -cpu 1,2,4,8, or name a parameter of its sub-benchmarks with -param", skipped[0])
	}
	results.noteSkipped(skipped)
	report := &Report{Schema: schema, Sweep: cmp.Or(results.Param, paramProcs), Verdict: Measured, Notes: results.notes}
	for _, group := range groups {
		for _, s := range group {
			if len(s.Points) > maxSettings {
				return nil, fmt.Errorf("%s has more than the limit of %d settings", s.Benchmark, maxSettings)
			}
			s.dropFirstRow(report.Sweep)
			s.estimate()
			s.judge(report.Sweep)
			if report.Sweep == paramProcs {
				s.fit(predict)
			}
			if s != group[0] {
				s.compare(group[0])
			}
			if s.Verdict == Inconclusive {
				report.Verdict = Inconclusive
			}
			report.Series = append(report.Series, s)
		}
	}
	return report, nil
}

func (s *Series) notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *Series) origin() origin { return s.Points[0].rows[0].origin }

func (s *Series) estimate() {
	for _, p := range s.Points {
		p.Runs = len(p.rows)
		p.Rate = intervalOf(stats.Summarize(p.rates(), alpha))
		p.Speedup = speedup(s.Points[0], p)
		p.Busy = text.Significant(p.median(unitBusy), 3)
		if slices.ContainsFunc(p.rows, func(r row) bool { _, ok := r.values[unitCycles]; return ok }) {
			p.Runtime = &Runtime{
				GCCycles: p.median(unitCycles), GCPaused: text.Significant(p.median(unitPaused)/100, 3),
				PauseP99: p.median(unitPauseP99), PeakHeap: p.median(unitHeap),
				DelayP50: p.median(unitDelayP50), DelayP99: p.median(unitDelayP99),
			}
		}
	}
}

func (p *Point) rates() []float64 {
	var rates []float64
	for _, r := range p.rows {
		rates = append(rates, r.rate())
	}
	return rates
}

// median returns the median of the values in a unit, or 0 if there are none.
func (p *Point) median(unit string) float64 {
	var values []float64
	for _, r := range p.rows {
		if v, ok := r.values[unit]; ok {
			values = append(values, v)
		}
	}
	return stats.Median(values)
}

// speedup estimates how many times faster other is than base.
func speedup(base, other *Point) Interval {
	if base == other {
		return Interval{1, 1, 1}
	}
	a, b := base.rates(), other.rates()
	if x, y := base.rows[0], other.rows[0]; x.swept && y.swept && x.file == y.file && len(a) == len(b) {
		for i := range b {
			b[i] /= a[i] // rows with the same index are from the same round
		}
		return intervalOf(stats.Summarize(b, alpha))
	}

	// Welch's interval, on the logarithms.
	meanA, errA, dfA := stats.LogMean(a)
	meanB, errB, dfB := stats.LogMean(b)
	ratio := math.Exp(meanB - meanA)
	if dfA == 0 || dfB == 0 {
		return Interval{ratio, 0, math.Inf(1)}
	}
	varA, varB := errA*errA, errB*errB
	if varA+varB == 0 {
		return Interval{ratio, ratio, ratio}
	}
	df := (varA + varB) * (varA + varB) / (varA*varA/float64(dfA) + varB*varB/float64(dfB))
	margin := math.Exp(stats.StudentT(max(1, int(df)), alpha) * math.Sqrt(varA+varB))
	return Interval{ratio, ratio / margin, ratio * margin}
}

func (s *Series) compare(base *Series) {
	s.Baseline = base.Source
	for _, p := range s.Points {
		if same := base.point(p.Setting); same != nil {
			p.Relative = new(speedup(same, p))
		}
	}
}

// judge names the best setting, or says why it cannot.
func (s *Series) judge(sweep string) {
	best := s.best()
	s.Verdict, s.Reason = Inconclusive, s.doubt(best, sweep)
	if s.Reason != "" {
		return
	}
	s.Verdict, s.Best = Measured, best.Setting
	single := false
	for _, p := range s.Points {
		if gain := speedup(best, p); p != best && gain.bounded() && gain.holds(1) {
			s.Ties = append(s.Ties, p.Setting)
		}
		single = single || p.Runs == 1
	}
	if single {
		s.notef("A setting with one run has no interval, since its noise is unknown: repeat with -count 6.")
	}
}

// best returns the fastest point or, if the settings are numbers, the lowest
// that is about as fast.
func (s *Series) best() *Point {
	top := slices.MaxFunc(s.Points, func(a, b *Point) int { return cmp.Compare(a.Speedup.Value, b.Speedup.Value) })
	if _, numeric := magnitude(top.Setting); !numeric {
		return top
	}
	return s.Points[slices.IndexFunc(s.Points, func(p *Point) bool {
		gain := speedup(p, top)
		return gain.Value <= negligible || gain.Value <= slight && gain.bounded() && gain.holds(1)
	})]
}

func (s *Series) doubt(best *Point, sweep string) string {
	if len(s.Points) < 2 {
		return fmt.Sprintf("it has only one value of %s", axisName(sweep))
	}
	if spoiled := s.spoiled(); spoiled != "" {
		return spoiled
	}
	for _, p := range s.Points {
		gain := speedup(best, p)
		if gain.bounded() && (gain.High > maxDoubt || gain.holds(1) && gain.High/gain.Low > maxSpread) {
			return fmt.Sprintf("the timings vary too much: after %d runs, %s=%s could be anything from %s to %s as fast as %[2]s=%[6]s; time more rounds with -count, or run on a quieter machine",
				min(p.Runs, best.Runs), axisName(sweep), p.Setting, text.Times(gain.Low), text.Times(gain.High), best.Setting)
		}
	}
	return ""
}
