package shardmap

import (
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"weak"

	"github.com/hotline-go/hotline/internal/testutil/proctest"
)

func TestAgreesWithGoMap(t *testing.T) {
	eachSubject(t, func(t *testing.T, create func() subject) {
		rng := rand.New(rand.NewPCG(1, 2))
		s, want := create(), map[int]int{}
		apply := func(c call) {
			expected, next := c.specify(want[c.key])
			if want[c.key] = next; next == 0 {
				delete(want, c.key)
			}
			if got := s.do(c); got != expected || s.size() != len(want) {
				t.Fatalf("%+v gave %+v and length %d, want %+v and %d", c, got, s.size(), expected, len(want))
			}
		}
		for round, keys := range []int{5, 600, 20, 300} {
			for range 2500 {
				apply(randomCall(rng, keys))
			}
			if got := maps.Collect(s.entries()); !maps.Equal(got, want) {
				t.Fatalf("holds %v, want %v", got, want)
			}
			if round == 2 {
				clear(want)
				apply(call{verb: doClear})
			}
			for key := 10; key < keys; key++ {
				apply(call{verb: doLoadAndDelete, key: key})
			}
		}
	})
}

func TestHasSyncMapsMethods(t *testing.T) {
	for _, ours := range []reflect.Type{reflect.TypeFor[*Map[any, any]](), reflect.TypeFor[*Replicated[any, any]]()} {
		for i := range reflect.TypeFor[*sync.Map]().NumMethod() {
			want := reflect.TypeFor[*sync.Map]().Method(i)
			got := reflect.Zero(ours).MethodByName(want.Name)
			if !got.IsValid() || got.Type() != reflect.ValueOf(new(sync.Map)).Method(want.Index).Type() {
				t.Errorf("%v lacks sync.Map's %s", ours, want.Name)
			}
		}
	}
}

func TestZeroMapReads(t *testing.T) {
	var m Map[string, int]
	m.Clear()
	m.Delete("a")
	if _, ok := m.Load("a"); ok || m.Len() != 0 || len(maps.Collect(m.All())) != 0 || m.CompareAndSwap("a", 0, 1) {
		t.Error("the zero Map is not empty")
	}
}

func TestIterators(t *testing.T) {
	for _, m := range []concurrentMap[int, int]{New[int, int](), newRoaming[int, int]()} {
		for i := range 3 {
			m.Store(i, 10+i)
		}
		keys, values := slices.Sorted(m.Keys()), slices.Sorted(m.Values())
		if !slices.Equal(keys, []int{0, 1, 2}) || !slices.Equal(values, []int{10, 11, 12}) {
			t.Errorf("keys %v, values %v", keys, values)
		}
		for range m.Keys() {
			break // the runtime panics if the iterator goes on
		}
	}
}

func TestRangeFollowsItsOwnWrites(t *testing.T) {
	m := New[int, int]()
	for i := range 1000 {
		m.Store(i, 1)
	}
	seen := map[int]int{}
	for k := range m.Keys() {
		seen[k]++
		m.Delete(k)
		for i := range 3 { // outgrows the table
			m.Store(-1-3*max(k, 0)-i, 1)
		}
	}
	for i := range 1000 {
		if seen[i] != 1 {
			t.Fatalf("key %d was visited %d times", i, seen[i])
		}
	}
	visits := 0
	for range m.All() {
		visits++
		m.Clear()
	}
	if visits != 1 {
		t.Errorf("%d entries were visited after Clear", visits-1)
	}
}

func TestFloatKeysActAsInAGoMap(t *testing.T) {
	m := New[float64, int]()
	m.Store(0, 1)
	m.Store(math.Copysign(0, -1), 2)
	for range 5000 {
		m.Store(math.NaN(), 3)
	}
	_, foundNaN := m.Load(math.NaN())
	if zero, _ := m.Load(0); zero != 2 || foundNaN || m.Len() != 5001 || len(slices.Collect(m.Keys())) != 5001 {
		t.Errorf("zero is %d, NaN found %v, length %d", zero, foundNaN, m.Len())
	}
}

func checkTwoKeys[K comparable, V any](t *testing.T, a, b K) {
	t.Helper()
	m := New[K, V]()
	m.Store(a, *new(V))
	if _, found := m.Load(b); found != (a == b) {
		t.Errorf("with %v stored, Load(%v) reports %v", a, b, found)
	}
	m.Store(b, *new(V))
	if _, loaded := m.LoadAndDelete(a); !loaded {
		t.Errorf("key %v is lost", a)
	}
}

func TestOddTypes(t *testing.T) {
	type name string
	checkTwoKeys[struct{}, struct{}](t, struct{}{}, struct{}{})
	checkTwoKeys[int8, struct{}](t, 1, -1)
	checkTwoKeys[uint32, byte](t, 1, 1<<31+1)
	checkTwoKeys[bool, [3]byte](t, false, true)
	checkTwoKeys[*int, func()](t, nil, new(int))
	checkTwoKeys[name, []int](t, "", "\x00")
	checkTwoKeys[[13]byte, uint16](t, [13]byte{}, [13]byte{12: 1})
	type mixed struct {
		a, b int32
		s    string
	}
	checkTwoKeys[mixed, int](t, mixed{1, 2, "ab"}, mixed{1, 2, strings.Clone("ab")})
	checkTwoKeys[mixed, int](t, mixed{1, 2, "ab"}, mixed{1, 3, "ab"})
	checkTwoKeys[any, [1000]int](t, 1, int64(1))
}

