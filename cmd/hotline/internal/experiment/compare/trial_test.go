package compare

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

var workloads = []string{"Compute", "Lock", "Allocate"}

// buildTrial builds the workloads with a number of steps in each operation.
func buildTrial(b *testing.B, steps int) string {
	const pkg = "github.com/hotline-go/hotline/cmd/hotline/internal/experiment/compare/testdata/trial"
	path := filepath.Join(b.TempDir(), "trial.exe")
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-o", path, fmt.Sprintf("-ldflags=-X %s.steps=%d", pkg, steps), pkg).CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return path
}

// BenchmarkVerdicts makes one real comparison in each iteration, without the
// builds and the ledgers, and counts the verdicts. Run it with -benchtime 40x.
func BenchmarkVerdicts(b *testing.B) {
	before := buildTrial(b, 11)
	for _, change := range []struct{ name, after string }{{"none", buildTrial(b, 11)}, {"10%", buildTrial(b, 10)}} {
		for _, workload := range workloads {
			b.Run(fmt.Sprintf("change=%s/%s", change.name, workload), func(b *testing.B) {
				counts, longest := map[timing.Verdict]float64{}, time.Duration(0)
				for b.Loop() {
					c, began := new(Comparison), time.Now()
					if _, err := new(Job).time(b.Context(), c, benchmarkBudget, func(cpus int) [2]timing.Variant {
						name := "Benchmark" + workload
						return [2]timing.Variant{{Path: before, Benchmark: name, Procs: cpus}, {Path: change.after, Benchmark: name, Procs: cpus}}
					}); err != nil {
						b.Fatal(err)
					}
					b.Logf("%s: %.3fx (%.3f to %.3f), %d rounds, %.1f s", c.Verdict, c.Speedup, c.Low, c.High, c.Rounds, time.Since(began).Seconds())
					counts[c.Verdict]++
					longest = max(longest, time.Since(began))
				}
				for verdict, n := range counts {
					b.ReportMetric(n, string(verdict))
				}
				b.ReportMetric(longest.Seconds(), "longest-s")
			})
		}
	}
}

const noiseFile = "testdata/noise.txt"

// BenchmarkRecordNoise renews the noise that the simulation replays.
func BenchmarkRecordNoise(b *testing.B) {
	path, record := buildTrial(b, 10), "# workload, ns/op, the process's milliseconds, and the share of its CPU time that it lost\n"
	for _, workload := range workloads {
		v := []timing.Variant{{Path: path, Benchmark: "Benchmark" + workload, Procs: runtime.GOMAXPROCS(0)}}
		if err := timing.Calibrate(b.Context(), v); err != nil {
			b.Fatal(err)
		}
		r, err := timing.Run(b.Context(), v, timing.Options{Budget: benchmarkBudget, MaxRounds: maxRounds})
		if err != nil {
			b.Fatal(err)
		}
		for _, round := range r.Rounds {
			s := round[0]
			record += fmt.Sprintf("%s %.1f %d %.2f\n", workload, s.Cost*1e9, s.Wall.Milliseconds(), s.Displaced+s.Stolen)
		}
	}
	if err := os.WriteFile(filepath.Join(*noiseDir, "noise.txt"), []byte(record), 0o644); err != nil {
		b.Fatal(err)
	}
}

var (
	noiseDir  = flag.String("noise", os.TempDir(), "the `directory` in which BenchmarkRecordNoise writes noise.txt")
	simulated = flag.Int("simulated", 40, "the number of trials for each case of TestVerdictsOnRecordedNoise")
)

func readNoise(t *testing.T) map[string][]timing.Sample {
	data, err := os.ReadFile(noiseFile)
	if err != nil {
		t.Fatal(err)
	}
	noise := map[string][]timing.Sample{}
	for line := range strings.Lines(string(data)) {
		var workload string
		var s timing.Sample
		if strings.HasPrefix(line, "#") {
			continue
		} else if _, err := fmt.Sscan(line, &workload, &s.Cost, &s.Wall, &s.Displaced); err != nil {
			t.Fatal(err)
		}
		noise[workload] = append(noise[workload], s)
	}
	return noise
}

// simulate makes a comparison on a fake clock. The processes take their timings
// from runs of consecutive recorded ones, which keeps the machine's slow spells.
func simulate(t *testing.T, r *rand.Rand, noise []timing.Sample, speedup float64, job Job) (c Comparison, took time.Duration) {
	const meanRun = 30
	job.Flags.CPU = "2"
	synctest.Test(t, func(t *testing.T) {
		at, began := r.IntN(len(noise)), time.Now()
		variant := func(cpus int, speed float64) timing.Variant {
			return timing.Variant{Procs: cpus, Measure: func(context.Context) (timing.Sample, error) {
				if at++; r.IntN(meanRun) == 0 {
					at = r.IntN(len(noise))
				}
				s := noise[at%len(noise)]
				time.Sleep(s.Wall * time.Millisecond)
				s.Cost /= speed * 1e9
				return s, nil
			}}
		}
		if _, err := job.time(t.Context(), &c, benchmarkBudget, func(cpus int) [2]timing.Variant {
			return [2]timing.Variant{variant(cpus, 1), variant(cpus, speedup)}
		}); err != nil {
			t.Fatal(err)
		}
		took = time.Since(began)
	})
	return c, took
}

func TestVerdictsOnRecordedNoise(t *testing.T) {
	noise := readNoise(t)
	for _, workload := range workloads {
		for speedup, want := range map[float64]timing.Verdict{1: timing.Same, 1.1: timing.Faster, 1 / 1.1: timing.Slower} {
			r, counts, covered := rand.New(rand.NewPCG(1, math.Float64bits(speedup))), map[timing.Verdict]int{}, 0
			for range *simulated {
				c, took := simulate(t, r, noise[workload], speedup, Job{})
				if counts[c.Verdict]++; c.Low <= speedup && speedup <= c.High {
					covered++
				}
				if took > benchmarkBudget+time.Second {
					t.Errorf("%s took %v", workload, took)
				}
			}
			t.Logf("%s at %.2fx: %v; the interval held the truth %d times", workload, speedup, counts, covered)
			wrong := *simulated - counts[want] - counts[timing.Inconclusive]
			if 40*wrong > *simulated || want != timing.Same && 10*counts[want] < 9**simulated || 10*covered < 9**simulated {
				t.Errorf("%s at %.2fx misses the target", workload, speedup)
			}
		}
	}
}

func TestCountSetsTheRounds(t *testing.T) {
	for _, count := range []int{1, 3, 50} {
		job := Job{Flags: target.Flags{Count: strconv.Itoa(count)}, Budget: time.Second}
		c, _ := simulate(t, rand.New(rand.NewPCG(1, 2)), []timing.Sample{{Cost: 100, Wall: 50}}, 2, job)
		if c.Rounds != count || c.OneCPU.Rounds != count || (c.Verdict == timing.Inconclusive) != (count == 1) {
			t.Errorf("-count %d: %+v", count, c.Outcome)
		}
	}
}

func TestABusyMachineCannotShowThatNothingChanged(t *testing.T) {
	busy := []timing.Sample{{Cost: 100, Wall: 50, Displaced: 0.5}}
	for speedup, want := range map[float64]timing.Verdict{1: timing.Inconclusive, 2: timing.Faster} {
		c, _ := simulate(t, rand.New(rand.NewPCG(1, 2)), busy, speedup, Job{})
		if c.Verdict != want || !strings.Contains(c.Reason, "other processes") {
			t.Errorf("at %vx: %s, because %q", speedup, c.Verdict, c.Reason)
		}
	}
}
