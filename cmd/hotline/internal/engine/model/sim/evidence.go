package sim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/mesi"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/names"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// Limits on what a run reports. The busiest are kept.
const (
	reportedLines     = 512
	reportedConflicts = 512 // of a line
	reportedLocks     = 128
	reportedUses      = 8
)

// minTurns is more turns than a goroutine takes that only starts others and waits for them.
const minTurns = 16

// evidence describes the round that has just ended.
func (m *machine) evidence(benchmark string, ops int64) *evidence.Run {
	r := m.round
	run := &evidence.Run{Benchmark: benchmark, CPUs: min(r.procs, mesi.MaxCores), LineSize: m.LineSize}
	run.Model = &evidence.Model{
		Ops: ops, HandOffs: r.handOffs,
		Elapsed: int64(r.total.elapsed), Work: int64(r.total.work), Overlap: int64(r.total.overlap),
		Blocked: r.blocked, Parked: r.parked, Scattered: r.scattered, Fills: m.cache.fills,
	}
	for _, turns := range r.turns {
		if turns >= minTurns {
			run.Model.Workers++
		}
	}
	var allocators uses
	for stack, bytes := range r.allocated {
		if bytes > 0 && stack != 0 {
			allocators = append(allocators, use{uint32(stack), bytes})
		}
	}
	slices.SortStableFunc(allocators, func(a, b use) int { return cmp.Compare(b.count, a.count) })
	run.Model.Allocators = m.usesEvidence(run, allocators[:min(maxUses, len(allocators))])
	run.Lines = m.cache.evidence(run)
	for _, c := range slices.Concat(m.others[:]...) {
		if lines := c.evidence(run); len(lines) > 0 {
			run.Model.Predictions = append(run.Model.Predictions, evidence.Prediction{LineSize: int(c.lineSize()), Shift: int(c.shift), Lines: lines})
		}
	}
	for _, l := range busiest(r.locks, reportedLocks, func(l *lockRecord) int64 { return l.spread.total + l.waitTicks + l.holds.Moves }) {
		run.Model.Locks = append(run.Model.Locks, m.lockEvidence(run, l))
	}
	run.Packages = m.Namer.Packages()

	if m.cache.crowded {
		run.AddBlindSpot("more lines were contended than the model has room for, so some transfers were not counted")
	}
	if m.heap.shed {
		run.AddBlindSpot("the heap has more objects than the model has room for, so some have no names")
	}
	if m.pinned {
		run.AddBlindSpot("goroutines that are locked to their threads take longer turns, so their transfers are undercounted")
	}
	if err := m.Namer.Err(); err != nil {
		run.AddBlindSpot(err.Error())
	}
	return run
}

// busiest returns the n greatest values, in an order that does not depend on the map's.
func busiest[V any](all map[shape]V, n int, weight func(V) int64) []V {
	keys := slices.SortedFunc(maps.Keys(all), func(a, b shape) int {
		return cmp.Or(cmp.Compare(weight(all[b]), weight(all[a])),
			cmp.Compare(a.class.stack, b.class.stack), cmp.Compare(a.global, b.global), cmp.Compare(a.offset, b.offset), cmp.Compare(a.size, b.size))
	})
	var values []V
	for _, key := range keys[:min(n, len(keys))] {
		if weight(all[key]) > 0 {
			values = append(values, all[key])
		}
	}
	return values
}

func (s *spread) evidence() evidence.Spread {
	return evidence.Spread{Instances: s.instances, Hottest: min(1, float64(s.hottest)/float64(max(1, s.total))), Cores: s.cores.Len()}
}

func (c *cache) evidence(run *evidence.Run) []evidence.Line {
	var lines []evidence.Line
	for _, r := range busiest(c.records, reportedLines, func(r *record) int64 { return r.spread.total }) {
		b := lineBuilder{m: c.m, run: run, parties: map[partyKey]int{}, conflicts: map[[2]int]int{}}
		weight := func(c *conflict) int64 { return c.traffic.transfers + c.traffic.invalidations }
		for _, conflict := range slices.SortedStableFunc(slices.Values(r.order), func(a, b *conflict) int { return cmp.Compare(weight(b), weight(a)) }) {
			if weight(conflict) > 0 && len(b.line.Conflicts) < reportedConflicts {
				b.add(conflict)
			}
		}
		if b.line.Spread = new(r.spread.evidence()); c == c.m.cache {
			b.line.Spread.Misses = r.misses.evidence()
		}
		lines = append(lines, b.line)
	}
	return lines
}

