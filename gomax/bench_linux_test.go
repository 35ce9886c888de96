package gomax

import (
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/hotline-go/hotline/internal/tune/control"
)

// These benchmarks run for a fixed time and report rates. Use -benchtime 1x; -v
// shows the controller's decisions.

// A contender is a way to choose GOMAXPROCS.
type contender struct {
	name   string
	adapts bool
	start  func(*testing.B, *workload) (stop func())
}

func controlled(name string, option func(*workload) Option) contender {
	return contender{name, true, func(b *testing.B, w *workload) func() {
		log := slog.New(slog.DiscardHandler)
		if testing.Verbose() {
			log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
		}
		c, err := Start(option(w), Logger(log))
		if err != nil {
			b.Fatal(err)
		}
		return c.Stop
	}}
}

var (
	byDefault = contender{"default", false, func(*testing.B, *workload) func() { return func() {} }}
	bySignals = controlled("signals", func(*workload) Option { return FollowSignals() })
	byWork    = controlled("work", func(w *workload) Option { return Work(w.done.Load) })
)

func fixed(procs int) contender {
	return contender{fmt.Sprint("fixed", procs), false, func(*testing.B, *workload) func() {
		runtime.GOMAXPROCS(procs)
		return runtime.SetDefaultGOMAXPROCS
	}}
}

// phase returns a phase's rate from 5 s after its start, and its rate overall.
// A setting that cannot adapt needs no time to.
func (c contender) phase(w *workload, contended bool) (settled, overall float64) {
	const settle, measure = 5 * time.Second, 2 * time.Second
	w.contended.Store(contended)
	if !c.adapts {
		settled = w.rate(measure)
		return settled, settled
	}
	early := w.rate(settle)
	settled = w.rate(measure)
	return settled, (early*settle.Seconds() + settled*measure.Seconds()) / (settle + measure).Seconds()
}

func BenchmarkAlternating(b *testing.B) {
	contenders := []contender{bySignals, byDefault, byWork}
	for procs := 1; procs <= runtime.NumCPU(); procs++ {
		contenders = append(contenders, fixed(procs))
	}
	for _, c := range contenders {
		b.Run("by="+c.name, func(b *testing.B) {
			w := startWorkload()
			defer w.stop()
			defer c.start(b, w)()
			if c.adapts {
				time.Sleep(time.Second) // so that the first phase too begins with a change
			}
			contended, first := c.phase(w, true)
			parallel, second := c.phase(w, false)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(contended, "contended/s")
			b.ReportMetric(parallel, "parallel/s")
			b.ReportMetric((first+second)/2, "overall/s")
		})
	}
}

// BenchmarkNeighbour shares the machine with a process that keeps half the CPUs busy.
func BenchmarkNeighbour(b *testing.B) {
	startNeighbour(b, max(1, runtime.NumCPU()/2))
	for _, phase := range []string{"contended", "parallel"} {
		for _, c := range []contender{bySignals, byDefault, byWork} {
			b.Run("phase="+phase+"/by="+c.name, func(b *testing.B) {
				w := startWorkload()
				defer w.stop()
				w.contended.Store(phase == "contended")
				defer c.start(b, w)()
				if c.adapts {
					time.Sleep(3 * time.Second)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(w.rate(2*time.Second), "units/s")
			})
		}
	}
}

// BenchmarkSteady switches the controller off and on over a workload that it
// cannot help. Each start pays for a first trial anew.
func BenchmarkSteady(b *testing.B) {
	w := startWorkload()
	defer w.stop()
	before := w.rate(2 * time.Second)
	stop := byWork.start(b, w)
	on := w.rate(6 * time.Second)
	stop()
	after := w.rate(2 * time.Second)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(on/((before+after)/2), "on/off")
}

// BenchmarkOverheadBusy times the controller's steps beside a workload that
// keeps every CPU busy, and the caches cold.
func BenchmarkOverheadBusy(b *testing.B) {
	w := startWorkload()
	defer w.stop()
	defer runtime.SetDefaultGOMAXPROCS()
	o, err := newOptions([]Option{Work(w.done.Load)})
	if err != nil {
		b.Fatal(err)
	}
	c := newController(o)
	const steps = 30
	var spent time.Duration
	for range steps {
		time.Sleep(control.Interval)
		began := time.Now()
		c.step(b.Context())
		spent += time.Since(began)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*float64(spent)/float64(steps*control.Interval), "%CPU")
}

// BenchmarkOverheadIdle charges all the CPU time of an otherwise idle process to the
// controller, the waking of threads included.
func BenchmarkOverheadIdle(b *testing.B) {
	used := func() time.Duration {
		var u syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &u); err != nil {
			b.Fatal(err)
		}
		return time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	defer byWork.start(b, new(workload))()
	began, before := time.Now(), used()
	time.Sleep(4 * time.Second)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*float64(used()-before)/float64(time.Since(began)), "%CPU")
}
