package forecast

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	_ "github.com/hotline-go/hotline/internal/testutil/seeded"
)

const (
	ops      = 100_000
	transfer = 50.0
)

// busy returns a run in which every core does operations of so many ticks, each a nanosecond.
func busy(cores int, ticks int64) *evidence.Run {
	return &evidence.Run{CPUs: cores, LineSize: 64, Model: &evidence.Model{
		Cores: cores, Workers: cores, Ops: ops, Work: ops * ticks, Elapsed: ops * ticks / int64(cores),
		Alone: float64(ticks), Native: &evidence.Native{NsPerOp: float64(ticks), Busy: 1},
		Hardware: &evidence.Hardware{
			Tiers: []evidence.Tier{{Ns: transfer}}, Miss: 1, Keep: 0.4, Spin: 700, ThreadWake: 10_000, GoroutineWake: 100_000, WakeCall: 2000, Bandwidth: 100,
		},
	}}
}

func withLines(run *evidence.Run, instances int, m evidence.Misses) *evidence.Run {
	m.Sharers = float64(run.CPUs)
	run.Lines = append(run.Lines, evidence.Line{Spread: &evidence.Spread{Instances: instances, Hottest: 1 / float64(instances), Misses: &m}})
	return run
}

func withLocks(run *evidence.Run, instances int, h evidence.Holds) *evidence.Run {
	h.Hottest, h.Overlap, h.Moves = 1/float64(instances), 1/float64(instances), h.Writes
	run.Model.Locks = append(run.Model.Locks, evidence.ModelLock{Holds: &h})
	return run
}

func TestSpeedups(t *testing.T) {
	collects := busy(64, 100)
	collects.Model.Native.CyclesPerOp, collects.Model.Native.CycleNs = 1e-5, 1e6
	pair := busy(64, 100)
	pair.Model.Workers, pair.Model.Elapsed = 2, ops*100/2
	scatters := busy(64, 100)
	scatters.Model.Scattered.Reads = 2 * ops
	spins := busy(64, 100)
	spins.Model.Work, spins.Model.Elapsed = 16*spins.Model.Work, 16*spins.Model.Elapsed
	for name, test := range map[string]struct {
		run         *evidence.Run
		least, most float64
	}{
		"nothing shared":                   {busy(64, 100), 64, 64},
		"two goroutines":                   {pair, 2, 2},
		"stalls as long as the work":       {scatters, 32, 32},
		"spinning 15 parts of 16":          {spins, 4, 4},
		"a tenth is serial in the GC":      {collects, 7, 9.9},
		"one line serves a core at a time": {withLines(busy(64, 500), 1, evidence.Misses{Atomics: ops}), 9.5, 10},
		"many lines only stall":            {withLines(busy(64, 500), 10_000, evidence.Misses{Atomics: ops}), 58, 64 * 500 / 550.0},
		// Without the time for which a core keeps the line, it would be 0.06.
		"a tight loop keeps its line": {withLines(busy(64, 3), 1, evidence.Misses{Atomics: ops, Again: [evidence.GapBuckets]int64{1: ops}}), 0.3, 0.6},
		"a quarter under a lock":      {withLocks(busy(64, 40_000), 1, evidence.Holds{Writes: ops, WriteTicks: ops * 10_000}), 1, 4},
		"all under a lock":            {withLocks(busy(64, 100), 1, evidence.Holds{Writes: ops, WriteTicks: ops * 90}), 0.2, 1.1},
		"a quarter under many locks":  {withLocks(busy(8, 40_000), 1000, evidence.Holds{Writes: ops, WriteTicks: ops * 10_000}), 7.5, 8},
		"readers do not exclude":      {withLocks(busy(8, 40_000), 1, evidence.Holds{Reads: ops, ReadTicks: ops * 30_000}), 7.9, 8},
		"readers share a count":       {withLocks(busy(64, 1000), 1, evidence.Holds{Reads: ops, ReadTicks: ops * 500}), 9.5, 10.5},
	} {
		if f, _ := Of(test.run); f.Speedup < test.least*0.999 || f.Speedup > test.most*1.001 {
			t.Errorf("%s: %.2fx, want %v to %v", name, f.Speedup, test.least, test.most)
		}
	}
}

