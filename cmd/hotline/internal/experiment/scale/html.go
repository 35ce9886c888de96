package scale

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/page"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale/curve"
)

var (
	//go:embed page.html
	pageText     string
	pageTemplate = template.Must(template.New("scale").Parse(pageText))
)

// A section of the page shows the series of one benchmark.
type section struct {
	Name   string
	Charts []page.Chart
	Series []seriesView
}

type seriesView struct {
	*Series
	Color, Context, Conclusion, Next string
	Table                            [][]string
	Model                            []string
}

func (s *Series) view(sweep string) seriesView {
	v := seriesView{Series: s, Context: strings.Join(s.context(), " · ")}
	if c := s.Modelled; c != nil {
		v.Conclusion, v.Next, v.Table, v.Model = c.conclusion(), c.next, c.table(), c.details(s)
	} else {
		v.Conclusion, v.Next, v.Table, v.Model = s.conclusion(sweep), s.nextStep(sweep), s.table(sweep), s.model()
	}
	return v
}

// WriteHTML writes the report as one self-contained page.
func (r *Report) WriteHTML(w io.Writer) error {
	var sections []section
	for rest := r.Series; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].subject() == rest[0].subject() {
			n++
		}
		sections, rest = append(sections, r.section(rest[:n])), rest[n:]
	}
	title := "Throughput by " + axisName(r.Sweep)
	return page.Write(w, page.Page{
		Command: "scale", Title: title, Body: pageTemplate,
		Data: map[string]any{"Title": title, "Sections": sections, "Notes": r.Notes},
	})
}

func (s *Series) subject() subject { return subject{s.Package, s.Benchmark, s.GOMAXPROCS} }

func (r *Report) section(group []*Series) section {
	sec := section{Name: displayName(group[0].Benchmark)}
	for i, s := range group {
		view := s.view(r.Sweep)
		view.Color = page.SeriesColor(i)
		sec.Series = append(sec.Series, view)
	}
	if c := group[0].Modelled; c != nil && len(c.Points) > 1 {
		sec.Charts = []page.Chart{c.chart()}
		return sec
	}
	x := newAxis(group, r.Sweep)
	throughput := x.chart("operations per second", text.ShortCount)
	for i, s := range group {
		measured := x.line(s, i, "measured", func(p *Point) Interval { return p.Rate }, text.Count)
		if f := s.predictor(); f != nil {
			measured.Stroke = ""
			throughput.Lines = append(throughput.Lines, x.fittedLine(s, f, i))
		}
		throughput.Lines = append(throughput.Lines, measured)
	}
	second := x.runtimeChart(group)
	if r.Sweep == paramProcs {
		throughput.Beyond = x.measured
		throughput.Lines = slices.Insert(throughput.Lines, 0, idealLine(group[0].Points[0], x.end()))
		second = x.efficiencyChart(group)
	}
	sec.Charts = []page.Chart{throughput, second}
	return sec
}

// An axis places settings: GOMAXPROCS by value, and others evenly.
type axis struct {
	label    string
	ticks    []page.Tick
	measured float64 // the last place with a point
}

func newAxis(group []*Series, sweep string) axis {
	a := axis{label: axisName(sweep)}
	all := new(Series)
	for _, s := range group {
		for _, p := range s.Points {
			all.add(p.Setting, p.rows[0])
		}
	}
	all.sortPoints()
	for i, p := range all.Points {
		if a.measured = float64(i); sweep == paramProcs {
			a.measured = float64(p.GOMAXPROCS)
		}
		a.ticks = append(a.ticks, page.Tick{At: a.measured, Label: p.Setting})
	}
	if slices.ContainsFunc(group, func(s *Series) bool {
		last := s.Points[len(s.Points)-1]
		return s.predictor() != nil && !last.Oversubscribed && float64(last.GOMAXPROCS) == a.measured
	}) {
		a.ticks = append(a.ticks, page.Tick{At: 2 * a.measured, Label: strconv.Itoa(2 * int(a.measured))})
	}
	return a
}

