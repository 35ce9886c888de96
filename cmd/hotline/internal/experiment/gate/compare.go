// Package gate decides whether a canary is worse than its baseline. It is
// pure: windows go in, and a report comes out.
//
// Each check has a limit. It fails if the canary is beyond the limit and the
// rise is significant, and passes if the canary is within it and twice the
// allowed rise can be ruled out. Anything else is inconclusive.
package gate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

var roles = [2]string{"baseline", "canary"}

type comparison struct {
	cfg      *config.Config
	sides    [2]*window.Side
	services bool    // both sides should have metrics
	paired   bool    // their windows were taken at the same time
	alpha    float64 // for one check
	report   *Report
}

// Compare judges a canary. It returns an error if the two sides do not record
// the same thing.
func Compare(base, canary *window.Side, cfg *config.Config) (*Report, error) {
	c := &comparison{
		cfg: cfg, sides: [2]*window.Side{base, canary}, services: base.Service && canary.Service,
		report: Undecided(base, canary, ""),
	}
	if len(base.Windows) == 0 || len(canary.Windows) == 0 {
		c.report.Reason = "a side has no windows"
		return c.report, nil
	}
	if err := c.mismatch(); err != nil {
		return nil, err
	}
	c.paired = c.services && slices.EqualFunc(base.Windows, canary.Windows, func(a, b *window.Window) bool {
		return a.Start.Sub(b.Start).Abs() < max(a.Wall/2, time.Second)
	})

	checks := slices.DeleteFunc(slices.Concat(c.profileChecks(), c.metricChecks()), func(p plan) bool {
		if cfg.Skip[p.name] {
			c.report.Checks = append(c.report.Checks, &Check{Name: p.name, Verdict: Skipped, Reason: "it was turned off"})
		}
		return cfg.Skip[p.name]
	})
	skipped := c.report.Checks
	c.report.Checks = []*Check{}
	c.alpha = cfg.Alpha / float64(len(checks))
	for _, p := range checks {
		check := &Check{Name: p.name}
		p.run(check)
		c.report.Checks = append(c.report.Checks, check)
	}
	c.report.Checks = append(c.report.Checks, skipped...)
	if !c.services && (base.Service || canary.Service) {
		c.note("Only one side is a service, so metrics were not compared. -save-base keeps a service's windows with their metrics.")
		c.unmatchedErrors()
	}
	if file := c.sharedFile(); file != "" {
		c.note("Both sides hold %s, and a file on both hides any difference: check the patterns.", file)
	}
	c.conclude()
	return c.report, nil
}

// A plan is a check that applies to the sides.
type plan struct {
	name string
	run  func(*Check)
}

// mismatch refuses files of different kinds. A service can give any kind.
func (c *comparison) mismatch() error {
	base, canary := c.sides[0], c.sides[1]
	if base.Subject != canary.Subject && base.Subject != "" && canary.Subject != "" {
		return fmt.Errorf("the baseline records %s and the canary %s: record the same benchmarks", base.Subject, canary.Subject)
	}
	var kinds [2][]string
	for i, side := range c.sides {
		for _, kind := range []window.Kind{window.CPU, window.Locks, window.Allocations} {
			if len(side.Profiles(kind)) > 0 && !c.cfg.Skip[string(kind)] {
				kinds[i] = append(kinds[i], string(kind))
			}
		}
	}
	// What a recording holds depends on how the program behaved.
	if !base.Service && !canary.Service && (!base.Recorded || !canary.Recorded) && !slices.Equal(kinds[0], kinds[1]) {
		list := func(side int) string {
			return cmp.Or(strings.Join(kinds[side], " and "), "neither cpu, locks nor allocations")
		}
		return fmt.Errorf("the profile types do not match: the baseline has %s, and the canary has %s; give the same types on both sides", list(0), list(1))
	}
	return nil
}

// sharedFile returns the first file that both sides were read from, or "".
func (c *comparison) sharedFile() string {
	var files [2][]string
	for i, side := range c.sides {
		for _, w := range side.Windows {
			for _, p := range w.Profiles {
				files[i] = append(files[i], p.File)
			}
		}
		slices.Sort(files[i])
	}
	for _, file := range files[1] {
		if _, found := slices.BinarySearch(files[0], file); found && file != "" {
			return file
		}
	}
	return ""
}

