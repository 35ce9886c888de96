package scale

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/page"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose/forecast"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/words"
)

const (
	// kneeWorth is the power of the cores with which throughput must grow, up to the knee.
	kneeWorth = 0.5
	// nearlyBest is the part of the greatest predicted throughput that is as good as it.
	nearlyBest = 0.95
)

// A ModelCurve is a series as the model predicts it.
type ModelCurve struct {
	Machine string        `json:"machine"`
	Points  []*ModelPoint `json:"points"` // from one core up
	// Knee is the size after which twice the cores never give 1.4 times the
	// throughput, or zero if there is none. Best is the least that does nearly as well as any.
	Knee int `json:"knee,omitempty"`
	Best int `json:"best"`
	// Disagreement is the measured speed-up over the predicted, at the size DisagreesAt where
	// they are furthest apart, if their ranges do not meet. It has widened every range.
	Disagreement float64 `json:"disagreement,omitempty"`
	DisagreesAt  int     `json:"disagrees_at,omitempty"`
	// Reason says why some sizes have no point.
	Reason string `json:"reason,omitempty"`

	next string // the command that explains the loss
}

// A ModelPoint is the predicted speed-up over one core, with its range.
type ModelPoint struct {
	Cores   int      `json:"cores"`
	Speedup Interval `json:"speedup"`

	measured *Point
}

// ModelSizes returns the numbers of cores at which to model a curve up to so many.
func ModelSizes(cores int) (sizes []int) {
	for n := 2; n < cores; n *= 2 {
		if sizes = append(sizes, n); n >= 32 && n*3/2 < cores {
			sizes = append(sizes, n*3/2)
		}
	}
	return append(sizes, cores)
}

// AddModel puts the model's curves beside the measured points, in place of the fitted laws.
// Each benchmark's runs are in the order of their sizes.
func (r *Report) AddModel(runs []*evidence.Run) {
	for _, s := range r.Series {
		c := &ModelCurve{Points: []*ModelPoint{{Cores: 1, Speedup: Interval{1, 1, 1}}}}
		var last *evidence.Run
		for _, run := range runs {
			if run.Benchmark != s.Benchmark || run.Package != s.Package {
				continue
			}
			c.Machine, last = run.Model.Hardware.Name, run
			if f, obstacle := forecast.Of(run); f != nil {
				c.Points = append(c.Points, &ModelPoint{Cores: run.Model.Cores, Speedup: Interval{f.Speedup, f.Low, f.High}})
			} else if c.Reason == "" {
				c.Reason = fmt.Sprintf("Nothing is predicted for %d cores: %s.", run.Model.Cores, words.NoForecast(run, obstacle))
			}
		}
		if c.Machine == "" {
			c.Reason = "Nothing is predicted: it did not run under this name in the model."
		}
		c.compare(s)
		if c.findKnee(); len(c.Points) > 1 && c.Points[len(c.Points)-1].Speedup.Value < nearlyBest*float64(last.CPUs) {
			c.next = words.ModelCommand("test", last)
		}
		s.Modelled, s.Fits = c, nil
		s.Notes = slices.DeleteFunc(s.Notes, func(note string) bool { return strings.HasPrefix(note, "No curve is fitted") })
	}
}

func (c *ModelCurve) compare(s *Series) {
	for _, p := range c.Points {
		at := slices.IndexFunc(s.Points, func(m *Point) bool { return m.GOMAXPROCS == p.Cores && !m.Oversubscribed })
		if at < 0 {
			continue
		}
		p.measured = s.Points[at]
		m := p.measured.Speedup
		if s.Verdict != Measured || m.Low <= p.Speedup.High && p.Speedup.Low <= m.High {
			continue
		}
		if off := m.Value / p.Speedup.Value; c.DisagreesAt == 0 || math.Abs(math.Log(off)) > math.Abs(math.Log(c.Disagreement)) {
			c.Disagreement, c.DisagreesAt = text.Significant(off, 3), p.Cores
		}
	}
	for _, p := range c.Points[1:] {
		if c.DisagreesAt != 0 {
			p.Speedup.Low *= min(1, c.Disagreement)
			p.Speedup.High *= max(1, c.Disagreement)
		}
	}
}

