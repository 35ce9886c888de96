package scale

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale/curve"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

// scalesWell is the fraction of the ideal speed-up above which no diagnosis is suggested.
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
	return append(parts, text.Plural(s.Points[len(s.Points)-1].Runs, "run")+" each")
}

// conclusion says which setting is best, in a sentence or two.
func (s *Series) conclusion(sweep string) string {
	if s.Verdict == Inconclusive {
		return "Inconclusive: " + s.Reason + "."
	}
	first, best, last := s.Points[0], s.point(s.Best), s.Points[len(s.Points)-1]
	axis := axisName(sweep)
	line := fmt.Sprintf("Best: %s=%s", axis, best.Setting)
	if best != first {
		line += fmt.Sprintf(", %s as fast as %s", text.Times(best.Speedup.Value), first.Setting)
		if sweep == paramProcs && !best.Oversubscribed {
			line += fmt.Sprintf(" (ideal: %sx)", text.Digits(ideal(first, best), 3))
		}
	}
	line += "."
	switch rest := speedup(best, last); {
	case sweep == paramProcs && best != last && rest.Value < 1/negligible && (rest.High < 1 || !rest.bounded()):
		line += fmt.Sprintf(" More CPUs make it slower, by %s at %s.", text.Percent(1-rest.Value), last.Setting)
	case sweep == paramProcs && best != last:
		line += " More CPUs add nothing."
	case len(s.Ties) > 0:
		line += " Not measurably different: " + strings.Join(s.Ties, ", ") + "."
	}
	if sweep == paramGOGC && best.Setting == "off" {
		line += " With the GC off the heap only grows, so set GOMEMLIMIT too."
	}
	return line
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
		lines = append(lines, f.Describe())
	}
	if f := s.predictor(); f != nil {
		for _, p := range f.Predictions {
			how := "Interpolated"
			if p.Extrapolated {
				how = "Extrapolated"
			}
			lines = append(lines, fmt.Sprintf("%s to %s: %s ops/s, about %s.", how, text.Plural(p.GOMAXPROCS, "CPU"),
				p.Rate.Describe(text.Count), text.Times(p.Rate.Value/s.Points[0].Rate.Value)))
		}
	}
	return lines
}

// Describe says in a sentence what the fit shows.
func (f *Fit) Describe() string {
	name, mark := "Amdahl's law", ""
	if f.Law == curve.USL {
		name = "Universal Scalability Law"
	}
	if f.Extrapolated {
		mark = " (extrapolated)"
	}
	terms := "serial part " + f.Sigma.Describe(text.Percent)
	if f.Law == curve.USL {
		terms = fmt.Sprintf("contention %s, coherence %s", f.Sigma.Describe(text.Percent), f.Kappa.Describe(text.Percent))
	}
	switch {
	case f.Poor:
		return fmt.Sprintf("%s does not describe these points: one is %s off its curve.", name, text.Percent(f.Deviation))
	case f.Ceiling.Value == 1:
		return fmt.Sprintf("%s: %s; one CPU is the fastest.", name, terms)
	case f.Law == curve.Amdahl && !f.Ceiling.bounded():
		return fmt.Sprintf("%s: %s; no ceiling below %s%s.", name, terms, text.Times(f.Ceiling.Low), mark)
	case f.Law == curve.Amdahl:
		return fmt.Sprintf("%s: %s; at most %s%s.", name, terms, f.Ceiling.Describe(text.Times), mark)
	case !f.Peak.bounded():
		return fmt.Sprintf("%s: %s; may peak anywhere from %s CPUs on, or never%s.", name, terms, cpuCount(f.Peak.Low), mark)
	}
	return fmt.Sprintf("%s: %s; peaks at %s CPUs with %s%s.", name, terms, f.Peak.Describe(cpuCount), text.Times(f.Ceiling.Value), mark)
}

// Describe gives the value, and the interval in brackets.
func (i Interval) Describe(format func(float64) string) string {
	return fmt.Sprintf("%s [%s, %s]", format(i.Value), format(i.Low), format(i.High))
}

func cpuCount(n float64) string { return strconv.FormatFloat(math.Round(n), 'f', 0, 64) }

func nanoseconds(ns float64) string {
	if ns >= 1e12 {
		return text.Digits(ns/1e9, 4) + "s"
	}
	return text.Count(ns/1e9) + "s"
}
