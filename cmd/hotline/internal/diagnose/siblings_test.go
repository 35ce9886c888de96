package diagnose_test

import (
	"slices"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
)

func TestAHyperThreadIsNotACore(t *testing.T) {
	for _, c := range []struct {
		name           string
		cores          int
		speedup, ideal float64
		lock           float64
		want           []diagnose.Cause
	}{
		{"siblings add a little", 32, 40, 32, 0, nil},
		{"siblings add nothing", 32, 32, 32, 0, nil},
		{"slower than its cores alone", 32, 12, 32, 0, []diagnose.Cause{diagnose.Memory}},
		{"real cores", 0, 40, 64, 0, []diagnose.Cause{diagnose.Memory}},
		{"a lock beside siblings", 32, 30, 32, 20, []diagnose.Cause{diagnose.Lock}},
	} {
		s := reporttest.Benchmark(64)
		if s.Cores = c.cores; c.lock > 0 {
			s.Lose(diagnose.Lock, 1, c.lock)
		}
		s.Useful("main.hash"+worker, c.speedup)
		s.Busy("main.hash"+worker, 64-s.Taken)
		r := diagnosed(t, s.Recording())
		var got []diagnose.Cause
		for _, f := range r.Findings {
			got = append(got, f.Cause)
		}
		if !slices.Equal(got, c.want) || r.Runs[0].Scaling.Ideal != c.ideal || c.want == nil && r.Verdict != diagnose.Healthy {
			t.Errorf("%s: an ideal of %v, want %v and %v: %s", c.name, r.Runs[0].Scaling.Ideal, c.ideal, c.want, outline(r))
		}
	}
}
