package placement

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/internal/testutil/golden"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
	"github.com/hotline-go/hotline/topology"
)

func layouts(t *testing.T, nodes, node, remote int, files ...string) ([]Layout, error) {
	t.Setenv("GOMAXPROCS", "")
	m, err := topology.Read(machinetest.Server(nodes, 2, 1, files...))
	if err != nil {
		t.Fatal(err)
	}
	return Layouts(m, node, remote)
}

func TestLayouts(t *testing.T) {
	const dir = machinetest.NodeDir
	for _, test := range []struct {
		nodes, node, remote int
		files               []string
		want                string // the memory of each layout, or the error
	}{
		{1, -1, -1, nil, "0;"},
		{3, -1, -1, []string{dir + "node0/distance", "10 32 12"}, "0;1;0-1;"},
		{3, -1, -1, []string{dir + "node0/distance", "10 21 80", dir + "node2/cpulist", ""}, "0;1;0-1;"},
		{3, -1, -1, []string{dir + "has_memory", "1-2"}, "1;2;1-2;"},
		{3, 2, 0, nil, "2;0;0,2;"},
		{2, 1, 1, nil, "node 1 holds the CPUs"},
		{2, 0, 4, nil, "node 4 does not exist"},
		{2, 1, -1, []string{dir + "has_memory", "0"}, "there is no local memory to compare with: node 1 has no memory"},
	} {
		found, err := layouts(t, test.nodes, test.node, test.remote, test.files...)
		got := ""
		for _, l := range found {
			got += l.Memory.String() + ";"
		}
		if got != test.want && (err == nil || !strings.HasPrefix(err.Error(), test.want)) {
			t.Errorf("%+v: %s, %v", test, got, err)
		}
	}
}

func TestVerdicts(t *testing.T) {
	r := &Comparison{Schema: 1}
	r.Layouts, _ = layouts(t, 2, -1, -1)
	for i, test := range []struct {
		slowdowns []float64
		want      string
	}{
		{[]float64{1.4, 1.42, 1.38, 1.41, 1.39, 3}, "sensitive"},
		{[]float64{1, 1.01, 0.99, 1.02, 1, 1.01}, "insensitive"},
		{[]float64{0.7, 1.5, 0.9, 1.4, 1.1, 1.3}, "inconclusive"},
	} {
		result := &timing.Result{Variants: make([]timing.Variant, 3)}
		for round, slowdown := range test.slowdowns {
			cost := 1e-7 * (1 + float64(round)/10) // a drift that pairing must cancel
			result.Rounds = append(result.Rounds, []timing.Sample{{Cost: cost}, {Cost: cost * slowdown}, {Cost: cost * (1 + slowdown) / 2}})
		}
		b := r.summarize(result)
		if b.Package, b.Name = "example.com/shop", fmt.Sprint("Benchmark", i); b.Verdict != test.want {
			t.Errorf("%v: %+v", test.slowdowns, b)
		}
		r.Benchmarks = append(r.Benchmarks, b)
	}
	var text strings.Builder
	if _, err := json.Marshal(r); err != nil || r.WriteText(&text) != nil {
		t.Fatal("cannot write: ", err)
	}
	golden.Check(t, "verdicts.txt", text.String())
}
