package diagnose

import (
	"cmp"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose/forecast"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A candidate is a modelled line, lock or allocator that may become a finding.
type candidate struct {
	Finding
	cure forecast.Cure
}

// counted reports whether a finding's counts alone make it worth fixing. Baselines go by that,
// and so does a run without a forecast.
func (f *Finding) counted() bool { return f.Model != nil && f.Model.Severity >= 1 }

// judgeModel finds a modelled run's sharing and locks, and prices them if it has a forecast.
func (a *analysis) judgeModel() {
	candidates := slices.Concat(a.sharingCandidates(), a.lockCandidates())
	if a.forecast, a.obstacle = forecast.Of(a.run); a.forecast == nil || doubtInModel(a.run) != "" {
		a.forecast, a.findings = nil, countedOf(candidates)
		return
	}
	candidates = append(candidates, a.gcCandidates()...)
	sites := a.keepModelLedger(candidates)
	wanted := a.wanted()
	// A site is measured against the cores that take part in it, since the rest may wait for those.
	shares := make([]float64, len(sites))
	for i, s := range sites {
		shares[i] = s.cpus() / wanted
		if c := &candidates[i]; c.counted() {
			shares[i] = s.cpus() / min(wanted, float64(max(2, c.Seen.Spread.Cores)))
		}
	}
	limited := !a.unseenDecides() && (a.modelLoss() >= largeModelLoss || slices.Max(append(shares, 0)) >= largeLoss)
	for i, c := range candidates {
		f, s := c.Finding, sites[i]
		large := shares[i] >= largeSite
		if !large && !f.counted() {
			continue
		}
		gain := a.forecast.Gain(c.cure)
		f.CPUs, f.Share, f.Idle, f.Gain = round(s.cpus(), 3), round(ratio(s.busy, a.busy), 3), round(s.idle, 2), round(gain, 2)
		f.rank = gain + largeSite*s.cpus()/wanted // Of two limits that hide each other, the larger comes first.
		f.Seen.Predicted = true
		if limited && large {
			a.findings = append(a.findings, f)
		} else {
			a.opportunities = append(a.opportunities, f)
		}
	}
}

func countedOf(candidates []candidate) (findings []Finding) {
	for _, c := range candidates {
		if c.counted() {
			findings = append(findings, c.Finding)
		}
	}
	return findings
}

// keepModelLedger books the forecast's CPUs, and returns each candidate's site.
func (a *analysis) keepModelLedger(candidates []candidate) (sites []*site) {
	spent := a.forecast.Spent
	lines, locks, gc := slices.Clone(spent.Lines), slices.Clone(spent.Locks), spent.GC
	for _, c := range candidates {
		s := a.site(c.Cause, string(c.Kind)+" "+c.Subject)
		s.subject, sites = c.Subject, append(sites, s)
		for i := range lines {
			part := min(lines[i], spent.Lines[i]*c.cure.Lines[i])
			s.busy, lines[i] = s.busy+part, lines[i]-part
		}
		for i, l := range locks {
			if c.cure.Locks[i] {
				s.busy, s.idle, locks[i] = s.busy+l.Busy, s.idle+l.Idle, forecast.LockTime{}
			}
		}
		if c.cure.GC {
			s.idle, gc = gc, 0
		}
	}
	a.remainder(TrueSharing).busy = spent.Scattered
	for _, cpus := range lines {
		a.remainder(TrueSharing).busy += cpus
	}
	for _, l := range locks {
		a.remainder(Lock).busy += l.Busy
		a.remainder(Lock).idle += l.Idle
	}
	a.remainder(Work).busy, a.remainder(GC).idle, a.remainder(Serial).idle, a.remainder(NoDemand).idle = spent.Work, gc, spent.Waiting, spent.Unused
	a.cpus = float64(a.run.CPUs)
	for _, s := range a.sites {
		a.busy += s.busy
	}
	return sites
}

// modelLoss returns the part of the CPUs that the program had work for, and is predicted to lose.
func (a *analysis) modelLoss() float64 { return 1 - a.forecast.Speedup/a.wanted() }

// unseenDecides reports whether a predicted loss hangs on time that the model does not see.
func (a *analysis) unseenDecides() bool {
	return a.forecast.Unseen > 1-largeAccount && a.forecast.Best >= (1-largeLoss)*a.wanted()
}

// gcCandidates returns the code that allocates most, since that sets how often the GC runs.
func (a *analysis) gcCandidates() []candidate {
	m := a.run.Model
	if a.forecast.GC == 0 || len(m.Allocators) == 0 {
		return nil
	}
	c := candidate{Finding: Finding{Cause: GC, Cure: AllocateLess}, cure: forecast.Cure{GC: true}}
	for _, use := range m.Allocators[:min(len(m.Allocators), maxCallers)] {
		if p := a.party("", "allocate", use.Stack); ratio(use.Count, m.Allocators[0].Count) >= largeAccount {
			p.Name = p.Function
			c.Parties = append(c.Parties, p)
		}
	}
	if len(c.Parties) == 0 {
		return nil
	}
	first := c.Parties[0]
	site, _ := a.run.Site(first.Stack)
	c.Subject, c.ImportPath = cmp.Or(first.Caller, &Site{Function: first.Function}).Function, site.ImportPath()
	return []candidate{c}
}

// doubtInModel says why a modelled run could not have shown contention, if it could not.
func doubtInModel(run *evidence.Run) Doubt {
	switch m := run.Model; {
	case run.CPUs == 1:
		return OneCPU
	case m.Work < minWork:
		return TooShort
	case ratio(m.Work, m.Elapsed) < minModelBusy:
		return NearlyIdle
	case ratio(m.Overlap, m.Work) < minParallel:
		return NothingParallel
	}
	return ""
}

// doubtInForecast says why a modelled run without findings is not known to be healthy.
func (a *analysis) doubtInForecast() Doubt {
	switch {
	case a.obstacle == forecast.FewOps:
		return FewOperations
	case a.obstacle == forecast.Sleeps || a.obstacle == forecast.Bandwidth:
		return NotModelled
	case a.forecast == nil || len(a.findings) > 0:
		return ""
	case a.unseenDecides() && a.modelLoss() >= largeLoss:
		return MostlyUnseen
	case a.modelLoss() >= largeModelLoss:
		return NoOnePlace
	}
	return ""
}

// Counted reports whether a modelled run's counts can be judged. Unlike its verdict, that does
// not depend on any timing.
func (r *Run) Counted() bool {
	return r.Verdict != Inconclusive || r.Doubt == NotModelled || r.Doubt == MostlyUnseen || r.Doubt == NoOnePlace
}
