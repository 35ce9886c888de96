package gate

import (
	"math"
	"slices"

	"github.com/aclements/go-moremath/vec"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// heap compares the sizes of the live heaps.
func (c *comparison) heap(check *Check, t *table) {
	check.Unit = Bytes
	c.judge(check, measure{title: "the live heap", values: t.totals(), limit: c.cfg.Limits[check.Name]})
	if check.Verdict != Fail {
		return
	}
	if f := t.likeliest(t.ones(), (check.Canary-check.Base)/3); f != nil {
		f.Significant = f.P < c.alpha
		check.Functions, check.Reason = []*Function{f}, check.Reason+", memory that was allocated by "+f.Name
	}
}

func (c *comparison) heapGrowth(check *Check, t *table) {
	check.Unit = Bytes
	c.growth(check, t, "memory is leaking: the live heap", "allocated by")
	if check.Verdict == Pass {
		c.unseenGrowth(check, t.totals()[1][0])
	}
}

// minCollections is the fewest that show what the heap did during the windows.
// The heap profile changes only when a GC cycle ends, and then shows the cycle before.
const minCollections = 2

// unseenGrowth makes a check inconclusive if the canary's heap may have outgrown
// its limit without the profile showing it.
func (c *comparison) unseenGrowth(check *Check, heap float64) {
	const cure = "measure for longer, with -windows or -window, or add -skip " + config.HeapGrowth
	collections, _ := c.values(window.Collections)
	allocated, _ := c.values(window.Allocated)
	counted := func(s series, side int) bool { return len(s[side]) == len(c.sides[side].Windows) }
	ran := vec.Sum(collections[1])
	if ran >= minCollections {
		return
	}
	if !counted(collections, 1) || !counted(allocated, 0) || !counted(allocated, 1) {
		if !slices.ContainsFunc(c.sides[1].Profiles(window.Allocations), func(p *window.Profile) bool { return p.Total() > 0 }) {
			check.set(Inconclusive, "%s cannot be seen: the canary's heap profile never moved, as when no GC cycle runs: %s", check.Name, cure)
		}
		return
	}
	// What the baseline would have allocated in the canary's place.
	expected := stats.Mean(allocated[0]) * float64(len(allocated[1]))
	if base, canary := c.report.Base.Requests, c.report.Canary.Requests; base > 0 && canary > 0 {
		expected = vec.Sum(allocated[0]) * canary / base
	}
	if excess := vec.Sum(allocated[1]) - expected; excess > c.cfg.Limits[check.Name].Allowed(heap) {
		check.set(Inconclusive, "%s cannot be seen: the canary allocated %s more than the baseline would have, and it takes %d GC cycles to show how much of that stays, but %.0f ran: %s",
			check.Name, Bytes.Format(excess), minCollections, ran, cure)
	}
}

func (c *comparison) goroutineGrowth(check *Check, t *table) {
	check.Unit = Number
	// The standard library's goroutines are mostly those of idle connections,
	// whose number steps up with each burst of requests.
	c.growth(check, t.only(func(r *row) bool { return !r.owners[0].Standard() }), "goroutines are leaking: their number", "in")
}

// A level is leaking if it rose in at least minSteps steps, and these make up
// steadyPart of all its movement. One window's level is not independent of the
// last, so there is no test of significance.
const (
	minSteps   = 3
	steadyPart = 0.85
	latePart   = 0.2 // of a leak, at least, is in the second half of the windows
)

// growth compares how much a level rose from the first window to the last.
func (c *comparison) growth(check *Check, t *table, title, where string) {
	levels := t.totals()
	if levels.windows() < config.MinWindows {
		c.wantWindows(check, "", levels.windows(), comfortable)
		return
	}
	ends := func(side int) (first, last float64) { return levels[side][0], levels[side][len(levels[side])-1] }
	baseFirst, baseLast := ends(0)
	first, last := ends(1)
	check.Figures = &Figures{Base: baseLast - baseFirst, Canary: last - first}
	check.Limit = max(0, check.Base) + c.cfg.Limits[check.Name].Allowed(first)
	if check.Verdict = Pass; check.Canary <= check.Limit {
		return
	}

	var steps, up, moved float64
	for i, level := range levels[1][1:] {
		step := level - levels[1][i]
		if moved += math.Abs(step); step > check.Canary/20/float64(len(levels[1])) {
			steps, up = steps+1, up+step
		}
	}
	change := check.Change(first, last)
	switch {
	case steps < minSteps || up < steadyPart*moved:
		// A level that wanders this much on the baseline too is only noise.
		if spread(levels[0]) < check.Canary/2 {
			check.set(Inconclusive, "%s is unclear: the canary went %s, but not steadily; use more windows", check.Name, change)
		}
	case last <= baseLast:
		check.set(Inconclusive, "%s may be a cache that is filling: the canary went %s, still below the baseline; measure again once it is warm", check.Name, change)
	case last-levels[1][(len(levels[1])-1)/2] < latePart*check.Canary:
		check.set(Inconclusive, "%s may be a cache that is filling: the canary went %s, and is levelling off; measure again once it is warm", check.Name, change)
	default:
		check.set(Fail, "%s grew steadily, %s", title, change)
		history := t.history()
		if f := history.likeliest(history.ones(), check.Canary/3); f != nil {
			f.Base, f.Canary = t.under(f.Symbol).totals().growths()
			check.Functions, check.Reason = []*Function{f}, check.Reason+", "+where+" "+f.Name
		}
	}
}

// history returns the table whose sides are the canary's first and last window.
func (t *table) history() *table {
	var ends [2][]*window.Profile
	for side, at := range []int{0, len(t.profiles[1]) - 1} {
		p := &window.Profile{Weights: map[window.Stack]float64{}}
		for _, r := range t.rows {
			for _, c := range r.weights {
				if c.side == 1 && c.window == at {
					p.Weights[r.stack] += c.weight
				}
			}
		}
		ends[side] = []*window.Profile{p}
	}
	return newTable(ends)
}

func (s series) growths() (base, canary float64) {
	return s[0][len(s[0])-1] - s[0][0], s[1][len(s[1])-1] - s[1][0]
}

func spread(values []float64) float64 { return slices.Max(values) - slices.Min(values) }
