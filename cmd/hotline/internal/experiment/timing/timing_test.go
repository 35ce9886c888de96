package timing

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/hotline-go/hotline/internal/procfs"
)

// The tests time their own binary. Its benchmarks report made-up times, so
// that the results are exact on any machine.
func BenchmarkSubject(b *testing.B) {
	if os.Getenv("TIMING_SUBJECT") == "" {
		b.Skip("run by the tests")
	}
	for _, name := range []string{"n=1", "n=10", "a (b|c) [x", "ends-2"} {
		b.Run(name, func(b *testing.B) {
			fmt.Print("level: info\nBenchmarking 3 things\nno newline")
			b.Log("a log line")
			b.ReportMetric(float64(100*len(name))/float64(runtime.GOMAXPROCS(0)), "ns/op")
			b.ReportMetric(7, "hits/op")
		})
	}
	b.Run("fails", func(b *testing.B) {
		if os.Getenv("TIMING_SUBJECT") == "fail" {
			b.Fatal("the database is gone")
		}
		b.Skip()
	})
}

func TestMain(m *testing.M) {
	switch os.Getenv("TIMING_COMMAND") {
	case "print":
		fmt.Printf("took 99\ntook %d", 12/runtime.GOMAXPROCS(0))
	case "hang":
		time.Sleep(time.Hour)
	default:
		m.Run()
	}
}

func self(t *testing.T, procs int, benchmark string, env ...string) Variant {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	env = append([]string{"TIMING_SUBJECT=1", "GORACE=atexit_sleep_ms=0"}, env...)
	return Variant{Name: "subject", Path: path, Procs: procs, Benchmark: benchmark, Env: env}
}

var twoRounds = Options{MinRounds: 2, MaxRounds: 2, BenchTime: "1x"}

func TestEachBenchmarkCanBeSelected(t *testing.T) {
	for _, name := range []string{"BenchmarkSubject/n=1", "BenchmarkSubject/n=10", "BenchmarkSubject/a_(b|c)_[x", "BenchmarkSubject/ends-2"} {
		var output strings.Builder
		opts := twoRounds
		opts.Output = &output
		many := self(t, 4, name)
		many.Args = []string{"-test.cpu", "3", "-test.count=5", "--test.bench=."}
		res, err := Run(t.Context(), []Variant{self(t, 1, name), many}, opts)
		if err != nil {
			t.Fatal(err)
		}
		if got := res.Speedup(0, 1, 0.05); math.Abs(got.Value-4) > 1e-9 {
			t.Errorf("%s: speed-up %+v, want 4", name, got)
		}
		s, wantNs := res.Rounds[0][0], float64(100*len(strings.TrimPrefix(name, "BenchmarkSubject/")))
		if s.Values["ns/op"] != wantNs || s.Values["hits/op"] != 7 || s.Wall <= 0 {
			t.Errorf("%s: sample %+v, want %v ns/op and 7 hits/op", name, s, wantNs)
		}
		if n := strings.Count(output.String(), "ns/op"); n != 4 {
			t.Errorf("%s: 4 processes ran %d benchmarks", name, n)
		}
	}
}

func TestCommandFigureAndStart(t *testing.T) {
	started := 0
	variants := []Variant{self(t, 1, "", "TIMING_COMMAND=print"), self(t, 3, "", "TIMING_COMMAND=print")}
	for i := range variants {
		variants[i].Start = func(cmd *exec.Cmd) error { started++; return cmd.Start() }
		variants[i].Figure = func(line string) (float64, bool) {
			f, err := strconv.ParseFloat(strings.TrimPrefix(line, "took "), 64)
			return f, err == nil
		}
	}
	res, err := Run(t.Context(), variants, twoRounds)
	if err != nil {
		t.Fatal(err)
	}
	if got := res.Speedup(0, 1, 0.05).Value; math.Abs(got-3) > 1e-9 || started != 4 {
		t.Errorf("speed-up %v after %d starts, want 3 after 4", got, started)
	}
}

