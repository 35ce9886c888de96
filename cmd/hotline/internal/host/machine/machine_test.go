package machine

import (
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/internal/testutil/golden"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
	"github.com/hotline-go/hotline/topology"
)

func server(t *testing.T, files ...string) *topology.Topology {
	m, err := topology.Read(machinetest.Server(2, 2, 2, files...))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

var limited = []string{
	machinetest.CPUDir + "online", "0-6", machinetest.NodeDir + "has_memory", "0",
	"sys/devices/cpu_core/cpus", "0-2,4-6", "sys/devices/cpu_atom/cpus", "3",
	"proc/cpuinfo", "model name : Test\x1b[2J", "proc/self/status", "Cpus_allowed_list: 1-7",
	"proc/self/cgroup", "0::/shop/web", "proc/mounts", "none /cg cgroup2 rw 0 0",
	"cg/shop/cpu.max", "150000 100000", "cg/shop/web/cpuset.cpus.effective", "0-3",
}

func TestOutput(t *testing.T) {
	var text, json strings.Builder
	m := server(t, limited...)
	if WriteText(&text, m, false) != nil || WriteText(&text, server(t), true) != nil || WriteJSON(&json, m, false) != nil {
		t.Fatal("cannot write")
	}
	golden.Check(t, "server.txt", text.String())
	golden.Check(t, "server.json", json.String())
}

func TestLevelsNestByTheirCPUs(t *testing.T) {
	for name, want := range map[string]string{"intel-4s-smt": "node 0 CPUs 0-62:2, package 0 CPUs 0-60:4, L3 CPUs 0-60:4", "intel-2s-snc": "package 0 CPUs 0-78:2, L3 CPUs 0-78:2, node 0 CPUs 0-76:4"} {
		m, err := topology.Read(machinetest.Snapshot(t, name))
		if err != nil {
			t.Fatal(err)
		}
		var path []string
		for p := buildTree(m, false).children[0]; p.cores == 0; p = p.children[0] {
			path = append(path, p.name+" "+shortList(p.cpus))
		}
		if got := strings.Join(path, ", "); got != want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestChanges(t *testing.T) {
	want := []string{
		"CPU 7 went offline",
		"may now use CPUs 1-3 (narrowed by a cpuset and affinity); memory on node 0",
		"the CPU quota is now 1.5 CPUs (150ms every 100ms), set on the parent cgroup /shop (v2)",
	}
	if got := Changes(server(t), server(t, limited...)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	for root, want := range map[string]string{"absent": "no snapshot", "machine.go": "unpack", t.TempDir(): "/sys is masked"} {
		if _, _, err := Open(root); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), root) {
			t.Errorf("Open(%q): %v", root, err)
		}
	}
}
