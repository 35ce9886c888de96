package gomax

import (
	"io"
	"runtime"

	"github.com/hotline-go/hotline/internal/tune/control"
)

// Stats is a controller's state after its latest step.
type Stats struct {
	Procs    int // GOMAXPROCS now
	Target   int // the setting that it holds; Procs differs in a trial or a dry run
	Advice   int // the setting that the signals suggest
	Min, Max int // the bounds, after the quota and the cpuset

	Changes uint64 // of Target
	Trials  uint64 // begun
	Reason  string // for the last change

	DryRun bool // by the option, or because of the GOMAXPROCS variable
	Daemon bool // the daemon is deciding
}

// state is what the controller's goroutine publishes.
type state struct {
	signals  control.Signals
	decision control.Decision
	events   map[control.Event]uint64
	changes  uint64
	reason   string
	daemon   bool
}

// record publishes a step. was is the setting held before it.
func (c *Controller) record(s control.Signals, d control.Decision, was int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	st := &c.state
	st.signals, st.decision, st.daemon = s, d, c.decider.daemon != nil
	if d.Event != "" {
		st.events[d.Event]++
	}
	if d.Held != was {
		st.changes, st.reason = st.changes+1, d.Reason
	}
}

// Stats returns the controller's state. It suits [expvar.Func].
func (c *Controller) Stats() Stats {
	procs := runtime.GOMAXPROCS(0)
	c.mu.Lock()
	defer c.mu.Unlock()
	st := &c.state
	return Stats{
		Procs: procs, Target: st.decision.Held, Advice: st.decision.Advice, Min: st.signals.Min, Max: st.signals.Max,
		Changes: st.changes, Trials: st.events[control.Try], Reason: st.reason, DryRun: c.dryRun, Daemon: st.daemon,
	}
}

// WriteMetrics writes the state and the latest signals in Prometheus's text
// format. Their names start with gomax_.
func (c *Controller) WriteMetrics(w io.Writer) error {
	var page control.Metrics
	c.mu.Lock()
	page.AddController("gomax_", c.state.signals, c.state.decision, c.state.events)
	page.Add("gomax_dry_run", "1 if the controller changes nothing.", control.Bool(c.dryRun))
	page.Add("gomax_daemon", "1 while the daemon decides.", control.Bool(c.state.daemon))
	c.mu.Unlock()
	return page.Write(w)
}
