package topology

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/hotline-go/hotline/internal/testutil/machinetest"
)

const (
	cpus  = machinetest.CPUDir
	nodes = machinetest.NodeDir
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v; want an error with %q", err, text)
	}
}

func TestRead(t *testing.T) {
	m := mustRead(t, machinetest.Server(2, 2, 2))
	if got, _ := m.CPU(6); got != (CPU{ID: 6, Core: 2, Package: 1, Node: 1}) {
		t.Errorf("CPU 6 = %+v", got)
	}
	want := Node{ID: 1, CPUs: NewSet(2, 3, 6, 7), HasMemory: true, Memory: 16 << 30, Distances: map[int]int{0: 21, 1: 10}}
	if got, _ := m.Node(1); !reflect.DeepEqual(got, want) {
		t.Errorf("node 1 = %+v", got)
	}
	if got := m.CachesAt(1); len(got) != 4 || got[1] != (Cache{1, Data, 32 << 10, 64, NewSet(1, 5)}) {
		t.Errorf("L1 = %+v", got)
	}
	if m.NodeOf(8) != -1 || m.Model != "Test Processor" {
		t.Errorf("NodeOf(8) = %d, model %q", m.NodeOf(8), m.Model)
	}
	var back *Topology
	data, err := json.Marshal(m)
	if err := errors.Join(err, json.Unmarshal(data, &back)); err != nil || !reflect.DeepEqual(back, m) {
		t.Errorf("JSON does not give it back: %v\n%s", err, data)
	}
}

func TestDirReadsLikeAnyFS(t *testing.T) {
	fsys := machinetest.Server(2, 1, 2, v2Files("/a", "a/cpu.max", "50000 100000")...)
	if got, want := mustRead(t, Dir(machinetest.Dir(t, fsys))), mustRead(t, fsys); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if _, err := Read(Dir(t.TempDir())); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty directory: %v", err)
	}
}

