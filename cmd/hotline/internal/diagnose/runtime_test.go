package diagnose

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// stackOf interns a stack written innermost first. A name without a package is the runtime's.
func stackOf(run *evidence.Run, names string) evidence.StackID {
	var frames []evidence.Frame
	for name := range strings.FieldsSeq(names) {
		if name[0] == '(' || !strings.Contains(name, ".") {
			name = "runtime." + name
		}
		frames = append(frames, evidence.Frame{Function: name, File: "/src/app/app.go", Line: 1})
	}
	return run.Intern(frames)
}

func TestClassify(t *testing.T) {
	for names, want := range map[string]activity{
		"memmove main.f":            working,
		"mapaccess2_fast64 main.f":  working,
		"main.hash mallocgc main.f": working,
		"memclrNoHeapPointers mallocgcSmallNoscan mallocgc makeslice main.f":         allocating,
		"lock2 (*mheap).allocSpan (*mcache).refill mallocgc main.f":                  refilling,
		"sweepone deductSweepCredit (*mcentral).cacheSpan mallocgc main.f":           sweeping,
		"wbBufFlush1 gcDrainN gcAssistAlloc1 systemstack gcAssistAlloc main.f":       assisting,
		"scanObject gcDrain gcDrainMarkWorkerIdle systemstack gcBgMarkWorker":        idleMarking,
		"futex gcstopm findRunnable schedule park_m mcall":                           stopping,
		"sweepone GC testing.(*B).runN":                                              harness,
		"sweepone GC main.f testing.(*B).runN":                                       sweeping,
		"mallocgc newobject malg newproc1 systemstack newproc main.f":                spawning,
		"runqsteal stealWork findRunnable schedule goexit0 mcall":                    spawning,
		"runqsteal stealWork findRunnable schedule park_m mcall":                     searching,
		"futex wakep ready goready send chansend chansend1 main.f":                   channeling,
		"futex startm handoffp stoplockedm schedule park_m mcall":                    threading,
		"futex wakep goready semrelease1 internal/sync.(*Mutex).unlockSlow main.f":   mutexWaiting,
		"semrelease1 sync.runtime_Semrelease sync.(*RWMutex).Unlock main.f":          mutexWaiting,
		"semrelease1 sync.runtime_Semrelease sync.(*WaitGroup).Add main.f":           otherWaiting,
		"gopark netpollblock internal/poll.runtime_pollWait net.(*conn).Read main.f": otherWaiting,
	} {
		run := new(evidence.Run)
		if got := classify(run, stackOf(run, names)); got != want {
			t.Errorf("%s: activity %d, want %d", names, got, want)
		}
	}
}

// cpuUse gives the CPUs that each stack keeps busy.
type cpuUse map[string]float64

func (use cpuUse) profile(run *evidence.Run, goroutines int) evidence.Profile {
	p := evidence.Profile{Wall: time.Second, Goroutines: goroutines}
	for _, names := range ranked(use) {
		s := evidence.Sample{Stack: stackOf(run, names), Count: int64(2000 * use[names]), Time: time.Duration(use[names] * 1e9)}
		p.Samples, p.CPU, p.Parallel = append(p.Samples, s), p.CPU+s.Time, p.Parallel+s.Count/2
	}
	return p
}

// service returns a run of a busy service on 8 CPUs.
func (use cpuUse) service() *evidence.Run {
	run := &evidence.Run{Mode: evidence.ModeAttach, CPUs: 8}
	run.Profile = use.profile(run, 64)
	return run
}

// benchmark returns a run of a benchmark on 8 CPUs, and on one.
func (use cpuUse) benchmark(onOne cpuUse, speedup float64) *evidence.Run {
	run := use.service()
	baseline := onOne.profile(run, 1)
	run.Mode, run.Baseline = evidence.ModeTest, &baseline
	run.Scaling = &evidence.Scaling{Speedup: speedup, Low: speedup * 0.95, High: speedup * 1.05, Points: []evidence.ScalingPoint{{CPUs: 1}, {CPUs: 8}}}
	return run
}

func withGoroutines(run *evidence.Run, n int) *evidence.Run {
	run.Profile.Goroutines = n
	return run
}

// withPark adds a trace in which one place explains all the idle CPUs.
func withPark(run *evidence.Run, names string, p evidence.Park) *evidence.Run {
	p.Stack, p.Idle = stackOf(run, names), 8*time.Second-run.Profile.CPU
	run.Trace = &evidence.Trace{Wall: time.Second, Procs: 8, Running: run.Profile.CPU, Parks: []evidence.Park{p}}
	return run
}

// withCollector adds a trace in which only the collector leaves Ps idle.
func withCollector(run *evidence.Run, idle time.Duration) *evidence.Run {
	run.Trace = &evidence.Trace{Wall: time.Second, Procs: 8, Running: 8*time.Second - idle, GC: evidence.Collector{Cycles: 100, Idle: idle}}
	return run
}

