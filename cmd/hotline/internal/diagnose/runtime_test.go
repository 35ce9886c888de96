package diagnose_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func TestClassify(t *testing.T) {
	for names, want := range map[string]evidence.Activity{
		"memmove main.f":            evidence.Working,
		"mapaccess2_fast64 main.f":  evidence.Working,
		"main.hash mallocgc main.f": evidence.Working,
		"memclrNoHeapPointers mallocgcSmallNoscan mallocgc makeslice main.f":         evidence.Allocating,
		"lock2 (*mheap).allocSpan (*mcache).refill mallocgc main.f":                  evidence.Refilling,
		"sweepone deductSweepCredit (*mcentral).cacheSpan mallocgc main.f":           evidence.Sweeping,
		"wbBufFlush1 gcDrainN gcAssistAlloc1 systemstack gcAssistAlloc main.f":       evidence.Assisting,
		"scanObject gcDrain gcDrainMarkWorkerIdle systemstack gcBgMarkWorker":        evidence.Marking,
		"futex gcstopm findRunnable schedule park_m mcall":                           evidence.Stopping,
		"sweepone GC testing.(*B).runN":                                              evidence.Harness,
		"sweepone GC main.f testing.(*B).runN":                                       evidence.Sweeping,
		"mallocgc newobject malg newproc1 systemstack newproc main.f":                evidence.Spawning,
		"runqsteal stealWork findRunnable schedule goexit0 mcall":                    evidence.Searching,
		"runqsteal stealWork findRunnable schedule park_m mcall":                     evidence.Searching,
		"futex wakep ready goready send chansend chansend1 main.f":                   evidence.Channeling,
		"futex startm handoffp stoplockedm schedule park_m mcall":                    evidence.Threading,
		"futex wakep goready semrelease1 internal/sync.(*Mutex).unlockSlow main.f":   evidence.MutexWaiting,
		"semrelease1 sync.runtime_Semrelease sync.(*RWMutex).Unlock main.f":          evidence.MutexWaiting,
		"semrelease1 sync.runtime_Semrelease sync.(*WaitGroup).Add main.f":           evidence.OtherWaiting,
		"gopark netpollblock internal/poll.runtime_pollWait net.(*conn).Read main.f": evidence.OtherWaiting,
		"mallocgc newobject time.NewTimer time.After main.f":                         evidence.Timing,
		"stackalloc copystack newstack morestack":                                    evidence.Growing,
		"goready sync.runtime_notifyListNotifyAll sync.(*Cond).Broadcast main.f":     evidence.Signalling,
	} {
		s := reporttest.Service(2)
		if got := diagnose.Classify(s.Run, s.Stack(names)); got != want {
			t.Errorf("%s: activity %d, want %d", names, got, want)
		}
	}
}

// cpuUse gives the CPUs that each stack keeps busy.
type cpuUse map[string]float64

// service is a process on 8 CPUs, which has no requests for those that it leaves idle.
func (use cpuUse) service() *sketch {
	s := reporttest.Service(8)
	for _, names := range slices.Sorted(maps.Keys(use)) {
		s.Busy(inWorker(names), use[names])
	}
	s.Goroutines(50, evidence.ReasonNetwork, "", reporttest.InRead+"main.readRequest"+worker)
	return s
}

// benchmark runs on 8 CPUs. It has these on top of the uses that it has on one CPU too.
func (use cpuUse) benchmark(useful cpuUse) *sketch {
	s := reporttest.Benchmark(8)
	for _, names := range slices.Sorted(maps.Keys(use)) {
		s.Busy(inWorker(names), use[names])
	}
	for _, names := range slices.Sorted(maps.Keys(useful)) {
		s.Useful(inWorker(names), useful[names])
	}
	return s
}

func inWorker(names string) string {
	if strings.Contains(names, "main.") {
		return names + worker
	}
	return names
}

// with adds goroutines.
func with(s *sketch, n float64, reason string, awaited evidence.Awaited, names string) *sketch {
	s.Goroutines(n, reason, awaited, names)
	return s
}

// traced puts a trace in the place of the looks. One place in it explains all the idle CPUs.
func traced(s *sketch, names string, p evidence.Park) *sketch {
	p.Stack, p.Idle = s.Stack(names), cpus(8)-s.Profile.CPU
	s.Census, s.Trace = nil, &evidence.Trace{Wall: cpus(1), Procs: 8, Running: s.Profile.CPU, Parks: []evidence.Park{p}}
	return s
}

// collecting puts a trace in the place of the looks. Only the collector leaves Ps idle in it.
func collecting(s *sketch, idle float64) *sketch {
	s.Census, s.Trace = nil, &evidence.Trace{Wall: cpus(1), Procs: 8, Running: cpus(8 - idle), GC: evidence.Collector{Cycles: 100, Idle: cpus(idle)}}
	return s
}

// behindHotline makes hotline itself the user of the CPUs that the program lacks.
func behindHotline(s *sketch) *sketch {
	s.RunQueue.Wait, s.RunQueue.Own = cpus(8)-s.Profile.CPU, cpus(8)-s.Profile.CPU
	return s
}

