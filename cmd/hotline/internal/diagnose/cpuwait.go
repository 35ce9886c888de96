package diagnose

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	// wakeUp is how long a thread may take to reach a CPU that nobody else wants.
	wakeUp = 20 * time.Microsecond
	// minWatch is the shortest watch in which /proc/stat, which moves in steps
	// of 10 ms, says who had the CPUs.
	minWatch = 300 * time.Millisecond
)

// detectCPUWait finds that other processes, or other virtual machines, keep the
// program from its CPUs. Under test that spoils the measurement instead.
func detectCPUWait(a *analysis) {
	q := a.run.RunQueue
	if q == nil || q.Wall < minWatch || a.run.Mode == evidence.ModeTest && a.run.Scaling != nil {
		return
	}
	_, throttled := a.throttled()
	waiting := max(0, ratio(q.Wait-max(q.Own, q.Load)-time.Duration(q.Timeslices)*wakeUp, q.Wall)-throttled)
	// Waiting costs only the time that someone else used: threads that queue
	// behind each other get the same work done.
	taken := a.usable(min(waiting, ratio(othersTime(q), q.Wall)))
	if a.run.Mode == evidence.ModeTest {
		if part := ratio(taken, taken+a.running()); part >= largeLoss {
			a.crowded = fmt.Sprintf("other processes took %s of the CPU time that it wanted: measure again on a quiet machine", percent(part))
		}
		return
	}
	a.check(CPUWait)
	stolen := a.stolen(q)
	denied := a.usable(taken + stolen)
	if !a.worthDenying(denied) {
		if throttled == 0 && waiting-taken > 0.5*a.running() && a.running() > 0.8*float64(q.CPUs) {
			a.notes = append(a.notes, fmt.Sprintf("On average %.1f of its threads were queueing behind its other threads, which adds latency: "+
				"it may use %s, so GOMAXPROCS and the number of busy cgo calls should be no higher.", waiting-taken, cpuCount(float64(q.CPUs))))
		}
		return
	}
	f := Finding{
		Cause: CPUWait, Subject: fmt.Sprintf("%s (process %d)", cmp.Or(a.run.Program, "the program"), q.PID),
		Summary: fmt.Sprintf("It was ready to use %s and got %s: ", cpuCount(a.running()+denied), cpuCount(a.running())),
	}
	if stolen > taken {
		f.Summary += "the hypervisor gave the rest to other virtual machines."
		f.Advice = "Move to an instance type with dedicated CPUs, or check whether a burstable one has run out of CPU credits."
	} else {
		f.Summary += "other processes had the rest."
		f.Details, f.Waits = waitDetails(q), waitBuckets(q.Histogram)
		f.Advice = "Move the other work away, give this process CPUs of its own (a cpuset, or whole-CPU requests equal to limits " +
			"under Kubernetes' static CPU manager), or raise its weight (requests.cpu, CPUWeight in systemd, or nice)."
	}
	a.addDenied(f, denied)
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

// attainable returns the ideal CPUs that hotline's own load left room for. The
// rest were not idle, and no cure would have filled them.
func (a *analysis) attainable() float64 {
	q := a.run.RunQueue
	if q == nil || q.Load == 0 {
		return a.ideal
	}
	return min(a.ideal, max(1, float64(q.CPUs)-ratio(q.Load, q.Wall)))
}

// stolen returns the CPUs that the hypervisor kept from the program. On a shared
// host some steal comes and goes, so less than a third gets only a note.
func (a *analysis) stolen(q *evidence.RunQueue) float64 {
	stolen := a.usable(ratio(q.Steal, q.Wall) * ratio(q.Run, q.Run+q.Others))
	part := ratio(stolen, a.running()+stolen)
	if part >= 1.0/3 {
		return stolen
	}
	if a.worthDenying(stolen) {
		a.notes = append(a.notes, fmt.Sprintf("The hypervisor gave %s of the CPU time that it wanted to other virtual machines.", percent(part)))
	}
	return 0
}

func waitDetails(q *evidence.RunQueue) []string {
	var details, rivals []string
	for _, r := range q.Rivals {
		if share := ratio(r.Wait, q.Traced-q.Own); share >= minWaste && r.PID != 0 {
			rivals = append(rivals, fmt.Sprintf("%s (process %d) %s", r.Name, r.PID, percent(min(1, share))))
		} else if share >= minWaste {
			rivals = append(rivals, r.Name+" "+percent(min(1, share)))
		}
	}
	if len(rivals) > 0 {
		details = append(details, "It waited behind: "+strings.Join(rivals, ", ")+".")
	}
	if busy := describeNeighbours(q); busy != "" {
		details = append(details, "The busiest other processes that may use its CPUs: "+busy+".")
	}
	if histogram := describeWaits(waitBuckets(q.Histogram)); histogram != "" {
		details = append(details, "Waits for a CPU, by length: "+histogram+".")
	}
	own := percent(ratio(q.Own, q.Wait))
	if q.Traced > 0 {
		return append(details, fmt.Sprintf("eBPF timed %v of waiting and schedstat %v; hotline caused %s of it, which is left out.",
			q.Traced.Round(time.Millisecond), q.Wait.Round(time.Millisecond), own))
	}
	details = append(details, fmt.Sprintf("The lengths are means from schedstat. hotline caused at most %s of the waiting, which is left out.", own))
	if q.Untraced != "" {
		details = append(details, "To see which processes it waited behind takes eBPF ("+q.Untraced+").")
	}
	return details
}

// describeNeighbours leaves out those that are a small part of the others' work.
func describeNeighbours(q *evidence.RunQueue) string {
	var busy []string
	for _, n := range q.Neighbours {
		if ratio(n.CPU, q.Others) >= 2*minWaste {
			busy = append(busy, fmt.Sprintf("%s (process %d) %s", n.Name, n.PID, cpuCount(ratio(n.CPU, q.Wall))))
		}
	}
	return strings.Join(busy, ", ")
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

func describeWaits(buckets []Bucket) string {
	var parts []string
	for _, b := range buckets {
		unit := time.Microsecond
		if b.Below >= time.Millisecond {
			unit = time.Millisecond
		}
		if b.Count > 0 {
			parts = append(parts, fmt.Sprintf("%d under %v", b.Count, b.Below.Round(unit)))
		}
	}
	return strings.Join(parts, ", ")
}