func TestMisusePanicsAndLeavesTheMapUsable(t *testing.T) {
	for _, m := range []concurrentMap[any, any]{New[any, any](), newRoaming[any, any]()} {
		m.Store("k", []int{1})
		for want, misuse := range map[string]func(){
			"unhashable":    func() { m.Store([]int{}, 1) },
			"uncomparable":  func() { m.CompareAndSwap("k", []int{1}, 2) },
			"boom":          func() { m.Compute("k", func(any, bool) (any, Op) { panic("boom") }) },
			"returned Op 7": func() { m.Compute("k", func(any, bool) (any, Op) { return 0, 7 }) },
			"capacity is 0": func() { WithCapacity(0) },
			"at most":       func() { WithCapacity(math.MaxInt) },
		} {
			if got := proctest.Panic(misuse); !strings.Contains(got, want) {
				t.Errorf("panicked with %q, want %q", got, want)
			}
			if old, _ := m.Swap("k", []int{1}); !reflect.DeepEqual(old, []int{1}) || m.Len() != 1 {
				t.Errorf("after %q, the value is %v and the length %d", want, old, m.Len())
			}
		}
	}
}

func TestRemovedEntriesAreCollected(t *testing.T) {
	type object = *[64]byte
	t.Run("word", func(t *testing.T) { checkCollected(t, New[object, object](), func(o object) object { return o }) })
	t.Run("wide", func(t *testing.T) { checkCollected(t, New[object, any](), func(o object) any { return o }) })
	t.Run("boxed", func(t *testing.T) {
		checkCollected(t, New[object, [9]object](), func(o object) [9]object { return [9]object{o} })
	})
	t.Run("replicated", func(t *testing.T) { checkCollected(t, newRoaming[object, any](), func(o object) any { return o }) })
}

func checkCollected[V any](t *testing.T, m concurrentMap[*[64]byte, V], wrap func(*[64]byte) V) {
	var keys, values, removed []weak.Pointer[[64]byte]
	store := func(key *[64]byte) weak.Pointer[[64]byte] {
		value := new([64]byte)
		m.Store(key, wrap(value))
		return weak.Make(value)
	}
	for range 2000 {
		key := new([64]byte)
		keys, values = append(keys, weak.Make(key)), append(values, store(key))
	}
	alive := func(all []weak.Pointer[[64]byte]) (n int) {
		runtime.GC()
		for _, p := range all {
			if p.Value() != nil {
				n++
			}
		}
		return n
	}
	for i, key := range keys {
		if removed = append(removed, values[i]); i%2 == 0 {
			m.Delete(key.Value())
			removed = append(removed, key)
		} else {
			values[i] = store(key.Value())
		}
	}
	if gone, kept := alive(removed), alive(values); gone != 0 || kept != 1000 {
		t.Errorf("%d removed objects are alive, and %d of 1000 stored values", gone, kept)
	}
	m.Clear()
	if n := alive(append(keys, values...)); n != 0 {
		t.Errorf("%d objects are alive after Clear", n)
	}
	runtime.KeepAlive(m)
}

func TestTableFollowsTheLength(t *testing.T) {
	const n = 30000
	m, presized := New[int, int](), New[int, int](WithCapacity(n))
	first := presized.firstTable()
	for i := range n {
		m.Store(i, i)
		presized.Store(i, i)
	}
	if table := settled(m); int(table.groups) > groupsFor[int, int](n)*5/4 || table.most < n*9/10 {
		t.Errorf("%d entries take %d groups", n, table.groups)
	}
	for i := range n {
		m.Delete(i)
		presized.Delete(i)
	}
	if bytes := settled(m).bytes(); bytes > keptBytes {
		t.Errorf("an emptied map keeps %d bytes", bytes)
	}
	if presized.table.Load() != first {
		t.Error("a map was resized within its capacity")
	}
}

func TestCommonCallsDoNotAllocate(t *testing.T) {
	m, key := New[string, int](WithCapacity(100)), []byte("key")
	m.Store("key", 1)
	points := New[[2]int, int]()
	points.Store([2]int{1, 2}, 3)
	calls := func() {
		m.Load(string(key))
		points.Load([2]int{1, 2})
		m.LoadOrStore("key", 2)
		m.Delete("absent")
	}
	writes := func() {
		m.Store("key", 1000)
		m.CompareAndSwap("key", 1000, 2000)
		m.Compute("key", func(n int, _ bool) (int, Op) { return n + 1, Update })
		m.Delete("key")
	}
	if !canCopySlots {
		t.Skip("this build boxes every entry")
	}
	if n := testing.AllocsPerRun(100, func() { calls(); writes() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
