package model

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

func testdata() *target.Flags {
	return &target.Flags{Dir: "testdata", Benchtime: "60ms", Env: []string{"GOWORK=off"}}
}

func diagnosed(t *testing.T, f *target.Flags, o Options, packages ...string) *diagnose.Report {
	t.Helper()
	var output bytes.Buffer
	o.Stdout, o.Stderr = &output, &output
	rec, err := Test(t.Context(), f, packages, o)
	if err != nil {
		t.Fatal(err)
	}
	// Diagnosing what was saved also checks the recording.
	var saved bytes.Buffer
	if err := rec.Encode(&saved); err != nil {
		t.Fatal(err)
	}
	if rec, err = evidence.Decode(&saved); err != nil {
		t.Fatal(err)
	}
	for _, run := range rec.Runs {
		if run.Failure != "" {
			t.Fatalf("%s: %s\n%s", run.Package, run.Failure, &output)
		}
		if m := run.Model; m.Ops > 0 {
			if m.Native == nil || m.Native.NsPerOp <= 0 || m.Alone <= 0 {
				t.Fatalf("%s was not calibrated: %+v, %v ticks", run.Benchmark, m.Native, m.Alone)
			}
			m.Native = &evidence.Native{NsPerOp: m.Alone / 2, Busy: 1} // No verdict here may depend on this machine's speed.
		}
	}
	return report.Of(rec)
}

func benchmarks(t *testing.T, pattern string, o Options, packages ...string) *diagnose.Report {
	t.Helper()
	f := testdata()
	f.Bench = pattern
	return diagnosed(t, f, o, packages...)
}

// summaries gives each benchmark's findings and predictions, or else its verdict.
func summaries(r *diagnose.Report) map[string]string {
	all := map[string]string{}
	describe := func(f *diagnose.Finding) string {
		return cmp.Or(string(f.Kind), string(f.Cause)) + " " + f.Subject
	}
	for i, run := range r.Runs {
		var parts []string
		if run.Verdict != diagnose.Limited {
			parts = append(parts, string(run.Verdict))
		}
		for _, f := range r.Findings {
			if f.Run == i {
				parts = append(parts, describe(&f))
			}
		}
		for _, p := range r.Predictions {
			if p.Run == i {
				parts = append(parts, map[bool]string{true: "with", false: "if"}[p.Shift == 0]+" "+describe(&p.Finding))
			}
		}
		all[strings.TrimPrefix(run.Benchmark, "Benchmark")] = strings.Join(parts, "; ")
	}
	return all
}

// expect checks summaries. A wanted one that ends in * is a prefix.
func expect(t *testing.T, r *diagnose.Report, want map[string]string) {
	t.Helper()
	got := summaries(r)
	for name, want := range want {
		// In so short a run, starting 64 cores can be a third of the predicted time.
		if slices.ContainsFunc(r.Runs, func(run diagnose.Run) bool {
			return run.Benchmark == "Benchmark"+name && run.Doubt == diagnose.NoOnePlace
		}) {
			want = strings.Replace(want, "healthy", "inconclusive", 1)
		}
		prefix, isPrefix := strings.CutSuffix(want, "*")
		if got[name] != want && (!isPrefix || !strings.HasPrefix(got[name], prefix)) {
			t.Errorf("%s: got %q, want %q", name, got[name], want)
		}
	}
	if len(got) != len(want) {
		t.Errorf("got %d runs, want %d", len(got), len(want))
	}
}

