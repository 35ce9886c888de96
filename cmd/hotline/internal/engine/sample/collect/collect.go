// Package collect turns snapshots of a process into evidence. It makes no system
// calls of its own, and holds a bounded amount however long it runs.
//
// Timer snapshots give the CPU profile, and the cache lines that the time went
// to. The collector then asks for bursts of breakpoints on the lines that
// matter, whose hits show who shares them. Naming waits until the end, so that
// it takes no CPU from the target.
package collect

import (
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/census"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/goruntime"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/locality"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// A Target is the process that snapshots come from.
type Target struct {
	Program  *code.Program
	Info     *debuginfo.Info   // nil if stripped
	Memory   *goruntime.Memory // nil if unreadable
	Bias     uint64            // how far it runs from where it was linked
	LineSize int
	Locality *locality.Tally // nil on a machine with one NUMA node
	Threads  census.Threads  // may be nil
	// Foreign names code that is not Go, as foreign.Symbols.Name does. It may be nil.
	Foreign func(addr uint64) (name string, exact bool)
}

// A Collector gathers one process's evidence. It is not safe for concurrent use.
type Collector struct {
	Target
	runtime *goruntime.Runtime
	// RuntimeErr says why the runtime cannot be read, if it is not as hotline expects.
	RuntimeErr error

	stacks   stackTable
	sites    map[uint64]*site // by the PC of a snapshot
	lines    lineTable
	timeline timeline
	planner  planner
	looker   looker
	heap     heapReader

	recent  []use              // the accesses of the last few microseconds
	running map[int]*onCPU     // by CPU
	threads map[int]float64    // samples by thread, fading with time
	holders map[uint64]*holder // by heap object
	procs   int                // the latest GOMAXPROCS
	pcs     []uint64           // scratch

	// callers holds the callers that were last found for each function that uses the
	// frame pointer for data.
	callers map[uint64][]uint64

	near      map[uint64][]*access // by a site's blamed instruction
	frugal    bool                 // see Restart
	exclusive bool                 // an LL/SC loop has been seen to run
}

// onCPU is the last of the program's goroutines that was seen on a CPU.
type onCPU struct {
	goroutine uint64
	at        time.Duration
}

// New returns a Collector. If keepTimeline is set, [Collector.Fill] can be asked
// for the last part of the run only.
func New(t Target, keepTimeline bool) *Collector {
	runtime, err := goruntime.New(t.Memory, t.Info, t.Bias)
	c := newCollector(t, runtime, keepTimeline)
	c.RuntimeErr = err
	return c
}

func newCollector(t Target, runtime *goruntime.Runtime, keepTimeline bool) *Collector {
	c := &Collector{
		Target: t, runtime: runtime,
		stacks: stackTable{program: t.Program, byKey: map[string]*stack{}},
		sites:  map[uint64]*site{}, lines: newLineTable(), timeline: newTimeline(keepTimeline), planner: newPlanner(),
		running: map[int]*onCPU{}, threads: map[int]float64{}, holders: map[uint64]*holder{},
		near: map[uint64][]*access{}, callers: map[uint64][]uint64{},
	}
	c.looker = c.newLooker()
	return c
}

// GOMAXPROCS returns the target's setting when it was last seen, or zero.
func (c *Collector) GOMAXPROCS() int {
	if c.procs == 0 {
		c.procs = c.runtime.GOMAXPROCS()
	}
	return c.procs
}

// SawExclusive reports whether the target has run an LL/SC loop, which a
// breakpoint would keep from ending.
func (c *Collector) SawExclusive() bool { return c.exclusive }

// Add takes a batch of timer snapshots in order of time, with the wall time and
// the CPU time that they cover.
func (c *Collector) Add(snapshots []isa.Snapshot, wall, cpu time.Duration) {
	for i := range snapshots {
		c.sample(&snapshots[i])
	}
	c.endLook()
	c.readHeap(wall)
	c.timeline.advance(wall, cpu)
	c.cool(wall)
	c.paceSweep(cpu)
}

func (c *Collector) sample(s *isa.Snapshot) {
	thread := c.thread(s)
	site := c.site(thread.PC)
	st, goroutine := c.sampled(s, site, &thread)
	c.noteRunning(goroutine, st)

	spent := tally{1, s.Period}
	st.spent.add(spent)
	st.spins = st.spins || site.spins && !s.Kernel
	if site.atStore {
		st.atStore += s.Period
	}
	c.threads[s.Thread]++
	epoch := c.timeline.current
	epoch.stacks[st] = epoch.stacks[st].plus(spent)
	if st.own {
		c.timeline.goroutines[goroutine]++
		if c.beside(s, goroutine) {
			epoch.parallel++
		}
	}
	if !st.examine {
		return
	}

	if c.Locality != nil {
		c.locate(site, thread, s.CPU)
	}
	for _, a := range site.accesses {
		addr, ok := c.address(thread, site.fn, a)
		if !ok {
			c.planner.missed(a)
			continue
		}
		u := use{addr: addr, access: a, stack: st, goroutine: goroutine, thread: s.Thread, cpu: s.CPU, at: s.Time}
		if a.pc == site.blamed {
			u.spent = spent
			st.located += s.Period
		}
		c.record(u)
	}
}

// beside reports whether another of the program's goroutines was on another CPU
// when that CPU was last sampled.
func (c *Collector) beside(s *isa.Snapshot, goroutine uint64) bool {
	if c.running[s.CPU] == nil {
		c.running[s.CPU] = new(onCPU)
	}
	*c.running[s.CPU] = onCPU{goroutine, s.Time}
	for _, other := range c.running {
		if other.goroutine != goroutine && s.Time-other.at < s.Period*11/10 {
			return true
		}
	}
	return false
}

// thread converts a snapshot to the addresses that the program was linked at.
func (c *Collector) thread(s *isa.Snapshot) code.Thread {
	arch := c.Program.Arch
	t := code.Thread{PC: s.PC - c.Bias, Regs: s.Regs, Stack: s.Stack, Bias: c.Bias, Load: c.Memory.Word}
	if len(s.Returns) > 0 {
		t.Return = s.Returns[0] - c.Bias
	}
	// Frame pointers skip the caller of a function that has no frame yet.
	if site := c.site(t.PC); site.frameless {
		ret, ok := t.StackWord(uint64(site.frameSize))
		if arch.Link != isa.None {
			ret, ok = s.Regs[arch.Link], true
		}
		if ok {
			t.Return = ret - c.Bias
		}
	}
	return t
}

// sampled returns the stack of a timer's snapshot, and its goroutine.
func (c *Collector) sampled(s *isa.Snapshot, site *site, t *code.Thread) (*stack, uint64) {
	var top []string
	if s.Kernel {
		top = append(top, evidence.KernelFunction)
	}
	if site.fn == nil {
		return c.foreignStack(s, t, top)
	}
	if c.mendCallers(s, site, t); s.Kernel {
		return c.stack(t.PC, s, t, top...), s.Regs[c.Program.Arch.G]
	}
	return c.stack(site.blamed, s, t), s.Regs[c.Program.Arch.G]
}

// stack returns the stack of a snapshot, with pc for its innermost address.
func (c *Collector) stack(pc uint64, s *isa.Snapshot, t *code.Thread, top ...string) *stack {
	c.pcs = append(c.pcs[:0], pc)
	if t.Return != 0 && (len(s.Returns) == 0 || s.Returns[0]-c.Bias != t.Return) {
		c.pcs = append(c.pcs, t.Return-1)
	}
	return c.stacks.intern(c.appendCalls(c.pcs, s.Returns), top...)
}

// appendCalls appends, for each return address, an address inside its call.
func (c *Collector) appendCalls(pcs, returns []uint64) []uint64 {
	for _, ret := range returns {
		pcs = append(pcs, ret-c.Bias-1)
	}
	c.pcs = pcs
	return pcs
}

// A tally is a number of samples and the time that they stand for.
type tally struct {
	count int64
	time  time.Duration
}

func (t tally) plus(u tally) tally { return tally{t.count + u.count, t.time + u.time} }
func (t *tally) add(u tally)       { *t = t.plus(u) }

func (t tally) sample(id evidence.StackID) evidence.Sample {
	return evidence.Sample{Stack: id, Count: t.count, Time: t.time}
}
