package diagnose_test

import (
	"slices"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// Of two equal shares, the one on a CPU at two thirds of the other's speed ends later.
func TestCPUsOfUnequalSpeedAreNoImbalance(t *testing.T) {
	for together, want := range map[float64]diagnose.Verdict{2.0 / 3: diagnose.Healthy, 1.0 / 3: diagnose.Limited} {
		s := reporttest.Benchmark(2)
		s.During(0, together)
		s.Useful("main.work"+worker, 2)
		s.During(together, 1)
		s.Useful("main.work"+worker, 1)
		rec := s.Recording()
		if r := diagnosed(t, rec); r.Verdict != want || !near(r.Runs[0].Ledger.Of(diagnose.Imbalance), 1-together, 0.05) {
			t.Errorf("side by side for %.2f of the time, want %s: %s", together, want, outline(r))
		}
		s.Scaling.Speedup, s.Scaling.Low, s.Scaling.High = 1.94, 1.9, 1.98
		if r := diagnosed(t, rec); r.Verdict != diagnose.Healthy {
			t.Errorf("when only the sampled run was uneven: %s", outline(r))
		}
	}
}

func TestAWideIntervalDoesNotMakeAPoorSpeedupHealthy(t *testing.T) {
	s := reporttest.Benchmark(8)
	rec := s.Work()
	if r := diagnosed(t, rec); r.Verdict != diagnose.Healthy || diagnose.Unsure(s.Run) {
		t.Fatal(outline(r))
	}
	s.Scaling.Speedup, s.Scaling.Low, s.Scaling.High = 5.5, 4.2, 7.5
	if r := diagnosed(t, rec); r.Verdict != diagnose.Inconclusive || !diagnose.Unsure(s.Run) {
		t.Error(outline(r))
	}
	s.Baseline = nil
	if r := diagnosed(t, rec); r.Verdict != diagnose.Inconclusive {
		t.Errorf("without samples on one CPU: %s", outline(r))
	}
}

func TestOnlyWhatTheMachineCanCauseIsMeasuredAgain(t *testing.T) {
	for account, want := range map[diagnose.Cause]bool{diagnose.Memory: true, diagnose.Unexplained: true, diagnose.Lock: false, diagnose.GC: false} {
		s := reporttest.Benchmark(8)
		s.Lose(account, 0, 3.2)
		if s.Work(); diagnose.Unsure(s.Run) != want {
			t.Errorf("%s: want %v", account, want)
		}
	}
}

func TestLooksShowParallelWorkThatSamplesCannotPlace(t *testing.T) {
	s := reporttest.Benchmark(8)
	rec := s.Work()
	s.Profile.Parallel = 0
	if r := diagnosed(t, rec); r.Verdict != diagnose.Healthy {
		t.Error(outline(r))
	}
	s.Census.Moments = []evidence.Moment{}
	if r := diagnosed(t, rec); r.Runs[0].Doubt != diagnose.NothingParallel {
		t.Error(outline(r))
	}
}

func TestOneCoreRulesOutNoSharing(t *testing.T) {
	s := reporttest.Benchmark(2)
	s.Cores = 1
	if run := diagnosed(t, s.Work()).Runs[0]; slices.Contains(run.RuledOut, diagnose.FalseSharing) || !slices.Contains(run.RuledOut, diagnose.Lock) {
		t.Errorf("ruled out %v", run.RuledOut)
	}
}

func TestACrowdAtOneOfFewLooksIsNoFinding(t *testing.T) {
	const looks = 15
	s := reporttest.Service(2)
	s.Useful("main.work"+worker, 1)
	s.During(0, 1.0/looks)
	w := s.Goroutines(12, evidence.ReasonMutex, "", reporttest.InMutex+"main.(*Store).get"+worker)
	s.Locks = []evidence.Lock{{Path: reporttest.Field("Store", "mu", "sync.Mutex"), Blocked: []evidence.Sample{w.Sample}}}
	rec := s.Recording()
	all := s.Census.Moments
	s.Census.Moments = append(all[:1:1], all[len(all)-looks+1:]...)
	if r := diagnosed(t, rec); r.Verdict != diagnose.Inconclusive {
		t.Error(outline(r))
	}
}

func TestShortGoroutinesOfAWaitGroupShowThatThereIsRoom(t *testing.T) {
	s := reporttest.Service(4)
	s.During(0, 0.1)
	s.Goroutines(8, evidence.ReasonRunnable, "", "sync.(*WaitGroup).Go.func1")
	s.Useful("main.score main.search.func1 sync.(*WaitGroup).Go.func1 goexit", 1)
	s.During(0.1, 1)
	sorting := s.Useful("main.rank main.search main.main goexit", 1)
	s.Census.Busiest = []evidence.Sample{sorting}
	if r := diagnosed(t, s.Recording()); first(r.Findings) != "serial main.search" {
		t.Error(outline(r))
	}
}

func TestTimeWithoutAnySampleIsUnexplained(t *testing.T) {
	s := reporttest.Service(2)
	rec := s.Work()
	s.Profile.Samples, s.Profile.Kernel = nil, false
	if r := diagnosed(t, rec); !near(r.Runs[0].Ledger.Of(diagnose.Unexplained), 2, 0.01) || r.Verdict != diagnose.Inconclusive {
		t.Error(outline(r))
	}
}

// That is so where the process's memory cannot be read.
func TestIdleCPUsAreNotHealthyWithoutLooks(t *testing.T) {
	for idle, want := range map[float64]diagnose.Verdict{0: diagnose.Healthy, 6: diagnose.Inconclusive} {
		s := reporttest.Service(8)
		s.Useful("main.work"+worker, 8-idle)
		rec := s.Recording()
		s.Census, s.Profile.Goroutines = nil, int(8-idle)
		if r := diagnosed(t, rec); r.Verdict != want {
			t.Errorf("with %v idle, want %s: %s", idle, want, outline(r))
		}
	}
}

func TestACMutexIsContendedUnderOneProcTooAndOwnsItsWakeUps(t *testing.T) {
	const inC = " cgocall main.query" + worker
	s := reporttest.Benchmark(2)
	s.Useful("[C]step"+inC, 1.3)
	s.Locks = []evidence.Lock{{Shape: evidence.ShapeC, Slow: []evidence.Sample{s.Useful("[kernel] [C]lll_lock_wait"+inC, 0.3)}}}
	s.Goroutines(0.4, evidence.ReasonRunning, "", inC)
	s.RunQueue.Wait = cpus(0.4)
	if r := diagnosed(t, s.Recording()); first(r.Findings) != "lock main.query" || !near(r.Runs[0].Ledger.Of(diagnose.Lock), 0.7, 0.05) {
		t.Error(outline(r))
	}
}

func TestCoresThatTheHypervisorSharesAreNoFinding(t *testing.T) {
	for _, c := range []struct {
		account diagnose.Cause
		control float64
		want    diagnose.Verdict
	}{{diagnose.Memory, 1.05, diagnose.Healthy}, {diagnose.Memory, 1.95, diagnose.Limited}, {diagnose.FalseSharing, 1.05, diagnose.Limited}} {
		s := reporttest.Benchmark(2)
		s.Lose(c.account, 0, 0.8)
		rec := s.Work()
		s.Scaling.Control = c.control
		r := diagnosed(t, rec)
		if r.Verdict != c.want || !near(r.Runs[0].Ledger.Of(c.account), 0.8, 0.1) || r.Verdict == diagnose.Healthy && slices.Contains(r.Runs[0].RuledOut, diagnose.FalseSharing) {
			t.Errorf("%+v: %s", c, outline(r))
		}
	}
}

func TestSamplesShowAShortOverlapThatLooksMiss(t *testing.T) {
	s := reporttest.Benchmark(2)
	s.Useful("main.work"+worker, 1.05)
	rec := s.Recording()
	for i := range s.Census.Moments {
		s.Census.Moments[i] = []evidence.Group{{Goroutines: 1}}
	}
	count, _ := s.Profile.Sampled()
	s.Profile.Parallel = count / 10
	if r := diagnosed(t, rec); first(r.Findings) != "imbalance main.worker" {
		t.Error(outline(r))
	}
}

func TestGoroutinesThatHaveNotBegunGoByTheirStarter(t *testing.T) {
	s := reporttest.Benchmark(2)
	s.Useful("main.work"+worker, 0.6)
	s.Busy("newproc1 newproc sync.(*WaitGroup).Go main.fanOut"+worker, 0.4)
	s.Goroutines(20, evidence.ReasonRunnable, "", "sync.(*WaitGroup).Go.func1")
	if r := diagnosed(t, s.Recording()); !slices.Equal(names(r.Findings), []string{"scheduler main.fanOut"}) {
		t.Error(outline(r))
	}
}

func TestSharedCoresDoNotExcuseIdleCPUs(t *testing.T) {
	s := reporttest.Benchmark(2)
	rec := s.Serial()
	s.Scaling.Control = 1.15
	if r := diagnosed(t, rec); r.Runs[0].Scaling.Ideal != 2 || r.Verdict != diagnose.Limited {
		t.Errorf("an ideal of %v: %s", r.Runs[0].Scaling.Ideal, outline(r))
	}
}
