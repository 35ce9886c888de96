package ramp

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/page"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale"
)

// A section is one table of a report with its words, for the terminal and the page.
type section struct {
	Title, Context string
	Charts         []page.Chart
	Table          [][]string
	Conclusion     string
	Doubtful       bool
	Findings       []string
	Notes          []string
}

func (r *Report) sections() []section {
	var all []section
	for _, s := range r.Series {
		all = append(all, section{
			Title: r.Server, Context: r.context(s), Charts: r.charts(s), Table: r.table(s),
			Conclusion: r.conclusion(s), Doubtful: s.Verdict == scale.Inconclusive, Findings: r.findings(s), Notes: s.Notes,
		})
		if i := s.Idle; i != nil {
			phase := text.Col("", func(p *Point) string { return []string{"before", "with them", "after"}[slices.Index(i.Steps[:], p)] })
			findings := r.idleFindings(i)
			all = append(all, section{
				Title: text.Plural(i.Opened, "idle connection"), Context: "beside " + r.load(i.Steps[0].Load),
				Table: text.Table(i.Steps[:], slices.Insert(figures(), 0, phase)...), Conclusion: findings[0], Findings: findings[1:],
			})
		}
	}
	if len(r.Series) > 1 {
		all = append(all, section{Title: "By GOMAXPROCS", Charts: []page.Chart{r.procsChart()}, Table: r.procsTable(), Findings: r.procsFindings()})
	}
	if d := r.Diagnosis; d != nil && d.Growing != nil {
		all = append(all, r.waitsSection(d))
	}
	return all
}

func (r *Report) axis() string {
	if r.Sweep == sweepRate {
		return "offered/s"
	}
	return "clients"
}

func (r *Report) table(s *Series) [][]string {
	columns := []text.Column[*Point]{text.Col(r.axis(), func(p *Point) string { return number(p.Load) })}
	if slices.ContainsFunc(s.Points, func(p *Point) bool { return float64(p.Connections) != p.Load }) {
		columns = append(columns, text.Col("conns", func(p *Point) string { return strconv.Itoa(p.Connections) }))
	}
	return text.Table(s.Points, append(append(columns, figures()...), text.Col("limit", func(p *Point) string { return string(p.Limit) }))...)
}

func figures() []text.Column[*Point] {
	cpus := func(x float64) string { return fmt.Sprintf("%.2f", x) }
	return []text.Column[*Point]{
		text.Col("requests/s", func(p *Point) string { return text.Count(p.Rate.Value) }),
		text.Col("p50", func(p *Point) string { return latency(p.Latency.P50) }),
		text.Col("p90", func(p *Point) string { return latency(p.Latency.P90) }),
		text.Col("p99", func(p *Point) string { return latency(p.Latency.P99) }),
		text.Col("p99.9", func(p *Point) string { return latency(p.Latency.P999) }),
		text.Col("errors", func(p *Point) string { return text.Percent(p.ErrorRate) }),
		text.Col("server CPUs", func(p *Point) string { return text.UnlessZero(p.CPUs.Server, cpus) }),
		text.Col("own CPUs", func(p *Point) string { return cpus(p.CPUs.Generator) }),
	}
}

func (r *Report) procsTable() [][]string {
	first := r.Series[0]
	return text.Table(r.Series,
		text.Col("GOMAXPROCS", func(s *Series) string { return strconv.Itoa(s.GOMAXPROCS) }),
		text.Col("peak requests/s", func(s *Series) string { return text.UnlessZero(s.Peak, text.Count) }),
		text.Col("speed-up", func(s *Series) string {
			if first.Verdict == scale.Inconclusive || s.Verdict == scale.Inconclusive {
				return string(scale.Inconclusive)
			}
			return text.UnlessZero(s.Peak/first.Peak, text.Times)
		}),
		text.Col("knee", func(s *Series) string {
			if s.Knee == nil {
				return ""
			}
			return r.load(s.Knee.Load)
		}),
		text.Col("limit", func(s *Series) string { return string(s.Limit) }),
	)
}
