package numa

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/internal/testutil/machinetest"
	"github.com/hotline-go/hotline/topology"
)

var memoryCalls = []uint32{unix.SYS_MBIND, unix.SYS_GET_MEMPOLICY, unix.SYS_SET_MEMPOLICY, unix.SYS_MOVE_PAGES}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v; want an error with %q", err, text)
	}
}

// memoryNode returns a node with memory, or skips where the calls are denied.
func memoryNode(t *testing.T) int {
	machinetest.NeedNUMACalls(t)
	return must(topology.Discover()).Limits.Nodes.Min()
}

// keepsThread fails the test if f leaves the thread's affinity or policy changed.
func keepsThread(t *testing.T, f func()) {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	state := func() string {
		p, _ := getPolicy()
		return must(getAffinity()).set().String() + " " + p.String()
	}
	before := state()
	defer func() {
		if after := state(); after != before {
			t.Errorf("the thread went from %s to %s", before, after)
		}
	}()
	f()
}

// touched returns a buffer of the given number of pages, all written.
func touched(t *testing.T, pages int, p Policy) *Buffer[byte] {
	b := must(Alloc[byte](pages*os.Getpagesize(), p))
	t.Cleanup(func() { _ = b.Free() })
	for i := range pages {
		b.Slice()[i*os.Getpagesize()] = byte(i + 1)
	}
	return b
}

