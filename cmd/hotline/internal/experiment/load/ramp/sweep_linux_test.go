package ramp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load/server"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
)

// A rig is a plan that starts the test server.
type rig struct {
	Plan
	t      *testing.T
	starts string // the file in which each server notes its PID and GOMAXPROCS
}

func newRig(t *testing.T, program, path string, args ...string) *rig {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l.Close()
	r := &rig{t: t, starts: filepath.Join(t.TempDir(), "starts"), Plan: Plan{Clients: []float64{2}, Duration: MinDuration, MaxErrors: 0.01}}
	r.Command = &server.Command{Path: program, Args: append(args, "-listen", l.Addr().String(), "-starts", r.starts)}
	r.Target, err = load.New(load.Spec{
		URLs: load.Lines("u", "http://"+l.Addr().String()+path), Headers: load.Lines("h", "Authorization: Bearer s3cret"), Timeout: time.Minute,
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// started returns the GOMAXPROCS of each server so far, and the PIDs of those that still run.
func (r *rig) started() (procs, alive []int) {
	text, _ := os.ReadFile(r.starts)
	for line := range strings.Lines(string(text)) {
		var pid, n int
		_, _ = fmt.Sscan(line, &pid, &n)
		procs = append(procs, n)
		if bytes, _ := proc.Resident(pid); bytes > 0 {
			alive = append(alive, pid)
		}
	}
	return procs, alive
}

// run runs the plan, after which no server may be left.
func (r *rig) run(ctx context.Context) (*Report, error) {
	report, err := r.Run(ctx)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		// A killed process that is not hotline's own child takes a moment to go.
		if procs, alive := r.started(); len(procs) > 0 && len(alive) == 0 {
			return report, err
		} else if time.Now().After(deadline) {
			r.t.Fatalf("of %d servers, %v still run (%v)", len(procs), alive, err)
		}
	}
}

func TestServers(t *testing.T) {
	program := testprog.Build(t, "github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load/testdata/serve")

	t.Run("started for each GOMAXPROCS", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, program, "/lock")
		r.CPUs, r.Idle, r.Diagnose = []int{1, 3}, 300, 400*time.Millisecond
		report, err := r.run(t.Context())
		if procs, _ := r.started(); err != nil || !slices.Equal(procs, r.CPUs) || len(report.Series) != 2 {
			t.Fatalf("started with %v: %v", procs, err)
		}
		if idle := report.Series[1].Idle; idle == nil || idle.Kept != 300 || *idle.BytesEach < 2<<10 || *idle.BytesEach > 200<<10 {
			t.Errorf("idle connections: %+v", idle)
		}
		d := report.Diagnosis
		if d == nil && strings.Contains(fmt.Sprint(report.Notes), "not diagnosed") {
			machinetest.NeedPerf(t)
			t.Fatal(report.Notes)
		}
		if d == nil || d.GOMAXPROCS != 3 || d.Runs[0].Program != filepath.Base(program) {
			t.Fatalf("diagnosis: %+v", d)
		}
		if q := d.Recording.Runs[0].RunQueue; q != nil && q.Load <= 0 {
			t.Errorf("the generator's time is not in the evidence: %+v", q)
		}
	})

	t.Run("stubborn, below a script, and interrupted", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, "/bin/sh", "/", "-c", `"$0" -stubborn "$@"; exit`, program)
		r.Duration = time.Hour
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			for _, err := r.Target.Probe(ctx); err != nil && ctx.Err() == nil; _, err = r.Target.Probe(ctx) {
				time.Sleep(10 * time.Millisecond)
			}
			if _, alive := r.started(); (&sweep{Plan: r.Plan}).listener(os.Getpid()) != alive[0] {
				t.Error("the server was not found below its script")
			}
		}()
		if _, err := r.run(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})

	t.Run("crashing", func(t *testing.T) {
		_, err := newRig(t, program, "/crash?key=s3cret").run(t.Context())
		if text := fmt.Sprint(err); !strings.Contains(text, "ended (exit status 1)") || !strings.Contains(text, "cannot serve") || strings.Contains(text, "s3cret") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("over budget", func(t *testing.T) {
		r := newRig(t, program, "/")
		r.Duration, r.Budget = time.Hour, time.Minute
		if _, err := r.run(t.Context()); !errors.Is(err, errBudget) {
			t.Errorf("got %v", err)
		}
	})

	t.Run("not hotline's", func(t *testing.T) {
		r := newRig(t, program, "/")
		theirs, err := r.Command.Start(0)
		if err != nil {
			t.Fatal(err)
		}
		defer theirs.Stop()
		if err := (&sweep{Plan: r.Plan}).await(t.Context()); err != nil {
			t.Fatal(err)
		}
		if _, err := r.Run(t.Context()); !strings.Contains(fmt.Sprint(err), "something already answers") {
			t.Errorf("starting a second server gave %v", err)
		}
		r.Command, r.PID = nil, theirs.PID()
		report, err := r.Run(t.Context())
		if err != nil || len(report.Notes) > 0 {
			t.Fatalf("got %+v, %v", report, err)
		}
		if _, err := r.Target.Probe(t.Context()); err != nil || theirs.Err() != nil {
			t.Errorf("the server did not outlive the sweep: %v, %v", err, theirs.Err())
		}
	})
}
