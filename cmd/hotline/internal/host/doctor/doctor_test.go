package doctor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/prometheus/procfs"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
)

const status = "Uid:\t1000\t1000\t1000\t1000\nCpus_allowed_list:\t0-7\nMems_allowed_list:\t0-1\n"

// healthy is process 7 on two nodes of four CPUs, with nothing to cure.
func healthy(files ...string) *exam {
	const mounts = "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n"
	root := machinetest.Server(2, 4, 1,
		"proc/self/status", status, "proc/7/status", status, "proc/7/task/7/status", status,
		"proc/self/mountinfo", mounts, "proc/7/mountinfo", mounts, "proc/7/cgroup", "0::/shop/web",
		"sys/fs/cgroup/cgroup.controllers", "cpu", "sys/fs/cgroup/shop/cpu.max", "max 100000", "sys/fs/cgroup/shop/web/cpu.max", "max 100000",
		"sys/fs/cgroup/shop/cpu.stat", "nr_periods 100\nnr_throttled 0", "sys/fs/cgroup/shop/web/cpu.stat", "nr_periods 100\nnr_throttled 1")
	settings := map[string][]int{
		"kernel.perf_event_paranoid": {2}, "kernel.numa_balancing": {1}, "net.core.somaxconn": {4096},
		"net.ipv4.ip_local_port_range": {32768, 60999}, "net.ipv4.tcp_tw_reuse": {2},
	}
	user := procfs.ProcStatus{Name: "web\x1b[2J", UIDs: [4]uint64{1000}}
	return &exam{
		root: machinetest.Put(root, files...), pid: 7,
		system: system{
			sysctl: func(name string) []int { return settings[name] },
			self:   user, process: user, ownNetwork: 1, network: 1, fileLimit: 65535, open: 1, waiting: 12,
		},
		probes: probes{toolchain: toolchain{version: "go1.26.8"}}, program: program{source: "its binary", release: "go1.26.8"},
	}
}

// set returns a change that gives a kernel setting some values, and then makes other changes.
func set(name string, values []int, others ...func(*exam)) func(*exam) {
	return func(e *exam) {
		before := e.sysctl
		e.sysctl = func(asked string) []int {
			if asked == name {
				return values
			}
			return before(asked)
		}
		for _, change := range others {
			change(e)
		}
	}
}

func find(r *Report, name string) Check {
	checks := slices.Concat(r.Engines, r.Settings)
	return checks[slices.IndexFunc(checks, func(c Check) bool { return c.Name == name })]
}

func wantCheck(t *testing.T, c Check, status Status, says string) {
	t.Helper()
	if text := c.Detail + " | " + strings.Join(c.Cures, " | "); c.Status != status || !strings.Contains(text, says) {
		t.Errorf("%s is %s: %s\nwant %s, with %q", c.Name, c.Status, text, status, says)
	}
}

func TestHealthy(t *testing.T) {
	r := healthy().report()
	for _, c := range slices.Concat(r.Engines, r.Settings) {
		wantCheck(t, c, OK, "")
	}
	var text strings.Builder
	if err := r.WriteText(&text); err != nil || strings.Contains(text.String(), "\x1b") || !strings.Contains(text.String(), "(process 7)") {
		t.Errorf("%v: %q", err, text.String())
	}
}

func TestMaskedMachineIsNeverOK(t *testing.T) {
	e := &exam{root: fstest.MapFS{}, system: system{sysctl: func(string) []int { return nil }}, program: program{err: errors.New("no go.mod")}}
	for _, c := range e.report().Settings {
		wantCheck(t, c, Unknown, "")
	}
}

