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

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/host/doctor"
	"github.com/hotline-go/hotline/internal/testutil/guest"
)

//guest:build ./testdata/planted github.com/hotline-go/hotline/cmd/hotline

// A rack runs workloads on CPUs 0 and 1. They are frozen except while hotline
// samples, since they would slow its start several times over in an emulator.
type rack struct {
	*guest.Machine
	t    *testing.T
	dir  string               // the cgroup above the workloads'
	user *syscall.SysProcAttr // nil for root
}

func newRack(t *testing.T) rack {
	m := guest.Require(t)
	r := rack{Machine: m, t: t, dir: m.Cgroup("rack")}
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

func (r rack) command(args ...string) *exec.Cmd {
	cmd := exec.Command("hotline", args...)
	cmd.SysProcAttr = r.user
	return cmd
}

func (r rack) attachFor(pid, duration string, flags ...string) diagnose.Report {
	r.t.Helper()
	cmd := r.command(append([]string{"attach", "-json", "-duration", duration, pid}, flags...)...)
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

// attach tries again for longer if it gets few samples, as when the host is busy.
func (r rack) attach(pid string, flags ...string) (report diagnose.Report, run *evidence.Run) {
	r.t.Helper()
	file := r.t.TempDir() + "/recording"
	for _, duration := range []string{"2s", "6s"} {
		if report = r.attachFor(pid, duration, append(flags, "-save", file)...); report.Runs[0].Samples >= minSamples {
			break
		}
	}
	data, _ := os.ReadFile(file)
	rec, err := evidence.Decode(bytes.NewReader(data))
	if err != nil {
		r.t.Fatal(err)
	}
	return report, rec.Runs[0]
}

const minSamples = 200

// skipIfStarved ends a test whose samples are few, or cover too small a part of
// the CPU time. The guest's clock runs on while the host keeps it waiting, but its
// timers do not fire.
func skipIfStarved(t *testing.T, run *evidence.Run, part float64) {
	t.Helper()
	count, sampled := run.Profile.Sampled()
	if count == 0 {
		t.Fatal("no samples")
	}
	if count < minSamples || float64(sampled) < part*float64(run.Profile.CPU) {
		t.Skipf("the machine is too busy: %d samples cover %v of %v", count, sampled, run.Profile.CPU)
	}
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
	report := r.attachFor(pid, "2s")
	wantCured(t, report, diagnose.Throttling)
	wantFirst(t, report, diagnose.CPUWait, "planted (process "+pid+")")
	if len(report.Findings) > 0 && !strings.Contains(strings.Join(report.Findings[0].Details, ""), "planted (process "+rival+")") {
		t.Error("the rival is not named")
	}
}

// wantRows checks that the rows were reached from node 0 on the given node, and
// the verdict that follows.
func (r rack) wantRows(pid string, node int) {
	t := r.t
	t.Helper()
	const rows = "main.Index.rows[i]"
	report, run := r.attach(pid, "-duration", "5s") // The size of the rows takes many samples to show.
	skipIfStarved(t, run, 0)
	if blind := strings.Join(report.Runs[0].BlindSpots, "; "); strings.Contains(blind, "too few samples") {
		t.Skip("the machine is too busy: ", blind)
	}
	if run.Placement == nil || !slices.ContainsFunc(run.Placement.Data, func(d evidence.Data) bool {
		return run.Name(d.Path) == rows && len(d.Routes) == 1 && d.Routes[0].From == 0 && d.Routes[0].To == node
	}) {
		t.Fatalf("want the rows on node %d: %+v", node, run.Placement)
	}
	if node == 0 {
		wantCured(t, report, diagnose.NUMA)
		return
	}
	for _, d := range run.Placement.Data {
		t.Logf("%s: about %d bytes of a cache of %d, by %+v", run.Name(d.Path), d.Footprint, run.Placement.Cache, d.Routes)
	}
	skipIfStarved(t, run, 0.3)
	wantFirst(t, report, diagnose.NUMA, rows)
}

func TestGuestRemoteMemory(t *testing.T) {
	r := newRack(t)
	t.Setenv("NODE", "1")
	pid := r.start("index", "scan")
	t.Run("planted", func(t *testing.T) { r.in(t).wantRows(pid, 1) })
	r.Write(r.dir+"/index/cpuset.mems", "0") // which moves its pages
	t.Run("cured", func(t *testing.T) { r.in(t).wantRows(pid, 0) })
}

// in returns the rack for use in a subtest.
func (r rack) in(t *testing.T) rack { return rack{guest.Require(t), t, r.dir, r.user} }

// A load in a chain overwrites its own address.
func TestGuestRemoteChain(t *testing.T) {
	r := newRack(t)
	t.Setenv("NODE", "1")
	r.wantRows(r.start("index", "chase"), 1)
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
