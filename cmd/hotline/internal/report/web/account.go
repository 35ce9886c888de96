package web

import (
	"fmt"
	"strconv"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/page"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/words"
)

// An account divides a whole into bars.
type account struct {
	Title, Whole string
	Bars         []bar
}

// A bar is a part of a whole.
type bar struct {
	Label, Subject, Link string
	Color                string
	Share                float64
	Amount               string
}

// transfers divides a modelled run's traffic among its findings. It returns nil if
// there is none.
func transfers(run *evidence.Run, findings []*findingView) *account {
	a := &account{Title: "Where the cache lines moved", Whole: "Transfers between cores for each operation, in the model."}
	if run.Model != nil && run.Model.Ops == 0 {
		a.Whole += " Outside a benchmark, an operation is a thousand memory accesses and calls."
	}
	for _, f := range findings {
		a.add(f.bar(), f.TransfersPerOp, "%.3g")
	}
	return a.normalize()
}

func (f *findingView) bar() bar {
	return bar{Label: words.Cause(f.Cause), Subject: f.Subject, Link: f.ID, Color: f.Color}
}

func (a *account) add(b bar, amount float64, format string) {
	if amount > 0 {
		b.Share, b.Amount = amount, fmt.Sprintf(format, amount)
		a.Bars = append(a.Bars, b)
	}
}

// normalize turns the bars' amounts into shares, and returns nil if there are none.
func (a *account) normalize() *account {
	if len(a.Bars) == 0 {
		return nil
	}
	var whole float64
	for _, b := range a.Bars {
		whole += b.Share
	}
	for i := range a.Bars {
		a.Bars[i].Share /= whole
	}
	return a
}

func histogram(buckets []diagnose.Bucket) []bar {
	var a account
	for _, b := range buckets {
		unit := time.Microsecond
		if b.Below >= time.Millisecond {
			unit = time.Millisecond
		}
		a.add(bar{Label: "under " + b.Below.Round(unit).String()}, float64(b.Count), "%.0f")
	}
	a.normalize()
	return a.Bars
}

// curve draws the timed speed-up beside the ideal.
func curve(s *diagnose.Scaling) *page.Chart {
	first, last := s.Points[0], s.Points[len(s.Points)-1]
	c := &page.Chart{XLabel: "CPUs", YLabel: "speed-up", YTick: func(y float64) string { return fmt.Sprintf("%.3gx", y) }}
	name := fmt.Sprintf("measured: %s on %s, %s on %d", report.Rate(first.NsPerOp), cpus(first.CPUs), report.Rate(last.NsPerOp), last.CPUs)
	measured := page.Line{Name: name, Color: "accent", Stroke: "solid", Dots: true}
	for _, p := range s.Points {
		if p.NsPerOp <= 0 {
			return nil
		}
		point := page.Point{X: float64(p.CPUs), Y: first.NsPerOp / p.NsPerOp, Label: fmt.Sprintf("%s: %.4g ns/op", cpus(p.CPUs), p.NsPerOp)}
		if p == last {
			point.Y, point.Low, point.High = s.Speedup, s.Low, s.High
		}
		measured.Points = append(measured.Points, point)
		c.XTicks = append(c.XTicks, page.Tick{At: point.X, Label: strconv.Itoa(p.CPUs)})
	}
	// The ideal stops rising where the busy goroutines run out.
	ideal := []page.Point{{X: 1, Y: 1}, {X: s.Ideal, Y: s.Ideal}, {X: float64(last.CPUs), Y: s.Ideal}}
	c.Lines = []page.Line{{Name: "ideal", Color: "muted", Stroke: "dotted", Points: ideal}, measured}
	return c
}
