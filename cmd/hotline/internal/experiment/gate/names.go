package gate

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// The same work can go by different names in two builds. Compared by name alone
// it would seem to rise from nothing.

// inBoth is the set of both sides, as bits.
const inBoth = 1<<0 | 1<<1

// sameNames gives one name to a function that is a dependency's in some
// profiles only, or whose package has another path in the canary.
func sameNames(cells map[window.Stack][]cell) map[window.Stack][]cell {
	seen := map[window.Function]int{}
	for stack, weights := range cells {
		sides := 0
		for _, c := range weights {
			sides |= 1 << c.side
		}
		for _, f := range stack.Functions() {
			seen[f] |= sides
		}
	}
	names := map[window.Function]window.Function{}
	for f, sides := range seen {
		if own := f.AsOwn(); own != f && seen[own] != 0 {
			names[f], seen[own] = own, seen[own]|sides
			delete(seen, f)
		}
	}
	for _, withPackage := range []bool{true, false} {
		alone := map[string][2][]window.Function{}
		for f, sides := range seen {
			if sides == inBoth || f.Standard() {
				continue
			}
			importPath, key := evidence.SplitSymbol(string(f.AsOwn()))
			if withPackage {
				key = evidence.GuessPackageName(importPath) + "." + key
			}
			found := alone[key]
			found[sides-1] = append(found[sides-1], f)
			alone[key] = found
		}
		for _, found := range alone {
			if len(found[0]) == 1 && len(found[1]) == 1 {
				names[found[0][0]], seen[found[1][0]] = found[1][0], inBoth
				delete(seen, found[0][0])
			}
		}
	}
	if len(names) == 0 {
		return cells
	}
	renamed := map[window.Stack][]cell{}
	for _, stack := range slices.Sorted(maps.Keys(cells)) {
		functions := stack.Functions()
		for i, f := range functions {
			functions[i] = cmp.Or(names[names[f]], names[f], f)
		}
		renamed[join(functions)] = append(renamed[join(functions)], cells[stack]...)
	}
	return renamed
}

func join(functions []window.Function) window.Stack {
	lines := make([]string, len(functions))
	for i, f := range functions {
		lines[i] = string(f)
	}
	return window.Stack(strings.Join(lines, "\n"))
}

// An edge is a call from one function that both builds have to the next. Either
// is empty at an end of the stack.
type edge struct{ caller, callee window.Function }

// edges yields a row's edges, each with the owners in between, which only one build has.
func (r *row) edges(seen map[window.Function]int) iter.Seq2[edge, []window.Function] {
	return func(yield func(edge, []window.Function) bool) {
		var caller window.Function
		start := 0
		for i, f := range r.owners {
			if seen[f] != inBoth {
				continue
			}
			if !yield(edge{caller, f}, r.owners[start:i]) {
				return
			}
			caller, start = f, i+1
		}
		yield(edge{caller, ""}, r.owners[start:])
	}
}

// A route is one way in which a build gets along an edge.
type route struct {
	edge
	via window.Stack
}

// matchMoved returns the table in which a new function is compared with the one
// whose place it took, and a new wrapper is not charged for what it wraps.
func (t *table) matchMoved() *table {
	seen := map[window.Function]int{}
	for _, r := range t.rows {
		for _, f := range r.owners {
			for _, c := range r.weights {
				seen[f] |= 1 << c.side
			}
		}
	}
	moves := t.moves(seen)
	if len(moves) == 0 {
		return t
	}
	matched := &table{profiles: t.profiles}
	for _, r := range t.rows {
		moved := *r
		if !r.owners[0].Standard() {
			moved.owners = nil
			for e, between := range r.edges(seen) {
				if to, ok := moves[route{e, join(between)}]; ok {
					between = to
				}
				for _, f := range append(slices.Clip(between), e.callee) {
					if f != "" && !slices.Contains(moved.owners, f) {
						moved.owners = append(moved.owners, f)
					}
				}
			}
		}
		matched.rows = append(matched.rows, &moved)
	}
	return matched
}

// moves returns the owners that each route should have in place of its own. On
// each edge, the routes that the canary has dropped are paired with its new ones, by size.
func (t *table) moves(seen map[window.Function]int) map[route][]window.Function {
	totals := t.totals()
	shares := map[edge]map[window.Stack][2]float64{}
	for _, r := range t.rows {
		if r.owners[0].Standard() {
			continue
		}
		share := r.means(totals)
		for e, between := range r.edges(seen) {
			if shares[e] == nil {
				shares[e] = map[window.Stack][2]float64{}
			}
			sum := shares[e][join(between)]
			shares[e][join(between)] = [2]float64{sum[0] + share[0], sum[1] + share[1]}
		}
	}
	moves := map[route][]window.Function{}
	for e, routes := range shares {
		var sides [2][]window.Stack
		for via, share := range routes {
			switch {
			case share[1] < (1-sameCalls)*share[0]:
				sides[0] = append(sides[0], via)
			case share[0] == 0 && via != "":
				sides[1] = append(sides[1], via)
			}
		}
		for side := range sides {
			slices.SortFunc(sides[side], func(a, b window.Stack) int {
				return cmp.Or(cmp.Compare(routes[b][side], routes[a][side]), cmp.Compare(a, b))
			})
		}
		for i := range min(len(sides[0]), len(sides[1])) {
			switch old, now := sides[0][i], sides[1][i]; {
			case routes[old][0] < routes[now][1]/2: // mostly new work
			case old == "" && e.callee != "":
				moves[route{e, now}] = nil
			default:
				moves[route{e, old}] = now.Functions()
			}
		}
	}
	return moves
}
