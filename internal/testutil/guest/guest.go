// Package guest is for tests that need a machine of their own: several NUMA
// nodes, or the freedom to change cgroups, sysctls and which CPUs are online.
//
// Such a test has a name that starts with TestGuest, and begins with [Require].
// "go test" skips it; "go tool guest" boots a QEMU guest and runs it there, as
// root. See CONTRIBUTING.md.
//
//	//guest:build ./testdata/server github.com/hotline-go/hotline/cmd/hotline
//
//	func TestGuestQuota(t *testing.T) {
//		m := guest.Require(t)
//		group := m.Cgroup("shop/web")
//		m.Write(group+"/cpu.max", "50000 100000")
//		server := m.Start(group, "server")
//		...
//	}
package guest

import (
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/internal/testutil/guest/job"
)

// A Machine is the guest that a test runs in. Only a guest yields one, so its
// methods cannot change a host. They fail the test on any error.
type Machine struct {
	t       testing.TB
	cgroups string // the root of the hierarchy with the cpu controller
}

// Require skips the test unless it runs in the usual guest: CPUs 0-3 on node 0,
// CPUs 4-7 on node 1, 1 GiB on each, and cgroup v2.
func Require(t testing.TB) *Machine {
	t.Helper()
	require(t, job.TwoNodes)
	return &Machine{t, "/sys/fs/cgroup"}
}

// RequireOdd skips the test unless it runs in the odd guest: node 0 has CPUs
// 0-1 and memory, node 1 only CPUs 2-3, node 2 only memory, and the cpu
// controller is cgroup v1's. The rig boots that guest too for a package with a
// "//guest:odd" line in a test file.
func RequireOdd(t testing.TB) *Machine {
	t.Helper()
	require(t, job.Odd)
	return &Machine{t, "/sys/fs/cgroup/cpu"}
}

// RequireWide skips the test unless it runs in the guest with 64 CPUs on 32 cores,
// which a "//guest:wide" line asks for.
func RequireWide(t testing.TB) *Machine {
	t.Helper()
	require(t, job.Wide)
	return &Machine{t, "/sys/fs/cgroup"}
}

// RequireSparse skips the test unless it runs in the guest with 2 CPUs and room for
// 128, which a "//guest:sparse" line asks for.
func RequireSparse(t testing.TB) *Machine {
	t.Helper()
	require(t, job.Sparse)
	return &Machine{t, "/sys/fs/cgroup"}
}

func require(t testing.TB, shape job.Shape) {
	t.Helper()
	if !strings.HasPrefix(t.Name(), "TestGuest") {
		t.Fatal("the rig would never run this test: start its name with TestGuest")
	}
	// The kernel's command line is the proof, because unlike the environment
	// it cannot be set or inherited by mistake.
	cmdline, _ := os.ReadFile("/proc/cmdline")
	if slices.Contains(strings.Fields(string(cmdline)), job.BootParam+"="+string(shape)) {
		return
	}
	if os.Getenv(job.Env) == string(shape) {
		t.Fatalf("%s is set, but this kernel was not booted by the rig", job.Env)
	}
	t.Skipf("needs the %s guest: run 'go tool guest'", shape)
}

// Write writes value to a file of /proc or /sys.
func (m *Machine) Write(file, value string) {
	m.t.Helper()
	if err := os.WriteFile(file, []byte(value), 0); err != nil {
		m.t.Fatalf("writing %q: %v", value, err)
	}
}

// Set is like Write, and puts the old value back when the test ends. It suits
// sysctls and files such as /sys/devices/system/cpu/cpu3/online.
func (m *Machine) Set(file, value string) {
	m.t.Helper()
	old, err := os.ReadFile(file)
	if err != nil {
		m.t.Fatal(err)
	}
	m.Write(file, value)
	m.t.Cleanup(func() { m.Write(file, string(old)) })
}

// Cgroup creates the named cgroup and its parents, with the cpu controller and,
// under v2, cpuset and memory. It returns the directory. When the test ends,
// what is left in the cgroup moves to the root and the cgroup is removed.
func (m *Machine) Cgroup(name string) string {
	m.t.Helper()
	dir := m.cgroups
	for part := range strings.SplitSeq(name, "/") {
		if control := dir + "/cgroup.subtree_control"; exists(control) {
			m.Write(control, "+cpu +cpuset +memory")
		}
		dir = path.Join(dir, part)
		if !exists(dir) {
			m.makeCgroup(dir)
		}
	}
	return dir
}

func (m *Machine) makeCgroup(dir string) {
	m.t.Helper()
	if err := os.Mkdir(dir, 0o755); err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() {
		procs, _ := os.ReadFile(dir + "/cgroup.procs")
		for pid := range strings.FieldsSeq(string(procs)) {
			_ = os.WriteFile(m.cgroups+"/cgroup.procs", []byte(pid), 0) // it may have just exited
		}
		if err := os.Remove(dir); err != nil {
			m.t.Error(err)
		}
	})
}

// Move puts a process in a directory that Cgroup returned.
func (m *Machine) Move(pid int, cgroup string) {
	m.t.Helper()
	m.Write(cgroup+"/cgroup.procs", strconv.Itoa(pid))
}

// Start starts a program that a "//guest:build" line carried in, and kills it
// when the test ends. If cgroup is not "", the program is born in it.
func (m *Machine) Start(cgroup, program string, args ...string) *os.Process {
	m.t.Helper()
	if cgroup != "" {
		// A Go program reads its quota as it starts, so moving it afterwards is
		// too late. Lending it this process's place works under v1 too.
		m.Move(os.Getpid(), cgroup)
		defer m.Move(os.Getpid(), m.cgroups)
	}
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		m.t.Fatalf("%v (is it on a //guest:build line?)", err)
	}
	m.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd.Process
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
