package diagnose

import (
	"cmp"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// pickFindings turns the large sites of the large accounts into findings, and
// the large costs that are there on one CPU too into opportunities.
func (a *analysis) pickFindings() {
	if a.run.Distorted != "" {
		return
	}
	accounts, wanted := a.accounts(), a.wanted()
	var lost float64
	for _, cause := range allAccounts {
		if a.canLimit(cause, accounts) && !isEverywhere(cause) {
			lost += accounts[cause].sureLoss
		}
	}
	for _, cause := range allAccounts {
		c, bar := accounts[cause], largeAccount
		switch {
		case isEverywhere(cause):
			bar = largeLoss
		case (lost >= largeLoss*wanted || a.fallsShort()) && !a.hasLargeAccount(accounts):
			bar = smallAccount // several small losses add up to a large one
		}
		rest := slices.DeleteFunc(slices.Clone(c.sites), func(s *site) bool { return s.unfixable })
		if a.canLimit(cause, accounts) && c.sureLoss >= bar*wanted {
			a.findings, rest = a.appendSites(a.findings, rest, (*site).loss, true)
		}
		if cause == GC || cause == Scheduler || cause == Kernel || cause == StackGrowth {
			together := len(rest) == len(c.sites) && c.low >= largeLoss*wanted
			a.opportunities, _ = a.appendSites(a.opportunities, rest, a.sureCost, together)
		}
	}
}

// isEverywhere reports whether a shared machine by itself puts CPUs into an account.
func isEverywhere(c Cause) bool { return c == Memory || c == CPUWait || c == Imbalance }

func (a *analysis) hasLargeAccount(accounts map[Cause]*account) bool {
	return slices.ContainsFunc(allAccounts, func(c Cause) bool {
		return a.canLimit(c, accounts) && !isEverywhere(c) && accounts[c].sureLoss >= largeAccount*a.wanted()
	})
}

// sureCost returns the lower bound of the CPUs that an opportunity takes.
func (a *analysis) sureCost(s *site) float64 {
	low, _ := interval(s.busy, a.busy, float64(a.samples))
	if s.base < largeSite*a.wanted() {
		return min(low, s.base) // the rest is a loss, and too small to be a finding
	}
	return low + s.idle
}

// canLimit reports whether an account can hold a finding in this run.
func (a *analysis) canLimit(cause Cause, accounts map[Cause]*account) bool {
	switch cause {
	case Work, NoDemand, Unexplained:
		return false
	case CPUWait:
		return !a.isTest() // other work spoils a test, and is no fault of its code
	case IO:
		// A lightly loaded service also waits for its backends, while it has anything to do.
		// One that is all but idle waits for its timers and its long polls.
		return accounts[IO].cpus() > accounts[NoDemand].cpus() && a.ownCPUs >= largeSite || a.run.Benchmark != ""
	case GC, Scheduler, Kernel, StackGrowth:
		// A program that seldom has a second goroutine to run is slowed by these, not limited.
		return a.run.CPUs != 1 && (a.wanted()-accounts[CPUWait].cpus() > 1+largeLoss || a.run.CPUs == 0)
	}
	return true
}

// appendSites appends a finding for each large site of an account, and sums the
// small ones up in the last. If none is large and together is set, they are one
// finding. It returns the sites that are in none.
func (a *analysis) appendSites(findings []Finding, sites []*site, size func(*site) float64, together bool) (_ []Finding, rest []*site) {
	slices.SortStableFunc(sites, func(p, q *site) int { return cmp.Compare(size(q), size(p)) })
	n := slices.IndexFunc(sites, func(s *site) bool { return size(s) < largeSite*a.wanted() })
	if n < 0 {
		n = len(sites)
	}
	large, small := sites[:n], sites[n:]
	var largeSize, smallSize float64
	for i, s := range sites {
		if i < n {
			largeSize += size(s)
		} else {
			smallSize += size(s)
		}
	}
	if together && len(sites) > 1 && size(sites[0]) < largeLoss*(largeSize+smallSize) {
		return append(findings, a.finding(sites...)), nil // it is spread, and none stands out
	}
	for _, s := range large {
		findings = append(findings, a.finding(s))
	}
	switch {
	case len(small) == 0:
	case together && smallSize > largeSize && (n == 0 || smallSize >= largeAccount*a.wanted()):
		return append(findings, a.finding(small...)), nil
	case n > 0:
		findings[len(findings)-1].More = more(small)
	}
	return findings, small
}

func more(sites []*site) *More {
	m := &More{Sites: len(sites)}
	for _, s := range sites {
		m.CPUs += s.cpus()
	}
	if m.CPUs = round(m.CPUs, 3); m.CPUs == 0 {
		return nil
	}
	return m
}

// finding prices and describes one site, or several of one account together.
func (a *analysis) finding(sites ...*site) Finding {
	first := sites[0]
	f := Finding{Cause: first.account, Subject: a.subjectOf(first), Parties: a.callerParties(first), Stacks: first.stacks}
	if callers := first.rankedCallers(); len(callers) > 0 {
		f.ImportPath = callers[0].frame.importPath
	}
	if first.describe != nil {
		first.describe(&f)
	}
	var busy, base, alone, ceiling float64
	for _, s := range sites {
		busy, f.Idle, base, alone, ceiling = busy+s.busy, f.Idle+s.idle, base+s.base, alone+s.alone, s.ceiling
	}
	if len(sites) > 1 {
		a.gather(&f, sites)
		ceiling = 0
	}
	if f.Cause == CPUWait || f.Cause == Throttling {
		ceiling = a.lockCeiling()
	}
	if f.Parties == nil {
		f.Parties = []Party{}
	}
	f.rank = a.gain(busy, f.Idle, ceiling)
	if a.speedup > 0 {
		f.Loss = round(min(1, ratio(max(0, busy+f.Idle-base), a.wanted()-a.speedup)), 3)
		f.Seen.OnOneCPU = new(min(1, ratio(alone, a.speedup*a.siblings)))
	}
	f.CPUs, f.Share, f.Idle, f.Gain = round(busy+f.Idle, 3), round(ratio(busy, a.busy), 3), round(f.Idle, 2), round(f.rank, 2)
	return f
}

// gather makes the finding of the first of some sites stand for them all.
func (a *analysis) gather(f *Finding, sites []*site) {
	f.Together, f.Parties = more(sites), f.Parties[:min(len(f.Parties), 1):min(len(f.Parties), 1)]
	f.Stacks = map[evidence.StackID]float64{}
	for i, s := range sites {
		for id, part := range s.stacks {
			f.Stacks[id] += part
		}
		if parties := a.callerParties(s); i > 0 && len(parties) > 0 && len(f.Parties) < maxParties {
			f.Parties = append(f.Parties, parties[0])
		}
	}
}
