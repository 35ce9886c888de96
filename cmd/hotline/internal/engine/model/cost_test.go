//go:build unix

package model

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// BenchmarkCost runs the same operations under the model and under the race
// detector. The model's time includes its simulation and naming, and neither
// includes the build. cpu-ns/op adds up both processes.
func BenchmarkCost(b *testing.B) {
	for _, w := range []struct {
		name, dir, bench string
		ops              int
	}{
		{"gocache", "../../../../../../shared/cases/lk-gocache-rlock", "Work", 1_000_000},
		{"json", "testdata/cost", "JSON", 20_000},
		{"text", "testdata/cost", "Text", 40_000},
		{"lru", "testdata/cost", "LRU", 300_000},
		{"queue", "testdata/cost", "Queue", 400_000},
		{"counter", "testdata/cost", "Counter", 2_000_000},
	} {
		b.Run("work="+w.name, func(b *testing.B) {
			if _, err := os.Stat(w.dir); err != nil {
				b.Skip(err)
			}
			flags := &target.Flags{Dir: w.dir}
			e, err := newEngine(b.Context(), flags.Builder(), Options{})
			if err != nil {
				b.Fatal(err)
			}
			defer e.close()
			args := []string{"-test.run=^$", "-test.bench=" + w.bench, fmt.Sprintf("-test.benchtime=%dx", w.ops)}

			modelled := buildOrSkip(b, e.builder, e.dir)
			raced := buildOrSkip(b, target.Builder{Dir: w.dir, Flags: []string{"-race"}}, e.dir)
			b.Run("under=race", func(b *testing.B) {
				timeOps(b, w.ops, func() error {
					cmd := raced.Command(b.Context(), flags, args...)
					cmd.Env = append(cmd.Environ(), "GORACE=atexit_sleep_ms=0")
					return cmd.Run()
				})
			})
			b.Run("under=model", func(b *testing.B) {
				timeOps(b, w.ops, func() error {
					_, err := e.observe(b.Context(), modelled, modelled.Command(b.Context(), flags, args...), true)
					return err
				})
			})
		})
	}
}

func buildOrSkip(b *testing.B, builder target.Builder, dir string) *target.Binary {
	packages, err := target.Builder{Dir: builder.Dir}.List(b.Context(), nil)
	if err != nil {
		b.Fatal(err)
	}
	binary, err := builder.BuildTest(b.Context(), packages[0], dir)
	if err != nil {
		b.Skip(err) // The race detector needs a C compiler.
	}
	return binary
}

func timeOps(b *testing.B, ops int, run func() error) {
	before := cpuTime()
	for b.Loop() {
		if err := run(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*ops), "ns/op")
	b.ReportMetric(float64(cpuTime()-before)/float64(b.N*ops), "cpu-ns/op")
}

func cpuTime() time.Duration {
	var total int64
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // It fails only for a bad argument.
		total += usage.Utime.Nano() + usage.Stime.Nano()
	}
	return time.Duration(total)
}