func TestFindsAndNamesContention(t *testing.T) {
	expect(t, benchmarks(t, ".", Options{}, "./sharing"), map[string]string{
		"Fields":           "fields sharing.exchange.settled",
		"Elements":         "elements sharing.tally.counts[i]",
		"Bytes":            "elements sharing.BenchmarkBytes.flags[i]",
		"Objects":          "objects sharing.gauge.value",
		"BesideOwnObjects": "fields sharing.pair.*",
		"Globals":          "globals sharing.g*",
		"FortyAndFortyOne": "elements sharing.BenchmarkFortyAndFortyOne.slots[i]",
		"Counter":          "true-sharing sharing.BenchmarkCounter.served",
		"RacyGlobal":       "true-sharing sharing.stats.last",
		"Crowd":            "true-sharing sharing.exchange.settled",
		"Reflected":        "true-sharing sharing.exchange.settled",
		"Mutex":            "lock sharing.ledger.mu",
		"ReadLock":         "lock sharing.config.RWMutex",
		"Channel":          "lock sharing.server.slots",
		"BesideAFlag":      "lock sharing.BenchmarkBesideAFlag.mu",
		"InASyncMap":       "lock sharing.BenchmarkInASyncMap.(sync.Map)*",
		"Sizes/shared":     "true-sharing sharing.exchange.settled",
		"Sizes/untimed":    "healthy",
	})
}

func TestRaisesNoFalseAlarm(t *testing.T) {
	want := map[string]string{
		"PaddedTo64":     "healthy; with elements quiet.BenchmarkPaddedTo64.shards[i]",
		"LuckyAlignment": "healthy; if fields quiet.lucky.*",
	}
	// These do not scale, but no line or lock is to blame.
	for name := range strings.FieldsSeq("Serial HandOff HandOffRecycled PingPong") {
		want[name] = "inconclusive"
	}
	for name := range strings.FieldsSeq("Pool Phases ReuseAfterGC OwnObjects ReadOnly RareWrites Coroutines WarmUp") {
		want[name] = "healthy"
	}
	expect(t, benchmarks(t, ".", Options{}, "./quiet"), want)
}

func TestALongRunOfAPoolIsHealthy(t *testing.T) {
	f := testdata()
	f.Bench, f.Benchtime = "Pool$", "1s"
	if r := diagnosed(t, f, Options{}, "./quiet"); r.Verdict != diagnose.Healthy {
		t.Errorf("%s: %s", r.Verdict, r.Reason)
	}
}

// These types start as one shared word, and must spread at the model's speed too.
func TestFindsNothingInTheAdvisedTypes(t *testing.T) {
	f := testdata()
	f.Dir, f.Bench = "../../../../../percpu", "Contended"
	expect(t, diagnosed(t, f, Options{}, "."), map[string]string{"Contended": "healthy"})
}

func TestOtherMachines(t *testing.T) {
	r := benchmarks(t, "PaddedTo64|ReadOnly", Options{Cores: 256, LineSize: 128, Nodes: 2}, "./quiet")
	expect(t, r, map[string]string{"PaddedTo64": "elements quiet.BenchmarkPaddedTo64.shards[i]", "ReadOnly": "healthy"})
	if f := r.Findings[0]; f.Model.Nodes.CrossNode == 0 || !strings.Contains(f.Advice, "-cores 256 -line 128") || r.Runs[0].CPUs != 256 {
		t.Errorf("%d cores, nodes %+v, advice %q", r.Runs[0].CPUs, f.Model.Nodes, f.Advice)
	}
	expect(t, benchmarks(t, "FortyAndFortyOne", Options{Cores: 2}, "./sharing"), map[string]string{"FortyAndFortyOne": "healthy"})
}

func TestCountsHardlyDependOnTheSeed(t *testing.T) {
	counts := map[string]float64{}
	for seed := range uint64(2) {
		r := benchmarks(t, "Counter|ReadLock|Fields", Options{Seed: seed}, "./sharing")
		for _, f := range r.Findings {
			if first := counts[f.Subject]; seed > 0 && math.Abs(f.TransfersPerOp-first) > 0.05*first {
				t.Errorf("%s: %v transfers an operation, then %v", f.Subject, first, f.TransfersPerOp)
			}
			counts[f.Subject] = f.TransfersPerOp
		}
	}
	// Among 64 cores, nearly every add finds the line elsewhere.
	if n := counts["sharing.BenchmarkCounter.served"]; n < 0.9 || n > 1 {
		t.Errorf("a shared counter takes %v transfers an add", n)
	}
}

