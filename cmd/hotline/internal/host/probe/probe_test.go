package probe

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/internal/testutil/machinetest"
	"github.com/hotline-go/hotline/topology"
)

func here(t *testing.T) *topology.Topology {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	machine, err := topology.Discover()
	if err != nil {
		t.Fatal(err)
	}
	return machine
}

// firstCores returns a CPU on each of n cores, so that a large machine's tests are as quick as a small one's.
func firstCores(t *testing.T, machine *topology.Topology, n int) topology.Set {
	cores := (&prober{machine: machine, cpus: inOrder(machine, machine.Limits.CPUs)}).oneOnEachCore()
	if len(cores) < n || !canFlush {
		t.Skipf("needs %d cores whose caches can be flushed", n)
	}
	return topology.NewSet(cores[:n]...)
}

func sum[T any](items []T, figure func(T) Figure) (total Figure) {
	for _, item := range items {
		total += figure(item)
	}
	return total
}

// The figures depend on the machine and its load. Their presence does not,
// unless a note says why one is missing.
func TestEveryTestReports(t *testing.T) {
	machine, procs := here(t), runtime.GOMAXPROCS(0)
	r, err := Run(t.Context(), machine, Options{CPUs: firstCores(t, machine, 2), hurry: 4})
	if err != nil {
		t.Fatal(err)
	}
	if got := runtime.GOMAXPROCS(0); got != procs {
		t.Errorf("GOMAXPROCS went from %d to %d", procs, got)
	}
	if len(r.MESI[0].Transitions) != 12 || len(r.Accesses.Operations) != 7 || len(r.FalseSharing.Gaps) != 8 || len(r.Speeds) != 2 || len(r.Delays) != 8 {
		t.Errorf("parts are missing: %+v", r)
	}
	if m := r.Latency.Ns.Values; m[0][0] != 0 || m[0][1] != m[1][0] {
		t.Errorf("latencies %v", m)
	}
	for test, figure := range map[string]Figure{
		"latency": r.Latency.Ns.Values[0][1],
		"mesi":    sum(r.MESI[0].Transitions, func(t Transition) Figure { return t.Ns }),
		"atomics": sum(r.Accesses.Operations, func(o Operation) Figure { return o.Contended }),
		"sharing": sum(r.FalseSharing.Gaps, func(g Gap) Figure { return g.Ns }),
		"memory":  r.Memory.Ns.Values[0][0] + r.Memory.AllCores.Values[0][0],
		"speed":   sum(r.Speeds, func(s Speed) Figure { return s.Score }),
		"wakeup":  sum(r.Delays, func(d Delay) Figure { return d.Median }),
	} {
		if figure <= 0 && !strings.Contains(strings.Join(r.Notes, "\n"), test) {
			t.Errorf("%s gave %v, and the notes do not say why: %q", test, figure, r.Notes)
		}
	}
}

func TestOneCPU(t *testing.T) {
	machine := here(t)
	r, err := Run(t.Context(), machine, Options{CPUs: firstCores(t, machine, 1), Only: []string{"latency", "mesi", "atomics", "sharing"}, hurry: 10})
	if err != nil {
		t.Fatal(err)
	}
	if r.Latency != nil || r.MESI != nil || r.FalseSharing != nil || r.Accesses.Pair != nil || r.Memory != nil {
		t.Errorf("measured too much: %+v", r)
	}
	if notes := strings.Join(r.Notes, "\n"); strings.Count(notes, "needs two") != 4 {
		t.Errorf("notes:\n%s", notes)
	}
}

