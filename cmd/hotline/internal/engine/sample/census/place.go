package census

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/goruntime"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

const (
	// maxPlaces bounds the places. Later ones are cut to their goroutine's function.
	maxPlaces = 20_000
	// A place's channels and sockets are read at every arrival until there are
	// enoughVotes, and from then on at one arrival in enoughVotes.
	enoughVotes = 32
)

// A Place is a stack in which goroutines stop.
type Place struct {
	// PCs holds an address inside each call, innermost first and as linked.
	PCs []uint64
	// Channel is the channel that they were last seen to wait for.
	Channel goruntime.Channel

	votes  map[evidence.Awaited]int
	voters int
	recent []uint64 // the channels that were last seen here
}

// Awaited returns what most goroutines at the place wait for.
func (p *Place) Awaited() (most evidence.Awaited) {
	for _, awaited := range slices.Sorted(maps.Keys(p.votes)) {
		if p.votes[awaited] > p.votes[most] {
			most = awaited
		}
	}
	return most
}

func (p *Place) vote(awaited evidence.Awaited) {
	if p.votes == nil {
		p.votes = map[evidence.Awaited]int{}
	}
	p.votes[awaited]++
	p.voters++
}

// readStacks finds where some goroutines have stopped, and appends their sightings.
func (t *Tracker) readStacks(sightings []Sighting, goroutines []goruntime.Goroutine, now time.Time) []Sighting {
	var inKernel []Sighting
	for i, stopped := range t.runtime.Stacks(goroutines) {
		first, known := &goroutines[i], t.byAddr[stopped.Addr]
		switch {
		case stopped.ID == first.ID && stopped.Status != goruntime.Running && stopped.SP == first.SP && stopped.PC == first.PC:
			known.place, known.placeSP = t.placeOf(&stopped), first.SP
			if len(t.alike) < maxPlaces {
				t.alike[likenessOf(first)] = known.place
			}
			t.inspect(known, &stopped)
		case known.place != nil && known.placeSP == first.SP:
			// It has gone on since, from the same depth as where it last stopped.
		case t.alike[likenessOf(first)] != nil:
			known.place, known.placeSP = t.alike[likenessOf(first)], 0
		default:
			known.place, known.placeSP = t.intern([]uint64{first.PC - t.bias - 1, first.Entry - t.bias}), 0
		}
		s := t.sighting(known, reasonOf(first), known.movedAt.Equal(now))
		if first.Status == goruntime.InSyscall {
			inKernel = append(inKernel, s)
		} else {
			sightings = append(sightings, s)
		}
	}
	rand.Shuffle(len(inKernel), func(i, j int) { inKernel[i], inKernel[j] = inKernel[j], inKernel[i] })
	asked := inKernel[:min(len(inKernel), maxAsked)]
	for _, s := range asked {
		if t.threads != nil {
			s.Thread, s.Reason = t.threads.State(t.runtime.Thread(&t.byAddr[s.Addr].last))
		}
		s.Weight = float64(len(inKernel)) / float64(len(asked))
		sightings = append(sightings, s)
	}
	return sightings
}

// A likeness is what can be told of a goroutine's place without its stack.
type likeness struct{ entry, pc, depth uint64 }

func likenessOf(g *goruntime.Goroutine) likeness { return likeness{g.Entry, g.PC, g.Depth()} }

// placeOf walks a goroutine's stack. It leaves the calls in t.calls.
func (t *Tracker) placeOf(g *goruntime.Stopped) *Place {
	entry := g.Entry - t.bias
	if g.PC == g.Entry { // it has not begun
		t.calls = t.calls[:0]
		return t.intern([]uint64{entry})
	}
	if fn := t.program.Func(g.PC - t.bias); g.FP == 0 && g.Status == goruntime.InSyscall && fn != nil {
		// A frame pointer is saved at the top of its frame, or on arm64 just below it.
		if size, _ := fn.FrameSize(g.PC - t.bias); t.program.Arch.Link == isa.None {
			g.FP = g.SP + uint64(size) - 8
		} else {
			g.FP = g.SP - 8
		}
	}
	t.calls = g.Calls(t.calls[:0])
	pcs := make([]uint64, 0, len(t.calls)+1)
	for _, c := range t.calls {
		pc := c.Return - t.bias - 1
		fn := t.program.Func(pc)
		if fn == nil {
			break
		}
		if pcs = append(pcs, pc); evidence.TraitOf.Get(fn.Name) == evidence.EndsGoroutine {
			return t.intern(pcs)
		}
	}
	return t.intern(append(pcs, entry))
}

