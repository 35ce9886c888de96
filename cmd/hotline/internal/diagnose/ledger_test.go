package diagnose_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
)

type sketch = reporttest.Sketch

const worker = reporttest.Worker

// diagnosed returns the report of a recording with its words, once it has checked
// what holds for every report.
func diagnosed(t testing.TB, rec *evidence.Recording) *diagnose.Report {
	t.Helper()
	r := report.Of(rec)
	for _, run := range r.Runs {
		l := run.Ledger
		if l == nil {
			continue
		}
		var sum float64
		for _, row := range l.Rows {
			if sum += row.CPUs; !(0 <= row.Low && row.Low <= row.CPUs && row.CPUs <= row.High && 0 <= row.Idle && row.Idle <= row.CPUs) {
				t.Errorf("a row is out of its bounds: %+v", row)
			}
			if row.CPUs > 0.1*l.CPUs && slices.Contains(run.RuledOut, row.Account) {
				t.Errorf("%s is ruled out with %v of %v CPUs", row.Account, row.CPUs, l.CPUs)
			}
		}
		// Each row is rounded to three places.
		if math.Abs(sum-l.CPUs) > 0.001*float64(1+len(l.Rows)) {
			t.Errorf("the rows add up to %v of %v CPUs: %s", sum, l.CPUs, outline(r))
		}
		if run.Verdict == diagnose.Healthy && l.Of(diagnose.Unexplained) > 0.2*l.CPUs {
			t.Errorf("healthy with much unexplained: %s", outline(r))
		}
	}
	return r
}

// outline describes a report of one run, for a failure's message.
func outline(r *diagnose.Report) string {
	s := fmt.Sprintf("%s (%s):", r.Verdict, r.Reason)
	for _, row := range cmp.Or(r.Runs[0].Ledger, new(diagnose.Ledger)).Rows {
		s += fmt.Sprint(" ", row.Account, " ", row.CPUs)
	}
	return fmt.Sprintf("%s; findings %q, opportunities %q", s, names(r.Findings), names(r.Opportunities))
}

func names(findings []diagnose.Finding) (all []string) {
	for _, f := range findings {
		all = append(all, string(f.Cause)+" "+f.Subject)
	}
	return all
}

func first(findings []diagnose.Finding) string { return cmp.Or(names(findings)...) }

// saying returns all the sentences of a report of one run.
func saying(r *diagnose.Report) string {
	sentences := slices.Concat(r.Runs[0].Notes, r.Runs[0].BlindSpots)
	for _, f := range slices.Concat(r.Findings, r.Opportunities) {
		sentences = append(append(sentences, f.Details...), f.Summary, f.Advice)
	}
	return strings.Join(sentences, " ")
}

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance }

var modes = map[string]func(int) *sketch{"service": reporttest.Service, "benchmark": reporttest.Benchmark}

var machineSizes = []int{2, 3, 8, 64, 256}

// How a large account shows in a report.
const (
	finding     = "finding"
	opportunity = "opportunity"
	healthy     = "healthy"
	doubtful    = "inconclusive"
)

// accounts says how the loss of two fifths of the CPUs shows. A service has no run
// on one CPU, so what each P does by itself is taken to be there on one too.
var accounts = []struct {
	account            diagnose.Cause
	service, benchmark string // empty if it cannot happen
	cure               diagnose.Cure
}{
	{diagnose.FalseSharing, finding, finding, diagnose.Pad},
	{diagnose.TrueSharing, finding, finding, diagnose.StripeCounter},
	{diagnose.Lock, finding, finding, ""},
	{diagnose.GC, finding, finding, diagnose.AllocateLess},
	{diagnose.Scheduler, finding, finding, diagnose.BlockInstead},
	{diagnose.Kernel, opportunity, finding, diagnose.FewerCalls},
	{diagnose.StackGrowth, opportunity, finding, diagnose.KeepWorkers},
	{diagnose.Memory, "", finding, diagnose.TouchLess},
	{diagnose.NUMA, finding, finding, diagnose.BindToNode},
	{diagnose.Pool, finding, finding, diagnose.RaiseLimit},
	{diagnose.IO, finding, finding, diagnose.Overlap},
	{diagnose.Throttling, finding, finding, diagnose.RaiseQuota},
	{diagnose.CPUWait, finding, doubtful, diagnose.MoveNeighbour},
	{diagnose.NoDemand, healthy, "", ""},
	{diagnose.Unexplained, doubtful, doubtful, ""},
}

