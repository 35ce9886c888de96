package executor

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hotline-go/hotline/internal/testutil/proctest"
)

// do submits a task that has no result.
func do(e *Executor, task func(), hints ...Hint) *Future[int] {
	return Go(context.Background(), e, func(context.Context) (int, error) { task(); return 0, nil }, hints...)
}

// eachWait runs a test with a context that cannot end, and with one that can.
func eachWait(t *testing.T, test func(ctx context.Context, t *testing.T, m *fake)) {
	inBubble(t, func(t *testing.T, m *fake) { test(context.Background(), t, m) })
	inBubble(t, func(t *testing.T, m *fake) { test(t.Context(), t, m) })
}

func TestTaskWaitsForAKeyOfItsOwnWorker(t *testing.T) {
	type order int
	eachWait(t, func(ctx context.Context, t *testing.T, m *fake) {
		e := m.start(t, WithWorkers(1), WithQueueSize(2))
		var ran []string
		note := func(s string) func() { return func() { ran = append(ran, s) } }
		must(do(e, func() {
			for _, name := range []string{"b1", "a1", "b2", "b3", "b4", "a2"} {
				ok(t, e.Submit(note(name), ByKey(map[byte]order{'a': 1, 'b': 2}[name[0]])))
			}
			must(do(e, note("a3"), ByKey(order(1))).Wait(ctx))
			note("waiter")()
		}, ByKey(1)).Wait(ctx))
		ok(t, e.Close())
		if want := []string{"a1", "a2", "a3", "waiter", "b1", "b2", "b3", "b4"}; !slices.Equal(ran, want) {
			t.Errorf("ran %v, want %v", ran, want)
		}
	})
}

func TestTaskReceivesFromDone(t *testing.T) {
	for _, hint := range []Hint{{}, ByKey(1), OnNode(0)} {
		inBubble(t, func(t *testing.T, m *fake) {
			e, ran := m.start(t, WithWorkers(1)), 0
			<-do(e, func() {
				a, b := do(e, func() { ran++ }, hint).Done(), do(e, func() { ran++ }, hint).Done()
				<-b
				<-a
			}).Done()
			if ran != 2 {
				t.Errorf("%d of 2 tasks ran", ran)
			}
		})
	}
}

func TestTaskWaitsForItsOwnKey(t *testing.T) {
	eachWait(t, func(ctx context.Context, t *testing.T, m *fake) {
		e := m.start(t)
		var later *Future[int]
		must(do(e, func() {
			later = do(e, nothing, ByKey("a"))
			_, err := later.Wait(ctx)
			wantText(t, err, "its own key")
		}, ByKey("a")).Wait(ctx))
		must(later.Wait(ctx))
	})
}

func TestEarlierTaskOfTheKeyFails(t *testing.T) {
	for want, end := range endings {
		captureLog(t)
		eachWait(t, func(ctx context.Context, t *testing.T, m *fake) {
			e := m.start(t, WithWorkers(1))
			must(do(e, func() {
				ok(t, e.Submit(end, ByKey(1)))
				_, err := do(e, end, ByKey(1)).Wait(ctx)
				wantIs(t, err, want)
			}).Wait(ctx))
			wantIs(t, e.Close(), want)
		})
	}
}

func TestWaitInATaskKeepsItsDeadline(t *testing.T) {
	for _, hint := range []Hint{{}, ByKey(1), OnNode(0)} {
		inBubble(t, func(t *testing.T, m *fake) {
			e := m.start(t, WithWorkers(1))
			var started, ended atomic.Int32
			ok(t, e.Submit(func() {
				for range 5 {
					f := do(e, func() { started.Add(1); time.Sleep(time.Hour); ended.Add(1) }, hint)
					ctx, cancel := context.WithTimeout(t.Context(), time.Second)
					begin := time.Now()
					if _, err := f.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(begin) != time.Second {
						t.Errorf("Wait returned %v after %v", err, time.Since(begin))
					}
					cancel()
				}
			}))
			time.Sleep(time.Minute)
			if synctest.Wait(); started.Load() != 1 {
				t.Errorf("%d tasks run on one worker", started.Load())
			}
			if ok(t, e.Close()); ended.Load() != 5 {
				t.Errorf("%d of 5 tasks ended before Close returned", ended.Load())
			}
		})
	}
}

// Tasks wait only for greater keys, so that they form no cycle of their own.
func TestKeysKeepTheirOrderWhileTasksWait(t *testing.T) {
	proctest.Vary(t)
	const keys = 12
	e := open(t, WithWorkers(3), WithQueueSize(8))
	var state [keys]struct {
		sync.Mutex
		submitted, ran int // the race detector checks that ran needs no lock
	}
	var submit func(key int, seed uint64) *Future[int]
	submit = func(key int, seed uint64) *Future[int] {
		s := &state[key]
		s.Lock()
		defer s.Unlock()
		turn := s.submitted
		s.submitted++
		return do(e, func() {
			if s.ran != turn {
				t.Errorf("task %d of key %d ran as number %d", turn, key, s.ran)
			}
			if rng := rand.New(rand.NewPCG(seed, 0)); key < keys-1 {
				f := submit(key+1+rng.IntN(keys-1-key), rng.Uint64())
				must(f.Wait([]context.Context{context.Background(), t.Context()}[rng.IntN(2)]))
			}
			s.ran++
		}, ByKey(key))
	}
	for seed := range 6 {
		ok(t, e.Submit(func() {
			for i := range 100 {
				submit(i%keys, uint64(seed*100+i))
			}
		}))
	}
	ok(t, e.Close())
}
