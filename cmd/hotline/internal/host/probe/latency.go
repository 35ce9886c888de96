package probe

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/numa"
)

// maxMatrixCPUs keeps the pairs to 2016, which leaves some milliseconds for each.
const maxMatrixCPUs = 64

func (p *prober) latency(ctx context.Context) error {
	if len(p.cpus) < 2 {
		p.note("Not measured: core-to-core latency, which needs two CPUs.")
		return nil
	}
	cpus := p.sample(maxMatrixCPUs)
	l := &Latency{Ns: newMatrix(cpus, cpus), Sampled: len(cpus) < len(p.cpus)}
	var cells [][2]int
	for i := range cpus {
		for j := range i {
			cells = append(cells, [2]int{j, i})
		}
	}
	// Shuffle the pairs. If they were measured in order, a brief disturbance would draw a
	// stripe that looks like a feature of the hardware.
	rand.Shuffle(len(cells), func(i, j int) { cells[i], cells[j] = cells[j], cells[i] })
	ideal := max(time.Second/2/time.Duration(len(cells)), 10*time.Millisecond)
	err := withWords(16*pageSize, numa.Policy{}, func(words []uint64) error {
		for n, cell := range cells {
			i, j := cell[0], cell[1]
			ns, err := pingPong(ctx, cpus[i], cpus[j], words, p.timeEach(ctx, len(cells)-n, ideal))
			if err != nil {
				return err
			}
			l.Ns.Values[i][j], l.Ns.Values[j][i] = ns, ns
		}
		return nil
	})
	l.Relations = p.byRelation(l.Ns)
	p.report.Latency = l
	missing := len(cells)
	for _, r := range l.Relations {
		missing -= r.Pairs
	}
	if missing > 0 {
		p.note("Not measured: the latency of %d of %d pairs, whose CPUs did not run at once for long enough.", missing, len(cells))
	}
	return err
}

// pingPong has two CPUs take turns to compare-and-swap a word, and returns the
// time of one turn. It moves from line to line, because on a mesh the time also
// depends on which slice of the cache is home to the address.
func pingPong(ctx context.Context, a, b int, words []uint64, d time.Duration) (Figure, error) {
	const turns = 100 // each, in a batch
	clear(words)
	var times samples
	err := together(ctx, []int{a, b}, d, func(s *stint, me int) {
		for batch := 0; me == 1 || !s.over(); batch++ {
			word := &words[scattered(batch%(len(words)*wordSize/pageSize))]
			var start time.Time
			for turn := range uint64(turns + 1) {
				from := 2*turn + uint64(me)
				to := (from + 1) % (2*turns + 2) // the last turn leaves the word at 0
				for spins := 1; !atomic.CompareAndSwapUint64(word, from, to); spins++ {
					if s.abandoned(spins) {
						return
					}
				}
				if turn == 1 { // both are at this line now
					start = time.Now()
				}
			}
			if me == 0 {
				times.addEach(start, 2*(turns-1))
			}
		}
	})
	return times.typical(), err
}

func (p *prober) byRelation(m Matrix) []LatencyRange {
	at := positionsOf(p.machine, m.Rows)
	var times [len(relationNames)]samples
	for i, a := range m.Rows {
		for j, b := range m.Rows[:i] {
			if r, ns := at[a].relation(at[b]), m.Values[i][j]; ns > 0 {
				times[r] = append(times[r], float64(ns))
			}
		}
	}
	ranges := []LatencyRange{}
	for r, t := range times {
		if len(t) > 0 {
			ranges = append(ranges, LatencyRange{relationNames[r], len(t), t.quantile(0), t.quantile(0.5), t.quantile(1)})
		}
	}
	return ranges
}
