package probe

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/numa"
)

// A repeater does one operation n times. Its result keeps loads from being compiled away.
type repeater func(word *uint64, n int) (sum uint64)

var operations = []struct {
	name   string
	repeat repeater
}{
	{"plain load", func(word *uint64, n int) (sum uint64) {
		for range n {
			sum += *word
		}
		return sum
	}},
	{"atomic load", func(word *uint64, n int) (sum uint64) {
		for range n {
			sum += atomic.LoadUint64(word)
		}
		return sum
	}},
	{"plain store", func(word *uint64, n int) uint64 {
		for i := range n {
			*word = uint64(i)
		}
		return 0
	}},
	{"atomic store", func(word *uint64, n int) uint64 {
		for i := range n {
			atomic.StoreUint64(word, uint64(i))
		}
		return 0
	}},
	{"plain add", func(word *uint64, n int) uint64 {
		for range n {
			*word++
		}
		return 0
	}},
	{"atomic add", atomicAdds},
	{"compare-and-swap loop", func(word *uint64, n int) uint64 {
		for n > 0 {
			if old := atomic.LoadUint64(word); atomic.CompareAndSwapUint64(word, old, old+1) {
				n--
			}
		}
		return 0
	}},
}

func atomicAdds(word *uint64, n int) uint64 {
	for range n {
		atomic.AddUint64(word, 1)
	}
	return 0
}

// batchOps makes a batch last from microseconds to a millisecond.
const batchOps = 10_000

func (p *prober) accesses(ctx context.Context) error {
	a := new(Accesses)
	cpu := p.cpus[0]
	if pairs := p.corePairs("the cost of contended accesses"); len(pairs) > 0 {
		a.Pair, cpu = &pairs[0], pairs[0].CPUs[0]
	}
	p.report.Accesses = a
	d := p.timeEach(ctx, 2*len(operations), 40*time.Millisecond)
	return withWords(pageSize, numa.Policy{}, func(words []uint64) error {
		for _, op := range operations {
			var alone, contended samples
			err := together(ctx, []int{cpu}, d, func(s *stint, _ int) {
				for !s.over() {
					start := time.Now()
					op.repeat(&words[0], batchOps)
					alone.addEach(start, batchOps)
				}
			})
			if err == nil && a.Pair != nil {
				err = contend(ctx, *a.Pair, op.repeat, &words[0], &words[0], d, &contended)
			}
			if err != nil {
				return err
			}
			a.Operations = append(a.Operations, Operation{op.name, alone.typical(), contended.typical()})
		}
		return nil
	})
}

// contend has two CPUs repeat an operation, each on its word, and adds the time
// of one operation to times. Both CPUs' operations count: hardware is not fair.
func contend(ctx context.Context, pair Pair, repeat repeater, mine, theirs *uint64, d time.Duration, times *samples) error {
	var theirOps cacheline.Int64
	return together(ctx, pair.CPUs[:], d, func(s *stint, me int) {
		for me == 1 && !s.quit.Load() {
			repeat(theirs, batchOps/20)
			theirOps.Add(batchOps / 20)
		}
		for !s.over() {
			before, start := theirOps.Load(), time.Now()
			repeat(mine, batchOps)
			// If the other thread made no progress, it was off its CPU and nothing was
			// contended.
			if others := int(theirOps.Load() - before); others > 0 {
				times.addEach(start, (batchOps+others)/2)
			}
		}
	})
}

// gaps are the distances tried. The last, on another page, stands for no sharing.
var gaps = []int{8, 16, 32, 64, 128, 256, 512, pageSize + pageSize/2}

func (p *prober) falseSharing(ctx context.Context) error {
	pairs := p.corePairs("false sharing")
	if len(pairs) == 0 {
		return nil
	}
	const rounds = 4 // so that a slow moment does not fall on one distance
	d := p.timeEach(ctx, rounds*len(gaps), 15*time.Millisecond)
	times := make([]samples, len(gaps))
	err := withWords(2*pageSize, numa.Policy{}, func(words []uint64) error {
		for range rounds {
			for i, gap := range gaps {
				if err := contend(ctx, pairs[0], atomicAdds, &words[0], &words[gap/wordSize], d, &times[i]); err != nil {
					return err
				}
			}
		}
		return nil
	})
	f := &FalseSharing{Pair: pairs[0]}
	for i, gap := range gaps {
		f.Gaps = append(f.Gaps, Gap{gap, times[i].typical()})
	}
	f.Ends, p.report.FalseSharing = sharingEnds(f.Gaps), f
	return err
}

// sharingEnds returns the distance from which an add costs about what it does
// far away, or 0 if the costs do not fall there in one step and stay down.
func sharingEnds(gaps []Gap) int {
	far := gaps[len(gaps)-1].Ns
	costly := func(g Gap) bool { return g.Ns > 1.3*far }
	end := slices.IndexFunc(gaps, func(g Gap) bool { return !costly(g) })
	unmeasured := slices.ContainsFunc(gaps, func(g Gap) bool { return g.Ns == 0 })
	if unmeasured || end == 0 || end == len(gaps)-1 || slices.ContainsFunc(gaps[end:], costly) {
		return 0
	}
	return gaps[end].Bytes
}
