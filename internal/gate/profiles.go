package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/aclements/go-moremath/stats"

	"github.com/hotline-go/hotline/internal/gate/config"
	"github.com/hotline-go/hotline/internal/gate/window"
)

const (
	perRequest   = "request"
	perOperation = "operation"

	// minSamples is the fewest that a side's profiles must hold together.
	minSamples = 50
	// unevenLoad is the ratio of request rates past which costs a request differ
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
		// Files ask for a check by being there. A service must then answer it.
		asked := have[0] > 0 && (have[1] > 0 || c.sides[1].Service) || have[1] > 0 && c.sides[0].Service
		// Files are often of separate runs, which say nothing of a heap's history.
		if !c.services && (!asked || p.kind == window.Heap || p.kind == window.Goroutines) {
			continue
		}
		plans = append(plans, plan{p.name, func(check *Check) {
			if !c.services && min(have[0], have[1]) > 0 || c.whole(check, string(p.kind), have, p.kind == window.CPU) {
				p.run(check, c.table(p.kind))
			}
		}})
	}
	return plans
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

// idle makes a check inconclusive if a side did too little to be judged.
func (c *comparison) idle(check *Check, t *table, what string, emptyAllowed bool) bool {
	for side, samples := range t.samples() {
		empty := slices.IndexFunc(t.profiles[side], func(p *window.Profile) bool { return p.Total() == 0 })
		switch {
		case empty >= 0 && t.profiles[side][empty].File != "" && !emptyAllowed:
			check.set(Inconclusive, "the %s's %s profile %s is empty: record it under load", roles[side], what, t.profiles[side][empty].File)
		case samples < minSamples && len(t.profiles[side]) >= config.MinWindows || samples == 0:
			check.set(Inconclusive, "the %s was nearly idle: its %s profiles hold %.0f samples, and %d are needed; give it load, or use longer windows", roles[side], what, samples, minSamples)
		default:
			continue
		}
		return true
	}
	return false
}

func (c *comparison) cpu(check *Check, t *table) {
	work, per := c.work(t)
	if c.idle(check, t, "CPU", per != "") {
		return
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
	if samples := t.samples(); per == "" {
		// Beside a CPU profile that shows work, this is a program that hardly allocates.
		if max(samples[0], samples[1]) < minSamples && c.table(window.CPU) != nil {
			check.set(Skipped, "too little was allocated to compare")
		} else if !c.idle(check, t, "allocation", c.sides[0].Service || c.sides[1].Service) {
			c.byShare(check, t, "allocation", limit.Tolerance)
		}
		return
	}
	bytes, walls := t.totals(), t.each(func(p *window.Profile) float64 { return p.Wall.Seconds() })
	baseWork, canaryWork := work.means()
	limit.Slack *= stats.Mean(walls[1]) / canaryWork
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
		check.Functions = sampled.significant(scale, least, total.alpha, func(s suspect) bool {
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
		check.set(Inconclusive, "%s, but in no one function, and the canary had far fewer requests to spread its overheads over: give both sides like loads", check.Reason)
	default:
		if f := t.narrowest(work, least, check.Canary-check.Base); f != nil {
			check.Functions = []*Function{f}
			check.Reason += ", most likely in " + f.Name
		}
	}
}

// byShare judges each function's share, where no count of work is known.
func (c *comparison) byShare(check *Check, t *table, what string, tolerance float64) {
	c.note("No count of work is known, so functions were compared by their shares. That cannot show a slowdown of all of them alike.")
	t = t.sampled()
	check.Unit, check.Verdict, check.Stacks = Share, Pass, t.stacks(t.totals())
	allowed := func(s suspect) float64 {
		if s.function.Standard() {
			return tolerance
		}
		return functionPart * tolerance
	}
	guilty := func(s suspect) bool { return s.share.rise > allowed(s) }
	least := functionPart * tolerance
	check.Functions = t.significant(t.totals(), least, c.alpha, guilty)
	if len(check.Functions) > 0 {
		f := check.Functions[0]
		gain := t.gain(f, least, c.alpha, guilty)
		if gain == "" {
			check.set(Fail, "the share of %s in %s rose: %s", what, f.Name, check.Change(f.Base, f.Canary))
			return
		}
		c.note("The share of %s in %s fell, and the others kept their proportions, so that was taken as a gain.", what, gain)
		check.Functions, t = nil, t.without(gain)
	}

	all, compared := t.suspects(t.totals(), least, t)
	var worst *suspect
	need := 0
	for _, s := range all {
		// What is not significant may pass even beyond its allowance, or among many
		// functions one always would not.
		r := rule{allowed: allowed(s), bound: max(tolerance, 2*allowed(s)), alpha: c.alpha / float64(compared)}
		if s.share.rulesOut(r.bound) {
			continue
		}
		if n := r.enoughForShare(s.share); n > need {
			worst, need = &s, n
		}
	}
	if windows := t.ones().windows(); worst != nil || windows < config.MinWindows {
		worst = cmp.Or(worst, new(suspect))
		c.wantWindows(check, fmt.Sprintf("the share of %s in %s (%s)", what, worst.function, check.Change(worst.base, worst.canary)), windows, max(need, comfortable))
		if f := t.first(all, compared, t.totals(), guilty); f != nil {
			check.Functions = []*Function{f}
		}
	}
}

// enoughForShare is like enough, for a rise that may pass beyond what is allowed.
func (r rule) enoughForShare(e estimate) int {
	lenient := r
	lenient.allowed = r.bound
	return min(r.enough(e), lenient.enough(e))
}

// gain returns the function whose fall explains the change in shares better
// than the rise of blamed does, or "": the others keep their proportions
// without it, and do not without blamed.
func (t *table) gain(blamed *Function, least, alpha float64, guilty func(suspect) bool) window.Function {
	moved := func(rest *table) bool {
		return !allPositive(rest.totals()) || len(rest.significant(rest.totals(), least, alpha, guilty)) > 0
	}
	all, _ := t.suspects(t.totals(), least, t)
	fallen, others := all[len(all)-1].function, t.without(blamed.Symbol)
	if allPositive(others.totals()) && moved(others) && !moved(t.without(fallen)) {
		return fallen
	}
	return ""
}
