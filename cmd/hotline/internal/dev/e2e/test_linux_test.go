package e2e

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
)

func TestEachBenchmarkHasItsOwnAttribution(t *testing.T) {
	var last result
	r := expect(t, "true-sharing  ", func() result {
		last = run(t, "test", "./testdata/shop/cart", "-json", "-bench", "Add|Take", "-benchtime", "5000000x", "./testdata/shop/stock", "-args", "-greeting=hello")
		return last
	})
	var names []string
	for _, run := range r.Runs {
		names = append(names, run.Benchmark)
	}
	if want := []string{"BenchmarkAdd/items-2", "BenchmarkAdd/coupons", "BenchmarkTake"}; !slices.Equal(names, want) {
		t.Fatalf("runs %q, want %q", names, want)
	}
	for _, f := range inProgram(r) {
		if want := []string{"cart.Cart.items", "cart.Cart.coupons", "expvar.Int.i"}[f.Run]; f.Subject != want {
			t.Errorf("%s: %s, want %s", names[f.Run], f.Subject, want)
		}
		if f.Run == 2 {
			contains(t, "the user's call site", fmt.Sprint(f.Parties[0].Caller), "stock.BenchmarkTake", "stock/stock_test.go:")
		}
	}
	if contains(t, "stderr", last.stderr, "hello from the benchmark"); r.Runs[0].Scaling == nil {
		t.Error("the benchmark was not timed")
	}
}

func TestPlainTest(t *testing.T) {
	expect(t, "true-sharing  cart.Cart.items", func() result { return run(t, "test", "-json", "./testdata/shop/cart") })
}

func TestTestExplainsWhatWentWrong(t *testing.T) {
	for _, c := range []struct {
		result
		wants []string
	}{
		{run(t, "test", "-bench", ".", "./testdata/shop/broken"), []string{"broken_test.go:", "undefined: missing"}},
		{run(t, "test", "-bench", "Remove", "./testdata/shop/cart"), []string{`no benchmark matches "Remove"`, "BenchmarkAdd"}},
		{run(t, "test", "-bench", "Add/typo", "./testdata/shop/cart"), []string{`no benchmark matches "Add/typo"`}},
		{run(t, "test", "-run", "Remove", "./testdata/shop/cart"), []string{`no test matches "Remove"`}},
		{run(t, "test", "-race"), []string{"-race cannot be used"}},
	} {
		if contains(t, "stderr", c.stderr, c.wants...); c.status != 2 || c.stdout != "" {
			t.Errorf("status %d, stdout %q", c.status, c.stdout)
		}
	}
}

func TestCrashIsReportedWithWhatWasSeen(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "saved")
	r := run(t, "test", "-json", "-save", saved, "-bench", "Crash", "./testdata/shop/crash")
	report := r.report(t)
	contains(t, "stderr", r.stderr, "panic: out of stock", "the benchmark failed")
	if r.status != 2 || report.Verdict == diagnose.Healthy || report.Runs[0].Failure == "" {
		t.Errorf("status %d, report %+v", r.status, report)
	}
	if r := run(t, "report", "-check", saved); r.status != 2 {
		t.Errorf("checking the recording gave status %d", r.status)
	}
}

func TestBenchmarksThatNeedTwoCPUs(t *testing.T) {
	if runtime.NumCPU() < 2 {
		t.Skip("needs two CPUs")
	}
	r := run(t, "test", "-json", "-cpu", "2", "-benchtime", "10x", "-bench", "OnOneCPU", "./testdata/shop/crash")
	runs := r.report(t).Runs
	if contains(t, "the blind spots", fmt.Sprint(runs[0].BlindSpots), "was not timed"); runs[0].Failure != "" {
		t.Errorf("a skip is a failure: %s", runs[0].Failure)
	}
	contains(t, "the failure", runs[1].Failure, "failed with GOMAXPROCS=1")
	if contains(t, "the blind spots", fmt.Sprint(runs[2].BlindSpots), "had not ended after"); runs[2].Failure != "" {
		t.Errorf("a run that does not end on one CPU is a failure: %s", runs[2].Failure)
	}
	if contains(t, "stderr", r.stderr, "card 4111"); strings.Contains(r.stdout, "card 4111") {
		t.Error("the benchmark's output is in the report")
	}
}

func TestDemo(t *testing.T) {
	r := expect(t, "false-sharing fields pricing.Exchange.settled", func() result { return run(t, "demo", "-json") })
	if found := inProgram(r); len(r.Runs) != 2 || found[len(found)-1].Run != 0 {
		t.Errorf("the cure did not work: %+v", r)
	}
}
