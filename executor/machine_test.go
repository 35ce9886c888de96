package executor

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/hotline-go/hotline/internal/goroutine"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
	"github.com/hotline-go/hotline/topology"
)

// A fake is a made-up machine. It pins goroutines by noting their CPUs.
type fake struct {
	state  atomic.Pointer[fakeState]
	opens  atomic.Int64
	procs  atomic.Int64
	pins   sync.Map     // goroutine ID to topology.Set
	faster topology.Set // CPUs that measure twice as fast as the rest
}

type fakeState struct {
	*topology.Topology
	files fstest.MapFS // only those that the limits come from, since a large MapFS is slow
}

// A quickFS spares a MapFS the search of all its names for each missing file.
type quickFS struct{ fstest.MapFS }

func (q quickFS) ReadFile(name string) ([]byte, error) {
	if f := q.MapFS[name]; f != nil {
		return f.Data, nil
	}
	return nil, fs.ErrNotExist
}

// server has a node and an L3 for each package.
func server(packages, coresEach, threads int, files ...string) *topology.Topology {
	return must(topology.Read(quickFS{machinetest.Server(packages, coresEach, threads, files...)}))
}

// chiplets has 64 CPUs: 4 nodes of 8 two-thread cores, with an L3 for every 4
// cores. Nodes 0 and 1 are neighbours, as are 2 and 3.
var chiplets = sync.OnceValue(func() *topology.Topology {
	var files []string
	for cpu := range 64 {
		first := cpu % 32 / 4 * 4
		files = append(files, fmt.Sprint(machinetest.CPUDir, "cpu", cpu, "/cache/index3/shared_cpu_list"),
			fmt.Sprintf("%d-%d,%d-%d", first, first+3, first+32, first+35))
	}
	for node, distances := range []string{"10 12 32 32", "12 10 32 32", "32 32 10 12", "32 32 12 10"} {
		files = append(files, fmt.Sprint(machinetest.NodeDir, "node", node, "/distance"), distances)
	}
	return server(4, 8, 2, files...)
})

// hybrid has 4 performance cores and 8 efficiency cores under one L3.
var hybrid = sync.OnceValue(func() *topology.Topology {
	return server(1, 12, 1, "sys/devices/cpu_core/cpus", "0-3", "sys/devices/cpu_atom/cpus", "4-11")
})

// twoNodes has CPUs 0-3 on node 0 and 4-7 on node 1.
var twoNodes = sync.OnceValue(func() *topology.Topology { return server(2, 4, 1) })

func newFake(t *topology.Topology) *fake {
	f := &fake{faster: t.Kinds[0].CPUs}
	f.procs.Store(1024)
	f.state.Store(&fakeState{t, machinetest.Put(fstest.MapFS{}, machinetest.CPUDir+"online", t.Online.String())})
	return f
}

// allow takes all CPUs but the given ones from the process.
func (f *fake) allow(list string) {
	old := f.state.Load()
	t := *old.Topology
	t.Limits.CPUs = set(list)
	f.state.Store(&fakeState{&t, machinetest.Put(maps.Clone(old.files), machinetest.CPUDir+"online", list)})
}

func (f *fake) Open(name string) (fs.File, error) {
	f.opens.Add(1)
	return f.state.Load().files.Open(name)
}

func (f *fake) runOn(cpus topology.Set, job func()) error {
	if !cpus.Minus(f.state.Load().Limits.CPUs).IsEmpty() {
		return errors.New("offline")
	}
	id := goroutine.ID()
	old, _ := f.pins.Swap(id, cpus)
	defer f.pins.Store(id, old)
	job()
	return nil
}

// here returns the CPUs that the caller is pinned to, and still has.
func (f *fake) here() topology.Set {
	v, _ := f.pins.Load(goroutine.ID())
	cpus, _ := v.(topology.Set)
	return cpus.Intersect(f.state.Load().Limits.CPUs)
}

func (f *fake) option(c *config) error {
	c.host = host{
		discover: func() (*topology.Topology, error) { return f.state.Load().Topology, nil },
		root:     f,
		interval: time.Second,
		procs:    func() int { return int(f.procs.Load()) },
		runOn:    f.runOn,
		cheapCPU: true,
		current: func() (cpu, node int) {
			m := f.state.Load()
			if cpu = f.here().Min(); cpu < 0 {
				cpu = m.Limits.CPUs.Min()
			}
			return cpu, m.NodeOf(cpu)
		},
		speed: func(cpu int) float64 {
			if f.faster.Contains(cpu) {
				return 2
			}
			return 1
		},
	}
	return nil
}

// start makes an executor on f, and closes it after the test.
func (f *fake) start(t *testing.T, options ...Option) *Executor {
	t.Helper()
	return open(t, append(options, f.option)...)
}

func open(t *testing.T, options ...Option) *Executor {
	t.Helper()
	e, err := New(options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func set(list string) topology.Set { return must(topology.ParseSet(list)) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func wantIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func wantText(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func nothing() {}
