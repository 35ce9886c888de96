package residency

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
)

const (
	// most is the share of memory or CPU time above which one node dominates.
	most = 0.8
	// minCPUSeconds is the least CPU time, at 10 ms a tick, that says where a process runs.
	minCPUSeconds = 0.05
)

func (r *Report) total() (sum Node) {
	for _, n := range r.Nodes {
		sum.Anonymous += n.Anonymous
		sum.CPUSeconds += n.CPUSeconds
	}
	return sum
}

// judge fills in the model, the placement and the advice.
func (r *Report) judge() {
	total := r.total()
	memoryShare := func(n Node) float64 { return float64(n.Anonymous) / float64(total.Anonymous) }
	ran := total.CPUSeconds >= minCPUSeconds
	if ran {
		remote := 0.0
		for _, n := range r.Nodes {
			remote += n.CPUSeconds / total.CPUSeconds * (1 - memoryShare(n))
		}
		r.Remote = &remote
	}
	var interleaved int64
	for policy, size := range r.Policies {
		if strings.Contains(policy, "interleave") {
			interleaved += size
		}
	}
	busiest := slices.MaxFunc(r.Nodes, func(a, b Node) int { return cmp.Compare(a.CPUSeconds, b.CPUSeconds) })
	fullest := slices.MaxFunc(r.Nodes, func(a, b Node) int { return cmp.Compare(a.Anonymous, b.Anonymous) })
	runsOnOne := busiest.CPUSeconds >= most*total.CPUSeconds
	const each = "If the work can be split, run one instance per node: hotline numa run -each COMMAND"
	switch {
	case len(r.Nodes) == 1:
		r.Placement, r.Advice = "one-node", "This machine has one node, so all memory is local."
	case !ran:
		r.Placement, r.Advice = "idle", "The process hardly ran, so where it runs is unknown. Look again under load, or for a longer -duration."
	case runsOnOne && memoryShare(busiest) >= most:
		r.Placement, r.Advice = "local", fmt.Sprintf("The threads and their memory are together on node %d.", busiest.ID)
	case runsOnOne:
		r.Placement, r.Advice = "remote", fmt.Sprintf("The threads run on node %d, but %.0f%% of the memory is elsewhere.\n"+
			"Start it with: hotline numa run -node %[1]d COMMAND", busiest.ID, 100*(1-memoryShare(busiest)))
	case memoryShare(fullest) >= most:
		r.Placement, r.Advice = "lopsided", fmt.Sprintf("The threads run on several nodes, but node %d has %.0f%% of the memory and so serves them all.\n"+
			"%s\nOtherwise spread the memory: hotline numa run -policy interleave COMMAND", fullest.ID, 100*memoryShare(fullest), each)
	case float64(interleaved) >= most*float64(total.Anonymous):
		r.Placement, r.Advice = "interleaved", "The memory is interleaved, which spreads the load but leaves accesses remote.\n"+each
	default:
		r.Placement, r.Advice = "spread", "Threads and memory are both spread over the nodes, and Go does not keep a goroutine near its data.\n"+each
	}
}

// WriteText writes the report as a table and its meaning.
func (r *Report) WriteText(w io.Writer) error {
	var b strings.Builder
	total := r.total()
	fmt.Fprintf(&b, "%s (PID %d) used %.2f s of CPU time in %g s\n\n", r.Name, r.PID, total.CPUSeconds, r.Seconds)
	tw := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(tw, "node\theap and stacks\t\tCPU time\tthreads\tmapped files")
	for _, n := range r.Nodes {
		fmt.Fprintf(tw, "%d\t%s\t%s\t%s\t%d\t%s\n", n.ID, bar(float64(n.Anonymous), float64(total.Anonymous)), text.Bytes(n.Anonymous),
			bar(n.CPUSeconds, total.CPUSeconds), n.Threads, text.Bytes(n.Files))
	}
	tw.Flush()
	var policies []string
	for _, policy := range slices.Sorted(maps.Keys(r.Policies)) {
		policies = append(policies, fmt.Sprintf("%s (%s)", policy, text.Bytes(r.Policies[policy])))
	}
	fmt.Fprintf(&b, "\nMemory policy: %s\n", strings.Join(policies, ", "))
	if r.Remote != nil && len(r.Nodes) > 1 {
		fmt.Fprintf(&b, "Modelled: %.0f%% of accesses cross nodes, if every thread uses all the memory alike.\n", 100**r.Remote)
	}
	fmt.Fprintln(&b, r.Advice)
	_, err := io.WriteString(w, terminal.Printable(b.String()))
	return err
}

func bar(part, whole float64) string {
	const width = 10
	if whole <= 0 {
		return "-"
	}
	filled := min(max(int(width*part/whole+0.5), 0), width)
	return fmt.Sprintf("%s%s %3.0f%%", strings.Repeat("█", filled), strings.Repeat("░", width-filled), 100*part/whole)
}
