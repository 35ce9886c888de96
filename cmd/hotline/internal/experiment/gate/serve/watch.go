package serve

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/wait"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/scrape"
)

const retryInterval = time.Second

// Watch judges the latest windows after each new one, until ctx ends. It logs
// each change of verdict or cause.
func (s *Server) Watch(ctx context.Context, pair scrape.Pair, cfg *config.Config, log io.Writer) {
	var logged string
	for {
		err := pair.Advance(ctx)
		if ctx.Err() != nil {
			return
		}
		var r *gate.Report
		taken, _ := pair.Taken()
		if err == nil && taken == cfg.Windows {
			r, err = gate.Compare(pair.Base.Side, pair.Canary.Side, cfg)
		}
		var state string
		switch {
		case err != nil:
			r, state = gate.Undecided(pair.Base.Side, pair.Canary.Side, err.Error()), err.Error()
		case r == nil:
			r, state = Collecting(pair, cfg), "collecting"
		default:
			state = string(r.Verdict) + r.Cause
		}
		s.Publish(r)
		if state != logged {
			logged = state
			fmt.Fprintf(log, "%s %s: %s\n", time.Now().Format(time.DateTime), r.Verdict, terminal.Printable(r.Reason))
		}
		if err != nil {
			wait.Sleep(ctx, retryInterval)
		}
	}
}

// Collecting returns the report of a gate that does not yet have all its windows.
func Collecting(pair scrape.Pair, cfg *config.Config) *gate.Report {
	taken, _ := pair.Taken()
	return gate.Undecided(pair.Base.Side, pair.Canary.Side, fmt.Sprintf("collecting: %d of %d windows of %v so far", taken, cfg.Windows, cfg.Window))
}
