package probe

import (
	"context"
	"runtime"
	"time"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/numa"
)

// mesiLines is enough to outweigh the clock, and few enough for the L1 cache and TLB.
const mesiLines = 48

// A step is a walk of the chain by this CPU or the other.
type step struct {
	there bool
	walk  func(*chain)
}

var (
	flush      = step{false, (*chain).flush}
	readHere   = step{false, (*chain).read}
	readThere  = step{true, (*chain).read}
	writeThere = step{true, (*chain).write}

	// Some protocols hand a line over on its first remote read, and share it only on the next.
	share = []step{flush, readThere, readHere, readThere, readHere}
)

// recipes holds every MESI transition between two caches, with the steps that
// lead to its starting state from Modified here.
var recipes = []struct {
	Transition
	steps []step
}{
	{Transition{Access: "read", Here: "M", There: "I"}, nil},
	{Transition{Access: "read", Here: "E", There: "I"}, []step{flush, readHere}},
	{Transition{Access: "read", Here: "S", There: "S"}, share},
	{Transition{Access: "read", Here: "I>S", There: "E>S"}, []step{flush, readThere}},
	{Transition{Access: "read", Here: "I>S", There: "M>S"}, []step{writeThere}},
	{Transition{Access: "read", Here: "I>E", There: "I"}, []step{flush}},
	{Transition{Access: "write", Here: "M", There: "I"}, nil},
	{Transition{Access: "write", Here: "E>M", There: "I"}, []step{flush, readHere}},
	{Transition{Access: "write", Here: "S>M", There: "S>I"}, share},
	{Transition{Access: "write", Here: "I>M", There: "E>I"}, []step{flush, readThere}},
	{Transition{Access: "write", Here: "I>M", There: "M>I"}, []step{writeThere}},
	{Transition{Access: "write", Here: "I>M", There: "I"}, []step{flush}},
}

var walks = map[string]func(*chain){"read": (*chain).read, "write": (*chain).write}

func (p *prober) mesi(ctx context.Context) error {
	if !canFlush {
		p.note("Not measured: MESI transitions, because hotline cannot flush a cache line on %s.", runtime.GOARCH)
		return nil
	}
	pairs := p.corePairs("the cost of MESI transitions")
	for i, pair := range pairs {
		err := withWords(mesiLines*pageSize, numa.Policy{}, func(words []uint64) error {
			c, err := transitions(ctx, pair, newChain(words, mesiLines), p.timeEach(ctx, len(pairs)-i, 400*time.Millisecond))
			p.report.MESI = append(p.report.MESI, c)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A helper walks the chain on the other CPU when asked.
type helper struct {
	asked, done cacheline.Int64
	walk        func(*chain)
}

func (h *helper) serve(s *stint, c *chain) {
	for n := int64(1); s.await(&h.asked, n); n++ {
		h.walk(c)
		h.done.Store(n)
	}
}

// prepare takes the steps, and reports whether the helper kept up.
func (h *helper) prepare(s *stint, c *chain, steps []step) bool {
	c.link()
	for _, step := range steps {
		if !step.there {
			step.walk(c)
		} else if h.walk = step.walk; !s.await(&h.done, h.asked.Add(1)) {
			return false
		}
	}
	return true
}

func transitions(ctx context.Context, pair Pair, c *chain, d time.Duration) (Coherence, error) {
	times := make([]samples, len(recipes))
	var h helper
	err := together(ctx, pair.CPUs[:], d, func(s *stint, me int) {
		if me == 1 {
			h.serve(s, c)
			return
		}
		for i := 0; !s.over() && h.prepare(s, c, recipes[i].steps); i = (i + 1) % len(recipes) {
			times[i] = append(times[i], c.time(walks[recipes[i].Access]))
		}
	})
	result := Coherence{Pair: pair}
	for i, r := range recipes {
		r.Ns = times[i].typical()
		result.Transitions = append(result.Transitions, r.Transition)
	}
	return result, err
}
