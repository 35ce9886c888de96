package doctor

import (
	"cmp"
	"context"
	"errors"
	"go/version"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
)

// probes holds the outcome of trying each facility. Settings alone cannot tell: capabilities,
// seccomp and security modules can override them.
type probes struct {
	perf       error // sampling hotline itself
	attach     error // opening the timers that the process needs
	watchpoint error
	ptrace     error // the system call, on nobody
	threads    error // listing hotline's own
	access     error // opening the process's memory
	ebpf       error
	counters   error
	confined   bool // a seccomp filter, such as a container's, is on hotline
	toolchain  toolchain
	procs      int // the process's GOMAXPROCS, or zero if it could not be read
}

// A toolchain is the go command on the PATH.
type toolchain struct {
	version string
	err     error
}

func probeToolchain(ctx context.Context) toolchain {
	cmd := exec.CommandContext(ctx, "go", "env", "GOVERSION")
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN=local") // or it might download another
	cmd.Dir = os.TempDir()                              // away from a go.mod that it may not like
	out, err := cmd.Output()
	name, _, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	return toolchain{name, err}
}

func (c Check) cureInContainer(capabilities ...string) Check {
	return c.cure("docker run --cap-add %s", strings.Join(capabilities, " --cap-add ")).
		cure("in Kubernetes: securityContext.capabilities.add: [%s]", strings.Join(capabilities, ", "))
}

func (e *exam) perfEngine() Check {
	const name = "perf"
	paranoid, _ := e.setting("kernel.perf_event_paranoid")
	switch {
	case e.perf == nil && e.access != nil:
		return e.cureAccess(check(name, Unavailable, "test and run can sample, but attach may not read process %d", e.pid))
	case e.perf == nil && e.attach != nil:
		return check(name, Unavailable, "test and run can sample, but attach cannot sample all of process %d: %v", e.pid, e.attach)
	case e.perf == nil:
		return check(name, OK, "test, run and attach can sample")
	case errors.Is(e.perf, sample.ErrLimit):
		return check(name, Unavailable, "%v", e.perf)
	case !errors.Is(e.perf, fs.ErrPermission):
		return check(name, Unavailable, "this kernel offers no perf events (%v)", cmp.Or(errors.Unwrap(e.perf), e.perf)).
			cure("use a kernel with CONFIG_PERF_EVENTS, outside sandboxes such as gVisor")
	}
	c := check(name, Unavailable, "perf events are denied")
	if paranoid > 2 {
		c = check(name, Unavailable, "perf events are denied: kernel.perf_event_paranoid is %d", paranoid).
			cure("sudo sysctl kernel.perf_event_paranoid=2")
	}
	if e.confined {
		c.Detail += ", under a seccomp filter"
		return c.cureInContainer("PERFMON")
	}
	return c.cure("run hotline as root")
}

// cureAccess adds the cures for being denied the process's memory.
func (e *exam) cureAccess(c Check) Check {
	scope, _ := e.setting("kernel.yama.ptrace_scope")
	owner, self := e.process.UIDs[0], e.self.UIDs[0]
	if scope >= 3 {
		return c.cure("kernel.yama.ptrace_scope is 3, which lasts until a reboot: lower it in /etc/sysctl.d, or use hotline run")
	}
	if self != 0 {
		c = c.cure("sudo hotline attach %d", e.pid)
	}
	if owner == self && scope > 0 {
		c = c.cure("sudo sysctl kernel.yama.ptrace_scope=0")
	}
	if e.confined || self == 0 {
		c = c.cureInContainer("SYS_PTRACE")
	}
	return c
}

func (e *exam) watchpoints() Check {
	const name = "watchpoints"
	switch {
	case e.perf != nil:
		return check(name, Unavailable, "they need perf events; sharing is judged from samples alone")
	case e.watchpoint != nil:
		return check(name, Unavailable, "%v; sharing is judged from samples alone", e.watchpoint)
	}
	return check(name, OK, "shared cache lines can be confirmed")
}

func (e *exam) ptraceEngine() Check {
	const name = "ptrace"
	scope, _ := e.setting("kernel.yama.ptrace_scope")
	switch {
	case e.ptrace != nil:
		return check(name, Unavailable, "the system call is refused (%v)", e.ptrace).cureInContainer("SYS_PTRACE")
	case e.threads != nil:
		return check(name, Unavailable, "threads cannot be listed (%v)", e.threads).cure("measure outside sandboxes such as gVisor")
	case scope >= 3:
		return e.cureAccess(check(name, Unavailable, "nothing may be traced"))
	case scope == 2 && !e.mayTraceAnyone():
		return check(name, Unavailable, "kernel.yama.ptrace_scope is 2").cure("sudo sysctl kernel.yama.ptrace_scope=1")
	case e.access != nil:
		return e.cureAccess(check(name, Unavailable, "test and run can fall back on it, but attach may not trace process %d", e.pid))
	}
	return check(name, OK, "the fallback where perf events are denied")
}

func (e *exam) mayTraceAnyone() bool {
	const capSysPtrace = 19
	return e.self.CapEff&(1<<capSysPtrace) != 0
}

func (e *exam) modelEngine() Check {
	const name, oldest, newest = "model", "go1.25", "go1.27"
	switch release := version.Lang(e.toolchain.version); {
	case e.toolchain.err != nil:
		return check(name, Unavailable, "the go command does not run, so nothing can be built (%v)", e.toolchain.err).
			cure("install Go 1.25 to 1.27, and put it on the PATH")
	case version.Compare(release, oldest) < 0 || version.Compare(release, newest) > 0:
		return check(name, Unavailable, "the go command is %s, and hotline knows %s to %s", e.toolchain.version, oldest, newest).
			cure("export GOTOOLCHAIN=%s.0", newest)
	}
	return check(name, OK, "-engine model can build with %s", e.toolchain.version)
}

func (e *exam) runQueueTracing() Check {
	const name, instead = "ebpf", "waits for a CPU are read from schedstat, without the other processes' names"
	if e.ebpf == nil {
		return check(name, OK, "each wait for a CPU can be timed")
	}
	if !errors.Is(e.ebpf, fs.ErrPermission) {
		return check(name, Unavailable, "%v; %s", e.ebpf, instead)
	}
	c := check(name, Unavailable, "denied; %s", instead)
	if e.confined {
		return c.cureInContainer("BPF", "PERFMON")
	}
	return c.cure("run hotline as root")
}

func (e *exam) hardwareCounters() Check {
	const name = "counters"
	switch {
	case e.counters == nil:
		return check(name, OK, "instructions per cycle and cache misses can be counted")
	case e.perf != nil:
		return check(name, Unavailable, "they need perf events; no diagnosis depends on them")
	case errors.Is(e.counters, observe.ErrNoCounters):
		return check(name, Unavailable, "%v; no diagnosis depends on them", e.counters).
			cure("use bare metal, or a virtual machine with a virtual PMU")
	}
	return check(name, Unavailable, "%v; no diagnosis depends on them", e.counters)
}
