package gate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// conclude gives the report its verdict, and the reason that explains most.
func (c *comparison) conclude() {
	r := c.report
	if ratio := c.loadRatio(); ratio > unevenLoad {
		c.note("One side served %.1f times the other's requests. A busier service uses less CPU time per request, and has higher latency.", ratio)
	}
	if failed := c.with(Fail); len(failed) > 0 {
		first := slices.MinFunc(failed, func(a, b *Check) int { return cmp.Compare(c.depth(a), c.depth(b)) })
		r.Verdict, r.Cause, r.Reason = Fail, first.Name, first.Reason
		switch locks := c.check(string(window.Locks)); {
		case !strings.HasPrefix(first.Name, "latency-"):
		case c.locksExplainLatency():
			r.Cause = locks.Name
			r.Reason += "; most likely because waiting for locks rose too, " + locks.Change(locks.Base, locks.Canary) + holder(locks)
		default:
			r.Reason += c.explainLatency()
		}
		return
	}
	if doubts := c.with(Inconclusive); len(doubts) > 0 {
		// A doubt that more windows would not settle comes first.
		first := slices.MaxFunc(doubts, func(a, b *Check) int {
			return cmp.Compare(cmp.Or(a.WindowsNeeded, window.MaxWindows), cmp.Or(b.WindowsNeeded, window.MaxWindows))
		})
		r.Cause, r.Reason, r.WindowsNeeded = first.Name, first.Reason, first.WindowsNeeded
		return
	}
	switch passed := c.with(Pass); len(passed) {
	case 0:
		r.Reason = "nothing could be compared: give CPU, mutex or allocs profiles that were taken under load"
	case 1:
		r.Verdict, r.Reason = Pass, "the canary is within the limit for "+passed[0].Name
	default:
		r.Verdict, r.Reason = Pass, fmt.Sprintf("the canary is within the limits of all %d checks", len(passed))
	}
}

func (c *comparison) with(verdict Verdict) []*Check {
	return slices.DeleteFunc(slices.Clone(c.report.Checks), func(check *Check) bool { return check.Verdict != verdict })
}

func (c *comparison) check(name string) *Check {
	if i := slices.IndexFunc(c.report.Checks, func(check *Check) bool { return check.Name == name }); i >= 0 {
		return c.report.Checks[i]
	}
	return &Check{Name: name, Verdict: Skipped}
}

// depth orders failures from causes to symptoms.
func (c *comparison) depth(check *Check) int {
	const cpu, locks = string(window.CPU), string(window.Locks)
	order := []string{window.Errors, window.Rejections, locks, cpu, window.CPUWait, "locks of a starved service",
		config.HeapGrowth, "diffuse cpu", string(window.Heap), string(window.Allocations), window.GCPauses, "latency", config.GoroutineGrowth}
	name, starved := check.Name, c.check(window.CPUWait)
	switch {
	case strings.HasPrefix(name, "latency-"):
		name = "latency"
	// A lock is held for longer by a goroutine that has lost its CPU.
	case name == locks && starved.Verdict == Fail && check.Per == perRequest && starved.Canary-starved.Base > check.Canary-check.Base:
		name = "locks of a starved service"
	case name == cpu && !slices.ContainsFunc(check.Functions, func(f *Function) bool { return f.Significant && !f.Symbol.Standard() }):
		name = "diffuse cpu"
	}
	if i := slices.Index(order, name); i >= 0 {
		return i
	}
	return len(order)
}

// locksExplainLatency reports whether waits for locks, too uneven to fail by
// themselves, make up most of what a request has lost.
func (c *comparison) locksExplainLatency() bool {
	locks, mean := c.check(string(window.Locks)), c.check(window.LatencyMean)
	return locks.overLimit() && locks.Per == perRequest && mean.Figures != nil && locks.Canary-locks.Base > (mean.Canary-mean.Base)/2
}

// explainLatency says where the time goes when no other check has found it.
// By Little's law, goroutines gather where requests are delayed.
func (c *comparison) explainLatency() string {
	var text string
	if t := c.table(window.Goroutines); t != nil {
		t = t.only(func(r *row) bool { return !r.owners[0].Standard() && r.stack.Calls("runtime.gopark") })
		// Square roots keep the queue behind one stall from outweighing the other windows.
		for _, r := range t.rows {
			for i := range r.weights {
				r.weights[i].weight = math.Sqrt(r.weights[i].weight)
			}
		}
		const leastGoroutines = 0.3
		if f := t.likeliest(t.ones(), leastGoroutines); f != nil {
			text = "; requests wait" + waitingFor(f.stack) + " in " + f.Name
		}
	}
	if c.check(string(window.CPU)).Verdict == Pass && c.check(window.CPUWait).Verdict == Pass {
		placed := text != ""
		text += "; it uses no more CPU time and does not wait for a CPU"
		if !placed && c.check(string(window.Locks)).Verdict == Pass {
			text += ", so look for a slow backend"
		}
	}
	return text
}

func waitingFor(stack window.Stack) string {
	switch {
	case stack.Calls("net/http.(*Transport).", "net/http.(*Client).", "database/sql.", "google.golang.org/grpc.(*ClientConn).", "net.(*conn).Read", "net.(*Dialer)."):
		return " for a slow backend"
	case stack.Calls("sync.(*Mutex).Lock", "sync.(*RWMutex).Lock", "sync.(*RWMutex).RLock"):
		return " for a lock"
	}
	return ""
}
