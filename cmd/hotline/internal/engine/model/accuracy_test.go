package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose/forecast"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/host/probe"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
	"github.com/hotline-go/hotline/topology"
)

const shared = "../../../../../../shared"

// A score holds the factors by which guesses missed.
type score map[string][]float64

func (s score) add(guesser string, guess, truth float64) {
	s[guesser] = append(s[guesser], max(guess/truth, truth/guess))
}

func (s score) addForecast(b *testing.B, run *evidence.Run, truth float64) {
	f, obstacle := forecast.Of(run)
	if f == nil {
		b.Fatalf("%s has no forecast: %s", run.Benchmark, obstacle)
	}
	b.Logf("%s %s: real %.2fx, predicted %.2fx (%.2f to %.2f), %.1f ns alone", run.Package, run.Benchmark, truth, f.Speedup, f.Low, f.High, run.Model.Native.NsPerOp)
	s.add("model", f.Speedup, truth)
	if s.add("range", f.High, f.Low); f.Low <= truth && truth <= f.High {
		s["held"] = append(s["held"], 1)
	}
}

func (s score) report(b *testing.B) {
	all := float64(len(s["model"]))
	b.ReportMetric(float64(len(s["held"]))/all, "held")
	b.ReportMetric(float64(len(slices.DeleteFunc(slices.Clone(s["model"]), func(e float64) bool { return e > 2 })))/all, "within-2x")
	delete(s, "held")
	for _, name := range slices.Sorted(maps.Keys(s)) {
		b.ReportMetric(stats.Median(s[name]), name+"-median")
		b.ReportMetric(slices.Max(s[name]), name+"-worst")
	}
}

func folders(b *testing.B, pattern string) []string {
	files, _ := filepath.Glob(filepath.Join(shared, pattern))
	if len(files) == 0 {
		b.Skipf("there is no %s beside the checkout", filepath.Join("shared", pattern))
	}
	return files
}

func modelRuns(b *testing.B, f *target.Flags, pkg string, o Options) []*evidence.Run {
	rec, err := Test(b.Context(), f, []string{pkg}, o)
	if err != nil {
		b.Fatal(err)
	}
	return rec.Runs
}

// onTwo returns a function that times what a package's benchmark gains from a second CPU.
func onTwo(b *testing.B, f *target.Flags, pkg string, rounds int) func(benchmark string) float64 {
	packages, err := f.Builder().List(b.Context(), []string{pkg})
	if err != nil {
		b.Fatal(err)
	}
	binary, err := f.Builder().BuildTest(b.Context(), packages[0], b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	return func(benchmark string) float64 {
		one := timing.Variant{Path: binary.Path, Dir: packages[0].Dir, Benchmark: benchmark, Procs: 1}
		two := one
		two.Procs = 2
		result, err := timing.Run(b.Context(), []timing.Variant{one, two}, timing.Options{MinRounds: rounds, MaxRounds: rounds, BenchTime: "50ms"})
		if err != nil {
			b.Fatal(err)
		}
		return result.Speedup(0, 1, 0.05).Value
	}
}

// BenchmarkPublished holds the model against published runs on many cores. Beside it stand
// linear scaling, and Amdahl's law through this machine's first two CPUs.
func BenchmarkPublished(b *testing.B) {
	s := score{}
	for _, file := range folders(b, "curves/*/published.json") {
		var published struct {
			Cores          int
			Package, Bench string
			NsPerOp        map[string]map[string]float64 `json:"ns_per_op"`
		}
		if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &published) != nil {
			b.Fatalf("%s cannot be read", file)
		}
		f, cores := &target.Flags{Dir: filepath.Dir(file), Bench: published.Bench}, float64(published.Cores)
		second := onTwo(b, f, published.Package, 3)
		for _, run := range modelRuns(b, f, published.Package, Options{Cores: published.Cores}) {
			if ns := published.NsPerOp[run.Benchmark]; ns != nil {
				truth, serial := ns["1"]/ns[strconv.Itoa(published.Cores)], min(1, max(0, 2/second(run.Benchmark)-1))
				s.addForecast(b, run, truth)
				s.add("linear", cores, truth)
				s.add("amdahl", cores/(1+serial*(cores-1)), truth)
			}
		}
	}
	s.report(b)
}

// BenchmarkTwoCores holds the model of this machine, as probed, against its timings.
func BenchmarkTwoCores(b *testing.B) {
	files, s := folders(b, "cases/*/case.json"), score{}
	t, err := topology.Discover()
	if err != nil {
		b.Fatal(err)
	}
	report, err := probe.Run(b.Context(), t, probe.Options{})
	if err != nil {
		b.Fatal(err)
	}
	for _, file := range files {
		f := &target.Flags{Dir: filepath.Dir(file), Bench: "."}
		run, second := modelRuns(b, f, ".", Options{Cores: 2})[0], onTwo(b, f, ".", 5)
		// Virtual CPUs move, so their latency is probed again just before each timing.
		now, err := probe.Run(b.Context(), t, probe.Options{Only: []string{"latency"}})
		if err != nil {
			b.Fatal(err)
		}
		report.Latency = now.Latency
		saved, _ := json.Marshal(report)
		if run.Model.Hardware, err = probe.ReadHardware(bytes.NewReader(saved), *Machine("x86", 2, 1)); err != nil {
			b.Fatal(err)
		}
		run.Package = fmt.Sprintf("%s, at %.0f ns:", filepath.Base(f.Dir), run.Model.Hardware.Tiers[0].Ns)
		s.addForecast(b, run, second(run.Benchmark))
	}
	s.report(b)
}
