package ramp

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/page"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
)

var (
	//go:embed page.html
	pageText     string
	pageTemplate = template.Must(template.New("load").Parse(pageText))
)

// WriteHTML writes the report as one self-contained page.
func (r *Report) WriteHTML(w io.Writer) error {
	title := "Throughput and latency by " + r.Sweep
	data := map[string]any{"Title": title, "Sections": r.sections(), "Notes": r.Notes}
	if r.Diagnosis != nil {
		var diagnosis strings.Builder
		if err := report.Text(&diagnosis, r.Diagnosis.Report, false); err != nil {
			return err
		}
		data["Diagnosis"] = map[string]string{"Heading": r.diagnosisHeading(), "Text": diagnosis.String()}
	}
	return page.Write(w, page.Page{Command: "scale", Title: title, Body: pageTemplate, Data: data})
}

// place returns where a load stands on the X axis. Clients double, so theirs is logarithmic.
func (r *Report) place(amount float64) float64 {
	if r.Sweep == sweepRate {
		return amount
	}
	return math.Log2(amount)
}

func dot(x float64, y scale.Interval, label string) page.Point {
	if math.IsInf(y.High, 1) {
		y.Low, y.High = 0, 0
	}
	return page.Point{X: x, Y: y.Value, Low: y.Low, High: y.High, Label: label}
}

func (r *Report) charts(s *Series) []page.Chart {
	if len(s.Points) < 2 {
		return nil
	}
	throughput := page.Chart{XLabel: r.axis(), YLabel: "good responses per second", YTick: text.ShortCount}
	measured := page.Line{Name: "measured", Color: page.SeriesColor(0), Stroke: "solid", Dots: true}
	for _, p := range s.Points {
		throughput.XTicks = append(throughput.XTicks, page.Tick{At: r.place(p.Load), Label: text.ShortCount(p.Load)})
		measured.Points = append(measured.Points, dot(r.place(p.Load), p.Rate, r.load(p.Load)+": "+text.Count(p.Rate.Value)))
	}
	first, last := s.Points[0].Load, s.Points[len(s.Points)-1].Load
	if r.Sweep == sweepRate {
		throughput.Lines = append(throughput.Lines, page.Line{
			Name: "offered", Color: "muted", Stroke: "dotted", Guide: true, Points: []page.Point{{X: first, Y: first}, {X: last, Y: last}},
		})
	} else if s.Fit != nil {
		const steps = 48
		fitted := page.Line{Name: "USL fit", Color: page.SeriesColor(0), Stroke: "dashed"}
		for i := range steps + 1 {
			n := first * math.Pow(last/first, float64(i)/steps)
			fitted.Points = append(fitted.Points, dot(r.place(n), s.Fit.rate(n), ""))
		}
		throughput.Lines, measured.Stroke = append(throughput.Lines, fitted), ""
	}
	if k := s.Knee; k != nil {
		throughput.Lines = append(throughput.Lines, page.Line{
			Name: "knee", Color: page.SeriesColor(1), Stroke: "dashed", Points: []page.Point{{X: r.place(k.Load)}, {X: r.place(k.Load), Y: k.Rate.Value}},
		})
	}
	throughput.Lines = append(throughput.Lines, measured)
	return []page.Chart{throughput, r.latencyChart(s, throughput.XTicks)}
}

// latencyChart draws percentiles on a logarithmic scale, since past the knee
// they grow a thousandfold.
func (r *Report) latencyChart(s *Series, ticks []page.Tick) page.Chart {
	floor := math.Inf(1) // the power of ten at the foot of the axis
	for _, p := range s.Points {
		if p.Latency.P50 > 0 {
			floor = min(floor, math.Floor(math.Log10(float64(p.Latency.P50))))
		}
	}
	c := page.Chart{XLabel: r.axis(), XTicks: ticks, YLabel: "latency (logarithmic)", YTick: func(y float64) string { return text.Duration(math.Pow(10, floor+y), 2) }}
	for i, name := range []string{"p50", "p90", "p99"} {
		line := page.Line{Name: name, Color: page.SeriesColor(i + 1), Stroke: "solid", Dots: true}
		for _, p := range s.Points {
			if d := []time.Duration{p.Latency.P50, p.Latency.P90, p.Latency.P99}[i]; d > 0 && p.Latency.P50 > 0 {
				label := fmt.Sprintf("%s at %s: %s", name, r.load(p.Load), latency(d))
				line.Points = append(line.Points, page.Point{X: r.place(p.Load), Y: math.Log10(float64(d)) - floor, Label: label})
			}
		}
		if line.Points != nil {
			c.Lines = append(c.Lines, line)
		}
	}
	return c
}

func (r *Report) procsChart() page.Chart {
	c := page.Chart{XLabel: "GOMAXPROCS", YLabel: "peak requests per second", YTick: text.ShortCount}
	measured := page.Line{Name: "measured", Color: page.SeriesColor(0), Stroke: "solid", Dots: true}
	for _, s := range r.Series {
		procs := float64(s.GOMAXPROCS)
		c.XTicks = append(c.XTicks, page.Tick{At: procs, Label: strconv.Itoa(s.GOMAXPROCS)})
		if s.Peak > 0 {
			measured.Points = append(measured.Points, dot(procs, r.best(s).Rate, fmt.Sprintf("GOMAXPROCS=%d: %s", s.GOMAXPROCS, text.Count(s.Peak))))
		}
	}
	if measured.Points != nil {
		one, end := measured.Points[0], c.XTicks[len(c.XTicks)-1].At
		ideal := page.Line{Name: "ideal", Color: "muted", Stroke: "dotted", Guide: true, Points: []page.Point{{X: one.X, Y: one.Y}, {X: end, Y: one.Y * end / one.X}}}
		c.Lines = []page.Line{ideal, measured}
	}
	return c
}
