// Package census follows a process's goroutines from look to look. Goroutines
// that sleep take no CPU time, so samples never see them.
//
// A server may have 100,000 goroutines of which a hundred ever move. Each look
// reads those that have moved lately and a few of the rest, in turn, so its cost
// does not depend on how many are asleep.
package census

import (
	"math/rand/v2"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/goruntime"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

const (
	// maxActive is how many moving goroutines one look reads. Of more it takes a
	// random part, each of which stands for several.
	maxActive = 512
	// sweepSize is how many of the others it reads.
	sweepSize = 128
	// maxAsked is how many threads in system calls one look asks the kernel about.
	maxAsked = 16
	// dormantAfter is how long a goroutine sleeps before it is left to the sweep.
	dormantAfter = 5 * time.Second
)

// Threads says what threads are doing in the kernel.
type Threads interface {
	// State returns a thread's ID as samples give it, and ReasonRunning,
	// ReasonSyscall or ReasonFutex. It takes the ID that the process knows.
	State(id int) (int, string)
}

// A Tracker holds what earlier looks saw. It is not safe for concurrent use.
type Tracker struct {
	// SweepSize is how many dormant goroutines a look reads.
	SweepSize int

	runtime *goruntime.Runtime
	program *code.Program
	bias    uint64
	threads Threads
	// connected is the field of net.netFD that is set in a connection that was dialled.
	connected debuginfo.Field

	all     []*tracked
	byAddr  map[uint64]*tracked
	active  []*tracked
	next    int // where the sweep goes on
	dormant int
	started bool
	full    bool
	places  map[string]*Place
	alike   map[likeness]*Place // the last of each that was read
	calls   []goruntime.Call    // scratch
	key     []byte              // scratch
}

// A tracked is one of the runtime's records of goroutines.
type tracked struct {
	last    goruntime.Goroutine
	movedAt time.Time
	active  bool
	// place is where it last stopped, with its stack pointer at placeSP.
	place   *Place
	placeSP uint64
	// reused says that the record has held another goroutine. A channel that is new
	// to such a short-lived goroutine is new indeed, while that of a worker that is
	// seen for the first time may be its own for good.
	reused  bool
	channel uint64 // that it was last seen to wait on
}

// New returns a Tracker of a process that runs program at a distance of bias
// from where it was linked. threads may be nil.
func New(runtime *goruntime.Runtime, program *code.Program, info *debuginfo.Info, bias uint64, threads Threads) *Tracker {
	t := &Tracker{SweepSize: sweepSize, runtime: runtime, program: program, bias: bias, threads: threads, byAddr: map[uint64]*tracked{}, places: map[string]*Place{}, alike: map[likeness]*Place{}}
	if fd := info.Type("net.netFD"); fd != nil {
		t.connected = fd.Field("isConnected")
	}
	return t
}

// A Sighting is one goroutine at one look.
type Sighting struct {
	Addr, ID uint64
	Entry    uint64 // its function, as linked
	Reason   string
	// Place is where it stopped. For a goroutine that is running Go code, it is
	// where that last stopped, and may be nil.
	Place  *Place
	Thread int // set in a system call
	// Moved says that it has run since it was last read.
	Moved  bool
	Weight float64 // how many goroutines it stands for
}

// Dormant returns the number of goroutines that looks leave out.
func (t *Tracker) Dormant() int { return t.dormant }

// Ran notes that a sample found the goroutine at addr running.
func (t *Tracker) Ran(addr uint64, now time.Time) {
	if g := t.byAddr[addr]; g != nil {
		t.activate(g, now)
	}
}

func (t *Tracker) activate(g *tracked, now time.Time) {
	g.movedAt = now
	if !g.active {
		g.active, t.active = true, append(t.active, g)
		t.dormant -= count(g.last.Exists())
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Look returns the goroutines that are not dormant.
func (t *Tracker) Look(now time.Time) []Sighting {
	t.sweep(now)
	chosen, weight := t.active, 1.0
	if len(chosen) > maxActive {
		for i := range maxActive {
			j := i + rand.N(len(chosen)-i)
			chosen[i], chosen[j] = chosen[j], chosen[i]
		}
		chosen, weight = chosen[:maxActive], float64(len(chosen))/maxActive
	}

	var sightings []Sighting
	var stale []goruntime.Goroutine // those whose stacks must be read
	for i, g := range t.runtime.Goroutines(addresses(chosen)) {
		known := chosen[i]
		moved := hasMoved(&known.last, &g)
		if g.ID != known.last.ID {
			known.place, known.channel, known.reused = nil, 0, known.last.ID != 0
		}
		if known.last = g; moved {
			known.movedAt = now
		}
		switch reason := reasonOf(&g); {
		case reason == "", t.isRuntimes(&g) && !evidence.IsOnCPU(reason):
		case g.Status == goruntime.InSyscall, reason != evidence.ReasonRunning && (moved || known.place == nil):
			stale = append(stale, g)
		default:
			sightings = append(sightings, t.sighting(known, reason, moved))
		}
	}
	sightings = t.readStacks(sightings, stale, now)
	for i := range sightings {
		sightings[i].Weight *= weight
	}
	t.retire(now)
	return sightings
}

func addresses(goroutines []*tracked) []uint64 {
	addrs := make([]uint64, len(goroutines))
	for i, g := range goroutines {
		addrs[i] = g.last.Addr
	}
	return addrs
}

func hasMoved(was, is *goruntime.Goroutine) bool {
	return is.Status == goruntime.Running || is.ID != was.ID || is.Switches != was.Switches || is.Status != was.Status || is.SP != was.SP
}

func (t *Tracker) sighting(g *tracked, reason string, moved bool) Sighting {
	return Sighting{Addr: g.last.Addr, ID: g.last.ID, Entry: g.last.Entry - t.bias, Reason: reason, Place: g.place, Moved: moved, Weight: 1}
}

// sweep finds the goroutines that are new or have woken. The first sweep reads
// them all, and takes those that are asleep for dormant.
func (t *Tracker) sweep(now time.Time) {
	var idle []*tracked
	for _, addr := range t.runtime.NewGoroutines(len(t.all)) {
		g := &tracked{last: goruntime.Goroutine{Addr: addr}}
		t.all, t.byAddr[addr] = append(t.all, g), g
		idle = append(idle, g)
	}
	fresh := len(idle)
	for range min(t.SweepSize, len(t.all)-fresh) {
		if t.next = (t.next + 1) % (len(t.all) - fresh); !t.all[t.next].active {
			idle = append(idle, t.all[t.next])
		}
	}
	// A crowd that appears at once is most likely parked for good. Any that is not
	// will be found by a sample or the sweep.
	crowd := !t.started || fresh > maxActive
	t.started = true
	for from := 0; from < len(idle); from += maxActive {
		part := idle[from:min(from+maxActive, len(idle))]
		for i, g := range t.runtime.Goroutines(addresses(part)) {
			known := part[i]
			awake := g.Exists() && (g.Status != goruntime.Waiting || evidence.IsLockReason(g.Reason))
			if first := known.last.Status == 0; first && crowd && !awake || !first && !hasMoved(&known.last, &g) {
				t.dormant += count(g.Exists()) - count(known.last.Exists())
				known.last = g
			} else {
				t.activate(known, now)
			}
		}
	}
}

// retire leaves to the sweep the goroutines that have long been still.
func (t *Tracker) retire(now time.Time) {
	kept := t.active[:0]
	for _, g := range t.active {
		if now.Sub(g.movedAt) < dormantAfter || evidence.IsLockReason(g.last.Reason) {
			kept = append(kept, g)
		} else {
			g.active, t.dormant = false, t.dormant+count(g.last.Exists())
		}
	}
	t.active = kept
}

// isRuntimes reports whether a goroutine is one of the runtime's own.
func (t *Tracker) isRuntimes(g *goruntime.Goroutine) bool {
	fn := t.program.Func(g.Entry - t.bias)
	return fn == nil || strings.HasPrefix(fn.Name, "runtime.") && fn.Name != "runtime.main" && fn.Name != "runtime.corostart"
}

// runtimeReasons holds the runtime's reasons that are not kept as they are. It
// marks a goroutine as waiting while that marks or stops the world, though it runs.
var runtimeReasons = map[string]string{
	"GC assist marking": evidence.ReasonRunning, "GC worker (active)": evidence.ReasonRunning, "garbage collection scan": evidence.ReasonRunning,
	"stopping the world": evidence.ReasonStopping, "garbage collection": evidence.ReasonStopping,
	"GC mark termination": evidence.ReasonStopping, "flushing proc caches": evidence.ReasonRunning,
	"GC assist wait": evidence.ReasonGC, "wait for GC cycle": evidence.ReasonGC, "GC weak to strong wait": evidence.ReasonGC,
	"preempted": evidence.ReasonRunnable, "": evidence.ReasonRunnable,
}

// reasonOf returns a goroutine's state as evidence has it, or "" if it has ended.
func reasonOf(g *goruntime.Goroutine) string {
	switch g.Status {
	case goruntime.Running, goruntime.InSyscall:
		return evidence.ReasonRunning
	case goruntime.Runnable, goruntime.Preempted:
		return evidence.ReasonRunnable
	case goruntime.Growing:
		return evidence.ReasonGrowing
	case goruntime.Waiting:
		if reason, ok := runtimeReasons[g.Reason]; ok {
			return reason
		}
		return g.Reason
	}
	return ""
}
