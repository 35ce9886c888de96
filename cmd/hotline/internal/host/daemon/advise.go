package daemon

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/wait"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
	"github.com/hotline-go/hotline/internal/procfs"
	"github.com/hotline-go/hotline/internal/tune/control"
	"github.com/hotline-go/hotline/internal/tune/signals"
	"github.com/hotline-go/hotline/topology"
)

// Advice is what the controller would do for a process that is not one of its clients.
type Advice struct {
	PID      int     `json:"pid"`
	Name     string  `json:"name"`
	Procs    int     `json:"gomaxprocs,omitempty"` // 0 if it cannot be read
	CPUs     int     `json:"cpus"`
	Quota    float64 `json:"quota_cpus"` // 0 for none
	Limit    int     `json:"limit"`      // what the CPUs and the quota allow
	Advised  int     `json:"advice"`     // by the signals; at most Limit
	Measured string  `json:"measured"`
}

// Advise watches a Go process for a while, and changes nothing. If ctx ends
// first, it advises on what it has seen.
func Advise(ctx context.Context, pid int, length time.Duration, useBPF bool, log *slog.Logger) (Advice, error) {
	exe, name, err := proc.Executable(pid)
	if err != nil {
		return Advice{}, err
	}
	if _, err := buildinfo.ReadFile(exe); errors.Is(err, fs.ErrPermission) {
		return Advice{}, fmt.Errorf("no permission to read the executable of process %d (%s): run hotline with sudo", pid, terminal.Printable(name))
	} else if err != nil {
		return Advice{}, fmt.Errorf("process %d (%s) is not a Go program", pid, terminal.Printable(name))
	}
	host, err := procfs.Host()
	if err != nil {
		return Advice{}, err
	}
	g := gauge{proc: host, pid: pid}
	defer g.close()
	if useBPF {
		if g.tracer, err = trace(pid); err != nil {
			log.Warn("signal dropped", "signal", "eBPF run-queue latency", "instead", "the mean wait from /proc", "error", err)
		}
	}

	a := Advice{PID: pid, Name: name, Procs: readProcs(pid)}
	reader := signals.Of(topology.Dir("/"), pid, log)
	law := control.New(control.Config{Mode: control.ModeSignals, Weights: control.DefaultWeights})
	var demand float64
	for began := time.Now(); ; {
		r, err := g.read()
		if err != nil {
			return Advice{}, fmt.Errorf("the process ended while it was being watched: %w", err)
		}
		demand = max(r.demand, 0.9*demand)
		s := reader.Read()
		s.Elapsed, s.Procs, s.RunQueue = control.Interval, cmp.Or(a.Procs, s.Max), r.runQueue
		a.CPUs, a.Quota, a.Limit, a.Advised = s.CPUs, s.Quota, s.Max, law.Step(s).Advice
		if time.Since(began) >= length || !wait.Sleep(ctx, control.Interval) {
			if demand <= float64(a.Advised) { // the neighbours leave it all that it wants
				a.Advised = a.Limit
			}
			average := law.Average()
			a.Measured = average.Describe()
			return a, nil
		}
	}
}

// WriteText writes the advice for a person.
func (a Advice) WriteText(w io.Writer) error {
	procs, limits := "GOMAXPROCS unknown (its memory may not be read)", fmt.Sprintf("%d CPUs", a.CPUs)
	if a.Procs > 0 {
		procs = fmt.Sprintf("GOMAXPROCS %d", a.Procs)
	}
	if a.Quota > 0 {
		limits += fmt.Sprintf(", a quota of %.3g", a.Quota)
	}
	var advice string
	switch {
	case a.Procs > a.Limit && a.Advised == a.Limit:
		advice = fmt.Sprintf("It has more Ps than its limits can keep running. Restart it with GOMAXPROCS=%d.", a.Limit)
	case a.Advised < a.Limit && (a.Procs == 0 || a.Advised < a.Procs):
		advice = fmt.Sprintf("Other processes take CPUs that it wants. GOMAXPROCS=%d is worth trying, but may cost throughput.", a.Advised)
	case a.Procs == 0:
		advice = fmt.Sprintf("There is room for GOMAXPROCS=%d.", a.Advised)
	case a.Procs < a.Advised:
		advice = fmt.Sprintf("There is room for GOMAXPROCS=%d, if the lower setting is not deliberate.", a.Advised)
	default:
		advice = "Nothing that was measured suggests a change."
	}
	_, err := fmt.Fprintf(w, "%s (%d): %s, %s\n  Measured: %s.\n  %s\n  Not seen: contention inside it. For that: hotline attach %[2]d\n",
		terminal.Printable(a.Name), a.PID, procs, limits, cmp.Or(a.Measured, "nothing"), advice)
	return err
}
