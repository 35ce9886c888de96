package scale

import (
	"fmt"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
)

// table returns the headings and a row for each point.
func (s *Series) table(sweep string) [][]string {
	first := s.Points[0]
	columns := []text.Column[*Point]{
		text.Col(axisName(sweep), func(p *Point) string { return p.Setting }),
		text.Col("time/op", func(p *Point) string { return nanoseconds(1e9 / p.Rate.Value) }),
		text.Col("ops/s", func(p *Point) string { return text.Count(p.Rate.Value) }),
		text.Col("speed-up", func(p *Point) string { return text.Times(p.Speedup.Value) }),
		text.Col("95% interval", func(p *Point) string {
			if p == first || !p.Speedup.bounded() {
				return ""
			}
			return fmt.Sprintf("[%.2f, %.2f]", p.Speedup.Low, p.Speedup.High)
		}),
		text.Col("of ideal", func(p *Point) string {
			if sweep != paramProcs || p == first || p.Oversubscribed {
				return ""
			}
			return fmt.Sprintf("%.0f%%", 100*p.Speedup.Value/ideal(first, p))
		}),
		text.Col("busy CPUs", func(p *Point) string {
			return text.UnlessZero(p.Busy, func(x float64) string { return fmt.Sprintf("%.1f", x) })
		}),
		text.Col("against "+s.Baseline, func(p *Point) string {
			switch r := p.Relative; {
			case r == nil:
				return ""
			case !r.bounded():
				return text.Times(r.Value)
			case r.holds(1):
				return fmt.Sprintf("unclear [%.2f, %.2f]", r.Low, r.High)
			default:
				return fmt.Sprintf("%s [%.2f, %.2f]", text.Times(r.Value), r.Low, r.High)
			}
		}),
	}
	for _, c := range runtimeColumns {
		columns = append(columns, text.Col(c.heading, func(p *Point) string {
			if p.Runtime == nil {
				return ""
			}
			return c.cell(p.Runtime)
		}))
	}
	return text.Table(s.Points, columns...)
}

var runtimeColumns = []struct {
	heading string
	cell    func(*Runtime) string
}{
	{"GCs/s", func(r *Runtime) string { return text.Digits(r.GCCycles, 3) }},
	{"paused", func(r *Runtime) string { return text.UnlessZero(r.GCPaused, text.Percent) }},
	{"pause p99", func(r *Runtime) string { return text.UnlessZero(r.PauseP99, roughly) }},
	{"heap", func(r *Runtime) string {
		return text.UnlessZero(r.PeakHeap, func(x float64) string { return fmt.Sprintf("%.0fMiB", x/(1<<20)) })
	}},
	{"delay p50", func(r *Runtime) string { return text.UnlessZero(r.DelayP50, roughly) }},
	{"delay p99", func(r *Runtime) string { return text.UnlessZero(r.DelayP99, roughly) }},
}

// roughly formats nanoseconds that come from a single run.
func roughly(ns float64) string { return text.Duration(ns, 2) }
