package topology

import (
	"errors"
	"io/fs"
	"slices"
	"testing"

	"github.com/hotline-go/hotline/internal/testutil/machinetest"
)

// v2Files puts the process in a version 2 cgroup, and adds files to the hierarchy.
func v2Files(cgroup string, files ...string) []string {
	for i := 0; i < len(files); i += 2 {
		files[i] = "sys/fs/cgroup/" + files[i]
	}
	return append(files, "proc/self/cgroup", "0::"+cgroup, "proc/self/mountinfo", "30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw")
}

func TestQuota(t *testing.T) {
	const hybridMounts = "1 0 0:1 / /cg/unified rw - cgroup2 none rw\n" +
		"2 0 0:2 / /cg/cpuset rw - cgroup none rw,cpuset\n" +
		`3 0 0:3 / /cg/cpu\040time rw - cgroup none rw,cpu,cpuacct`
	for name, test := range map[string]struct {
		files []string
		pid   int
		quota float64
		chain []string
	}{
		"none":                  {v2Files("/a", "a/cpu.max", "max 100000"), 0, 0, []string{"/a", "/"}},
		"a tighter parent":      {v2Files("/a/b", "a/cpu.max", "75000 50000", "a/b/cpu.max", "400000 100000"), 0, 1.5, []string{"/a/b", "/a", "/"}},
		"no controller in leaf": {v2Files("/a/b:c", "a/cpu.max", "50000 100000", "a/b:c/cgroup.procs", ""), 0, 0.5, []string{"/a/b:c", "/a", "/"}},
		"a namespace":           {v2Files("/", "cpu.max", "200000 100000"), 0, 2, []string{"/"}},
		"another process":       {append(v2Files("/", "b/cpu.max", "300000 100000"), "proc/7/cgroup", "0::/b"), 7, 3, []string{"/b", "/"}},
		"outside the namespace": {append(v2Files("/", "cpu.max", "100000 100000"), "proc/7/cgroup", "0::/../b"), 7, 0, nil},
		"through its own mounts": {append(v2Files("/", "cpu.max", "100000 100000"), "proc/7/cgroup", "0::/../b",
			"proc/7/mountinfo", "9 8 0:26 /../b /cg ro - cgroup2 cgroup rw", "proc/7/root/cg/cpu.max", "250000 100000"), 7, 2.5, []string{"/../b"}},
		"hybrid": {[]string{"proc/self/mountinfo", hybridMounts, "proc/self/cgroup", "3:cpuset:/x\n2:cpu,cpuacct:/a/b\n0::/a",
			"cg/unified/a/cpu.max", "1000 100000", "cg/cpu time/a/b/cpu.cfs_quota_us", "-1",
			"cg/cpu time/a/cpu.cfs_quota_us", "350000", "cg/cpu time/a/cpu.cfs_period_us", "100000"}, 0, 3.5, []string{"/a/b", "/a", "/"}},
		"a subtree mounted": {[]string{"proc/self/mountinfo", "3 0 0:3 /docker/1 /cg rw - cgroup none rw,cpu", "proc/self/cgroup", "2:cpu:/docker/1",
			"cg/cpu.cfs_quota_us", "50000", "cg/cpu.cfs_period_us", "100000"}, 0, 0.5, []string{"/docker/1"}},
		"a sibling's subtree": {[]string{"proc/self/mountinfo", "3 0 0:3 /docker/1 /cg rw - cgroup none rw,cpu", "proc/self/cgroup", "2:cpu:/docker/12",
			"cg/cpu.cfs_quota_us", "50000", "cg/cpu.cfs_period_us", "100000"}, 0, 0, nil},
	} {
		l, err := ReadLimits(machinetest.Server(1, 4, 1, test.files...), test.pid)
		var chain []string
		for _, g := range l.Cgroups {
			chain = append(chain, g.Path)
		}
		if err != nil || l.Quota != test.quota || !slices.Equal(chain, test.chain) {
			t.Errorf("%s: quota %v in %q, %v; want %v in %q", name, l.Quota, chain, err, test.quota, test.chain)
		}
	}
}

func TestAffinityCoversEveryThread(t *testing.T) {
	fsys := machinetest.Server(1, 8, 1, append(v2Files("/a/b", "a/cpuset.cpus.effective", "0-5", "a/b/cgroup.procs", ""),
		"proc/self/status", "Cpus_allowed_list:\t1", "proc/self/task/2/status", "Cpus_allowed_list:\t3-7")...)
	if l, err := ReadLimits(fsys, 0); err != nil || l.CPUs.String() != "1,3-5" || l.Cpuset.String() != "0-5" {
		t.Errorf("got %+v, %v", l, err)
	}
	if _, err := ReadLimits(fsys, 99); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing process: %v", err)
	}
}

func TestParallelism(t *testing.T) {
	for quota, want := range map[float64]int{0: 4, 0.2: 1, 2: 2, 2.1: 3, 9: 4} {
		if got := (Limits{CPUs: NewSet(0, 1, 2, 3), Quota: quota}).Parallelism(); got != want {
			t.Errorf("quota %v: %d, want %d", quota, got, want)
		}
	}
}
