package goruntime

// A Stopped is a goroutine that is not running, with a copy of its stack. The
// copy is valid until the next call of [Runtime.Goroutines] or [Runtime.Stacks].
type Stopped struct {
	Goroutine
	base  uint64
	stack []byte
}

// Stacks reads goroutines again, each together with its stack, so that the two
// agree even if it sleeps for only microseconds.
func (r *Runtime) Stacks(goroutines []Goroutine) []Stopped {
	// It may have stopped in a deeper call since it was first read.
	const margin, most = 512, 32 << 10
	ranges := make([]Range, 0, 2*len(goroutines))
	for i := range goroutines {
		g := &goroutines[i]
		base := g.SP - margin
		ranges = append(ranges, Range{g.Addr, int(r.G.Extent)}, Range{base, int(min(g.stackTop-base, most))})
	}
	data := r.memory.Gather(ranges)
	stopped := make([]Stopped, len(goroutines))
	for i := range stopped {
		stopped[i] = Stopped{r.goroutine(goroutines[i].Addr, data[2*i]), ranges[2*i+1].Addr, data[2*i+1]}
	}
	return stopped
}

// Word returns the word at an address in the copy of the stack.
func (s *Stopped) Word(addr uint64) (uint64, bool) {
	at := addr - s.base
	if at >= uint64(len(s.stack)) || len(s.stack[at:]) < wordSize {
		return 0, false
	}
	return uintAt(s.stack[at:], 0, wordSize), true
}

// A Call is a function in progress.
type Call struct {
	Return uint64 // where it goes on when its callee returns
	FP     uint64
}

// Calls appends the goroutine's calls, innermost first.
func (s *Stopped) Calls(calls []Call) []Call {
	for c := (Call{s.PC, s.FP}); ; {
		calls = append(calls, c)
		next, _ := s.Word(c.FP)
		ret, ok := s.Word(c.FP + wordSize)
		if !ok || next != 0 && next <= c.FP {
			return calls
		}
		c = Call{ret, next}
	}
}
