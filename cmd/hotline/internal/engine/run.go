package engine

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// Run measures one run of a program: a main package, Go files or an executable,
// followed by its arguments. Signals that hotline gets go on to the program,
// which decides when to exit.
func Run(ctx context.Context, args []string, o Options) (*evidence.Recording, error) {
	dir, err := os.MkdirTemp("", "hotline")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	defer o.Progress.Clear()
	o.Progress.Set("preparing %s", args[0])
	path, args, err := o.Flags.Builder().Program(ctx, args, dir)
	if err != nil {
		return nil, err
	}
	run := &evidence.Run{Mode: evidence.ModeRun, Program: filepath.Base(path)}
	program, err := sample.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", run.Program, err)
	}
	defer program.Close()
	if err := program.UseDebugInfo(o.DebugInfo); err != nil {
		return nil, err
	}
	observers := o.newObservers(run.Mode, &o.Sample)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	o.Progress.Clear()

	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = o.Flags.Dir, o.Stdin, o.Stdout, o.Stderr
	cmd.Env = append(cmd.Environ(), o.Env...)
	relay := target.NewRelay()
	defer relay.Stop()
	session, err := program.Launch(cmd, o.Sample)
	if err != nil {
		return nil, err
	}
	relay.To(cmd.Process)
	watch(context.WithoutCancel(ctx), session, cmd.Process.Pid, observers, run)
	err = cmd.Wait()
	session.Fill(run, 0)
	// Ctrl-C is the ordinary way to end a server.
	if err != nil && !relay.Ended(cmd.ProcessState) {
		run.Failure = fmt.Sprintf("%s failed (%v)", run.Program, err)
	}
	return newRecording(run), nil
}
