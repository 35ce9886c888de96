package fix

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

// simulate takes rounds as the Timer does, from a machine that drifts, jitters
// and now and then stalls.
func simulate(r *rand.Rand, speedup, jitter float64) Proof {
	result := &timing.Result{Variants: make([]timing.Variant, 2)}
	for n := 0; n < minRounds || n < maxRounds && !result.Settled(); n++ {
		drift := math.Exp(0.2 * r.NormFloat64())
		sample := func(cost float64) timing.Sample {
			if r.IntN(20) == 0 {
				cost *= 2
			}
			return timing.Sample{Cost: cost * drift * math.Exp(jitter*r.NormFloat64())}
		}
		result.Rounds = append(result.Rounds, []timing.Sample{sample(1e-8), sample(1e-8 / speedup)})
	}
	return judge(result)
}

func TestVerdictsUnderNoise(t *testing.T) {
	const trials = 100
	for _, c := range []struct {
		speedup, jitter float64
		least, most     int
	}{
		{1, 0.02, 0, 0}, {1, 0.1, 0, 1}, {1, 0.3, 0, 1}, {1.01, 0.005, 0, 0}, {0.7, 0.1, 0, 0},
		{1.15, 0.03, 95, trials}, {1.5, 0.2, 97, trials},
	} {
		r, verified := rand.New(rand.NewPCG(1, 2)), 0
		for range trials {
			if simulate(r, c.speedup, c.jitter).Verified {
				verified++
			}
		}
		if verified < c.least || verified > c.most {
			t.Errorf("%+v: %d of %d verified", c, verified, trials)
		}
	}
}

var idleChanges = flag.Int("idle-changes", 0, "time this many changes that do nothing (slow)")

// TestIdleChange times a real change that cannot matter: it pads a type that
// the benchmark does not use.
func TestIdleChange(t *testing.T) {
	if *idleChanges == 0 {
		t.Skip("it measures time; pass -idle-changes")
	}
	p := newProject(t, statsSource+`
-- bench_test.go --
package shop

import ("sync/atomic"; "testing")

var kept any = new(meter)

func BenchmarkWork(b *testing.B) {
	var n atomic.Int64
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			n.Add(1)
		}
	})
	_ = kept.(*meter)
}
`, meters)
	verified := 0
	p.run(proverFunc(func(trial Trial) (int, Proof, error) {
		before, err1 := trial.variant(t.Context(), trial.Before, "before")
		after, err2 := trial.variant(t.Context(), trial.After[0], "after")
		if err1 != nil || err2 != nil {
			t.Fatal(err1, err2)
		}
		for range *idleChanges {
			proof, err := trial.confirm(t.Context(), before, after)
			if err != nil {
				t.Fatal(err)
			}
			t.Logf("%.3fx (%.3f to %.3f), %d rounds, verified %v", proof.Speedup, proof.Low, proof.High, proof.Rounds, proof.Verified)
			if proof.Verified {
				verified++
			}
		}
		return 0, Proof{}, nil
	}))
	if verified > max(1, *idleChanges/40) {
		t.Errorf("%d of %d were verified", verified, *idleChanges)
	}
}

func TestJudgeCounts(t *testing.T) {
	for _, c := range []struct {
		finding, before float64
		after           []float64
		best            int
		verified        bool
	}{
		{1, 1, []float64{0.02, 0}, 0, true},
		{1, 1, []float64{0.6, 0}, 1, true},
		{1, 2, []float64{1.9}, 0, false},
		{1, 1, []float64{1.2, 1.1}, 1, false},
		{0.1, 100, []float64{99}, 0, false},
		{0, 0, []float64{0}, 0, false},
	} {
		if best, proof := judgeCounts(c.finding, c.before, c.after); best != c.best || proof.Verified != c.verified || proof.Speedup != 0 {
			t.Errorf("%+v: got %d, %+v", c, best, proof)
		}
	}
}