func TestRuntimeCauses(t *testing.T) {
	const (
		work    = "main.work"
		alloc   = "mallocgc newobject fmt.Sprintf main.build"
		assist  = "gcDrainN gcAssistAlloc mallocgc fmt.Sprintf main.build"
		mark    = "gcDrain gcDrainMarkWorkerDedicated gcBgMarkWorker"
		search  = "stealWork findRunnable schedule park_m mcall"
		send    = "goready send chansend chansend1 main.emit"
		woken   = reporttest.InSend + "main.emit" + worker
		write   = "[kernel] syscall.Syscall syscall.Write internal/poll.(*FD).Write net.(*conn).Write main.reply"
		spawn   = "newproc1 systemstack newproc main.fanOut"
		runLock = "procyield lock2 lock findRunnable schedule goexit0 mcall"
		mutex   = "procyield internal/sync.(*Mutex).lockSlow sync.(*Mutex).Lock main.get"
	)
	for _, c := range []struct {
		name string
		s    *sketch
		// The first finding and the first opportunity. "any" stands for any opportunity or none.
		finding, opportunity, says string
	}{
		{"assists grow with the CPUs", cpuUse{assist: 3, mark: 1}.benchmark(cpuUse{work: 3, alloc: 1}), "gc main.build", "", "GOGC"},
		{"allocation that scales", cpuUse{}.benchmark(cpuUse{work: 4, alloc: 3, mark: 1}), "", "gc main.build", "on one CPU too"},
		{"little but allocation, and idle in stops", collecting(cpuUse{alloc: .6, mark: .2}.benchmark(cpuUse{work: .3, alloc: 1.4, mark: .3}), 5), "gc main.build", "", "stopped"},
		{"idle CPUs that the trace did not see", collecting(cpuUse{}.benchmark(cpuUse{work: 3, alloc: 1}), 0.01), "", "any", ""},
		{"reading memory statistics", cpuUse{work: 2, "futex stopTheWorldWithSema stopTheWorld ReadMemStats main.stats": 2}.service(), "gc main.stats", "", "runtime/metrics"},
		{"a service that assists", cpuUse{work: 3, alloc: 1, assist: 3, mark: 1}.service(), "gc main.build", "", "no run on one CPU"},
		{"a service that only allocates", cpuUse{work: 4, alloc: 3, mark: 1}.service(), "", "gc main.build", "no run on one CPU"},
		{"forced collections", cpuUse{work: 2, "sweepone GC main.tidy": 3, mark: 3}.service(), "gc main.tidy", "", "Remove the call"},
		{"an idle service", cpuUse{work: .1, search: .2, send: .1}.service(), "", "any", ""},
		{"a half-loaded service", cpuUse{work: 2.5, search: .6, send: .2, "netpollblock main.read": .2}.service(), "", "any", ""},
		{"sockets that the kernel pays for", cpuUse{work: 3.1, write: 3.4, send: .3}.service(), "", "", ""},
		{"hand-offs that idle the CPUs", with(cpuUse{work: 4.7, send: .3}.service(), 8, evidence.ReasonRunnable, "", woken), "scheduler main.emit", "", "batches"},
		{"CPUs that hotline's load takes", behindHotline(with(cpuUse{work: 4.7, send: .3}.service(), 8, evidence.ReasonRunnable, "", woken)), "", "", ""},
		{"a funnel", traced(cpuUse{send: .3, search: .5}.benchmark(cpuUse{work: 1, send: .2}),
			send, evidence.Park{Reason: evidence.ReasonSend, Count: 1e7}), "scheduler main.emit", "", "batches"},
		{"workers behind a serial producer", traced(cpuUse{}.benchmark(cpuUse{work: 1.2}),
			"chanrecv2 main.drain", evidence.Park{Reason: evidence.ReasonReceive, Count: 20_000, Blocked: cpus(5), Woken: cpus(0.1), Ran: cpus(0.2)}), "", "", "who waits for whom"},
		{"short parallel steps", traced(cpuUse{}.benchmark(cpuUse{work: 4}),
			spawn, evidence.Park{Reason: evidence.ReasonGo, Count: 500_000, Woken: cpus(4), Ran: cpus(4)}), "scheduler main.fanOut", "", "more to do"},
		{"spinning that a mutex causes", traced(cpuUse{mutex: .2, search: 3, send: .05}.benchmark(cpuUse{work: 1}),
			mutex, evidence.Park{Reason: evidence.ReasonMutex, Count: 1e4}), "lock main.get", "", ""},
		{"the same, without a trace", with(cpuUse{work: 1, mutex: 1, search: 3, send: .05}.service(), 8, evidence.ReasonMutex, "", reporttest.InMutex+"main.get"+worker), "lock main.get", "", ""},
		{"churn", cpuUse{spawn: 3, "gdestroy goexit0 mcall": 1.5, runLock: .5}.benchmark(cpuUse{work: 3}), "scheduler main.fanOut", "", "started so often"},
		{"churn in a service", cpuUse{work: 3, spawn: 3, "gdestroy goexit0 mcall": 1.5, runLock: .5}.service(), "", "scheduler main.fanOut", "started so often"},
		{"churn that is mostly sched.lock", with(cpuUse{work: 2, spawn: 1, runLock: 5}.service(), 20, evidence.ReasonRunnable, "", "main.fanOut.func1"), "scheduler main.fanOut", "", ""},
		{"the same, with no goroutine seen to wait", cpuUse{work: 2, spawn: 1, runLock: 5}.service(), "scheduler main.fanOut", "", ""},
		{"GOMAXPROCS on a hot path", cpuUse{work: 4, "procyield lock2 lock GOMAXPROCS main.split": 4}.service(), "lock runtime.sched.lock", "", "read it once"},
		{"timers", cpuUse{work: 4, "lock2 lock (*timer).lock time.resetTimer main.tick": 4}.service(), "", "scheduler main.tick", "Reset"},
		{"a contended timer", cpuUse{work: 4, "osyield lock2 lock (*timer).lock time.resetTimer main.tick": 4}.service(), "scheduler main.tick", "", "timer"},
		{"a contended heap", cpuUse{work: 4, "procyield lock2 lock (*mheap).allocSpan (*mcache).refill " + alloc: 4}.service(), "gc main.build", "", "getting more heap"},
		{"polling", cpuUse{work: 3, "Gosched main.poll": .5, "goschedImpl gosched_m mcall": 4.5}.service(), "scheduler main.poll", "", "Gosched"},
		{"locked threads", cpuUse{work: 1, send: .3, "futex startlockedm schedule park_m mcall": 2}.service(), "scheduler main.emit", "", "LockOSThread"},
		{"page faults", cpuUse{"[kernel] memclrNoHeapPointers main.fill": 4}.benchmark(cpuUse{work: 4}), "kernel main.fill", "", "page faults"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := diagnosed(t, c.s.Recording())
			if first(r.Findings) != c.finding || len(r.Findings) > 1 || c.opportunity != "any" && first(r.Opportunities) != c.opportunity || !strings.Contains(saying(r), c.says) {
				t.Errorf("want %q and %q, saying %q: %s\n%s", c.finding, c.opportunity, c.says, outline(r), saying(r))
			}
		})
	}
}

