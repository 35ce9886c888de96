package executor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestFuture(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t, WithWorkers(1))
		slow := Go(t.Context(), e, func(context.Context) (string, error) {
			time.Sleep(time.Hour)
			return "part", io.EOF
		})
		never := func(context.Context) (string, error) {
			t.Error("a cancelled or refused task ran")
			return "", nil
		}
		brief, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		skipped := Go(brief, e, never)
		_, err := slow.Wait(brief)
		wantIs(t, err, context.DeadlineExceeded)

		<-slow.Done()
		if v, err := slow.Wait(brief); v != "part" || !errors.Is(err, io.EOF) {
			t.Errorf("got %q, %v", v, err)
		}
		_, err = skipped.Wait(t.Context())
		wantIs(t, err, context.DeadlineExceeded)
		_, err = Go[int](t.Context(), e, nil).Wait(t.Context())
		wantText(t, err, "the task is nil")

		ok(t, e.Close())
		late := Go(t.Context(), e, never)
		<-late.Done()
		_, err = late.Wait(t.Context())
		wantIs(t, err, ErrClosed)
	})
}

func TestTasksWaitForTheirOwnTasks(t *testing.T) {
	for _, workers := range []int{1, 4} {
		inBubble(t, func(t *testing.T, m *fake) {
			e := m.start(t, WithWorkers(workers), WithQueueSize(2))
			var fib func(n int) *Future[int]
			fib = func(n int) *Future[int] {
				return Go(t.Context(), e, func(ctx context.Context) (int, error) {
					if n < 2 {
						if queued := e.Queued(); workers == 1 && queued > 100 {
							t.Errorf("%d tasks are queued, most of which have run", queued)
						}
						return n, nil
					}
					a, b := fib(n-1), fib(n-2)
					return must(a.Wait(ctx)) + must(b.Wait(ctx)), nil
				}, As([]Class{Latency, Background}[n%2]))
			}
			if got := must(fib(15).Wait(t.Context())); got != 610 {
				t.Errorf("got %d, want 610", got)
			}
		})
	}
}

func TestManyFuturesWaitedForOutOfOrder(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e, ran := m.start(t, WithWorkers(1), WithQueueSize(1)), 0
		count := func(context.Context) (int, error) { ran++; return 0, nil }
		ok(t, e.Submit(func() {
			var futures []*Future[int]
			for range 3 * spillBlock {
				futures = append(futures, Go(t.Context(), e, count))
			}
			for _, f := range futures[10:] {
				must(f.Wait(t.Context()))
			}
			if Go(t.Context(), e, count); e.Queued() != 11 {
				t.Errorf("%d tasks are queued, want 11", e.Queued())
			}
		}))
		if ok(t, e.Close()); ran != 3*spillBlock+1 {
			t.Errorf("%d tasks ran, want %d", ran, 3*spillBlock+1)
		}
	})
}

func explode() { panic(io.ErrUnexpectedEOF) }

// endings are the ways in which a task can fail to return.
var endings = map[error]func(){io.ErrUnexpectedEOF: explode, ErrGoexit: runtime.Goexit}

func captureLog(t *testing.T) *bytes.Buffer {
	var logged bytes.Buffer
	old := log.Writer()
	log.SetOutput(&logged)
	t.Cleanup(func() { log.SetOutput(old) })
	return &logged
}

// wantAlive checks that e's only worker still runs tasks, where it is pinned.
func wantAlive(t *testing.T, m *fake, e *Executor) {
	t.Helper()
	where := ""
	ok(t, e.Submit(func() { where = m.here().String() }))
	if synctest.Wait(); where != "0" {
		t.Errorf("the next task ran on CPUs %q", where)
	}
}

func TestPanicReachesTheFuture(t *testing.T) {
	for want, end := range endings {
		inBubble(t, func(t *testing.T, m *fake) {
			e := m.start(t, WithWorkers(1), WithPinning(PinToCPU))
			_, err := Go(t.Context(), e, func(context.Context) (int, error) { end(); return 1, nil }).Wait(t.Context())
			wantIs(t, err, want)
			var p *PanicError
			if !errors.As(err, &p) || !bytes.Contains(p.Stack, []byte("TestPanicReachesTheFuture")) {
				t.Errorf("%v lacks the task's stack", err)
			}
			wantAlive(t, m, e)
			ok(t, e.Close()) // it has been reported once
		})
	}
}

func TestPanicWithoutAFutureIsLoggedAndReachesClose(t *testing.T) {
	for want, end := range endings {
		logged := captureLog(t)
		inBubble(t, func(t *testing.T, m *fake) {
			e := m.start(t, WithWorkers(1), WithPinning(PinToCPU))
			ok(t, e.Submit(func() { end() }))
			ok(t, e.Submit(func() { panic("second") }))
			wantAlive(t, m, e)
			wantIs(t, e.Close(), want)
		})
		for _, text := range []string{want.Error(), "panic=second", "future_test.go"} {
			if !strings.Contains(logged.String(), text) {
				t.Errorf("the log lacks %q: %s", text, logged)
			}
		}
	}
}

func TestPanicHandler(t *testing.T) {
	captureLog(t)
	for want, end := range endings {
		inBubble(t, func(t *testing.T, m *fake) {
			var got []*PanicError
			e := m.start(t, WithWorkers(1), WithPinning(PinToCPU), WithPanicHandler(func(p *PanicError) { got = append(got, p) }))
			ok(t, e.Submit(end))
			wantAlive(t, m, e)
			if ok(t, e.Close()); len(got) != 1 || !errors.Is(got[0], want) {
				t.Errorf("the handler got %v", got)
			}

			e = m.start(t, WithWorkers(1), WithPinning(PinToCPU), WithPanicHandler(func(*PanicError) { end() }))
			ok(t, e.Submit(func() { panic("in the task") }))
			wantAlive(t, m, e)
			wantText(t, e.Close(), "a task panicked: in the task")
		})
	}
}
