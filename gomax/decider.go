package gomax

import (
	"context"
	"log/slog"
	"time"

	"github.com/hotline-go/hotline/internal/tune/control"
	"github.com/hotline-go/hotline/internal/tune/protocol"
)

// The pause between attempts to reach the daemon doubles, and starts afresh
// after a connection that lasted longer than the longest.
const firstRetry, lastRetry = 500 * time.Millisecond, 8 * time.Second

// A decider asks the daemon while it is connected to a working one, and otherwise uses the
// process's own control law.
type decider struct {
	config control.Config
	law    *control.Law
	log    *slog.Logger

	socket  string
	daemon  *protocol.Client // nil while there is none
	joined  time.Time
	dialing chan dialed // nil unless an attempt is under way
	retryAt time.Time
	retry   time.Duration
	failure string // the last one logged
}

type dialed struct {
	client *protocol.Client
	err    error
}

func newDecider(config control.Config, socket string, log *slog.Logger) *decider {
	return &decider{config: config, law: control.New(config), log: log, socket: socket, retry: firstRetry}
}

func (d *decider) decide(ctx context.Context, s control.Signals) control.Decision {
	if d.socket != "" && d.daemon == nil {
		d.join(ctx)
	}
	if d.daemon != nil {
		decision, err := d.daemon.Step(d.config, s)
		if err == nil {
			return decision
		}
		d.daemon.Close()
		d.daemon, d.law = nil, control.New(d.config) // the old one's measurements are stale
		if time.Since(d.joined) > lastRetry {
			d.retry = firstRetry
		}
		d.fail(ctx, "lost the daemon; deciding alone", err)
	}
	return d.law.Step(s)
}

// join takes the next step towards a connection. It dials in the background, so
// that a daemon which hangs does not hold up the process's own controller.
func (d *decider) join(ctx context.Context) {
	if d.dialing == nil && !time.Now().Before(d.retryAt) {
		result := make(chan dialed, 1)
		d.dialing = result
		go func() {
			client, err := protocol.Dial(ctx, d.socket)
			result <- dialed{client, err}
		}()
	}
	select {
	case r := <-d.dialing:
		d.dialing = nil
		if r.err != nil {
			d.fail(ctx, "no daemon; deciding alone", r.err)
			return
		}
		d.daemon, d.joined, d.failure = r.client, time.Now(), ""
		d.log.Info("joined the daemon", "socket", d.socket)
	default:
	}
}

func (d *decider) fail(ctx context.Context, message string, err error) {
	d.retryAt, d.retry = time.Now().Add(d.retry), min(2*d.retry, lastRetry)
	if ctx.Err() == nil && err.Error() != d.failure {
		d.failure = err.Error()
		d.log.Warn(message, "socket", d.socket, "error", err)
	}
}

// close must follow the end of the context, which cuts an attempt short.
func (d *decider) close() {
	if d.dialing != nil {
		d.daemon = (<-d.dialing).client
	}
	if d.daemon != nil {
		d.daemon.Close()
	}
}
