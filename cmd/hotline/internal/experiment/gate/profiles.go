package gate

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

const (
	perRequest   = "request"
	perOperation = "operation"

	// minSamples is the fewest that a side's profiles must hold together.
	minSamples = 50
	// idleCPU is the share of one CPU that a program can use with nothing to do.
	idleCPU = 0.01
	// unevenLoad is the ratio of request rates past which costs per request differ
	// by themselves: the runtime's share of each shrinks as the load grows.
	unevenLoad = 2
	// functionPart is the part of a check's tolerance that one function may use.
	functionPart = 1.0 / 3
)

func (c *comparison) profileChecks() []plan {
	var plans []plan
	for _, p := range []struct {
		name string
		kind window.Kind
		run  func(*Check, *table)
	}{
		{string(window.CPU), window.CPU, c.cpu},
		{string(window.Locks), window.Locks, c.locks},
		{string(window.Allocations), window.Allocations, c.allocations},
		{string(window.Heap), window.Heap, c.heap},
		{config.HeapGrowth, window.Heap, c.heapGrowth},
		{config.GoroutineGrowth, window.Goroutines, c.goroutineGrowth},
	} {
		have := [2]int{len(c.sides[0].Profiles(p.kind)), len(c.sides[1].Profiles(p.kind))}
		// A kind of profile is checked if the files have it. A service must then have it too.
		asked := have[0] > 0 && (have[1] > 0 || c.sides[1].Service) || have[1] > 0 && c.sides[0].Service
		if c.sides[0].Recorded && c.sides[1].Recorded && have[0] == 0 && have[1] > 0 && p.kind == window.Locks {
			plans = append(plans, plan{p.name, tracedOnlyInCanary})
		}
		// Files are often of separate runs, which say nothing of a heap's history.
		if !c.services && (!asked || p.kind == window.Heap || p.kind == window.Goroutines) {
			continue
		}
		plans = append(plans, plan{p.name, func(check *Check) {
			if !c.services && min(have[0], have[1]) > 0 || c.whole(check, string(p.kind), have, p.kind == window.CPU) {
				if t := c.table(p.kind); !c.cumulative(check, t, p.kind) {
					p.run(check, t)
				}
			}
		}})
	}
	return plans
}

// tracedOnlyInCanary is the lock check of recordings when the baseline has no
// mutex profile. Waiters that sleep use no CPU time, so that check is not enough.
func tracedOnlyInCanary(check *Check) {
	check.set(Inconclusive, "only the canary's recordings hold a mutex profile, which 'hotline test' takes when a benchmark does not scale: "+
		"'hotline report FILE' says what limits it")
}

// cumulative makes a check inconclusive if a side's files are snapshots of one
// process. Each then repeats the one before, and their agreement proves nothing.
func (c *comparison) cumulative(check *Check, t *table, kind window.Kind) bool {
	for side, profiles := range t.profiles {
		if (kind == window.Locks || kind == window.Allocations) && !c.sides[side].Service && accumulate(profiles) {
			check.set(Inconclusive, "each of the %s's profiles of %s includes the one before, so they count from the start of one process: "+
				"fetch them with ?seconds=N, or take each from a run of its own", roles[side], kind)
			return true
		}
	}
	return false
}

// accumulate reports whether no stack ever loses weight, in a way that separate
// runs would hardly show by chance.
func accumulate(profiles []*window.Profile) bool {
	if len(profiles) < config.MinWindows {
		return false
	}
	var unchanged bool // as the work of starting up is
	for i, p := range profiles[1:] {
		if p.Wall > 0 || p.Total() <= profiles[i].Total() {
			return false
		}
		for stack, before := range profiles[i].Weights {
			if p.Weights[stack] < 0.99*before { // scaling a sampled profile rounds
				return false
			}
			unchanged = unchanged || p.Weights[stack] == before
		}
	}
	return unchanged || len(profiles) > comfortable || profiles[len(profiles)-1].Total() > 2*profiles[0].Total()
}

// work returns the count of work in each window, and its name if all are known.
func (c *comparison) work(t *table) (work series, per string) {
	work = t.each(func(p *window.Profile) float64 { return p.Work })
	switch {
	case !allPositive(work):
		return work, ""
	case c.services:
		return work, perRequest
	}
	return work, perOperation
}

// empty makes a check inconclusive if a file holds no samples.
func (c *comparison) empty(check *Check, t *table, what string) bool {
	for side, profiles := range t.profiles {
		if i := slices.IndexFunc(profiles, func(p *window.Profile) bool { return p.Total() == 0 }); i >= 0 && !c.sides[side].Service {
			check.set(Inconclusive, "the %s's %s profile %s is empty: record it under load", roles[side], what, profiles[i].File)
			return true
		}
	}
	return false
}

