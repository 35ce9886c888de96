package executor

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/internal/testutil/guest"
	"github.com/hotline-go/hotline/numa"
	"github.com/hotline-go/hotline/topology"
)

// affinity returns the CPUs that the kernel allows the calling thread.
func affinity() topology.Set {
	var mask unix.CPUSet
	must(0, unix.SchedGetaffinity(0, &mask))
	var cpus []int
	for cpu := 0; len(cpus) < mask.Count(); cpu++ {
		if mask.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return topology.NewSet(cpus...)
}

// affinities returns how many of e's workers have each affinity.
func affinities(t *testing.T, e *Executor) map[topology.Set]int {
	var mu sync.Mutex
	var arrived sync.WaitGroup
	found, workers := map[topology.Set]int{}, e.plan.Load().workers
	arrived.Add(workers)
	for range workers {
		ok(t, e.Submit(func() {
			mu.Lock()
			found[affinity()]++
			mu.Unlock()
			arrived.Done()
			arrived.Wait()
		}))
	}
	arrived.Wait()
	return found
}

func TestPinningOnThisMachine(t *testing.T) {
	all := must(topology.Discover()).Limits.CPUs
	e := open(t, WithPinning(PinToCPU), WithWorkers(all.Len()))
	found := affinities(t, e)
	for cpu := range all.All() {
		if found[topology.NewSet(cpu)] != 1 {
			t.Errorf("CPU %d has no worker to itself: %v", cpu, found)
		}
	}
	ok(t, e.Close())
	if found := affinities(t, open(t, WithWorkers(16))); found[all] != 16 {
		t.Errorf("after Close, goroutines run on threads that are held to %v", found)
	}
	if speed := thisHost().speed(all.Min()); speed <= 0 {
		t.Errorf("the first CPU's speed is %v", speed)
	}
}

func TestGuestTasksRunOnTheirNode(t *testing.T) {
	guest.Require(t)
	for _, pinning := range []Pinning{Unpinned, PinToGroup, PinToCPU} {
		e := open(t, WithPinning(pinning))
		if got := describe(e.Groups()); got != "4@0-3 4@4-7" {
			t.Errorf("the groups are %s", got)
		}
		var futures []*Future[int]
		for i := range 120 {
			futures = append(futures, Go(t.Context(), e, func(context.Context) (int, error) {
				_, node := numa.Current()
				return node, nil
			}, OnNode(i%2), []Hint{{}, ByKey(i), As(Latency)}[i%3]))
		}
		for i, f := range futures {
			if node := must(f.Wait(t.Context())); node != i%2 {
				t.Errorf("pinning %d: task %d ran on node %d", pinning, i, node)
			}
		}
		ok(t, e.Close())
	}
}

func TestGuestUnpluggingLosesNoTask(t *testing.T) {
	m := guest.Require(t)
	e := open(t, WithPinning(PinToCPU), WithWorkers(8), WithQueueSize(64), func(c *config) error {
		c.host.interval = 100 * time.Millisecond
		return nil
	})
	var runs []*atomic.Int32
	var stop atomic.Bool
	var offNode atomic.Int64
	var submitter sync.WaitGroup
	submitter.Go(func() {
		var last [4]int // by key
		for i := 0; !stop.Load(); i++ {
			n, key := new(atomic.Int32), i/3%4
			runs = append(runs, n)
			ok(t, e.Submit(func() {
				n.Add(1)
				if _, node := numa.Current(); i%3 == 1 && node != 1 {
					offNode.Add(1)
				}
				if i%3 == 2 {
					if last[key] >= i {
						t.Errorf("task %d followed %d", i, last[key])
					}
					last[key] = i
				}
			}, []Hint{{}, OnNode(1), ByKey(key)}[i%3]))
			if i%64 == 0 {
				time.Sleep(time.Millisecond) // an emulated kernel needs time to unplug a CPU
			}
		}
	})
	await := func(want string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); describe(e.Groups()) != want; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Errorf("the groups are %s, want %s", describe(e.Groups()), want)
				return
			}
		}
	}
	online := func(cpu int) string { return fmt.Sprintf("/sys/devices/system/cpu/cpu%d/online", cpu) }
	m.Set(online(5), "0")
	await("5@0-3 3@4,6-7")
	m.Write(online(5), "1")
	await("4@0-3 4@4-7")
	stop.Store(true)
	submitter.Wait()

	// A worker that was refused the CPU as it came back asks again a little later.
	found := affinities(t, e)
	for deadline := time.Now().Add(time.Minute); found[set("5")] != 1 && time.Now().Before(deadline); found = affinities(t, e) {
		time.Sleep(repinAfter)
	}
	if len(found) != 8 || found[set("5")] != 1 {
		t.Errorf("with CPU 5 back, the workers are held to %v", found)
	}
	ok(t, e.Close())
	for i, n := range runs {
		if n.Load() != 1 {
			t.Fatalf("task %d ran %d times", i, n.Load())
		}
	}
	// The kernel itself may move the task that is running on the CPU as it goes.
	if offNode.Load() > 1 {
		t.Errorf("%d tasks ran off their node", offNode.Load())
	}
	t.Logf("%d tasks ran once each; %d off their node", len(runs), offNode.Load())
}
