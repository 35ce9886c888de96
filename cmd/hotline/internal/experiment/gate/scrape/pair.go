package scrape

import (
	"context"
	"fmt"
	"sync"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// A Source is one side of a comparison: a service, or windows that were read
// from files.
type Source struct {
	Side    *window.Side
	Service *Service // nil for files
}

// Live returns the source that takes its windows from s.
func Live(s *Service) Source {
	return Source{&window.Side{Name: s.pprof.String(), Service: true}, s}
}

// A Pair is the two sides. Those that are services are watched at the same time.
type Pair struct{ Base, Canary Source }

// Taken returns how many windows each service has, and false if neither side is one.
func (p Pair) Taken() (int, bool) {
	for _, s := range []Source{p.Base, p.Canary} {
		if s.Service != nil {
			return len(s.Side.Windows), true
		}
	}
	return 0, false
}

// Advance adds a window to each service's side, and drops the oldest beyond
// the configured number. After an error those sides are empty, since their
// windows may be of an instance that has gone.
func (p Pair) Advance(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	sources := map[string]Source{"baseline": p.Base, "canary": p.Canary}
	var wg sync.WaitGroup
	for role, s := range sources {
		if s.Service == nil {
			continue
		}
		wg.Go(func() {
			w, err := s.Service.next(ctx)
			if err != nil {
				cancel(fmt.Errorf("the %s could not be measured: %w", role, err))
				return
			}
			all := append(s.Side.Windows, w)
			s.Side.Windows = all[max(0, len(all)-s.Service.cfg.Windows):]
		})
	}
	wg.Wait()
	err := context.Cause(ctx)
	for _, s := range sources {
		if err != nil && s.Service != nil {
			s.Side.Windows, s.Service.last = nil, nil
		}
	}
	return err
}
