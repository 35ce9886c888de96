package collect

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
)

const (
	// shadow is how many instructions after a cache miss its sample may land.
	shadow = 8
	// maxPlaced bounds the stacks whose placement is recorded.
	maxPlaced = 256
)

// locate tells the tally of NUMA nodes about the accesses near a sample.
func (c *Collector) locate(s *site, t code.Thread, cpu int) {
	if s.fn == nil {
		return
	}
	if s.near == nil {
		s.near = c.findNear(s.fn, t.PC)
		c.near[s.blamed] = append(c.near[s.blamed], s.near...)
	}
	for i, a := range s.near {
		if addr, ok := c.address(t, s.fn, a); ok {
			c.Locality.Add(a.pc, addr, cpu)
		} else if i == 0 && a.pc != s.blamed {
			c.planner.missed(a)
		}
	}
}

// findNear lists the accesses shortly before pc, and the one at it. It is never nil.
func (c *Collector) findNear(fn *code.Func, pc uint64) []*access {
	near := append([]*access{}, c.before(fn, pc, shadow)...)
	for _, a := range near {
		if isChain(fn, a.index) {
			a.from = a.pc // the address is gone, but the next is as good a sample
		}
	}
	if a := c.accessAt(fn, pc); a != nil {
		near = append(slices.DeleteFunc(near, func(b *access) bool { return b.pc == pc }), a)
	}
	return near
}

// fillPlacement says which nodes' memory the time went to.
func (f *filler) fillPlacement() {
	if f.Locality == nil {
		return
	}
	p, err := f.Locality.Placement()
	if err != nil {
		f.run.AddBlindSpot(err.Error())
		return
	}
	stalls := f.stalls()
	stacks := inOrder(f.window.stacks)
	slices.SortStableFunc(stacks, func(a, b *stack) int { return cmp.Compare(f.window.stacks[b].time, f.window.stacks[a].time) })
	for _, s := range stacks {
		a, near, spent := stalls[s.pcs[0]], f.near[s.pcs[0]], f.window.stacks[s]
		switch {
		case !s.examine:
		case len(near) > 0 && f.Locality.Footprint(near[0].pc) == 0 && (a == nil || !p.Large(f.Locality.Footprint(a.pc))):
			// The likeliest to have stalled is unknown, and small data must not stand in for it.
			p.Unlocated += spent.time
		case a != nil && len(p.Data) < maxPlaced:
			p.Data = append(p.Data, evidence.Data{
				Path: f.namer.Access(append([]uint64{a.pc}, s.pcs[1:]...), 0), Stack: f.id(s), Access: a.kind,
				Footprint: f.Locality.Footprint(a.pc), Addresses: f.Locality.Addresses(a.pc),
				Routes: f.Locality.Routes(a.pc, spent.count, spent.time),
			})
		}
	}
	f.run.Placement = p
}

// stalls returns the access that explains each site's time, by the site's blamed
// instruction. That is the one nearby that ranges over most memory. An access
// explains only its hottest site: a stall piles samples up on one instruction,
// whereas computation spreads them over many.
func (f *filler) stalls() map[uint64]*access {
	spent := map[uint64]tally{}
	for s, t := range f.window.stacks {
		spent[s.pcs[0]] = spent[s.pcs[0]].plus(t)
	}
	stalls, taken := map[uint64]*access{}, map[uint64]bool{}
	for _, pc := range slices.SortedFunc(maps.Keys(spent), func(a, b uint64) int {
		return cmp.Or(cmp.Compare(spent[b].time, spent[a].time), cmp.Compare(a, b))
	}) {
		var best *access
		var largest int64
		for _, a := range f.near[pc] {
			if size := f.Locality.Footprint(a.pc); size > largest && !taken[a.pc] {
				best, largest = a, size
			}
		}
		if best != nil {
			stalls[pc], taken[best.pc] = best, true
		}
	}
	return stalls
}