func testCurrent(t *testing.T) {
	machine := must(topology.Discover())
	var wg sync.WaitGroup
	for want := range machine.Limits.CPUs.All() {
		wg.Go(func() {
			err := RunOnCPUs(topology.NewSet(want), func() {
				time.Sleep(time.Millisecond) // the thread must hold across a park
				if cpu, node := Current(); cpu != want || node != machine.NodeOf(want) {
					t.Errorf("on CPU %d, Current() = %d, %d", want, cpu, node)
				}
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func TestCurrent(t *testing.T) { testCurrent(t) }

func TestThreadIsAlwaysRestored(t *testing.T) {
	node := memoryNode(t)
	cpu := topology.NewSet(must(topology.Discover()).Limits.CPUs.Min())
	for name, leave := range map[string]func(){"return": func() {}, "panic": func() { panic("boom") }, "Goexit": runtime.Goexit} {
		var wg sync.WaitGroup
		wg.Go(func() {
			defer func() {
				if r := recover(); (r == "boom") != (name == "panic") {
					t.Errorf("%s: recovered %v", name, r)
				}
			}()
			keepsThread(t, func() {
				must(0, RunOnCPUs(cpu, func() {
					must(0, RunWithPolicy(Interleave(node), func() {
						if got := must(ThreadPolicy()); got != Interleave(node) && !withoutNUMA(setPolicy(Interleave(node))) {
							t.Errorf("policy %v", got)
						}
						leave()
					}))
				}))
			})
		})
		wg.Wait()
	}
}

func TestNestedCallsRestoreTheOuterOne(t *testing.T) {
	machine := must(topology.Discover())
	first := machine.Limits.CPUs.Min()
	must(0, RunOnCPUs(topology.NewSet(first), func() {
		keepsThread(t, func() {
			must(0, RunOnNode(machine.NodeOf(first), func() {
				if got, want := must(getAffinity()).set(), must(machine.UsableCPUs(machine.NodeOf(first))); got != want {
					t.Errorf("on CPUs %v, want %v", got, want)
				}
			}))
		})
	}))
}

func TestBadPlaces(t *testing.T) {
	machine := must(topology.Discover())
	cpu, node := machine.Limits.CPUs.Min(), machine.Limits.Nodes.Min()
	never := func() { t.Error("the function ran") }
	keepsThread(t, func() {
		wantError(t, RunOnCPUs(topology.NewSet(cpu, 60000), never), "CPU 60000 does not exist")
		wantError(t, RunOnCPUs(topology.NewSet(9000), never), "CPU 9000 does not exist")
		wantError(t, RunOnCPUs(topology.Set{}, never), "no CPUs")
		wantError(t, RunOnNode(2000, never), "node 2000 does not exist")
		wantError(t, RunWithPolicy(Interleave(node, 1000), never), "node 1000 ")
		wantError(t, RunWithPolicy(Prefer(-1), never), "node -1 does not exist")
		wantError(t, RunWithPolicy(Bind(), never), "no nodes")
		wantError(t, MovePages(0, nil, 1<<20), "node 1048576 does not exist")
	})
}

func TestDeniedCallsAreNamed(t *testing.T) {
	machine := must(topology.Discover())
	node := machine.Limits.Nodes.Min()
	machinetest.Deny(t, unix.EPERM, append([]uint32{unix.SYS_SCHED_SETAFFINITY}, memoryCalls...), func() {
		never := func() { t.Error("the function ran") }
		wantError(t, RunOnCPUs(machine.Limits.CPUs, never), "sched_setaffinity is denied")
		wantError(t, RunWithPolicy(Bind(node), never), "mempolicy is denied")
		_, err := PageNodes(0, []uintptr{0})
		if wantError(t, err, "move_pages is denied"); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%v does not match fs.ErrPermission", err)
		}
		if b, err := Alloc[int](8, Bind(node)); len(machine.Nodes) > 1 {
			wantError(t, err, "mbind is denied")
		} else if err != nil || b.Free() != nil {
			t.Errorf("Alloc on one node: %v", err)
		}
	})
}

func testPages(t *testing.T, node int) {
	b := touched(t, 3, Bind(node))
	idle := must(Alloc[byte](1, Prefer(node)))
	defer idle.Free() //nolint:errcheck // nothing to do about it in a test
	pages := slices.Concat(Pages(b.Slice()), Pages(idle.Slice()), []uintptr{0})
	if err := MovePages(os.Getpid(), pages, node); err != nil {
		t.Error(err)
	}
	if got, err := PageNodes(0, pages); !slices.Equal(got, []int{node, node, node, Absent, Absent}) {
		t.Errorf("PageNodes = %v, %v", got, err)
	}
}

func TestPages(t *testing.T) {
	testPages(t, memoryNode(t))
	_, err := PageNodes(math.MaxInt32, nil)
	wantError(t, err, "2147483647")
	s := touched(t, 2, Policy{}).Slice()
	if got := Pages(s[len(s)/2-1:][:2]); len(got) != 2 || got[0] != uintptr(unsafe.Pointer(&s[0])) {
		t.Errorf("two bytes across a boundary are on pages %#x", got)
	}
}

func TestKernelWithoutNUMA(t *testing.T) {
	node, ok := soleNode()
	if !ok {
		t.Skip("needs a machine with one node")
	}
	machinetest.Deny(t, unix.ENOSYS, memoryCalls, func() {
		ran := false
		if err := RunWithPolicy(Bind(node), func() { ran = true }); err != nil || !ran {
			t.Errorf("RunWithPolicy: ran %v, %v", ran, err)
		}
		wantError(t, RunWithPolicy(Bind(1000), func() {}), "node 1000 ")
		testPages(t, node)
	})
}

func refusal[T any]() error {
	b, err := Alloc[T](4, Policy{})
	if err != nil {
		return err
	}
	return b.Free()
}

func TestAllocRefusesPointers(t *testing.T) {
	type order struct {
		ID    int
		Lines [2]struct{ Name string }
	}
	wantError(t, refusal[order](), "numa.order.Lines[i].Name holds a pointer")
	for _, err := range []error{refusal[*int](), refusal[[]int](), refusal[any](), refusal[func()](), refusal[map[int]int](),
		refusal[chan int](), refusal[unsafe.Pointer](), refusal[time.Time](), refusal[atomic.Pointer[int]]()} {
		wantError(t, err, "holds a pointer")
	}
	if err := errors.Join(refusal[atomic.Int64](), refusal[[3]complex128](), refusal[uintptr](), refusal[struct{}](), refusal[[0]*int]()); err != nil {
		t.Error(err)
	}
}

func TestBufferLifetime(t *testing.T) {
	for _, n := range []int{-1, math.MaxInt / 4} {
		_, err := Alloc[int64](n, Policy{})
		wantError(t, err, "out of range")
	}
	b := must(Alloc[int64](1000, Policy{}))
	if s := b.Slice(); cap(s) != 1000 || slices.Max(s) != 0 {
		t.Errorf("capacity %d, largest value %d", cap(s), slices.Max(s))
	}
	if err := errors.Join(b.Free(), b.Free()); err != nil || b.Slice() != nil {
		t.Errorf("after Free: %d values, %v", len(b.Slice()), err)
	}
	wantError(t, b.Move(Policy{}), "freed")
}

func BenchmarkCurrent(b *testing.B) {
	b.Run("by=Current", func(b *testing.B) {
		for b.Loop() {
			Current()
		}
	})
	b.Run("by=getcpu", func(b *testing.B) {
		for b.Loop() {
			getcpu()
		}
	})
}

func BenchmarkRunOnNode(b *testing.B) {
	_, node := Current()
	for b.Loop() {
		must(0, RunOnNode(node, func() {}))
	}
}
