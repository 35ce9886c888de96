package collect

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	// maxReported bounds the lines in a recording.
	maxReported = 256
	// minWitnesses is how many of an instruction's lines must have been watched
	// before they may speak for its other lines.
	minWitnesses = 3
)

func (f *filler) fillLines() {
	all := slices.SortedFunc(maps.Values(f.lines.byAddr), func(a, b *line) int {
		return cmp.Or(cmp.Compare(b.spent, a.spent), cmp.Compare(a.order, b.order))
	})
	shared := slices.DeleteFunc(slices.Clone(all), func(l *line) bool { return len(l.conflicts) == 0 })
	f.lines.unreported = len(shared) > maxReported
	shared = shared[:min(len(shared), maxReported)]
	scale := f.extrapolate(all, shared)
	for _, l := range shared {
		out := evidence.Line{Hits: l.watch.hits}
		if l.watch.bursts > 0 {
			out.Missed = 1 - l.watch.covered
		}
		standsFor := 1.0
		for _, p := range l.parties {
			out.Parties = append(out.Parties, f.party(l, p, scale))
			for s := range p.stacks {
				standsFor = max(standsFor, scale[s])
			}
		}
		if l.watch.moves > 0 {
			out.Interval = time.Duration(float64(time.Second) / (l.watch.moves * standsFor))
		}
		f.nameByNeighbours(l, out.Parties)
		for _, c := range l.conflicts {
			out.Conflicts = append(out.Conflicts, *c)
		}
		slices.SortFunc(out.Conflicts, func(a, b evidence.Conflict) int {
			return cmp.Or(cmp.Compare(a.Writer, b.Writer), cmp.Compare(a.Victim, b.Victim))
		})
		f.run.Lines = append(f.run.Lines, out)
	}
}

// partOf returns the part of a stack's time that one party accounts for.
// Samples without an address are taken to lie where the others do, or where
// breakpoints on the instruction found it.
func partOf(s *stack, ps *partyStack) float64 {
	switch {
	case s.spent.time == 0:
		return 0
	case s.probed > 0:
		unlocated := float64(s.spent.time-s.located) * float64(ps.probed) / float64(s.probed)
		return (float64(ps.spent.time) + unlocated) / float64(s.spent.time)
	case s.located*4 >= s.spent.time:
		return float64(ps.spent.time) / float64(s.located)
	}
	return float64(ps.spent.time) / float64(s.spent.time)
}

// extrapolate returns, for each stack that spreads its time over more lines than
// could be watched, the factor by which its reported lines stand for the rest.
func (f *filler) extrapolate(all, reported []*line) map[*stack]float64 {
	type spread struct {
		watched, shared int     // lines that each had a small part of the time
		known, reported float64 // parts of the time
	}
	spreads := map[*stack]*spread{}
	for _, l := range all {
		parts := map[*stack]float64{}
		for _, p := range l.parties {
			for s, ps := range p.stacks {
				if s.pcs[0] == p.access.pc {
					parts[s] += partOf(s, ps)
				}
			}
		}
		isReported, confirmed := slices.Contains(reported, l), l.watch.moves > 0
		for s, part := range parts {
			if spreads[s] == nil {
				spreads[s] = new(spread)
			}
			sp := spreads[s]
			if isReported {
				sp.reported += part
			}
			if isReported || l.watch.bursts > 0 {
				sp.known += part
			}
			// One hot shared line says nothing about a thousand cool ones.
			if l.watch.bursts > 0 && part < 0.25 {
				sp.watched++
				if confirmed {
					sp.shared++
				}
			}
		}
	}
	scale := map[*stack]float64{}
	for s, sp := range spreads {
		if sp.shared >= minWitnesses && sp.reported > 0 {
			scale[s] = 1 + max(0, 1-sp.known)*float64(sp.shared)/float64(sp.watched)/sp.reported
		}
	}
	return scale
}

// stacksOf returns a party's stacks, the commonest first, each with the party's
// own instruction innermost.
func (f *filler) stacksOf(p *party) []*stack {
	stacks := inOrder(p.stacks)
	slices.SortStableFunc(stacks, func(a, b *stack) int { return cmp.Compare(p.stacks[b].seen, p.stacks[a].seen) })
	for i, s := range stacks {
		stacks[i] = f.stacks.intern(append([]uint64{p.access.pc}, s.pcs[1:]...))
	}
	return stacks
}

