package exectrace

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// maxSites is the most parks, and the most payers, that a summary lists.
const maxSites = 1000

// summary ends the trace and returns its sums, with their stacks in symbols.
func (s *state) summary(symbols *evidence.Symbols) *evidence.Trace {
	for _, g := range s.goroutines {
		s.leave(g)
	}
	export := func(st *stack) evidence.StackID {
		if st == &noStack {
			return symbols.Intern(nil)
		}
		return symbols.Intern(slices.Collect(s.stacks.symbols.Stack(st.id)))
	}
	t := &evidence.Trace{
		Wall: s.now - s.start, Procs: s.procs, Running: s.own, Parallel: s.parallel, System: s.system,
		Queued: s.queued.latency(), Preempted: s.preempted.latency(), GC: s.gc.summary(export),
	}
	parks := slices.SortedFunc(maps.Values(s.parks), func(a, b *park) int {
		return cmp.Or(cmp.Compare(b.cost(), a.cost()), cmp.Compare(a.stack.id, b.stack.id), cmp.Compare(a.reason, b.reason))
	})
	for _, p := range parks[:min(len(parks), maxSites)] {
		if p.cost() > 0 {
			p.sums.Stack, p.sums.Reason = export(p.stack), p.reason
			t.Parks = append(t.Parks, p.sums)
		}
	}
	return t
}

// cost ranks parks. Time asleep is left out, since idle goroutines have most of it.
func (p *park) cost() time.Duration {
	return p.sums.Idle + time.Duration(p.sums.Count)*time.Microsecond
}

func (t *gcTally) summary(export func(*stack) evidence.StackID) evidence.Collector {
	c := evidence.Collector{
		Cycles: t.cycles, Marking: t.marking, Stops: t.stops.latency(), Stopping: t.stopping.latency(),
		Workers: t.workers, Assists: t.assists, Sweeping: t.sweeping, Idle: t.idle, Allocated: max(0, t.allocated),
	}
	if t.goals > 0 {
		c.Live, c.Goal = int64(t.liveSum/t.goals), int64(t.goalSum/t.goals)
	}
	payers := slices.SortedFunc(maps.Keys(t.payers), func(a, b *stack) int {
		return cmp.Or(cmp.Compare(t.payers[b].count, t.payers[a].count), cmp.Compare(a.id, b.id))
	})
	for _, st := range payers[:min(len(payers), maxSites)] {
		c.Payers = append(c.Payers, evidence.Sample{Stack: export(st), Count: t.payers[st].count, Time: t.payers[st].time})
	}
	return c
}

// A histogram counts durations in eight buckets to each power of two.
type histogram struct {
	buckets    [64 * 8]int64
	count      int64
	total, max time.Duration
}

func (h *histogram) add(d time.Duration) {
	d = max(d, 0)
	shift := max(0, bits.Len64(uint64(d))-4)
	h.buckets[8*shift+int(d>>shift)]++
	h.count++
	h.total += d
	h.max = max(h.max, d)
}

func (h *histogram) merge(other *histogram) {
	for i, n := range other.buckets {
		h.buckets[i] += n
	}
	h.count += other.count
	h.total += other.total
	h.max = max(h.max, other.max)
}

// quantile returns the middle of the bucket that holds the q-quantile.
func (h *histogram) quantile(q float64) time.Duration {
	var seen int64
	for i, n := range h.buckets {
		if seen += n; n > 0 && float64(seen) >= q*float64(h.count) {
			shift := max(0, i/8-1)
			return min(h.max, time.Duration(i-8*shift)<<shift+1<<shift/2)
		}
	}
	return 0
}

func (h *histogram) latency() evidence.Latency {
	return evidence.Latency{Count: h.count, Total: h.total, Median: h.quantile(0.5), P99: h.quantile(0.99), Max: h.max}
}
