package ramp

import (
	"context"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// holdWithin bounds the opening of idle connections.
const holdWithin = 2 * time.Minute

// weighIdle measures a step with idle connections, between two without them:
// the difference between those two shows the noise.
func (s *sweep) weighIdle(ctx context.Context, amount float64) (err error) {
	idle := new(Idle)
	if idle.Steps[0], err = s.step(ctx, amount); err != nil || s.report.failed(idle.Steps[0]) {
		return err
	}
	idle.Before = s.resident()

	s.Progress.Set("opening %d idle connections", s.Idle)
	within := holdWithin
	if s.Budget > 0 {
		within = min(within, s.Budget-time.Since(s.began)).Round(time.Millisecond)
	}
	held, holdErr := s.Target.Hold(ctx, s.Idle, within)
	idle.Opened, idle.After = held.Len(), s.resident()
	if holdErr != nil {
		// The resource that ran out would make the step's own connections fail too.
		held.Close()
		s.notef("Idle connections were not measured: after %d of the %d, %v.", idle.Opened, s.Idle, holdErr)
		return context.Cause(ctx)
	}
	idle.Steps[1], err = s.step(ctx, amount)
	idle.Loaded = s.resident()
	if idle.Kept = held.Close(); err != nil {
		return err
	}
	if idle.Steps[2], err = s.step(ctx, amount); err == nil {
		s.series.Idle = idle
	}
	return err
}

// resident returns the server's resident bytes, or zero if they are unknown.
func (s *sweep) resident() int64 {
	bytes, _ := proc.Resident(s.pid)
	return bytes
}
