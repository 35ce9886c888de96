package topology

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/hotline-go/hotline/internal/testutil/machinetest"
)

// An answer is what hwloc says of a snapshot.
type answer struct {
	Packages     int            `json:"packages"`
	Nodes        int            `json:"numa_nodes"`
	L3s          int            `json:"l3_caches"`
	Cores        int            `json:"cores"`
	PUs          int            `json:"pus"`
	PerNode      map[string]Set `json:"cpus_per_node"`
	PerPackage   []Set          `json:"cpus_per_package"`
	PerL3        []Set          `json:"cpus_per_l3"`
	CPUs         Set            `json:"cpus"`
	AllowedCPUs  Set            `json:"allowed_cpus"`
	AllowedNodes Set            `json:"allowed_nodes"`
	L1Line       int            `json:"l1d_line_bytes"`
	L3Line       int            `json:"l3_line_bytes"`
}

func answerFor(t *Topology) answer {
	a := answer{
		Packages: len(t.Packages), Nodes: len(t.Nodes), L3s: len(t.CachesAt(3)), Cores: len(t.Cores), PUs: len(t.CPUs),
		PerNode: map[string]Set{}, CPUs: t.Online, AllowedCPUs: t.Limits.CPUs, AllowedNodes: t.Limits.Nodes, L1Line: t.LineSize(),
	}
	for _, n := range t.Nodes {
		a.PerNode[strconv.Itoa(n.ID)] = n.CPUs
	}
	for _, p := range t.Packages {
		a.PerPackage = append(a.PerPackage, p.CPUs)
	}
	for _, c := range t.CachesAt(3) {
		a.PerL3, a.L3Line = append(a.PerL3, c.CPUs), c.LineSize
	}
	return a
}

func TestSnapshotsAgreeWithHwloc(t *testing.T) {
	var answers map[string]answer
	if err := json.NewDecoder(machinetest.SnapshotFile(t, "expected.json")).Decode(&answers); err != nil || len(answers) == 0 {
		t.Fatalf("%d answers: %v", len(answers), err)
	}
	hybrids := map[string][]string{"intel-hybrid": {"0-11", "12-19"}, "arm-biglittle": {"5-9,15-19", "0-4,10-14"}}
	for name, want := range answers {
		t.Run(name, func(t *testing.T) {
			machine := mustRead(t, machinetest.Snapshot(t, name))
			for _, sets := range [][]Set{want.PerPackage, want.PerL3} {
				slices.SortFunc(sets, func(a, b Set) int { return a.Min() - b.Min() })
			}
			if got := answerFor(machine); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
			kinds, ok := hybrids[name]
			if !ok {
				kinds = []string{want.CPUs.String()}
			}
			if got := kindLists(machine); !slices.Equal(got, kinds) {
				t.Errorf("kinds = %v, want %v", got, kinds)
			}
		})
	}
}

// BenchmarkDiscovery sets whole commands side by side on a 128-CPU machine's
// files, and the library alone. It wants hotline and hwloc on the PATH.
func BenchmarkDiscovery(b *testing.B) {
	dir := machinetest.Dir(b, machinetest.Snapshot(b, "arm-server"))
	b.Run("by=Read", func(b *testing.B) {
		for b.Loop() {
			mustRead(b, Dir(dir))
		}
	})
	for _, args := range [][]string{{"hotline", "topology", "-root", dir}, {"lstopo-no-graphics", "--no-io"}} {
		b.Run("by="+args[0], func(b *testing.B) {
			if _, err := exec.LookPath(args[0]); err != nil {
				b.Skip(err)
			}
			for b.Loop() {
				cmd := exec.Command(args[0], args[1:]...)
				cmd.Env = append(os.Environ(), "HWLOC_FSROOT="+dir, "HWLOC_COMPONENTS=linux,stop")
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
			}
		})
	}
}

func mustRead(t testing.TB, fsys fs.FS) *Topology {
	t.Helper()
	machine, err := Read(fsys)
	if err != nil {
		t.Fatal(err)
	}
	return machine
}

func kindLists(t *Topology) []string {
	var lists []string
	for _, k := range t.Kinds {
		lists = append(lists, k.CPUs.String())
	}
	return lists
}