func (t *Tracker) intern(pcs []uint64) *Place {
	t.key = t.key[:0]
	for _, pc := range pcs {
		t.key = binary.AppendUvarint(t.key, pc)
	}
	p := t.places[string(t.key)]
	if p == nil && len(t.places) >= maxPlaces && len(pcs) > 2 {
		t.full = true
		return t.intern([]uint64{pcs[0], pcs[len(pcs)-2]})
	} else if p == nil {
		p = &Place{PCs: pcs}
		t.places[string(t.key)] = p
	}
	return p
}

// Full reports whether there were more places than could be kept.
func (t *Tracker) Full() bool { return t.full }

// inspect finds out what a goroutine that has just arrived at its place waits for.
func (t *Tracker) inspect(g *tracked, stopped *goruntime.Stopped) {
	p := g.place
	switch {
	case p.voters >= enoughVotes && rand.N(enoughVotes) != 0:
	case evidence.IsChannelReason(stopped.Reason):
		t.inspectChannels(g, t.runtime.Channels(&stopped.Goroutine))
	case stopped.Reason == evidence.ReasonNetwork && t.readsReply(stopped):
		p.vote(evidence.AwaitsReply)
	case stopped.Reason == evidence.ReasonNetwork:
		p.vote("")
	}
}

// inspectChannels picks, of the channels of one wait, the one that the goroutine
// is there for. The others cancel it or time it out.
func (t *Tracker) inspectChannels(g *tracked, channels []goruntime.Channel) {
	if len(channels) == 0 {
		return
	}
	rank := func(c goruntime.Channel) int {
		switch {
		case c.Timer:
			return 1
		case c.Full:
			return 4
		case c.ElemSize > 0 || c.Capacity > 0:
			return 3
		case len(channels) == 1:
			return 2
		}
		return 0
	}
	p := g.place
	isSeen := func(c goruntime.Channel) bool { return c.Addr == g.channel || slices.Contains(p.recent, c.Addr) }
	c := slices.MaxFunc(channels, func(a, b goruntime.Channel) int {
		return cmp.Or(rank(a)-rank(b), count(isSeen(b))-count(isSeen(a)))
	})
	switch seen := isSeen(c); {
	case c.Timer:
		p.vote(evidence.AwaitsTimer)
	case c.Full:
		p.vote(evidence.AwaitsRoom)
	case seen:
		p.vote(evidence.AwaitsItem)
	case g.channel != 0 || g.reused:
		p.vote(evidence.AwaitsReply)
	}
	const remembered = 8
	for _, c := range channels {
		p.recent = slices.DeleteFunc(p.recent, func(addr uint64) bool { return addr == c.Addr })
		p.recent = append(p.recent[max(0, len(p.recent)-remembered+1):], c.Addr)
	}
	p.Channel, g.channel = c, c.Addr
}

// readsReply reports whether a goroutine reads from a connection that its
// program opened. Reading from one that was accepted is waiting for a request.
func (t *Tracker) readsReply(g *goruntime.Stopped) bool {
	for i := 0; i+1 < len(t.calls) && t.connected.Name != ""; i++ {
		fn, caller := t.program.Func(t.calls[i].Return-t.bias-1), t.program.Func(t.calls[i+1].Return-t.bias-1)
		if fn == nil || caller == nil || evidence.TraitOf.Get(fn.Name) != evidence.UsesSocket {
			continue
		}
		// The receiver is spilled to the bottom of the caller's frame.
		above := t.calls[i].FP
		if t.program.Arch.Link != isa.None {
			above = t.calls[i+1].FP
		}
		fd, ok := g.Word(above + 16)
		importPath, _ := evidence.SplitSymbol(caller.Name)
		return ok && importPath == "net" && t.runtime.Flag(fd+uint64(t.connected.Offset))
	}
	return false
}
