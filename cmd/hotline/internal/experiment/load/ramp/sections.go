package ramp

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/page"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale/show"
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
			phase := show.Col("", func(p *Point) string { return []string{"before", "with them", "after"}[slices.Index(i.Steps[:], p)] })
			findings := r.idleFindings(i)
			all = append(all, section{
				Title: show.Plural(i.Opened, "idle connection"), Context: "beside " + r.load(i.Steps[0].Load),
				Table: show.Table(i.Steps[:], slices.Insert(figures(), 0, phase)...), Conclusion: findings[0], Findings: findings[1:],
			})
		}
	}
	if len(r.Series) > 1 {
		all = append(all, section{Title: "By GOMAXPROCS", Charts: []page.Chart{r.procsChart()}, Table: r.procsTable(), Findings: r.procsFindings()})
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
	columns := []show.Column[*Point]{show.Col(r.axis(), func(p *Point) string { return number(p.Load) })}
	if slices.ContainsFunc(s.Points, func(p *Point) bool { return float64(p.Connections) != p.Load }) {
		columns = append(columns, show.Col("conns", func(p *Point) string { return strconv.Itoa(p.Connections) }))
	}
	return show.Table(s.Points, append(append(columns, figures()...), show.Col("limit", func(p *Point) string { return string(p.Limit) }))...)
}

func figures() []show.Column[*Point] {
	cpus := func(x float64) string { return fmt.Sprintf("%.2f", x) }
	return []show.Column[*Point]{
		show.Col("requests/s", func(p *Point) string { return show.Count(p.Rate.Value) }),
		show.Col("p50", func(p *Point) string { return latency(p.Latency.P50) }),
		show.Col("p90", func(p *Point) string { return latency(p.Latency.P90) }),
		show.Col("p99", func(p *Point) string { return latency(p.Latency.P99) }),
		show.Col("p99.9", func(p *Point) string { return latency(p.Latency.P999) }),
		show.Col("errors", func(p *Point) string { return show.Percent(p.ErrorRate) }),
		show.Col("server CPUs", func(p *Point) string { return show.UnlessZero(p.CPUs.Server, cpus) }),
		show.Col("own CPUs", func(p *Point) string { return cpus(p.CPUs.Generator) }),
	}
}

func (r *Report) procsTable() [][]string {
	first := r.Series[0]
	return show.Table(r.Series,
		show.Col("GOMAXPROCS", func(s *Series) string { return strconv.Itoa(s.GOMAXPROCS) }),
		show.Col("peak requests/s", func(s *Series) string { return show.UnlessZero(s.Peak, show.Count) }),
		show.Col("speed-up", func(s *Series) string {
			if first.Verdict == scale.Inconclusive || s.Verdict == scale.Inconclusive {
				return string(scale.Inconclusive)
			}
			return show.UnlessZero(s.Peak/first.Peak, show.Times)
		}),
		show.Col("knee", func(s *Series) string {
			if s.Knee == nil {
				return ""
			}
			return r.load(s.Knee.Load)
		}),
		show.Col("limit", func(s *Series) string { return string(s.Limit) }),
	)
}
