package curve

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
)

func synthetic(rng *rand.Rand, truth shape, noise float64, repeats int, ns ...float64) []Point {
	var points []Point
	for _, n := range ns {
		p := Point{N: n}
		for range repeats {
			p.Rates = append(p.Rates, 1e6*truth.speedup(n)*(1+noise*rng.NormFloat64()))
		}
		points = append(points, p)
	}
	return points
}

func mustFit(t testing.TB, law Law, points []Point) *Fit {
	t.Helper()
	fit, err := New(law, points, 0.05)
	if err != nil {
		t.Fatal(err)
	}
	return fit
}

func TestExactCurves(t *testing.T) {
	inf := math.Inf(1)
	for _, tc := range []struct {
		law           Law
		truth         shape
		peak, ceiling float64
	}{
		{USL, shape{sigma: 0.04, kappa: 0.0024}, 20, 7.485},
		{USL, shape{sigma: 0.1}, inf, 10},
		{USL, shape{}, inf, inf},
		{USL, shape{sigma: 0.5, kappa: 0.9}, 1, 1},
		{Amdahl, shape{sigma: 0.25}, inf, 4},
		{Amdahl, shape{sigma: 9}, 1, 1},
	} {
		fit := mustFit(t, tc.law, synthetic(rand.New(rand.NewPCG(1, 1)), tc.truth, 0, 1, 1, 2, 4, 8, 16))
		got := []float64{fit.Sigma().Value, fit.Kappa().Value, fit.Peak().Value, fit.Ceiling().Value, fit.Rate(64).Value}
		want := []float64{tc.truth.sigma, tc.truth.kappa, tc.peak, tc.ceiling, 1e6 * tc.truth.speedup(64)}
		for i := range got {
			if got[i] != want[i] && !(math.Abs(got[i]/want[i]-1) < 1e-3) || fit.Poor {
				t.Errorf("%v: σ, κ, peak, ceiling, rate = %v, want %v (poor: %v)", tc.law, got, want, fit.Poor)
				break
			}
		}
	}
}

func TestTooFewPoints(t *testing.T) {
	points := synthetic(rand.New(rand.NewPCG(1, 1)), shape{sigma: 0.1}, 0.01, 50, 1, 2, 4)
	if _, err := New(USL, points, 0.05); err == nil {
		t.Error("three parameters were fitted to three points")
	}
	if _, err := New(Amdahl, points[:2], 0.05); err == nil {
		t.Error("two parameters were fitted to two points")
	}
}

func TestACliffIsAPoorFit(t *testing.T) {
	points := synthetic(rand.New(rand.NewPCG(1, 1)), shape{}, 0.02, 5, 1, 2, 4, 8, 16, 32)
	for _, p := range points[4:] {
		for i := range p.Rates {
			p.Rates[i] *= 3 / p.N
		}
	}
	if fit := mustFit(t, USL, points); !fit.Poor {
		t.Errorf("deviation %v is not called poor", fit.Deviation)
	}
}

var designs = []struct {
	repeats int
	ns      []float64
}{
	{1, []float64{1, 2, 4, 8}},
	{6, []float64{1, 2, 4, 8}},
	{1, []float64{1, 2, 4, 8, 16, 32, 64}},
	{6, []float64{1, 2, 4, 8, 16, 32, 64}},
	{3, []float64{4, 8, 16, 24, 32}},
}

// coverage fits random curves with 5% noise. It returns how often the intervals
// held the true peak and the true rate at twice the last point, and the median
// error of the peak.
func coverage(t testing.TB, trials, repeats int, ns []float64) (peak, rate, peakError float64) {
	rng := rand.New(rand.NewPCG(7, uint64(repeats)))
	var errs []float64
	for range trials {
		truth := shape{sigma: 0.3 * rng.Float64() * rng.Float64()}
		at := 3 * math.Pow(40, rng.Float64())
		truth.kappa = (1 - truth.sigma) / (at * at)
		fit := mustFit(t, USL, synthetic(rng, truth, 0.05, repeats, ns...))
		if r := fit.Peak(); r.Low <= at && at <= r.High {
			peak++
		}
		n := 2 * ns[len(ns)-1]
		if r, want := fit.Rate(n), 1e6*truth.speedup(n); r.Low <= want && want <= r.High {
			rate++
		}
		errs = append(errs, math.Abs(fit.Peak().Value/at-1))
	}
	return peak / float64(trials), rate / float64(trials), stats.Median(errs)
}

func TestIntervalsHoldTheTruth(t *testing.T) {
	for _, d := range designs {
		peak, rate, _ := coverage(t, 100, d.repeats, d.ns)
		if peak < 0.9 || rate < 0.9 {
			t.Errorf("%d × %v: the intervals held the peak in %.2f of fits and the rate in %.2f", d.repeats, d.ns, peak, rate)
		}
	}
}

// An interval from 1 to infinity would hold the truth too.
func TestIntervalsAreNarrow(t *testing.T) {
	points := synthetic(rand.New(rand.NewPCG(1, 1)), shape{sigma: 0.04, kappa: 0.0024}, 0.05, 6, 1, 2, 4, 8, 16, 32, 64)
	if r := mustFit(t, USL, points).Peak(); r.Low < 18 || r.High > 22 {
		t.Errorf("a peak at 20 was placed at %+v", r)
	}
}

func BenchmarkCoverage(b *testing.B) {
	for _, d := range designs {
		b.Run(fmt.Sprintf("cpus=%v-%v/runs=%d", d.ns[0], d.ns[len(d.ns)-1], d.repeats), func(b *testing.B) {
			peak, rate, peakError := coverage(b, b.N, d.repeats, d.ns)
			b.ReportMetric(100*peak, "%peak-held")
			b.ReportMetric(100*rate, "%rate-held")
			b.ReportMetric(100*peakError, "%peak-error")
		})
	}
}
