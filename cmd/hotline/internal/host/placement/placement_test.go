package placement

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/internal/testutil/machinetest"
	"github.com/hotline-go/hotline/topology"
)

func TestResolve(t *testing.T) {
	set := topology.NewSet
	quota := []string{"proc/self/cgroup", "0::/", "proc/mounts", "none /cg cgroup2 rw 0 0", "cg/cpu.max", "450000 100000"}
	memoryless := []string{machinetest.NodeDir + "has_memory", "0,2", machinetest.NodeDir + "node1/distance", "21 10 12"}
	for _, test := range []struct {
		files   []string
		request Request
		want    string
	}{
		{nil, Request{Nodes: set(1)}, "[CPUs 4-7, memory bound to node 1, GOMAXPROCS=4]"},
		{nil, Request{CPUs: set(3, 4)}, "[CPUs 3-4, memory bound to nodes 0-1, GOMAXPROCS=2]"},
		{nil, Request{Nodes: set(0), Memory: set(2), Policy: Prefer}, "[CPUs 0-3, memory preferring node 2, GOMAXPROCS=4]"},
		{quota, Request{Policy: Interleave}, "[CPUs 0-11, memory interleaved over nodes 0-2, GOMAXPROCS=5]"},
		{quota, Request{Each: true, Nodes: set(0, 2)}, "[CPUs 0-3, memory bound to node 0, GOMAXPROCS=3 CPUs 8-11, memory bound to node 2, GOMAXPROCS=3]"},
		{memoryless, Request{Each: true, CPUs: set(5)}, "[CPU 5, memory bound to node 2, GOMAXPROCS=1]"},

		{memoryless, Request{Nodes: set(1)}, "node 1 has no memory; choose from 0,2 with -mem"},
		{memoryless, Request{Memory: set(0, 1)}, "node 1 has no memory"},
		{nil, Request{Nodes: set(3)}, "node 3 does not exist"},
		{nil, Request{Nodes: set(0), CPUs: set(3, 4)}, "CPU 4 is not on node 0; choose from 0-3"},
		{nil, Request{Nodes: set(0, 1), Policy: Prefer}, "prefer takes one node"},
		{nil, Request{Policy: "near"}, `unknown policy "near"`},
	} {
		m, err := topology.Read(machinetest.Server(3, 4, 1, test.files...))
		if err != nil {
			t.Fatal(err)
		}
		if test.request.Policy == "" {
			test.request.Policy = Bind
		}
		instances, err := Resolve(m, test.request)
		if got := fmt.Sprint(instances, err); !strings.Contains(got, test.want) {
			t.Errorf("%+v:\ngot  %s\nwant %s", test.request, got, test.want)
		}
	}
}

func TestKeepLowerProcs(t *testing.T) {
	for value, want := range map[string]int{"": 4, "2": 2, "64": 4, "0": 4, "many": 4} {
		t.Setenv("GOMAXPROCS", value)
		instances := []Instance{{Procs: 4}}
		if KeepLowerProcs(instances); instances[0].Procs != want {
			t.Errorf("GOMAXPROCS=%s: %d, want %d", value, instances[0].Procs, want)
		}
	}
}
