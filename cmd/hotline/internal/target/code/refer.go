package code

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// Referrers returns up to limit functions that spell out addr. It looks only in
// the code around near, since the linker keeps a package's functions together.
func (p *Program) Referrers(addr, near uint64, limit int) (found []*Func) {
	const reach = 1 << 20
	text := p.File.Text
	start := max(text.Start, max(near&^3, reach)-reach)
	var last *Func
	for _, pc := range p.Arch.MayRefer(p.File.Read(start, min(2*reach, text.End-start)), start, addr) {
		fn := p.Func(pc)
		if fn == nil || fn == last || len(found) == limit {
			continue
		}
		last = fn
		if slices.ContainsFunc(fn.Insts(), func(in isa.Inst) bool { to, ok := in.Absolute(); return ok && to == addr }) {
			found = append(found, fn)
		}
	}
	return found
}
