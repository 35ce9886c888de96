package pool

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
	"weak"

	"pgregory.net/rapid"

	"github.com/hotline-go/hotline/cacheline"
	_ "github.com/hotline-go/hotline/internal/testutil/seeded"
)

type object struct {
	owner int
	next  *object
}

// oneProc makes reuse certain: the test cannot move to another list.
func oneProc(t *testing.T) {
	before := runtime.GOMAXPROCS(1)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

// cycle gets n objects and then puts them all.
func cycle[T any](p *Pool[T], n int) []*T {
	all := make([]*T, n)
	for i := range all {
		all[i] = p.Get()
	}
	for _, x := range all {
		p.Put(x)
	}
	return all
}

func wantPanic(t *testing.T, want string, f func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
			t.Errorf("panic %q, want %q", got, want)
		}
	}()
	f()
}

// collectUntil runs garbage collections until done.
func collectUntil(t *testing.T, done func() bool) {
	t.Helper()
	for range 2000 {
		if runtime.GC(); done() {
			return
		}
		time.Sleep(time.Millisecond)
	}
	t.Fatal("still waiting after 2000 collections")
}

func TestHooksAndStats(t *testing.T) {
	var calls []string
	hook := func(name string) func(*object) {
		return func(x *object) { calls = append(calls, fmt.Sprint(name, x.owner)) }
	}
	// Debug uses no per-processor list, so the outcome is the same wherever this runs.
	p := New[object](Debug(), OnAlloc(hook("alloc")), OnReuse(hook("reuse")), OnFree(hook("free")), MaxObjects(1))
	a, b := p.Get(), p.Get()
	a.owner, b.owner = 1, 2
	p.Put(a)
	p.Put(b)
	p.Put(nil)
	p.Put(p.Get())
	if got, want := p.Stats(), (Stats{Reuses: 1, Allocs: 2, Puts: 3, Frees: 1, Idle: 1, IdleBytes: cacheline.Size}); got != want {
		t.Errorf("Stats = %+v, want %+v", got, want)
	}
	p.Drain()
	if got, want := strings.Join(calls, " "), "alloc0 alloc0 free2 reuse1 free1"; got != want {
		t.Errorf("hooks ran as %q, want %q", got, want)
	}
}

func TestReusesThroughDepot(t *testing.T) {
	oneProc(t)
	p := New[object]()
	cycle(p, 1000)
	cycle(p, 1000)
	if s := p.Stats(); s.Reuses < 1000-2*listSize || s.Allocs+s.Reuses != 2000 {
		t.Errorf("Stats = %+v, want about 1000 reuses in 2000 Gets", s)
	}
}

func TestBurstsStayOnTheirProcessor(t *testing.T) {
	oneProc(t)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	p := New[object]()
	for range 3 {
		cycle(p, 1000)
	}
	p.store.mu.Lock()
	defer p.store.mu.Unlock()
	if n := len(p.store.depot); n > listSize {
		t.Errorf("%d objects of a burst of 1000 went to the depot", n)
	}
}

func TestBoundAndAccounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bound := rapid.IntRange(1, 600).Draw(t, "bound")
		p := New[object](rapid.SampledFrom([]Option{MaxObjects(bound), MaxBytes(bound*cacheline.Size + 5)}).Draw(t, "option"))
		held := map[*object]bool{}
		for _, n := range rapid.SliceOfN(rapid.IntRange(-700, 700), 1, 8).Draw(t, "steps") {
			for ; n > 0; n-- {
				x := p.Get()
				if held[x] {
					t.Fatal("an object was handed out twice")
				}
				held[x] = true
			}
			for x := range held {
				if n++; n > 0 {
					break
				}
				delete(held, x)
				p.Put(x)
			}
			s := p.Stats()
			if s.Idle > bound || int(s.Allocs-s.Frees) != len(held)+s.Idle || int(s.Allocs+s.Reuses-s.Puts) != len(held) {
				t.Fatalf("Stats = %+v with %d held and a bound of %d", s, len(held), bound)
			}
		}
	})
}

func TestObjectsShareNoLine(t *testing.T) {
	checkLines[byte](t)
	checkLines[struct{}](t)
	checkLines[object](t)
	checkLines[[25]int64](t)
	checkLines[[90]*int](t) // the allocator puts a header before these
}

func checkLines[T any](t *testing.T) {
	all := cycle(New[T](), 200)
	taken := map[uintptr]bool{}
	for _, x := range all {
		start := uintptr(unsafe.Pointer(x))
		for line := start / cacheline.Size; line <= (start+max(unsafe.Sizeof(*x), 1)-1)/cacheline.Size; line++ {
			if taken[line] {
				t.Fatalf("two %T share a line", x)
			}
			taken[line] = true
		}
	}
	runtime.KeepAlive(all)
}

func TestPutDropsObjectWithinLine(t *testing.T) {
	p := New[object]()
	p.Put(p.Get())
	p.Put(&cacheline.MakeSlice[object](2)[1])
	if s := p.Stats(); s.Puts != 2 || s.Frees < 1 {
		t.Errorf("Stats = %+v, want the second Put dropped", s)
	}
}

