package scenario

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/host/doctor"
	"github.com/hotline-go/hotline/internal/testutil/guest"
)

//guest:wide
//guest:sparse

func await(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !ok(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// ordinaryRack runs everything as a user without privilege, under the kernel's own limits.
func ordinaryRack(t *testing.T, m *guest.Machine) rack {
	m.Set("/proc/sys/kernel/perf_event_paranoid", "2")
	var files, locked unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) != nil || unix.Getrlimit(unix.RLIMIT_MEMLOCK, &locked) != nil || files.Max > 4096 || locked.Max > 8<<20 {
		t.Fatalf("the limits are %v files and %v bytes, want the kernel's own", files, locked)
	}
	return rack{Machine: m, t: t, dir: m.Cgroup("rack"), user: &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 1000, Gid: 1000}}}
}

// spin starts a frozen process in which some threads spin and others sleep.
func (r rack) spin(spinning, sleeping int) (pid string) {
	dir, err := os.MkdirTemp("", "ready")
	if err != nil || os.Chmod(dir, 0o777) != nil {
		r.t.Fatal(err)
	}
	cmd := exec.Command("planted", "spin", filepath.Join(dir, "ready"))
	cmd.Env, cmd.SysProcAttr = []string{fmt.Sprint("GOMAXPROCS=", spinning), fmt.Sprint("IDLE_THREADS=", sleeping)}, r.user
	if err := cmd.Start(); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	r.Move(cmd.Process.Pid, r.Cgroup("rack/web"))
	await(r.t, "the workload", func() bool { _, err := os.Stat(cmd.Args[2]); return err == nil })
	r.Write(r.dir+"/cgroup.freeze", "1")
	return strconv.Itoa(cmd.Process.Pid)
}

func TestGuestAttachOn64CPUsAnd500Threads(t *testing.T) {
	r := ordinaryRack(t, guest.RequireWide(t))
	pid := r.spin(6, 500)
	r.Write(r.dir+"/cpu.max", "200000 100000")
	report := r.attachFor(pid, "5s")
	if wantFirst(t, report, diagnose.Throttling, "/rack"); report.Runs[0].Samples == 0 || report.Runs[0].CPUs != 6 {
		t.Error("want samples, on the 6 CPUs of its GOMAXPROCS")
	}
}

func TestGuestAttachOn2Of128CPUs(t *testing.T) {
	r := ordinaryRack(t, guest.RequireSparse(t))
	pid := r.spin(4, 0)
	// A cpuset would leave the missing CPUs out of the affinity.
	r.Write(r.dir+"/cgroup.subtree_control", "-cpuset")
	r.Write("/sys/fs/cgroup/cgroup.subtree_control", "-cpuset")
	if status, _ := os.ReadFile("/proc/" + pid + "/status"); !strings.Contains(string(status), "Cpus_allowed_list:\t0-127") {
		t.Fatalf("want an affinity that lists the missing CPUs:\n%s", status)
	}
	if run := r.attachFor(pid, "2s").Runs[0]; run.Samples == 0 || run.CPUs != 2 {
		t.Error("want samples, on 2 CPUs")
	}

	// With no locked memory at all, both say how to get some.
	r.Set("/proc/sys/kernel/perf_event_mlock_kb", "0")
	var old unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &old) != nil || unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Max: old.Max}) != nil {
		t.Fatal("cannot lower the limit")
	}
	defer unix.Setrlimit(unix.RLIMIT_MEMLOCK, &old) //nolint:errcheck // the guest ends soon
	wantCheck(t, decode[doctor.Report](t, r.command("doctor", "-json"), nil), "perf", doctor.Unavailable, "ulimit -l")
	if out, _ := r.command("attach", pid).CombinedOutput(); !strings.Contains(string(out), "2 rings need at least 24 KB") {
		t.Errorf("attach said: %s", out)
	}
	// Room for two rings of an eighth of the usual size is enough.
	if unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: 40 << 10, Max: old.Max}) != nil || r.attachFor(pid, "1s").Runs[0].Samples == 0 {
		t.Error("want samples from smaller rings")
	}
}

// A watching is a running "hotline watch".
type watching struct {
	*exec.Cmd
	t   *testing.T
	log string
}

func startWatch(t *testing.T, args ...string) watching {
	w := watching{exec.Command("hotline", append([]string{"watch"}, args...)...), t, t.TempDir() + "/log"}
	log, err := os.Create(w.log)
	if w.Stdout, w.Stderr = log, log; err != nil || w.Start() != nil {
		t.Fatal("cannot start the watch", err)
	}
	t.Cleanup(func() {
		_, _ = w.Process.Kill(), w.Wait()
		t.Logf("%v\n%s", w, w.said())
	})
	return w
}

func (w watching) said() string {
	data, _ := os.ReadFile(w.log)
	return string(data)
}

func (w watching) await(text string) {
	w.t.Helper()
	await(w.t, text, func() bool { return strings.Contains(w.said(), text) })
}

func TestGuestWatchOutlivesAFullDiskAndAReusedPID(t *testing.T) {
	m := guest.RequireSparse(t)
	disk, group := t.TempDir(), m.Cgroup("shop/web")
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=256k"); err != nil {
		t.Fatal(err)
	}
	defer unix.Unmount(disk, unix.MNT_DETACH) //nolint:errcheck // the guest ends soon
	if os.WriteFile(disk+"/filler", make([]byte, 1<<20), 0o644) == nil {
		t.Fatal("the disk is not full")
	}
	m.Write(group+"/cpu.max", "20000 100000")
	first := m.Start(group, "planted", "spin", t.TempDir()+"/ready")
	name := fmt.Sprintf("planted (process %d)", first.Pid)
	byGroup := startWatch(t, "-cgroup", "shop", "-dir", disk)
	byPID := startWatch(t, "-dir", t.TempDir(), strconv.Itoa(first.Pid))
	byGroup.await("no space left on device")
	os.Remove(disk + "/filler")

	_ = first.Kill()
	_, _ = first.Wait()
	var second *os.Process
	await(t, "the PID to be reused", func() bool {
		m.Write("/proc/sys/kernel/ns_last_pid", strconv.Itoa(first.Pid-1))
		if second = m.Start(group, "planted", "spin", t.TempDir()+"/ready"); second.Pid != first.Pid {
			_ = second.Kill()
		}
		return second.Pid == first.Pid
	})
	await(t, "the second process", func() bool { return strings.Count(byGroup.said(), "watching "+name) == 2 })
	byGroup.await("saved in")
	if said := byPID.said(); strings.Count(said, "watching") != 1 || !strings.Contains(said, "has ended") || byPID.Process.Signal(syscall.Signal(0)) != nil {
		t.Error("the watch of a PID must outlive its process, and leave the next alone")
	}
	startWatch(t, "-all", "-dir", t.TempDir()).await("watching " + name)

	_ = byGroup.Process.Kill()
	report := decode[diagnose.Report](t, exec.Command("hotline", "report", "-json", disk), nil)
	if !slices.ContainsFunc(report.Findings, func(f diagnose.Finding) bool { return f.Cause == diagnose.Throttling }) {
		t.Error("want the throttling in the recordings")
	}
	if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", second.Pid)); !strings.Contains(string(stat), ") R ") && !strings.Contains(string(stat), ") S ") {
		t.Errorf("the target has stopped: %s", stat)
	}
}
