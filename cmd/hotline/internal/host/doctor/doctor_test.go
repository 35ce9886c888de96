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

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/counters"
	"github.com/hotline-go/hotline/internal/machinetest"
)

const status = "Uid:\t1000\t1000\t1000\t1000\nCpus_allowed_list:\t0-7\nMems_allowed_list:\t0-1\n"

// healthy is process 7 on two nodes of four CPUs, with nothing to cure.
func healthy(files ...string) *exam {
	const mounts = "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n"
	root := machinetest.Server(2, 4, 1,
		"proc/self/status", status, "proc/7/status", status, "proc/7/task/7/status", status, "proc/7/comm", "web\x1b[2J",
		"proc/self/mountinfo", mounts, "proc/7/mountinfo", mounts, "proc/7/cgroup", "0::/shop/web",
		"sys/fs/cgroup/cgroup.controllers", "cpu", "sys/fs/cgroup/shop/cpu.max", "max 100000", "sys/fs/cgroup/shop/web/cpu.max", "max 100000",
		"sys/fs/cgroup/shop/cpu.stat", "nr_periods 100\nnr_throttled 0", "sys/fs/cgroup/shop/web/cpu.stat", "nr_periods 100\nnr_throttled 1",
		"proc/sys/kernel/perf_event_paranoid", "2", "proc/sys/kernel/numa_balancing", "1",
		"proc/7/limits", "Limit Soft Hard Units\nMax open files 65535 65536 files", "proc/7/fd/0", "",
		"proc/sys/net/core/somaxconn", "4096", "proc/7/net/netstat", "TcpExt: TW ListenOverflows\nTcpExt: 9 0\nIpExt: X\nIpExt: 5",
		"proc/sys/net/ipv4/ip_local_port_range", "32768\t60999", "proc/sys/net/ipv4/tcp_tw_reuse", "2",
		"proc/7/net/sockstat", "sockets: used 5\nTCP: inuse 4 orphan 0 tw 12 alloc 4")
	for _, pid := range []string{"self", "7"} {
		root["proc/"+pid+"/ns/net"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("net:[1]")}
	}
	return &exam{
		root: machinetest.Put(root, files...), pid: 7,
		probes: probes{toolchain: toolchain{version: "go1.26.8"}}, program: program{source: "its binary", release: "go1.26.8"},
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
	e := &exam{root: fstest.MapFS{}, program: program{err: errors.New("no go.mod")}}
	for _, c := range e.report().Settings {
		wantCheck(t, c, Unknown, "")
	}
}

func TestFaults(t *testing.T) {
	const (
		ownQuota, parentQuota = "sys/fs/cgroup/shop/web/cpu.max", "sys/fs/cgroup/shop/cpu.max"
		yama, manyWaiting     = "proc/sys/kernel/yama/ptrace_scope", "TCP: inuse 4 orphan 0 tw 20000"
	)
	denyPerf := func(e *exam) { e.perf = fs.ErrPermission }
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
		{"perf", []string{"proc/sys/kernel/perf_event_paranoid", "4"}, denyPerf, Unavailable, "sudo sysctl kernel.perf_event_paranoid=2"},
		{"perf", []string{"proc/self/status", status + "Seccomp:\t2"}, denyPerf, Unavailable, "filter | docker run --cap-add PERFMON"},
		{"perf", []string{yama, "1"}, denyAccess, Unavailable, "sudo hotline attach 7 | sudo sysctl kernel.yama.ptrace_scope=0"},
		{"watchpoints", nil, denyPerf, Unavailable, "samples alone"},
		{"ptrace", []string{yama, "2"}, nil, Unavailable, "ptrace_scope=1"},
		{"ptrace", []string{yama, "2", "proc/self/status", status + "CapEff:\t0000000000080000"}, nil, OK, ""},
		{"ptrace", []string{yama, "3"}, nil, Unavailable, "reboot"},
		{"model", nil, func(e *exam) { e.toolchain.version = "go1.24.9" }, Unavailable, "GOTOOLCHAIN"},
		{"model", nil, func(e *exam) { e.toolchain.version = "go1.27rc1" }, OK, ""},
		{"ebpf", nil, func(e *exam) { e.ebpf = fs.ErrPermission }, Unavailable, "as root"},
		{"counters", nil, func(e *exam) { e.counters = counters.ErrAbsent }, Unavailable, "virtual PMU"},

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
			nil, Warning, "/shop has been stopped in 4 of 10"},
		{"numa-balancing", []string{"proc/sys/kernel/numa_balancing", "0"}, nil, Warning, "numa_balancing=1"},
		{"numa-balancing", on("4-7", "1"), nil, Warning, "numa_balancing=0"},
		{"numa-balancing", on("4-7", "0-1"), nil, OK, "on"},

		{"open-files", []string{"proc/7/limits", "Max open files 1023 1024 files"}, nil, Warning, "prlimit --pid 7 --nofile=65536"},
		{"accept-queue", []string{"proc/sys/net/core/somaxconn", "128"}, nil, Warning, "somaxconn=4096"},
		{"accept-queue", []string{"proc/7/net/netstat", "TcpExt: TW ListenOverflows\nTcpExt: 0 31"}, nil, Warning, "overflowed 31 times"},
		{"accept-queue", nil, func(e *exam) { e.root.(fstest.MapFS)["proc/7/ns/net"].Data = []byte("net:[2]") }, Unknown, "nsenter --target 7 --net"},
		{"ports", []string{"proc/sys/net/ipv4/ip_local_port_range", "60000 60999"}, nil, Warning, "1000 for outgoing"},
		{"time-wait", []string{"proc/7/net/sockstat", manyWaiting}, nil, Warning, "tcp_tw_reuse=1"},
		{"time-wait", []string{"proc/7/net/sockstat", manyWaiting, "proc/sys/net/ipv4/tcp_tw_reuse", "1"}, nil, OK, "20000 sockets"},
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

func FuzzFiles(f *testing.F) {
	f.Add("TcpExt: ListenOverflows\nTcpExt:")
	f.Add("TCP: tw\nMax open files")
	f.Fuzz(func(t *testing.T, text string) {
		e := healthy("proc/7/limits", text, "proc/7/net/netstat", text, "proc/7/net/sockstat", text,
			"proc/self/status", text, "proc/sys/net/ipv4/ip_local_port_range", text)
		e.program.err = e.program.parseModule([]byte(text))
		for _, c := range e.report().Settings {
			if c.Status == "" || c.Detail == "" {
				t.Errorf("%+v says nothing", c)
			}
		}
	})
}