func TestFailuresNameTheCause(t *testing.T) {
	noFigure := self(t, 1, "", "TIMING_COMMAND=print")
	noFigure.Figure = func(string) (float64, bool) { return 0, false }
	for want, v := range map[string]Variant{
		"the database is gone": self(t, 1, "BenchmarkSubject/fails", "TIMING_SUBJECT=fail"),
		"gave no result":       self(t, 0, "BenchmarkSubject/n="),
		"not in its output":    noFigure,
		"no-such-program":      {Path: "no-such-program"},
	} {
		if _, err := Run(t.Context(), []Variant{v}, twoRounds); !errors.As(err, new(*Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestCancelEndsTheProcess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	v := self(t, 1, "", "TIMING_COMMAND=hang")
	v.Start = func(cmd *exec.Cmd) error { defer cancel(); return cmd.Start() }
	if _, err := Run(ctx, []Variant{v}, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v, want context.Canceled", err)
	}
}

func TestRounds(t *testing.T) {
	variants := []Variant{{Name: "a"}, {Name: "b"}, {Name: "c"}}
	for _, tc := range []struct {
		opts Options
		want string
	}{
		{Options{MaxRounds: 6}, "abcbcacabcbaacbbac"},
		{Options{Budget: 1}, "abcbcacab"},
		{Options{MinRounds: 1, Enough: func(r *Result) bool { return len(r.Rounds) == 2 }}, "abcbca"},
	} {
		var got string
		_, err := run(t.Context(), variants, tc.opts, func(_ context.Context, v Variant, _ Options) (Sample, error) {
			got += v.Name
			time.Sleep(time.Millisecond)
			return Sample{Cost: 1}, nil
		})
		if err != nil || got != tc.want {
			t.Errorf("ran %s, %v; want %s", got, err, tc.want)
		}
	}
}

func TestFalsePositiveRate(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	const trials = 2000
	for _, alpha := range []float64{0.01, 0.05} {
		for _, rounds := range []int{2, 3, 5, 6, 10, 20} {
			wrong := 0
			for range trials {
				var res Result
				for range rounds {
					drift := math.Exp(0.3 * rng.NormFloat64())
					noisy := func() Sample {
						cost := drift * math.Exp(0.08*rng.NormFloat64())
						if rng.IntN(20) == 0 {
							cost *= 2
						}
						return Sample{Cost: cost}
					}
					res.Rounds = append(res.Rounds, []Sample{noisy(), noisy()})
				}
				if e := res.Speedup(0, 1, alpha); e.Low > 1 || e.High < 1 {
					wrong++
				}
			}
			if rate := float64(wrong) / trials; rate > 1.4*alpha || rate < alpha/4 {
				t.Errorf("alpha %v, %d rounds: equal variants differed in %.3f of trials", alpha, rounds, rate)
			}
		}
	}
}

func TestSpoiled(t *testing.T) {
	good, displaced, stolen := []Sample{{Cost: 2}, {Cost: 1}}, []Sample{{Cost: 2}, {Cost: 2, Displaced: 0.4}}, []Sample{{Cost: 2, Stolen: 0.3}, {Cost: 1}}
	res := Result{Rounds: [][]Sample{good, displaced, displaced, displaced, good, good}}
	if why, e := res.Spoiled(), res.Speedup(0, 1, 0.05); why != "" || e.N != 3 || math.Abs(e.Value-2) > 1e-9 {
		t.Errorf("with three clean rounds: %q, %+v", why, e)
	}
	for want, bad := range map[string][]Sample{"other processes took about 40%": displaced, "withheld about 30%": stolen} {
		res := Result{Rounds: [][]Sample{good, bad, bad, bad}}
		if why := res.Spoiled(); !strings.Contains(why, want) || !strings.Contains(why, "3 of 4") {
			t.Errorf("Spoiled = %q, want %q", why, want)
		}
	}
}

func TestOnlyWaitingForOthersDisturbs(t *testing.T) {
	const ms = time.Millisecond
	for _, tc := range []struct {
		name                       string
		ran, waited, machine, lost time.Duration // in one second, on two CPUs
		slices                     int64
		disturbed                  bool
	}{
		{"alone", 2000 * ms, 5 * ms, 2000 * ms, 0, 400, false},
		{"beside idle-priority work", 1000 * ms, 10 * ms, 2000 * ms, 0, 400, false},
		{"waiting for its own threads", 2000 * ms, 6000 * ms, 2000 * ms, 0, 400, false},
		{"confined, on a busy machine", 2000 * ms, 6000 * ms, 9000 * ms, 0, 400, false},
		{"mostly asleep", 20 * ms, 20 * ms, 2000 * ms, 0, 400, false},
		{"against a busy loop", 1300 * ms, 700 * ms, 2000 * ms, 0, 400, true},
		{"waking itself on a contended lock", 900 * ms, 650 * ms, 1500 * ms, 400 * ms, 6000, false},
		{"steal time", 1500 * ms, 0, 1500 * ms, 500 * ms, 400, true},
	} {
		var s Sample
		first := snapshot{at: time.Unix(0, 0)}
		s.suffered(first, snapshot{time.Unix(1, 0), procfs.Usage{Wait: tc.waited, Timeslices: tc.slices}, 2, procfs.Machine{Busy: tc.machine, Steal: tc.lost}}, tc.ran)
		if s.Disturbed() != tc.disturbed {
			t.Errorf("%s: %+v, want disturbed=%v", tc.name, s, tc.disturbed)
		}
	}
}

func TestBusyLeavesOutSetUp(t *testing.T) {
	var h history
	for i, ran := range []time.Duration{0, 1, 2, 3, 5, 7, 9, 9} {
		h = append(h, snapshot{at: time.Unix(int64(i), 0), used: procfs.Usage{Run: ran * time.Second}, cpus: 2})
	}
	s := Sample{Busy: 1.3}
	if h.describeBenchmark(&s, time.Unix(6, 0), 3*time.Second); s.Busy != 2 {
		t.Errorf("Busy = %v, want 2", s.Busy)
	}
}

const messy = "pkg: example.com/a\r\n\r\n" +
	"BenchmarkPlain-2   \t 1000\t 12.5 ns/op\t 3 B/op\r\n" +
	"BenchmarkSplit-2 \tstarting\npkg: not this\ncopied 5 10 files\n    2000\t 13 ns/op\n" +
	"--- BENCH: BenchmarkSplit-2\n    x_test.go:9: BenchmarkSplit ran\n" +
	"BenchmarkFails-2 \t--- FAIL: BenchmarkFails-2\n  5\t 6 apples\n" +
	"BenchmarkGlued \tdots...    3000\t 1.4e+01 ns/op\n" +
	"12:00:01 BenchmarkStamped 4000 15 ns/op"

func TestReadResults(t *testing.T) {
	var got []string
	err := ReadResults(strings.NewReader(strings.Repeat("x", 1<<20)+"\n"+messy), func(r *benchfmt.Result) {
		value, unit := Printed(r.Values[0])
		got = append(got, fmt.Sprintf("%s %s %d %v %s", r.GetConfig("pkg"), r.Name, r.Iters, value, unit))
	})
	want := []string{"example.com/a Plain-2 1000 12.5 ns/op", "example.com/a Split-2 2000 13 ns/op", "example.com/a Glued 3000 14 ns/op", "example.com/a Stamped 4000 15 ns/op"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func FuzzReadResults(f *testing.F) {
	f.Add(messy)
	f.Fuzz(func(t *testing.T, text string) {
		err := ReadResults(strings.NewReader(text), func(r *benchfmt.Result) {
			if len(r.Values) == 0 {
				t.Errorf("%s has no values", r.Name)
			}
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestWatchReadsProc(t *testing.T) {
	if _, err := os.Stat("/proc/self/schedstat"); err != nil {
		t.Skip("no scheduler statistics here")
	}
	if h := watch(os.Getpid())(); len(h) == 0 || h[0].cpus == 0 || h[0].used.Timeslices == 0 {
		t.Errorf("watching this process gave %+v", h)
	}
}

func TestCalibrate(t *testing.T) {
	for name, c := range map[string]struct {
		setUp time.Duration
		costs []float64 // seconds an operation
		want  string
	}{
		"the faster fills the time":        {0, []float64{1. / 512, 1. / 1024}, "41x"},
		"a long set-up":                    {time.Second / 4, []float64{1. / 1000, 1. / 1000}, "500x"},
		"the slower is bounded":            {0, []float64{1. / 128, 1. / 65536}, "128x"},
		"short ones get a time":            {0, []float64{1e-8, 1e-7}, "33ms"},
		"slow ones still run side by side": {0, []float64{1. / 32, 1. / 32}, "16x"},
		"very slow ones":                   {0, []float64{3, 3}, "1x"},
	} {
		variants := []Variant{{Name: "a", Procs: 2}, {Name: "b", Procs: 2}}
		err := calibrate(t.Context(), variants, func(_ context.Context, v Variant, _ Options) (Sample, error) {
			cost := c.costs[v.Name[0]-'a']
			return Sample{Cost: cost, Wall: c.setUp + time.Duration(cost*1e9)}, nil
		})
		if err != nil || variants[0].BenchTime != c.want || variants[1].BenchTime != c.want {
			t.Errorf("%s: got %+v, %v; want %s", name, variants, err, c.want)
		}
	}
}
