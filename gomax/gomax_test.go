package gomax

import (
	"bytes"
	"log/slog"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hotline-go/hotline/executor"
	"github.com/hotline-go/hotline/internal/tune/control"
)

// A rig stands in for the machine and the program. GOMAXPROCS itself is real.
type rig struct {
	limit atomic.Int64                        // what the CPUs and the quota allow
	speed atomic.Pointer[func(procs int) int] // units of work a millisecond
	load  atomic.Int64                        // a neighbour's CPUs

	mu        sync.Mutex
	log       bytes.Buffer
	done      int64
	countedAt time.Time
}

func newRig(t *testing.T) *rig {
	t.Setenv("GOMAXPROCS", "")
	t.Cleanup(takeOver())
	r := new(rig)
	r.limit.Store(8)
	r.setSpeed(func(procs int) int { return 10 * procs })
	return r
}

func (r *rig) setSpeed(speed func(procs int) int) { r.speed.Store(&speed) }

func (r *rig) start(t *testing.T, opts ...Option) *Controller {
	t.Helper()
	c, err := Start(append(opts, Logger(slog.New(slog.NewTextHandler(r, nil))), func(o *options) { o.read = r.read })...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	return c
}

func (r *rig) read() control.Signals {
	s := control.NoSignals()
	s.Procs, s.CPUs, s.Max = runtime.GOMAXPROCS(0), 8, int(r.limit.Load())
	s.Usage = float64(min(s.Procs, 8-int(r.load.Load())))
	s.Load = s.Usage + float64(r.load.Load())
	return s
}

func (r *rig) work() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.countedAt.IsZero() {
		r.done += time.Since(r.countedAt).Milliseconds() * int64((*r.speed.Load())(runtime.GOMAXPROCS(0)))
	}
	r.countedAt = time.Now()
	return r.done
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *rig) logged(text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(r.log.String(), text)
}

func wantProcs(t *testing.T, after time.Duration, want int) {
	t.Helper()
	time.Sleep(after)
	synctest.Wait()
	if got := runtime.GOMAXPROCS(0); got != want {
		t.Fatalf("GOMAXPROCS is %d, want %d", got, want)
	}
}

func TestFindsTheFastestSetting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		c := r.start(t, Work(r.work))
		wantProcs(t, 5*time.Second, 8)
		if s := c.Stats(); s.Trials == 0 {
			t.Errorf("nothing was tried: %+v", s)
		}

		r.setSpeed(func(procs int) int { return 10 / procs })
		wantProcs(t, 5*time.Second, 1)
		r.setSpeed(func(procs int) int { return 10 * procs }) // the same rate on 1 P
		wantProcs(t, 5*time.Second, 8)

		if s := c.Stats(); s.Target != 8 || !strings.Contains(s.Reason, "the work of") || r.logged("event=keep") < 2 {
			t.Errorf("stats %+v, log:\n%s", s, &r.log)
		}
	})
}

func TestExecutorKeepsWorkersForTrials(t *testing.T) {
	workers := func() (n int) {
		e, err := executor.New()
		if err != nil {
			t.Fatal(err)
		}
		defer e.Close()
		for _, g := range e.Groups() {
			n += g.Workers
		}
		return n
	}
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		runtime.GOMAXPROCS(8)
		onAll := workers()
		runtime.GOMAXPROCS(1)
		onOne := workers()

		r.setSpeed(func(procs int) int { return 10 / procs })
		c := r.start(t, Work(r.work))
		for began := time.Now(); c.Stats().Target != 1 || c.Stats().Procs != 1; time.Sleep(control.Interval) {
			if time.Since(began) > time.Minute {
				t.Fatalf("stats %+v", c.Stats())
			}
		}
		if got := workers(); got != onAll {
			t.Errorf("%d workers while the search holds 1 P, want %d", got, onAll)
		}
		if c.Stop(); workers() != onOne {
			t.Errorf("%d workers after Stop, want %d", workers(), onOne)
		}
	})
}

func TestCounterMayBeReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		c := r.start(t, Work(func() int64 { return r.work() % 100_000 }))
		changes := c.Stats().Changes
		time.Sleep(time.Minute)
		if s := c.Stats(); s.Changes != changes {
			t.Errorf("stats %+v, log:\n%s", s, &r.log)
		}
	})
}

func TestFollowsLimitsWithinBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.start(t, Min(2), Max(5))
		wantProcs(t, 0, 5)
		for limit, want := range map[int64]int{3: 3, 1: 2, 8: 5} {
			r.limit.Store(limit)
			wantProcs(t, time.Second, want)
			runtime.GOMAXPROCS(7)
			wantProcs(t, time.Second, want)
		}
	})
}

func TestSignalsActOnlyWhenAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.load.Store(4)
		c := r.start(t)
		wantProcs(t, 10*time.Second, 8)
		if s := c.Stats(); s.Advice != 4 {
			t.Errorf("stats %+v, want advice of 4", s)
		}
		c.Stop()

		r.start(t, FollowSignals())
		wantProcs(t, 10*time.Second, 4)
		r.load.Store(0)
		wantProcs(t, 10*time.Second, 8)
	})
}

func TestDryRunAndTheVariableChangeNothing(t *testing.T) {
	for _, variable := range []string{"", "3"} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.limit.Store(2)
			runtime.GOMAXPROCS(3)
			t.Setenv("GOMAXPROCS", variable)
			opts := []Option{Work(r.work)}
			if variable == "" {
				opts = append(opts, DryRun())
			}
			stops := worldStops()
			c := r.start(t, opts...)
			wantProcs(t, time.Minute, 3)
			if s := c.Stats(); !s.DryRun || s.Target != 2 || r.logged("dry_run=true from=3 to=2") != 1 {
				t.Errorf("stats %+v, log:\n%s", s, &r.log)
			}
			if c.Stop(); worldStops() != stops {
				t.Error("the world was stopped")
			}
		})
	}
}

func TestVariableThatTheRuntimeIgnores(t *testing.T) {
	for value, want := range map[string]bool{"4": true, "": false, "0": false, "-1": false, "many": false} {
		if t.Setenv("GOMAXPROCS", value); pinned() != want {
			t.Errorf("GOMAXPROCS=%s: pinned is %v", value, !want)
		}
	}
}

func TestStopRestores(t *testing.T) {
	r := newRig(t)
	runtime.SetDefaultGOMAXPROCS()
	byDefault := runtime.GOMAXPROCS(0)
	for _, fixed := range []int{0, byDefault, byDefault + 3} {
		runtime.SetDefaultGOMAXPROCS()
		runtime.GOMAXPROCS(fixed) // 0 leaves it automatic
		before := runtime.GOMAXPROCS(0)
		c := r.start(t, Min(byDefault+1), Max(byDefault+1))
		if got := runtime.GOMAXPROCS(0); got != byDefault+1 {
			t.Errorf("started at %d, want %d", got, byDefault+1)
		}
		c.Stop()
		c.Stop()
		if after, automatic := runtime.GOMAXPROCS(0), isAutomatic(); after != before || automatic != (fixed == 0) {
			t.Errorf("fixed at %d: left at %d, automatic=%v", fixed, after, automatic)
		}
	}
}

func TestOneControllerAtATime(t *testing.T) {
	r := newRig(t)
	c := r.start(t)
	if _, err := Start(); err == nil || !strings.Contains(err.Error(), "already running") {
		t.Errorf("a second Start: %v", err)
	}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() { c.Stats(); c.Stop() })
	}
	wg.Wait()
	r.start(t)
}

func TestBadOptions(t *testing.T) {
	for want, opts := range map[string][]Option{
		"Min(0)":               {Min(0)},
		"Min(1000000)":         {Min(1e6)},
		"Max(0)":               {Max(0)},
		"Max(2) is below":      {Min(3), Max(2)},
		"Work is nil":          {Work[int](nil)},
		"one must be positive": {Weights(0, 0, 0)},
		"not negative":         {Weights(1, -1, 1)},
		"finite":               {Weights(1, math.NaN(), 1)},
	} {
		if _, err := Start(opts...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newRig(t).start(t, Max(3))
		time.Sleep(time.Second)
		var out strings.Builder
		if err := c.WriteMetrics(&out); err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{"\ngomax_procs 3\n", "\ngomax_max_procs 3\n", "\ngomax_usage_cpus 3\n", "\ngomax_daemon 0\n"} {
			if !strings.Contains(out.String(), want) {
				t.Errorf("no %q in\n%s", want, &out)
			}
		}
		if strings.Contains(out.String(), "throttled") {
			t.Errorf("a missing signal has a value:\n%s", &out)
		}
	})
}