// eachAccount runs a test for each account, mode and size of machine.
func eachAccount(t *testing.T, test func(t *testing.T, start func() *sketch, account diagnose.Cause, shows string, cure diagnose.Cure)) {
	for _, c := range accounts {
		for mode, shows := range map[string]string{"service": c.service, "benchmark": c.benchmark} {
			for _, cpus := range machineSizes {
				if shows != "" {
					t.Run(fmt.Sprint(c.account, "/", mode, "/", cpus), func(t *testing.T) {
						test(t, func() *sketch { return modes[mode](cpus) }, c.account, shows, c.cure)
					})
				}
			}
		}
	}
}

func TestEachAccount(t *testing.T) {
	eachAccount(t, func(t *testing.T, start func() *sketch, account diagnose.Cause, shows string, cure diagnose.Cure) {
		s := start()
		lost := 0.4 * float64(s.CPUs)
		want := string(account) + " " + s.Lose(account, 1, lost)
		r := diagnosed(t, s.Work())
		if got := r.Runs[0].Ledger.Of(account); !near(got, lost, lost/5) {
			t.Errorf("want %v CPUs in the account: %s", lost, outline(r))
		}
		items, verdict := r.Findings, diagnose.Limited
		switch shows {
		case opportunity:
			items, verdict = r.Opportunities, diagnose.Healthy
		case healthy, doubtful:
			want, verdict = "", diagnose.Verdict(shows)
		}
		if r.Verdict != verdict || first(items) != want || len(items) > 1 {
			t.Fatalf("want %s and %q: %s", verdict, want, outline(r))
		}
		if want != "" && (items[0].Cure != cure || !near(items[0].Gain, 1/0.6, 0.25/0.6) || items[0].Summary == "") {
			t.Errorf("cure %q, gain %v, summary %q; want %q and 1.67", items[0].Cure, items[0].Gain, items[0].Summary, cure)
		}
	})
}

func TestSplittingACauseChangesNothing(t *testing.T) {
	const types = 20
	eachAccount(t, func(t *testing.T, start func() *sketch, account diagnose.Cause, _ string, _ diagnose.Cure) {
		whole, split := start(), start()
		lost := 0.4 * float64(whole.CPUs)
		whole.Lose(account, 0, lost)
		for i := range types {
			split.Lose(account, i, lost/types)
		}
		a, b := diagnosed(t, whole.Work()), diagnosed(t, split.Work())
		if a.Verdict != b.Verdict || !near(a.Runs[0].Ledger.Of(account), b.Runs[0].Ledger.Of(account), lost/5) || (a.Opportunities == nil) != (b.Opportunities == nil) {
			t.Errorf("whole: %s\nsplit: %s", outline(a), outline(b))
		}
	})
}

func TestOneGoroutineSetsThePace(t *testing.T) {
	for mode, start := range modes {
		for _, cpus := range machineSizes {
			n := float64(cpus)
			for _, c := range []struct {
				rec  *evidence.Recording
				want string
				idle float64
				cure diagnose.Cure
			}{
				{start(cpus).Serial(), "serial main.decode", n - 1.1, diagnose.Parallelise},
				{start(cpus).Uneven(), "imbalance main.worker", 0.8 * (n - 1), diagnose.ShareOut},
			} {
				if r := diagnosed(t, c.rec); first(r.Findings) != c.want || !near(r.Findings[0].Idle, c.idle, c.idle/10) || r.Findings[0].Cure != c.cure {
					t.Errorf("%s on %d CPUs: want %s with %v idle: %s", mode, cpus, c.want, c.idle, outline(r))
				}
			}
		}
	}
}

