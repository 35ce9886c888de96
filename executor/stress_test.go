package executor

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

// A trial submits tasks of every sort from several goroutines, while the
// machine changes and the executor is closed under them.
type trial struct {
	t *testing.T
	e *Executor

	mu       sync.Mutex
	tickets  []*ticket
	inside   [3]int // by key; plain, so that the race detector sees an overlap
	running  atomic.Int64
	workers  int64 // 0 if not fixed
	accepted atomic.Int64
}

type ticket struct {
	accepted bool
	runs     int
}

// A sequence is one submitter's tasks, by key and class.
type sequence struct{ sent, ran [3][3]int }

func (r *trial) submit(rng *rand.Rand, order *sequence, depth int) {
	k := &ticket{}
	r.mu.Lock()
	r.tickets = append(r.tickets, k)
	r.mu.Unlock()

	class, key, number := rng.IntN(3), rng.IntN(6), 0
	hints := []Hint{As([]Class{Latency, Throughput, Background}[class])}
	if key < 3 {
		order.sent[key][class]++
		number, hints = order.sent[key][class], append(hints, ByKey(key))
	} else if key == 3 {
		hints = append(hints, OnNode(rng.IntN(2)))
	}
	seed := rng.Uint64()
	task := func() {
		if n := r.running.Add(1); r.workers > 0 && n > r.workers {
			r.t.Errorf("%d tasks run at once on %d workers", n, r.workers)
		}
		defer r.running.Add(-1)
		if k.runs++; key < 3 {
			if r.inside[key]++; r.inside[key] != 1 || order.ran[key][class] >= number {
				r.t.Errorf("task %d of a key overlaps another, or follows %d", number, order.ran[key][class])
			}
			order.ran[key][class] = number
			defer func() { r.inside[key]-- }()
		}
		switch rng := rand.New(rand.NewPCG(seed, 0)); rng.IntN(16) {
		case 0:
			runtime.Gosched()
		case 1, 2:
			children := new(sequence)
			for range 8 * (2 - depth) {
				r.submit(rng, children, depth+1)
			}
		case 3:
			if seed%8 == 0 {
				runtime.Goexit()
			}
		}
	}
	submit := r.e.Submit
	if rng.IntN(4) == 0 {
		submit = r.e.TrySubmit
	}
	switch err := submit(task, hints...); {
	case err == nil:
		k.accepted = true
		r.accepted.Add(1)
	case errors.Is(err, ErrClosed) && depth == 0, errors.Is(err, ErrFull), strings.Contains(err.Error(), "no worker is on node"):
	default:
		r.t.Errorf("at depth %d: %v", depth, err)
	}
}

func TestEveryAcceptedTaskRunsOnce(t *testing.T) {
	var accepted int64
	for seed := range uint64(100) {
		inBubble(t, func(t *testing.T, m *fake) {
			rng := rand.New(rand.NewPCG(seed, 1))
			r := &trial{t: t, workers: []int64{0, 0, 1, 3, 12}[rng.IntN(5)]}
			options := []Option{WithPinning(Pinning(rng.IntN(3))), WithQueueSize([]int{1, 4, 1024}[rng.IntN(3)]), WithPanicHandler(func(*PanicError) {})}
			if r.workers > 0 {
				options = append(options, WithWorkers(int(r.workers)))
			}
			r.e = m.start(t, options...)
			var wg sync.WaitGroup
			for i := range uint64(3) {
				wg.Go(func() {
					rng, order := rand.New(rand.NewPCG(seed, 2+i)), new(sequence)
					for n := range 100 {
						r.submit(rng, order, 0)
						if i == 0 && n%10 == 0 {
							m.allow([]string{"0-7", "0-3", "4-7", "2", "3-4"}[rng.IntN(5)])
							r.e.refresh()
						}
						if i == 1 && n == int(seed)*2 {
							ok(t, r.e.Close())
						}
					}
				})
			}
			wg.Wait()
			if seed%2 == 0 { // without the help of Close
				if synctest.Wait(); r.e.Queued() > 0 {
					t.Errorf("seed %d: every worker sleeps, and %d tasks are queued", seed, r.e.Queued())
				}
			}
			ok(t, r.e.Close())
			for _, k := range r.tickets {
				if k.accepted && k.runs != 1 || !k.accepted && k.runs != 0 {
					t.Fatalf("seed %d: %+v", seed, *k)
				}
			}
			accepted += r.accepted.Load()
		})
	}
	if accepted < 5000 {
		t.Errorf("only %d tasks were accepted", accepted)
	}
}

// Each task is submitted at a different moment of its worker's going to sleep.
func TestNoWakeUpIsLost(t *testing.T) {
	for _, hints := range [][]Hint{nil, {ByKey(1)}} {
		inBubble(t, func(t *testing.T, m *fake) {
			e := m.start(t, WithWorkers(2))
			var spun atomic.Int64
			for i := range 10_000 {
				f := Go(t.Context(), e, func(context.Context) (int, error) { return i, nil }, hints...)
				for n := 0; n < 2000 && f.state.Load() != finished; n++ {
					spun.Load() // stay on this CPU, so that the worker takes another
				}
				if got := must(f.Wait(t.Context())); got != i {
					t.Fatalf("got %d, want %d", got, i)
				}
				for range i % 128 {
					spun.Add(1)
				}
			}
		})
	}
}
