package placement

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hotline-go/hotline/numa"
)

// grace is how long instances have to end after one of them has failed.
const grace = 10 * time.Second

// Do calls f on a thread with in's CPUs and memory policy, which a process that
// f starts inherits.
func (in Instance) Do(f func() error) error {
	var placing, running error
	pinning := numa.RunOnCPUs(in.CPUs, func() {
		placing = numa.RunWithPolicy(in.memoryPolicy(), func() { running = f() })
	})
	return errors.Join(pinning, placing, running)
}

// KeepLowerProcs lowers each instance's GOMAXPROCS to the value of that environment variable,
// if it is lower. The user asked for that value, and it still fits the placement.
func KeepLowerProcs(instances []Instance) {
	if n, err := strconv.Atoi(os.Getenv("GOMAXPROCS")); err == nil && n > 0 {
		for i := range instances {
			instances[i].Procs = min(instances[i].Procs, n)
		}
	}
}

// Env returns the variables that in's process gets, as NAME=value.
func (in Instance) Env() []string {
	return []string{"GOMAXPROCS=" + strconv.Itoa(in.Procs), "HOTLINE_NODE=" + in.Nodes.String()}
}

// Expand replaces "{node}" in args with in's node, so that instances can have
// their own ports and files.
func (in Instance) Expand(args []string) []string {
	args = slices.Clone(args)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "{node}", in.Nodes.String())
	}
	return args
}

func (in Instance) command(args []string) (*exec.Cmd, error) {
	args = in.Expand(args)
	if _, err := exec.LookPath(args[0]); err != nil {
		if info, _ := os.Stat(args[0]); info != nil && (info.IsDir() || strings.HasSuffix(args[0], ".go")) {
			return nil, fmt.Errorf("%s is not a program; build it first, or put \"go run\" before it", args[0])
		}
		return nil, err
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), in.Env()...)
	return cmd, nil
}

// Exec replaces this process with the command args, placed as in says. The
// program so keeps the PID, the signals and the exit status that its supervisor
// expects. Exec returns only if it fails.
func (in Instance) Exec(args []string) error {
	cmd, err := in.command(args)
	if err != nil {
		return err
	}
	return in.Do(func() error {
		return fmt.Errorf("cannot run %s: %w", cmd.Path, syscall.Exec(cmd.Path, cmd.Args, cmd.Environ()))
	})
}

// Supervise runs the command args once for each instance, passes signals on to
// them, and waits for them all. If one fails it ends the others: half a service
// is harder to notice than none.
func Supervise(ctx context.Context, instances []Instance, args []string, stdout, stderr io.Writer) error {
	signals := make(chan os.Signal, len(forwarded))
	for _, sig := range forwarded {
		if !signal.Ignored(sig) { // as SIGHUP is under nohup, which the instances should inherit
			signal.Notify(signals, sig)
		}
	}
	defer signal.Stop(signals)

	g := group{running: map[*exec.Cmd]bool{}, exits: make(chan exit)}
	for _, in := range instances {
		if g.failure = ctx.Err(); g.failure == nil {
			g.failure = g.start(in, args, stdout, stderr)
		}
		if g.failure != nil {
			g.stop()
			break
		}
	}
	return g.wait(signals)
}

// A group is the processes of one Supervise.
type group struct {
	running  map[*exec.Cmd]bool
	exits    chan exit
	failure  error            // the first
	ending   bool             // the user has told them all to end
	deadline <-chan time.Time // for those told to stop
}

type exit struct {
	cmd *exec.Cmd
	err error
}

func (g *group) start(in Instance, args []string, stdout, stderr io.Writer) error {
	cmd, err := in.command(args)
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = stdout, stderr, ownGroup()
	err = in.Do(cmd.Start)
	if cmd.Process != nil {
		g.running[cmd] = true
		go func() {
			err := cmd.Wait()
			if err != nil {
				err = fmt.Errorf("the instance on node %v: %w", in.Nodes, err)
			}
			g.exits <- exit{cmd, err}
		}()
	}
	return err
}

func (g *group) wait(signals <-chan os.Signal) error {
	for len(g.running) > 0 {
		select {
		case sig := <-signals:
			g.ending = g.ending || sig == os.Interrupt || sig == syscall.SIGTERM
			g.signal(sig)
		case <-g.deadline:
			g.signal(os.Kill)
		case e := <-g.exits:
			delete(g.running, e.cmd)
			diedAsTold := g.ending && e.cmd.ProcessState.ExitCode() < 0
			if e.err == nil || diedAsTold || g.failure != nil {
				continue
			}
			if g.failure = e.err; !g.ending {
				g.stop()
			}
		}
	}
	return g.failure
}

func (g *group) stop() {
	g.signal(syscall.SIGTERM)
	g.deadline = time.After(grace)
}

func (g *group) signal(sig os.Signal) {
	for cmd := range g.running {
		signalGroup(cmd.Process, sig)
	}
}
