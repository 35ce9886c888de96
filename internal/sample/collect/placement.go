package collect

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hotline-go/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/sample/code"
	"github.com/hotline-go/hotline/internal/sample/isa"
)

const (
	// shadow is how many instructions after a cache miss its sample may land.
	shadow = 8
	// maxPlaced bounds the stacks whose placement is recorded.
	maxPlaced = 256
)

// A nearAccess is an access that may be the reason for a site's samples.
type nearAccess struct {
	*access
	// from is where the sample's registers also hold, in a straight line with it.
	from uint64
}

// locate tells the tally of NUMA nodes about the accesses near a sample.
func (c *Collector) locate(s *site, t code.Thread, cpu int) {
	if s.fn == nil {
		return
	}
	near, ok := c.near[s.blamed]
	if !ok {
		near = c.findNear(s.fn, t.PC)
		c.near[s.blamed] = near
	}
	for i, a := range near {
		t.PC = a.from
		if addr, ok := c.Program.Address(&t, s.fn, a.index); ok {
			c.Locality.Add(a.pc, addr, cpu)
		} else if i == 0 && a.pc != s.blamed {
			c.planner.missed(a.access)
		}
	}
}

// findNear lists the accesses shortly before pc, nearest first, and the one at
// it. From the top of a loop it goes back by way of the loop's end.
func (c *Collector) findNear(fn *code.Func, pc uint64) (near []nearAccess) {
	insts, at := fn.Insts(), fn.Index(pc)
	add := func(i int, from uint64) {
		// An access that was merely passed in the listing says nothing of LL/SC.
		if insts[i].Exclusive || insts[i].Access == evidence.NilCheck {
			return
		}
		if a := c.access(fn, i); a != nil {
			near = append(near, nearAccess{a, from})
		}
	}
	if at == len(insts) {
		return nil
	}
	end := at
	if i := slices.IndexFunc(insts[at:], func(in isa.Inst) bool { return in.Target == pc && in.Op != isa.Call }); i >= 0 {
		end += i
	}
	for i := end - 1; i >= max(0, end-shadow) && !slices.Contains([]isa.Op{isa.Call, isa.Jump, isa.Return}, insts[i].Op); i-- {
		add(i, insts[end].PC)
	}
	if !slices.ContainsFunc(near, func(a nearAccess) bool { return a.index == at }) {
		add(at, pc)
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
		if a := stalls[s.pcs[0]]; a != nil && s.examine && len(p.Data) < maxPlaced {
			spent := f.window.stacks[s]
			p.Data = append(p.Data, evidence.Data{
				Path: f.namer.Access(append([]uint64{a.pc}, s.pcs[1:]...), 0), Stack: f.id(s), Access: a.kind,
				Footprint: f.Locality.Footprint(a.pc), Routes: f.Locality.Routes(a.pc, spent.count, spent.time),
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
				best, largest = a.access, size
			}
		}
		if best != nil {
			stalls[pc], taken[best.pc] = best, true
		}
	}
	return stalls
}