func TestFaults(t *testing.T) {
	const (
		ownQuota, parentQuota = "sys/fs/cgroup/shop/web/cpu.max", "sys/fs/cgroup/shop/cpu.max"
		yama                  = "kernel.yama.ptrace_scope"
	)
	denyPerf := func(e *exam) { e.perf = fs.ErrPermission }
	manyWaiting := func(e *exam) { e.waiting = 20000 }
	denyAccess := func(e *exam) { e.access = fs.ErrPermission }
	oldModule := func(e *exam) { e.program.godebug = "containermaxprocs=0,updatemaxprocs=0" }
	on := func(cpus, nodes string) []string {
		status := "Cpus_allowed_list:\t" + cpus + "\nMems_allowed_list:\t" + nodes + "\n"
		return []string{"proc/7/status", status, "proc/7/task/7/status", status}
	}
	for _, c := range []struct {
		check  string
		files  []string
		change func(*exam)
		status Status
		says   string
	}{
		{"perf", nil, set("kernel.perf_event_paranoid", []int{4}, denyPerf), Unavailable, "sudo sysctl kernel.perf_event_paranoid=2"},
		{"perf", nil, func(e *exam) { e.perf, e.confined = fs.ErrPermission, true }, Unavailable, "filter | docker run --cap-add PERFMON"},
		{"perf", nil, set(yama, []int{1}, denyAccess), Unavailable, "sudo hotline attach 7 | sudo sysctl kernel.yama.ptrace_scope=0"},
		{"watchpoints", nil, denyPerf, Unavailable, "samples alone"},
		{"ptrace", nil, set(yama, []int{2}), Unavailable, "ptrace_scope=1"},
		{"ptrace", nil, set(yama, []int{2}, func(e *exam) { e.self.CapEff = 0x80000 }), OK, ""},
		{"ptrace", nil, func(e *exam) { e.threads = fs.ErrInvalid }, Unavailable, "gVisor"},
		{"ptrace", nil, set(yama, []int{3}), Unavailable, "reboot"},
		{"model", nil, func(e *exam) { e.toolchain.version = "go1.24.9" }, Unavailable, "GOTOOLCHAIN"},
		{"model", nil, func(e *exam) { e.toolchain.version = "go1.27rc1" }, OK, ""},
		{"ebpf", nil, func(e *exam) { e.ebpf = fs.ErrPermission }, Unavailable, "as root"},
		{"counters", nil, func(e *exam) { e.counters = observe.ErrNoCounters }, Unavailable, "virtual PMU"},

		{"cpus", on("3", "0-1"), nil, Warning, "-engine model"},
		{"gomaxprocs", []string{ownQuota, "250000 100000"}, nil, OK, "would be 3"},
		{"gomaxprocs", []string{ownQuota, "50000 100000"}, nil, OK, "would be 2"},
		{"gomaxprocs", []string{ownQuota, "250000 100000"}, func(e *exam) { e.procs = 2 }, OK, "is 2"},
		{"gomaxprocs", []string{ownQuota, "250000 100000"}, oldModule, Warning, "throttled | set GOMAXPROCS=3"},
		{"gomaxprocs", []string{parentQuota, "200000 100000"}, nil, Warning, "parent cgroup's"},
		{"gomaxprocs", nil, func(e *exam) { e.program.env = []string{"GOMAXPROCS=64"} }, Warning, "queue behind each other | set GOMAXPROCS=8"},
		{"gomaxprocs", nil, func(e *exam) { e.procs = 1 }, Warning, "cannot use them all | remove the call"},
		{"container-aware", nil, oldModule, Warning, "go mod edit -go=1.25.0"},
		{"container-aware", nil, func(e *exam) { e.program.release = "go1.24.3" }, Warning, "built by go1.24.3"},
		{"container-aware", nil, func(e *exam) { e.program.env = []string{"GODEBUG=updatemaxprocs=0"} }, Warning, "remove updatemaxprocs=0"},
		{"container-aware", nil, func(e *exam) {
			oldModule(e)
			e.program.env = []string{"GODEBUG=containermaxprocs=1,updatemaxprocs=1"}
		}, OK, ""},
		{"throttling", []string{ownQuota, "400000 100000", parentQuota, "400000 100000", "sys/fs/cgroup/shop/cpu.stat", "nr_periods 10\nnr_throttled 4"},
			nil, Warning, "/shop has been throttled in 4 of 10"},
		{"numa-balancing", nil, set("kernel.numa_balancing", []int{0}), Warning, "numa_balancing=1"},
		{"numa-balancing", on("4-7", "1"), nil, Warning, "numa_balancing=0"},
		{"numa-balancing", on("4-7", "0-1"), nil, OK, "on"},

		{"open-files", nil, func(e *exam) { e.fileLimit = 1023 }, Warning, "prlimit --pid 7 --nofile=65536"},
		{"accept-queue", nil, set("net.core.somaxconn", []int{128}), Warning, "somaxconn=4096"},
		{"accept-queue", nil, func(e *exam) { e.overflows = 31 }, Warning, "overflowed 31 times"},
		{"accept-queue", nil, func(e *exam) { e.network = 2 }, Unknown, "nsenter --target 7 --net"},
		{"ports", nil, set("net.ipv4.ip_local_port_range", []int{60000, 60999}), Warning, "1000 for outgoing"},
		{"time-wait", nil, manyWaiting, Warning, "tcp_tw_reuse=1"},
		{"time-wait", nil, set("net.ipv4.tcp_tw_reuse", []int{1}, manyWaiting), OK, "20000 sockets"},
	} {
		e := healthy(c.files...)
		if c.change != nil {
			c.change(e)
		}
		wantCheck(t, find(e.report(), c.check), c.status, c.says)
	}
}

func TestModules(t *testing.T) {
	t.Setenv("GOWORK", "")
	t.Setenv("GODEBUG", "")
	for _, c := range []struct {
		mod, work string
		status    Status
		says      string
	}{
		{"module m\ngo 1.25.0\n", "", OK, "go.mod"},
		{"module m\ngo 1.24.9\n", "", Warning, "says go 1.24.9 | go mod edit -go=1.25.0"},
		{"\ufeffmodule m\r\n\r\ngo 1.24\r\n", "", Warning, "says go 1.24 |"},
		{"module m\n", "", Warning, "says go 1.16"},
		{"module m\ngo 1.26\ngodebug default=go1.23\n", "", Warning, "a godebug line"},
		{"module m\ngo 1.26\ngodebug containermaxprocs=0\n", "", Warning, "a godebug line"},
		{"module m\ngo 1.22\ngodebug (\ncontainermaxprocs=1\nupdatemaxprocs=1\n)\n", "", OK, ""},
		{"module m\ngo 1.22\n", "go 1.26\nuse .\n", OK, "go.work"},
		{"module m\ngo 1.22\n", "go 1.22\nuse .\n", Warning, "go work edit"},
		{"module m\ngo one\n", "", Unknown, "go.mod:2"},
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{"go.mod": c.mod, "go.work": c.work} {
			if text != "" {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
					t.Fatal(err)
				}
			}
		}
		e := exam{program: moduleProgram(filepath.Join(dir, "cmd", "web"))}
		wantCheck(t, e.containerAwareness(), c.status, c.says)
	}
}

func FuzzModule(f *testing.F) {
	f.Add("module m\ngo 1.24\ngodebug default=go1.23\n")
	f.Fuzz(func(t *testing.T, text string) {
		e := healthy()
		e.program.err = e.program.parseModule([]byte(text))
		for _, c := range e.report().Settings {
			if c.Status == "" || c.Detail == "" {
				t.Errorf("%+v says nothing", c)
			}
		}
	})
}