// randomSketch loses up to nine tenths of 2 to 256 CPUs to a few accounts. It also
// returns the largest loss and the next.
func randomSketch(seed uint64) (s *sketch, largest, next float64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	cpus := int(math.Round(math.Exp2(1 + 7*rng.Float64())))
	s = []func(int) *sketch{reporttest.Service, reporttest.Benchmark}[rng.IntN(2)](cpus)
	for i, j := range rng.Perm(len(accounts))[:1+rng.IntN(5)] {
		lost := (0.9*float64(cpus) - s.Taken) * 0.75 * rng.Float64()
		s.Lose(accounts[j].account, i, lost)
		largest, next = max(largest, lost), max(next, min(largest, lost))
	}
	return s, largest, next
}

func TestRandomProgramsBalance(t *testing.T) {
	for seed := range uint64(400) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, _, _ := randomSketch(seed)
			rec := s.Work()
			switch seed % 8 { // less evidence must balance too
			case 0:
				s.Census.Moments = nil
			case 1:
				s.Census, s.RunQueue = nil, nil
			case 2:
				s.Profile.Kernel, s.Profile.Samples = false, s.Profile.Samples[1:]
			}
			r := diagnosed(t, rec)
			if got := r.Runs[0].Ledger.CPUs; got != float64(s.CPUs) {
				t.Errorf("the ledger has %v of %d CPUs", got, s.CPUs)
			}
			once, err := json.Marshal(r)
			if again, _ := json.Marshal(report.Of(rec)); err != nil || string(once) != string(again) {
				t.Errorf("one recording gave two reports (%v):\n%s\n%s", err, once, again)
			}
		})
	}
}

// withProfiles adds the trace and the profiles that -debug-url would have read.
func withProfiles(s *sketch) {
	wall := s.Profile.Wall
	s.Trace, s.Contention = &evidence.Trace{Wall: wall, Procs: s.CPUs, Running: s.Profile.CPU, Parallel: wall}, &evidence.Contention{Wall: wall}
	for _, w := range s.Census.Waits {
		if !evidence.IsOnCPU(w.Reason) {
			s.Trace.Parks = append(s.Trace.Parks, evidence.Park{Stack: w.Stack, Reason: w.Reason, Count: 1e5, Blocked: w.Time, Idle: min(w.Time, wall)})
			s.Contention.Waiters = append(s.Contention.Waiters, w)
		}
	}
	s.Contention.Holders = []evidence.Sample{{Stack: s.Stack("sync.(*Mutex).Unlock main.rare"), Count: 10, Time: wall}}
	s.Allocations = &evidence.Allocations{Wall: wall, Sites: []evidence.Allocation{{Stack: s.Stack("main.rare"), Objects: 1e6, Bytes: 1 << 30}}}
}

func TestProfilesDoNotChangeTheFirstFinding(t *testing.T) {
	for seed := range uint64(200) {
		s, _, _ := randomSketch(seed)
		rec := s.Work()
		without := diagnosed(t, rec)
		withProfiles(s)
		if with := diagnosed(t, rec); first(with.Findings) != first(without.Findings) || with.Verdict != without.Verdict {
			t.Errorf("seed %d\nwithout: %s\nwith: %s", seed, outline(without), outline(with))
		}
	}
}

func TestASmallQuotaOnALargeHost(t *testing.T) {
	for _, wanted := range []float64{3, 8, 64} {
		s := reporttest.Service(64)
		s.Lose(diagnose.Throttling, 0, wanted-2)
		s.Lose(diagnose.NoDemand, 0, 64-wanted)
		if r := diagnosed(t, s.Work()); first(r.Findings) != "throttling /app" || !near(r.Findings[0].Gain, min(wanted/2, 20), 0.1) {
			t.Errorf("with work for %v CPUs: %s", wanted, outline(r))
		}
	}
}

func TestOneSightingAmongManyGoroutinesIsNoFinding(t *testing.T) {
	// A look reads 512 of the goroutines, so each stands for about a hundred.
	const goroutines, standsFor = 50_000, 50_000.0 / 512
	for _, cpus := range machineSizes {
		for _, busy := range []float64{0.15, 0.5} {
			s := reporttest.Service(cpus)
			s.Useful("main.work"+worker, busy*float64(cpus))
			s.Goroutines(goroutines, evidence.ReasonNetwork, "", reporttest.InRead+"main.readRequest"+worker)
			s.During(0, 1/float64(s.Census.Looks))
			w := s.Goroutines(standsFor, evidence.ReasonMutex, "", reporttest.InMutex+"main.(*Store).get"+worker)
			s.Locks = []evidence.Lock{{Path: reporttest.Field("Store", "mu", "sync.Mutex"), Blocked: []evidence.Sample{w.Sample}}}
			if r := diagnosed(t, s.Recording()); r.Verdict != diagnose.Healthy {
				t.Errorf("%d CPUs: %s", cpus, outline(r))
			}
		}
	}
}