func (c *comparison) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.report.Notes, text) {
		c.report.Notes = append(c.report.Notes, text)
	}
}

func (check *Check) set(verdict Verdict, format string, args ...any) {
	check.Verdict, check.Reason = verdict, fmt.Sprintf(format, args...)
}

// A measure is a quantity that has a value in each window.
type measure struct {
	title  string // for a sentence
	values series
	limit  config.Limit
	// spiky values are judged by their typical window, since one stall of the
	// machine can outweigh all the others.
	spiky        bool
	lowerIsWorse bool
}

// burst is how far beyond the limit the mean of spiky values may be if the check is to pass.
const burst = 3

// judge gives a check its figures and verdict.
func (c *comparison) judge(check *Check, m measure) {
	base, canary := m.values.means()
	paired := c.paired && len(m.values[0]) == len(m.values[1])
	f := &Figures{Base: base, Canary: canary}
	r := rule{alpha: c.alpha}
	var e estimate
	if m.spiky {
		// With this offset, the limit is the same ratio for every baseline.
		offset := max(m.limit.Slack/m.limit.Tolerance, 1e-12)
		e, f.Base = typicalRise(m.values, offset, paired)
		f.Canary = max(0, (f.Base+offset)*math.Exp(e.rise)-offset)
		r.allowed, r.bound = math.Log1p(m.limit.Tolerance), math.Log1p(2*m.limit.Tolerance)
	} else {
		e = meanRise(m.values, paired)
		r.allowed = m.limit.Allowed(base)
		r.bound = max(2*r.allowed, math.SmallestNonzeroFloat64)
	}
	f.Limit = f.Base + m.limit.Allowed(f.Base)
	moved := "rose"
	if m.lowerIsWorse {
		e.rise, f.Limit, moved = -e.rise, 2*f.Base-f.Limit, "fell"
	}
	f.P = new(e.p())
	check.Figures, check.Verdict = f, r.judge(e)

	change := check.Change(f.Base, f.Canary)
	switch {
	case check.Verdict == Fail:
		check.set(Fail, "%s %s: %s", m.title, moved, change)
	case check.Verdict == Inconclusive:
		c.wantWindows(check, fmt.Sprintf("%s (%s)", m.title, change), e.windows, r.enough(e))
	case m.spiky && canary > burst*(base+m.limit.Allowed(base)):
		check.set(Inconclusive, "%s rose in a few windows only, to a mean of %s: measure again", m.title, check.Change(base, canary))
	}
}

// wantWindows makes a check inconclusive for lack of data.
func (c *comparison) wantWindows(check *Check, what string, have, need int) {
	check.WindowsNeeded = need
	advice := fmt.Sprintf("about %d per side would be enough", need)
	// Beyond this, it is better to reduce the noise than to add windows.
	const practical = 100
	if most := min(max(practical, 3*have), window.MaxWindows-1); need > most {
		check.WindowsNeeded, advice = 0, fmt.Sprintf("it would take over %d, so use longer ones or more load, or widen the limit for %s", most, check.Name)
	}
	switch {
	case have == 1:
		check.set(Inconclusive, "one window cannot tell a change from noise: %s", advice)
	case have < config.MinWindows:
		check.set(Inconclusive, "%d windows cannot tell a change from noise: %s", have, advice)
	default:
		check.set(Inconclusive, "%s is too noisy to judge from %d windows: %s", what, have, advice)
	}
}

// loadRatio returns how many times the busier side's request rate is the
// other's, or 1 if that is not known.
func (c *comparison) loadRatio() float64 {
	base, canary := c.rate(0), c.rate(1)
	if base == 0 || canary == 0 {
		return 1
	}
	return max(base/canary, canary/base)
}

// rate returns a side's requests a second, or zero.
func (c *comparison) rate(side int) float64 {
	var requests, seconds float64
	for _, w := range c.sides[side].Windows {
		requests, seconds = requests+w.Requests, seconds+w.Wall.Seconds()
	}
	if seconds == 0 {
		return 0
	}
	return requests / seconds
}
