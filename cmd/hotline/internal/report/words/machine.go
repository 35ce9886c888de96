package words

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// machine describes the findings whose cause lies outside the program.
func (w writer) machine(f *diagnose.Finding) []string {
	got := w.Profile.CPU.Seconds() / w.Profile.Wall.Seconds()
	ready := fmt.Sprintf("It was ready to use %s and got %s", text.CPUs(got+f.CPUs), text.CPUs(got))
	switch f.Cure {
	case diagnose.RaiseQuota:
		f.Summary, f.Advice = stopped(f.Seen.Quota), w.quotaAdvice(f.Seen.Quota, got, f.CPUs)
		return []string{ready + "."}
	case diagnose.DedicatedCPUs:
		f.Summary = ready + ": the hypervisor gave the rest to other virtual machines."
		f.Advice = "Move to an instance type with dedicated CPUs, or check whether a burstable one has run out of CPU credits."
		return nil
	case diagnose.MoveNeighbour:
		f.Summary = ready + ": other processes had the rest."
		f.Advice = "Move the other work away, give this process CPUs of its own (a cpuset, or whole-CPU requests equal to limits " +
			"under Kubernetes' static CPU manager), or raise its weight (requests.cpu, CPUWeight in systemd, or nice)."
		return rivals(w.RunQueue, f.Waits)
	}
	return numa(f)
}

func stopped(q *evidence.Quota) string {
	whose := "Its cgroup"
	if q.Inherited {
		whose = "A parent of its cgroup"
	}
	return fmt.Sprintf("%s may use %s, and was stopped in %d of %d periods of %v.", whose, text.CPUs(allowed(q)), q.Throttled, q.Periods, q.Period)
}

func allowed(q *evidence.Quota) float64 { return float64(q.Quota) / float64(max(1, q.Period)) }

func (w writer) quotaAdvice(q *evidence.Quota, got, denied float64) string {
	// A shared quota has to cover the rest of the group as well.
	wanted := max(math.Ceil(max(allowed(q), got)+denied-0.1), math.Floor(allowed(q))+1)
	micros := int64(wanted * float64(q.Period.Microseconds()))
	setting := fmt.Sprintf("cpu.max to \"%d %d\"", micros, q.Period.Microseconds())
	if q.Version == 1 {
		setting = fmt.Sprintf("cpu.cfs_quota_us to %d", micros)
	}
	advice := fmt.Sprintf("Raise the quota to %s or remove it: limits.cpu in Kubernetes, --cpus in Docker, CPUQuota in systemd, or %s.", text.CPUs(wanted), setting)
	if fits := max(2, int(math.Ceil(allowed(q)))); w.CPUs > fits {
		advice += fmt.Sprintf(" If the quota must stay, set GOMAXPROCS=%d: that adds no throughput, but shortens the stops.", fits)
	}
	return advice
}

func rivals(q *evidence.RunQueue, waits []diagnose.Bucket) (details []string) {
	const worthNaming = 0.05
	add := func(lead string, items []string) {
		if len(items) > 0 {
			details = append(details, lead+strings.Join(items, ", ")+".")
		}
	}
	var behind, busy, lengths []string
	for _, r := range q.Rivals {
		share, name := min(1, float64(r.Wait)/float64(max(1, q.Traced-q.Own))), r.Name
		if r.PID != 0 {
			name += fmt.Sprintf(" (process %d)", r.PID)
		}
		if share >= worthNaming {
			behind = append(behind, name+" "+percent(share))
		}
	}
	for _, n := range q.Neighbours {
		if float64(n.CPU) >= 2*worthNaming*float64(q.Others) {
			busy = append(busy, fmt.Sprintf("%s (process %d) %s", n.Name, n.PID, text.CPUs(n.CPU.Seconds()/q.Wall.Seconds())))
		}
	}
	for _, b := range waits {
		if b.Count > 0 {
			lengths = append(lengths, fmt.Sprintf("%d under %s", b.Count, text.Duration(b.Below, 2)))
		}
	}
	add("It waited behind: ", behind)
	add("The busiest other processes that may use its CPUs: ", busy)
	add("Waits for a CPU, by length: ", lengths)

	own := percent(float64(q.Own) / float64(max(1, q.Wait)))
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

func numa(f *diagnose.Finding) (details []string) {
	r := f.Seen.Remote
	f.Summary = fmt.Sprintf("%s of the time in accesses to large data goes to memory on another NUMA node.", percent(r.Share))
	f.Advice = "Its threads span nodes, and Go does not keep a goroutine near its data. Run one instance on each node ('hotline numa run -each'), " +
		"or split the data by node with numa.Alloc and work on each part under numa.RunOnNode."
	if f.Cure == diagnose.BindToNode {
		f.Advice = fmt.Sprintf("Keep the memory with the threads: start the program under 'hotline numa run -node %d', "+
			"or give its cpuset that node's memory ('hotline numa plan' prints the settings).", r.CPUNode)
	}
	for _, field := range r.Fields {
		details = append(details, fmt.Sprintf("%s: %s remote, over about %s.", field.Name, percent(field.Share), text.Bytes(field.Footprint)))
	}
	return append(details,
		fmt.Sprintf("Node %d's CPUs made %s of these accesses, and node %d's memory served %s.", r.CPUNode, percent(r.CPUShare), r.MemoryNode, percent(r.MemoryShare)),
		"The cost is modelled from the firmware's node distances; 'hotline numa compare' measures it.")
}
