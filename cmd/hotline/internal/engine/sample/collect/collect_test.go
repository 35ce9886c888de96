package collect

import (
	"slices"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/locality"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
	"github.com/hotline-go/hotline/topology"
)

const (
	heap   = 0x7000_0000
	period = time.Millisecond
)

// A rig makes up snapshots of a real program, just after the atomic add in
// main.(*gauge).add.
type rig struct {
	target Target
	pc     uint64
	base   isa.Reg
}

func newRig(t *testing.T) *rig {
	t.Setenv("GOOS", "linux")
	t.Setenv("GOARCH", "amd64")
	file, err := gobin.Open(testprog.Build(t, testprog.Package))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	r := &rig{target: Target{LineSize: 64}}
	if r.target.Program, err = code.New(file); err != nil {
		t.Fatal(err)
	}
	if r.target.Info, err = debuginfo.Open(r.target.Program); err != nil {
		t.Fatal(err)
	}
	symbols, _ := file.ELF.Symbols()
	for _, s := range symbols {
		if s.Name == "main.(*gauge).add" {
			insts := r.target.Program.Func(s.Value).Insts()
			i := slices.IndexFunc(insts, func(in isa.Inst) bool { return in.Access == evidence.Atomic })
			r.pc, r.base = insts[i+1].PC, insts[i].Mem.Base
		}
	}
	return r
}

func (r *rig) snapshot(at time.Duration, cpu int, goroutine, addr uint64) isa.Snapshot {
	s := isa.Snapshot{Thread: 100 + cpu, CPU: cpu, Time: at, Period: period, PC: r.pc, Point: addr}
	s.Regs[r.base], s.Regs[r.target.Program.Arch.G] = addr, goroutine
	return s
}

// pairs gives a collector twenty pairs of samples on two words of one line.
func (r *rig) pairs(gap time.Duration, cpu int, goroutine uint64) *Collector {
	c := New(r.target, false)
	for i := range time.Duration(20) {
		c.Add([]isa.Snapshot{r.snapshot(i*period, 0, 1, heap), r.snapshot(i*period+gap, cpu, goroutine, heap+8)}, period, 2*period)
	}
	return c
}

func filled(c *Collector, last time.Duration) *evidence.Run {
	run := new(evidence.Run)
	c.Fill(run, last)
	return run
}

func TestCollector(t *testing.T) {
	r := newRig(t)
	t.Run("only rivals at one instant conflict", func(t *testing.T) {
		run := filled(r.pairs(10*time.Microsecond, 1, 2), 0)
		want := []evidence.Conflict{{Writer: 0, Victim: 1, Sampled: 20, SampledApart: 20}, {Writer: 1, Victim: 0, Sampled: 20, SampledApart: 20}}
		if len(run.Lines) != 1 || !slices.Equal(run.Lines[0].Conflicts, want) || run.Name(run.Lines[0].Parties[1].Path) != "main.gauge.n" {
			t.Errorf("lines %+v", run.Lines)
		}
		for name, c := range map[string]*Collector{
			"a hand-off": r.pairs(250*time.Microsecond, 1, 2), "a migration": r.pairs(0, 1, 1), "one CPU": r.pairs(0, 0, 2),
		} {
			if lines := filled(c, 0).Lines; len(lines) > 0 {
				t.Errorf("%s conflicts: %+v", name, lines)
			}
		}
	})

	t.Run("a burst tells whether padding would help", func(t *testing.T) {
		for _, swap := range []uint64{0, 1} {
			c := r.pairs(250*time.Microsecond, 1, 2)
			plan := c.Plan(4)
			if len(plan.Threads) != 2 || !slices.Contains(plan.Points, isa.Breakpoint{Addr: heap + 8}) {
				t.Fatalf("plan %+v", plan)
			}
			var hits []isa.Snapshot
			for i := range uint64(40) {
				word := i%2 ^ swap*(i/2%2) // with swap, each goroutine uses both words
				hits = append(hits, r.snapshot(time.Duration(i)*7*time.Microsecond, int(i%2), 1+i%2, heap+8*word))
			}
			c.AddBurst(plan, hits, 100, time.Millisecond)
			var watched, apart int64
			for _, conflict := range filled(c, 0).Lines[0].Conflicts {
				watched, apart = watched+conflict.Watched, apart+conflict.Apart
			}
			if watched < 39 || apart != watched*int64(1-swap) {
				t.Errorf("swap %d: %d conflicts, %d apart", swap, watched, apart)
			}
		}
	})

	t.Run("an access with no known page is counted as such", func(t *testing.T) {
		target := r.target
		target.Locality = locality.New(new(topology.Topology), 0) // which has no node to find
		c := New(target, false)
		for i := range time.Duration(20) {
			c.Add([]isa.Snapshot{r.snapshot(i*period, 0, 1, heap)}, period, period)
		}
		if p := filled(c, 0).Placement; p.Unlocated != 20*period || len(p.Data) > 0 {
			t.Errorf("placement %+v", p)
		}
	})

	t.Run("memory is bounded", func(t *testing.T) {
		c := New(r.target, false)
		for i := range uint64(3 * maxLines) {
			c.Add([]isa.Snapshot{r.snapshot(time.Duration(i)*period, 0, i, heap+64*i)}, period, period)
		}
		if count, _ := new(filled(c, 0).Profile).Sampled(); len(c.lines.byAddr) > maxLines || len(c.timeline.epochs) > 1 || count != 3*maxLines {
			t.Errorf("%d lines, %d epochs, %d samples", len(c.lines.byAddr), len(c.timeline.epochs), count)
		}
	})

	t.Run("set-up can be cut off", func(t *testing.T) {
		c := New(r.target, true)
		for i := range time.Duration(1000) {
			c.Add([]isa.Snapshot{r.snapshot(i*period, 0, 1, heap)}, period, period)
		}
		if p := filled(c, 200*period).Profile; p.Wall != 200*period || p.Samples[0].Count != 200 || p.Goroutines != 1 {
			t.Errorf("profile %+v", p)
		}
	})
}
