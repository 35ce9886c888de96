package naming

import (
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

func TestSection(t *testing.T) {
	mutex := Release{Shape: evidence.ShapeMutex, Verbs: []string{evidence.VerbUnlock}}
	channel := Release{Shape: evidence.ShapeChannel, Verbs: []string{evidence.VerbReceive}}
	testprog.EachToolchain(t, func(t *testing.T, toolchain testprog.Toolchain) {
		p := build(t, toolchain, "testdata/sections")
		for _, c := range []struct {
			calls    string // the callee in which it waits, and then its callers
			release  Release
			released bool
		}{
			{".lockSlow main.plain", mutex, true}, {".lockSlow main.deferred", mutex, true}, {".lockSlow main.nested", mutex, true},
			{".chansend1 main.semaphore", channel, true}, {".chansend1 main.(*T).acquire main.wrapped", channel, true},
			{".chansend1 main.queued", channel, false},
		} {
			var stack []uint64
			calls := strings.Fields(c.calls)
			for i, caller := range calls[1:] {
				insts := p.funcs[caller].Insts()
				call := slices.IndexFunc(insts, func(in isa.Inst) bool { return strings.HasSuffix(p.program.Callee(&in), calls[i]) })
				stack = append(stack, insts[call].PC)
			}
			if c.release.Path = p.Operand(stack, 0); len(c.release.Path) == 0 {
				t.Errorf("%s: what it waits for has no name", c.calls)
			}
			s, fn := p.Section(stack, c.release), p.funcs[calls[len(calls)-1]]
			if s.Released != c.released || s.Insts[fn] == nil {
				t.Errorf("%s: released %v, in %d functions", c.calls, s.Released, len(s.Insts))
				continue
			}
			for i, in := range fn.Insts() {
				if callee := p.program.Callee(&in); callee == "main.inside" && !s.Insts[fn][i] || callee == "main.outside" && s.Insts[fn][i] {
					t.Errorf("%s: the call of %s at %#x is on the wrong side", c.calls, callee, in.PC)
				}
			}
		}
	})
}
