package ring

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"pgregory.net/rapid"

	"github.com/hotline-go/hotline/internal/testutil/proctest"
	_ "github.com/hotline-go/hotline/internal/testutil/seeded"
)

func TestBarrierAgreesWithMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		window := rapid.IntRange(1, 6).Draw(t, "window")
		b := NewBarrier[int](window)
		pushed, next := map[int]bool{}, 0
		for range 200 {
			if rapid.Bool().Draw(t, "pop") {
				if v, ok := b.TryPop(); ok != pushed[next] || ok && v != next {
					t.Fatalf("TryPop = %d, %v at %d", v, ok, next)
				} else if ok {
					next++
				}
				continue
			}
			seq := rapid.IntRange(max(next-9, 0), next+window+1).Draw(t, "seq")
			var want error
			if pushed[seq] {
				want = ErrDuplicate
			} else if seq >= next+window {
				want = ErrAhead
			} else {
				pushed[seq] = true
			}
			if err := b.TryPush(uint64(seq), seq); !errors.Is(err, want) {
				t.Fatalf("TryPush(%d) at %d: %v, want %v", seq, next, err, want)
			}
		}
		if b.Next() != uint64(next) || b.Cap() != window {
			t.Fatalf("Next, Cap = %d, %d; want %d, %d", b.Next(), b.Cap(), next, window)
		}
	})
}

func TestBarrierOrdersConcurrentPushes(t *testing.T) {
	proctest.Vary(t)
	for _, window := range []int{1, 3, 64} {
		const count = 10000
		b, ctx := NewBarrier[*uint64](window), patient(t)
		var numbers atomic.Uint64
		var wg sync.WaitGroup
		for range 6 {
			wg.Go(func() {
				for seq := numbers.Add(1) - 1; seq < count; seq = numbers.Add(1) - 1 {
					if seq%7 == 0 {
						runtime.Gosched()
					}
					item := seq
					if err := b.Push(ctx, seq, &item); err != nil {
						t.Errorf("Push(%d): %v", seq, err)
					}
				}
			})
		}
		go func() { wg.Wait(); b.Close() }()
		buf, want := make([]*uint64, 3), uint64(0)
		n, err := b.PopBatch(ctx, buf)
		for ; err == nil; n, err = b.PopBatch(ctx, buf) {
			for _, v := range buf[:n] {
				if *v != want {
					t.Fatalf("popped %d, want %d", *v, want)
				}
				want++
			}
		}
		if want != count || !errors.Is(err, ErrClosed) {
			t.Errorf("ended after %d items with %v", want, err)
		}
	}
}

func TestBarrierWaitsAndReportsGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBarrier[string](3)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := b.Push(ctx, math.MaxUint64, "far"); !errors.Is(err, context.DeadlineExceeded) || len(b.early.tickets) != 0 {
			t.Errorf("Push far ahead: %v, leaving %d tickets", err, len(b.early.tickets))
		}
		errs := make(chan error, 3)
		for _, seq := range []uint64{4, 3, 0} {
			go func() { errs <- b.Push(t.Context(), seq, "item") }()
		}
		if _, err := b.Pop(t.Context()); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		if len(errs) != 2 || <-errs != nil || <-errs != nil {
			t.Fatal("items 0 and 3, and no other, should have been pushed")
		}
		b.Close()
		if err := <-errs; !errors.Is(err, ErrClosed) {
			t.Errorf("waiting Push after Close: %v", err)
		}
		_, err := b.Pop(t.Context())
		var gap *GapError
		if !errors.As(err, &gap) || *gap != (GapError{Missing: 1, Stranded: 1}) {
			t.Errorf("Pop at a gap: %v", err)
		}
	})
}

func TestBarrierForgetsPoppedItem(t *testing.T) {
	b, p := NewBarrier[*[64]byte](2), new([64]byte)
	w := weak.Make(p)
	if err := b.TryPush(0, p); err != nil {
		t.Fatal(err)
	}
	b.TryPop()
	runtime.GC()
	if w.Value() != nil {
		t.Error("the item is still alive")
	}
	runtime.KeepAlive(b)
}
