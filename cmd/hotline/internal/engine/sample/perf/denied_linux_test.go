package perf

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestDenialGivesTheCure(t *testing.T) {
	open := func(errno error) error { return os.NewSyscallError("perf_event_open", errno) }
	for _, c := range []struct {
		err      error
		paranoid int
		want     string
	}{
		{open(unix.EACCES), 4, "is 4: run 'sudo sysctl kernel.perf_event_paranoid=2'"},
		{open(unix.EPERM), 2, "--cap-add PERFMON"},
		{open(unix.ENOSYS), 2, "has no perf events"},
		{lacksMemory(64), 2, "ulimit -l"},
		{lacksDescriptors(500), 2, "ulimit -n 1256"},
		// The program's own failure to start is no reason to try ptrace.
		{&os.PathError{Op: "fork/exec", Err: unix.EACCES}, 4, ""},
	} {
		if got := denial(c.err, c.paranoid); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("denial(%v, %d) = %q, want %q", c.err, c.paranoid, got, c.want)
		}
	}
}