func (c *ModelCurve) findKnee() {
	var most float64
	for i, p := range c.Points {
		most = max(most, p.Speedup.Value)
		if i == 0 {
			continue
		}
		if last := c.Points[i-1]; p.Speedup.Value >= last.Speedup.Value*math.Pow(float64(p.Cores)/float64(last.Cores), kneeWorth) {
			c.Knee = 0
		} else if c.Knee == 0 {
			c.Knee = last.Cores
		}
	}
	c.Best = c.Points[slices.IndexFunc(c.Points, func(p *ModelPoint) bool { return p.Speedup.Value >= nearlyBest*most })].Cores
}

func factor(x float64) string { return text.TwoDigits(x) + "x" }

func factors(i Interval) string {
	if i.Low == i.High || !i.bounded() {
		return factor(i.Value)
	}
	return fmt.Sprintf("%s [%s, %s]", factor(i.Value), text.TwoDigits(i.Low), text.TwoDigits(i.High))
}

func (c *ModelCurve) table() [][]string {
	const barWidth = 24
	var most float64
	for _, p := range c.Points {
		most = max(most, p.Speedup.Value)
	}
	return text.Table(c.Points,
		text.Col("cores", func(p *ModelPoint) string { return strconv.Itoa(p.Cores) }),
		text.Col("predicted speed-up", func(p *ModelPoint) string { return factors(p.Speedup) }),
		text.Col("measured here", func(p *ModelPoint) string {
			if p.measured == nil {
				return ""
			}
			return factors(p.measured.Speedup)
		}),
		text.Col("curve", func(p *ModelPoint) string {
			n := int(math.Round(barWidth * p.Speedup.Value / most))
			return strings.Repeat("#", n) + strings.Repeat(".", barWidth-n)
		}))
}

func (c *ModelCurve) conclusion() string {
	last := c.Points[len(c.Points)-1]
	switch {
	case len(c.Points) == 1:
		return c.Reason
	case c.Knee == 0:
		return fmt.Sprintf("Modelled on %s: it keeps gaining up to %d cores, with no knee on the way.", c.Machine, last.Cores)
	}
	return fmt.Sprintf("Modelled on %s: the knee is at %s, and the best size is %d.", c.Machine, text.Plural(c.Knee, "core"), c.Best)
}

func (c *ModelCurve) details(s *Series) (lines []string) {
	if c.DisagreesAt != 0 {
		lines = append(lines, fmt.Sprintf("On %d CPUs this machine measures %s times what the model predicts, so the ranges are wider by that.",
			c.DisagreesAt, text.TwoDigits(c.Disagreement)))
	}
	if s.Verdict != Measured {
		lines = append(lines, "The measured points do not check the model: "+s.Reason+".")
	}
	if len(c.Points) == 1 {
		return lines
	} else if c.Reason != "" {
		lines = append(lines, c.Reason)
	}
	return append(lines, "The predicted ranges run from the model's worst case to its best. It leaves out memory bandwidth, hyper-threads and I/O.")
}

func (c *ModelCurve) chart() page.Chart {
	chart := page.Chart{XLabel: "cores", YLabel: "speed-up over one core", YTick: func(y float64) string { return text.Digits(y, 3) + "x" }}
	predicted := page.Line{Name: "modelled, with its range", Color: page.SeriesColor(0), Stroke: "dashed"}
	measured := page.Line{Name: "measured here", Color: page.SeriesColor(1), Dots: true}
	point := func(cores int, y Interval) page.Point {
		label := fmt.Sprintf("%s: %s", text.Plural(cores, "core"), factors(y))
		if !y.bounded() {
			y.Low, y.High = 0, 0
		}
		return page.Point{X: float64(cores), Y: y.Value, Low: y.Low, High: y.High, Label: label}
	}
	for _, p := range c.Points {
		chart.XTicks = append(chart.XTicks, page.Tick{At: float64(p.Cores), Label: strconv.Itoa(p.Cores)})
		predicted.Points = append(predicted.Points, point(p.Cores, p.Speedup))
		if p.measured != nil {
			measured.Points, chart.Beyond = append(measured.Points, point(p.Cores, p.measured.Speedup)), float64(p.Cores)
		}
	}
	end := chart.XTicks[len(chart.XTicks)-1].At
	chart.Lines = []page.Line{idealLine(&Point{GOMAXPROCS: 1, Rate: Interval{Value: 1}}, end), predicted, measured}
	return chart
}
