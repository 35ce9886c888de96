package scale

import (
	"fmt"
	"slices"
	"time"
)

// A column of a series' table gives "" where it has nothing to show.
type column struct {
	heading string
	cell    func(*Point) string
}

// table returns the headings and a row for each point, without empty columns.
func (s *Series) table(sweep string) [][]string {
	table := make([][]string, 1+len(s.Points))
	for _, c := range s.columns(sweep) {
		cells := []string{c.heading}
		for _, p := range s.Points {
			cells = append(cells, c.cell(p))
		}
		if slices.ContainsFunc(cells[1:], func(cell string) bool { return cell != "" }) {
			for i, cell := range cells {
				table[i] = append(table[i], cell)
			}
		}
	}
	return table
}

func (s *Series) columns(sweep string) []column {
	first := s.Points[0]
	columns := []column{
		{axisName(sweep), func(p *Point) string { return p.Setting }},
		{"time/op", func(p *Point) string { return nanoseconds(1e9 / p.Rate.Value) }},
		{"ops/s", func(p *Point) string { return count(p.Rate.Value) }},
		{"speed-up", func(p *Point) string { return times(p.Speedup.Value) }},
		{"95% interval", func(p *Point) string {
			if p == first || !p.Speedup.bounded() {
				return ""
			}
			return fmt.Sprintf("[%.2f, %.2f]", p.Speedup.Low, p.Speedup.High)
		}},
		{"of ideal", func(p *Point) string {
			if sweep != paramProcs || p == first || p.Oversubscribed {
				return ""
			}
			return fmt.Sprintf("%.0f%%", 100*p.Speedup.Value/ideal(first, p))
		}},
		{"busy CPUs", func(p *Point) string {
			return unlessZero(p.Busy, func(x float64) string { return fmt.Sprintf("%.1f", x) })
		}},
		{"against " + s.Baseline, func(p *Point) string {
			switch r := p.Relative; {
			case r == nil:
				return ""
			case !r.bounded():
				return times(r.Value)
			case r.holds(1):
				return fmt.Sprintf("unclear [%.2f, %.2f]", r.Low, r.High)
			default:
				return fmt.Sprintf("%s [%.2f, %.2f]", times(r.Value), r.Low, r.High)
			}
		}},
	}
	for _, c := range runtimeColumns {
		columns = append(columns, column{c.heading, func(p *Point) string {
			if p.Runtime == nil {
				return ""
			}
			return c.cell(p.Runtime)
		}})
	}
	return columns
}

var runtimeColumns = []struct {
	heading string
	cell    func(*Runtime) string
}{
	{"GCs/s", func(r *Runtime) string { return digits(r.GCCycles, 3) }},
	{"paused", func(r *Runtime) string { return unlessZero(r.GCPaused, percent) }},
	{"pause p99", func(r *Runtime) string { return unlessZero(r.PauseP99, roughly) }},
	{"heap", func(r *Runtime) string {
		return unlessZero(r.PeakHeap, func(x float64) string { return fmt.Sprintf("%.0fMiB", x/(1<<20)) })
	}},
	{"delay p50", func(r *Runtime) string { return unlessZero(r.DelayP50, roughly) }},
	{"delay p99", func(r *Runtime) string { return unlessZero(r.DelayP99, roughly) }},
}

// roughly formats nanoseconds that come from a single run.
func roughly(ns float64) string { return time.Duration(significant(ns, 2)).String() }

func unlessZero(x float64, format func(float64) string) string {
	if x == 0 {
		return ""
	}
	return format(x)
}
