package gate

import (
	"slices"

	"github.com/hotline-go/hotline/internal/gate/window"
)

// locks judges the time that goroutines waited for mutexes. Shares would not
// do: a program's only lock has all of the waiting, however much that is.
func (c *comparison) locks(check *Check, t *table) {
	totals, cpu := t.totals(), c.table(window.CPU)
	base, canary := totals.means()
	switch {
	case c.sides[1].Service || canary > 0:
	case cpu != nil && !c.lockWaitMatters(t, cpu):
		check.set(Skipped, "the canary's mutex profiles are empty: nobody waited, or runtime.SetMutexProfileFraction was not called")
		return
	default:
		check.set(Inconclusive, "the canary's mutex profiles are empty: record them under load, with runtime.SetMutexProfileFraction(100)")
		return
	}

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
	if check.Verdict == Pass && base == 0 && cpu == nil && !c.sides[0].Service {
		check.set(Inconclusive, "the baseline's mutex profiles are empty: record them under load, with runtime.SetMutexProfileFraction(100)")
	}
	if check.Verdict != Fail {
		return
	}
	base, canary = totals.over(scale).means()
	for rest := t; len(check.Functions) < maxBlamed; {
		f := rest.likeliest(scale, max(canary-base, check.Limit-check.Base)/maxBlamed)
		if f == nil {
			break
		}
		f.Significant = f.P < c.alpha
		check.Functions, rest = append(check.Functions, f), rest.without(f.Symbol)
	}
	if len(check.Functions) > 0 {
		slices.SortStableFunc(check.Functions, func(a, b *Function) int { return compareRises(b, a) })
		check.Reason += ", on a lock held by " + check.Functions[0].Name
	}
}

// lockWaitMatters reports whether the baseline waited so much that an empty
// profile is more likely off than quiet.
func (c *comparison) lockWaitMatters(t, cpu *table) bool {
	waited, _ := t.totals().means()
	return waited > c.cfg.Limits[string(window.Locks)].Slack*cpuTime(cpu, "window")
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