func TestRefusals(t *testing.T) {
	machine := here(t)
	for want, opts := range map[string]Options{`unknown test "fast"`: {Only: []string{"fast"}}, "CPU 9999 does not exist": {CPUs: topology.NewSet(9999)}} {
		if _, err := Run(t.Context(), machine, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Run(ctx, machine, Options{Progress: func(string) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("after an interrupt: %v", err)
	}
}

func TestPartnerThatNeverComes(t *testing.T) {
	cpu := here(t).Limits.CPUs.Min()
	ns, err := pingPong(t.Context(), cpu, 9999, make([]uint64, pageSize), time.Hour)
	if ns != 0 || err == nil || !strings.Contains(err.Error(), "CPU 9999") {
		t.Errorf("got %v, %v", ns, err)
	}
}

func TestLimitsAddUpToUnderAMinute(t *testing.T) {
	var sum time.Duration
	for _, test := range tests {
		sum += test.limit
	}
	if sum > 55*time.Second {
		t.Errorf("the tests may take %v", sum)
	}
}

func relations(pairs []Pair) (names []string) {
	for _, pair := range pairs {
		names = append(names, pair.Relation)
	}
	return names
}

func TestSampleOfALargeMachine(t *testing.T) {
	machine, err := topology.Read(machinetest.Server(4, 32, 2))
	if err != nil {
		t.Fatal(err)
	}
	p := &prober{machine: machine, cpus: inOrder(machine, machine.Online)}
	p.cpus = p.sample(maxMatrixCPUs)
	if got := relations(p.examplePairs()); len(p.cpus) != maxMatrixCPUs || !slices.Equal(got, []string{"same core", "shared L3", "other package"}) {
		t.Errorf("%d CPUs in relations %q", len(p.cpus), got)
	}
	for _, node := range machine.Nodes {
		if n := node.CPUs.Intersect(topology.NewSet(p.cpus...)).Len(); n < 14 {
			t.Errorf("node %d has only %d of the sample", node.ID, n)
		}
	}
}

func TestRelationsOfRealMachines(t *testing.T) {
	for name, want := range map[string][]string{
		"amd-epyc-7451": {"same core", "shared L3", "same node", "same package", "other package"},
		"intel-2s-snc":  {"same core", "shared L3", "same package", "other package"},
		"intel-hybrid":  {"same core", "shared L2", "shared L3"},
	} {
		machine, err := topology.Read(machinetest.Snapshot(t, name))
		if err != nil {
			t.Fatal(err)
		}
		p := &prober{machine: machine, cpus: inOrder(machine, machine.Online)}
		if p.cpus = p.sample(maxMatrixCPUs); !slices.Equal(relations(p.examplePairs()), want) {
			t.Errorf("%s: %v, want %q", name, p.examplePairs(), want)
		}
	}
}

func TestSharingEnds(t *testing.T) {
	for _, test := range []struct {
		ns   []Figure
		want int
	}{
		{[]Figure{18, 18, 18, 6, 6.5, 6, 6, 6}, 64},
		{[]Figure{40, 40, 40, 9, 5, 5, 5, 5}, 128}, // lines fetched in pairs
		{[]Figure{6, 6, 6, 6, 6, 6, 6, 6}, 0},
		{[]Figure{18, 18, 18, 6, 6, 12, 6, 6}, 0},
		{[]Figure{18, 0, 18, 6, 6, 6, 6, 6}, 0},
	} {
		var measured []Gap
		for i, ns := range test.ns {
			measured = append(measured, Gap{gaps[i], ns})
		}
		if got := sharingEnds(measured); got != test.want {
			t.Errorf("%v: %d, want %d", test.ns, got, test.want)
		}
	}
}

func TestChainVisitsEveryLineOnce(t *testing.T) {
	c := newChain(make([]uint64, mesiLines*pageSize/wordSize), mesiLines)
	c.link()
	c.write()
	pages := map[uint64]bool{0: true}
	for next := c.words[0]; next != 0; next = c.words[next] {
		pages[next*wordSize/pageSize] = true
	}
	if len(pages) != mesiLines {
		t.Errorf("visited %d pages of %d", len(pages), mesiLines)
	}
}

func TestTypicalIgnoresInterruptions(t *testing.T) {
	if got := (samples{10, 9000, 12, 1, 10, 12, 11, 11}).typical(); got != 11 {
		t.Errorf("got %v", got)
	}
}
