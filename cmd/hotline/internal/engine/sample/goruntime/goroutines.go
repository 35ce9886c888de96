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
	header := r.memory.Read(r.allgs.Addr+r.bias, 2*wordSize)
	array, total := uintAt(header, 0, wordSize), uintAt(header, wordSize, wordSize)
	count := min(total, uint64(n))
	if count == 0 {
		return nil, 0
	}
	for i := range count {
		// One from each of count stretches, which is all of them if they are few.
		low, high := i*total/count, (i+1)*total/count
		addr, _ := r.memory.Word(array + (low+rand.N(max(1, high-low)))*wordSize)
		g := r.read(addr, r.allgs.Type().Elem().Elem())
		goroutine := Goroutine{Entry: g.get("startpc"), pc: g.get("sched", "pc"), sp: g.get("sched", "sp"), fp: g.get("sched", "bp")}
		switch g.get("atomicstatus") &^ statusScanned {
		case statusRunning:
			goroutine.Running = true
		case statusRunnable, statusPreempted:
			goroutine.Runnable = true
		case statusWaiting:
			goroutine.Reason = r.reason(g.get("waitreason"))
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
	if !ok && number*stringSize < uint64(r.waitReasons.Type().Size) {
		header := r.memory.Read(r.waitReasons.Addr+r.bias+number*stringSize, stringSize)
		reason = string(r.memory.Read(uintAt(header, 0, wordSize), int(min(uintAt(header, wordSize, wordSize), longest))))
		r.reasons[number] = reason
	}
	return reason
}
