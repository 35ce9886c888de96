package scale

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

func TestMain(m *testing.M) {
	if os.Getenv("SCALE_COMMAND") != "" {
		fmt.Printf("indexed %d files/s\n", 1000*runtime.GOMAXPROCS(0))
		return
	}
	m.Run()
}

// sweepSubject returns the analysis of a sweep as it is after saving and reading
// it, so that both paths are tested.
func sweepSubject(t *testing.T, s Sweep, bench string, toolchains ...string) (*Report, error) {
	t.Helper()
	s.Rounds, s.BenchTime = 2, "1x"
	results, err := s.Benchmarks(t.Context(), &target.Flags{Bench: bench}, []string{"./testdata/subject"}, toolchains)
	if results.Empty() {
		return nil, err
	}
	// The times are made up, so a busy machine cannot spoil them.
	for i := range results.rows {
		results.rows[i].spoiled = ""
	}
	live := must(Analyze(results, nil))(t)
	saved := must(analyzeText(written(t, results.Write), ""))(t)
	if a, b := written(t, live.WriteJSON), written(t, saved.WriteJSON); a != b {
		t.Errorf("saving changed the report from\n%s\nto\n%s", a, b)
	}
	return saved, err
}

func TestSweepCarriesOnAfterAFailure(t *testing.T) {
	t.Parallel()
	report, err := sweepSubject(t, Sweep{CPUs: []int{1, 5}}, "Broken|Contended")
	if err == nil || !strings.Contains(err.Error(), "the database is gone") {
		t.Errorf("error %v, want the benchmark's own message", err)
	}
	if s := report.Series[0]; s.Best != "1" || math.Abs(s.Points[1].Speedup.Value-0.2) > 1e-9 {
		t.Errorf("got:\n%s", written(t, report.WriteText))
	}
}

func TestSweepGOGC(t *testing.T) {
	t.Parallel()
	report := must(sweepSubject(t, Sweep{GOGC: []string{"off", "100", "400"}}, "Garbage"))(t)
	s := report.Series[0]
	busy, off := s.Points[0].Runtime, s.Points[2].Runtime
	if s.Best != "400" || busy.GCCycles == 0 || busy.PauseP99 == 0 || busy.PeakHeap < 1<<20 || off.GCCycles != 0 || off.DelayP99 == 0 {
		t.Errorf("got:\n%s", written(t, report.WriteText))
	}
}

func TestSweepParameterWithTwoToolchains(t *testing.T) {
	t.Parallel()
	goroot := must(target.Builder{}.GoEnv(t.Context(), "GOROOT"))(t)
	report := must(sweepSubject(t, Sweep{Param: "workers"}, "Pool", goroot, goroot))(t)
	a, b := report.Series[0], report.Series[1]
	if a.Best != "4" || a.Points[2].Setting != "16" || b.Baseline != a.Source || a.Source == b.Source || b.Points[0].Relative.Value != 1 {
		t.Errorf("got:\n%s", written(t, report.WriteText))
	}
}

func TestSweepCommand(t *testing.T) {
	t.Setenv("SCALE_COMMAND", "1")
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	s := Sweep{CPUs: []int{1, 3}, Rounds: 2}
	results := must(s.Command(t.Context(), "", []string{must(os.Executable())(t)}, must(RateFigure(`(\d+) files/s`))(t)))(t)
	if rate := must(Analyze(results, nil))(t).Series[0].Points[1].Rate.Value; math.Abs(rate-3000) > 1e-6 {
		t.Errorf("3 CPUs gave %v a second, want 3000", rate)
	}
}

func TestSweepRefusals(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		sweep      Sweep
		toolchains []string
		want       string
	}{
		{Sweep{CPUs: []int{1, 2}}, nil, "no benchmark matches"},
		{Sweep{CPUs: []int{2}}, nil, "two values of -cpu"},
		{Sweep{Param: "n", GOGC: []string{"1", "2"}}, nil, "not both"},
		{Sweep{Param: "n"}, []string{"newest"}, "toolchain newest: want a version"},
	} {
		if _, err := sweepSubject(t, tc.sweep, "Missing", tc.toolchains...); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%+v: error %v, want %q", tc.sweep, err, tc.want)
		}
	}
}
