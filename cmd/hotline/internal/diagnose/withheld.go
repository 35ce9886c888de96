package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// idleLeft returns the idle CPUs that have not been booked.
func (a *analysis) idleLeft() float64 {
	left := a.cpus - a.busy
	for _, s := range a.sites {
		left -= s.idle
	}
	return max(0, left)
}

// bookIdleTo books up to some idle CPUs, and returns how many there were.
func (a *analysis) bookIdleTo(s *site, cpus float64) float64 {
	cpus = max(0, min(cpus, a.idleLeft()))
	s.idle += cpus
	return cpus
}

// bookWithheld books the CPUs that threads were ready to use and did not get.
func (a *analysis) bookWithheld() {
	withheld := a.bookThrottling()
	hidden := a.run.Throttling != nil && a.run.Throttling.ParentsHidden
	q := a.run.RunQueue
	if q == nil || q.Wall < minWatch {
		if hidden {
			a.gap(HiddenQuota, Throttling)
		}
		a.unseen = append(a.unseen, CPUWait)
		return
	}
	waiting := max(0, ratio(q.Wait-max(q.Own, q.Load)-time.Duration(q.Timeslices)*wakeUp, q.Wall)-withheld)
	// A quota keeps threads waiting while CPUs are idle, even one that cannot be read.
	stopped := min(waiting, a.idleLeft())
	if hidden && stopped >= smallAccount*(stopped+a.busy) {
		a.gap(HiddenQuota, Throttling)
	}
	// Waiting costs only the time that someone else used: threads that queue behind
	// each other get the same work done.
	taken := min(waiting, ratio(othersTime(q), q.Wall))
	// A virtual CPU that is woken shows that as steal time too.
	stolen := max(0, ratio(q.Steal-time.Duration(q.Timeslices)*virtualWakeUp, q.Wall)) * ratio(q.Run, q.Run+q.Others)

	s := a.site(CPUWait, "others")
	s.subject = fmt.Sprintf("%s (process %d)", cmp.Or(a.run.Program, "the program"), q.PID)
	if a.isTest() {
		s.subject = "other work on this machine"
	}
	s.describe = func(f *Finding) {
		if f.Cure = DedicatedCPUs; taken >= stolen {
			f.Cure, f.Waits = MoveNeighbour, waitBuckets(q.Histogram)
		}
	}
	denied := a.bookIdleTo(s, taken+stolen)
	// The timing has rounds of its own. If those scaled, nothing was hidden.
	if part := ratio(denied, denied+a.busy); a.isTest() && part >= largeLoss && a.speedup < (1-largeAccount)*a.cpus {
		a.crowded = part
	}
	if withheld += denied; withheld >= mostly*a.busy && withheld >= largeAccount && !a.isTest() {
		a.gap(Starved, FalseSharing, TrueSharing, Lock)
	}
	// hotline's own load and sampling keep the program from its CPUs too.
	load := ratio(q.Load, q.Wall) - (float64(q.CPUs) - a.cpus)
	own := a.site(CPUWait, "hotline")
	own.subject, own.unfixable = "hotline", true
	withheld += a.bookIdleTo(own, min(ratio(q.Wait, q.Wall)-withheld, max(load, ratio(q.Own, q.Wall))))
	a.notRunning = ratio(q.Wait+q.Steal, q.Wall) - withheld
	// A long wait for CPUs that nobody else used is not the machine's usual delay.
	if unused := stopped - taken; hidden && unused >= largeLoss*(stopped+a.busy) {
		a.notRunning -= a.bookIdleTo(a.remainder(Unexplained), unused)
	}
}

// bookThrottling books what CPU quotas denied the program, and returns it.
func (a *analysis) bookThrottling() float64 {
	t := a.run.Throttling
	if t == nil {
		a.unseen = append(a.unseen, Throttling)
	}
	if t == nil || len(t.Quotas) == 0 {
		return 0
	}
	worst := slices.MaxFunc(t.Quotas, func(p, q evidence.Quota) int { return cmp.Compare(p.Stopped, q.Stopped) })
	if worst.Throttled < minPeriods {
		return 0
	}
	var stopped time.Duration
	for _, q := range t.Quotas {
		stopped += q.Stopped
	}
	denied := ratio(stopped, t.Wall)
	// The group's count covers its other processes too.
	if q := a.run.RunQueue; q != nil {
		denied = min(denied, ratio(q.Wait, q.Wall))
	}
	s := a.site(Throttling, worst.Cgroup)
	s.subject, s.describe = worst.Cgroup, func(f *Finding) { f.Cure, f.Seen.Quota = RaiseQuota, &worst }
	return a.bookIdleTo(s, denied)
}

// othersTime returns the most CPU time that other processes can have cost the
// program. Beside hotline's load its threads queue behind each other, whoever
// else runs, so only the waits that eBPF traced to others count.
func othersTime(q *evidence.RunQueue) time.Duration {
	others := max(0, q.Others-q.Interrupts)
	if q.Load == 0 || q.Traced == 0 {
		return others
	}
	var behind time.Duration
	for _, r := range q.Rivals {
		behind += r.Wait
	}
	return min(others, behind)
}

// waitBuckets coarsens a histogram to powers of four from 16 us, without empty
// buckets at its ends.
func waitBuckets(histogram []int64) []Bucket {
	const firstBit, lastBit = 14, 32
	var buckets []Bucket
	var count int64
	for i, n := range histogram[:min(len(histogram), lastBit)] {
		count += n
		if bit := i + 1; bit >= firstBit && bit%2 == 0 && (count > 0 || buckets != nil) {
			buckets, count = append(buckets, Bucket{Below: 1 << bit, Count: count}), 0
		}
	}
	for len(buckets) > 0 && buckets[len(buckets)-1].Count == 0 {
		buckets = buckets[:len(buckets)-1]
	}
	return buckets
}