func TestParkedGoroutinesAreNoQueue(t *testing.T) {
	s := reporttest.Service(8)
	s.Lose(diagnose.NoDemand, 0, 5)
	for reason, names := range map[string]string{
		evidence.ReasonSend: reporttest.InSend + "main.leak", evidence.ReasonSleep: "gopark time.Sleep main.tidy",
		evidence.ReasonWaitGroup: "gopark sync.(*WaitGroup).Wait main.main", evidence.ReasonCond: "gopark sync.(*Cond).Wait main.spare",
	} {
		s.Goroutines(100, reason, "", names)
		s.Census.Waits[len(s.Census.Waits)-1].Arrivals = 0
	}
	if r := diagnosed(t, s.Work()); r.Verdict != diagnose.Healthy || !near(r.Runs[0].Ledger.Of(diagnose.NoDemand), 5, 0.1) {
		t.Error(outline(r))
	}
}

// The worker only ever calls func values from one line, as a launcher of goroutines does.
func TestAPoolBehindAWorkerOfManyJobs(t *testing.T) {
	const query, render = "main.query:10 main.plan.func1 main.runJobs goexit", "main.render main.plan.func2 main.runJobs goexit"
	s := reporttest.Benchmark(8)
	s.Useful(render, 2)
	s.Locks = []evidence.Lock{{
		Path: reporttest.Field("DB", "slots", "chan struct {}"), Channel: true, Paired: true, Capacity: 4,
		Blocked: []evidence.Sample{s.Goroutines(120, evidence.ReasonSend, evidence.AwaitsRoom, reporttest.InSend+query).Sample},
		Asleep:  []evidence.Wait{s.Goroutines(4, evidence.ReasonNetwork, evidence.AwaitsReply, reporttest.InRead+query)},
	}}
	if r := diagnosed(t, s.Recording()); first(r.Findings) != "pool main.DB.slots" {
		t.Error(outline(r))
	}
}

// Other work can take the place of a loss in the sampled run, but not in the timing.
func TestABenchmarkThatScalesBadlyIsNeverHealthy(t *testing.T) {
	for lock, want := range map[float64]diagnose.Verdict{0: diagnose.Inconclusive, 0.7: diagnose.Limited} {
		s := reporttest.Benchmark(8)
		s.Useful("main.work"+reporttest.Worker, 5)
		s.Lose(diagnose.CPUWait, 0, 1.2)
		s.Goroutines(1.8-lock, evidence.ReasonRunning, "", "main.work"+reporttest.Worker)
		s.RunQueue.Wait, s.RunQueue.Own = s.RunQueue.Wait+cpus(1.8), cpus(1.8-lock)
		if lock > 0 {
			s.Lose(diagnose.Lock, 0, lock)
		}
		if r := diagnosed(t, s.Recording()); r.Verdict != want {
			t.Errorf("with %v CPUs in a lock, want %s: %s", lock, want, outline(r))
		}
	}
}

func TestLocksThatShareALineAreFalseSharingThoughSeldomWaitedFor(t *testing.T) {
	s := reporttest.Benchmark(8)
	want := "false-sharing " + s.Lose(diagnose.FalseSharing, 0, 4)
	lock := evidence.Lock{Path: reporttest.Field("Stripes", "mu", "sync.Mutex")}
	for _, p := range s.Lines[0].Parties {
		lock.Fast = append(lock.Fast, p.Samples...)
	}
	lock.Blocked = append(lock.Blocked, s.Goroutines(0.1, evidence.ReasonMutex, "", reporttest.InMutex+"main.get"+reporttest.Worker).Sample)
	s.Locks = append(s.Locks, lock)
	if r := diagnosed(t, s.Work()); first(r.Findings) != want {
		t.Errorf("want %s: %s", want, outline(r))
	}
}
