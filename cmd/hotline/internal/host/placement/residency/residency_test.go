package residency

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/internal/testutil/golden"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
	"github.com/hotline-go/hotline/topology"
)

func stat(ticks, cpu int) string {
	return fmt.Sprintf("7 (a) b) R%s %d 0%s %d 0 0 0 0 0", strings.Repeat(" 0", 10), ticks, strings.Repeat(" 0", 23), cpu)
}

// observe watches a process with a thread on each of some CPUs. They have used a
// second by the second time that they are listed.

func observe(t *testing.T, nodes int, cpus []int, files ...string) (*Report, error) {
	fsys := machinetest.Server(nodes, 2, 1, append([]string{"proc/7/status", "Name:\tshop", "proc/7/task/99/stat", stat(3, 0)}, files...)...)
	for tid, cpu := range cpus {
		machinetest.Put(fsys, fmt.Sprint("proc/7/task/", tid, "/stat"), stat(500, cpu))
	}
	m, err := topology.Read(fsys)
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(machinetest.Dir(t, fsys), "proc")
	o := &observer{root: root, pid: 7, machine: m, sleep: func(context.Context, time.Duration) bool {
		for tid, cpu := range cpus {
			if err := os.WriteFile(fmt.Sprint(root, "/7/task/", tid, "/stat"), []byte(stat(600, cpu)), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		return true
	}}
	return o.observe(t.Context(), time.Millisecond)
}

func TestPlacements(t *testing.T) {
	for want, test := range map[string]struct {
		cpus   []int
		heap   string
		remote float64
	}{
		"local":       {[]int{2, 3}, "default N0=1 N1=7", 0.125},
		"remote":      {[]int{2, 3}, "bind:0 N0=8", 1},
		"lopsided":    {[]int{0, 2}, "default N0=8", 0.5},
		"interleaved": {[]int{0, 2}, "weighted interleave:0-1 N0=4 N1=4", 0.5},
		"spread":      {[]int{0, 1, 1, 2}, "default N0=6 N1=2", 0.375},
		"idle":        {nil, "default N1=8", 0},
	} {
		r, err := observe(t, 2, test.cpus, "proc/7/numa_maps", "c000 "+test.heap)
		if err != nil {
			t.Fatal(err)
		}
		if r.Placement != want || (r.Remote == nil) != (want == "idle") || r.Remote != nil && *r.Remote != test.remote {
			t.Errorf("%s: got %+v", want, r)
		}
	}
}

const numaMaps = `00400000 default file=/srv/my\040shop mapped=512 N1=512 kernelpagesize_kB=4
00600000 default file=/srv/my\040shop anon=256 dirty=256 N0=256 kernelpagesize_kB=4
c000000000 prefer (many):0-1 anon=2304 dirty=2304 N0=2048 N1=256 kernelpagesize_kB=4
c004000000 default
7f0000000000 bind:0 file=/anon_hugepage\040(deleted) huge anon=5 dirty=5 N0=5 kernelpagesize_kB=2048`

func TestOutput(t *testing.T) {
	r, err := observe(t, 2, []int{2, 3}, "proc/7/numa_maps", numaMaps)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil || r.WriteText(&text) != nil {
		t.Fatal("cannot write: ", err)
	}
	golden.Check(t, "remote.txt", text.String())
	golden.Check(t, "remote.json", string(data))
}

func TestKernelWithoutNUMA(t *testing.T) {
	r, err := observe(t, 1, nil, "proc/7/status", "RssAnon:\t    2048 kB\nRssFile:\t 4 kB")
	if err != nil || r.Placement != "one-node" || r.Nodes[0].Anonymous != 2<<20 || r.Nodes[0].Files != 4096 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestKernelThread(t *testing.T) {
	if _, err := observe(t, 2, nil, "proc/7/numa_maps", ""); err == nil || !strings.Contains(err.Error(), "kernel thread") {
		t.Errorf("got %v", err)
	}
}

func FuzzParseMapping(f *testing.F) {
	for line := range strings.Lines(numaMaps) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		m, _ := parseMapping(line)
		for node := range m.bytes {
			if !strings.Contains(line, fmt.Sprint(node, "=")) {
				t.Errorf("invented node %d", node)
			}
		}
	})
}
