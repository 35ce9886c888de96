package runqueue

import (
	"os/exec"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/runqueue/bpf"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/threads"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/testutil/guest"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
	"github.com/hotline-go/hotline/numa"
	"github.com/hotline-go/hotline/topology"
)

//guest:build ./testdata/spin

// A stage is one CPU on which a test's processes compete.
type stage struct {
	t       *testing.T
	cpu     topology.Set
	program string
}

func hostStage(t *testing.T) stage {
	machine, err := topology.Discover()
	if err != nil {
		t.Fatal(err)
	}
	program := t.TempDir() + "/spin"
	if out, err := exec.Command("go", "build", "-o", program, "./testdata/spin").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return stage{t, topology.NewSet(machine.Limits.CPUs.Min()), program}
}

func (s stage) run(f func()) {
	if err := numa.RunOnCPUs(s.cpu, f); err != nil {
		s.t.Fatal(err)
	}
}

func (s stage) spin(cloneFlags uintptr) (pid int) {
	cmd := exec.Command(s.program)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: cloneFlags}
	var err error
	if s.run(func() { err = cmd.Start() }); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd.Process.Pid
}

func (s stage) watch(o observe.Observer, pid int, meanwhile func()) *evidence.RunQueue {
	if err := o.(*observer).traceErr; err != nil {
		machinetest.NeedBPF(s.t)
		s.t.Fatal(err)
	}
	var run evidence.Run
	o.Start(pid)
	meanwhile()
	o.Stop(&run)
	if run.RunQueue == nil || run.RunQueue.Untraced != "" {
		s.t.Fatalf("run queue %+v, blind spots %q", run.RunQueue, run.BlindSpots)
	}
	if w := run.Switches; w.Involuntary == 0 || w.Threads < 2 || w.Wall != run.RunQueue.Wall {
		s.t.Errorf("switches %+v", w)
	}
	s.t.Logf("%+v", run.RunQueue)
	return run.RunQueue
}

func eager(depth Depth) observe.Observer {
	return NewObserver(new(threads.Roster), observe.Eager, depth)
}

func sleep() { time.Sleep(1500 * time.Millisecond) }

// burn uses a fixed amount of this process's CPU time on the stage.
func (s stage) burn() {
	s.run(func() {
		for start := threadTime(); threadTime()-start < 300*time.Millisecond; {
			continue
		}
	})
	time.Sleep(50 * time.Millisecond) // a wait counts once it has ended
}

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now)
	return time.Duration(now.Nano())
}

func (s stage) wantRivalSeen(target, rival int) {
	q := s.watch(eager(Traces), target, sleep)
	agree := func() bool { return (q.Traced - q.Wait).Abs() < q.Wait/20 }
	// eBPF misses the wait in progress when it starts, which a crowded host can make long.
	for try := 0; try < 3 && !agree(); try++ {
		q = s.watch(eager(Traces), target, sleep)
	}
	if !agree() {
		s.t.Errorf("eBPF saw %v of waiting and schedstat %v", q.Traced, q.Wait)
	}
	var least, most time.Duration
	for i, n := range q.Histogram {
		least, most = least+time.Duration(n)<<i, most+time.Duration(n)<<(i+1)
	}
	if wait := q.Traced - q.Own; wait < least || wait > most {
		s.t.Errorf("the histogram holds %v to %v, want %v", least, most, wait)
	}
	for _, r := range q.Rivals {
		if r.Name == "spin" && (r.PID == rival || r.PID == 0) {
			return
		}
	}
	// On a crowded host the rival may not be among the costliest.
	if len(q.Rivals) < maxRivals {
		s.t.Errorf("process %d is not among the rivals", rival)
	}
}

func TestTracesARival(t *testing.T) {
	s := hostStage(t)
	s.wantRivalSeen(s.spin(0), s.spin(0))
}

func TestGuestTracesIntoAPIDNamespace(t *testing.T) {
	guest.Require(t)
	if _, err := bpf.Load(); err != nil {
		t.Fatal(err)
	}
	s := stage{t, topology.NewSet(1), "spin"}
	// Both are process 1 of their namespaces.
	s.wantRivalSeen(s.spin(syscall.CLONE_NEWPID), s.spin(syscall.CLONE_NEWPID))
}

func TestSchedstatSeesARival(t *testing.T) {
	s := hostStage(t)
	s.spin(0)
	q := s.watch(eager(Totals), s.spin(0), sleep)
	if q.CPUs != 1 || q.Traced != 0 || q.Wait < q.Wall/4 || q.Others < q.Wall/5 {
		t.Error("want one CPU, of which another process took a good part")
	}
}

func TestLeavesOutOwnWork(t *testing.T) {
	s := hostStage(t)
	target := s.spin(0)
	for _, o := range []observe.Observer{eager(Totals), eager(Traces)} {
		if q := s.watch(o, target, s.burn); q.Own < 150*time.Millisecond || q.Own > q.Wait*11/10 {
			t.Errorf("%v of %v was put down to the observer, which took the CPU for 300ms", q.Own, q.Wait)
		}
	}
}

func TestMissingProcessIsABlindSpot(t *testing.T) {
	var run evidence.Run
	o := eager(Totals)
	o.Start(1 << 30)
	o.Stop(&run)
	if run.RunQueue != nil || !strings.Contains(strings.Join(run.BlindSpots, ""), "process 1073741824") {
		t.Errorf("run queue %+v, blind spots %q", run.RunQueue, run.BlindSpots)
	}
}

func TestMergeRivals(t *testing.T) {
	got := mergeRivals([]bpf.Rival{
		{PID: 7, Name: "GC Thread#0", Wait: 2}, {PID: 7, Name: "main", Wait: 3},
		{PID: 8, Name: "cc1", Wait: 4}, {PID: 9, Name: "cc1", Wait: 5},
	}, func(pid int) string { return map[int]string{7: "java"}[pid] })
	if want := []evidence.Rival{{Name: "cc1", Wait: 9}, {Name: "java", PID: 7, Wait: 5}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
