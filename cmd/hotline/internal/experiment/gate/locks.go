package gate

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// locks judges the time that goroutines waited for mutexes. Shares would not
// do: a program's only lock has all of the waiting, however much that is.
func (c *comparison) locks(check *Check, t *table) {
	totals, cpu := t.totals(), c.table(window.CPU)
	scale, per := c.work(t)
	if per == "" {
		scale, per = t.walls(), "second"
	}
	if !allPositive(scale) {
		scale, per = t.ones(), "window"
	}
	limit := c.cfg.Limits[check.Name]
	limit.Slack *= cpuTime(cpu, per)
	check.Unit, check.Per, check.Stacks = Seconds, per, t.stacks(scale)
	c.judge(check, measure{title: "waiting for locks", values: totals.over(scale), limit: limit, spiky: true})
	if check.Verdict != Fail {
		c.idleLocks(check, totals)
	}
	if check.Verdict != Fail && !check.overLimit() {
		return
	}
	base, canary := totals.over(scale).means()
	for rest := t; len(check.Functions) < maxBlamed; {
		f := rest.likeliest(scale, max(canary-base, check.Limit-check.Base)/maxBlamed)
		if f == nil {
			break
		}
		f.Significant = f.P < c.alpha
		check.Functions, rest = append(check.Functions, f), rest.without(f.Symbol)
	}
	slices.SortStableFunc(check.Functions, func(a, b *Function) int { return compareRises(b, a) })
	if check.Verdict == Fail {
		check.Reason += holder(check)
	}
}

func holder(locks *Check) string {
	if len(locks.Functions) == 0 {
		return ""
	}
	return ", on a lock held by " + locks.Functions[0].Name
}

// overLimit reports whether a check's figure is too high, though not surely so.
func (check *Check) overLimit() bool {
	return check.Verdict == Inconclusive && check.Figures != nil && check.Canary > check.Limit
}

// idleLocks makes a check inconclusive if a side may have had nothing to wait for.
// Empty pprof files look like a profile that was switched off. Between two
// services, the other checks notice a lack of load.
func (c *comparison) idleLocks(check *Check, totals series) {
	for i, side := range c.sides {
		switch {
		case side.Service && !c.services && !c.loaded(i):
			check.WindowsNeeded = 0
			check.set(Inconclusive, "the %s shows no load, in its requests or its CPU profiles, so its locks were not tested: send it traffic", roles[i])
		case !side.Service && !side.Recorded && slices.Max(totals[i]) == 0:
			check.WindowsNeeded = 0
			check.set(Inconclusive, "the %s's mutex profiles are empty: record them under load, with runtime.SetMutexProfileFraction(100); "+
				"if nobody waits for a lock, add -skip %s", roles[i], check.Name)
		}
	}
}

// cpuTime returns the baseline's CPU seconds for each request, operation,
// second or window. Without a CPU profile it is a fifth of a CPU's for the last
// two, which makes the default slack 50 ms.
func cpuTime(cpu *table, per string) float64 {
	const unknownPerSecond, unknownPerRequest = 0.2, 200e-6
	divisor, unknown := func(*window.Profile) float64 { return 1 }, unknownPerSecond
	switch per {
	case perRequest, perOperation:
		divisor, unknown = func(p *window.Profile) float64 { return p.Work }, unknownPerRequest
	case "second":
		divisor = func(p *window.Profile) float64 { return p.Wall.Seconds() }
	}
	if cpu == nil || !allPositive(cpu.each(divisor)) {
		return unknown
	}
	base, _ := cpu.totals().over(cpu.each(divisor)).means()
	return max(base, unknown/20) // an idle service has some slack too
}
