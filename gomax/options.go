package gomax

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"

	"github.com/hotline-go/hotline/internal/tune/control"
	"github.com/hotline-go/hotline/internal/tune/protocol"
)

// An Option configures [Start].
type Option func(*options)

type options struct {
	law      control.Config
	work     func() uint64
	min, max int
	dryRun   bool
	socket   string // "" for no daemon
	log      *slog.Logger
	read     func() control.Signals
	err      error
}

func newOptions(opts []Option) (options, error) {
	o := options{
		law: control.Config{Mode: control.ModeLimits, Weights: control.DefaultWeights},
		min: 1, max: math.MaxInt,
	}
	for _, opt := range opts {
		opt(&o)
	}
	o.log = cmp.Or(o.log, slog.Default())
	switch {
	case o.err != nil:
		return o, o.err
	case o.min < 1 || o.min > maxMin:
		return o, fmt.Errorf("Min(%d) is not from 1 to %d", o.min, maxMin)
	case o.max < o.min:
		return o, fmt.Errorf("Max(%d) is below the lower bound, %d", o.max, o.min)
	case o.socket != "" && protocol.Supported != nil:
		return o, protocol.Supported
	}
	return o, o.law.Check()
}

// maxMin keeps a mistaken Min from making the runtime allocate Ps without end.
const maxMin = 8192

// Work gives the controller a count of the work finished so far, such as
// requests served, and with it the means to find the fastest setting.
//
// count is called from another goroutine, about ten times a second, and must not
// block. It should grow by at least 10 a second, in units of similar cost, and
// cover all the work that matters: the controller favours what is counted. If it
// is reset, one step goes unmeasured.
func Work[N ~int | ~int64 | ~uint | ~uint64](count func() N) Option {
	return func(o *options) {
		if count == nil {
			o.err = errors.New("the function given to Work is nil")
		}
		o.work = func() uint64 { return uint64(count()) }
	}
}

// Min sets the lower bound, which holds even if the quota, the cpuset or the
// daemon would allow less. The default is 1.
func Min(procs int) Option { return func(o *options) { o.min = procs } }

// Max sets an upper bound. The number of usable CPUs and the quota, rounded up, are always
// upper bounds too.
func Max(procs int) Option { return func(o *options) { o.max = procs } }

// FollowSignals obeys the PID controller's advice when there is no [Work] to
// check it against. That leaves room for busy neighbours, and may cost
// throughput.
func FollowSignals() Option { return func(o *options) { o.law.Mode = control.ModeSignals } }

// Weights sets the shares of CPU use and throttling, scheduling delay and system
// load in the PID controller's error. Only their ratios matter. The defaults are
// 0.40, 0.35 and 0.25.
func Weights(cpu, delay, load float64) Option {
	return func(o *options) { o.law.Weights = control.Weights{CPU: cpu, Delay: delay, Load: load} }
}

// DryRun logs decisions and changes nothing. No trial can run then, so with
// [Work] it logs the advice that would have been tried.
func DryRun() Option { return func(o *options) { o.dryRun = true } }

// Logger sends the decisions and their reasons to log, in place of
// [slog.Default]. Trials that change nothing are at the debug level.
func Logger(log *slog.Logger) Option { return func(o *options) { o.log = log } }

// Daemon lets "hotline tune" decide, so that the host's CPUs are divided among the processes
// that ask it. An empty socket means /run/hotline/tune.sock. While the daemon is absent or
// misbehaves, the process decides for itself, and keeps trying to reach it. The bounds hold
// whatever the daemon says.
//
// Outside Linux, Start's error matches [errors.ErrUnsupported].
func Daemon(socket string) Option {
	return func(o *options) { o.socket = cmp.Or(socket, protocol.DefaultSocket) }
}
