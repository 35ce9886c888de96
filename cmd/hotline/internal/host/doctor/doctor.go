// Package doctor says which of hotline's engines work on this machine, and which of the
// machine's settings would hold a Go program back. It changes nothing: each problem comes with
// the command that fixes it.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"github.com/hotline-go/hotline/topology"
)

// A Status is the outcome of a check.
type Status string

// The statuses.
const (
	OK          Status = "ok"
	Warning     Status = "warning"     // a setting that may hold a program back
	Unavailable Status = "unavailable" // something of hotline's that does not work here
	Unknown     Status = "unknown"     // it could not be checked
)

// A Check is one thing that was looked at.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Cures are alternatives, the best first.
	Cures []string `json:"cures,omitempty"`
}

// A Report is the result of an examination. Users rely on its JSON form.
type Report struct {
	Schema   int     `json:"schema"`
	PID      int     `json:"pid,omitempty"`
	Program  string  `json:"program,omitempty"`
	Engines  []Check `json:"engines"`
	Settings []Check `json:"settings"`
}

// An exam holds all that the checks look at, so that they are pure.
type exam struct {
	root fs.FS // stands for /, where the topology and the cgroups are read
	pid  int   // zero for a program started from here
	system
	probes
	program program

	limits    topology.Limits
	limitsErr error
}

// Examine checks the machine for the process pid or, if pid is zero, for a
// program that would be built in dir and started by the caller.
func Examine(ctx context.Context, pid int, dir string) (*Report, error) {
	if runtime.GOOS != "linux" {
		if pid != 0 {
			return nil, fmt.Errorf("examining a process needs Linux: %w", errors.ErrUnsupported)
		}
		e := exam{program: moduleProgram(dir), probes: probes{toolchain: probeToolchain(ctx)}}
		sample := Check{"sample", Unavailable, "the sampling engine needs Linux", []string{"use -engine model"}}
		return &Report{Schema: 1, Engines: []Check{sample, e.modelEngine()}, Settings: []Check{e.containerAwareness()}}, nil
	}
	e := &exam{root: os.DirFS("/"), pid: pid, system: readSystem(pid)}
	if pid == 0 {
		e.program = moduleProgram(dir)
	} else if e.process.PID == 0 {
		return nil, fmt.Errorf("there is no process %d (one in a container has another PID outside it)", pid)
	} else {
		e.program = runningProgram(pid)
	}
	e.probes = probeMachine(pid)
	e.toolchain = probeToolchain(ctx)
	return e.report(), ctx.Err()
}

func (e *exam) report() *Report {
	e.limits, e.limitsErr = topology.ReadLimits(e.root, e.pid)
	r := &Report{
		Schema: 1, PID: e.pid,
		Engines: []Check{e.perfEngine(), e.watchpoints(), e.ptraceEngine(), e.modelEngine(), e.runQueueTracing(), e.hardwareCounters()},
		Settings: []Check{
			e.usableCPUs(), e.gomaxprocs(), e.containerAwareness(), e.throttling(), e.numaBalancing(),
			e.openFiles(), e.acceptQueue(), e.ports(), e.timeWait(),
		},
	}
	if e.pid != 0 {
		r.Program = e.process.Name
	}
	return r
}

func check(name string, status Status, format string, args ...any) Check {
	return Check{Name: name, Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (c Check) cure(format string, args ...any) Check {
	c.Cures = append(c.Cures, fmt.Sprintf(format, args...))
	return c
}

// warn makes a check a warning, and says why.
func (c Check) warn(why string) Check {
	c.Status, c.Detail = Warning, c.Detail+": "+why
	return c
}
