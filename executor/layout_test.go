package executor

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hotline-go/hotline/topology"
)

// describe gives each group as workers@CPUs.
func describe(groups []Group) string {
	var parts []string
	for _, g := range groups {
		parts = append(parts, fmt.Sprintf("%d@%v", g.Workers, g.CPUs))
	}
	return strings.Join(parts, " ")
}

func TestLayouts(t *testing.T) {
	quota := *twoNodes()
	quota.Limits.Quota = 2.5
	uncached := *twoNodes()
	uncached.Caches = uncached.CachesAt(2)
	for _, c := range []struct {
		name    string
		machine *topology.Topology
		config  config
		procs   int
		want    string
	}{
		{"every CPU", chiplets(), config{}, 64, "8@0-3,32-35 8@4-7,36-39 8@8-11,40-43 8@12-15,44-47 8@16-19,48-51 8@20-23,52-55 8@24-27,56-59 8@28-31,60-63"},
		{"nodes first, then caches", chiplets(), config{workers: 6}, 64, "1@0-3,32-35 1@4-7,36-39 1@8-11,40-43 1@12-15,44-47 1@16-19,48-51 1@24-27,56-59"},
		{"chosen CPUs", chiplets(), config{cpus: set("6-9")}, 64, "2@6-7 2@8-9"},
		{"kinds", hybrid(), config{}, 64, "4@0-3 8@4-11"},
		{"fast cores first", hybrid(), config{}, 5, "4@0-3 1@4-11"},
		{"a quota", &quota, config{}, 64, "2@0-3 1@4-7"},
		{"a worker on every node", twoNodes(), config{}, 1, "1@0-3 1@4-7"},
		{"more workers than CPUs", twoNodes(), config{workers: 21}, 2, "11@0-3 10@4-7"},
		{"no shared cache", &uncached, config{}, 64, "4@0-3 4@4-7"},
	} {
		if got := describe(newLayout(c.machine, &c.config, c.procs).groups); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestWholeCoresComeBeforeSecondThreads(t *testing.T) {
	l, cores := newLayout(chiplets(), &config{}, 32), map[int]bool{}
	for i := range l.workers {
		cores[l.site(i).Core] = true
	}
	if len(cores) != 32 {
		t.Errorf("32 workers have %d cores", len(cores))
	}
}

func TestStealingGoesFromNearToFar(t *testing.T) {
	m := newFake(chiplets())
	synctest.Test(t, func(t *testing.T) {
		e := m.start(t, WithPinning(PinToCPU))
		// Every worker queues a task on its own CPU. Then all but CPU 17's block.
		var arrived, posted sync.WaitGroup
		arrived.Add(64)
		posted.Add(64)
		var from []int
		gate := make(chan struct{})
		for range 64 {
			ok(t, e.Submit(func() {
				arrived.Done()
				arrived.Wait()
				cpu := m.here().Min()
				ok(t, e.Submit(func() { from = append(from, cpu) }))
				posted.Done()
				if posted.Wait(); cpu != 17 {
					<-gate
					return
				}
				me := slices.IndexFunc(e.workers, func(w *worker) bool { return &w.runner == e.callingRunner() })
				f := &e.workers[me].feeds[0] // so that no turn for fairness comes between
				f.current, f.left = f.queues[e.callersShard()], 1000
			}))
		}
		synctest.Wait()
		close(gate)
		for _, want := range []string{"17", "49", "16,18-19,48,50-51", "20-23,52-55", "24-31,56-63", "0-15,32-47"} {
			n := min(set(want).Len(), len(from))
			if got := topology.NewSet(from[:n]...); got != set(want) {
				t.Errorf("it took the tasks of CPUs %v, want %s", got, want)
			}
			from = from[n:]
		}
	})
}

func TestTheNearestWorkerIsWoken(t *testing.T) {
	m := newFake(chiplets())
	synctest.Test(t, func(t *testing.T) {
		e := m.start(t, WithPinning(PinToGroup))
		for _, g := range e.Groups() {
			synctest.Wait()
			ok(t, m.runOn(g.CPUs, func() {
				ok(t, e.Submit(func() {
					if m.here() != g.CPUs {
						t.Errorf("a task from CPUs %v ran on %v", g.CPUs, m.here())
					}
				}))
			}))
		}
	})
}

// cpusUsed returns the CPUs on which enough tasks to fill every worker run.
func cpusUsed(t *testing.T, m *fake, e *Executor, hints ...Hint) string {
	var mu sync.Mutex
	var used topology.Set
	var wg sync.WaitGroup
	for range 200 {
		wg.Add(1)
		ok(t, e.Submit(func() {
			defer wg.Done()
			time.Sleep(time.Microsecond)
			mu.Lock()
			defer mu.Unlock()
			if used = used.Union(m.here()); m.here().IsEmpty() {
				used = used.Union(set("999")) // unpinned
			}
		}, hints...))
	}
	wg.Wait()
	return used.String()
}

func TestWhereTasksRun(t *testing.T) {
	pinned := WithPinning(PinToCPU)
	lastGroup := WithPlacement(func(class Class, groups []Group) []Group {
		if class == Background {
			return groups[len(groups)-1:]
		}
		return nil
	})
	for _, c := range []struct {
		name    string
		machine *topology.Topology
		faster  string
		options []Option
		hints   []Hint
		want    string
	}{
		{"latency", hybrid(), "0-3", []Option{pinned}, []Hint{As(Latency)}, "0-3"},
		{"throughput", hybrid(), "0-3", []Option{pinned}, nil, "0-11"},
		{"background", hybrid(), "0-3", []Option{WithPinning(PinToGroup)}, []Hint{As(Background)}, "4-11"},
		{"the user's class", hybrid(), "0-3", []Option{pinned, WithClass("x", 1, SlowCores)}, []Hint{As("x")}, "4-11"},
		{"speed outranks the name", hybrid(), "4-11", []Option{pinned}, []Hint{As(Latency)}, "4-11"},
		{"kinds of one speed", hybrid(), "", []Option{pinned}, []Hint{As(Background)}, "0-11"},
		{"no slow worker", hybrid(), "0-3", []Option{pinned, WithWorkers(2)}, []Hint{As(Background)}, "0-1"},
		{"a class on a node", hybrid(), "0-3", []Option{pinned}, []Hint{As(Latency), OnNode(0)}, "0-3"},
		{"a node", chiplets(), "", []Option{pinned}, []Hint{OnNode(2)}, "16-23,48-55"},
		{"a node, unpinned", chiplets(), "", nil, []Hint{OnNode(2)}, "16-23,48-55"},
		{"a key on a node", twoNodes(), "", []Option{WithPinning(PinToGroup)}, []Hint{OnNode(1), ByKey(1)}, "4-7"},
		{"the hook", chiplets(), "", []Option{pinned, lastGroup}, []Hint{As(Background)}, "28-31,60-63"},
		{"the hook passes", hybrid(), "0-3", []Option{pinned, lastGroup}, []Hint{As(Latency)}, "0-3"},
		{"a node outranks the hook", twoNodes(), "", []Option{pinned, lastGroup}, []Hint{As(Background), OnNode(0)}, "0-3"},
	} {
		m := newFake(c.machine)
		m.faster = set(c.faster)
		synctest.Test(t, func(t *testing.T) {
			if got := cpusUsed(t, m, m.start(t, c.options...), c.hints...); got != c.want {
				t.Errorf("%s: tasks ran on CPUs %s, want %s", c.name, got, c.want)
			}
		})
	}
}

func TestAPanickingHookIsReportedAndIgnored(t *testing.T) {
	captureLog(t)
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t, WithPinning(PinToCPU), WithPlacement(func(Class, []Group) []Group { panic("in the hook") }))
		if got := cpusUsed(t, m, e); got != "0-7" {
			t.Errorf("tasks ran on CPUs %s", got)
		}
		wantText(t, e.Close(), "in the hook")
	})
}

