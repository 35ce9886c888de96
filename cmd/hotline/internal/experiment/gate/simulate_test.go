package gate

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

const mb = 1 << 20

// stack reads "main.a main.b", outermost first.
func stack(functions string) window.Stack {
	return window.Stack(strings.Join(strings.Fields(functions), "\n"))
}

var (
	inToken   = stack("net/http.(*conn).serve main.handle main.token main.hash crypto/sha256.block")
	inPrice   = stack("net/http.(*conn).serve main.handle main.price main.hash crypto/sha256.block")
	inRender  = stack("net/http.(*conn).serve main.handle main.render example.com/json.Marshal@ example.com/json.encode@")
	inWrite   = stack("net/http.(*conn).serve syscall.write")
	inRuntime = stack("runtime.mcall runtime.schedule")
	atLock    = stack("net/http.(*conn).serve main.handle main.audit sync.(*Mutex).Unlock")
	atBackend = stack("net/http.(*conn).serve main.handle main.ask net/http.(*Client).do net/http.(*Transport).roundTrip runtime.gopark")
	inSession = stack("net/http.(*conn).serve main.handle main.remember")
)

type weights = map[window.Stack]float64

// A build is a simulated service. Its weights are for each request.
type build struct {
	windows           int
	rate              float64
	cpu, locks, bytes weights
	metrics           map[string]float64
	noise             float64 // of the machine's speed in a window
	edit              func(i int, w *window.Window)
}

func healthy() *build {
	return &build{
		windows: 10, rate: 500, noise: 0.03,
		cpu:   weights{inToken: 250e-6, inPrice: 250e-6, inRender: 250e-6, inWrite: 150e-6, inRuntime: 100e-6},
		locks: weights{atLock: 2e-6},
		bytes: weights{inRender: 40e3, inToken: 20e3},
		metrics: map[string]float64{
			window.Errors: 0.001, window.Rejections: 0.01, window.CPUWait: 300e-6, window.GCPauses: 0.001,
			window.LatencyMean: 0.004, window.LatencyP95: 0.009, window.LatencyP99: 0.02,
		},
	}
}

func (b *build) service(random *rand.Rand) *window.Side {
	const wall = 3 * time.Second
	side := &window.Side{Name: "service", Service: true}
	for i := range b.windows {
		requests, speed := b.rate*wall.Seconds(), math.Exp(b.noise*random.NormFloat64())
		w := &window.Window{
			Start: time.Unix(0, 0).Add(time.Duration(i) * wall), Wall: wall, Requests: requests,
			Metrics: map[string]window.Metric{}, Missing: map[string]string{},
			Profiles: map[window.Kind]*window.Profile{
				window.CPU:         sample(random, b.cpu, requests*speed, 0.01),
				window.Locks:       sample(random, b.locks, requests*speed, 1e-4),
				window.Allocations: sample(random, b.bytes, requests, mb/2),
				window.Heap:        {Weights: weights{inSession: 20*mb + mb*random.Float64()}},
				window.Goroutines:  {Weights: weights{inWrite: 20, atBackend: 1}},
			},
		}
		for _, p := range w.Profiles {
			p.Wall, p.Work = wall, requests
		}
		for _, name := range slices.Sorted(maps.Keys(b.metrics)) {
			w.Metrics[name] = window.Metric{Value: b.metrics[name] * math.Exp(0.1*random.NormFloat64()), Source: name}
		}
		if b.edit != nil {
			b.edit(i, w)
		}
		side.Windows = append(side.Windows, w)
	}
	return side
}

// files returns what pprof files of some kinds would hold: no work and no metrics.
func (b *build) files(random *rand.Rand, kinds ...window.Kind) *window.Side {
	side := b.service(random)
	side.Service = false
	for _, w := range side.Windows {
		w.Requests, w.Metrics = 0, nil
		maps.DeleteFunc(w.Profiles, func(kind window.Kind, p *window.Profile) bool {
			p.Work, p.File = 0, "some.pprof"
			return !slices.Contains(kinds, kind)
		})
	}
	return side
}

// sample takes a sample for each quantum of weight, as a profiler does.
func sample(random *rand.Rand, costs weights, requests, quantum float64) *window.Profile {
	p := &window.Profile{Quantum: quantum, Weights: weights{}}
	stacks, total := slices.Sorted(maps.Keys(costs)), (&window.Profile{Weights: costs}).Total()
	for range int(total*requests/quantum + random.Float64()) {
		at := random.Float64() * total
		for _, s := range stacks {
			if at -= costs[s]; at < 0 {
				p.Weights[s] += quantum
				break
			}
		}
	}
	return p
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func mustCompare(t *testing.T, base, canary *window.Side, cfg *config.Config) *Report {
	t.Helper()
	r, err := Compare(base, canary, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func expect(t *testing.T, r *Report, verdict Verdict, cause, words string) {
	t.Helper()
	if r.Verdict != verdict || r.Cause != cause || !strings.Contains(r.Reason, words) {
		t.Errorf("got %s by %q: %s\nwant %s by %q, with %q", r.Verdict, r.Cause, r.Reason, verdict, cause, words)
	}
}
