// Package scrape takes windows of profiles and metrics from running services.
package scrape

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/wait"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/pprof/debugurl"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/prom"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// probeGap is the mean time between the trivial requests that measure how long
// a service waits for a CPU.
const probeGap = 100 * time.Millisecond

// A Service is a source of windows. It is for one goroutine at a time.
type Service struct {
	cfg             *config.Config
	pprof, metrics  *debugurl.Client
	metricsEndpoint string

	last    *snapshot     // the end of the previous window, if that was whole
	fastest time.Duration // of all probes: what the network and the handler take
	sent    atomic.Int64  // requests for profiles, and probes
}

// A snapshot holds a service's cumulative counts at one time.
type snapshot struct {
	time     time.Time
	scrape   *prom.Scrape // nil if unread says why
	unread   error
	mutexOn  bool
	sent     int64 // the gate's requests before the scrape
	profiles map[window.Kind]*window.Profile
}

// New returns the service whose net/http/pprof handler is at url. Its metrics
// are at metricsURL or, if that is empty, at /metrics on the same server.
func New(url, metricsURL string, cfg *config.Config) (*Service, error) {
	s := &Service{cfg: cfg, fastest: math.MaxInt64}
	var err error
	if s.pprof, err = debugurl.NewClient(url); err != nil {
		return nil, err
	}
	if metricsURL != "" {
		url = metricsURL
	}
	s.metrics, s.metricsEndpoint, err = debugurl.NewMetricsClient(url, metricsURL != "")
	return s, err
}

// Same reports whether two services have the same profiles or the same metrics.
func (s *Service) Same(other *Service) bool {
	return s.pprof.Same(other.pprof) || s.metrics.Same(other.metrics) && s.metricsEndpoint == other.metricsEndpoint
}

// next takes the window that follows the last one.
func (s *Service) next(ctx context.Context) (*window.Window, error) {
	// A connection that was kept would go on reaching the old instance after a
	// rollout had given its address to a new one.
	defer s.pprof.HangUp()
	defer s.metrics.HangUp()

	start := s.last
	s.last = nil
	var err error
	if start == nil {
		if start, err = s.snapshot(ctx, nil); err != nil {
			return nil, err
		}
	}
	w := &window.Window{
		Start: start.time, Profiles: map[window.Kind]*window.Profile{},
		Statuses: map[string]float64{}, Metrics: map[string]window.Metric{}, Missing: map[string]string{},
	}
	if err := s.watch(ctx, w); err != nil {
		return nil, err
	}
	end, err := s.snapshot(ctx, start)
	if err != nil {
		return nil, err
	}
	if err := s.fill(w, start, end); err != nil {
		return nil, fmt.Errorf("%s: %w", s.pprof, err)
	}
	s.last = end
	return w, nil
}

// watch lasts for a window, in which it takes the CPU profile and probes.
func (s *Service) watch(ctx context.Context, w *window.Window) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	profiled := make(chan error, 1)
	go func() {
		var err error
		if s.wants(string(window.CPU)) {
			err = s.fetch(ctx, "profile", s.cfg.Window, window.CPU, w.Profiles)
		}
		if profiled <- err; err != nil {
			cancel()
		}
	}()
	waited, probeErr := s.probe(ctx)
	if err := <-profiled; err != nil {
		return err
	}
	if probeErr != nil {
		w.Missing[window.CPUWait] = probeErr.Error()
	} else {
		w.Metrics[window.CPUWait] = window.Metric{Value: waited.Seconds()}
	}
	return ctx.Err()
}

// probe asks for the command line now and then for a window, and returns the
// mean delay beyond the fastest answer. That handler takes no lock and calls
// no backend, so only waiting for a CPU delays it. The gaps are random, to keep
// out of step with a quota's period.
func (s *Service) probe(ctx context.Context) (time.Duration, error) {
	period, cancel := context.WithTimeout(ctx, s.cfg.Window)
	defer cancel()
	defer func() { <-period.Done() }()
	if !s.wants(window.CPUWait) {
		return 0, errors.New("it was skipped")
	}
	var total, count time.Duration
	// The first answer is not counted, since it may need a new connection.
	for first := true; period.Err() == nil || count == 0; first = false {
		s.sent.Add(1)
		start := time.Now()
		err := s.pprof.Get(ctx, s.cfg.Timeout, "cmdline", "", func(r io.Reader) error {
			_, err := io.Copy(io.Discard, io.LimitReader(r, 1<<20))
			return err
		})
		if err != nil {
			return 0, err
		}
		if took := time.Since(start); !first {
			total, count, s.fastest = total+took, count+1, min(s.fastest, took)
		}
		wait.Sleep(period, rand.N(2*probeGap))
	}
	return total/count - s.fastest, nil
}