func TestCachesOfOneLevelMayDiffer(t *testing.T) {
	m := mustRead(t, machinetest.Server(2, 1, 1, cpus+"cpu1/cache/index3/size", "98304K", cpus+"cpu1/cache/index3/coherency_line_size", "128"))
	if got, want := m.CachesAt(3), []Cache{{3, Unified, 32 << 20, 64, NewSet(0)}, {3, Unified, 96 << 20, 128, NewSet(1)}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestDiscover(t *testing.T) {
	m, err := Discover()
	if runtime.GOOS != "linux" {
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("got %v", err)
		}
		return
	}
	if err != nil || m.Limits.CPUs.Len() != runtime.NumCPU() {
		t.Errorf("got %+v, %v; want %d usable CPUs", m, err, runtime.NumCPU())
	}
}

func TestBareSysfs(t *testing.T) {
	m := mustRead(t, machinetest.Put(fstest.MapFS{}, cpus+"online", "0-3"))
	if len(m.Cores) != 4 || len(m.Packages) != 1 || m.NodeOf(3) != 0 || m.Limits.Nodes != NewSet(0) || m.LineSize() != 0 {
		t.Errorf("got %+v", m)
	}
}

func TestMaskedSys(t *testing.T) {
	fsys := machinetest.Put(fstest.MapFS{}, "proc/self/status", "Cpus_allowed_list:\t2-3")
	_, err := Read(fsys)
	wantError(t, err, "/sys is masked")
	if l, err := ReadLimits(fsys, 0); err != nil || l.CPUs != NewSet(2, 3) {
		t.Errorf("ReadLimits = %+v, %v", l, err)
	}
}

func TestMalformedFileIsNamed(t *testing.T) {
	for _, name := range []string{cpus + "online", cpus + "cpu1/cache/index2/size", cpus + "cpu0/topology/thread_siblings_list", nodes + "node1/cpulist"} {
		_, err := Read(machinetest.Server(2, 2, 1, name, "7-x"))
		wantError(t, err, name)
	}
}

func TestImpossibleMachine(t *testing.T) {
	for name, want := range map[string]string{cpus + "online": "limit is 8192", nodes + "online": "limit is 1024"} {
		_, err := Read(machinetest.Server(1, 1, 1, name, "0-65535"))
		wantError(t, err, want)
	}
}

func TestFilesSavedOnWindows(t *testing.T) {
	files := append(v2Files("/a", "a/cpu.max", "50000 100000"), "proc/self/status", "Name:\tx\nCpus_allowed_list:\t1-2\nX:\t1")
	fsys := machinetest.Server(2, 2, 2, files...)
	want := mustRead(t, fsys)
	for _, f := range fsys {
		f.Data = append([]byte("\ufeff"), bytes.ReplaceAll(append(f.Data, '\n'), []byte("\n"), []byte("\r\n"))...)
	}
	if got := mustRead(t, fsys); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestKinds(t *testing.T) {
	each := func(name string, values ...string) (files []string) {
		for cpu, v := range values {
			files = append(files, fmt.Sprint(cpus, "cpu", cpu, "/", name), v)
		}
		return files
	}
	for name, test := range map[string]struct{ files, want []string }{
		"Intel's devices": {[]string{"sys/devices/cpu_core/cpus", "2-3", "sys/devices/cpu_atom/cpus", "0-1"}, []string{"2-3", "0-1"}},
		"three designs":   {each("cpu_capacity", "280", "280", "750", "1024"), []string{"3", "2", "0-1"}},
		"binned cores":    {each("cpufreq/cpuinfo_max_freq", "5000000", "5200000", "5100000", "5000000"), []string{"0-3"}},
		"compact cores":   {each("cpufreq/cpuinfo_max_freq", "5100000", "5100000", "3300000", "3300000"), []string{"0-1", "2-3"}},
		"base frequency":  {each("cpufreq/base_frequency", "1400000", "1900000", "1900000", "1900000"), []string{"1-3", "0"}},
		"revisions":       {each("regs/identification/midr_el1", "0x410fd0c0", "0x413fd0c1", "0x410fd0c0", "0x410fd0c0"), []string{"0-3"}},
		"no answer":       {each("cpufreq/cpuinfo_max_freq", "3000000", "<unknown>", "1000000", "3000000"), []string{"0-3"}},
	} {
		if got := kindLists(mustRead(t, machinetest.Server(1, 4, 1, test.files...))); !slices.Equal(got, test.want) {
			t.Errorf("%s: kinds %v, want %v", name, got, test.want)
		}
	}
}

func TestChecksNameTheCause(t *testing.T) {
	m := mustRead(t, machinetest.Server(4, 2, 1, append(v2Files("/a", "a/cpuset.cpus.effective", "0-3", "a/cpuset.mems.effective", "0,3"),
		cpus+"online", "0-5", nodes+"possible", "0-4", nodes+"has_memory", "0,2-3", "proc/self/status", "Cpus_allowed_list:\t0-1")...))
	for cpu, want := range map[int]string{2: "CPU 2 is outside this process's affinity; choose from 0-1", 4: "CPU 4 is outside this process's cpuset", 6: "CPU 6 is offline", 8: "CPU 8 does not exist"} {
		wantError(t, m.CheckCPUs(NewSet(0, cpu)), want)
	}
	for node, want := range map[int]string{1: "node 1 has no memory; choose from 0,3", 2: "node 2 is outside this process's cpuset", 4: "node 4 is offline", 5: "node 5 does not exist"} {
		wantError(t, m.CheckMemory(NewSet(0, node)), want)
	}
	for node, want := range map[int]string{1: "affinity", 2: "cpuset", 3: "node 3 has no online CPUs; choose from 0", -1: "node -1 does not exist"} {
		_, err := m.UsableCPUs(node)
		wantError(t, err, want)
	}
	wantError(t, m.CheckCPUs(Set{}), "no CPUs")
	wantError(t, m.CheckMemory(Set{}), "no nodes")
	if err := errors.Join(m.CheckCPUs(NewSet(0, 1)), m.CheckMemory(NewSet(0, 3))); err != nil {
		t.Error(err)
	}
}

func TestWatch(t *testing.T) {
	fsys := machinetest.Server(2, 2, 1, v2Files("/a", "a/cpu.max", "max 100000")...)
	changes := [][]string{
		{cpus + "online", "0-2"},
		{"sys/fs/cgroup/a/cpu.max", "150000 100000"},
		{cpus + "online", "x"},
		{cpus + "online", "0-3"},
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []string
	for m, err := range Watch(ctx, fsys, time.Millisecond) {
		if err != nil {
			got = append(got, "error")
		} else {
			got = append(got, fmt.Sprint(m.Online, " ", m.Limits.Quota))
		}
		if len(changes) == 0 {
			time.AfterFunc(20*time.Millisecond, cancel) // polls that find no change must yield nothing
			continue
		}
		machinetest.Put(fsys, changes[0]...)
		changes = changes[1:]
	}
	if want := []string{"0-3 0", "0-2 0", "0-2 1.5", "error", "0-3 1.5"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// FuzzRead spoils one file of a machine at a time.
func FuzzRead(f *testing.F) {
	base := machinetest.Server(2, 1, 2, append(v2Files("/a/b", "a/cpu.max", "5 10", "a/b/cpuset.cpus.effective", "0"), "proc/self/status", "")...)
	names := slices.Sorted(maps.Keys(base))
	for i, name := range names {
		f.Add(uint(i), base[name].Data)
	}
	f.Fuzz(func(t *testing.T, file uint, data []byte) {
		fsys := maps.Clone(base)
		fsys[names[file%uint(len(names))]] = &fstest.MapFile{Data: data}
		m, err := Read(quickFS(fsys))
		if err != nil {
			return
		}
		for _, c := range m.CPUs {
			if !m.Cores[c.Core].CPUs.Contains(c.ID) || !m.Kinds[c.Kind].CPUs.Contains(c.ID) {
				t.Errorf("CPU %+v is not in its core or kind", c)
			}
		}
		if !m.Limits.CPUs.Minus(m.Online).IsEmpty() || m.Limits.Quota < 0 {
			t.Errorf("limits %+v with CPUs %v", m.Limits, m.Online)
		}
	})
}

// A quickFS does not search all its files for each one that is absent.
type quickFS fstest.MapFS

func (q quickFS) Open(name string) (fs.File, error) {
	if q[name] == nil && strings.HasPrefix(name, cpus) {
		return nil, fs.ErrNotExist
	}
	return fstest.MapFS(q).Open(name)
}
