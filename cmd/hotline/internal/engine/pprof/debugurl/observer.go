package debugurl

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/wait"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/pprof/profiles"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

const (
	defaultTimeout = 5 * time.Second
	retryInterval  = 100 * time.Millisecond
	// A program under "hotline run" takes its profiles with it when it exits, so
	// they are fetched as it goes: ever more rarely, and up to four times more
	// rarely still if serving them takes more than 1/pollCost of the time.
	firstPoll = 250 * time.Millisecond
	lastPoll  = 10 * time.Second
	pollCost  = 50
)

// cumulative lists the profiles that are fetched. Each counts from the start of
// the process, so a measurement is the difference of two snapshots.
var cumulative = []string{"mutex", "block", "allocs"}

// An Observer reads a service's profiles while hotline samples it.
type Observer struct {
	service *service
	timeout time.Duration
	trace   tracer

	cancel context.CancelFunc
	done   chan struct{}

	// These belong to the watching goroutine until done is closed.
	first, last map[string]*profiles.Profile
	failures    map[string]error // by profile
	mutexOff    bool
	err         error // why there is nothing at all
}

// New returns an Observer of the net/http/pprof handler at rawURL. If trace is
// positive, it also takes an execution trace of that length.
func New(rawURL string, trace time.Duration) (*Observer, error) {
	if trace < 0 || trace > MaxTrace {
		return nil, fmt.Errorf("-debug-trace must be between 0 and %v: tracing slows the service", MaxTrace)
	}
	s, err := parseService(rawURL)
	if err != nil {
		return nil, err
	}
	return &Observer{
		service: s, timeout: defaultTimeout, trace: tracer{length: trace, limit: maxTraceSize},
		first: map[string]*profiles.Profile{}, last: map[string]*profiles.Profile{}, failures: map[string]error{},
	}, nil
}

// Start begins to watch the service, which must be the process pid. It need not
// be listening yet.
func (o *Observer) Start(pid int) {
	ctx, cancel := context.WithCancel(context.Background())
	o.cancel, o.done = cancel, make(chan struct{})
	go func() {
		defer close(o.done)
		if o.err = o.connect(ctx, pid); o.err != nil {
			return
		}
		o.trace.start(ctx, o.service, o.timeout)
		for pause := firstPoll; ctx.Err() == nil; pause = min(2*pause, lastPoll) {
			start := time.Now()
			o.snapshot(ctx)
			wait.Sleep(ctx, min(max(pause, pollCost*time.Since(start)), 4*pause))
		}
	}()
}

// connect waits for the service to listen, and checks that it is the target.
func (o *Observer) connect(ctx context.Context, pid int) error {
	err := fmt.Errorf("%s had not answered when the measurement ended: measure for longer", o.service)
	for ; ctx.Err() == nil; wait.Sleep(ctx, retryInterval) {
		switch probe := o.service.get(ctx, o.timeout, "mutex", "debug=1", o.readMutexRate); {
		case probe == nil:
			return o.checkIdentity(ctx, pid)
		case errors.Is(probe, errDown):
			err = probe
		case ctx.Err() == nil:
			return probe
		}
	}
	return err
}

// readMutexRate reads the head of a mutex profile's text form, the only place
// where the runtime says whether the profile is on.
func (o *Observer) readMutexRate(r io.Reader) error {
	for lines := bufio.NewScanner(io.LimitReader(r, 256)); lines.Scan(); {
		if rate, ok := strings.CutPrefix(lines.Text(), "sampling period="); ok {
			o.mutexOff = rate == "0"
			return nil
		}
	}
	return errors.New("it is not a Go mutex profile; give the address that serves /debug/pprof/")
}

// checkIdentity refuses another program's profiles, where it can tell.
func (o *Observer) checkIdentity(ctx context.Context, pid int) error {
	var theirs []byte
	err := o.service.get(ctx, o.timeout, "cmdline", "", func(r io.Reader) (err error) {
		theirs, err = io.ReadAll(io.LimitReader(r, 4096))
		return err
	})
	ours, _ := proc.CommandLine(pid)
	if err == nil && len(ours) > 0 && len(theirs) > 0 && path.Base(ours[0]) != programName(theirs) {
		return fmt.Errorf("%s is served by a different program from process %d: give that process's own address", o.service, pid)
	}
	return nil
}

func programName(cmdline []byte) string {
	name, _, _ := strings.Cut(string(cmdline), "\x00")
	return path.Base(name)
}

func (o *Observer) snapshot(ctx context.Context) {
	for _, name := range cumulative {
		var p *profiles.Profile
		err := o.service.get(ctx, o.timeout, name, "", func(r io.Reader) (err error) {
			p, err = profiles.Parse(r)
			return err
		})
		switch {
		case ctx.Err() != nil && err != nil:
			return
		case err != nil:
			o.failures[name] = err
		case o.first[name] == nil:
			o.first[name] = p
		default:
			o.last[name] = p
		}
	}
}

// Stop adds what the service's profiles gained since Start to run, and a blind
// spot for each that could not be had.
func (o *Observer) Stop(run *evidence.Run) {
	o.cancel()
	<-o.done
	defer o.service.client.CloseIdleConnections()
	if o.err != nil {
		run.AddBlindSpot("the service's profiles were not read: " + o.err.Error())
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), o.timeout)
	defer cancel()
	o.snapshot(ctx)
	for _, name := range cumulative {
		if why := o.add(run, name); why != "" {
			run.AddBlindSpot(why)
		}
	}
	if err := o.trace.finish(run); err != nil {
		run.AddBlindSpot("the service's execution trace was not read: " + err.Error())
	}
}

// add adds one profile to run, or says why it cannot.
func (o *Observer) add(run *evidence.Run, name string) string {
	last := o.last[name]
	switch {
	case name == "mutex" && o.mutexOff && (last == nil || last.Empty()):
		return "the service's mutex profile is off: call runtime.SetMutexProfileFraction(100) at its start"
	case last == nil && o.first[name] != nil && errors.Is(o.failures[name], errDown):
		return "the service ended before its profiles could be read twice: keep it running for a second or more"
	case last == nil && o.failures[name] != nil:
		return fmt.Sprintf("the service's %s profile was not read: %v", name, o.failures[name])
	case last == nil:
		return fmt.Sprintf("the service's %s profile did not arrive in time: measure for longer", name)
	case name == "block" && last.Empty():
		return "the service's block profile is empty, so it is probably off: call runtime.SetBlockProfileRate(10000) at its start"
	}
	last.AddTo(run, o.first[name])
	return ""
}