func (s *Service) wants(checks ...string) bool {
	for _, check := range checks {
		if !s.cfg.Skip[check] {
			return true
		}
	}
	return false
}

// fetch adds an endpoint's profiles, which must include one of a kind, to into.
func (s *Service) fetch(ctx context.Context, endpoint string, length time.Duration, kind window.Kind, into map[window.Kind]*window.Profile) error {
	var param string
	if length > 0 {
		param = fmt.Sprintf("seconds=%d", length/time.Second)
	}
	s.sent.Add(1)
	return s.pprof.Get(ctx, length+s.cfg.Timeout, endpoint, param, func(r io.Reader) error {
		w, err := window.ReadProfile(r)
		if err != nil {
			return err
		}
		if w.Profiles[kind] == nil {
			return errors.New("it is a profile of another type")
		}
		for kind, p := range w.Profiles {
			into[kind] = p
		}
		return nil
	})
}

func (s *Service) snapshot(ctx context.Context, previous *snapshot) (*snapshot, error) {
	snap := &snapshot{sent: s.sent.Load(), profiles: map[window.Kind]*window.Profile{}}
	snap.unread = s.metrics.Get(ctx, s.cfg.Timeout, s.metricsEndpoint, "", func(r io.Reader) (err error) {
		snap.time = time.Now()
		snap.scrape, err = prom.Parse(r)
		return err
	})
	if snap.unread != nil {
		snap.time = time.Now()
	}
	if previous != nil {
		snap.mutexOn = previous.mutexOn
	} else if s.wants(string(window.Locks)) {
		var err error
		if snap.mutexOn, err = s.pprof.MutexProfileOn(ctx, s.cfg.Timeout); err != nil {
			return nil, err
		}
	}
	for _, p := range []struct {
		wanted   bool
		endpoint string
		kind     window.Kind
	}{
		{s.wants(config.GoroutineGrowth), "goroutine", window.Goroutines},
		{snap.mutexOn, "mutex", window.Locks},
		{s.wants(string(window.Allocations), string(window.Heap), config.HeapGrowth), "allocs", window.Allocations},
	} {
		if !p.wanted {
			continue
		}
		if err := s.fetch(ctx, p.endpoint, 0, p.kind, snap.profiles); err != nil {
			return nil, err
		}
	}
	return snap, ctx.Err()
}

// fill adds to w what changed between two snapshots.
func (s *Service) fill(w *window.Window, start, end *snapshot) error {
	w.Wall = end.time.Sub(start.time)
	switch {
	case end.unread != nil:
		s.cfg.Queries.Fail(w, end.unread)
	case start.unread != nil:
		s.cfg.Queries.Fail(w, start.unread)
	default:
		sent := window.Traffic{Requests: float64(end.sent - start.sent)}
		if w.Profiles[window.CPU] != nil {
			sent.Seconds = s.cfg.Window.Seconds()
		}
		if err := s.cfg.Queries.Fill(w, start.scrape, end.scrape, sent); err != nil {
			return err
		}
	}
	if !end.mutexOn {
		w.Missing[string(window.Locks)] = "the mutex profile is off: call runtime.SetMutexProfileFraction(100) at the service's start"
	}
	for kind, p := range end.profiles {
		if earlier := start.profiles[kind]; earlier != nil && (kind == window.Locks || kind == window.Allocations) {
			// Scaling a sampled profile rounds, so allow it a little.
			if p.Total() < 0.99*earlier.Total() {
				return fmt.Errorf("its %s profile was reset: the service restarted, or another instance answered", kind)
			}
			p = p.Since(earlier)
		}
		p.Wall, p.Work, w.Profiles[kind] = w.Wall, w.Requests, p
	}
	if p := w.Profiles[window.CPU]; p != nil {
		if p.Wall == 0 || p.Wall > w.Wall {
			p.Wall = min(s.cfg.Window, w.Wall)
		}
		// The requests were counted for a little longer than the profile ran.
		p.Work = w.Requests * p.Wall.Seconds() / w.Wall.Seconds()
	}
	return nil
}
