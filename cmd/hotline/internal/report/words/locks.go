package words

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

var lockAdvice = map[diagnose.Cure]string{
	diagnose.UseAtomic: "All that was seen to change under it is one integer. If it guards nothing else, use a sync/atomic type in its place.",
	diagnose.ReadWithout: "If the data seldom changes, keep an immutable copy behind an atomic.Pointer, which readers only load. " +
		"Otherwise percpu.RWMutex is a lock whose readers share no cache line.",
	diagnose.ShardMap: "Much of the time under it goes on a map. If each operation needs one key, use sync.Map for keys that are mostly read, " +
		"or split the map and its lock by key, as xsync.Map and shardmap do.",
	diagnose.WriteMapLess: "Store to the same keys less often: Load first, and Store only what has changed, or keep a pointer in the map and update through it.",
	diagnose.MoveWorkOut:  "Move as much of that work as possible out from under it, or keep one lock for each part of the data.",
	diagnose.MoveWaitOut:  "Release it before that wait: copy what is needed under it, wait, and take it again to store the result.",
	diagnose.BufferOutput: "Make the output cheaper to write while it is held: put a bufio.Writer in front of the file and flush it now and then, and format before taking the lock.",
	diagnose.MoreSockets:  "Open several: one for each goroutine or CPU (for a listening port, with SO_REUSEPORT). Otherwise read or write more in each call.",
	diagnose.OwnChannel:   "Give each goroutine a channel of its own in that select, and close them all at shutdown. A child context for each goroutine does that.",
	diagnose.Batch:        "Use the channel less often: send batches, or keep several channels.",
	diagnose.PollFlag:     "Receive from it less often, or poll an atomic.Bool in its place.",
	diagnose.UseMutex:     "Do less while it is held. A sync.Mutex would at least let the waiters sleep.",
	diagnose.CacheProcs:   "runtime.GOMAXPROCS takes this lock even to read the value: read it once, or once a second, and keep it.",
}

// runtimeLocks says what the runtime's locks guard.
var runtimeLocks = map[string]string{
	"sched.lock": "the global run queue and the lists of idle Ps and threads", "sched.gFree.lock": "the goroutines that have ended",
	"sched.sudoglock": "the records of waiting goroutines", "sched.deferlock": "the records of deferred calls",
	"allglock": "the list of all goroutines", "mheap_.lock": "the heap's free pages", "stackpool": "the free goroutine stacks",
	"mheap_.speciallock": "finalizers, cleanups and weak pointers", "finlock": "the queue of finalizers",
	"timers.mu": "a P's timers", "timer.mu": "one timer", "itabLock": "the table of interface conversions",
	"reflectOffs.lock": "the types made by package reflect", "profInsertLock": "the profiles' records",
	"pollDesc.lock": "the deadlines of a connection",
}

func (w writer) lock(f *diagnose.Finding) []string {
	f.Advice = lockAdvice[f.Cure]
	seen, name := &f.Seen, "this lock"
	if len(f.Path.Tail()) > 0 {
		name = shortName(f.Subject, f.Path)
	}
	switch l := cmp.Or(seen.Lock, new(evidence.Lock)); {
	case seen.RuntimeLock != "":
		f.Summary = fmt.Sprintf("CPUs queue for the runtime's %s, which guards %s.", seen.RuntimeLock, cmp.Or(runtimeLocks[seen.RuntimeLock], "data of its own"))
		return nil
	case l.Shape == evidence.ShapeFD:
		f.Summary = "Goroutines queue for the mutex inside one file or socket, which lets one of them read and one of them write at a time."
	case l.Shape == evidence.ShapeC:
		f.Summary = "Threads contend for a mutex in C code, which they reach through cgo."
		if seen.Call != "" {
			f.Summary += " It is taken most by " + seen.Call + "."
		}
	case l.Shape == evidence.ShapeSpin:
		f.Summary = fmt.Sprintf("Goroutines spin in a loop that only reads %s, until another changes it.", name)
	case l.Paired || seen.Limit > 0:
		f.Summary = fmt.Sprintf("Goroutines queue for %s, which lets one through at a time and so serves as a mutex.", name)
	case l.Channel:
		f.Summary = "Every operation on a channel takes the channel's own lock, even a select in which nothing is ever sent on it, and goroutines on different cores contend for this one's."
	case f.Cure == diagnose.ReadWithout:
		f.Summary = fmt.Sprintf("Nobody holds %s for long, but every RLock and RUnlock writes its count of readers, so readers take turns with that cache line.", name)
	case seen.Lock == nil:
		f.Summary = fmt.Sprintf("Goroutines queue for a mutex that %s takes.", f.Subject)
		if w.Mode == evidence.ModeFile {
			f.Advice = "'hotline test', 'run' and 'attach' name the mutex, and show what runs under it."
		}
	default:
		f.Summary = fmt.Sprintf("Goroutines queue for %s.", name)
	}
	if f.Model != nil {
		return modelledLock(f)
	}
	var details []string
	if seen.Waiters+seen.Woken >= noticeable {
		details = append(details, fmt.Sprintf("Measured: on average %s sleep on it, and %s more have been woken and wait to run.", goroutines(seen.Waiters), text.Digits(seen.Woken, 2)))
	}
	if h := seen.Holders; h != nil {
		details = append(details, holding(h, seen.Through, "Its holders"))
		if h.Ceiling > 0 && h.OnCPU > h.Asleep {
			details = append(details, fmt.Sprintf("Modelled: one such lock lets at most %.1f CPUs do useful work, on any machine.", h.Ceiling))
		}
	}
	return details
}

// holding says what some goroutines do while others wait for them.
func holding(h *diagnose.Holders, through []diagnose.Part, who string) string {
	total := h.OnCPU + h.Asleep
	var halves []string
	if h.OnCPU >= noticeable*total && len(h.Running) > 0 {
		half := fmt.Sprintf("on the CPU for %s of the time, in %s", percent(h.OnCPU/total), parts(h.Running))
		if len(through) > 0 {
			half += ", mostly by way of " + chain(through)
		}
		halves = append(halves, half)
	}
	if h.Asleep >= noticeable*total && len(h.Sleeping) > 0 {
		halves = append(halves, fmt.Sprintf("%s for %s of the time, in %s", cmp.Or(sleeps[h.Why], "asleep"), percent(h.Asleep/total), parts(h.Sleeping)))
	}
	if len(halves) == 0 {
		return ""
	}
	return who + " are " + strings.Join(halves, "; and ") + "."
}

var sleeps = map[string]string{
	evidence.ReasonNetwork: "waiting for the network", evidence.ReasonSyscall: "blocked in a system call",
	evidence.ReasonSelect: "waiting on channels", evidence.ReasonReceive: "waiting on a channel", evidence.ReasonSend: "waiting to send",
	evidence.ReasonMutex: "waiting for another lock", string(evidence.AwaitsReply): "waiting for a reply",
}

// chain writes a path of calls, without its middle if it is long.
func chain(path []diagnose.Part) string {
	const most = 4
	var names []string
	for i, p := range path {
		if i < most-1 || i == len(path)-1 {
			names = append(names, p.Name)
		} else if i == most-1 {
			names = append(names, "...")
		}
	}
	return strings.Join(names, " > ")
}
