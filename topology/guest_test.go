package topology

//guest:odd

import (
	"context"
	"iter"
	"os"
	"testing"
	"time"

	"github.com/hotline-go/hotline/internal/testutil/guest"
)

func TestGuestWatch(t *testing.T) {
	m := guest.Require(t)
	leaf := m.Cgroup("shop/web")
	m.Move(os.Getpid(), leaf)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	next, stop := iter.Pull2(Watch(ctx, os.DirFS("/"), 10*time.Millisecond))
	defer stop()
	await := func(what string, holds func(*Topology) bool) {
		t.Helper()
		for machine, err, ok := next(); err != nil || !ok || !holds(machine); machine, err, ok = next() {
			if !ok {
				t.Fatalf("never saw %s", what)
			}
			t.Logf("waiting for %s: %+v, %v", what, machine, err)
		}
	}

	await("two nodes", func(t *Topology) bool {
		return len(t.Nodes) == 2 && t.Nodes[1].CPUs.String() == "4-7" && t.Nodes[0].Distances[1] == 21 && t.Limits.Quota == 0
	})
	m.Write(leaf+"/../cpu.max", "650000 100000")
	await("the parent's quota", func(t *Topology) bool { return t.Limits.Quota == 6.5 })
	m.Set("/sys/devices/system/cpu/cpu5/online", "0")
	await("CPU 5 go", func(t *Topology) bool { return t.Offline == NewSet(5) && t.Nodes[1].CPUs.String() == "4,6-7" })
	m.Write("/sys/devices/system/cpu/cpu5/online", "1")
	await("CPU 5 return", func(t *Topology) bool { return t.NodeOf(5) == 1 })
	m.Write(leaf+"/cpuset.cpus", "2-4")
	m.Write(leaf+"/cpuset.mems", "1")
	await("the cpuset", func(t *Topology) bool { return t.Limits.CPUs.String() == "2-4" && t.Limits.Nodes == NewSet(1) })
}

func TestGuestOddNodesAndVersion1(t *testing.T) {
	m := guest.RequireOdd(t)
	leaf := m.Cgroup("shop/web")
	m.Write(leaf+"/../cpu.cfs_quota_us", "350000")
	m.Move(os.Getpid(), leaf)
	machine := mustRead(t, os.DirFS("/"))
	wantError(t, machine.CheckMemory(NewSet(1)), "node 1 has no memory; choose from 0,2")
	_, err := machine.UsableCPUs(2)
	wantError(t, err, "node 2 has no online CPUs")
	l, err := ReadLimits(os.DirFS("/"), os.Getpid())
	if err != nil || l.Quota != 3.5 || l.Cgroups[0].Version != 1 || l.Cgroups[0].Path != "/shop/web" {
		t.Errorf("got %+v, %v", l, err)
	}
}
