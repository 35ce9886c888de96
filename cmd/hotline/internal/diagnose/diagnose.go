package diagnose

import (
	"cmp"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// Diagnose reports on a recording.
func Diagnose(rec *evidence.Recording) *Report {
	report := &Report{Schema: schema, Engine: rec.Engine, Findings: []Finding{}, Recording: rec}
	for i, run := range rec.Runs {
		a := newAnalysis(run)
		if run.Model != nil {
			a.judgeModel()
		} else {
			a.keepLedger()
			a.pickFindings()
		}
		for j := range a.findings {
			a.findings[j].Run = i
		}
		for j := range a.opportunities {
			a.opportunities[j].Run = i
		}
		report.Findings = append(report.Findings, a.findings...)
		report.Opportunities = append(report.Opportunities, a.opportunities...)
		report.Predictions = append(report.Predictions, a.predict(i)...)
		report.Runs = append(report.Runs, a.conclude())
	}
	byRank := func(a, b Finding) int { return cmp.Compare(b.rank, a.rank) }
	slices.SortStableFunc(report.Findings, byRank)
	slices.SortStableFunc(report.Opportunities, byRank)
	report.Verdict, report.Recurring = worst(report.Runs), recurrences(report)
	return report
}

// Unsure reports whether a run's result may be the doing of a passing state of the
// machine, so that a second run could give another.
func Unsure(run *evidence.Run) bool {
	r := Diagnose(&evidence.Recording{Runs: []*evidence.Run{run}})
	if len(r.Findings) > 0 {
		return r.Findings[0].Cause == Memory
	}
	if run.Cores == 0 && slices.Contains(r.Runs[0].Gaps, OneCore) && r.Runs[0].Ledger.Of(Memory) >= largeLoss*float64(run.CPUs) {
		return true
	}
	return len(r.Opportunities) == 0 && slices.Contains([]Doubt{NotExplained, TooNoisy, Crowded}, r.Runs[0].Doubt)
}

// keepLedger books all of the run's CPUs.
func (a *analysis) keepLedger() {
	a.weighStacks()
	a.sortWaits()

	// Busy CPUs. Each step takes what it can explain of each stack's time.
	a.bookLocks()
	a.bookSharing()
	a.bookLockOps()
	a.bookGC()
	a.bookStackGrowth()
	a.bookScheduler()
	a.bookNUMA()

	// The other CPUs. Those that the machine withheld come first, so that nothing
	// in the program is blamed for them.
	a.bookWithheld()
	vacancy := a.explainVacancy()
	a.bookIdle(vacancy)

	// Busy CPUs again: what depends on the sites above, and then what is left.
	a.bookOverhead(vacancy)
	a.bookSlowdown()
	a.bookKernel()
	a.bookMemory()
	a.bookWork()
	a.bookSiblings()
}
