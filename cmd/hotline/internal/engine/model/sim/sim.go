// Package sim runs a stream of events through a model of the caches, as the
// events arrive and in bounded memory, and sums up who took lines from whom.
//
// Most lines only have their MESI state kept. One that keeps moving between cores is followed
// byte by byte, and each of its transfers is attributed to a pair of accesses: as a hand-off,
// to a lock, or as true or false sharing.
package sim

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/mesi"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/names"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A Config describes the modelled machine.
type Config struct {
	Cores    int // until the program sets GOMAXPROCS
	LineSize int
	Nodes    int // core c is on node c % Nodes
	// Benchmarks asks for a run for each benchmark, and none for the whole program.
	Benchmarks bool
	Namer      *names.Namer

	lines int // in place of mainLines, for tests
}

// A Result is what a stream showed.
type Result struct {
	Runs    []*evidence.Run
	Started bool // the program was instrumented, and got as far as its runtime's start
	// Unfinished means that a benchmark was left in the middle of a round.
	Unfinished bool
}

type machine struct {
	Config
	tables *eventlog.Tables
	seq    uint64 // the number of the current event

	goroutines [1 << 13]goroutine
	g          *goroutine // the running one
	core       uint8

	heap    heap
	sites   []site // by stack
	cache   *cache
	others  [2][]*cache // of other layouts, for predictions: wider lines, and shifts
	locks   map[uint64]*lockInstance
	holders map[class]map[holder]int

	now    progress
	procs  int
	pinned bool
	open   int // rounds that have begun and not ended
	round  *round
	result Result
}

// progress is a reading of the model's clocks.
type progress struct{ elapsed, work, overlap uint64 }

// A round is one call of a benchmark function, or else the whole program.
type round struct {
	first    uint64   // the number of its first event
	since    progress // when its timer last started
	total    progress
	paused   bool
	procs    int
	handOffs int64
	locks    map[shape]*lockRecord

	blocked, parked int64
	turns           [mesi.MaxCores]int64
	scattered       evidence.Misses
	allocated       []int64 // bytes, by stack
}

// Run reads a stream to its end.
func Run(stream io.Reader, c Config) (Result, error) {
	r := eventlog.NewReader(stream)
	m := &machine{Config: c, tables: &r.Tables, procs: c.Cores, holders: map[class]map[holder]int{}}
	m.g = &m.goroutines[0]
	m.cache = newCache(m, c.LineSize, 0, cmp.Or(c.lines, mainLines))
	m.startRound()
	m.round.paused = c.Benchmarks

	var e eventlog.Event
	for {
		if err := r.Next(&e); err != nil {
			if errors.Is(err, io.EOF) {
				break
			}
			return m.result, err
		}
		m.seq++
		m.handle(&e)
	}
	if !c.Benchmarks {
		m.finishRound("", 0)
	}
	m.result.Unfinished = m.open > 0
	return m.result, nil
}

func (m *machine) handle(e *eventlog.Event) {
	if e.Kind < eventlog.EvRun {
		m.g.clock = e.Clock
	}
	switch e.Kind {
	case eventlog.EvRead, eventlog.EvLoad, eventlog.EvWrite, eventlog.EvStore, eventlog.EvSend, eventlog.EvRecv:
		m.access(e)
	case eventlog.EvRun:
		m.run(e)
	case eventlog.EvRetry:
		m.g.retry()
	case eventlog.EvWait:
		m.g.waiting = wait{lock: e.Addr, since: e.Clock, stack: e.Stack}
	case eventlog.EvLock, eventlog.EvRLock:
		m.acquire(e)
	case eventlog.EvUnlock:
		m.g.unlock(e.Addr)
		m.endSection(e.Addr)
		m.g.released = m.seq
	case eventlog.EvWake:
		m.wake(e.Addr, e.A != 0)
	case eventlog.EvAlloc:
		m.allocate(e)
	case eventlog.EvHolder:
		m.noteHolder(e.Addr, e.A)
	case eventlog.EvProgress:
		m.now = progress{max(e.Clock, m.now.elapsed), e.A, e.B}
		if !m.round.paused {
			// Use the previous reading, because a benchmark restores GOMAXPROCS before its
			// round ends.
			m.round.procs = m.procs
		}
		m.procs = int(e.Addr)
	case eventlog.EvMark:
		if m.Benchmarks {
			m.mark(e)
		}
	case eventlog.EvStart:
		m.result.Started = true
		m.Namer.Start(m.tables, e.Addr)
	case eventlog.EvPinned:
		m.pinned = true
	}
}

// run starts a goroutine's turn.
func (m *machine) run(e *eventlog.Event) {
	m.g, m.core = m.goroutine(e.Addr), e.Size
	if r := m.round; !r.paused {
		if r.turns[m.core]++; m.g.asleep && m.g.clock != 0 {
			r.parked += max(0, int64(e.Clock-max(m.g.clock, r.since.elapsed)))
		}
	}
	m.g.asleep = false
}

func (m *machine) allocate(e *eventlog.Event) {
	size := e.A & (1<<48 - 1)
	m.heap.add(object{addr: e.Addr, size: size, born: m.seq, class: class{uint32(e.B), e.Stack}}, e.A>>48)
	if r := m.round; !r.paused {
		if int(e.Stack) >= len(r.allocated) {
			r.allocated = append(r.allocated, make([]int64, len(m.tables.Stacks)-len(r.allocated))...)
		}
		r.allocated[e.Stack] += int64(size)
	}
}

func (m *machine) mark(e *eventlog.Event) {
	if e.Size == eventlog.MarkBegin {
		m.open++
	} else if e.Size >= eventlog.MarkEnd {
		m.open--
	}
	switch e.Size {
	case eventlog.MarkBegin, eventlog.MarkReset:
		paused := m.round.paused || e.Size == eventlog.MarkBegin
		m.startRound()
		m.round.paused = paused
	case eventlog.MarkResume:
		m.round.since, m.round.paused = m.now, false
	case eventlog.MarkPause, eventlog.MarkParent:
		m.pause()
	case eventlog.MarkEnd, eventlog.MarkFailed:
		if m.open == 0 { // The outermost is package testing's own.
			break
		}
		if run := m.finishRound(e.Name, int64(e.Addr)); e.Size == eventlog.MarkFailed {
			run.Failure = "the benchmark failed"
		}
	}
}

// startRound forgets what has been counted. The caches stay warm.
func (m *machine) startRound() {
	m.round = &round{first: m.seq, procs: m.procs, since: m.now, locks: map[shape]*lockRecord{}}
	m.locks = map[uint64]*lockInstance{}
	m.cache.forget()
	for _, c := range slices.Concat(m.others[:]...) {
		c.forget()
	}
}

func (m *machine) pause() {
	if r := m.round; !r.paused {
		r.paused = true
		r.total.elapsed += m.now.elapsed - r.since.elapsed
		r.total.work += m.now.work - r.since.work
		r.total.overlap += m.now.overlap - r.since.overlap
	}
}

// finishRound makes the round a run, in place of any earlier round of the same benchmark.
func (m *machine) finishRound(benchmark string, ops int64) *evidence.Run {
	m.pause()
	run := m.evidence(benchmark, ops)
	for i, old := range m.result.Runs {
		if old.Benchmark == run.Benchmark {
			m.result.Runs[i] = run
			return run
		}
	}
	m.result.Runs = append(m.result.Runs, run)
	return run
}
