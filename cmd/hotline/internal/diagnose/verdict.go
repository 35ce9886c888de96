package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func (a *analysis) isTest() bool { return a.run.Mode == evidence.ModeTest }

// conclude gives the run its verdict.
func (a *analysis) conclude() Run {
	run := a.run
	r := Run{
		Package: run.Package, Benchmark: run.Benchmark, Program: run.Program, Instance: run.Instance,
		Method: run.Method, CPUs: run.CPUs, Samples: a.samples, Failure: run.Failure,
		Ledger: a.rows(), Model: a.describeModel(), Gaps: a.gaps, Crowded: a.crowded,
		Checked: []Cause{}, RuledOut: []Cause{}, BlindSpots: append([]string{}, run.BlindSpots...),
	}
	r.Waits, r.Sleeps = a.waitGraph()
	accounts, wanted := a.accounts(), a.wanted()
	unexplained := accounts[Unexplained].cpus()
	if unexplained >= largeAccount*wanted {
		r.Grew = a.grew
	}
	if s := run.Scaling; s != nil {
		r.Scaling = &Scaling{Scaling: *s, Ideal: round(a.attainable(wanted), 1), Unexplained: round(min(1, ratio(unexplained, wanted-s.Speedup)), 3)}
	}

	doubt := a.doubt()
	for _, c := range allAccounts {
		if !a.couldSee(c) {
			continue
		}
		r.Checked = append(r.Checked, c)
		// What is not understood could be any of them.
		small := accounts[c].cpus() < smallAccount*wanted && unexplained < largeAccount*wanted
		if run.Model != nil && a.forecast == nil {
			small = !slices.ContainsFunc(a.findings, func(f Finding) bool { return f.Cause == c })
		}
		if small && doubt == "" {
			r.RuledOut = append(r.RuledOut, c)
		}
	}

	switch {
	case len(a.findings) > 0:
		r.Verdict = Limited
	case doubt != "":
		r.Verdict, r.Doubt = Inconclusive, doubt
	case run.Model == nil && unexplained >= largeAccount*wanted:
		r.Verdict, r.Doubt = Inconclusive, NotExplained
	case run.Model == nil && (a.unsureLoss(accounts) >= largeLoss*wanted || a.isTimed() && a.isShort(run.Scaling.Speedup)):
		r.Verdict, r.Doubt = Inconclusive, TooNoisy
	default:
		r.Verdict = Healthy
	}
	return r
}

// fallsShort reports whether the timing shows a large loss, whatever the sampled run does.
func (a *analysis) fallsShort() bool { return a.isTimed() && a.isShort(a.run.Scaling.High) }

func (a *analysis) isTimed() bool {
	s := a.run.Scaling
	return s != nil && s.Spoiled == "" && s.Speedup > 0
}

func (a *analysis) isShort(speedup float64) bool {
	return speedup < (1-largeLoss-smallAccount)*a.attainable(a.wanted())
}

// sideBySide returns the part of the time in which a goroutine ran beside another.
// Samples on a thread's own stack do not say whose they are, but looks do.
func (a *analysis) sideBySide() float64 {
	var together int
	for _, m := range a.moments {
		var running float64
		for _, g := range m {
			if w := &a.waits[g.Wait]; w.standing == onCPU && w.own {
				running += g.Goroutines
			}
		}
		if running > 1 && a.busy > 1+mostly {
			together++
		}
	}
	return max(ratio(a.run.Profile.Parallel, a.samples), ratio(together, len(a.moments)))
}

// unsureLoss returns the CPUs that seem lost, though no account is surely large.
func (a *analysis) unsureLoss(accounts map[Cause]*account) float64 {
	lost := accounts[Unexplained].cpus()
	for _, cause := range allAccounts {
		if a.canLimit(cause, accounts) && cause != CPUWait {
			lost += accounts[cause].loss
		}
	}
	return lost
}

// couldSee reports whether the evidence could have shown a cause.
func (a *analysis) couldSee(c Cause) bool {
	switch {
	case c == Work || c == NoDemand || c == Unexplained || slices.Contains(a.unseen, c):
		return false
	case a.run.Model != nil:
		return c == FalseSharing || c == TrueSharing || c == Lock || c == GC && a.forecast != nil
	}
	return true
}

// doubt says why the run could not have shown contention, if it could not.
func (a *analysis) doubt() Doubt {
	run := a.run
	switch {
	case run.Failure != "":
		return Failed
	case run.Distorted != "":
		return Distorted
	case run.Model != nil:
		return cmp.Or(doubtInModel(run), a.doubtInForecast())
	case run.CPUs == 1:
		return OneCPU
	case run.Mode == evidence.ModeFile && run.Trace == nil:
		return NoTrace
	case run.Mode == evidence.ModeFile && ratio(run.Trace.Parallel, run.Trace.Wall) < minParallel:
		return NothingParallel
	case run.Mode == evidence.ModeFile:
		return ""
	case a.samples < MinSamples && a.busy < largeLoss && run.Profile.Wall > time.Second:
		return NearlyIdle
	case a.crowded > 0 || run.Scaling != nil && run.Scaling.Spoiled != "":
		return Crowded
	case a.sideBySide() < minParallel && a.samples >= minMoments:
		return NothingParallel
	case a.samples < MinSamples:
		return TooShort
	case run.Partial, run.Benchmark == "" && slices.Contains(a.gaps, FewLooks) && a.cpus-a.wanted() >= largeLoss*a.cpus:
		// Without looks, work that waits cannot be told from no demand.
		return PartlySeen
	}
	return ""
}

// worst returns the verdict that sums up several runs.
func worst(runs []Run) Verdict {
	for _, verdict := range []Verdict{Limited, Inconclusive} {
		if slices.ContainsFunc(runs, func(r Run) bool { return r.Verdict == verdict }) {
			return verdict
		}
	}
	return Healthy
}
