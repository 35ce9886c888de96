// Package diagnose turns evidence into findings. Its functions are pure: the
// same recording always gives the same report.
//
// Each cause has a file and a detector. A detector says what it found and which
// CPU time and idle time that explains; cost.go then prices the findings on one
// scale, and verdict.go decides what the run as a whole has earned.
package diagnose

import (
	"cmp"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// detectors run in this order, and each sees the findings of those before it.
var detectors = []func(*analysis){
	// CPUs that the machine withheld come first, so that nothing in the program is blamed for them.
	detectThrottling,
	detectCPUWait,

	detectSharing,
	detectLocks, // after sharing, which finds the locks' own lines
	detectModelLocks,
	detectRuntime, // after the locks, whose share of the idle Ps it adds to them
	detectNUMA,
	noteCounters,
	noteModelLimits,
}

// Diagnose reports on a recording.
func Diagnose(rec *evidence.Recording) *Report {
	report := &Report{Schema: schema, Engine: rec.Engine, Findings: []Finding{}, Recording: rec}
	for i, run := range rec.Runs {
		a := newAnalysis(rec.Engine, run)
		for _, detect := range detectors {
			detect(a)
		}
		a.price()
		for _, f := range a.findings {
			f.Run = i
			report.Findings = append(report.Findings, f)
		}
		report.Predictions = append(report.Predictions, a.predict(i)...)
		report.Runs = append(report.Runs, a.conclude())
	}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int { return cmp.Compare(b.cost, a.cost) })
	report.Verdict, report.Reason = worst(report.Runs)
	return report
}
