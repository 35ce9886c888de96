package executor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/hotline-go/hotline/topology"
)

// In a bubble, a lost wake-up or a leaked worker is a deadlock that fails the
// test, and synctest.Wait returns when every worker is asleep or blocked.
func inBubble(t *testing.T, test func(t *testing.T, m *fake)) {
	t.Helper()
	m := newFake(twoNodes())
	synctest.Test(t, func(t *testing.T) { test(t, m) })
}

// occupy blocks n workers until release is called.
func occupy(t *testing.T, e *Executor, n int, hints ...Hint) (release func()) {
	gate := make(chan struct{})
	for range n {
		ok(t, e.Submit(func() { <-gate }, hints...))
		synctest.Wait()
	}
	return sync.OnceFunc(func() { close(gate) })
}

func TestBadOptions(t *testing.T) {
	for want, option := range map[string]Option{
		"executor: the number of workers is 0; it must be from 1 to 65536": WithWorkers(0),
		"the number of workers is 65537":                                   WithWorkers(maxWorkers + 1),
		"the queue size is -1":                                             WithQueueSize(-1),
		"pinning is 7":                                                     WithPinning(7),
		"at least one CPU":                                                 WithCPUs(topology.Set{}),
		"CPU 9":                                                            WithCPUs(set("1,9")),
		`the weight of class "x" is 0`:                                     WithClass("x", 0, AllCores),
		`class "x" has cores 3`:                                            WithClass("x", 1, 3),
		"needs WithPinning":                                                WithPlacement(func(Class, []Group) []Group { return nil }),
	} {
		_, err := New(option, newFake(twoNodes()).option)
		wantText(t, err, want)
	}
}

func TestBadTasks(t *testing.T) {
	e := newFake(twoNodes()).start(t)
	never := func() { t.Error("a refused task ran") }
	wantText(t, e.Submit(nil), "the task is nil")
	wantText(t, e.Submit(never, As("urgent")), `no class "urgent"; add it with WithClass`)
	for _, node := range []int{2, -1, 1 << 30} {
		wantText(t, e.TrySubmit(never, OnNode(node)), fmt.Sprintf("no worker is on node %d; choose from 0-1", node))
	}
	ok(t, e.Submit(nothing, Hint{}))
}

func TestWithoutATopology(t *testing.T) {
	masked := func(c *config) error {
		c.host.discover = func() (*topology.Topology, error) { return nil, errors.ErrUnsupported }
		return nil
	}
	_, err := New(masked, WithPinning(PinToCPU))
	wantIs(t, err, errors.ErrUnsupported)

	e, ran := open(t, masked), false
	e.refresh()
	ok(t, e.Submit(func() { ran = true }, OnNode(0)))
	if ok(t, e.Close()); !ran || len(e.Groups()) != 1 {
		t.Errorf("ran: %v; groups: %v", ran, e.Groups())
	}
}

func TestWherePinningIsDenied(t *testing.T) {
	m := newFake(twoNodes())
	denied := func(c *config) error {
		c.host.runOn = func(topology.Set, func()) error { return fs.ErrPermission }
		return nil
	}
	_, err := New(m.option, denied, WithPinning(PinToGroup))
	wantIs(t, err, fs.ErrPermission)

	e := open(t, m.option, denied)
	ok(t, e.Submit(nothing))
	wantIs(t, e.Submit(nothing, OnNode(1)), fs.ErrPermission)
}

func TestBackPressure(t *testing.T) {
	for _, size := range []int{1, 5, 1000} {
		inBubble(t, func(t *testing.T, m *fake) {
			e := m.start(t, WithWorkers(3), WithQueueSize(size))
			release := occupy(t, e, 3)
			var ran atomic.Int64
			count := func() { ran.Add(1) }
			for range size {
				ok(t, e.TrySubmit(count))
			}
			wantIs(t, e.TrySubmit(count), ErrFull)
			if e.Queued() != size {
				t.Errorf("%d tasks are queued, want %d", e.Queued(), size)
			}
			ok(t, e.TrySubmit(nothing, As(Latency))) // a class has its own room

			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			wantIs(t, e.SubmitContext(ctx, count), context.DeadlineExceeded)

			go func() { ok(t, e.Submit(count)) }()
			synctest.Wait()
			release()
			time.Sleep(time.Second)
			wantIs(t, e.SubmitContext(ctx, count), context.DeadlineExceeded)
			if ran.Load() != int64(size+1) {
				t.Errorf("%d tasks ran, want %d", ran.Load(), size+1)
			}
		})
	}
}

