package words

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// reason says why a run is inconclusive, or returns "".
func (w writer) reason() string {
	r := w.result
	switch r.Doubt {
	case diagnose.Failed:
		return w.Failure
	case diagnose.Distorted:
		return w.Distorted
	case diagnose.OneCPU:
		if w.Model != nil {
			return "the program set GOMAXPROCS to 1, so nothing ran in parallel"
		}
		return "only one CPU was usable, so nothing ran in parallel: allow two or more (affinity, cpuset, GOMAXPROCS), or use -engine model"
	case diagnose.NoTrace:
		return "a profile can show a cause but cannot rule one out, since it does not show idle CPUs: give an execution trace too, or use 'hotline test', 'run' or 'attach'"
	case diagnose.NothingParallel:
		cure := "put it under load"
		if w.Mode == evidence.ModeTest {
			cure = "run the work in parallel, as b.RunParallel does"
		}
		return "two goroutines were hardly ever seen running at once, so there was nothing to scale: " + cure
	case diagnose.NearlyIdle:
		if w.Model != nil {
			return "the program was nearly idle: model it under load"
		}
		return fmt.Sprintf("the program was nearly idle (%d samples in %v): measure it under load", r.Samples, w.Profile.Wall.Round(100*time.Millisecond))
	case diagnose.TooShort:
		if w.Model != nil {
			return fmt.Sprintf("the run was too short to judge (%d memory accesses and calls): do more work in it", w.Model.Work)
		}
		// Time in the kernel may yield no samples, so go by the rate that this run had.
		enough := time.Second
		if r.Samples >= diagnose.MinSamples/10 {
			enough += (w.Profile.Wall * diagnose.MinSamples / time.Duration(r.Samples)).Round(time.Second)
		}
		return fmt.Sprintf("the run was too short to judge (%d samples, and %d are needed): keep it busy, and measure for %v or more", r.Samples, diagnose.MinSamples, enough)
	case diagnose.Crowded:
		if s := w.Scaling; s != nil && s.Spoiled != "" {
			return "the timing cannot be trusted: " + s.Spoiled
		}
		return fmt.Sprintf("other processes took %s of the CPU time that it wanted: measure again on a quiet machine", percent(r.Crowded))
	case diagnose.PartlySeen:
		return "no cause was found, but not all could be seen: see what was not seen"
	case diagnose.NotExplained:
		return fmt.Sprintf("%s went to something that hotline could not explain", text.CPUs(r.Ledger.Of(diagnose.Unexplained)))
	case diagnose.TooNoisy:
		return "it seems to lose a fifth of its CPUs or more, but to no cause that is sure: measure for longer, or on a quieter machine"
	case diagnose.FewOperations, diagnose.NotModelled, diagnose.MostlyUnseen, diagnose.NoOnePlace:
		return w.modelDoubt()
	}
	return ""
}

var gaps = map[diagnose.Gap]string{
	diagnose.NoOneCPURun: "there was no run on one CPU to compare with, so code that is slower beside itself counts as work, and the kind of work decides " +
		"whether a cost is a finding or an opportunity: 'hotline test -bench' measures both",
	diagnose.KernelUnsampled: "time in the kernel could not be sampled, so it is shared out by the number of system calls: " +
		"run as root or with CAP_PERFMON, or run 'sudo sysctl kernel.perf_event_paranoid=1'",
	diagnose.FewLooks:        "who waits for whom, so a bounded pool, a serial part, uneven work or I/O would show only as unexplained or as no demand",
	diagnose.Starved:         "contention that shows only when the program gets all its CPUs: measure again after the cure",
	diagnose.OneCore:         "all that shared cache lines cost, because these CPUs ran as threads of the same cores: use more cores, or -engine model",
	diagnose.HiddenQuota:     "the CPU quotas of the cgroups above this container, which would also keep threads waiting for a CPU: attach from the host",
	diagnose.RemoteUnsure:    "much of the CPU time follows accesses with too few samples of their addresses to tell which NUMA node served them: measure for longer",
	diagnose.TraceOnly:       "a trace does not show the CPU time of allocating, of channel operations or of spinning on locks: give a CPU profile with it",
	diagnose.AllocationsOnly: "an allocation profile does not say what allocation costs: give a CPU profile or an execution trace with it",
}

