package scale

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// modelledReport has a benchmark that was measured to gain so much from a second CPU. In the
// model it takes 500 ns, and keeps one line busy for 50.
func modelledReport(measured Interval) *Report {
	const ops = 100_000
	var runs []*evidence.Run
	for _, n := range ModelSizes(64) {
		runs = append(runs, &evidence.Run{
			Benchmark: "BenchmarkGet", CPUs: n, LineSize: 64,
			Lines: []evidence.Line{{Spread: &evidence.Spread{Instances: 1, Hottest: 1, Misses: &evidence.Misses{Atomics: ops, Sharers: float64(n)}}}},
			Model: &evidence.Model{
				Cores: n, Workers: n, Ops: ops, Work: 500 * ops, Elapsed: 500 * ops / int64(n), Alone: 500, Native: &evidence.Native{NsPerOp: 500, Busy: 1},
				Hardware: &evidence.Hardware{Name: "x86", Tiers: []evidence.Tier{{Ns: 50}}, Miss: 1, Keep: 0.4, Bandwidth: 100},
			},
		})
	}
	r := &Report{Sweep: paramProcs, Series: []*Series{{Benchmark: "BenchmarkGet", Verdict: Measured, Points: []*Point{
		{GOMAXPROCS: 1, Speedup: Interval{1, 1, 1}, rows: []row{{}}}, {GOMAXPROCS: 2, Speedup: measured, rows: []row{{}}},
	}}}}
	r.AddModel(runs)
	return r
}

func TestModelledCurve(t *testing.T) {
	if sizes := ModelSizes(64); !slices.Equal(sizes, []int{2, 4, 8, 16, 32, 48, 64}) {
		t.Errorf("sizes %v", sizes)
	}
	agrees, differs := modelledReport(Interval{1.8, 1.7, 1.9}), modelledReport(Interval{0.9, 0.85, 0.95})
	c, d := agrees.Series[0].Modelled, differs.Series[0].Modelled
	if c.Knee != 16 || c.Best != 32 || c.DisagreesAt != 0 {
		t.Errorf("got %+v", c)
	}
	if p, q := c.Points[7].Speedup, d.Points[7].Speedup; d.DisagreesAt != 2 || q.Low > 0.51*p.Low || q.High != p.High || q.Value != p.Value {
		t.Errorf("a disagreement of %v turns %+v into %+v", d.Disagreement, p, q)
	}
	var text, page bytes.Buffer
	if differs.WriteText(&text) != nil || differs.WriteHTML(&page) != nil {
		t.Fatal("writing failed")
	}
	for _, want := range []string{"the knee is at 16 cores", "On 2 CPUs this machine measures 0.50 times", "hotline test -engine model"} {
		if !strings.Contains(text.String(), want) || !strings.Contains(page.String(), want) {
			t.Errorf("no %q in the page, or in:\n%s", want, &text)
		}
	}
}
