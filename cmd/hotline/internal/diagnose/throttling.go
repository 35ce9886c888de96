package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// minPeriods is the fewest stopped periods that make a pattern. A program's
// start alone can use up a period or two.
const minPeriods = 3

// detectThrottling finds a cgroup whose CPU quota stops the program.
func detectThrottling(a *analysis) {
	t := a.run.Throttling
	if t == nil {
		return
	}
	a.check(Throttling)
	quota, denied := a.throttled()
	if denied == 0 {
		return
	}
	whose := "Its cgroup"
	if quota.Inherited {
		whose = "A parent of its cgroup"
	}
	allowed := ratio(quota.Quota, quota.Period)
	stopped := fmt.Sprintf("%s may use %s, and was stopped in %d of %d periods of %v.",
		whose, cpuCount(allowed), quota.Throttled, quota.Periods, quota.Period)
	if !a.worthDenying(denied) {
		a.notes = append(a.notes, stopped+" That costs little throughput, but each stop delays the requests in flight.")
		return
	}
	a.addDenied(Finding{
		Cause: Throttling, Subject: quota.Cgroup, Summary: stopped,
		Details: []string{fmt.Sprintf("It got %s and was ready to use about %s.", cpuCount(a.running()), cpuCount(a.running()+denied))},
		Advice:  a.quotaAdvice(quota, allowed, denied),
	}, denied)
}

// throttled returns the quota that stopped the program most, and the CPUs that
// quotas denied it on average.
func (a *analysis) throttled() (worst evidence.Quota, denied float64) {
	t := a.run.Throttling
	if t == nil || len(t.Quotas) == 0 {
		return worst, 0
	}
	worst = slices.MaxFunc(t.Quotas, func(p, q evidence.Quota) int { return cmp.Compare(p.Stopped, q.Stopped) })
	if worst.Throttled < minPeriods {
		return worst, 0
	}
	var stopped time.Duration
	for _, q := range t.Quotas {
		stopped += q.Stopped
	}
	denied = ratio(stopped, t.Wall)
	// The group's count covers its other processes too.
	if q := a.run.RunQueue; q != nil {
		denied = min(denied, ratio(q.Wait, q.Wall))
	}
	return worst, a.usable(denied)
}

func (a *analysis) quotaAdvice(q evidence.Quota, allowed, denied float64) string {
	// A shared quota has to cover the rest of the group as well.
	wanted := math.Ceil(max(allowed, a.running()) + denied - 0.1)
	wanted = max(wanted, math.Floor(allowed)+1)
	micros := int64(wanted * float64(q.Period.Microseconds()))
	setting := fmt.Sprintf("cpu.max to \"%d %d\"", micros, q.Period.Microseconds())
	if q.Version == 1 {
		setting = fmt.Sprintf("cpu.cfs_quota_us to %d", micros)
	}
	advice := fmt.Sprintf("Raise the quota to %s or remove it: limits.cpu in Kubernetes, --cpus in Docker, CPUQuota in systemd, or %s.",
		cpuCount(wanted), setting)
	if fits := max(2, int(math.Ceil(allowed))); a.run.CPUs > fits {
		advice += fmt.Sprintf(" If the quota must stay, set GOMAXPROCS=%d: that adds no throughput, but shortens the stops.", fits)
	}
	return advice
}

// running returns the CPUs that the program got, on average.
func (a *analysis) running() float64 {
	if q := a.run.RunQueue; q != nil && q.Run > 0 {
		return ratio(q.Run, q.Wall)
	}
	return a.busy
}

// usable limits denied CPUs to those that the program could have run on.
func (a *analysis) usable(denied float64) float64 {
	if a.run.CPUs > 0 {
		denied = min(denied, float64(a.run.CPUs)-a.running())
	}
	// A thread that was woken only to queue for a lock again has lost nothing.
	return max(0, min(denied, a.lockCeiling()-a.running()))
}

// worthDenying reports whether denied CPUs are a good part of what the program
// wanted. The bar is high because every machine has some other work.
func (a *analysis) worthDenying(denied float64) bool {
	const minDenied = 0.15
	return denied >= max(minDenied*(a.running()+denied), minWaste*a.capacity())
}

// addDenied adds a finding for CPUs that the machine withheld.
func (a *analysis) addDenied(f Finding, denied float64) {
	f.Idle = denied
	f.Gain = 1 + ratio(denied, a.running())
	a.add(f)
	const hidden = "contention that shows only when the program gets all its CPUs: measure again after the cure"
	if f.Gain >= 1.5 && !slices.Contains(a.blindSpots, hidden) {
		a.blindSpots = append(a.blindSpots, hidden)
	}
}

func cpuCount(n float64) string {
	if n = round(n, 2); n == 1 {
		return "1 CPU"
	}
	return fmt.Sprintf("%g CPUs", n)
}