func (w writer) blindSpots() []string {
	spots := append([]string{}, w.BlindSpots...)
	if w.Model != nil {
		spots = slices.Insert(spots, 0, w.notModelled())
	}
	for _, gap := range w.result.Gaps {
		// A run that ended before anything could be judged has one reason, which says enough.
		if doubt := w.result.Doubt; doubt != diagnose.NothingParallel && doubt != diagnose.Distorted && doubt != diagnose.Failed && doubt != diagnose.OneCPU {
			spots = append(spots, gaps[gap])
		}
	}
	return spots
}

// notes returns what is worth knowing, though it is no finding.
func (w writer) notes(r *diagnose.Report, index int) (notes []string) {
	found := func(c diagnose.Cause) bool {
		return slices.ContainsFunc(r.Findings, func(f diagnose.Finding) bool { return f.Run == index && f.Cause == c })
	}
	if t := w.Throttling; t != nil && w.result.Ledger != nil && w.result.Ledger.Of(diagnose.Throttling) > 0 && !found(diagnose.Throttling) {
		worst := slices.MaxFunc(t.Quotas, func(p, q evidence.Quota) int { return int(p.Stopped - q.Stopped) })
		notes = append(notes, stopped(&worst)+" That costs little throughput, but each stop delays the requests in flight.")
	}
	if m := w.result.Model; m != nil && m.NoSpeedup != "" && w.Model.Hardware != nil && w.result.Doubt == "" {
		notes = append(notes, "No speed-up is predicted, and the verdict rests on counts: "+w.noForecast()+".")
	}
	const slow, full = 5 * time.Millisecond, 0.9
	if t := w.Trace; t != nil && w.Benchmark == "" && t.Queued.P99 >= slow && (t.Running+t.GC.Workers).Seconds() >= full*float64(t.Procs)*t.Wall.Seconds() {
		notes = append(notes, fmt.Sprintf("Every P is busy and goroutines queue for them, for %s at the median and %s at the 99th percentile. "+
			"More CPUs, or fewer goroutines at once, would cut latency.", text.Duration(t.Queued.Median, 2), text.Duration(t.Queued.P99, 2)))
	}
	if al := w.Allocations; al != nil && len(al.Sites) > 0 && slices.Contains(w.result.Gaps, diagnose.AllocationsOnly) {
		site, _ := w.Site(slices.MaxFunc(al.Sites, func(p, q evidence.Allocation) int { return int(p.Bytes - q.Bytes) }).Stack)
		notes = append(notes, fmt.Sprintf("The most memory is allocated by %s at %s.", w.ShortName(site.Function), site.Position()))
	}
	if c := w.Counters; c != nil && c.Cycles > 0 && c.Instructions > 0 {
		notes = append(notes, counters(c))
	}
	return notes
}

// counters reports the hardware counters. They make no finding of their own,
// since a low rate of instructions has many causes.
func counters(c *evidence.Counters) string {
	figures := []string{fmt.Sprintf("%.2f instructions per cycle", float64(c.Instructions)/float64(c.Cycles))}
	for _, count := range []struct {
		name string
		n    *int64
	}{{"cache misses", c.CacheMisses}, {"remote-node loads", c.RemoteLoads}} {
		if count.n == nil {
			figures = append(figures, count.name+" are not counted by this processor")
		} else {
			figures = append(figures, fmt.Sprintf("%.2f %s in 1,000 instructions", 1000*float64(*count.n)/float64(c.Instructions), count.name))
		}
	}
	return "Hardware counters: " + strings.Join(figures, "; ") + "."
}