func TestWaitingForALockDoesNotHideTheCollector(t *testing.T) {
	const assist = "gcDrainN gcAssistAlloc mallocgc main.build"
	for extra, want := range map[float64]bool{0: false, 1: true} {
		s := cpuUse{assist: extra}.benchmark(cpuUse{"main.work": 2.4, assist: 0.6})
		s.Lose(diagnose.Lock, 0, 5-extra)
		r := diagnosed(t, s.Recording())
		if first(r.Findings) != "lock main.Store0.mu" || slices.Contains(names(r.Findings), "gc main.build") != want {
			t.Errorf("with %v CPUs more in assists: %s", extra, outline(r))
		}
	}
}

func TestWhoAllocates(t *testing.T) {
	const (
		buffer = "mallocgc makeslice io.copyBuffer io.Copy main.forward"
		header = "mallocgc newobject fmt.Sprintf main.forward"
		digest = "mallocgc newobject crypto/internal/fips140/hmac.New crypto/hmac.New example.com/jwt.Parse main.verify"
		fresh  = "mallocgc newobject main.compress.func1 sync.(*Pool).Get main.compress"
		own    = "mallocgc newobject main.build"
		mark   = "gcDrain gcDrainMarkWorkerDedicated gcBgMarkWorker"
	)
	made := func(s *sketch) *evidence.HeapUse {
		return &evidence.HeapUse{Made: []evidence.Made{{Stack: s.Stack("main.build"), Type: "main.header", Variable: "h"}}}
	}
	live := func(s *sketch) *evidence.HeapUse {
		return &evidence.HeapUse{Live: []evidence.Live{{Made: evidence.Made{Stack: s.Stack("main.load"), Type: "main.node"}, Objects: 4e6, Bytes: 1 << 28}}}
	}
	for _, c := range []struct {
		use  cpuUse
		heap func(*sketch) *evidence.HeapUse
		want string
	}{
		{cpuUse{buffer: 3, header: 1}, nil, "main.forward allocates memory, mostly in io.copyBuffer."},
		{cpuUse{buffer: 2, header: 2}, nil, "main.forward allocates memory. "},
		{cpuUse{digest: 4}, nil, "main.verify allocates memory, mostly in hmac.New."},
		{cpuUse{"gcDrainN gcAssistAlloc " + buffer: 4}, nil, "mostly in io.copyBuffer."},
		{cpuUse{own: 4}, made, "allocates h (a main.header, which escapes to the heap)"},
		{cpuUse{own: 1, mark: 3}, live, "4M of main.node (256 MiB)"},
		{cpuUse{fresh: 4}, nil, "sync.Pool that was seen to miss"},
	} {
		c.use["main.work"] = 4
		s := c.use.service()
		if c.heap != nil {
			s.Heap = c.heap(s)
		}
		if got := saying(diagnosed(t, s.Recording())); !strings.Contains(got, c.want) {
			t.Errorf("%q is missing from %q", c.want, got)
		}
	}
}