func (f *filler) party(l *line, p *party, scale map[*stack]float64) evidence.Party {
	stacks := f.stacksOf(p)
	out := evidence.Party{
		Offset: p.offset, Size: min(p.access.size, f.LineSize-p.offset), Access: p.access.kind,
		Stack: f.id(stacks[0]), Object: p.object, Path: f.name(l, p, stacks),
	}
	if held := f.namer.Held(stacks[0].pcs); len(held) > 0 {
		out.Guard = 1 + f.lock(held[0].Path, stacks[0].pcs[held[0].Frame], evidence.ShapeMutex)
	}
	if len(out.Path.Tail()) > 0 && !evidence.IsRuntime(out.Path.ImportPath()) {
		f.pathsByEntry[stacks[0].entry] = out.Path
	}
	for _, s := range inOrder(p.stacks) {
		part := partOf(s, p.stacks[s]) * max(1, scale[s])
		if in := f.window.stacks[s]; s.pcs[0] == p.access.pc && part > 0 && in.count > 0 {
			spent := tally{int64(math.Round(part * float64(in.count))), time.Duration(part * float64(in.time))}
			out.Samples = addSample(out.Samples, spent.sample(f.id(s)))
		}
	}
	return out
}

// name returns the best path to a party's bytes. A variable's address says it all.
// For other memory the code is asked, and believed if that fits the allocation.
func (f *filler) name(l *line, p *party, stacks []*stack) evidence.Path {
	at := int64(p.offset)
	if p.object.Storage == evidence.Global && p.access.kind != evidence.NilCheck {
		if path := f.namer.Global(l.addr+uint64(at)-f.Bias, at); path != nil {
			return path
		}
	}
	var best evidence.Path
	consider := func(path evidence.Path) {
		if fits(path, p.object) && better(path, best) {
			best = path
		}
	}
	for _, s := range stacks[:min(len(stacks), 4)] {
		consider(f.namer.Access(s.pcs, at))
	}
	if call, ok := f.findLockCall(stacks[0]); ok && call.Verb == evidence.VerbSelect && p.object.Storage == evidence.Heap {
		consider(f.namer.Case(call.callers(stacks[0]), p.elemSize))
	}
	// The nodes of a sync.Map or a sync.Pool go by the name of the one they belong to.
	if i := slices.Index(stacks[0].pcs, stacks[0].entry); len(best.Tail()) == 0 && i > 0 && f.isSyncs(stacks[0].pcs[i-1]) {
		best = f.namer.Operand(stacks[0].pcs[i:], 0)
	}
	if h := f.holders[l.addr+uint64(p.object.Start)]; h != nil && p.object.Storage == evidence.Heap {
		for _, word := range h.words {
			if p.access.kind != evidence.NilCheck {
				consider(f.namer.HeldBy(word, at-p.object.Start, at))
			}
		}
	}
	if len(best.Tail()) == 0 && p.access.kind != evidence.NilCheck {
		consider(f.namer.Allocated(p.descriptor, p.object, at))
	}
	return best
}

// isSyncs reports whether an address lies in a method of one of package sync's types.
func (f *filler) isSyncs(pc uint64) bool {
	importPath, name := evidence.SplitSymbol(f.Program.Func(pc).Name)
	return (importPath == "sync" || importPath == "internal/sync") && name[0] == '('
}

// fits reports whether everything that a path places lies inside the object.
func fits(path evidence.Path, o evidence.Object) bool {
	return o.Size == 0 || !slices.ContainsFunc(path, func(s evidence.Step) bool {
		return s.Placed && (s.Start < o.Start || s.Start+s.Size > o.Start+o.Size)
	})
}

// better reports whether a says more than b: it has a name, the name is more
// than a local's, it sees more of the object, or it knows who holds that.
func better(a, b evidence.Path) bool {
	rank := func(p evidence.Path) []int {
		named := min(1, len(p.Tail()))
		if named > 0 && p.Tail()[0].Kind != evidence.Local {
			named++
		}
		held := 0
		if len(p) > 0 && p[0].Kind != evidence.Pointee && p[0].Kind != evidence.Local {
			held = 1
		}
		return []int{named, len(p.Within()), held, min(1, len(p))}
	}
	return slices.Compare(rank(a), rank(b)) > 0
}

// nameByNeighbours names what the code alone could not, such as the bytes that
// a copy touches, through another party that knows the same object's type.
func (f *filler) nameByNeighbours(l *line, parties []evidence.Party) {
	for i := range parties {
		p := &parties[i]
		for j, q := range l.parties {
			if len(p.Path.Tail()) > 0 {
				break
			}
			if j == i || q.object != p.Object || len(parties[j].Path.Tail()) == 0 {
				continue
			}
			if parties[j].Offset == p.Offset && q.access.kind != evidence.NilCheck {
				p.Path = parties[j].Path
			} else if path := f.namer.Beside(f.stacksOf(q)[0].pcs, int64(q.offset), int64(p.Offset)); fits(path, p.Object) && better(path, p.Path) {
				p.Path = path
			}
		}
	}
}
