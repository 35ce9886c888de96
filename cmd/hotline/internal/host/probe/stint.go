package probe

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/numa"
	"github.com/hotline-go/hotline/topology"
)

// patience is how long past its end a stint waits for a thread that is late.
const patience = 100 * time.Millisecond

// A stint is the time that some pinned threads spend on one measurement. It is
// written only as it ends, so looking at it moves no cache line.
type stint struct {
	_    cacheline.Pad
	ctx  context.Context
	end  time.Time
	quit atomic.Bool // one of the threads has finished
	_    cacheline.Pad
}

// together runs job(i) pinned to cpus[i], for all i at once. The jobs should
// return when the stint is over: after d, or once one of them has returned.
func together(ctx context.Context, cpus []int, d time.Duration, job func(s *stint, i int)) error {
	if ctx.Err() != nil {
		return nil
	}
	s := &stint{ctx: ctx}
	begin := sync.OnceFunc(func() { s.end = time.Now().Add(d) })
	errs := make([]error, len(cpus))
	var pinned, done sync.WaitGroup
	pinned.Add(len(cpus))
	for i, cpu := range cpus {
		done.Go(func() {
			arrive := sync.OnceFunc(pinned.Done)
			defer arrive()
			defer s.quit.Store(true)
			errs[i] = numa.RunOnCPUs(topology.NewSet(cpu), func() {
				arrive()
				pinned.Wait()
				begin()
				job(s, i)
			})
		})
	}
	done.Wait()
	return cmp.Or(errs...)
}

func (s *stint) over() bool { return s.quit.Load() || s.ctx.Err() != nil || time.Now().After(s.end) }

// abandoned reports whether a thread that has spun so many times should give up. It checks
// only now and then, so most calls cost nothing.
func (s *stint) abandoned(spins int) bool { return spins&(1<<14-1) == 0 && s.hopeless() }

func (s *stint) hopeless() bool {
	return s.quit.Load() || s.ctx.Err() != nil || time.Since(s.end) > patience
}

// await spins until word reaches value, and reports whether it did.
func (s *stint) await(word *cacheline.Int64, value int64) bool {
	for spins := 1; word.Load() < value; spins++ {
		if s.abandoned(spins) {
			return false
		}
	}
	return true
}

// samples are repeated measurements of one thing.
type samples []float64

// addEach adds the nanoseconds that each of n operations has taken since start.
func (s *samples) addEach(start time.Time, n int) {
	*s = append(*s, float64(time.Since(start))/float64(n))
}

// typical returns the mean of the middle half. Like the median it ignores the batches that
// were interrupted, but it is not limited to the clock's resolution.
func (s samples) typical() Figure {
	if len(s) == 0 {
		return 0
	}
	slices.Sort(s)
	middle, sum := s[len(s)/4:len(s)-len(s)/4], 0.0
	for _, v := range middle {
		sum += v
	}
	return Figure(sum / float64(len(middle)))
}

func (s samples) quantile(q float64) Figure { return Figure(stats.Quantile(s, q)) }

// withWords calls f with size bytes of zeroed words, aligned to a page. They lie
// outside the Go heap, so nothing else shares their lines, and the race
// detector leaves the tests' deliberate races alone.
func withWords(size int, policy numa.Policy, f func(words []uint64) error) error {
	buffer, err := numa.Alloc[uint64](size/wordSize, policy)
	if err != nil {
		return err
	}
	return cmp.Or(f(buffer.Slice()), buffer.Free())
}
