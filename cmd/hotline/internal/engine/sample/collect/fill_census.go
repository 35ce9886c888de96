package collect

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// maxBusiest is how many of the goroutines that ran most are recorded.
const maxBusiest = 4

// waits returns the window's waits in a fixed order.
func (f *filler) waits() []wait {
	return slices.SortedFunc(maps.Keys(f.window.waits), func(a, b wait) int {
		return cmp.Or(cmp.Compare(a.stack.order, b.stack.order), cmp.Compare(a.reason, b.reason))
	})
}

func (f *filler) waited(w wait) evidence.Wait {
	n := f.window.waits[w]
	out := evidence.Wait{
		Sample: evidence.Sample{Stack: f.id(w.stack), Count: int64(n), Time: time.Duration(n / float64(f.window.looks) * float64(f.window.wall))},
		Reason: w.reason, Arrivals: f.window.arrivals[w],
	}
	if place := f.looker.places[w.stack]; place != nil {
		out.For = place.Awaited()
	}
	return out
}

func (f *filler) census() *evidence.Census {
	w := f.window
	if w.looks == 0 {
		return nil
	}
	census := &evidence.Census{
		Looks: w.looks, Running: w.running / float64(w.looks), Runnable: w.runnable / float64(w.looks),
		Dormant: f.looker.tracker.Dormant(), Busiest: f.busiest(),
	}
	index := map[wait]int{}
	for i, wait := range f.waits() {
		index[wait], census.Waits = i, append(census.Waits, f.waited(wait))
	}
	for _, m := range w.moments {
		out := evidence.Moment{}
		for _, g := range m.groups {
			out = append(out, evidence.Group{Wait: index[g.wait], Goroutines: g.goroutines})
		}
		census.Moments = append(census.Moments, out)
	}
	return census
}

func (f *filler) busiest() (busiest []evidence.Sample) {
	counts, stacks := map[uint64]int64{}, map[uint64]*stack{}
	for _, m := range f.window.moments {
		for _, r := range m.running {
			counts[r.id], stacks[r.id] = counts[r.id]+1, r.stack
		}
	}
	ids := slices.SortedFunc(maps.Keys(counts), func(a, b uint64) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	for _, id := range ids[:min(len(ids), maxBusiest)] {
		spent := f.window.wall * time.Duration(counts[id]) / time.Duration(len(f.window.moments))
		busiest = append(busiest, evidence.Sample{Stack: f.id(stacks[id]), Count: counts[id], Time: spent})
	}
	return busiest
}