// notice keeps e busy for long enough to see a change.
func notice(t *testing.T, e *Executor) {
	ok(t, e.Submit(nothing))
	time.Sleep(2 * time.Second)
	synctest.Wait()
}

func TestTheLayoutFollowsTheMachine(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		m.allow("0-1")
		e := m.start(t, WithPinning(PinToCPU))
		for _, c := range []struct {
			cpus         string
			procs        int64
			groups, used string
		}{
			{"0-7", 8, "4@0-3 4@4-7", "0-7"},
			{"1-2,7", 8, "2@1-2 1@7", "1-2,7"},
			{"4-7", 8, "4@4-7", "4-7"},
			{"4-7", 2, "2@4-7", "4-5"},
			{"0-7", 8, "4@0-3 4@4-7", "0-7"},
		} {
			m.allow(c.cpus)
			m.procs.Store(c.procs)
			notice(t, e)
			if groups, used := describe(e.Groups()), cpusUsed(t, m, e); groups != c.groups || used != c.used {
				t.Errorf("%+v: the groups are %s, and tasks ran on %s", c, groups, used)
			}
		}
		if len(e.workers) != 8 {
			t.Errorf("it has hired %d workers for 8 CPUs", len(e.workers))
		}
	})
}

func TestANodeGoesAndComesBack(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t, WithPinning(PinToCPU))
		release := occupy(t, e, 4, OnNode(1))
		ran := make([]bool, 10)
		for i := range ran {
			ok(t, e.Submit(func() { ran[i] = true }, OnNode(1)))
		}
		m.allow("0-3")
		if notice(t, e); slices.Contains(ran, false) {
			t.Errorf("node 1's tasks were left behind: %v", ran)
		}
		wantText(t, e.Submit(nothing, OnNode(1)), "no worker is on node 1; choose from 0")
		release()
		time.Sleep(time.Hour)
		m.allow("0-7") // while it is idle, and not watching
		if got := cpusUsed(t, m, e, OnNode(1)); got != "4-7" {
			t.Errorf("tasks ran on CPUs %s", got)
		}
	})
}

func TestTasksKeepToTheirNodeBeforeTheLayoutCatchesUp(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t, WithPinning(PinToCPU))
		cpusUsed(t, m, e, OnNode(1))
		m.allow("0-4")
		if got := cpusUsed(t, m, e, OnNode(1)); got != "4" {
			t.Errorf("tasks ran on CPUs %s", got)
		}
	})
}

func TestAWorkerThatCouldNotBePinnedTriesAgain(t *testing.T) {
	inBubble(t, func(t *testing.T, m *fake) {
		e := m.start(t, WithPinning(PinToCPU))
		synctest.Wait()
		for _, cpus := range []string{"0-6", "0-7"} { // both between two looks at the machine
			m.allow(cpus)
			time.Sleep(2 * repinAfter)
			cpusUsed(t, m, e)
		}
		if got := cpusUsed(t, m, e); got != "0-7" {
			t.Errorf("tasks ran on CPUs %s", got)
		}
	})
}