func TestCloseDrains(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t, WithWorkers(1), WithQueueSize(2))
		release := occupy(t, e, 1)
		var ran []string
		ok(t, e.Submit(func() {
			ok(t, e.Submit(func() { ran = append(ran, "child") }))
			ok(t, e.TrySubmit(nothing, As(Background), ByKey(1))) // on a lane that is new
			ok(t, e.Close())
		}))
		ok(t, e.Submit(func() { ran = append(ran, "queued") }))
		go func() { wantIs(t, e.Submit(func() { ran = append(ran, "waiting") }), ErrClosed) }()
		synctest.Wait()
		time.AfterFunc(time.Hour, release)
		ok(t, e.Close())
		if fmt.Sprint(ran) != "[queued child]" {
			t.Errorf("these ran: %v", ran)
		}
		for _, hint := range []Hint{{}, As(Latency), ByKey(1), OnNode(0)} {
			wantIs(t, e.Submit(nothing, hint), ErrClosed)
			wantIs(t, e.TrySubmit(nothing, hint), ErrClosed)
		}
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		ok(t, e.Shutdown(ended))
	})
}

func TestShutdownEndsATaskThatResubmitsItself(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t)
		var refusal error
		var again func()
		again = func() {
			time.Sleep(time.Second)
			if err := e.Submit(again); err != nil {
				refusal = err
			}
		}
		ok(t, e.Submit(again))
		ctx, cancel := context.WithTimeout(t.Context(), 5500*time.Millisecond)
		defer cancel()
		wantIs(t, e.Shutdown(ctx), context.DeadlineExceeded)
		ok(t, e.Close())
		wantIs(t, refusal, ErrClosed)
	})
}

func TestTasksSubmitIntoAFullQueue(t *testing.T) {
	for _, hint := range []Hint{{}, ByKey("k")} {
		inBubble(t, func(t *testing.T, m *fake) {
			e := m.start(t, WithWorkers(1), WithQueueSize(3))
			var got, want []int
			gate := make(chan struct{})
			ok(t, e.Submit(func() {
				for i := range 3 * spillBlock {
					want = append(want, i)
					ok(t, e.Submit(func() { got = append(got, i) }, hint))
				}
				wantIs(t, e.TrySubmit(nothing, hint), ErrFull)
				<-gate
			}, hint))
			synctest.Wait()
			wantIs(t, e.TrySubmit(nothing, hint), ErrFull)
			time.AfterFunc(time.Second, func() { close(gate) })
			ok(t, e.Submit(func() { got = append(got, -1) }, hint)) // waits behind all of them
			if ok(t, e.Close()); !slices.Equal(got, append(want, -1)) {
				t.Errorf("tasks ran in the order %v", got)
			}
		})
	}
}

func TestAnotherExecutorsTaskWaitsForRoom(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		first, second := m.start(t), m.start(t, WithWorkers(1), WithQueueSize(1))
		defer occupy(t, second, 1)()
		ok(t, first.Submit(func() {
			for range 5 {
				ok(t, second.Submit(nothing))
			}
		}))
		t.Cleanup(func() { ok(t, first.Close()) })
		if synctest.Wait(); second.Queued() != 1 {
			t.Errorf("%d tasks are queued, want 1", second.Queued())
		}
	})
}

func TestBlockedTasksStrandNoOthers(t *testing.T) {
	for _, pinning := range []Pinning{Unpinned, PinToCPU} {
		inBubble(t, func(t *testing.T, m *fake) {
			const workers = 50
			e := m.start(t, WithWorkers(workers), WithPinning(pinning))
			for range 20 {
				var arrived sync.WaitGroup
				arrived.Add(workers)
				for i := range workers {
					ok(t, e.Submit(func() { arrived.Done(); arrived.Wait() }, As([]Class{Latency, Throughput}[i%2])))
				}
				arrived.Wait()
			}
		})
	}
}

func TestABlockedWorkersQueueMovesWhileOthersAreBusy(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t, WithWorkers(2), WithPinning(PinToCPU))
		const warmUp = 4 * stint
		var turns atomic.Int64
		posted, ran := make(chan struct{}), make(chan int64)
		var busy func() // keeps its own worker's queue from ever being empty
		busy = func() {
			if turns.Add(1) == warmUp {
				<-posted
			}
			if turns.Load() < 10_000 {
				ok(t, e.Submit(busy))
			}
		}
		release := occupy(t, e, 1)
		ok(t, e.Submit(busy))
		synctest.Wait()
		release()
		ok(t, e.Submit(func() {
			ok(t, e.Submit(func() { ran <- turns.Load() }))
			close(posted)
			if n := <-ran - warmUp; n > 3*stint {
				t.Errorf("the task waited for %d others", n)
			}
		}))
		synctest.Wait()
	})
}

