package ring

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/hotline-go/hotline/cacheline/cachelinetest"
	"pgregory.net/rapid"
)

type queue[T any] interface {
	source[T]
	TryPush(T) bool
	TryPushBatch([]T) int
	Len() int
	Cap() int
	Push(context.Context, T) error
	Pop(context.Context) (T, error)
	PushBatch(context.Context, []T) (int, error)
	PopBatch(context.Context, []T) (int, error)
	Close()
}

type kind[T any] struct {
	name                 string
	new                  func(int) queue[T]
	producers, consumers int // how many the tests use
}

func eachKind[T any](t *testing.T, test func(*testing.T, kind[T])) {
	for _, k := range []kind[T]{
		{"SPSC", func(n int) queue[T] { return NewSPSC[T](n) }, 1, 1},
		{"MPSC", func(n int) queue[T] { return NewMPSC[T](n) }, 3, 1},
		{"MPMC", func(n int) queue[T] { return NewMPMC[T](n) }, 3, 3},
	} {
		t.Run(k.name, func(t *testing.T) { test(t, k) })
	}
}

func TestAgreesWithSlice(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind[string]) {
		rapid.Check(t, func(t *rapid.T) {
			capacity := rapid.IntRange(1, 20).Draw(t, "capacity")
			q := k.new(capacity)
			var want []string
			room, serial := capacity, 0
			fresh := func() string { serial++; return fmt.Sprint(serial) }
			for range 200 {
				switch n := rapid.IntRange(0, capacity+2).Draw(t, "n"); rapid.IntRange(0, 3).Draw(t, "op") {
				case 0:
					v := fresh()
					if ok := q.TryPush(v); ok != (len(want) < room) {
						t.Fatalf("TryPush = %v with %d of %d", ok, len(want), room)
					} else if ok {
						want = append(want, v)
					}
				case 1:
					if v, ok := q.TryPop(); ok != (len(want) > 0) || ok && v != want[0] {
						t.Fatalf("TryPop = %q, %v from %q", v, ok, want)
					} else if ok {
						want = want[1:]
					}
				case 2:
					items := make([]string, n)
					for i := range items {
						items[i] = fresh()
					}
					fit := max(min(n, room-len(want)), 0)
					if got := q.TryPushBatch(items); got != fit {
						t.Fatalf("TryPushBatch = %d, want %d", got, fit)
					}
					want = append(want, items[:fit]...)
				case 3:
					buf := make([]string, n)
					buf = buf[:q.TryPopBatch(buf)]
					if !slices.Equal(buf, want[:min(n, len(want))]) {
						t.Fatalf("TryPopBatch(%d) = %q from %q", n, buf, want)
					}
					want = want[len(buf):]
				}
				if serial > 150 {
					q.Close()
					room = 0
				}
				if q.Len() != len(want) || q.Cap() != capacity {
					t.Fatalf("Len, Cap = %d, %d; want %d, %d", q.Len(), q.Cap(), len(want), capacity)
				}
			}
		})
	})
}

func TestBadCapacityPanics(t *testing.T) {
	check := func(t *testing.T, name string, construct func(int)) {
		for _, n := range []int{0, -1, maxCapacity + 1} {
			func() {
				defer func() {
					want := fmt.Sprintf("ring.New%s: capacity is %d", name, n)
					if got := fmt.Sprint(recover()); !strings.HasPrefix(got, want) {
						t.Errorf("panic %q, want %q", got, want)
					}
				}()
				construct(n)
			}()
		}
	}
	eachKind(t, func(t *testing.T, k kind[int]) { check(t, k.name, func(n int) { k.new(n) }) })
	check(t, "Barrier", func(n int) { NewBarrier[int](n) })
}

func TestCloseDrains(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind[int]) {
		q := k.new(4)
		q.TryPush(7)
		q.Close()
		q.Close()
		if err := q.Push(t.Context(), 8); !errors.Is(err, ErrClosed) {
			t.Errorf("Push after Close: %v", err)
		}
		if n, err := q.PushBatch(t.Context(), []int{8}); n != 0 || !errors.Is(err, ErrClosed) {
			t.Errorf("PushBatch after Close = %d, %v", n, err)
		}
		if v, err := q.Pop(t.Context()); v != 7 || err != nil {
			t.Errorf("Pop = %d, %v; want 7", v, err)
		}
		if _, err := q.Pop(t.Context()); !errors.Is(err, ErrClosed) {
			t.Errorf("Pop when drained: %v", err)
		}
	})
}

func TestPoppedItemsAreCollected(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind[*[64]byte]) {
		q := k.new(4)
		var items []weak.Pointer[[64]byte]
		for range 3 {
			p := new([64]byte)
			items = append(items, weak.Make(p))
			q.TryPush(p)
		}
		q.TryPop()
		q.TryPopBatch(make([]*[64]byte, 1))
		runtime.GC()
		for i, w := range items {
			if alive := w.Value() != nil; alive != (i == 2) {
				t.Errorf("item %d alive = %v", i, alive)
			}
		}
		runtime.KeepAlive(q)
	})
}

func TestEmptyItems(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind[struct{}]) {
		q := k.new(3)
		for range 200 {
			if in, out := q.TryPushBatch(make([]struct{}, 5)), q.TryPopBatch(make([]struct{}, 5)); in != 3 || out != 3 {
				t.Fatalf("pushed %d and popped %d, want 3", in, out)
			}
		}
	})
}

func TestNoAllocation(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind[int]) {
		q, ctx, buf := k.new(8), t.Context(), make([]int, 4)
		if n := testing.AllocsPerRun(100, func() {
			_ = q.Push(ctx, 1)
			_, _ = q.Pop(ctx)
			_, _ = q.PushBatch(ctx, buf)
			_, _ = q.PopBatch(ctx, buf)
		}); n != 0 {
			t.Errorf("%v allocations", n)
		}
	})
}

func TestHasPointers(t *testing.T) {
	for _, v := range []any{"", []int{}, new(int), map[int]int{}, func() {}, [1]any{}, struct{ a, b error }{}} {
		if !hasPointers(reflect.TypeOf(v)) {
			t.Errorf("%T has pointers", v)
		}
	}
	for _, v := range []any{0, true, 1i, uintptr(0), [0]*int{}, struct{ a [2]float64 }{}} {
		if hasPointers(reflect.TypeOf(v)) {
			t.Errorf("%T has no pointers", v)
		}
	}
}

func TestEndsAreApart(t *testing.T) {
	allApart[alarm](t, "looks", "alert", "spins")
	allApart[SPSC[int]](t, "producers.token", "producer", "tail", "consumer", "head")
	allApart[MPSC[int]](t, "producers.spares", "tail", "next", "head")
	allApart[MPMC[int]](t, "producers.spares", "tail", "head")
}

func allApart[T any](t *testing.T, fields ...string) {
	for i := range fields[1:] {
		cachelinetest.Apart[T](t, fields[i], fields[i+1])
	}
}
