package engine

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// Attach measures a running process for a time, or until it exits or ctx ends.
func Attach(ctx context.Context, pid int, duration time.Duration, o Options) (*evidence.Recording, error) {
	path, name, err := proc.Executable(pid)
	if err != nil {
		return nil, err
	}
	defer o.Progress.Clear()
	o.Progress.Set("reading %s", name)
	program, err := sample.Open(path)
	if err != nil {
		return nil, fmt.Errorf("process %d (%s): %w", pid, name, err)
	}
	defer program.Close()
	if err := program.UseDebugInfo(o.DebugInfo); err != nil {
		return nil, err
	}

	run := &evidence.Run{Mode: evidence.ModeAttach, Program: name}
	observers := o.newObservers(run.Mode, &o.Sample)
	o.Sample.Pace = sample.Gentle
	session, err := program.Attach(pid, o.Sample)
	if err != nil {
		return nil, err
	}
	o.Progress.Set("sampling %s for %v; Ctrl-C reports now", name, duration)
	ctx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	exited := watch(ctx, session, pid, observers, run)
	session.Fill(run, 0)
	run.Instance = instance(pid)
	if exited {
		run.AddBlindSpot(fmt.Sprintf("the process exited after %v of the %v", run.Profile.Wall.Round(100*time.Millisecond), duration))
	}
	return newRecording(run), nil
}

func instance(pid int) *evidence.Instance {
	host, _ := os.Hostname() // a report does without
	return &evidence.Instance{Host: host, PID: pid, End: time.Now().UTC().Truncate(time.Second)}
}
