package page

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
)

// A Chart is a line chart whose Y axis starts at zero.
type Chart struct {
	XLabel, YLabel string
	XTicks         []Tick // ascending; the first and last set the range
	YTick          func(float64) string
	Lines          []Line

	// Beyond, if positive, shades what lies right of that X as extrapolated.
	Beyond float64
}

// A Tick is a labelled place on an axis.
type Tick struct {
	At    float64
	Label string
}

// A Line is one curve of a chart.
type Line struct {
	Name   string // for the legend, which omits lines without one
	Color  string // a colour of base.css, such as "series-0" or "muted"
	Stroke string // "solid", "dashed", "dotted", or "" for none
	Dots   bool   // mark the points and draw their intervals as whiskers, not as a band
	Guide  bool   // it may leave the chart, and does not set the Y range
	Points []Point
}

// A Point is a value with an interval, which is left out unless Low < High.
type Point struct {
	X, Y, Low, High float64
	Label           string // its tooltip
}

// SeriesColor returns the colour of the i'th of several like things.
func SeriesColor(i int) string { return "series-" + strconv.Itoa(i%6) }

// The plot's edges in the SVG's coordinates, as chart.html has them.
const (
	plotLeft, plotRight = 56.0, 524.0
	plotTop, plotBottom = 24.0, 240.0
	minTickGap          = 26
)

var (
	//go:embed chart.html
	chartText     string
	chartTemplate = template.Must(template.New("chart").Parse(chartText))
)

type drawnLine struct {
	Line
	Path, Band, Whiskers string
	Marks                []Point // in SVG coordinates
}

// HTML draws the chart as inline SVG with a legend.
func (c Chart) HTML() (template.HTML, error) {
	if len(c.XTicks) == 0 {
		return "", nil
	}
	step := roundStep(c.highest() / 6)
	f := frame{c.XTicks[0].At, c.XTicks[len(c.XTicks)-1].At, step * math.Ceil(c.highest()/step)}
	var xTicks, yTicks []Tick
	for _, t := range c.XTicks {
		if x := f.x(t.At); len(xTicks) == 0 || x-xTicks[len(xTicks)-1].At >= max(minTickGap, 7*float64(len(t.Label))) {
			xTicks = append(xTicks, Tick{x, t.Label})
		}
	}
	for i := 0.0; i < f.top/step+0.5; i++ {
		yTicks = append(yTicks, Tick{f.y(i * step), c.YTick(i * step)})
	}
	var lines []drawnLine
	for _, l := range c.Lines {
		lines = append(lines, f.draw(l))
	}
	data := map[string]any{"Chart": c, "XTicks": xTicks, "YTicks": yTicks, "Lines": lines}
	if c.Beyond > 0 && c.Beyond < f.right {
		data["BeyondX"], data["BeyondWidth"] = f.x(c.Beyond), plotRight-f.x(c.Beyond)
	}
	var b strings.Builder
	err := chartTemplate.Execute(&b, data)
	return template.HTML(b.String()), err
}

// highest returns the greatest Y that must be visible. An interval may stretch
// the axis only so far, or one vague point would flatten all the others.
func (c Chart) highest() float64 {
	var top float64
	for _, l := range c.Lines {
		for _, p := range l.Points {
			if !l.Guide && p.Y < math.MaxFloat32 {
				top = max(top, p.Y, min(p.High, 1.25*p.Y))
			}
		}
	}
	if !(top > 0) {
		return 1
	}
	return top
}

// roundStep returns the least 1, 2 or 5 times a power of ten that is at least x.
func roundStep(x float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(x)))
	for _, m := range []float64{1, 2, 5} {
		if m*unit >= x {
			return m * unit
		}
	}
	return 10 * unit
}

// A frame maps data to SVG coordinates.
type frame struct{ left, right, top float64 }

func (f frame) x(v float64) float64 {
	const inset = 14 // room for the outer ticks' labels
	if f.right == f.left {
		return (plotLeft + plotRight) / 2
	}
	return tenths(plotLeft + inset + (v-f.left)/(f.right-f.left)*(plotRight-plotLeft-2*inset))
}

func (f frame) y(v float64) float64 {
	return tenths(plotBottom - min(v/f.top, 1000)*(plotBottom-plotTop))
}

func tenths(v float64) float64 { return math.Round(v*10) / 10 }

func (f frame) draw(l Line) drawnLine {
	d := drawnLine{Line: l}
	var back string
	for _, p := range l.Points {
		x, y, low, high := f.x(p.X), f.y(p.Y), f.y(p.Low), f.y(p.High)
		d.Path += fmt.Sprintf("%g,%g ", x, y)
		if l.Dots {
			d.Marks = append(d.Marks, Point{X: x, Y: y, Label: p.Label})
		}
		switch {
		case p.Low >= p.High:
		case l.Dots:
			d.Whiskers += fmt.Sprintf("M%g,%gV%gm-4,0h8M%g,%gh8", x, low, high, x-4, low)
		default:
			d.Band += fmt.Sprintf("%g,%g ", x, high)
			back = fmt.Sprintf("%g,%g ", x, low) + back
		}
	}
	d.Band += back
	return d
}
