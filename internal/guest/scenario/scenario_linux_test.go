package scenario

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hotline-go/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/internal/doctor"
	"github.com/hotline-go/hotline/internal/guest"
)

//guest:build ./testdata/planted github.com/hotline-go/hotline/cmd/hotline

// A rack runs workloads on CPUs 0 and 1. They are frozen except while hotline
// samples, since they would slow its start several times over in an emulator.
type rack struct {
	*guest.Machine
	t   *testing.T
	dir string // the cgroup above the workloads'
}

func newRack(t *testing.T) rack {
	m := guest.Require(t)
	r := rack{m, t, m.Cgroup("rack")}
	m.Write(r.dir+"/cpuset.cpus", "0-1")
	return r
}

func (r rack) start(name, workload string) (pid string) {
	r.t.Helper()
	ready := r.t.TempDir() + "/ready"
	r.Write(r.dir+"/cgroup.freeze", "0")
	defer r.Write(r.dir+"/cgroup.freeze", "1")
	p := r.Start(r.Cgroup("rack/"+name), "planted", workload, ready)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, err := os.Stat(ready); err == nil {
			return strconv.Itoa(p.Pid)
		} else if time.Now().After(deadline) {
			r.t.Fatal(err)
		}
	}
}

func (r rack) attachFor(pid, duration string, flags ...string) diagnose.Report {
	r.t.Helper()
	cmd := exec.Command("hotline", append([]string{"attach", "-json", "-duration", duration, pid}, flags...)...)
	if slices.Contains(flags, "ptrace") { // which cannot stop a frozen thread
		r.Write(r.dir+"/cgroup.freeze", "0")
		return decode[diagnose.Report](r.t, cmd, nil)
	}
	return decode[diagnose.Report](r.t, cmd, func() {
		for _, freeze := range []string{"0", "1"} {
			for ; ; time.Sleep(50 * time.Millisecond) {
				maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", cmd.Process.Pid))
				if sampling := bytes.Contains(maps, []byte("perf_event")); sampling == (freeze == "0") || len(maps) == 0 {
					break
				}
			}
			r.Write(r.dir+"/cgroup.freeze", freeze)
		}
	})
}

func (r rack) attach(pid string) diagnose.Report {
	r.t.Helper()
	return enough(func(duration string) diagnose.Report { return r.attachFor(pid, duration) })
}

// enough repeats a measurement for longer while it gets too few samples, as it
// does when the host is busy.
func enough(measure func(duration string) diagnose.Report) (r diagnose.Report) {
	for _, duration := range []string{"2s", "8s", "30s"} {
		if r = measure(duration); r.Runs[0].Samples >= 300 {
			break
		}
	}
	return r
}

// decode runs cmd, and meanwhile if it is not nil, and reads the JSON that it prints.
func decode[T any](t *testing.T, cmd *exec.Cmd, meanwhile func()) (result T) {
	t.Helper()
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, os.Stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	if meanwhile != nil {
		meanwhile()
	}
	err := cmp.Or(cmd.Wait(), json.Unmarshal(out.Bytes(), &result))
	if t.Logf("%v\n%s", cmd, &out); err != nil {
		t.Fatal(err)
	}
	return result
}

func wantFirst(t *testing.T, r diagnose.Report, cause diagnose.Cause, subjects ...string) {
	t.Helper()
	if len(r.Findings) == 0 || r.Findings[0].Cause != cause || !slices.Contains(subjects, r.Findings[0].Subject) {
		t.Errorf("want %s of %q first", cause, subjects)
	}
}

func wantCured(t *testing.T, r diagnose.Report, cause diagnose.Cause) {
	t.Helper()
	if !slices.Contains(r.Runs[0].Checked, cause) || slices.ContainsFunc(r.Findings, func(f diagnose.Finding) bool { return f.Cause == cause }) {
		t.Errorf("want %s checked, and not found", cause)
	}
}

func wantCheck(t *testing.T, r doctor.Report, name string, status doctor.Status, says string) {
	t.Helper()
	if !slices.ContainsFunc(slices.Concat(r.Engines, r.Settings), func(c doctor.Check) bool {
		return c.Name == name && c.Status == status && strings.Contains(c.Detail+strings.Join(c.Cures, ""), says)
	}) {
		t.Errorf("want %s to be %s, with %q", name, status, says)
	}
}

func TestGuestQuotaAndNeighbour(t *testing.T) {
	r := newRack(t)
	pid := r.start("web", "spin")
	r.Write(r.dir+"/cpu.max", "20000 100000")
	wantFirst(t, r.attachFor(pid, "2s"), diagnose.Throttling, "/rack")
	examined := decode[doctor.Report](t, exec.Command("hotline", "doctor", "-json", pid), nil)
	wantCheck(t, examined, "throttling", doctor.Warning, "/rack")
	wantCheck(t, examined, "gomaxprocs", doctor.OK, "is 2")

	r.Write(r.dir+"/cpu.max", "max 100000")
	rival := r.start("batch", "spin")
	report := r.attach(pid)
	wantCured(t, report, diagnose.Throttling)
	wantFirst(t, report, diagnose.CPUWait, "planted (process "+pid+")")
	if len(report.Findings) > 0 && !strings.Contains(strings.Join(report.Findings[0].Details, ""), "planted (process "+rival+")") {
		t.Error("the rival is not named")
	}
}

func TestGuestRemoteMemory(t *testing.T) {
	r := newRack(t)
	t.Setenv("NODE", "1")
	pid := r.start("index", "scan")
	wantFirst(t, r.attach(pid), diagnose.NUMA, "main.Index.rows[i]")

	r.Write(r.dir+"/index/cpuset.mems", "0") // which moves its pages
	report := r.attach(pid)
	wantCured(t, report, diagnose.NUMA)
	wantCured(t, report, diagnose.CPUWait)
}

// A load in a chain overwrites its own address, which only a breakpoint sees.
func TestGuestRemoteChain(t *testing.T) {
	r := newRack(t)
	t.Setenv("NODE", "1")
	wantFirst(t, r.attach(r.start("index", "chase")), diagnose.NUMA, "main.Index.rows[i]")
}

func TestGuestDoctorCuresWork(t *testing.T) {
	m := guest.Require(t)
	examine := func() doctor.Report {
		const nobody = 65534
		cmd := exec.Command("hotline", "doctor", "-json")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		return decode[doctor.Report](t, cmd, nil)
	}
	const paranoid, backlog = "/proc/sys/kernel/perf_event_paranoid", "/proc/sys/net/core/somaxconn"
	m.Set(paranoid, "3")
	m.Set(backlog, "128")
	r := examine()
	wantCheck(t, r, "perf", doctor.Unavailable, "sysctl kernel.perf_event_paranoid=2")
	wantCheck(t, r, "accept-queue", doctor.Warning, "sysctl net.core.somaxconn=4096")
	m.Write(paranoid, "2")
	m.Write(backlog, "4096")
	r = examine()
	wantCheck(t, r, "perf", doctor.OK, "")
	wantCheck(t, r, "watchpoints", doctor.OK, "")
	wantCheck(t, r, "accept-queue", doctor.OK, "")
	wantCheck(t, r, "ebpf", doctor.Unavailable, "root")
}
