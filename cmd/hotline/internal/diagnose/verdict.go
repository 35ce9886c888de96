package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	// minSamples is the fewest samples that can show a cause of 5%.
	minSamples = 300
	// minParallel is the least part of the samples that must have run beside
	// another goroutine for the absence of contention to mean anything.
	minParallel = 0.05
	// largeLoss is the part of the ideal speed-up that may go unexplained in a
	// healthy run. Two timings of identical code differ by nearly as much.
	largeLoss = 0.25
)

// conclude gives the run its verdict.
func (a *analysis) conclude() Run {
	r := Run{
		Package: a.run.Package, Benchmark: a.run.Benchmark, Program: a.run.Program,
		Method: a.run.Method, CPUs: a.run.CPUs, Samples: a.samples, Failure: a.run.Failure,
		Scaling: a.account(), Model: a.describeModel(), Notes: a.notes,
		Checked: append([]Cause{}, a.checked...), RuledOut: []Cause{}, BlindSpots: append([]string{}, a.blindSpots...),
	}
	unseen := a.unseen()
	crowded := a.crowded != "" && len(a.findings) == 0
	for _, c := range a.checked {
		if unseen == "" && !crowded && !slices.ContainsFunc(a.findings, func(f Finding) bool { return f.Cause == c }) {
			r.RuledOut = append(r.RuledOut, c)
		}
	}
	if len(a.findings) > 0 {
		r.Verdict = Limited
		return r
	}
	r.Verdict, r.Reason = Healthy, unseen
	if r.Reason == "" {
		r.Reason = a.unexplained()
	}
	if r.Reason != "" {
		r.Verdict = Inconclusive
	}
	return r
}

// account says how much of the timed loss the findings leave unexplained.
func (a *analysis) account() *Scaling {
	if a.run.Scaling == nil {
		return nil
	}
	s := &Scaling{Scaling: *a.run.Scaling, Ideal: a.ideal}
	if s.Speedup < s.Ideal {
		s.Unexplained = 1
		for _, f := range a.findings {
			s.Unexplained -= f.Loss
		}
		s.Unexplained = round(max(0, s.Unexplained), 3)
	}
	return s
}

// unseen says why the run could not have shown contention, if it could not.
func (a *analysis) unseen() string {
	run := a.run
	switch {
	case run.Failure != "":
		return run.Failure
	case run.Model != nil:
		return unseenInModel(run)
	case run.CPUs == 1:
		return "only one CPU was usable, so nothing ran in parallel: allow two or more (affinity, cpuset, GOMAXPROCS), or use -engine model"
	case a.engine != evidence.EngineSample || run.Mode == evidence.ModeFile:
	case a.samples < minSamples && a.busy < 0.2 && run.Profile.Wall > time.Second:
		return fmt.Sprintf("the program was nearly idle (%d samples in %v): measure it under load", a.samples, run.Profile.Wall.Round(100*time.Millisecond))
	case a.samples < minSamples:
		// Time in the kernel may yield no samples, so go by the rate that this run had.
		enough := time.Second
		if a.samples >= minSamples/10 {
			enough += (run.Profile.Wall * minSamples / time.Duration(a.samples)).Round(time.Second)
		}
		return fmt.Sprintf("the run was too short to judge (%d samples, and %d are needed): keep it busy, and measure for %v or more", a.samples, minSamples, enough)
	}
	if run.Mode == evidence.ModeFile {
		return unseenInFiles(run)
	}
	if a.crowded != "" && a.ideal > 1 && ratio(run.Profile.Parallel, a.samples) < minParallel {
		return a.crowded
	}
	if ratio(run.Profile.Parallel, a.samples) < minParallel && (run.Profile.Parallel == 0 || a.samples > 0) {
		return "two goroutines were hardly ever seen running at once, so there was nothing to scale: run the work in parallel, as b.RunParallel does"
	}
	return ""
}

// unexplained says why a run without findings is still not healthy, if it is not.
func (a *analysis) unexplained() string {
	s := a.run.Scaling
	switch {
	case len(a.checked) == 0:
		return "no cause could be checked: see the blind spots"
	case a.crowded != "", s == nil:
		return a.crowded
	case s.Speedup < (1-largeLoss)*a.ideal:
		return fmt.Sprintf("it gains %.1fx of an ideal %.1fx, and no cause that was checked explains the loss: "+
			"suspect memory bandwidth, shared caches, CPUs that are threads of one core, or a serial part", s.Speedup, a.ideal)
	}
	return ""
}

// worst returns the verdict that sums up several runs.
func worst(runs []Run) (Verdict, string) {
	verdict, reason := Healthy, ""
	for _, r := range runs {
		if r.Verdict == Limited {
			return Limited, ""
		}
		if r.Verdict == Inconclusive && verdict == Healthy {
			verdict, reason = Inconclusive, r.Reason
		}
	}
	return verdict, reason
}
