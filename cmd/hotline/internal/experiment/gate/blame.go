package gate

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

const (
	maxBlamed  = 5
	maxCallers = 3
	// sameCalls is the part of each other's weight that two functions must have
	// in common for the data not to tell them apart.
	sameCalls = 0.9
)

// A suspect is a function, with all that it calls, on both sides.
type suspect struct {
	function     window.Function
	base, canary float64  // its amounts
	amount       estimate // of their rise
	share        estimate // of the rise in its share
	// score is the rise on a scale on which sampling noise is the same for large
	// functions as for small. So it is highest for the function that holds a
	// rise and little else, and not for main or for a helper that all use.
	score float64
}

// suspects returns the functions whose amount reaches least on either side,
// the likeliest first, and how many different ones there are. Amounts are
// weights divided by scale. Shares are of whole, and of its samples; without
// whole they are not tested.
func (t *table) suspects(scale series, least float64, whole *table) (all []suspect, distinct int) {
	var totals series
	var samples [2]float64
	if whole != nil {
		totals, samples = whole.totals(), whole.samples()
	}
	seen := map[[2]float64]bool{}
	sums := t.byOwner()
	for _, f := range slices.Sorted(maps.Keys(sums)) {
		amounts := sums[f].over(scale)
		s := suspect{function: f, amount: meanRise(amounts, false)}
		if s.base, s.canary = amounts.means(); max(s.base, s.canary) < least {
			continue
		}
		s.share, s.score = s.amount, math.Sqrt(s.canary)-math.Sqrt(s.base)
		if whole != nil {
			shares := sums[f].over(totals)
			a, b := shares.means()
			a, b = min(a, 1), min(b, 1)
			s.share = meanRise(shares, false).atLeast(a*(1-a)/max(samples[0], 1) + b*(1-b)/max(samples[1], 1))
			s.score = math.Asin(math.Sqrt(b)) - math.Asin(math.Sqrt(a))
		}
		all, seen[[2]float64{s.base, s.canary}] = append(all, s), true
	}
	slices.SortStableFunc(all, func(a, b suspect) int { return cmp.Compare(b.score, a.score) })
	return all, len(seen)
}

// p is small only if the function rose both in amount and against the rest:
// a slower machine moves no share, and a gain elsewhere moves no amount. It
// has Bonferroni's correction for the number of functions.
func (s suspect) p(compared int) float64 {
	return min(1, max(s.share.p()*float64(compared), s.amount.p()))
}

// likeliest returns the function that best accounts for a rise of least or
// more, or nil.
func (t *table) likeliest(scale series, least float64) *Function {
	all, compared := t.suspects(scale, least, nil)
	return t.first(all, compared, scale, func(s suspect) bool { return s.amount.rise >= least })
}

// narrowest returns the function that holds most of a rise in the total and
// least else, or nil.
func (t *table) narrowest(scale series, least, rise float64) *Function {
	const most = 0.55
	all, compared := t.suspects(scale, least, t)
	slices.SortStableFunc(all, func(a, b suspect) int { return cmp.Compare(a.base/a.canary, b.base/b.canary) })
	return t.first(all, compared, scale, func(s suspect) bool { return s.amount.rise >= most*rise })
}

// first describes the first suspect that guilty accepts, or returns nil.
func (t *table) first(all []suspect, compared int, scale series, guilty func(suspect) bool) *Function {
	i := slices.IndexFunc(all, guilty)
	if i < 0 {
		return nil
	}
	symbol := t.innermost(all, t.narrow(all, all[i], scale), scale)
	under := t.under(symbol)
	f := &Function{Name: symbol.String(), ImportPath: symbol.ImportPath(), Symbol: symbol, P: all[i].p(compared)}
	f.Base, f.Canary = under.totals().over(scale).means()
	under.trace(f, scale)
	return f
}

// narrow returns the smallest suspect that holds nearly all of the rise in s's
// calls: perhaps the one caller for which a shared helper does more.
func (t *table) narrow(all []suspect, s suspect, scale series) suspect {
	const nearlyAll = 0.85
	best, common := s, t.under(s.function).byOwner()
	for _, other := range all {
		if weights, ok := common[other.function]; ok && other.canary < best.canary {
			if base, canary := weights.over(scale).means(); canary-base >= nearlyAll*s.amount.rise {
				best = other
			}
		}
	}
	return best
}

// innermost returns the function to name of those that have much the same
// calls as s: the innermost of the user's own, if there is one.
func (t *table) innermost(all []suspect, s suspect, scale series) window.Function {
	under := t.under(s.function)
	common := under.byOwner()
	alike := map[window.Function]bool{}
	for _, other := range all {
		if weights, ok := common[other.function]; ok {
			base, canary := weights.over(scale).means()
			alike[other.function] = base+canary >= sameCalls*max(s.base+s.canary, other.base+other.canary) &&
				canary-base >= s.amount.rise/2
		}
	}
	best := s.function
	for _, f := range under.steepest(scale).owners {
		if alike[f] && (f.Own() || !best.Own()) {
			best = f
		}
	}
	return best
}

// steepest returns the row that rose most.
func (t *table) steepest(scale series) *row {
	return slices.MaxFunc(t.rows, func(a, b *row) int {
		x, y := a.means(scale), b.means(scale)
		return cmp.Compare(x[1]-x[0], y[1]-y[0])
	})
}

// trace finds the callers and the callee of f, whose rows t holds.
func (t *table) trace(f *Function, scale series) {
	steepest := t.steepest(scale)
	f.stack = steepest.stack
	for _, caller := range slices.Backward(steepest.owners[:slices.Index(steepest.owners, f.Symbol)]) {
		if len(f.Callers) < maxCallers && (caller.Own() || !f.Symbol.Own()) {
			f.Callers = append(f.Callers, caller.String())
		}
	}
	rises := map[window.Function]float64{}
	for _, r := range t.rows {
		if next := slices.Index(r.functions, f.Symbol) + 1; next > 0 && next < len(r.functions) {
			means := r.means(scale)
			rises[r.functions[next]] += means[1] - means[0]
		}
	}
	most := (f.Canary - f.Base) / 2
	for _, callee := range slices.Sorted(maps.Keys(rises)) {
		if rises[callee] > most && !window.Stack(callee).Calls("sync.", "runtime.gopark") {
			f.Callee, most = callee.String(), rises[callee]
		}
	}
}

// significant returns the functions that guilty accepts and that rose beyond
// doubt. Once a function is blamed its calls are set aside, so that its callers
// and helpers are not blamed for the same rise.
func (t *table) significant(scale series, least, alpha float64, guilty func(suspect) bool) []*Function {
	var blamed []*Function
	compared := 0
	for rest := t; len(blamed) < maxBlamed; {
		all, distinct := rest.suspects(scale, least, t)
		compared = max(compared, distinct)
		f := rest.first(all, compared, scale, func(s suspect) bool { return guilty(s) && s.p(compared) < alpha })
		if f == nil {
			break
		}
		f.Significant, blamed, rest = true, append(blamed, f), rest.without(f.Symbol)
	}
	return blamed
}

func compareRises(a, b *Function) int { return cmp.Compare(a.Canary-a.Base, b.Canary-b.Base) }