// idle makes a check inconclusive if a side did too little to be judged. Too
// few windows are the more useful thing to say, where that is so too.
func (c *comparison) idle(check *Check, t *table, what string) bool {
	for side, samples := range t.samples() {
		if samples == 0 || samples < minSamples && len(t.profiles[side]) >= config.MinWindows {
			check.set(Inconclusive, "the %s was nearly idle: its %s profiles hold %.0f samples, and %d are needed; give it load, or use longer windows", roles[side], what, samples, minSamples)
			return true
		}
	}
	return false
}

func (c *comparison) cpu(check *Check, t *table) {
	work, per := c.work(t)
	if c.empty(check, t, "CPU") || c.idle(check, t, "CPU") {
		return
	}
	// Given long enough, an idle program gathers samples too.
	if walls := t.walls(); per == "" && allPositive(walls) {
		if base, canary := t.totals().over(walls).means(); min(base, canary) < idleCPU {
			check.set(Inconclusive, "a side was nearly idle, at %s of one CPU: record it under load", Share.Format(min(base, canary)))
			return
		}
	}
	limit := c.cfg.Limits[check.Name]
	if per == "" {
		c.byShare(check, t, "CPU time", limit.Tolerance)
		return
	}
	check.Unit, check.Per = Seconds, per
	c.byWork(check, t, work, measure{title: "CPU time", values: t.totals().over(work), limit: limit})
}

func (c *comparison) allocations(check *Check, t *table) {
	work, per := c.work(t)
	limit := c.cfg.Limits[check.Name]
	// Beside a CPU profile that shows work, this is a program that hardly allocates.
	samples := t.samples()
	frugal := max(samples[0], samples[1]) < minSamples && (per == "" || !c.services) && c.table(window.CPU) != nil
	recorded := c.sides[0].Recorded && c.sides[1].Recorded
	switch {
	case (!frugal || !recorded) && c.empty(check, t, "allocation"):
		check.Reason += "; if the program allocates nothing, add -skip " + check.Name
		return
	case frugal:
		check.set(Skipped, "too little was allocated to compare")
		return
	case per == "":
		if !c.idle(check, t, "allocation") {
			c.byShare(check, t, "allocation", limit.Tolerance)
		}
		return
	}
	bytes := t.totals()
	baseWork, canaryWork := work.means()
	limit.Slack *= stats.Mean(t.walls()[1]) / canaryWork
	// The profile moves only when a collection ends. Where that is rare the
	// counter is better, though it includes what serving profiles allocates.
	const observerBytes = 16 << 20 // in a window, at most
	counted, sources := c.values(window.Allocated)
	collections, _ := c.values(window.Collections)
	if len(counted[0]) == len(bytes[0]) && len(counted[1]) == len(bytes[1]) &&
		slices.ContainsFunc(slices.Concat(collections[:]...), func(n float64) bool { return n < 2 }) {
		bytes, check.Source = counted, sources[0]
		limit.Slack += observerBytes * max(0, 1/canaryWork-1/baseWork)
	}
	check.Unit, check.Per = Bytes, per
	c.byWork(check, t, work, measure{title: "allocation", values: bytes.over(work), limit: limit})
}

// sampled returns the table without the windows that have no samples, or nil
// if that is all of a side.
func (t *table) sampled() *table {
	if allPositive(t.totals()) {
		return t
	}
	var kept [2][]*window.Profile
	for side := range kept {
		kept[side] = slices.DeleteFunc(slices.Clone(t.profiles[side]), func(p *window.Profile) bool { return p.Total() == 0 })
	}
	return newTable(kept)
}

// byWork judges the total for each unit of work, and then each function.
func (c *comparison) byWork(check *Check, t *table, work series, m measure) {
	total := *c
	total.alpha /= 2 // the functions have the other half
	total.judge(check, m)
	check.Stacks = t.stacks(work)
	allowed, uneven := check.Limit-check.Base, c.loadRatio() > unevenLoad
	least := functionPart * allowed
	if sampled := t.sampled(); sampled != nil {
		scale, _ := c.work(sampled)
		check.Functions = sampled.matchMoved().significant(scale, least, total.alpha, func(s suspect) bool {
			if s.function.Standard() { // the runtime's own work comes and goes
				return !uneven && s.amount.rise > allowed
			}
			return s.amount.rise > max(least, m.limit.Tolerance*s.base) && (!uneven || s.share.rise > m.limit.Tolerance/2)
		})
	}
	switch {
	case len(check.Functions) > 0 && check.Verdict != Fail:
		f := check.Functions[0]
		check.WindowsNeeded = 0
		check.set(Fail, "%s rose in %s: %s", m.title, f.Name, check.Change(f.Base, f.Canary))
	case check.Verdict != Fail:
	case len(check.Functions) > 0:
		check.Reason += ", in " + check.Functions[0].Name
	case uneven && c.rate(1) < c.rate(0):
		check.set(Inconclusive, "%s, but in no single function, and fixed costs weigh more on the canary because it had far fewer requests: give both sides similar loads", check.Reason)
	default:
		if f := t.narrowest(work, least, check.Canary-check.Base); f != nil {
			check.Functions = []*Function{f}
			check.Reason += ", most likely in " + f.Name
		}
	}
}