// A lineBuilder makes one party of all the stacks that reach one line of source.
// It is given the busiest first.
type lineBuilder struct {
	m         *machine
	run       *evidence.Run
	line      evidence.Line
	parties   map[partyKey]int
	conflicts map[[2]int]int
}

type partyKey struct {
	offset, size int
	access       evidence.Access
	class        class
	site         evidence.Frame
}

var accesses = [...]evidence.Access{
	eventlog.EvRead: evidence.Read, eventlog.EvLoad: evidence.Read, eventlog.EvWrite: evidence.Write,
	eventlog.EvStore: evidence.Atomic, eventlog.EvSend: evidence.Atomic, eventlog.EvRecv: evidence.Atomic,
}

func (b *lineBuilder) add(c *conflict) {
	key := [2]int{b.party(&c.earlier), b.party(&c.later)}
	if !accesses[c.earlier.kind].Writes() {
		key[0], key[1] = key[1], key[0]
	}
	i, ok := b.conflicts[key]
	if !ok {
		i = len(b.line.Conflicts)
		b.conflicts[key] = i
		b.line.Conflicts = append(b.line.Conflicts, evidence.Conflict{Writer: key[0], Victim: key[1], Traffic: new(evidence.Traffic)})
	}
	sum := &b.line.Conflicts[i]
	sum.Traffic.Add(new(c.traffic.evidence()))
	sum.Watched, sum.Apart = sum.Traffic.Transfers, sum.Traffic.False
}

func (b *lineBuilder) party(p *party) int {
	stack := b.run.Intern(b.m.Namer.Frames(p.stack))
	site, _ := b.run.Site(stack)
	key := partyKey{p.offset, p.size, accesses[p.kind], p.class, site}
	if i, ok := b.parties[key]; ok {
		return i
	}
	place := b.m.Namer.Unpack(p.place, p.size)
	path := b.m.path(place, p.class, p.offset, p.kind >= eventlog.EvSend)
	size := p.size
	// The compiler gives no size for a scalar, but its type does.
	if n := len(path); size == 1 && n > 0 && path[n-1].Placed && path[n-1].Start == int64(p.offset) {
		size = int(min(max(path[n-1].Size, 1), 8))
	}
	b.parties[key] = len(b.line.Parties)
	b.line.Parties = append(b.line.Parties, evidence.Party{
		Offset: p.offset, Size: size, Access: key.access, Stack: stack, Path: path, Object: place.Object(p.offset),
	})
	return b.parties[key]
}

func (m *machine) path(p names.Place, c class, offsetInLine int, channel bool) evidence.Path {
	p.Opaque = p.Opaque || channel
	return m.Namer.Path(p, m.holdersOf(c), offsetInLine)
}

func (m *machine) lockEvidence(run *evidence.Run, r *lockRecord) evidence.ModelLock {
	place := r.place
	if place.Lock = true; len(r.uses) > 0 { // Its first access may have been to the data that it guards.
		place.Used = r.uses[0].stack
	}
	l := evidence.ModelLock{
		Path: m.path(m.Namer.Unpack(place, 8), r.class, 0, r.channel), Channel: r.channel, Spread: r.spread.evidence(),
		Own: r.own.evidence(), Guarded: r.guarded.evidence(), Waits: r.waits, WaitTicks: r.waitTicks, Holds: r.holds.evidence(),
	}
	for i := range l.Path {
		l.Path[i].Start, l.Path[i].Placed = 0, false // A lock is not tied to a line.
	}
	l.Uses, l.Held = m.usesEvidence(run, r.uses), m.usesEvidence(run, r.held)
	return l
}

// usesEvidence makes one use of all the stacks that reach one line of source.
func (m *machine) usesEvidence(run *evidence.Run, all uses) []evidence.LockUse {
	var merged []evidence.LockUse
	index := map[evidence.Frame]int{}
	for _, u := range slices.SortedStableFunc(slices.Values(all), func(a, b use) int { return cmp.Compare(b.count, a.count) }) {
		stack := run.Intern(m.Namer.Frames(u.stack))
		site, _ := run.Site(stack)
		if i, ok := index[site]; ok {
			merged[i].Count += u.count
		} else if len(merged) < reportedUses {
			index[site] = len(merged)
			merged = append(merged, evidence.LockUse{Stack: stack, Count: u.count})
		}
	}
	slices.SortStableFunc(merged, func(a, b evidence.LockUse) int { return cmp.Compare(b.Count, a.Count) })
	return merged
}
