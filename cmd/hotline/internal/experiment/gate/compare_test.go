package gate

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

func slow(b *build) {
	for _, name := range []string{window.LatencyMean, window.LatencyP95, window.LatencyP99} {
		b.metrics[name] += 0.03
	}
}

// level edits a stack's weight in a profile of levels.
func level(kind window.Kind, s window.Stack, at func(i float64) float64) func(*build) {
	return func(b *build) {
		b.edit = func(i int, w *window.Window) { w.Profiles[kind].Weights[s] = at(float64(i)) }
	}
}

func missing(name string) func(*build) {
	return func(b *build) {
		b.edit = func(_ int, w *window.Window) {
			delete(w.Metrics, name)
			delete(w.Profiles, window.Kind(name))
			w.Missing[name] = "it is gone"
		}
	}
}

// uncollected gives a build a heap of 100 MB, which stays so in the profile.
func uncollected(bytesASecond, collections float64) func(*build) {
	return func(b *build) {
		b.edit = func(i int, w *window.Window) {
			w.Profiles[window.Heap].Weights[inSession] = 100 * mb
			w.Metrics[window.Allocated], w.Metrics[window.Collections] = window.Metric{Value: bytesASecond * w.Wall.Seconds()}, window.Metric{}
			if i == 5 {
				w.Metrics[window.Collections] = window.Metric{Value: collections}
			}
		}
	}
}

// observed makes the first windows of a build seem to count the gate's requests.
func observed(windows int, requests, seconds float64) func(*build) {
	return func(b *build) {
		b.edit = func(i int, w *window.Window) {
			if w.Requests = requests; i < windows {
				w.Observer = window.Traffic{Requests: 34, Seconds: seconds}
			}
		}
	}
}

