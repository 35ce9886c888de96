package scale

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/internal/scale/curve"
	"github.com/hotline-go/hotline/internal/terminal"
	"github.com/hotline-go/hotline/internal/timing"
	"golang.org/x/perf/benchunit"
)

// scalesWell is the part of the ideal speed-up that needs no diagnosis.
const scalesWell = 0.75

func axisName(sweep string) string {
	switch sweep {
	case paramProcs, paramGOGC:
		return strings.ToUpper(sweep)
	case paramLast:
		return "sub-benchmark"
	}
	return sweep
}

func displayName(benchmark string) string { return strings.TrimPrefix(benchmark, commandPrefix) }

func (s *Series) isCommand() bool { return strings.HasPrefix(s.Benchmark, commandPrefix) }

// context returns what a heading says after the benchmark's name.
func (s *Series) context() []string {
	var parts []string
	for _, part := range []string{s.Package, s.CPU} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	if s.GOMAXPROCS > 0 {
		parts = append(parts, fmt.Sprintf("GOMAXPROCS=%d", s.GOMAXPROCS))
	}
	return append(parts, plural(s.Points[len(s.Points)-1].Runs, "run")+" each")
}

// conclusion says which setting is best, in a sentence or two.
func (s *Series) conclusion(sweep string) string {
	if s.Verdict == Inconclusive {
		return "Inconclusive: " + s.Reason + "."
	}
	first, best, last := s.Points[0], s.point(s.Best), s.Points[len(s.Points)-1]
	axis := axisName(sweep)
	text := fmt.Sprintf("Best: %s=%s", axis, best.Setting)
	if best != first {
		text += fmt.Sprintf(", %s as fast as %s", times(best.Speedup.Value), first.Setting)
		if sweep == paramProcs && !best.Oversubscribed {
			text += fmt.Sprintf(" (ideal: %sx)", digits(ideal(first, best), 3))
		}
	}
	text += "."
	switch rest := speedup(best, last); {
	case sweep == paramProcs && best != last && rest.Value < 1/negligible && (rest.High < 1 || !rest.bounded()):
		text += fmt.Sprintf(" More CPUs make it slower, by %s at %s.", percent(1-rest.Value), last.Setting)
	case sweep == paramProcs && best != last:
		text += " More CPUs add nothing."
	case len(s.Ties) > 0:
		text += " Not measurably different: " + strings.Join(s.Ties, ", ") + "."
	}
	if sweep == paramGOGC && best.Setting == "off" {
		text += " Without a collector the heap only grows: set GOMEMLIMIT with it."
	}
	return text
}

func ideal(first, p *Point) float64 { return float64(p.GOMAXPROCS) / float64(first.GOMAXPROCS) }

// nextStep returns the command that explains a series' poor scaling, if it is poor.
func (s *Series) nextStep(sweep string) string {
	points := s.usable()
	if sweep != paramProcs || s.Verdict != Measured || len(points) < 2 {
		return ""
	}
	switch last := points[len(points)-1]; {
	case last.Speedup.Value >= scalesWell*ideal(points[0], last):
		return ""
	case s.isCommand():
		return "hotline run " + terminal.Quote(displayName(s.Benchmark)) + " ..."
	}
	command := "hotline test -bench " + terminal.Quote(timing.Pattern(s.Benchmark))
	if s.Package != "" {
		command += " " + terminal.Quote(s.Package)
	}
	return command
}

// model returns a sentence for each fit, and one for the predictions.
func (s *Series) model() []string {
	var lines []string
	for _, f := range s.Fits {
		lines = append(lines, f.describe())
	}
	if f := s.predictor(); f != nil {
		for _, p := range f.Predictions {
			how := "Interpolated"
			if p.Extrapolated {
				how = "Extrapolated"
			}
			lines = append(lines, fmt.Sprintf("%s to %s: %s ops/s, about %s.", how, plural(p.GOMAXPROCS, "CPU"),
				p.Rate.describe(count), times(p.Rate.Value/s.Points[0].Rate.Value)))
		}
	}
	return lines
}

func (f *Fit) describe() string {
	name, mark := "Amdahl's law", ""
	if f.Law == curve.USL {
		name = "Universal Scalability Law"
	}
	if f.Extrapolated {
		mark = " (extrapolated)"
	}
	terms := "serial part " + f.Sigma.describe(percent)
	if f.Law == curve.USL {
		terms = fmt.Sprintf("contention %s, coherence %s", f.Sigma.describe(percent), f.Kappa.describe(percent))
	}
	switch {
	case f.Poor:
		return fmt.Sprintf("%s does not describe these points: one is %s off its curve.", name, percent(f.Deviation))
	case f.Ceiling.Value == 1:
		return fmt.Sprintf("%s: %s; one CPU is the fastest.", name, terms)
	case f.Law == curve.Amdahl && !f.Ceiling.bounded():
		return fmt.Sprintf("%s: %s; no ceiling below %s%s.", name, terms, times(f.Ceiling.Low), mark)
	case f.Law == curve.Amdahl:
		return fmt.Sprintf("%s: %s; at most %s%s.", name, terms, f.Ceiling.describe(times), mark)
	case !f.Peak.bounded():
		return fmt.Sprintf("%s: %s; may peak anywhere from %s CPUs on, or never%s.", name, terms, cpuCount(f.Peak.Low), mark)
	}
	return fmt.Sprintf("%s: %s; peaks at %s CPUs with %s%s.", name, terms, f.Peak.describe(cpuCount), times(f.Ceiling.Value), mark)
}

func (i Interval) describe(format func(float64) string) string {
	return fmt.Sprintf("%s [%s, %s]", format(i.Value), format(i.Low), format(i.High))
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// digits formats x with some significant digits and no exponent.
func digits(x float64, n int) string {
	return strconv.FormatFloat(significant(x, n), 'f', -1, 64)
}

func cpuCount(n float64) string { return strconv.FormatFloat(math.Round(n), 'f', 0, 64) }

func times(x float64) string {
	if x >= 10 || x < 0.1 {
		return digits(x, 3) + "x"
	}
	return fmt.Sprintf("%.2fx", x)
}

func percent(share float64) string {
	if share >= 0.995 {
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	return digits(math.Round(share*1e7)/1e5, 2) + "%"
}

func count(x float64) string { return benchunit.Scale(x, benchunit.Decimal) }

func nanoseconds(ns float64) string {
	if ns >= 1e12 {
		return digits(ns/1e9, 4) + "s"
	}
	return count(ns/1e9) + "s"
}
