package numa

//guest:odd

import (
	"maps"
	"os"
	"runtime"
	"testing"

	"github.com/hotline-go/hotline/internal/testutil/guest"
	"github.com/hotline-go/hotline/topology"
)

// wantPages checks how many of b's pages each node has, and that they kept their contents.
func wantPages(t *testing.T, what string, b *Buffer[byte], want map[int]int) {
	t.Helper()
	got := map[int]int{}
	for i, node := range must(PageNodes(0, Pages(b.Slice()))) {
		if got[node]++; b.Slice()[i*os.Getpagesize()] != byte(i+1) {
			t.Errorf("%s: page %d lost its contents", what, i)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("%s: pages by node %v, want %v", what, got, want)
	}
}

func TestGuestPagesLandWhereAsked(t *testing.T) {
	guest.Require(t).Set("/proc/sys/kernel/numa_balancing", "0")
	testCurrent(t)
	for here := range 2 {
		there := 1 - here
		must(0, RunOnNode(here, func() {
			wantPages(t, "first touch", touched(t, 16, Policy{}), map[int]int{here: 16})
			wantPages(t, "prefer", touched(t, 16, Prefer(there)), map[int]int{there: 16})
			wantPages(t, "interleave", touched(t, 16, Interleave(0, 1)), map[int]int{0: 8, 1: 8})
			keepsThread(t, func() {
				must(0, RunWithPolicy(Bind(there), func() {
					wantPages(t, "the thread's policy", touched(t, 16, Policy{}), map[int]int{there: 16})
				}))
			})
			b := touched(t, 16, Bind(there))
			wantPages(t, "bind", b, map[int]int{there: 16})
			must(0, b.Move(Bind(here)))
			wantPages(t, "Move", b, map[int]int{here: 16})
			must(0, MovePages(os.Getpid(), Pages(b.Slice())[:5], there))
			wantPages(t, "MovePages", b, map[int]int{here: 11, there: 5})
		}))
	}
}

func TestGuestUnpluggedCPU(t *testing.T) {
	m := guest.Require(t)
	const online = "/sys/devices/system/cpu/cpu5/online"
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	m.Set(online, "0")
	keepsThread(t, func() {
		wantError(t, RunOnCPUs(topology.NewSet(4, 5), nil), "CPU 5 is offline")
		must(0, RunOnNode(1, func() {}))
	})
	m.Write(online, "1")
	if got := must(getAffinity()).set(); !got.Contains(5) {
		t.Errorf("a thread that was pinned while CPU 5 was away is held to %v", got)
	}
}

func TestGuestCpuset(t *testing.T) {
	m := guest.Require(t)
	must(0, RunOnNode(1, func() {})) // so that the topology remembered is about to be stale
	group := m.Cgroup("narrow")
	m.Write(group+"/cpuset.cpus", "0-2")
	m.Write(group+"/cpuset.mems", "0")
	m.Move(os.Getpid(), group)
	keepsThread(t, func() {
		wantError(t, RunOnCPUs(topology.NewSet(2, 3), nil), "CPU 3 is outside this process's cpuset; choose from 0-2")
		wantError(t, RunOnNode(1, nil), "node 1's CPUs (4-7) are outside this process's cpuset")
		wantError(t, RunWithPolicy(Interleave(0, 1), nil), "node 1 is outside this process's cpuset")
		must(0, RunOnNode(0, func() {}))
	})
}

func TestGuestOddNodes(t *testing.T) {
	guest.RequireOdd(t)
	keepsThread(t, func() {
		_, err := Alloc[byte](1, Interleave(0, 1))
		wantError(t, err, "node 1 has no memory")
		wantError(t, RunWithPolicy(Prefer(1), nil), "node 1 has no memory")
		wantError(t, MovePages(0, nil, 1), "node 1 has no memory")
		wantError(t, RunOnNode(2, nil), "node 2 has no online CPUs")
		must(0, RunOnNode(1, func() { wantPages(t, "memory without CPUs", touched(t, 4, Bind(2)), map[int]int{2: 4}) }))
	})
}