func TestServices(t *testing.T) {
	for _, tc := range []struct {
		name         string
		both, canary func(*build)
		verdict      Verdict
		cause, words string
	}{
		{name: "same", verdict: Pass, words: "all 13 checks"},
		{name: "faster", canary: func(b *build) { delete(b.cpu, inRender) }, verdict: Pass},
		{name: "within the limit", canary: func(b *build) { b.cpu[inPrice] += 15e-6 }, verdict: Pass},
		{name: "twice the load", canary: func(b *build) { b.rate *= 2 }, verdict: Pass},
		{name: "a caller of a shared helper", canary: func(b *build) { b.cpu[inPrice] += 200e-6 }, verdict: Fail, cause: "cpu", words: "in main.price"},
		{name: "the helper", both: func(b *build) { b.rate = 3000 }, canary: func(b *build) { b.cpu[inPrice] += 100e-6; b.cpu[inToken] += 100e-6 },
			verdict: Fail, cause: "cpu", words: "in main.hash"},
		{name: "a dependency goes by its caller", canary: func(b *build) { b.cpu[inRender] += 200e-6 }, verdict: Fail, cause: "cpu", words: "in main.render"},
		{name: "a fifth of one function", both: func(b *build) { b.rate = 6000 }, canary: func(b *build) { b.cpu[inPrice] *= 1.2 },
			verdict: Fail, cause: "cpu", words: "CPU time rose in main.price"},
		{name: "a rise that a gain hides", canary: func(b *build) { b.cpu[inPrice] += 200e-6; b.cpu[inRender] -= 200e-6 },
			verdict: Fail, cause: "cpu", words: "in main.price"},
		{name: "overheads of a light load", canary: func(b *build) { b.rate /= 5; b.cpu[inRuntime] *= 4 }, verdict: Inconclusive, cause: "cpu", words: "similar loads"},
		{name: "a regression under a light load", canary: func(b *build) { b.rate /= 4; b.cpu[inPrice] *= 3 }, verdict: Fail, cause: "cpu", words: "in main.price"},
		{name: "noisy", canary: func(b *build) {
			b.edit = func(i int, w *window.Window) { w.Profiles[window.CPU].Work /= 0.5 + float64(i%2) }
		}, verdict: Inconclusive, cause: "cpu", words: "would be enough"},
		{name: "idle", both: func(b *build) { b.rate = 1 }, verdict: Inconclusive, cause: "cpu", words: "nearly idle"},
		{name: "few requests", both: func(b *build) { b.edit = func(_ int, w *window.Window) { w.Requests = 5 } },
			verdict: Inconclusive, cause: "errors", words: "only 50 requests"},
		{name: "two windows", both: func(b *build) { b.windows = 2 }, verdict: Inconclusive, cause: "cpu", words: "2 windows cannot tell"},
		{name: "allocation", canary: func(b *build) { b.bytes[inPrice] = 50e3 }, verdict: Fail, cause: "allocations", words: "in main.price"},
		{name: "hot lock", canary: func(b *build) { b.locks[atLock] = 1e-3; slow(b) }, verdict: Fail, cause: "locks", words: "held by main.audit"},
		{name: "a lock whose waits are uneven", canary: func(b *build) {
			slow(b)
			b.edit = func(i int, w *window.Window) {
				w.Profiles[window.Locks].Weights[atLock] = []float64{0, 0, 0, 0, 5, 5, 5, 5, 5, 5}[i] * w.Requests
			}
		}, verdict: Fail, cause: "locks", words: "most likely because waiting for locks rose too"},
		{name: "first lock", both: func(b *build) { b.locks = nil }, canary: func(b *build) { b.locks = weights{atLock: 1e-3} },
			verdict: Fail, cause: "locks", words: "held by main.audit"},
		{name: "ten times a trifling wait", canary: func(b *build) { b.locks[atLock] *= 10 }, verdict: Pass},
		{name: "squeeze", canary: func(b *build) { b.metrics[window.CPUWait], b.locks[atLock] = 0.02, 1e-3; slow(b) },
			verdict: Fail, cause: "cpu-wait", words: "short of CPU"},
		{name: "slow backend", canary: func(b *build) { slow(b); level(window.Goroutines, atBackend, func(float64) float64 { return 15 })(b) },
			verdict: Fail, cause: "latency-mean", words: "wait for a slow backend in main.ask"},
		{name: "tail", canary: func(b *build) { b.metrics[window.LatencyP99] *= 4 }, verdict: Fail, cause: "latency-p99", words: "look for a slow backend"},
		{name: "stalls", canary: func(b *build) {
			b.edit = func(i int, w *window.Window) {
				if i == 4 {
					w.Metrics[window.LatencyP99] = window.Metric{Value: 5, Source: window.LatencyP99}
				}
			}
		}, verdict: Inconclusive, cause: "latency-p99", words: "a few windows only"},
		{name: "503", canary: func(b *build) {
			b.metrics[window.Errors] = 0.03
			b.edit = func(_ int, w *window.Window) { w.Statuses = map[string]float64{"500": 1, "503": 40} }
		}, verdict: Fail, cause: "errors", words: "status 503"},
		{name: "one window of errors", canary: func(b *build) {
			b.edit = func(i int, w *window.Window) {
				if i == 4 {
					w.Metrics[window.Errors] = window.Metric{Value: 0.5, Source: window.Errors}
				}
			}
		}, verdict: Inconclusive, cause: "errors"},
		{name: "both failing", both: func(b *build) { b.metrics[window.Errors] = 0.7 }, verdict: Inconclusive, cause: "errors", words: "both sides are failing"},
		{name: "401", canary: func(b *build) { b.metrics[window.Rejections] = 0.5 }, verdict: Fail, cause: "rejections"},
		{name: "pauses", canary: func(b *build) { b.metrics[window.GCPauses] = 0.05 }, verdict: Fail, cause: "gc-pauses"},
		{name: "leak", canary: level(window.Heap, inSession, func(i float64) float64 { return (20 + i) * mb }),
			verdict: Fail, cause: "heap-growth", words: "20 MiB -> 29 MiB, allocated by main.remember"},
		{name: "old leak", canary: level(window.Heap, inSession, func(float64) float64 { return 900 * mb }), verdict: Fail, cause: "heap", words: "main.remember"},
		{name: "warming", canary: level(window.Heap, inSession, func(i float64) float64 { return i * mb }), verdict: Inconclusive, cause: "heap-growth", words: "cache"},
		{name: "levelling off", canary: level(window.Heap, inSession, func(i float64) float64 { return (35 - 15/(1+i)) * mb }),
			verdict: Inconclusive, cause: "heap-growth", words: "levelling off"},
		{name: "both reject everything", both: func(b *build) { b.metrics[window.Rejections] = 1 }, verdict: Inconclusive, cause: "rejections", words: "reject nearly all"},
		{name: "one step", canary: level(window.Heap, inSession, func(i float64) float64 { return (20 + 8*min(i, 1)) * mb }),
			verdict: Inconclusive, cause: "heap-growth", words: "not steadily"},
		{name: "a leak between collections", both: uncollected(mb, 0), canary: uncollected(1.8*mb, 1),
			verdict: Inconclusive, cause: "heap-growth", words: "allocated 24 MiB more"},
		{name: "garbage that was collected", both: uncollected(mb, 0), canary: uncollected(1.8*mb, 2), verdict: Pass},
		{name: "no collection and no excess", both: uncollected(mb, 0), canary: uncollected(1.2*mb, 0), verdict: Pass},
		{name: "no collection and more load", both: uncollected(mb, 0), canary: func(b *build) { b.rate *= 1.8; uncollected(1.8*mb, 0)(b) }, verdict: Pass},
		{name: "no collection and no counters", both: func(b *build) { b.bytes = nil }, verdict: Inconclusive, cause: "heap-growth", words: "never moved"},
		{name: "the gate's requests alone", both: observed(10, 35, 0), verdict: Inconclusive, cause: "errors", words: "the gate's own requests"},
		{name: "the gate's requests dilute", both: observed(10, 100, 3), verdict: Inconclusive, cause: "errors", words: "the gate's own requests"},
		{name: "the gate's profile in the mean", both: observed(10, 1500, 3), canary: func(b *build) { observed(10, 300, 3)(b); b.metrics[window.LatencyMean] += 0.008 },
			verdict: Inconclusive, cause: "latency-mean", words: "the gate's own requests"},
		{name: "the gate's requests among many", both: observed(10, 15000, 3), verdict: Pass},
		{name: "stalls that look like the gate's", both: observed(3, 100, 3), verdict: Pass},
		{name: "both filling", both: level(window.Heap, inSession, func(i float64) float64 { return (20 + i) * mb }), verdict: Pass},
		{name: "a pool of connections", canary: level(window.Goroutines, inWrite, func(i float64) float64 { return 20 * i }), verdict: Pass},
		{name: "goroutines that run do not wait", canary: func(b *build) {
			slow(b)
			b.edit = func(_ int, w *window.Window) {
				w.Profiles[window.Goroutines].Weights = weights{inPrice: 5, atBackend: 3}
			}
		}, verdict: Fail, cause: "latency-mean", words: "slow backend in main.ask"},
		{name: "goroutine leak", canary: func(b *build) {
			b.edit = func(i int, w *window.Window) {
				w.Profiles[window.Goroutines].Weights = weights{atBackend: 100 * float64(i), inWrite: 200 * float64(i)}
			}
		},
			verdict: Fail, cause: "goroutine-growth", words: "in main.ask"},

		{name: "no error rate", both: missing(window.Errors), verdict: Inconclusive, cause: "errors", words: "it is gone; to judge without it, add -skip errors"},
		{name: "no latency", both: missing(window.LatencyMean), verdict: Inconclusive, cause: "latency-mean", words: "-skip latency"},
		{name: "no GC pauses", both: missing(window.GCPauses), verdict: Pass, words: "all 12"},
		{name: "GC pauses of one side", canary: missing(window.GCPauses), verdict: Inconclusive, cause: "gc-pauses", words: "on the canary: it is gone"},
		{name: "mutex profile of one side", canary: missing("locks"), verdict: Inconclusive, cause: "locks", words: "on the canary"},
		{name: "a failure outweighs a doubt", both: missing(window.Errors), canary: slow, verdict: Fail, cause: "latency-mean"},
		{name: "renamed metric", canary: func(b *build) {
			b.edit = func(_ int, w *window.Window) { w.Metrics[window.Errors] = window.Metric{Source: "other"} }
		}, verdict: Inconclusive, cause: "errors", words: "comes from both"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			base, canary, random := healthy(), healthy(), seeded()
			if tc.both != nil {
				tc.both(base)
				tc.both(canary)
			}
			if tc.canary != nil {
				tc.canary(canary)
			}
			r := mustCompare(t, base.service(random), canary.service(random), config.Default())
			expect(t, r, tc.verdict, tc.cause, tc.words)
			if _, err := json.Marshal(r); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestFiles(t *testing.T) {
	cpu, locks, bytes := []window.Kind{window.CPU}, []window.Kind{window.Locks}, []window.Kind{window.Allocations}
	all := slices.Concat(cpu, locks, bytes)
	empty := func(kind window.Kind) func(*build) {
		return func(b *build) { b.edit = func(_ int, w *window.Window) { clear(w.Profiles[kind].Weights) } }
	}
	for _, tc := range []struct {
		name         string
		kinds        []window.Kind
		windows      int
		canary       func(*build)
		verdict      Verdict
		cause, words string
	}{
		{"same", all, 10, func(*build) {}, Pass, "", "all 3 checks"},
		{"three files", cpu, 3, func(b *build) { b.cpu[inPrice] *= 6 }, Fail, "cpu", "main.price"},
		{"one file", cpu, 1, func(*build) {}, Inconclusive, "cpu", "one window cannot tell a change from noise: about "},
		{"one file, far worse", all, 1, func(b *build) { b.cpu[inPrice] *= 6 }, Inconclusive, "cpu", "about 5 per side would be enough"},
		{"a function", cpu, 10, func(b *build) { b.cpu[inPrice] += 200e-6 }, Fail, "cpu", "share of CPU time in main.price"},
		{"a gain is no regression of the rest", cpu, 10, func(b *build) { b.cpu[inRender] /= 20; b.rate *= 1.3 }, Pass, "", ""},
		{"everything slower alike", cpu, 10, func(b *build) {
			for s := range b.cpu {
				b.cpu[s] *= 1.5
			}
		}, Inconclusive, "cpu", "more load or more cost everywhere"},
		{"allocation", bytes, 10, func(b *build) { b.bytes[inToken] *= 3 }, Fail, "allocations", "main.hash"},
		{"the only lock, a thousand times hotter", locks, 10, func(b *build) { b.locks[atLock] *= 1e3 }, Fail, "locks", "main.audit"},
		{"empty CPU", all, 10, empty(window.CPU), Inconclusive, "cpu", "some.pprof is empty"},
		{"empty allocs", bytes, 10, empty(window.Allocations), Inconclusive, "allocations", "is empty"},
		{"empty mutex", locks, 10, empty(window.Locks), Inconclusive, "locks", "empty"},
		{"idle for long", cpu, 10, func(b *build) {
			b.edit = func(_ int, w *window.Window) {
				*w.Profiles[window.CPU] = window.Profile{Wall: time.Minute, Quantum: 0.01, Weights: weights{inRuntime: 0.2}}
			}
		}, Inconclusive, "cpu", "nearly idle"},
		{"nothing to compare", []window.Kind{window.Goroutines}, 10, func(*build) {}, Inconclusive, "", "nothing could be compared"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			base, canary, random := healthy(), healthy(), seeded()
			base.windows, canary.windows = tc.windows, tc.windows
			tc.canary(canary)
			r := mustCompare(t, base.files(random, tc.kinds...), canary.files(random, tc.kinds...), config.Default())
			expect(t, r, tc.verdict, tc.cause, tc.words)
		})
	}
}

func TestMismatchedSides(t *testing.T) {
	random := seeded()
	cpu := healthy().files(random, window.CPU)
	if _, err := Compare(cpu, healthy().files(random, window.Locks), config.Default()); err == nil ||
		!strings.Contains(err.Error(), "the baseline has cpu, and the canary has locks") {
		t.Errorf("CPU against mutex profiles: %v", err)
	}
	r := mustCompare(t, cpu, healthy().service(random), config.Default())
	if expect(t, r, Pass, "", "limit for cpu"); !strings.Contains(strings.Join(r.Notes, ""), "metrics were not compared") {
		t.Errorf("files against a service: the notes are %q", r.Notes)
	}
	other := healthy().files(random, window.CPU)
	cpu.Subject, other.Subject = "BenchmarkGet", "BenchmarkPut"
	if _, err := Compare(cpu, other, config.Default()); err == nil {
		t.Error("two different benchmarks were compared")
	}
}

func TestBlameSetsEachRiseAsideOnce(t *testing.T) {
	base, canary, random := healthy(), healthy(), seeded()
	base.rate, canary.rate = 3000, 3000
	canary.cpu[inPrice] *= 3
	canary.cpu[inRender] *= 2.5
	var got []string
	for _, f := range mustCompare(t, base.service(random), canary.service(random), config.Default()).Checks[0].Functions {
		got = append(got, fmt.Sprint(f.Name, f.Callers, f.Callee, " ", f.Significant))
	}
	if want := []string{"main.price[main.handle]main.hash true", "main.render[main.handle]json.Marshal true"}; !slices.Equal(got, want) {
		t.Errorf("blamed %q, want %q", got, want)
	}
}

func TestSettings(t *testing.T) {
	base, canary, random, cfg := healthy(), healthy(), seeded(), config.Default()
	base.metrics["hits"], canary.metrics["hits"] = 0.9, 0.5
	canary.cpu[inPrice] += 200e-6
	judge := func() *Report { return mustCompare(t, base.service(random), canary.service(random), cfg) }

	cfg.Limits["cpu"] = config.Limit{Tolerance: 1}
	expect(t, judge(), Pass, "", "all 13")
	cfg = config.Default()
	cfg.Skip["cpu"] = true
	expect(t, judge(), Pass, "", "all 12")
	cfg.Own = []config.Own{{Name: "hits", Limit: config.Limit{Tolerance: 0.2}}}
	expect(t, judge(), Pass, "", "all 13")
	cfg.Own[0].LowerIsWorse = true
	expect(t, judge(), Fail, "hits", "hits fell")
	cfg.Own[0].Name = "absent"
	expect(t, judge(), Inconclusive, "absent", "cannot be checked")
}

// Where collections are rare the allocation profile moves in lumps.
func TestAllocationFallsBackOnTheCounter(t *testing.T) {
	lumpy := func(bytes float64) *window.Side {
		b := healthy()
		b.edit = func(_ int, w *window.Window) {
			clear(w.Profiles[window.Allocations].Weights)
			w.Metrics[window.Allocated], w.Metrics[window.Collections] = window.Metric{Value: bytes}, window.Metric{}
		}
		return b.service(seeded())
	}
	expect(t, mustCompare(t, lumpy(50*mb), lumpy(100*mb), config.Default()), Fail, "allocations", "34.1 KiB -> 68.3 KiB per request")
}

// Many functions that each vary from run to run must not add up to failures.
func TestNumberOfFunctionsIsAllowedFor(t *testing.T) {
	const trials = 100
	random, verdicts := seeded(), map[Verdict]int{}
	b := &build{windows: 6, rate: 500, cpu: weights{}}
	for i := range 20 {
		b.cpu[stack(fmt.Sprint("main.main main.f", i))] = 30e-6
	}
	for range trials {
		verdicts[mustCompare(t, b.files(random, window.CPU), b.files(random, window.CPU), config.Default()).Verdict]++
	}
	if verdicts[Fail] > trials/50 || verdicts[Pass] < trials*9/10 {
		t.Errorf("the same build gave %v", verdicts)
	}
}

func TestTheAdvisedWindowsAreEnough(t *testing.T) {
	random, b := seeded(), healthy()
	b.rate = 200
	settled, doubts := 0, 0
	for range 30 {
		b.windows = 1
		r := mustCompare(t, b.files(random, window.CPU), b.files(random, window.CPU), config.Default())
		doubts, b.windows = doubts+1, r.WindowsNeeded
		if mustCompare(t, b.files(random, window.CPU), b.files(random, window.CPU), config.Default()).Verdict == Pass {
			settled++
		}
	}
	if settled < doubts*3/4 {
		t.Errorf("the advice settled %d of %d", settled, doubts)
	}
}

func TestPairingCancelsSharedNoise(t *testing.T) {
	s := series{{1, 5, 2, 9, 3}, {1.5, 5.6, 2.5, 9.4, 3.5}}
	if paired, apart := meanRise(s, true).p(), meanRise(s, false).p(); paired > 1e-4 || apart < 0.3 {
		t.Errorf("p is %g in pairs and %g apart", paired, apart)
	}
	// Worked by hand: t = 3/sqrt(1/3+4/3), with 2.94 degrees of freedom.
	if e := meanRise(series{{1, 2, 3}, {3, 5, 7}}, false); fmt.Sprintf("%.3f %.2f %.2f", e.rise/e.stderr, e.df, e.p()) != "2.324 2.94 0.05" {
		t.Errorf("Welch's test gave %+v and p = %g", e, e.p())
	}
}

func TestAFewShortFilesFindAFifthMore(t *testing.T) {
	const trials = 40
	base, canary, random, found := healthy(), healthy(), seeded(), 0
	base.windows, canary.windows = 8, 8
	canary.cpu[inPrice] += 200e-6
	for range trials {
		r := mustCompare(t, base.files(random, window.CPU), canary.files(random, window.CPU), config.Default())
		if r.Verdict == Fail && strings.Contains(r.Reason, "main.price") {
			found++
		}
	}
	if found < trials*19/20 {
		t.Errorf("it was found in %d of %d", found, trials)
	}
}

func TestAnEmptyFileIsNoGain(t *testing.T) {
	for _, kind := range []window.Kind{window.CPU, window.Allocations, window.Locks} {
		for _, emptied := range [][]int{{0}, {1}, {0, 1}} {
			random := seeded()
			for _, kinds := range [][]window.Kind{{kind}, {kind, window.CPU}} {
				sides := []*window.Side{healthy().files(random, kinds...), healthy().files(random, kinds...)}
				for _, i := range emptied {
					for _, p := range sides[i].Profiles(kind) {
						clear(p.Weights)
					}
				}
				for _, p := range slices.Concat(sides[0].Profiles(kind), sides[1].Profiles(kind)) {
					p.Work = 1500
				}
				expect(t, mustCompare(t, sides[0], sides[1], config.Default()), Inconclusive, string(kind), "empty")
			}
		}
	}
}

func TestRecordings(t *testing.T) {
	random := seeded()
	record := func(traced bool) *window.Side {
		b, kinds := healthy(), []window.Kind{window.CPU}
		if b.locks, b.bytes = nil, nil; traced {
			kinds = append(kinds, window.Locks, window.Allocations)
		}
		side := b.files(random, kinds...)
		side.Recorded = true
		return side
	}
	expect(t, mustCompare(t, record(true), record(true), config.Default()), Pass, "", "all 2 checks")
	expect(t, mustCompare(t, record(true), record(false), config.Default()), Pass, "", "limit for cpu")
	expect(t, mustCompare(t, record(false), record(true), config.Default()), Inconclusive, "locks", "does not scale")
}

func TestAFailingServiceDoesNotPassAgainstFiles(t *testing.T) {
	random, failing, cfg := seeded(), healthy(), config.Default()
	failing.metrics[window.Errors] = 0.05
	base, canary := healthy().files(random, window.CPU), failing.service(random)
	expect(t, mustCompare(t, base, canary, cfg), Inconclusive, "errors", "of the canary's requests failed")
	cfg.Skip[window.Errors] = true
	expect(t, mustCompare(t, base, canary, cfg), Pass, "", "limit for cpu")
}

func TestAServiceNeedsMetricsAndLoadToPassAgainstFiles(t *testing.T) {
	unmeasured := func(rate float64) func(*build) {
		return func(b *build) {
			b.rate, b.edit = rate, func(_ int, w *window.Window) { w.Requests, w.Metrics = 0, nil }
		}
	}
	for _, tc := range []struct {
		kind         window.Kind
		canary       func(*build)
		skipErrors   bool
		verdict      Verdict
		cause, words string
	}{
		{window.CPU, missing(window.Errors), false, Inconclusive, "errors", "it is gone; to judge without it, add -skip errors"},
		{window.CPU, missing(window.Errors), true, Pass, "", ""},
		{window.CPU, observed(0, 5, 0), false, Inconclusive, "errors", "only 50 requests"},
		{window.CPU, observed(10, 35, 3), false, Inconclusive, "errors", "the gate's own requests"},
		{window.Locks, unmeasured(1), true, Inconclusive, "locks", "no load"},
		{window.Locks, unmeasured(500), true, Pass, "", ""},
		{window.Locks, func(b *build) { b.locks, b.cpu = nil, nil }, false, Pass, "", ""},
	} {
		random, canary, cfg := seeded(), healthy(), config.Default()
		tc.canary(canary)
		cfg.Skip[window.Errors] = tc.skipErrors
		expect(t, mustCompare(t, healthy().files(random, tc.kind), canary.service(random), cfg), tc.verdict, tc.cause, tc.words)
	}
}

func TestAdviceNearTheLimitIsPractical(t *testing.T) {
	const windows, trials = 10, 200
	r, random, settled := rule{allowed: 1, bound: 2, alpha: 0.002}, seeded(), 0
	n := r.enough(estimate{rise: 1.05, stderr: 1, df: windows - 1, windows: windows})
	for range trials {
		s, truth := series{make([]float64, n), nil}, 1.05+random.NormFloat64()
		for range n {
			s[1] = append(s[1], truth+math.Sqrt(windows)*random.NormFloat64())
		}
		if r.judge(meanRise(s, true)) != Inconclusive {
			settled++
		}
	}
	if n > 6*windows || settled < trials*3/4 {
		t.Errorf("%d windows were advised, and settled %d of %d", n, settled, trials)
	}
	check := &Check{Name: "cpu"}
	if new(comparison).wantWindows(check, "CPU time", windows, 400); check.WindowsNeeded > 0 || !strings.Contains(check.Reason, "longer ones or more load") {
		t.Errorf("got %+v", check)
	}
}

func TestPatternsThatOverlapAreNoted(t *testing.T) {
	random := seeded()
	base, canary := healthy().files(random, window.CPU), healthy().files(random, window.CPU)
	for i, p := range canary.Profiles(window.CPU) {
		p.File = fmt.Sprint("new", i)
	}
	for _, overlap := range []bool{false, true} {
		if overlap {
			base.Windows = append(base.Windows, canary.Windows[3:]...)
		}
		if notes := fmt.Sprint(mustCompare(t, base, canary, config.Default()).Notes); strings.Contains(notes, "Both sides hold") != overlap || strings.Contains(notes, "new3") != overlap {
			t.Errorf("with an overlap: %v; the notes are %s", overlap, notes)
		}
	}
}

func TestNoTrafficIsNoReasonToSkip(t *testing.T) {
	b := healthy()
	b.edit = func(_ int, w *window.Window) {
		delete(w.Metrics, window.Errors)
		w.Missing[window.Errors] = "requests_total" + window.NoTraffic
	}
	r := mustCompare(t, b.service(seeded()), b.service(seeded()), config.Default())
	if expect(t, r, Inconclusive, "errors", "send it traffic"); strings.Contains(r.Reason, "-skip") {
		t.Error(r.Reason)
	}
}