func (a axis) end() float64 { return a.ticks[len(a.ticks)-1].At }

func (a axis) chart(yLabel string, yTick func(float64) string) page.Chart {
	return page.Chart{XLabel: a.label, XTicks: a.ticks, YLabel: yLabel, YTick: yTick}
}

// line draws a figure of the i'th series, leaving out points where it is zero.
func (a axis) line(s *Series, i int, name string, figure func(*Point) Interval, format func(float64) string) page.Line {
	line := page.Line{Name: strings.TrimSpace(s.Source + " " + name), Color: page.SeriesColor(i), Stroke: "solid", Dots: true}
	for _, p := range s.Points {
		y := figure(p)
		if !y.bounded() {
			y.Low, y.High = 0, 0
		}
		at := slices.IndexFunc(a.ticks, func(t page.Tick) bool { return t.Label == p.Setting })
		if y.Value > 0 && at >= 0 {
			label := fmt.Sprintf("%s=%s: %s", a.label, p.Setting, format(y.Value))
			line.Points = append(line.Points, page.Point{X: a.ticks[at].At, Y: y.Value, Low: y.Low, High: y.High, Label: label})
		}
	}
	return line
}

func idealLine(first *Point, end float64) page.Line {
	n, rate := float64(first.GOMAXPROCS), first.Rate.Value
	return page.Line{Name: "ideal", Color: "muted", Stroke: "dotted", Guide: true, Points: []page.Point{{X: n, Y: rate}, {X: end, Y: rate * end / n}}}
}

func (a axis) fittedLine(s *Series, f *Fit, i int) page.Line {
	name := "Amdahl fit"
	if f.Law == curve.USL {
		name = "USL fit"
	}
	line := page.Line{Name: strings.TrimSpace(s.Source + " " + name), Color: page.SeriesColor(i), Stroke: "dashed"}
	const steps = 48 // closer together on the left, where a curve bends
	usable := s.usable()
	start, end := float64(usable[0].GOMAXPROCS), float64(usable[len(usable)-1].GOMAXPROCS)
	// A curve goes past its last point only where the chart is marked as extrapolated.
	if end == a.measured {
		end = a.end()
	}
	for step := range steps + 1 {
		n := start * math.Pow(end/start, float64(step)/steps)
		rate := f.curve.Rate(n)
		line.Points = append(line.Points, page.Point{X: n, Y: rate.Value, Low: rate.Low, High: rate.High})
	}
	return line
}

func (a axis) efficiencyChart(group []*Series) page.Chart {
	a.ticks = slices.DeleteFunc(slices.Clone(a.ticks), func(t page.Tick) bool { return t.At > a.measured })
	c := a.chart("speed-up as a share of the ideal", text.Percent)
	for i, s := range group {
		c.Lines = append(c.Lines, a.line(s, i, "measured", func(p *Point) Interval {
			n := ideal(s.Points[0], p)
			return Interval{p.Speedup.Value / n, p.Speedup.Low / n, p.Speedup.High / n}
		}, text.Percent))
	}
	return c
}

// runtimeChart draws GC pauses and scheduling delay, or nothing if they are unknown.
func (a axis) runtimeChart(group []*Series) page.Chart {
	c := a.chart("99th percentile", func(ns float64) string { return time.Duration(math.Round(ns)).String() })
	for i, s := range group {
		for j, name := range []string{"GC pause", "scheduling delay"} {
			line := a.line(s, len(group)+2*i+j, name, func(p *Point) Interval {
				if p.Runtime == nil {
					return Interval{}
				}
				return Interval{Value: []float64{p.Runtime.PauseP99, p.Runtime.DelayP99}[j]}
			}, roughly)
			if len(line.Points) > 0 {
				c.Lines = append(c.Lines, line)
			}
		}
	}
	return c
}
