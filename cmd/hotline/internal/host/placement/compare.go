package placement

import (
	"context"
	"fmt"
	"os/exec"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/topology"
)

// alpha is the chance that a confidence interval misses the true value.
const alpha = 0.05

// A Layout is one of the placements compared.
type Layout struct {
	Name string `json:"name"` // local, remote or interleaved
	Instance
}

// Layouts returns the placements to compare, local first; with one node that is
// the only one. node holds the CPUs and remote the far memory. Either may be -1,
// for the first usable node and the node farthest from it.
func Layouts(t *topology.Topology, node, remote int) ([]Layout, error) {
	if node < 0 {
		withCPUs := t.NodesOf(t.Limits.CPUs)
		if node = withCPUs.Intersect(t.Limits.Nodes).Min(); node < 0 {
			node = max(withCPUs.Min(), 0)
		}
	}
	if _, err := t.UsableCPUs(node); err != nil {
		return nil, err
	}
	if err := t.CheckMemory(topology.NewSet(node)); err != nil {
		return nil, fmt.Errorf("there is no local memory to compare with: %w", err)
	}
	if remote == node {
		return nil, fmt.Errorf("node %d holds the CPUs, so its memory is not remote; choose another", node)
	}
	if remote < 0 {
		remote = farthest(t, node)
	}
	var layouts []Layout
	for _, l := range []struct {
		name   string
		policy Policy
		memory []int
	}{{"local", Bind, []int{node}}, {"remote", Bind, []int{remote}}, {"interleaved", Interleave, []int{node, remote}}} {
		instances, err := Resolve(t, Request{Nodes: topology.NewSet(node), Policy: l.policy, Memory: topology.NewSet(l.memory...)})
		if err != nil {
			return nil, err
		}
		KeepLowerProcs(instances)
		if layouts = append(layouts, Layout{l.name, instances[0]}); remote == node {
			break
		}
	}
	return layouts, nil
}

// farthest returns the node whose memory is farthest from node, or node itself if
// there is no other. A node without CPUs is a last resort: it is often a GPU's.
func farthest(t *topology.Topology, node int) int {
	nodes := MemoryByDistance(t, node)
	for _, id := range slices.Backward(nodes[1:]) {
		if t.NodesOf(t.Online).Contains(id) {
			return id
		}
	}
	return nodes[len(nodes)-1]
}

// A Comparison holds the timings of every benchmark.
type Comparison struct {
	Schema     int         `json:"schema"`
	Layouts    []Layout    `json:"layouts"`
	Benchmarks []Benchmark `json:"benchmarks"`
}

// A Benchmark is one benchmark under each layout.
type Benchmark struct {
	Package string   `json:"package"`
	Name    string   `json:"benchmark"`
	Rounds  int      `json:"rounds"`
	Timings []Timing `json:"timings"`
	Verdict string   `json:"verdict"` // sensitive, insensitive, inconclusive or one-node
	Reason  string   `json:"reason"`
}

// A Timing is a benchmark's cost under one layout. Slowdown is that cost over
// the local one, within a round; Low and High bound it with 95% confidence.
type Timing struct {
	Layout   string  `json:"layout"`
	NsPerOp  float64 `json:"ns_per_op"`
	Slowdown float64 `json:"slowdown"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// Add times the named benchmarks of a test binary, and adds them to r under the
// package name pkg.
func (r *Comparison) Add(ctx context.Context, pkg string, binary timing.Variant, names []string, opts timing.Options) error {
	variants := make([]timing.Variant, len(r.Layouts))
	for i, l := range r.Layouts {
		variants[i] = binary
		variants[i].Name, variants[i].Procs = l.Name+" memory", l.Procs
		variants[i].Start = func(cmd *exec.Cmd) error { return l.Do(cmd.Start) }
	}
	opts.Enough = precise
	for _, name := range names {
		for i := range variants {
			variants[i].Benchmark = name
		}
		result, err := timing.Run(ctx, variants, opts)
		if err != nil {
			return err
		}
		b := r.summarize(result)
		b.Package, b.Name = pkg, name
		r.Benchmarks = append(r.Benchmarks, b)
	}
	return nil
}

// precise reports whether more rounds would add little.
func precise(result *timing.Result) bool {
	for i := 1; i < len(result.Variants); i++ {
		if result.Speedup(i, 0, alpha).Spread() > 1.04 {
			return false
		}
	}
	return true
}

func (r *Comparison) summarize(result *timing.Result) Benchmark {
	b := Benchmark{Rounds: len(result.Clean())}
	for i, l := range r.Layouts {
		slowdown := stats.Estimate{Value: 1, Low: 1, High: 1}
		if i > 0 {
			slowdown = result.Speedup(i, 0, alpha)
		}
		b.Timings = append(b.Timings, Timing{l.Name, 1e9 / result.Rate(i, alpha).Value, slowdown.Value, slowdown.Low, slowdown.High})
	}
	b.Verdict, b.Reason = r.judge(b.Timings, result.Spoiled())
	return b
}

func (r *Comparison) judge(timings []Timing, spoiled string) (verdict, reason string) {
	const matters = 1.05 // the least slowdown worth acting on
	if len(timings) == 1 {
		return "one-node", "Only one node's memory can be used here, so there is nothing remote to compare with."
	}
	switch remote := timings[1]; {
	case spoiled != "":
		return "inconclusive", "Inconclusive: " + spoiled + "."
	case remote.Low > 1 && remote.Slowdown >= matters:
		return "sensitive", fmt.Sprintf("Remote memory makes it %.0f%% slower. Keep it local: hotline numa run -node %v COMMAND", 100*(remote.Slowdown-1), r.Layouts[0].Nodes)
	case remote.High < matters:
		return "insensitive", "Remote memory costs it less than 5%. Its data may fit in the caches, where a real workload's does not."
	}
	return "inconclusive", "Inconclusive: the timings vary too much to tell. Give it a larger -budget or a quieter machine."
}