func TestACureGainsUpToTheNextLimit(t *testing.T) {
	run := withLines(withLines(busy(64, 500), 1, evidence.Misses{Atomics: ops}), 1, evidence.Misses{Atomics: ops / 2})
	f, _ := Of(run)
	first, second, both := f.Gain(Cure{Lines: map[int]float64{0: 1}}), f.Gain(Cure{Lines: map[int]float64{1: 1}}), f.Gain(Cure{Lines: map[int]float64{0: 1, 1: 1}})
	if math.Abs(first-2) > 0.1 || second > 1.05 || math.Abs(both*f.Speedup-64) > 0.01 {
		t.Errorf("the busier line gains %.2fx, the other %.2fx, and both %.2fx of %.2fx", first, second, both, f.Speedup)
	}
	cured, _ := Of(busy(64, 500))
	if speedup, low, high := Change(f, cured); math.Abs(speedup-both) > 0.01 || low >= speedup || high <= speedup {
		t.Errorf("the change gains %.2fx (%.2f to %.2f), want %.2fx", speedup, low, high, both)
	}
}

func TestObstacles(t *testing.T) {
	for want, change := range map[Obstacle]func(*evidence.Model){
		Untimed:   func(m *evidence.Model) { m.Native = nil },
		FewOps:    func(m *evidence.Model) { m.Ops, m.Elapsed = 2, m.Work/2 },
		Sleeps:    func(m *evidence.Model) { m.Native.Busy = 0.1 },
		Bandwidth: func(m *evidence.Model) { m.Fills = 20 * ops },
	} {
		run := busy(64, 100)
		change(run.Model)
		if f, got := Of(run); f != nil || got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMeanTransfer(t *testing.T) {
	tiers := []evidence.Tier{{Cores: 2, Ns: 10}, {Cores: 4, Ns: 40}, {Ns: 100}}
	for cores, want := range map[int]float64{2: 10, 3: 30, 4: 30, 5: (2*10 + 4*40 + 4*100) / 10.0} {
		if got := meanTransfer(tiers, cores); math.Abs(got-want) > 1e-9 {
			t.Errorf("%d cores: %v ns, want %v", cores, got, want)
		}
	}
}

func TestEveryCPUIsAccountedFor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := func(name string) int64 { return rapid.Int64Range(0, 3*ops).Draw(t, name) }
		run := busy(rapid.IntRange(2, 64).Draw(t, "cores"), rapid.Int64Range(5, 5000).Draw(t, "ticks"))
		run.Model.Native.NsPerOp *= rapid.Float64Range(0.2, 20).Draw(t, "tick")
		run.Model.Elapsed *= rapid.Int64Range(1, 3).Draw(t, "waiting")
		withLines(run, rapid.IntRange(1, 100).Draw(t, "lines"), evidence.Misses{Reads: count("reads"), Atomics: count("atomics"), Stores: count("stores")})
		if rapid.IntRange(0, 40).Draw(t, "locked") == 23 { // Locks are slow to play.
			withLocks(run, 2, evidence.Holds{Writes: count("writes"), WriteTicks: count("held"), Reads: count("readers")})
		}
		f, _ := Of(run)
		sum := f.Work + f.Scattered + f.GC + f.Waiting + f.Unused + f.Lines[0]
		for _, l := range f.Locks {
			sum += l.Busy + l.Idle
		}
		if cpus := float64(run.CPUs); !(math.Abs(sum-cpus) < 1e-6 && 0 < f.Low && f.Low <= f.Speedup && f.Speedup <= f.High && f.High <= cpus+1e-6) {
			t.Fatalf("%v of %v CPUs: %+v", sum, cpus, f)
		}
	})
}
