package ring

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/hotline-go/hotline/internal/testutil/proctest"
)

// patient returns a context that ends only if a wake-up was lost.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// A move is a successful push or pop of one or more items.
type move struct {
	push  bool
	items []int
}

func fifoModel(capacity int) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return []int(nil) },
		Step: func(state, input, _ any) (bool, any) {
			held, m := state.([]int), input.(move)
			if m.push {
				return len(held)+len(m.items) <= capacity, slices.Concat(held, m.items)
			}
			n := min(len(m.items), len(held))
			return slices.Equal(held[:n], m.items), held[n:]
		},
		Equal: func(a, b any) bool { return slices.Equal(a.([]int), b.([]int)) },
	}
}

// tryMove makes one random try, and returns the items that it moved.
func tryMove(q queue[int], push bool, rng *rand.Rand, serial int) []int {
	items := []int{serial, serial + 1}
	switch batch := rng.IntN(3) == 0; {
	case push && batch:
		return items[:q.TryPushBatch(items)]
	case batch:
		return items[:q.TryPopBatch(items)]
	case push && q.TryPush(serial):
		return items[:1]
	case !push:
		if v, ok := q.TryPop(); ok {
			return []int{v}
		}
	}
	return nil
}

func TestLinearizable(t *testing.T) {
	proctest.Vary(t)
	eachKind(t, func(t *testing.T, k kind[int]) {
		for seed := range uint64(60) {
			capacity := 1 + int(seed%5)
			q := k.new(capacity)
			var clock atomic.Int64
			var wg sync.WaitGroup
			histories := make([][]porcupine.Operation, k.producers+k.consumers)
			for id := range histories {
				wg.Go(func() {
					rng, push := rand.New(rand.NewPCG(seed, uint64(id))), id < k.producers
					for i := range 150 {
						call := clock.Add(1)
						items := tryMove(q, push, rng, id*1000+2*i)
						if len(items) == 0 {
							runtime.Gosched()
							continue
						}
						histories[id] = append(histories[id],
							porcupine.Operation{ClientId: id, Input: move{push, items}, Call: call, Return: clock.Add(1)})
					}
				})
			}
			wg.Wait()
			if history := slices.Concat(histories...); !porcupine.CheckOperations(fifoModel(capacity), history) {
				t.Fatalf("seed %d: not linearizable: %v", seed, history)
			}
		}
	})
}

// A parcel is several words long, and points at memory that its producer wrote,
// so that a torn or early read shows.
type parcel struct {
	from, serial int
	check        *int
}

func produce(ctx context.Context, q queue[parcel], from, count int) (sent int, err error) {
	for sent < count && err == nil {
		batch := make([]parcel, min(1+sent%3, count-sent))
		for i := range batch {
			check := from ^ (sent + i)
			batch[i] = parcel{from, sent + i, &check}
		}
		n := 0
		if len(batch) > 1 {
			n, err = q.PushBatch(ctx, batch)
		} else if err = q.Push(ctx, batch[0]); err == nil {
			n = 1
		}
		sent += n
	}
	return sent, err
}

// consume pops until the queue is closed, checking each producer's order.
func consume(ctx context.Context, t *testing.T, q queue[parcel], seen func(parcel)) {
	next := map[int]int{}
	buf := make([]parcel, 4)
	for i := 0; ; i++ {
		n, err := 1, error(nil)
		if i%2 == 0 {
			buf[0], err = q.Pop(ctx)
		} else {
			n, err = q.PopBatch(ctx, buf)
		}
		if err != nil {
			if !errors.Is(err, ErrClosed) {
				t.Errorf("pop: %v", err)
			}
			return
		}
		for _, p := range buf[:n] {
			if p.serial < next[p.from] || *p.check != p.from^p.serial {
				t.Errorf("popped %+v, after %d", p, next[p.from]-1)
			}
			next[p.from] = p.serial + 1
			seen(p)
		}
	}
}

func TestEveryItemArrivesOnceInOrder(t *testing.T) {
	proctest.Vary(t)
	eachKind(t, func(t *testing.T, k kind[parcel]) {
		for _, capacity := range []int{1, 3, 64} {
			const count = 5000
			q, ctx := k.new(capacity), patient(t)
			arrivals := make([]atomic.Int32, k.producers*count)
			var producers, consumers sync.WaitGroup
			for from := range k.producers {
				producers.Go(func() {
					if _, err := produce(ctx, q, from, count); err != nil {
						t.Errorf("push: %v", err)
					}
				})
			}
			for range k.consumers {
				consumers.Go(func() { consume(ctx, t, q, func(p parcel) { arrivals[p.from*count+p.serial].Add(1) }) })
			}
			producers.Wait()
			q.Close()
			consumers.Wait()
			for i := range arrivals {
				if n := arrivals[i].Load(); n != 1 {
					t.Fatalf("capacity %d: item %d arrived %d times", capacity, i, n)
				}
			}
		}
	})
}

func TestCloseDuringPushesLosesNothing(t *testing.T) {
	proctest.Vary(t)
	eachKind(t, func(t *testing.T, k kind[parcel]) {
		for round := range int64(100) {
			q, ctx := k.new(4), patient(t)
			var sent, received atomic.Int64
			var wg sync.WaitGroup
			for from := range k.producers {
				wg.Go(func() {
					n, err := produce(ctx, q, from, 1<<30)
					if !errors.Is(err, ErrClosed) {
						t.Errorf("push: %v", err)
					}
					sent.Add(int64(n))
				})
			}
			for range k.consumers {
				wg.Go(func() {
					consume(ctx, t, q, func(parcel) {
						if received.Add(1) > round {
							q.Close()
						}
					})
				})
			}
			wg.Wait()
			if sent.Load() != received.Load() {
				t.Fatalf("sent %d, received %d", sent.Load(), received.Load())
			}
		}
	})
}

// The consumer closes an SPSC in full flow, both while it is young and after.
func TestCloseByTheConsumerStrandsNothing(t *testing.T) {
	proctest.Vary(t)
	for round := range 300 {
		q, ctx, accepted := NewSPSC[int](1024), patient(t), make(chan int)
		go func() {
			n := 0
			for q.Push(ctx, n) == nil {
				n++
			}
			accepted <- n
		}()
		got := 0
		for ; got < 20+round%2*youth; got++ {
			if _, err := q.Pop(ctx); err != nil {
				t.Fatal(err)
			}
		}
		q.Close()
		for _, ok := q.TryPop(); ok; _, ok = q.TryPop() {
			got++
		}
		if n := <-accepted; n != got || q.Len() != 0 {
			t.Fatalf("%d items were accepted and %d popped; %d are left", n, got, q.Len())
		}
	}
}
