package engine

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
)

func withThreads(path, scenario string, threads int) *exec.Cmd {
	cmd := exec.Command(path, scenario)
	cmd.Env = append(os.Environ(), fmt.Sprint("IDLE_THREADS=", threads))
	return cmd
}

func TestAttachOpensTimersOnlyForThreadsThatRun(t *testing.T) {
	machinetest.NeedPerf(t)
	const threads = 1000
	process := testprog.Start(t, withThreads(testprog.Build(t, testprog.Package), "padded", threads))
	most, done := make(chan int), make(chan bool)
	go func() {
		for n := 0; ; {
			files, _ := os.ReadDir("/proc/self/fd")
			select {
			case <-done:
				most <- n
				return
			case <-time.After(100 * time.Millisecond):
				n = max(n, len(files))
			}
		}
	}()
	rec, err := Attach(t.Context(), process.Process.Pid, 3*time.Second, Options{Untraced: true})
	if close(done); err != nil {
		t.Fatal(err)
	}
	run := rec.Runs[0]
	_, sampled := run.Profile.Sampled()
	if files := <-most; files > threads/2 || sampled < run.Profile.CPU/2 || run.RunQueue.Run < run.Profile.CPU/2 || run.Switches.Threads < threads {
		t.Errorf("%d open files; of %v, %v was sampled and %v counted; switches %+v", files, run.Profile.CPU, sampled, run.RunQueue.Run, run.Switches)
	}
}

func TestTimedPoints(t *testing.T) {
	for _, c := range []struct {
		cpus, cores int
		want        []int
	}{{2, 0, []int{1, 2}}, {2, 1, []int{1, 2}}, {3, 0, []int{1, 2, 3}}, {12, 10, []int{1, 3, 6, 10, 12}}, {4, 32, []int{1, 2, 4}}, {128, 64, []int{1, 4, 8, 16, 32, 64, 128}}} {
		if got := timedPoints(c.cpus, c.cores); !slices.Equal(got, c.want) {
			t.Errorf("%d CPUs on %d cores: %v, want %v", c.cpus, c.cores, got, c.want)
		}
	}
}

// BenchmarkWholeCommand reports what a process that keeps two CPUs busy loses to all
// of an attach, from reading the program to naming what was seen, and to one window
// of a watch. It counts uninterrupted time, as BenchmarkOverhead explains.
func BenchmarkWholeCommand(b *testing.B) {
	path := testprog.Build(b, testprog.Package)
	attach := func(b *testing.B, pid int, measure func(func())) {
		measure(func() {
			if _, err := Attach(b.Context(), pid, 10*time.Second, Options{}); err != nil {
				b.Fatal(err)
			}
		})
	}
	window := func(b *testing.B, pid int, measure func(func())) {
		program, err := sample.OpenLightly(path)
		if err != nil {
			b.Fatal(err)
		}
		defer program.Close()
		light, err := AttachLightly(program, pid, "")
		if err != nil {
			b.Fatal(err)
		}
		defer light.Close()
		measure(func() {
			for range 24 {
				time.Sleep(sample.LightTick)
				light.Look()
			}
			light.Lap()
		})
	}
	for _, c := range []struct {
		name    string
		threads int
		under   func(*testing.B, int, func(func()))
	}{{"attach", 10, attach}, {"attach", 3000, attach}, {"watch", 10, window}} {
		b.Run(fmt.Sprintf("under=%s/threads=%d", c.name, c.threads), func(b *testing.B) {
			process := testprog.Start(b, withThreads(path, "steady", c.threads))
			rate := func(meanwhile func()) float64 {
				before, start := process.Done(), time.Now()
				meanwhile()
				return float64(process.Done()-before) / time.Since(start).Seconds()
			}
			rest := func() { time.Sleep(2 * time.Second) }
			rest()
			var kept []float64
			began, _ := proc.CPUTime(os.Getpid())
			for before := rate(rest); b.Loop(); {
				var under float64
				c.under(b, process.Process.Pid, func(f func()) { under = rate(f) })
				after := rate(rest)
				kept, before = append(kept, 2*under/(before+after)), after
			}
			used, _ := proc.CPUTime(os.Getpid())
			b.ReportMetric(100*(1-stats.Summarize(kept, 0.05).Value), "%lost")
			b.ReportMetric(100*(1-slices.Max(kept)), "%lost-least")
			b.ReportMetric(100*(1-slices.Min(kept)), "%lost-most")
			b.ReportMetric((used-began).Seconds()*1e3/float64(b.N), "own-ms/op")
		})
	}
}
