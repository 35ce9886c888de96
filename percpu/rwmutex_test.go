package percpu

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/hotline-go/hotline/internal/testutil/proctest"
)

type lockStep int

const (
	readLock lockStep = iota
	readUnlock
	writeLock
	writeUnlock
)

// lockModel's state is the number of readers, or -1 for a writer.
var lockModel = porcupine.Model{
	Init: func() any { return 0 },
	Step: func(state, input, _ any) (bool, any) {
		switch n := state.(int); input.(lockStep) {
		case readLock:
			return n >= 0, n + 1
		case readUnlock:
			return n > 0, n - 1
		case writeLock:
			return n == 0, -1
		default:
			return n == -1, 0
		}
	},
}

// useLock takes and releases mu in a random way, and passes each step to record.
// A try that fails is no step.
func useLock(mu *RWMutex, rng *rand.Rand, record func(lockStep, func() bool) bool) {
	var token RToken
	lock, unlock := readLock, func() bool { mu.RUnlock(token); return true }
	take := func() bool { token = mu.RLock(); return true }
	switch dice := rng.IntN(10); dice {
	case 0:
		take = func() (ok bool) { token, ok = mu.TryRLock(); return ok }
	case 1, 2, 3:
		lock, unlock, take = writeLock, func() bool { mu.Unlock(); return true }, mu.TryLock
		if dice > 1 {
			take = func() bool { mu.Lock(); return true }
		}
	}
	if record(lock, take) {
		if rng.IntN(3) == 0 {
			runtime.Gosched()
		}
		record(lock+1, unlock)
	}
}

// spreadNow acts as a reader does that finds the lock contended.
func spreadNow(mu *RWMutex, credit int32) {
	mu.readers.Grow(0)
	mu.credit.Store(uint32(credit))
	mu.mode.CompareAndSwap(0, spread)
}

func TestRWMutexIsLinearizable(t *testing.T) {
	proctest.Vary(t)
	for seed := range uint64(30) {
		var mu RWMutex
		var clock atomic.Int64
		var wg sync.WaitGroup
		var histories [5][]porcupine.Operation
		for w := range histories {
			record := func(step lockStep, do func() bool) bool {
				start := clock.Add(1)
				if !do() {
					return false
				}
				histories[w] = append(histories[w], porcupine.Operation{ClientId: w, Input: step, Call: start, Return: clock.Add(1)})
				return true
			}
			wg.Go(func() {
				rng := rand.New(rand.NewPCG(seed, uint64(w)))
				for i := range 100 {
					if seed%3 != 0 && i%10 == 0 {
						spreadNow(&mu, int32(i))
					}
					useLock(&mu, rng, record)
				}
			})
		}
		wg.Wait()
		var all []porcupine.Operation
		for _, h := range histories {
			all = append(all, h...)
		}
		if !porcupine.CheckOperations(lockModel, all) {
			t.Fatalf("the history of seed %d is not linearizable", seed)
		}
	}
}

// Nothing but the lock orders these accesses, so -race checks its edges too.
func TestRWMutexGuardsPlainData(t *testing.T) {
	proctest.Vary(t)
	const workers, rounds, period = 6, 40000, 20
	var mu RWMutex
	var a, b int
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for i := range rounds {
				if i%1000 == 1 {
					spreadNow(&mu, maxCredit)
				}
				if i%period == 0 {
					mu.Lock()
					a++
					b--
					mu.Unlock()
					continue
				}
				token := mu.RLock()
				if a+b != 0 {
					t.Error("a reader saw half a write")
				}
				mu.RUnlock(token)
			}
		})
	}
	wg.Wait()
	if a != workers*rounds/period {
		t.Errorf("%d writes took effect, want %d", a, workers*rounds/period)
	}
}

func waitUntil(ready func() bool) {
	for !ready() {
		time.Sleep(100 * time.Microsecond)
	}
}

func TestWaitingWriterGoesBeforeNewReaders(t *testing.T) {
	var mu RWMutex
	var order []string
	var wg sync.WaitGroup
	tokens := []RToken{mu.RLock()}
	spreadNow(&mu, maxCredit)
	tokens = append(tokens, mu.RLock(), mu.RLock())
	wg.Go(func() { mu.Lock(); order = append(order, "writer"); mu.Unlock() })
	waitUntil(func() bool { return mu.sleeper.Load() != nil })
	if _, ok := mu.TryRLock(); ok || mu.TryLock() {
		t.Fatal("a try went ahead of a waiting writer")
	}
	wg.Go(func() { token := mu.RLock(); order = append(order, "reader"); mu.RUnlock(token) })
	time.Sleep(2 * time.Millisecond)
	for _, token := range tokens {
		wg.Go(func() { mu.RUnlock(token) })
	}
	wg.Wait()
	if got := strings.Join(order, " "); got != "writer reader" {
		t.Errorf("order: %s", got)
	}
}

// In a bubble, time passes only when the writer's timeout is all that is left.
func TestLeavingReaderWakesTheWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu RWMutex
		token, start := mu.RLock(), time.Now()
		go func() { synctest.Wait(); mu.RUnlock(token) }()
		mu.Lock()
		defer mu.Unlock()
		if waited := time.Since(start); waited != 0 {
			t.Errorf("the writer slept for %v after the reader had left", waited)
		}
	})
}

func TestRWMutexMisuse(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var mu RWMutex
	shared := mu.RLock()
	mu.RUnlock(shared)
	spreadNow(&mu, maxCredit)
	first, second := mu.RLock(), mu.RLock()
	if mu.TryLock() {
		t.Fatal("TryLock ignored the readers")
	}
	mu.RUnlock(first)
	mu.RUnlock(second)
	for name, misuse := range map[string]func(){
		"first token twice":  func() { mu.RUnlock(first) },
		"second token twice": func() { mu.RUnlock(second) },
		"shared token twice": func() { mu.RUnlock(shared) },
		"zero token":         func() { mu.RUnlock(RToken{}) },
		"Unlock":             mu.Unlock,
	} {
		if got := proctest.Panic(misuse); !strings.HasPrefix(got, "percpu: ") {
			t.Errorf("%s: panicked with %q", name, got)
		}
		if !mu.TryLock() {
			t.Fatalf("%s: the lock is left held", name)
		}
		mu.Unlock()
	}
}

func TestModeFollowsTheShareOfWrites(t *testing.T) {
	var mu RWMutex
	spreadNow(&mu, 0)
	visits := int(mu.visits())
	for _, c := range []struct {
		reads int
		want  uint32
	}{{4, 0}, {100, spread}, {4, 0}} {
		for range 200 {
			for range c.reads * visits {
				mu.RUnlock(mu.RLock())
			}
			mu.Lock()
			mu.Unlock() //nolint:staticcheck // only the locking counts
		}
		if got := mu.mode.Load(); got != c.want {
			t.Errorf("with %d reads a write for each processor, the mode is %d, want %d", c.reads, got, c.want)
		}
	}
}
