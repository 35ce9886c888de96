package goruntime

// A Status is a goroutine's state, as numbered in runtime2.go.
type Status uint32

// The statuses of a goroutine that exists.
const (
	Runnable  Status = 1
	Running   Status = 2
	InSyscall Status = 3 // or in C
	Waiting   Status = 4
	Growing   Status = 8 // its stack is being copied
	Preempted Status = 9

	scanned = 0x1000
)

// A Goroutine is a copy of the runtime's record of one.
type Goroutine struct {
	Addr, ID uint64
	Entry    uint64 // its function
	Status   Status
	Reason   string // the runtime's words for why it is Waiting
	// Switches goes up, and wraps round, each time that it stops running.
	Switches uint8
	// PC, SP and FP say where it stopped. FP is zero in a system call before Go 1.23.
	PC, SP, FP uint64

	stackTop, sudog, m uint64
}

// Exists reports whether the record is that of a live goroutine.
func (g *Goroutine) Exists() bool {
	return Runnable <= g.Status && g.Status <= Waiting || g.Status == Growing || g.Status == Preempted
}

// Depth returns how many bytes of its stack it was using when it stopped.
func (g *Goroutine) Depth() uint64 { return g.stackTop - g.SP }

// NewGoroutines returns the addresses of the goroutines' records, but for the
// first known ones. The runtime reuses records, and never removes one from its list.
func (r *Runtime) NewGoroutines(known int) []uint64 {
	const most = 1 << 18 // at a time, which also bounds the harm of a torn length
	header := r.memory.Read(r.AllGs.Addr, 2*wordSize)
	array, total := uintAt(header, 0, wordSize), uintAt(header, wordSize, wordSize)
	if total <= uint64(known) {
		return nil
	}
	words := r.memory.Read(array+uint64(known)*wordSize, int(min(total-uint64(known), most))*wordSize)
	var addrs []uint64
	for ; len(words) >= wordSize && uintAt(words, 0, wordSize) != 0; words = words[wordSize:] {
		addrs = append(addrs, uintAt(words, 0, wordSize))
	}
	return addrs
}

// Goroutines reads the records at addrs, as nearly at one instant as it can.
func (r *Runtime) Goroutines(addrs []uint64) []Goroutine {
	ranges := make([]Range, len(addrs))
	for i, addr := range addrs {
		ranges[i] = Range{Addr: addr, Size: int(r.G.Extent)}
	}
	goroutines := make([]Goroutine, len(addrs))
	for i, record := range r.memory.Gather(ranges) {
		goroutines[i] = r.goroutine(addrs[i], record)
	}
	return goroutines
}

func (r *Runtime) goroutine(addr uint64, record []byte) Goroutine {
	if len(record) < int(r.G.Extent) {
		return Goroutine{Addr: addr}
	}
	f := &r.G
	g := Goroutine{
		Addr: addr, ID: f.ID.In(record), Entry: f.StartPC.In(record),
		Status: Status(f.Status.In(record) &^ scanned), Switches: uint8(f.TrackingSeq.In(record)),
		PC: f.PC.In(record), SP: f.SP.In(record), FP: f.BP.In(record),
		stackTop: f.StackHi.In(record), sudog: f.Waiting.In(record), m: f.M.In(record),
	}
	switch g.Status {
	case Waiting:
		g.Reason = r.reason(f.WaitReason.In(record))
	case InSyscall:
		g.PC, g.SP = f.SyscallPC.In(record), f.SyscallSP.In(record)
		if fp, ok := f.SyscallBP.In(record); ok {
			g.FP = fp
		} else {
			g.FP = 0
		}
	}
	return g
}

// Thread returns the ID, in the process's own namespace, of the thread that a
// goroutine was on, or zero.
func (r *Runtime) Thread(g *Goroutine) int {
	id, _ := r.memory.Word(g.m + uint64(r.M.ProcID.Offset))
	return int(id)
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
