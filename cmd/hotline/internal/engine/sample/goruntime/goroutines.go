package goruntime

import "math/rand/v2"

// A goroutine's status, from runtime2.go.
const (
	statusRunnable  = 1
	statusRunning   = 2
	statusWaiting   = 4
	statusPreempted = 9
	statusScanned   = 0x1000
)

// A Goroutine is one that was running, ready to run or waiting.
type Goroutine struct {
	Entry    uint64 // its function
	Running  bool
	Runnable bool
	Reason   string // what it waits for, if it does

	pc, sp, fp uint64
}

// Goroutines looks at up to n of the process's goroutines, chosen at random.
// Each stands for weight of them.
func (r *Runtime) Goroutines(n int) (found []Goroutine, weight float64) {
	if r == nil {
		return nil, 0
	}
	header := r.memory.Read(r.AllGs.Addr, 2*wordSize)
	array, total := uintAt(header, 0, wordSize), uintAt(header, wordSize, wordSize)
	count := min(total, uint64(n))
	if count == 0 {
		return nil, 0
	}
	for i := range count {
		// One from each of count stretches, which is all of them if they are few.
		low, high := i*total/count, (i+1)*total/count
		addr, _ := r.memory.Word(array + (low+rand.N(max(1, high-low)))*wordSize)
		g, ok := r.read(addr, r.G.Extent)
		if !ok {
			continue
		}
		goroutine := Goroutine{Entry: r.G.StartPC.In(g), pc: r.G.PC.In(g), sp: r.G.SP.In(g), fp: r.G.BP.In(g)}
		switch r.G.Status.In(g) &^ statusScanned {
		case statusRunning:
			goroutine.Running = true
		case statusRunnable, statusPreempted:
			goroutine.Runnable = true
		case statusWaiting:
			goroutine.Reason = r.reason(r.G.WaitReason.In(g))
		default:
			continue
		}
		found = append(found, goroutine)
	}
	return found, float64(total) / float64(count)
}

// Returns gives the return addresses of a goroutine that is not running,
// innermost first.
func (r *Runtime) Returns(g *Goroutine) []uint64 {
	_, returns := r.memory.Walk(g.sp, g.fp)
	return append([]uint64{g.pc}, returns...)
}

// reason returns the runtime's own words for a wait reason.
func (r *Runtime) reason(number uint64) string {
	const stringSize, longest = 2 * wordSize, 64
	reason, ok := r.reasons[number]
	if !ok && number*stringSize < uint64(r.WaitReasons.Size) {
		header := r.memory.Read(r.WaitReasons.Addr+number*stringSize, stringSize)
		reason = string(r.memory.Read(uintAt(header, 0, wordSize), int(min(uintAt(header, wordSize, wordSize), longest))))
		r.reasons[number] = reason
	}
	return reason
}
