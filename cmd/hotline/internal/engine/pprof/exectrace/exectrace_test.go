package exectrace

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"math/rand/v2"
	"runtime"
	"runtime/trace"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// record traces f. The tests assert what happened and how often, never how fast.
func record(t testing.TB, f func()) []byte {
	t.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var buf bytes.Buffer
	if err := trace.Start(&buf); err != nil {
		t.Fatal(err)
	}
	f()
	trace.Stop()
	return buf.Bytes()
}

func read(t *testing.T, data []byte) *evidence.Run {
	t.Helper()
	run := new(evidence.Run)
	if err := Read(t.Context(), bytes.NewReader(data), run); err != nil {
		t.Fatal(err)
	}
	tr := run.Trace
	accounted := tr.Running + tr.System + tr.GC.Workers + tr.GC.Idle
	for _, p := range tr.Parks {
		accounted += p.Idle
	}
	if capacity := time.Duration(tr.Procs) * tr.Wall; tr.Procs != 2 || accounted > capacity+capacity/100 {
		t.Errorf("%v accounted for in %v on %d Ps", accounted, tr.Wall, tr.Procs)
	}
	return run
}

// parksIn sums the parks whose reason matches and whose stack has the function.
func parksIn(run *evidence.Run, function string, match func(string) bool) (sum evidence.Park) {
	for _, p := range run.Trace.Parks {
		if _, ok := run.Find(p.Stack, func(f evidence.Frame) bool { return strings.Contains(f.Function, function) }); ok && match(p.Reason) {
			sum.Count, sum.Locked = sum.Count+p.Count, sum.Locked+p.Locked
			sum.Blocked, sum.Woken, sum.Idle = sum.Blocked+p.Blocked, sum.Woken+p.Woken, sum.Idle+p.Idle
		}
	}
	return sum
}

func is(reason string) func(string) bool { return func(r string) bool { return r == reason } }

func spawn(n int) {
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() {})
	}
	wg.Wait()
}

func TestChurn(t *testing.T) {
	run := read(t, record(t, func() { spawn(500) }))
	if p := parksIn(run, ".spawn", is(evidence.ReasonGo)); p.Count != 500 || p.Woken <= 0 || run.Trace.Queued.Count < 500 {
		t.Errorf("starts: %+v, queued: %+v", p, run.Trace.Queued)
	}
}

func pingPong(n int, locked bool) {
	c := make(chan int)
	var wg sync.WaitGroup
	for side := range 2 {
		wg.Go(func() {
			if locked {
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
			}
			for i := range 2 * n {
				if i%2 == side {
					c <- i
				} else {
					<-c
				}
			}
		})
	}
	wg.Wait()
}

func TestHandOffs(t *testing.T) {
	for _, locked := range []bool{false, true} {
		p := parksIn(read(t, record(t, func() { pingPong(100, locked) })), ".pingPong", evidence.IsChannelReason)
		// Exactly one side parks for each item.
		if p.Count != 200 || (p.Locked > p.Count/2) != locked {
			t.Errorf("locked=%v: %+v", locked, p)
		}
	}
}

func waitFor(l sync.Locker) {
	l.Lock()
	defer l.Unlock()
}

func TestLockWaits(t *testing.T) {
	var mu sync.Mutex
	var rw sync.RWMutex
	for reason, locks := range map[string][2]sync.Locker{
		evidence.ReasonMutex: {&mu, &mu}, evidence.ReasonWriteLock: {&rw, &rw}, evidence.ReasonReadLock: {&rw, rw.RLocker()},
	} {
		run := read(t, record(t, func() {
			var wg sync.WaitGroup
			locks[0].Lock()
			wg.Go(func() { waitFor(locks[1]) })
			for stacks := make([]byte, 1<<16); !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("[sync.Mutex.Lock")) &&
				!bytes.Contains(stacks, []byte("[sync.RWMutex.")); {
				time.Sleep(time.Millisecond)
			}
			time.Sleep(10 * time.Millisecond)
			locks[0].Unlock()
			wg.Wait()
		}))
		if p := parksIn(run, ".waitFor", is(reason)); p.Count != 1 || p.Blocked < 9*time.Millisecond || p.Woken <= 0 || p.Idle <= 0 {
			t.Errorf("%s: %+v", reason, p)
		}
	}
}

var sink []byte