func TestClassesShareByWeight(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t, WithWorkers(1), WithClass("mine", 2, AllCores), WithClass(Latency, 12, FastCores))
		release := occupy(t, e, 1, As("mine"), ByKey(0))
		var got strings.Builder
		for _, class := range []Class{Background, "mine", Throughput, Latency} {
			for range 100 {
				ok(t, e.Submit(func() { got.WriteByte(class[0]) }, As(class)))
			}
		}
		release()
		ok(t, e.Close())
		if want := strings.Repeat("llllllllllll"+"tttttttt"+"mm"+"b", 8); !strings.HasPrefix(got.String(), want) {
			t.Errorf("classes ran in the order %s", &got)
		}
	})
}

func TestLatencyGoesNext(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t, WithWorkers(4))
		for range 1000 {
			ok(t, e.Submit(func() { time.Sleep(time.Second) }))
		}
		for range 3 { // with time between for the workers to stop looking at the class
			time.Sleep(2 * patience * time.Second)
			start := time.Now()
			began := must(Go(t.Context(), e, func(context.Context) (time.Time, error) { return time.Now(), nil }, As(Latency)).Wait(t.Context()))
			if waited := began.Sub(start); waited > time.Second {
				t.Errorf("it waited for %v, longer than one task takes", waited)
			}
		}
	})
}

func TestKeysKeepToOneWorkerAndSpreadOverAll(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t)
		var mu sync.Mutex
		owner, keys := map[string]*runner{}, map[*runner]int{}
		for i := range 3000 {
			key := fmt.Sprint("user", i%1000)
			ok(t, e.Submit(func() {
				mu.Lock()
				defer mu.Unlock()
				w := e.callingRunner()
				if owner[key] != nil && owner[key] != w {
					t.Errorf("%s changed workers", key)
				}
				owner[key] = w
				keys[w]++
			}, ByKey(key), As([]Class{Latency, Throughput, Background}[i/1000])))
		}
		if ok(t, e.Close()); len(keys) != 8 {
			t.Errorf("%d of 8 workers had keys", len(keys))
		}
	})
}

func TestAnIdleExecutorDoesNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t)
		ok(t, e.Submit(func() { time.Sleep(5 * time.Second) }))
		time.Sleep(10 * time.Second)
		busy := m.opens.Load()
		time.Sleep(time.Hour)
		if idle := m.opens.Load() - busy; busy == 0 || idle != 0 {
			t.Errorf("it opened %d files while busy, and %d while idle", busy, idle)
		}
	})
}

func TestFinishedTasksAreNotKeptAlive(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t, WithWorkers(2), WithQueueSize(2))
		var held []weak.Pointer[[1024]byte]
		holder := func() func() {
			data := new([1024]byte)
			held = append(held, weak.Make(data))
			return func() { data[0]++ }
		}
		ok(t, e.Submit(holder(), ByKey(1)))
		task := holder()
		future := Go(t.Context(), e, func(context.Context) (int, error) { task(); return 0, nil })
		ok(t, e.Submit(func() {
			for range 10 {
				ok(t, e.Submit(holder()))
			}
		}))
		synctest.Wait()
		ok(t, e.Submit(holder()))
		synctest.Wait()
		runtime.GC()
		for i, p := range held {
			if p.Value() != nil {
				t.Errorf("task %d is still alive", i)
			}
		}
		runtime.KeepAlive(future)
	})
}

func TestBlockedSubmittersGoInOrder(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t, WithWorkers(1), WithQueueSize(8))
		release := occupy(t, e, 1)
		var ran []int
		for i := range 50 {
			go func() { ok(t, e.Submit(func() { ran = append(ran, i); time.Sleep(time.Second) })) }()
			time.Sleep(time.Second)
		}
		release()
		time.Sleep(time.Hour)
		if ok(t, e.Close()); len(ran) != 50 || !slices.IsSorted(ran) {
			t.Errorf("the tasks ran in the order %v", ran)
		}
	})
}

func TestTasksThatResubmitLetOthersIn(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e, rounds, in := m.start(t, WithWorkers(1), WithQueueSize(4)), 0, false
		var again func()
		again = func() {
			time.Sleep(time.Second)
			if rounds++; !in && rounds < 1000 {
				ok(t, e.Submit(again))
			}
		}
		ok(t, e.Submit(func() {
			for range 20 {
				ok(t, e.Submit(again))
			}
		}))
		synctest.Wait()
		ok(t, e.Submit(func() { in = true }))
		if ok(t, e.Close()); rounds > 100 {
			t.Errorf("%d tasks ran before one from outside", rounds)
		}
	})
}
