package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
)

func title(run *diagnose.Run, withPackage bool) string {
	if withPackage && run.Benchmark != "" {
		return run.Package + " " + run.Benchmark
	}
	return cmp.Or(run.Benchmark, run.Program, run.Package, "profile")
}

func severalPackages(r *diagnose.Report) bool {
	return slices.ContainsFunc(r.Runs, func(run diagnose.Run) bool { return run.Package != r.Runs[0].Package })
}

// isSerial reports whether a run is a benchmark that has nothing to scale. Among
// several runs, it gets one line.
func isSerial(run *diagnose.Run) bool {
	return run.Benchmark != "" && run.Doubt == diagnose.NothingParallel
}

// ranking returns a table of all runs' findings and opportunities, with its
// headings. The largest gain comes first.
func ranking(r *diagnose.Report) [][]string {
	items := slices.DeleteFunc(Items(r, -1), func(item Item) bool { return isSerial(&r.Runs[item.Run]) })
	slices.SortStableFunc(items, func(a, b Item) int { return cmp.Compare(b.Gain, a.Gain) })
	packages := severalPackages(r)
	return text.Table(items,
		text.Col("gain", func(item Item) string {
			return text.UnlessZero(item.Gain, func(gain float64) string { return fmt.Sprintf("%.1fx", gain) })
		}),
		text.Col("transfers", func(item Item) string { return text.UnlessZero(item.TransfersPerOp, text.TwoDigits) }),
		text.Col("in", func(item Item) string { return title(&r.Runs[item.Run], packages) }),
		text.Col("cause", Item.cause),
		text.Col("subject", func(item Item) string { return item.Subject }),
	)
}

// tally counts a report's runs by their verdicts.
func tally(r *diagnose.Report) string {
	const serial = "with nothing in parallel"
	counts, noun := map[string]int{}, "benchmark"
	for i, run := range r.Runs {
		if isSerial(&r.Runs[i]) {
			counts[serial]++
		} else {
			counts[string(run.Verdict)]++
		}
		if run.Benchmark == "" {
			noun = "run"
		}
	}
	var parts []string
	for _, kind := range []string{string(diagnose.Limited), string(diagnose.Healthy), string(diagnose.Inconclusive), serial} {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprint(counts[kind], " ", kind))
		}
	}
	s := fmt.Sprintf("%s: %s.", text.Plural(len(r.Runs), noun), text.List(parts, 4))
	if counts[serial] > 0 {
		s += " A benchmark can scale only if it runs its work in parallel, as b.RunParallel does."
	}
	return s
}

// blindSpots returns each of a report's blind spots once, with the runs that have
// it unless all do.
func blindSpots(r *diagnose.Report) (remarks []Remark) {
	var spots []string
	in, shown, packages := map[string][]string{}, 0, severalPackages(r)
	for i, run := range r.Runs {
		if len(r.Runs) > 1 && isSerial(&r.Runs[i]) {
			continue
		}
		shown++
		for _, spot := range run.BlindSpots {
			if in[spot] == nil {
				spots = append(spots, spot)
			}
			in[spot] = append(in[spot], title(&r.Runs[i], packages))
		}
	}
	for _, spot := range spots {
		label := "Not seen"
		if len(in[spot]) < shown {
			label += " in " + text.List(in[spot], 3)
		}
		remarks = append(remarks, Remark{Label: label, Text: text.Sentence(spot)})
	}
	return remarks
}