func TestCollector(t *testing.T) {
	live := make([]byte, 32<<20)
	runtime.GC()
	var before, after runtime.MemStats
	run := read(t, record(t, func() {
		runtime.ReadMemStats(&before)
		for range 4096 {
			sink = make([]byte, 32<<10)
		}
		runtime.GC()
		runtime.ReadMemStats(&after)
	}))
	runtime.KeepAlive(live)
	gc, cycles := run.Trace.GC, int64(after.NumGC-before.NumGC)
	if gc.Cycles < cycles-1 || gc.Cycles > cycles+1 || gc.Stops.Count < 2*(cycles-1) || gc.Marking <= 0 || len(gc.Payers) == 0 {
		t.Errorf("%d cycles gave %+v", cycles, gc)
	}
	// A trace has only the heap's size, so the figure is a lower bound.
	if gc.Allocated < 64<<20 || gc.Allocated > 140<<20 || gc.Live < 32<<20 || gc.Goal <= gc.Live {
		t.Errorf("allocated %d MB on a live heap of %d MB, goal %d MB; want up to 128, 32 or more, and more", gc.Allocated>>20, gc.Live>>20, gc.Goal>>20)
	}
}

func TestBenchmarkTimer(t *testing.T) {
	benchtime := flag.Lookup("test.benchtime").Value
	defer benchtime.Set(benchtime.String()) //nolint:errcheck // it was valid before
	if err := benchtime.Set("7x"); err != nil {
		t.Fatal(err)
	}
	data := record(t, func() {
		testing.Benchmark(func(b *testing.B) {
			spawn(100)
			b.ResetTimer()
			spawn(b.N)
			b.StopTimer()
			spawn(1000)
			b.StartTimer()
			spawn(10)
		})
	})
	for lastRound, want := range map[bool]int64{true: 7 + 10, false: 100 + 1 + 10 + 100 + 7 + 10} {
		s, err := follow(t.Context(), newMeter(bytes.NewReader(data), maxMemory), lastRound)
		if err != nil {
			t.Fatal(err)
		}
		run := new(evidence.Run)
		run.Trace = s.summary(&run.Symbols)
		if got := parksIn(run, ".spawn", is(evidence.ReasonGo)).Count; got != want {
			t.Errorf("last round only, %v: %d goroutines, want %d", lastRound, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	good := record(t, func() { spawn(10) })
	scrambled := slices.Clone(good)
	copy(scrambled[HeaderSize:], "scrambled")
	for want, data := range map[string][]byte{
		"not a Go execution trace":          []byte("<html>"),
		"Go 1.99, which this hotline does":  append([]byte("go 1.99 trace\x00\x00\x00"), good[HeaderSize:]...),
		"Go 1.21, which cannot be streamed": []byte("go 1.21 trace\x00\x00\x00"),
		"damaged":                           scrambled,
	} {
		if err := Read(t.Context(), bytes.NewReader(data), new(evidence.Run)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for size := HeaderSize - 1; size < len(good); size += 1 + min(size/20, (len(good)-size)/2) {
		run := new(evidence.Run)
		err := Read(t.Context(), bytes.NewReader(good[:size]), run)
		if err == nil || !strings.Contains(err.Error(), "truncated") || run.Trace != nil {
			t.Fatalf("%d of %d bytes: %v", size, len(good), err)
		}
	}

	broken := errors.New("disk on fire")
	if err := Read(t.Context(), io.MultiReader(bytes.NewReader(good[:100]), iotest.ErrReader(broken)), new(evidence.Run)); !errors.Is(err, broken) {
		t.Errorf("read error: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Read(ctx, bytes.NewReader(good), new(evidence.Run)); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestHistogram(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var h histogram
		values := make([]time.Duration, 101)
		scale := int64(1) << r.IntN(50)
		for i := range values {
			values[i] = time.Duration(r.Int64N(scale))
			h.add(values[i])
		}
		slices.Sort(values)
		if l := h.latency(); (l.Median-values[50]).Abs() > values[50]/16 || (l.P99-values[99]).Abs() > values[99]/16 || l.Max != values[100] {
			t.Fatalf("got %+v, want %v, %v and %v", l, values[50], values[99], values[100])
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(record(f, func() { pingPong(2, false); runtime.GC() }))
	f.Fuzz(func(t *testing.T, data []byte) {
		run := new(evidence.Run)
		if err := Read(t.Context(), bytes.NewReader(data), run); (err == nil) != (run.Trace != nil) {
			t.Errorf("error %v with trace %+v", err, run.Trace)
		}
	})
}