func TestWaitingDoesNotHang(t *testing.T) {
	var out bytes.Buffer
	rec, err := Run(t.Context(), testdata(), []string{"./awkward", "wait"}, Options{Cores: 201, Stdout: &out})
	if err != nil {
		t.Fatal(err)
	}
	if got := out.String(); !strings.HasPrefix(got, "cpus 201 child ") || strings.Contains(got, "child 201") || !strings.HasSuffix(got, "<nil>\n") || rec.Runs[0].Failure != "" {
		t.Errorf("output %q, failure %q", got, rec.Runs[0].Failure)
	}
}

func TestACrashLeavesAReport(t *testing.T) {
	rec, err := Run(t.Context(), testdata(), []string{"./awkward", "panic"}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := summaries(diagnose.Diagnose(rec))[""]; got != "true-sharing main.hits" || !strings.Contains(rec.Runs[0].Failure, "exit status 2") {
		t.Errorf("got %q, failure %q", got, rec.Runs[0].Failure)
	}
}

func TestAFailureIsItsOwnBenchmarks(t *testing.T) {
	f := testdata()
	f.Bench, f.Benchtime = ".", "1x"
	rec, err := Test(t.Context(), f, []string{"./failing"}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(rec.Runs) != 2 {
		t.Fatalf("%d runs, want 2", len(rec.Runs))
	}
	for _, run := range rec.Runs {
		if (run.Failure != "") != (run.Benchmark == "BenchmarkFails") {
			t.Errorf("%s has the failure %q", run.Benchmark, run.Failure)
		}
	}
}

func TestAnInterruptedServerLeavesAReport(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent an interrupt")
	}
	r, w := io.Pipe()
	defer w.Close()
	go func() {
		if line, _ := bufio.NewReader(r).ReadString('\n'); line == "ready\n" {
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Signal(syscall.SIGTERM) // If it fails, so does the test.
		}
	}()
	rec, err := Run(t.Context(), testdata(), []string{"./awkward", "serve"}, Options{Stdout: w})
	if err != nil {
		t.Fatal(err)
	}
	if got := summaries(diagnose.Diagnose(rec))[""]; got != "true-sharing main.hits" || rec.Runs[0].Failure != "" {
		t.Errorf("got %q, failure %q", got, rec.Runs[0].Failure)
	}
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(*target.Flags, *Options){
		"-cores must be from 2 to 256": func(_ *target.Flags, o *Options) { o.Cores = 257 },
		"-line must be":                func(_ *target.Flags, o *Options) { o.LineSize = 96 },
		"-nodes must be":               func(_ *target.Flags, o *Options) { o.Cores, o.Nodes = 4, 8 },
		"with -cores":                  func(f *target.Flags, _ *Options) { f.CPU = "1,2" },
		"takes only one":               func(f *target.Flags, _ *Options) { f.Build = []string{"-toolexec=time"} },
		"-toolexec=time cannot":        func(f *target.Flags, _ *Options) { f.Env = append(f.Env, "GOFLAGS=-toolexec=time") },
		"the race tag":                 func(f *target.Flags, _ *Options) { f.Build = []string{"-tags=a,race"} },
		"a program that it can run":    func(f *target.Flags, _ *Options) { f.Build = []string{"-buildmode=plugin"} },
		"does not support linux/386":   func(f *target.Flags, _ *Options) { f.Env = append(f.Env, "GOOS=linux", "GOARCH=386") },
		"no benchmark matches":         func(f *target.Flags, _ *Options) { f.Bench = "Missing" },
		"no test matches":              func(f *target.Flags, _ *Options) { f.Run = "Missing" },
	} {
		f, o := testdata(), Options{}
		change(f, &o)
		if _, err := Test(t.Context(), f, []string{"./sharing"}, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