// inKernel adds CPUs that are busy in the kernel, and goroutines that wait for a P.
func inKernel(run *evidence.Run, cpus float64) *evidence.Run {
	run.Profile.CPU += time.Duration(cpus * 1e9)
	run.Census = &evidence.Census{Looks: 50, Runnable: 8}
	return run
}

// behindHotline makes hotline itself the user of the CPUs that the program lacks.
func behindHotline(run *evidence.Run) *evidence.Run {
	wait := 8*time.Second - run.Profile.CPU
	run.RunQueue = &evidence.RunQueue{Wall: time.Second, CPUs: 8, Run: run.Profile.CPU, Wait: wait, Own: wait}
	return run
}

func TestRuntimeCauses(t *testing.T) {
	const (
		work    = "main.work"
		alloc   = "mallocgc newobject fmt.Sprintf main.build"
		assist  = "gcDrainN gcAssistAlloc mallocgc fmt.Sprintf main.build"
		mark    = "gcDrain gcDrainMarkWorkerDedicated gcBgMarkWorker"
		search  = "stealWork findRunnable schedule park_m mcall"
		send    = "chansend chansend1 main.emit"
		write   = "syscall.Write internal/poll.(*FD).Write net.(*conn).Write main.reply"
		spawn   = "newproc1 systemstack newproc golang.org/x/sync/errgroup.(*Group).Go main.fanOut"
		runLock = "procyield lock2 lock findRunnable schedule goexit0 mcall"
		mutex   = "procyield internal/sync.(*Mutex).lockSlow sync.(*Mutex).Lock main.get"
	)
	for _, c := range []struct {
		name         string
		run          *evidence.Run
		want, saying string // want is the first runtime finding's cause and subject
	}{
		{"assists grow with the CPUs", cpuUse{work: 3, alloc: 1, assist: 3, mark: 1}.benchmark(cpuUse{work: .75, alloc: .25}, 4), "gc main.build", "GOGC"},
		{"allocation that scales", cpuUse{work: 4, alloc: 3, mark: 1}.benchmark(cpuUse{work: .5, alloc: .375, mark: .125}, 7.8), "", "slowness"},
		{"the same, with a poor timing", cpuUse{work: 4, alloc: 3, mark: 1}.benchmark(cpuUse{work: .5, alloc: .375, mark: .125}, 5), "", "slowness"},
		{"little but allocation, and idle in stops", withCollector(cpuUse{work: .5, alloc: 2, mark: .5}.benchmark(cpuUse{work: .15, alloc: .7, mark: .15}, 2), 5*time.Second), "gc main.build", "stopped"},
		{"idle CPUs that the trace did not see", withCollector(cpuUse{work: 3, alloc: 1}.benchmark(cpuUse{work: .75, alloc: .25}, 4), 10*time.Millisecond), "", "too little"},
		{"reading memory statistics", cpuUse{work: 2, "futex stopTheWorldWithSema stopTheWorld ReadMemStats main.stats": 2}.service(), "gc main.stats", "runtime/metrics"},
		{"serial allocation", withGoroutines(cpuUse{work: .4, alloc: .3, assist: .3, mark: .5}.benchmark(cpuUse{work: .6, alloc: .4}, 1), 1), "", "slowness"},
		{"a service that assists", cpuUse{work: 3, alloc: 1, assist: 3, mark: 1}.service(), "gc main.build", "no run on one CPU"},
		{"a service that only allocates", cpuUse{work: 4, alloc: 3, mark: 1}.service(), "", "of a kind that scales"},
		{"forced collections", cpuUse{work: 2, "sweepone GC main.tidy": 3, mark: 3}.service(), "gc main.tidy", "Remove the call"},
		{"an idle service", cpuUse{work: .1, search: .2, send: .1}.service(), "", ""},
		{"a half-loaded service", cpuUse{work: 2.5, search: .6, send: .2, "netpollblock main.read": .2}.service(), "", ""},
		{"hand-offs that the kernel pays for", inKernel(cpuUse{work: 3.5, send: .3}.service(), 3), "scheduler main.emit", "in the kernel"},
		{"sockets that the kernel pays for", inKernel(cpuUse{work: 3.1, write: .4, send: .3}.service(), 3), "", ""},
		{"hand-offs that idle the CPUs", inKernel(cpuUse{work: 4.7, send: .3}.service(), 0), "scheduler main.emit", "funnel"},
		{"CPUs that hotline's load takes", behindHotline(inKernel(cpuUse{work: 4.7, send: .3}.service(), 0)), "", ""},
		{"a funnel", withPark(cpuUse{work: 1, send: .5, search: .5}.benchmark(cpuUse{work: .8, send: .2}, 1.2),
			send, evidence.Park{Reason: evidence.ReasonSend, Count: 1e6}), "scheduler main.emit", "funnel"},
		{"senders behind a slow receiver", withPark(cpuUse{work: 1.2}.benchmark(cpuUse{work: 1}, 1.2),
			send, evidence.Park{Reason: evidence.ReasonSend, Count: 500, Blocked: 7 * time.Second}), "scheduler main.emit", "add receivers"},
		{"workers behind a serial producer", withPark(cpuUse{work: 1.2}.benchmark(cpuUse{work: 1}, 1.2),
			"chanrecv2 main.drain", evidence.Park{Reason: evidence.ReasonReceive, Count: 20_000, Blocked: 5 * time.Second, Woken: 2 * time.Second, Ran: time.Second / 5}), "", ""},
		{"short parallel steps", withPark(cpuUse{work: 4}.benchmark(cpuUse{work: 1}, 4),
			spawn, evidence.Park{Reason: evidence.ReasonGo, Count: 50_000, Woken: 4 * time.Second, Ran: 4 * time.Second}), "scheduler main.fanOut", "short bursts"},
		{"a goroutine for each result", cpuUse{work: 3, spawn: 2, send: 2, search: 1}.service(), "scheduler main.fanOut", "in channel operations"},
		{"spinning that a mutex causes", withPark(cpuUse{work: 1, mutex: .2, search: 3, send: .05}.benchmark(cpuUse{work: 1}, 1),
			mutex, evidence.Park{Reason: evidence.ReasonMutex, Count: 1e4}), "", ""},
		{"the same, without a trace", cpuUse{work: 1, mutex: 1, search: 3, send: .05}.service(), "", ""},
		{"churn", cpuUse{work: 3, spawn: 3, "gdestroy goexit0 mcall": 1.5, runLock: .5}.service(), "scheduler main.fanOut", "sched.lock"},
		{"churn that is mostly sched.lock", cpuUse{work: 2, spawn: 1, runLock: 5}.service(), "lock runtime.sched.lock", "main.fanOut"},
		{"GOMAXPROCS on a hot path", cpuUse{work: 4, "procyield lock2 lock GOMAXPROCS main.split": 4}.service(), "lock runtime.sched.lock", "read it once"},
		{"a free runtime lock", cpuUse{work: 4, "lock2 lock (*timer).lock time.resetTimer main.tick": 4}.service(), "", ""},
		{"a contended timer", cpuUse{work: 4, "osyield lock2 lock (*timer).lock time.resetTimer main.tick": 4}.service(), "lock runtime.timer.mu", "timer of its own"},
		{"polling", cpuUse{work: 3, "Gosched main.poll": .5, "goschedImpl gosched_m mcall": 4.5}.service(), "scheduler main.poll", "Gosched"},
		{"locked threads", cpuUse{work: 1, send: .3, "futex startlockedm schedule park_m mcall": 2}.service(), "scheduler main.emit", "LockOSThread"},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := newAnalysis(evidence.EngineSample, c.run)
			detectRuntime(a)
			a.price()
			got, text := "", a.notes
			if len(a.findings) > 0 {
				f := a.findings[0]
				got, text = string(f.Cause)+" "+f.Subject, slices.Concat(f.Details, []string{f.Summary, f.Advice})
			}
			if got != c.want || len(a.findings) > 1 || !strings.Contains(strings.Join(text, " "), c.saying) {
				t.Errorf("got %q (of %d) saying %q\nwant %q saying %q", got, len(a.findings), text, c.want, c.saying)
			}
		})
	}
}

