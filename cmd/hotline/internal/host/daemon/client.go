package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/wait"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/runqueue/bpf"
	"github.com/hotline-go/hotline/internal/procfs"
	"github.com/hotline-go/hotline/internal/tune/control"
	"github.com/hotline-go/hotline/internal/tune/protocol"
	"github.com/hotline-go/hotline/topology"
)

const (
	// defaultPatience is how long a client may take over one step. It has to allow
	// for one that is throttled, or is waiting for a collection to end.
	defaultPatience = 5 * time.Second
	// leastStep keeps a client that reports without pause from using up a CPU.
	leastStep = control.Interval / 4
	// headroom keeps the noise in a busy process's demand from moving the shares.
	headroom = 1.15
	// traceAfter spares the cost of loading eBPF for a connection that does not last.
	traceAfter = 2 * time.Second
	forever    = time.Duration(math.MaxInt64)
)

// A client is one process.
type client struct {
	pid, uid int
	name     string
	hangUp   func()

	// The daemon's lock guards the rest.
	claim    claim // from the kernel alone; its CPUs are empty until then
	share    int   // 0 until the first division
	runQueue time.Duration
	traced   bool
	signals  control.Signals
	decision control.Decision
	events   map[control.Event]uint64
}

func newClient(p procfs.Process, uid int, hangUp func()) *client {
	return &client{
		pid: p.PID, uid: uid, name: p.Name, hangUp: hangUp,
		runQueue: control.Missing, signals: control.NoSignals(), events: map[control.Event]uint64{},
	}
}

// converse answers a client's reports until something goes wrong. A client's reports affect
// only its own control law.
func (d *Daemon) converse(ctx context.Context, c *client, conn net.Conn, codec *protocol.Codec) error {
	log := d.Log.With("pid", c.pid, "name", c.name)
	var law *control.Law
	var config control.Config
	for {
		if err := conn.SetDeadline(time.Now().Add(d.patience)); err != nil {
			return err
		}
		report := protocol.Report{Signals: control.NoSignals()}
		if err := codec.Receive(&report); err != nil {
			return err
		}
		if err := report.Check(); err != nil {
			return err
		}
		if law == nil {
			config, law = report.Config, control.New(report.Config)
			log.Info("client joined", "mode", string(config.Mode))
			defer log.Info("client left")
		} else if report.Config != config {
			return fmt.Errorf("%w: the configuration has changed", protocol.ErrNonsense)
		}

		decision, was := d.step(c, law, report.Signals)
		if err := codec.Send(protocol.Reply{Step: report.Step, Decision: decision}); err != nil {
			return err
		}
		decision.Log(ctx, log, was)
		if !wait.Sleep(ctx, leastStep) {
			return ctx.Err()
		}
	}
}

// step adds what the daemon knows to a client's signals, and decides.
func (d *Daemon) step(c *client, law *control.Law, s control.Signals) (decision control.Decision, was int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	shared := c.share > 0 && c.share < s.Max
	if shared {
		s.Max = max(c.share, s.Min)
	}
	s.RunQueue = c.runQueue
	if was = c.decision.Held; was == 0 {
		was = s.Procs
	}
	decision = law.Step(s)
	if shared && decision.Event == control.Limit {
		decision.Reason = fmt.Sprintf("its share of the CPUs is %d, among %d processes", c.share, len(d.clients))
	}
	c.signals, c.decision = s, decision
	if decision.Event != "" {
		c.events[decision.Event]++
	}
	return decision, was
}

// survey measures a client until ctx ends or the process does.
func (d *Daemon) survey(ctx context.Context, c *client) {
	g := gauge{proc: d.proc, pid: c.pid}
	defer func() {
		if g.close(); g.tracer != nil {
			<-d.tracers
		}
	}()
	root, joined, mayTrace := topology.Dir("/"), time.Now(), true
	var demand float64
	for ok := true; ok; ok = wait.Sleep(ctx, surveyPause) {
		r, err := g.read()
		if errors.Is(err, fs.ErrNotExist) { // a child has inherited the connection
			c.hangUp()
			return
		}
		var limits topology.Limits
		if err == nil {
			limits, err = topology.ReadLimits(root, c.pid)
		}
		if err != nil {
			d.warn(time.Minute, "cannot measure a client", "pid", c.pid, "error", err)
			continue
		}
		// Demand rises at once and falls slowly, so a pause does not move the shares.
		demand = max(headroom*r.demand, demand/2)
		limit := float64(limits.CPUs.Len())
		if limits.Quota > 0 {
			limit = min(limit, limits.Quota)
		}
		quotas := quotasOf(root, limits.Cgroups)
		d.mu.Lock()
		c.claim, c.runQueue, c.traced = claim{limits.CPUs, limit, demand, quotas}, r.runQueue, g.tracer != nil
		d.mu.Unlock()

		if mayTrace && g.tracer == nil && time.Since(joined) >= traceAfter {
			if g.tracer, err = d.trace(ctx, c.pid); err != nil {
				mayTrace = false
				d.warn(forever, "signal dropped", "signal", "eBPF run-queue latency", "instead", "the mean wait from /proc", "error", err)
			}
		}
	}
}

// trace returns nil, and no error, if the limit on traced clients has been reached.
func (d *Daemon) trace(ctx context.Context, pid int) (t *bpf.Tracer, err error) {
	select {
	case d.tracers <- struct{}{}:
	default:
		return nil, nil
	}
	d.loading.Lock()
	defer d.loading.Unlock()
	if ctx.Err() == nil {
		t, err = trace(pid)
	}
	if t == nil {
		<-d.tracers
	}
	return t, err
}
