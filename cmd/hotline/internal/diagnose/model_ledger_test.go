package diagnose

import (
	"math"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// modelled returns a run on 16 cores in which an operation of 100 ticks takes ns on one CPU, and
// each of some locks is taken in one operation of so many.
func modelled(ns float64, every ...int64) *evidence.Run {
	const cores, ops = 16, 100_000
	run := &evidence.Run{Benchmark: "BenchmarkGet", CPUs: cores, LineSize: 64, Model: &evidence.Model{
		Cores: cores, Workers: cores, Ops: ops, Work: 100 * ops, Overlap: 100 * ops, Elapsed: 100 * ops / cores,
		Alone: 100, Native: &evidence.Native{NsPerOp: ns, Busy: 1},
		Hardware: &evidence.Hardware{Tiers: []evidence.Tier{{Ns: 50}}, Miss: 1, Keep: 0.4, Spin: 700, ThreadWake: 1e4, GoroutineWake: 1e5, WakeCall: 2e3, Bandwidth: 100},
	}}
	for i, n := range every {
		name := string(rune('a' + i))
		stack := run.Intern([]evidence.Frame{{Function: "sync.(*RWMutex).RLock"}, {Function: "example.com/cache.Get", File: "cache.go", Line: i + 1}})
		run.Model.Locks = append(run.Model.Locks, evidence.ModelLock{
			Path:   evidence.Path{{Kind: evidence.Variable, Package: "example.com/cache", Name: name}},
			Spread: evidence.Spread{Instances: 1, Hottest: 1, Cores: cores}, Own: evidence.Traffic{Transfers: 2 * ops / n},
			Holds: &evidence.Holds{Reads: ops / n, Hottest: 1, Overlap: 1}, Uses: []evidence.LockUse{{Stack: stack, Count: ops / n}},
		})
	}
	return run
}

func diagnoseModelled(run *evidence.Run) *Report {
	return Diagnose(&evidence.Recording{Engine: evidence.EngineModel, Runs: []*evidence.Run{run}})
}

func TestTheModelRanksByPredictedGain(t *testing.T) {
	r := diagnoseModelled(modelled(100, 4, 1))
	var cpus float64
	for _, row := range r.Runs[0].Ledger.Rows {
		cpus += row.CPUs
	}
	if m := r.Runs[0].Model; r.Verdict != Limited || math.Abs(m.Speedup-2) > 0.2 || !r.Runs[0].Ledger.Modelled || math.Abs(cpus-16) > 0.01 {
		t.Fatalf("%s, with %+v and %+v", r.Verdict, m, r.Runs[0].Ledger)
	}
	if f := r.Findings[0]; f.Subject != "cache.b" || f.Gain < 3 || f.Gain > 5 {
		t.Errorf("first comes %s, with %vx to gain", f.Subject, f.Gain)
	}
}

func TestTheModelsVerdictFollowsThePredictedLoss(t *testing.T) {
	sleeps, few, scatters, old := modelled(100), modelled(100), modelled(100), modelled(100, 10)
	sleeps.Model.Native.Busy = 0.1
	few.Model.Ops, few.Model.Elapsed = 2, few.Model.Work/2
	scatters.Model.Scattered.Reads = 300_000
	old.Model.Hardware, old.Model.Native = nil, nil
	for name, test := range map[string]struct {
		run           *evidence.Run
		verdict       Verdict
		doubt         Doubt
		opportunities int
		counted       bool
	}{
		"a lock beside little work":     {modelled(30, 10), Limited, "", 0, true},
		"the same counts beside more":   {modelled(400, 10), Healthy, "", 1, true},
		"the same counts, with no time": {old, Limited, "", 0, true},
		"asleep":                        {sleeps, Inconclusive, NotModelled, 0, true},
		"two operations":                {few, Inconclusive, FewOperations, 0, false},
		"a loss with no place":          {scatters, Inconclusive, NoOnePlace, 0, true},
	} {
		r := diagnoseModelled(test.run)
		if run := r.Runs[0]; run.Verdict != test.verdict || run.Doubt != test.doubt || len(r.Opportunities) != test.opportunities || run.Counted() != test.counted {
			t.Errorf("%s: %s %q, %d opportunities, %+v", name, run.Verdict, run.Doubt, len(r.Opportunities), run.Model)
		}
	}
}
