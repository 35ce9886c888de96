package ramp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strconv"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/wait"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
	"github.com/hotline-go/hotline/internal/procfs"
)

// startWithin is how long a server that hotline starts has to give a good response.
const startWithin = 30 * time.Second

// withServer calls f once the server answers. If it starts the server, it also
// ends it, and ends f's context should the server exit first.
func (s *sweep) withServer(ctx context.Context, f func(context.Context) error) error {
	if s.Command == nil {
		if err := s.findRunning(ctx); err != nil {
			return err
		}
		return f(ctx)
	}
	if c, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", s.Target.Address()); err == nil {
		c.Close()
		return fmt.Errorf("something already answers at %s, and would get the load meant for %s: stop it, or measure it with -pid in place of the command",
			s.Target.Origin(), s.Command.Name())
	}
	child, err := s.Command.Start(s.series.GOMAXPROCS)
	if err != nil {
		return err
	}
	defer child.Stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		<-child.Exited()
		cancel(child.Err())
	}()
	if err = s.await(ctx); err == nil {
		if s.pid = s.listener(child.PID()); s.pid == 0 {
			s.pid = child.PID()
		}
		err = f(ctx)
	}
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, errBudget) {
		return err
	}
	if output := child.Output(); output != "" {
		err = fmt.Errorf("%w\nThe end of its output:\n%s", err, terminal.Printable(s.Target.Redact(output)))
	}
	return err
}

// await waits for a server that is starting.
func (s *sweep) await(ctx context.Context) (err error) {
	s.Progress.Set("waiting for %s to answer", s.Command.Name())
	for deadline := time.Now().Add(startWithin); ; wait.Sleep(ctx, 20*time.Millisecond) {
		s.seen, err = s.Target.Probe(ctx)
		refusal, ok := errors.AsType[*load.ProbeError](err)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !ok || !refusal.Starting:
			return err
		case time.Now().After(deadline):
			return fmt.Errorf("%v after %s was started, %w", startWithin, s.Command.Name(), err)
		}
	}
}

// findRunning checks a server that hotline did not start.
func (s *sweep) findRunning(ctx context.Context) (err error) {
	if s.PID != 0 {
		host, err := procfs.Host()
		if err == nil {
			_, err = host.Threads(s.PID)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("there is no process %d: 'pidof NAME' finds the server's", s.PID)
		} else if err != nil {
			return fmt.Errorf("-pid: %w", err)
		}
	}
	if s.seen, err = s.Target.Probe(ctx); err != nil || s.PID == 0 {
		return err
	}
	switch s.pid = s.listener(s.PID); s.pid {
	case s.PID:
	case 0:
		s.pid = s.PID
		s.notef("Process %d was not seen to listen on the URL's port. That is to be expected behind a proxy or a mapped port; otherwise check -pid.", s.PID)
	default:
		s.notef("Process %d, a descendant of process %d, listens on the URL's port, so that is the one measured.", s.pid, s.PID)
	}
	return nil
}

func (s *sweep) listener(pid int) int {
	_, text, _ := net.SplitHostPort(s.Target.Address()) // the target has checked it
	port, _ := strconv.Atoi(text)
	return proc.Listener(pid, port)
}
