package diagnose

import (
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A culprit is a reason why goroutines leave their Ps.
type culprit int

const (
	byOther culprit = iota // the network, timers, or having nothing to do
	byLock
	byGC
	byChannel
	bySpawn
	byYield
	byThread
	culprits
)

const (
	// switchCost is about what it costs to park a goroutine and resume it. It
	// only weighs frequent short parks against rare long ones.
	switchCost = 200 * time.Nanosecond
	// minOwnShare is the share of CPU time in channel operations, or in starting
	// goroutines, from which they are the trouble, and not the work between them.
	minOwnShare = 0.1
	// traceMargin allows for tracing, which keeps Ps busier than they would be.
	// It applies where a sound timing says that the load is steady and the machine quiet.
	traceMargin = 2.5
	// kernelPerIO is about how much of the kernel's time goes with the time that
	// samples see in reading and writing. Busy HTTP servers show 7 to 12.
	kernelPerIO = 8
)

// Slack is the waste that does not show its cause in a stack: idle CPUs, the
// kernel's time, and the scheduler's switching and searching. A contended mutex,
// a collection and a channel all leave the same, so it is split among them by
// what else was seen.
type slack struct {
	kernel, baseKernel float64           // shares of CPU time, on all CPUs and on one
	part               [culprits]float64 // of the kernel's and the scheduler's time; sums to 1 or 0
	idle               [culprits]float64 // CPUs
	// threaded is set if channels mostly lead to goroutines that are locked to
	// their threads. Both ends of them then pay for changing threads.
	threaded bool
}

func (u *runtimeUse) newSlack() slack {
	s := slack{kernel: u.kernelShare(&u.run.Profile)}
	if u.run.Baseline != nil {
		s.baseKernel = u.kernelShare(u.run.Baseline)
	}
	var weight [culprits]float64
	if u.run.Trace != nil {
		weight, s.idle = u.blameByTrace()
	} else {
		weight, s.idle = u.blameBySamples()
	}
	if s.threaded = weight[byThread] > weight[byChannel]/3; s.threaded {
		weight[byThread], weight[byChannel] = weight[byThread]+weight[byChannel], 0
		s.idle[byThread], s.idle[byChannel] = s.idle[byThread]+s.idle[byChannel], 0
	}
	var total float64
	for _, w := range weight {
		total += w
	}
	for c, w := range weight {
		s.part[c] = ratio(w, total)
	}
	return s
}

// idleCPUs returns the idle CPUs that the machine did not withhold.
func (u *runtimeUse) idleCPUs() float64 {
	idle := u.attainable() - u.busy
	if q := u.run.RunQueue; q != nil && u.run.Mode != evidence.ModeTest {
		idle = min(idle, u.ideal-u.busy-ratio(min(q.Own, q.Wait), q.Wall)) // spent behind hotline
	}
	for i := range u.findings {
		if f := &u.findings[i]; f.Cause != Lock {
			idle -= f.Idle
		}
	}
	return max(0, idle)
}

// kernelShare returns the kernel's share of CPU time, less what the program's own
// reading and writing account for.
func (u *runtimeUse) kernelShare(p *evidence.Profile) float64 {
	count, sampled := p.Sampled()
	if count == 0 {
		return 0
	}
	kernel := p.CPU - sampled
	for _, s := range p.Samples {
		if _, ok := u.run.Find(s.Stack, doesIO); ok {
			kernel -= kernelPerIO * s.Time
		}
	}
	return max(0, ratio(kernel, p.CPU))
}

func doesIO(f evidence.Frame) bool { return strings.HasPrefix(f.Function, "internal/poll.(*FD).") }

func culpritOf(reason string) culprit {
	switch {
	case evidence.IsLockReason(reason):
		return byLock
	case evidence.IsChannelReason(reason):
		return byChannel
	case reason == evidence.ReasonGC:
		return byGC
	case reason == evidence.ReasonGo:
		return bySpawn
	case reason == evidence.ReasonYield:
		return byYield
	}
	return byOther
}

// blame returns who is behind a park, and the idle time that it explains.
func (u *runtimeUse) blame(p evidence.Park) (culprit, time.Duration) {
	c, t := culpritOf(p.Reason), u.run.Trace
	site, _ := u.run.Site(p.Stack)
	switch {
	case site.ImportPath() == "testing":
		return byOther, 0
	case p.Count >= 20 && p.Locked*10 >= p.Count*7:
		return byThread, p.Idle
	case c != byChannel && c != bySpawn:
	case t.Running <= time.Duration(p.Count)*shortLife: // little work between parks
	case c == byChannel && u.allShare[channeling] >= minOwnShare, c == bySpawn && u.allShare[spawning] >= minOwnShare:
	case p.Reason == evidence.ReasonSend && p.Blocked > t.Wall*3/2: // senders queue up
	default:
		// A goroutine that waits for another's long work is behind a serial part,
		// or has nothing to do. Only its wait for a P is the scheduler's fault,
		// and that loses no more work than it then does.
		return c, min(p.Idle, p.Woken, p.Ran)
	}
	return c, p.Idle
}

// blameByTrace splits the slack as the idle Ps of the trace were split.
func (u *runtimeUse) blameByTrace() (weight, idle [culprits]float64) {
	t := u.run.Trace
	var blamed [culprits]time.Duration
	blamed[byGC] = t.GC.Idle
	sum := t.GC.Idle
	weight[byGC] = float64(t.GC.Idle)
	for _, p := range t.Parks {
		c, d := u.blame(p)
		blamed[c], sum = blamed[c]+d, sum+d
		weight[c] += float64(d + time.Duration(p.Count)*switchCost)
	}
	all := max(sum, time.Duration(min(u.ideal, float64(t.Procs))*float64(t.Wall))-t.Running-t.System-t.GC.Workers)
	weight[byOther] += float64(all - sum)
	margin := 1.0
	if _, timed := u.timed(); timed {
		margin = traceMargin
	}
	for c, d := range blamed {
		// The samples may have seen idle CPUs that the trace did not, because the
		// load fell or other processes took them. Those are not the culprit's.
		idle[c] = min(u.idleCPUs()*ratio(d, all), margin*ratio(d, t.Wall))
	}
	return weight, idle
}

// blameBySamples splits the slack by the CPU time that goes into parking and
// waking. It blames idle CPUs only if goroutines were seen wanting them.
func (u *runtimeUse) blameBySamples() (weight, idle [culprits]float64) {
	share := u.allShare
	weight = [culprits]float64{
		byOther: share[otherWaiting] + 0.002, // keeps a stray sample from taking it all
		byLock:  share[mutexWaiting], byGC: sumShares(&share, stopping, assisting, idleMarking),
		byChannel: share[channeling], bySpawn: share[spawning], byYield: share[yielding],
		// A hand-over between threads is nearly all in the kernel, which takes
		// some twenty times the part of it that samples see.
		byThread: 20 * share[threading],
	}
	var total, wanting float64
	for _, w := range weight {
		total += w
	}
	if c := u.run.Census; c != nil {
		wanting = c.Runnable
		for _, w := range c.Waits {
			if w.Reason == evidence.ReasonSend || evidence.IsLockReason(w.Reason) {
				wanting += ratio(w.Time, u.run.Profile.Wall)
			}
		}
	}
	if _, timed := u.timed(); timed {
		wanting = u.ideal // a benchmark is never short of work
	}
	for c, w := range weight {
		// Little time in parking is little evidence that parking idles the CPUs.
		idle[c] = min(u.idleCPUs(), wanting) * w / max(total, 0.03)
	}
	return weight, idle
}