func TestWaitingForALockDoesNotHideTheCollector(t *testing.T) {
	const (
		work   = "main.work"
		assist = "gcDrainN gcAssistAlloc mallocgc main.build"
	)
	onOne := cpuUse{work: .8, assist: .2}
	for _, c := range []struct {
		name   string
		use    cpuUse
		locked float64 // CPUs that a lock leaves idle
		want   bool
	}{
		{"twice the share, behind a lock", cpuUse{work: 2.4, assist: 1.6}, 4, true},
		{"the same share, behind a lock", cpuUse{work: 3.2, assist: .8}, 4, false},
		{"a lock that is charged too much", cpuUse{work: .8, assist: .2}, 7.9, false},
		{"CPUs that are idle for no known reason", cpuUse{work: 2.4, assist: 1.6}, 0, false},
	} {
		a := newAnalysis(evidence.EngineSample, withCollector(c.use.benchmark(onOne, 2), 0))
		if c.locked > 0 {
			a.findings = []Finding{{Cause: Lock, Idle: c.locked}}
		}
		detectRuntime(a)
		if got := slices.ContainsFunc(a.findings, func(f Finding) bool { return f.Cause == GC }); got != c.want {
			t.Errorf("%s: a gc finding is %v, want %v", c.name, got, c.want)
		}
	}
}
