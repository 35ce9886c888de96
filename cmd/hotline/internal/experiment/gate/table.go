package gate

import (
	"maps"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// A table holds one kind of profile: a weight for each stack in each window.
type table struct {
	profiles [2][]*window.Profile
	rows     []*row
}

type row struct {
	stack     window.Stack
	functions []window.Function // outermost first
	// owners are those that can be blamed: each function outside the standard
	// library, or else the one that the goroutine began with.
	owners  []window.Function
	weights []cell // sparse, since most stacks are seen in few windows
}

type cell struct {
	side, window int
	weight       float64
}

// table returns the profiles of a kind, or nil if a side has none.
func (c *comparison) table(kind window.Kind) *table {
	return newTable([2][]*window.Profile{c.sides[0].Profiles(kind), c.sides[1].Profiles(kind)})
}

func newTable(profiles [2][]*window.Profile) *table {
	if len(profiles[0]) == 0 || len(profiles[1]) == 0 {
		return nil
	}
	cells := map[window.Stack][]cell{}
	for side := range profiles {
		for i, p := range profiles[side] {
			for stack, weight := range p.Weights {
				cells[stack] = append(cells[stack], cell{side, i, weight})
			}
		}
	}
	t := &table{profiles: profiles}
	cells = sameNames(cells)
	for _, stack := range slices.Sorted(maps.Keys(cells)) {
		r := &row{stack: stack, functions: stack.Functions(), weights: cells[stack]}
		for _, f := range r.functions {
			if !f.Standard() && !slices.Contains(r.owners, f) {
				r.owners = append(r.owners, f)
			}
		}
		if r.owners == nil {
			r.owners = r.functions[:1]
		}
		t.rows = append(t.rows, r)
	}
	return t
}

// only returns the table with the rows that keep accepts.
func (t *table) only(keep func(*row) bool) *table {
	return &table{t.profiles, slices.DeleteFunc(slices.Clone(t.rows), func(r *row) bool { return !keep(r) })}
}

func (t *table) under(f window.Function) *table {
	return t.only(func(r *row) bool { return slices.Contains(r.owners, f) })
}

func (t *table) without(f window.Function) *table {
	return t.only(func(r *row) bool { return !slices.Contains(r.owners, f) })
}

// each returns a property of each window's profile.
func (t *table) each(property func(*window.Profile) float64) series {
	var s series
	for side := range s {
		for _, p := range t.profiles[side] {
			s[side] = append(s[side], property(p))
		}
	}
	return s
}

func (t *table) ones() series  { return t.each(func(*window.Profile) float64 { return 1 }) }
func (t *table) zeros() series { return t.each(func(*window.Profile) float64 { return 0 }) }

func (t *table) walls() series {
	return t.each(func(p *window.Profile) float64 { return p.Wall.Seconds() })
}

func (r *row) addTo(s series) {
	for _, c := range r.weights {
		s[c.side][c.window] += c.weight
	}
}

// means returns the row's mean amount on each side, after dividing by scale.
func (r *row) means(scale series) (means [2]float64) {
	for _, c := range r.weights {
		means[c.side] += c.weight / scale[c.side][c.window] / float64(len(scale[c.side]))
	}
	return means
}

func (t *table) totals() series {
	s := t.zeros()
	for _, r := range t.rows {
		r.addTo(s)
	}
	return s
}

// byOwner returns each function's weights, with all that it calls.
func (t *table) byOwner() map[window.Function]series {
	sums := map[window.Function]series{}
	for _, r := range t.rows {
		for _, f := range r.owners {
			if _, ok := sums[f]; !ok {
				sums[f] = t.zeros()
			}
			r.addTo(sums[f])
		}
	}
	return sums
}

// samples returns about how many samples each side's rows hold.
func (t *table) samples() (samples [2]float64) {
	for side, totals := range t.totals() {
		for i, total := range totals {
			samples[side] += total / max(t.profiles[side][i].Quantum, 1e-12)
		}
	}
	return samples
}

func (t *table) stacks(scale series) map[window.Stack][2]float64 {
	stacks := map[window.Stack][2]float64{}
	for _, r := range t.rows {
		stacks[r.stack] = r.means(scale)
	}
	return stacks
}

func allPositive(s series) bool { return slices.Min(s[0]) > 0 && slices.Min(s[1]) > 0 }
