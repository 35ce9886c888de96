package doctor

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/internal/testutil/machinetest"
)

func TestProbesNoticeDenial(t *testing.T) {
	// The probes use several threads, so a whole process must be denied.
	if os.Getenv("DENIED") == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "DENIED=1")
		machinetest.Deny(t, unix.EPERM, []uint32{unix.SYS_PERF_EVENT_OPEN, unix.SYS_PTRACE, unix.SYS_BPF}, func() {
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
		return
	}
	e := healthy("proc/self/status", status+"Seccomp:\t2")
	e.probes = probeMachine(0)
	r := e.report()
	wantCheck(t, find(r, "perf"), Unavailable, "--cap-add PERFMON")
	wantCheck(t, find(r, "ptrace"), Unavailable, "--cap-add SYS_PTRACE")
	wantCheck(t, find(r, "ebpf"), Unavailable, "--cap-add BPF")
}

func TestMissingProcess(t *testing.T) {
	if _, err := Examine(t.Context(), 1<<30, "."); err == nil || !strings.Contains(err.Error(), "no process 1073741824") {
		t.Errorf("got %v", err)
	}
}