func TestIdleMemoryIsGivenBack(t *testing.T) {
	p := New[object]()
	var all []weak.Pointer[object]
	for _, x := range cycle(p, 500) {
		all = append(all, weak.Make(x))
	}
	collectUntil(t, func() bool {
		for _, w := range all {
			if w.Value() != nil {
				return false
			}
		}
		return true
	})
	if s := p.Stats(); s.Idle != 0 || s.Frees != s.Allocs {
		t.Errorf("Stats = %+v, want all freed", s)
	}
}

func TestBusyPoolSheds(t *testing.T) {
	p := New[object]()
	cycle(p, 5000)
	collectUntil(t, func() bool {
		cycle(p, 10)
		return p.Stats().Idle < 500
	})
}

func TestAbandonedPoolFreesAndDies(t *testing.T) {
	var freed atomic.Int32
	p := New[object](OnFree(func(*object) { freed.Add(1) }))
	cycle(p, 100)
	w := weak.Make(p)
	collectUntil(t, func() bool { return w.Value() == nil })
	if freed.Load() != 100 {
		t.Errorf("freed %d of 100", freed.Load())
	}
}

func TestGotObjectIsNotKeptAlive(t *testing.T) {
	oneProc(t)
	p := New[object]()
	cycle(p, 200)
	var got []weak.Pointer[object]
	for range 150 {
		got = append(got, weak.Make(p.Get()))
	}
	runtime.GC()
	for i, w := range got {
		if w.Value() != nil {
			t.Fatalf("object %d is alive", i)
		}
	}
	runtime.KeepAlive(p)
}

// Objects pass between goroutines while lists are added, retired and drained.
// The race detector checks the plain writes to owner.
func TestExclusiveUnderChurn(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for _, bound := range []int{3, 100, 100000} {
		var live atomic.Int64
		p := New[object](MaxObjects(bound),
			OnAlloc(func(*object) { live.Add(1) }), OnFree(func(x *object) { x.owner = -1; live.Add(-1) }))
		var stop atomic.Bool
		var wg sync.WaitGroup
		for id := 1; id <= 6; id++ {
			wg.Go(func() {
				for rng := rand.New(rand.NewPCG(1, uint64(id))); !stop.Load(); {
					holdSome(t, p, id, rng.IntN(150))
				}
			})
		}
		for _, procs := range []int{5, 1, 9, 2, 16, 3} {
			runtime.GOMAXPROCS(procs)
			runtime.GC()
			p.Stats()
			p.Drain()
		}
		stop.Store(true)
		wg.Wait()
		if s := p.Stats(); s.Idle > bound || s.Allocs+s.Reuses != s.Puts {
			t.Errorf("Stats = %+v with a bound of %d", s, bound)
		}
		p.Drain()
		if b := p.store.budget; live.Load() != 0 || b.objects.left.Load() != int64(bound) || b.bytes.left.Load() != defaultMaxBytes {
			t.Errorf("after Drain: %d not freed, and room for %d of %d", live.Load(), b.objects.left.Load(), bound)
		}
	}
}

func holdSome(t *testing.T, p *Pool[object], id, n int) {
	var chain *object
	for range n {
		x := p.Get()
		if x.owner != 0 {
			t.Errorf("goroutine %d got an object of %d", id, x.owner)
		}
		x.owner, x.next, chain = id, chain, x
	}
	runtime.Gosched()
	for chain != nil {
		x := chain
		if x.owner != id {
			t.Errorf("goroutine %d lost an object to %d", id, x.owner)
		}
		chain, x.owner, x.next = x.next, 0, nil
		p.Put(x)
	}
}

func TestNoAllocation(t *testing.T) {
	p, b := New[object](), NewBuffers()
	if n := testing.AllocsPerRun(1000, func() { p.Put(p.Get()); b.Put(b.Get(1000)) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestDebugCatchesDoublePut(t *testing.T) {
	p := New[object](Debug(), MaxObjects(1))
	kept, dropped := p.Get(), p.Get()
	for _, x := range []*object{kept, dropped} {
		_, file, line, _ := runtime.Caller(0)
		p.Put(x)
		wantPanic(t, fmt.Sprintf("first put at %s:%d", file, line+1), func() { p.Put(x) })
	}
	p.Put(p.Get()) // the pool still works, and a Get clears the record

	b := NewBuffers(Debug())
	buf := b.Get(10)
	_, file, line, _ := runtime.Caller(0)
	b.Put(buf)
	wantPanic(t, fmt.Sprintf("first put at %s:%d", file, line+1), func() { b.Put(buf[:0]) })
}

func TestMisusePanics(t *testing.T) {
	wantPanic(t, "pool.MaxBytes: the bound is 0", func() { MaxBytes(0) })
	wantPanic(t, "pool.MaxObjects: the bound is -1", func() { MaxObjects(-1) })
	wantPanic(t, "is a func(*int); this pool needs a func(*pool.object)", func() { New[object](OnFree(func(*int) {})) })
	wantPanic(t, "make it with New", func() { new(Pool[int]).Get() })
	wantPanic(t, "nil pointer", func() { (*Pool[int])(nil).Get() })
	wantPanic(t, "nil pointer", func() { (*Buffers)(nil).Get(1) })
	wantPanic(t, "the length is -1", func() { NewBuffers().Get(-1) })
}
