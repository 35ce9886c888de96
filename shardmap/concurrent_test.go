package shardmap

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/hotline-go/hotline/internal/testutil/proctest"
)

const historyKeys = 14

// wholeMap specifies the map as one object, so that Clear is checked too.
var wholeMap = porcupine.Model{
	Init: func() any { return [historyKeys]int{} },
	Step: func(state, input, output any) (bool, any) {
		values, c := state.([historyKeys]int), input.(call)
		if c.verb == doClear {
			return true, [historyKeys]int{}
		}
		want, next := c.specify(values[c.key])
		values[c.key] = next
		return output == want, values
	},
}

// record runs random calls on several goroutines. Each is run by place.
func record(s subject, seed uint64, place func(worker int, run func())) []porcupine.Operation {
	const workers, calls = 4, 150
	var clock, ready atomic.Int64
	var wg sync.WaitGroup
	history := make([]porcupine.Operation, workers*calls)
	for w := range workers {
		run := func() {
			rng := rand.New(rand.NewPCG(seed, uint64(w)))
			for ready.Add(1); ready.Load() < workers; {
				runtime.Gosched()
			}
			for i := range calls {
				c := randomCall(rng, historyKeys)
				if dice := rng.IntN(100); dice < 40 {
					c.verb = doLoad
				} else if dice == 99 && seed%2 == 0 {
					c.verb = doClear
				}
				start := clock.Add(1)
				got := s.do(c)
				history[w*calls+i] = porcupine.Operation{ClientId: w, Input: c, Call: start, Output: got, Return: clock.Add(1)}
			}
		}
		wg.Go(func() { place(w, run) })
	}
	wg.Wait()
	return history
}

func checkLinearizable(t *testing.T, rounds uint64, create func() subject, place func(int, func())) {
	t.Helper()
	for seed := range rounds {
		if !porcupine.CheckOperations(wholeMap, record(create(), seed, place)) {
			t.Fatalf("the history of seed %d is not linearizable", seed)
		}
	}
}

func TestLinearizable(t *testing.T) {
	proctest.Vary(t)
	eachSubject(t, func(t *testing.T, create func() subject) {
		checkLinearizable(t, 20, create, func(_ int, run func()) { run() })
	})
}

// A history is too short to hit a window of a few instructions. Here a writer
// keeps raising the values of a few keys and pushing them about with others,
// while readers check that those keys never vanish, tear or go back.
func TestStableKeysSurviveChurn(t *testing.T) {
	const stable = 9
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	eachSubject(t, func(t *testing.T, create func() subject) {
		s := create()
		for key := range stable {
			s.do(call{verb: doStore, key: key, value: 1})
		}
		var done atomic.Bool
		var wg sync.WaitGroup
		wg.Go(func() {
			for last := [stable]int{}; !done.Load() && !t.Failed(); {
				checkStable(t, s, last[:])
			}
		})
		rng := rand.New(rand.NewPCG(3, 4))
		for i, end := 2, time.Now().Add(150*time.Millisecond); time.Now().Before(end); i++ {
			s.do(call{verb: doStore, key: i % stable, value: i})
			s.do(randomCallAbove(rng, stable, 8))
			if i%2000 == 0 { // grow and shrink
				for _, v := range []verb{doStore, doDelete} {
					for key := 100; key < 400; key++ {
						s.do(call{verb: v, key: key, value: 1})
					}
				}
			}
		}
		done.Store(true)
		wg.Wait()
	})
}

func randomCallAbove(rng *rand.Rand, first, keys int) call {
	c := randomCall(rng, keys)
	c.key += first
	return c
}

func checkStable(t *testing.T, s subject, last []int) {
	for i := range 20 * len(last) {
		key := i % len(last)
		got := s.do(call{verb: doLoad, key: key})
		if !got.ok || got.value < last[key] {
			t.Errorf("key %d went from %d to %+v", key, last[key], got)
		}
		last[key] = got.value
	}
	visits := map[int]int{}
	for key, value := range s.entries() {
		if visits[key]++; visits[key] > 1 || value < 1 || key < len(last) && value < last[key] {
			t.Errorf("visit %d to key %d found %d", visits[key], key, value)
		}
	}
	for key := range last {
		if visits[key] == 0 {
			t.Errorf("iteration missed key %d", key)
		}
	}
}

func TestWritersShareResizes(t *testing.T) {
	const workers, each = 8, 6000
	proctest.Vary(t)
	m := New[int, int]()
	var wg sync.WaitGroup
	for w := range workers {
		wg.Go(func() {
			for i := range each {
				m.Store(w*each+i, i)
				m.Compute(-1, func(n int, _ bool) (int, Op) { return n + 1, Update })
			}
			for i := 10; i < each; i++ {
				if got, ok := m.LoadAndDelete(w*each + i); !ok || got != i {
					t.Errorf("key %d held %d, %v", w*each+i, got, ok)
					return
				}
			}
		})
	}
	wg.Wait()
	if got := maps.Collect(m.All()); got[-1] != workers*each || len(got) != workers*10+1 || m.Len() != len(got) {
		t.Errorf("counted %d, and %d entries are left, of length %d", got[-1], len(got), m.Len())
	}
}

// A stalled writer holds up writers, even into a resize, but no reader.
func TestReadersNeverWait(t *testing.T) {
	m := New[int, int]()
	m.Store(0, 1)
	g, entered, release := m.table.Load().at(0), make(chan struct{}), make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		m.Compute(0, func(int, bool) (int, Op) { close(entered); <-release; return 2, Update })
	})
	<-entered
	const sleepers = 50
	for i := range sleepers {
		wg.Go(func() { m.Store(1+i, i) })
	}
	for g.waitRoom().sleepers.Load() < sleepers {
		time.Sleep(time.Millisecond)
	}
	if got, _ := m.Load(0); got != 1 || len(maps.Collect(m.All())) != 1 {
		t.Errorf("read %d during a stalled write", got)
	}
	close(release)
	wg.Wait()
	if got, _ := m.Load(0); got != 2 || m.Len() != 1+sleepers {
		t.Errorf("afterwards the value is %d and the length %d", got, m.Len())
	}
}

// Under -race, this fails unless a write synchronizes with the read that sees it.
func TestStorePublishesTheValue(t *testing.T) {
	m := New[int, *int]()
	go func() {
		for i := range 1000 {
			p := new(int)
			*p = i
			m.Store(i%10, p)
		}
	}()
	for sum := 0; sum != 9945; runtime.Gosched() {
		sum = 0
		for p := range m.Values() {
			sum += *p
		}
	}
}
