package gate

import (
	"cmp"
	"fmt"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// byShare judges each function's share, where no count of work is known.
func (c *comparison) byShare(check *Check, t *table, what string, tolerance float64) {
	c.note("No count of work is known, so functions were compared by their shares.")
	t = t.sampled().matchMoved()
	defer c.uniformRise(check, t, what, tolerance)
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

	// What is not significant may pass even beyond its allowance, or among many
	// functions one always would not.
	all, compared := t.suspects(t.totals(), least, t)
	windows := t.ones().windows()
	var doubt *suspect
	need := comfortable
	for _, s := range all {
		bound := max(tolerance, 2*allowed(s))
		if s.share.rulesOut(bound) {
			continue
		}
		doubt = cmp.Or(doubt, &s)
		// With an error small enough to rule out the bound from no rise at all,
		// a rise near the bound is plain too.
		need = max(need, s.share.fewest(func(unchanged estimate) bool {
			const margin = 2.1 // several functions must all be clear, without luck
			unchanged.rise, unchanged.stderr = 0, margin*unchanged.stderr
			return unchanged.rulesOut(bound)
		}))
	}
	if doubt == nil && windows >= config.MinWindows {
		return
	}
	var subject string
	if f := t.first(all, compared, t.totals(), guilty); f != nil {
		check.Functions, subject = []*Function{f}, fmt.Sprintf("%s (%s)", f.Name, check.Change(f.Base, f.Canary))
	} else if doubt != nil {
		subject = fmt.Sprintf("%s (%s)", doubt.function, check.Change(doubt.base, doubt.canary))
	}
	c.wantWindows(check, "the share of "+what+" in "+subject, windows, need)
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

// uniformRise withholds a pass if the total for each second rose by more than a
// pass rules out. Shares stay the same when every function slows down alike.
func (c *comparison) uniformRise(check *Check, t *table, what string, tolerance float64) {
	walls := t.walls()
	if check.Verdict != Pass || !allPositive(walls) {
		return
	}
	rates := t.totals().over(walls)
	if base, canary := rates.means(); canary > (1+2*tolerance)*base && meanRise(rates, false).p() < c.alpha {
		check.set(Inconclusive, "the canary's %s per second is %.1f times the baseline's, which is either more load or more cost everywhere: "+
			"give both the same load, or give a count of work, with a counter of requests or 'go tool pprof -proto -add_comment work=N'", what, canary/base)
	}
}
