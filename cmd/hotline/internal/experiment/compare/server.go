package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load/ramp"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load/server"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

const (
	serverBudget = 30 * time.Second
	loadTime     = 500 * time.Millisecond
	sampledLoad  = 3 * time.Second
	// clientsPerCPU keeps requests waiting, without which there is no contention to see.
	clientsPerCPU = 16
)

// Load is the load under which a server is compared.
type Load struct {
	Target    *load.Target
	Clients   int           // zero to choose
	Duration  time.Duration // of each round; zero to choose
	MaxErrors float64       // the share of requests that may fail
}

// Server compares the throughput of a server, which argv starts as for
// [Job.Command]. Both sides use one port, so each round starts them anew.
func (j Job) Server(ctx context.Context, argv []string, l Load) (*Report, error) {
	argv, source, err := j.readCommand(argv)
	if err != nil {
		return nil, err
	}
	l.Clients = cmp.Or(l.Clients, clientsPerCPU*j.cpus())
	return j.run(ctx, !source, func(s *session) error {
		programs, err := s.findPrograms(ctx, argv, source)
		if err != nil {
			return err
		}
		plan := func(i, cpus int) ramp.Plan {
			flags := s.sides[i].flags
			return ramp.Plan{
				Target: l.Target, Clients: []float64{float64(l.Clients)}, Duration: cmp.Or(l.Duration, loadTime), MaxErrors: l.MaxErrors,
				CPUs: []int{cpus}, Command: &server.Command{Path: programs[i].path, Args: programs[i].args, Dir: flags.Dir, Env: flags.Env},
			}
		}
		c := newComparison("", "", programs[1].name())
		var rounds, capped int // on all CPUs
		_, err = s.time(ctx, c, serverBudget, func(cpus int) (v [2]timing.Variant) {
			for i, d := range s.sides {
				name := variantName(d, cpus)
				v[i] = timing.Variant{Name: name, Procs: cpus, Measure: func(ctx context.Context) (timing.Sample, error) {
					p, err := step(ctx, plan(i, cpus))
					if err != nil {
						return timing.Sample{}, fmt.Errorf("%s: %w", name, err)
					}
					if cpus == s.cpus() {
						if rounds++; p.Limit == ramp.Generator {
							capped++
						}
					}
					return sampleOf(p), nil
				}}
			}
			return v
		})
		if err != nil {
			return fmt.Errorf("%s failed in %w", c.Program, err)
		}
		c.Notes = append(c.Notes, fmt.Sprintf("An operation is a good response, with %s. The load came from this machine, and took some of its CPUs.", text.Plural(l.Clients, "client")))
		if 4*capped >= rounds { // half of one side's
			c.Reason = "hotline could not send requests any faster, which hides a difference between the servers; try requests that cost more"
			if c.Verdict == timing.Same {
				c.Verdict = timing.Inconclusive
			}
		}
		s.diagnose(c, func(i int) (*evidence.Recording, error) {
			s.Progress.Set("%s: sampling %s", c.Program, s.sides[i].name)
			return sampleServer(ctx, plan(i, s.cpus()))
		})
		s.report.Comparisons = append(s.report.Comparisons, c)
		return nil
	})
}

// step starts a server, loads it and ends it. A server that answers with errors
// may be very fast, so it gets no figure.
func step(ctx context.Context, plan ramp.Plan) (*ramp.Point, error) {
	r, err := plan.Run(ctx)
	if err != nil {
		return nil, err
	}
	switch p := r.Series[0].Points[0]; {
	case p.ErrorRate > plan.MaxErrors:
		return nil, fmt.Errorf("%s of the requests failed, and -max-errors allows %s; 'hotline scale -url' shows how they fail", text.Percent(p.ErrorRate), text.Percent(plan.MaxErrors))
	case p.Good < 2*int64(p.InFlight):
		// Those in flight at the end count too, and would then be most of them.
		return nil, fmt.Errorf("it gave only %d responses in %v: raise -duration, or lower -c", p.Good, plan.Duration)
	default:
		return p, nil
	}
}

func sampleOf(p *ramp.Point) timing.Sample {
	s := timing.Sample{
		Cost: p.Seconds / float64(p.Good), Iterations: int(p.Good), Busy: p.CPUs.Server,
		Values: map[string]float64{"p50-ns": float64(p.Latency.P50), "p99-ns": float64(p.Latency.P99)},
	}
	if p.Limit == ramp.OtherWork {
		s.Displaced = p.CPUs.Lost / (p.CPUs.Lost + p.CPUs.Server + p.CPUs.Generator)
	}
	return s
}

func sampleServer(ctx context.Context, plan ramp.Plan) (*evidence.Recording, error) {
	plan.Diagnose = sampledLoad
	r, err := plan.Run(ctx)
	if err != nil {
		return nil, err
	} else if r.Diagnosis == nil {
		return nil, errors.New("the server could not be sampled, and 'hotline scale -url' will say why")
	}
	return r.Diagnosis.Recording, nil
}
