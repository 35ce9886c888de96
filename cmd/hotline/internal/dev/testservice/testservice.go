// Package testservice is the small HTTP service on which the gate is tried. It checks a token,
// asks a backend, prices an order and renders the answer, and has an option for each fault
// that can be planted in it.
package testservice

import (
	"crypto/sha256"
	"encoding/json"
	"io"
	"net/http"
	"net/http/pprof"
	"sync"
	"time"
)

// Options describes a build of the service.
type Options struct {
	Backend string // its URL
	// Steps is the work of a request, of which pricing does a third.
	Steps int
	// ExtraSteps is more work for pricing.
	ExtraSteps int
	// LeakBytes is kept for ever from each request.
	LeakBytes int
	// HotLock makes each request hold one mutex while it asks the backend.
	HotLock bool
}

type service struct {
	Options
	client  *http.Client
	metrics metrics

	auditMu sync.Mutex

	sessionsMu sync.Mutex
	sessions   [][]byte
}

// New returns the service, with its profiles and metrics.
func New(o Options) http.Handler {
	s := &service{Options: o, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: 10 * time.Second}}
	s.metrics.statuses = map[int]int{}
	mux := http.NewServeMux()
	mux.HandleFunc("/order", func(w http.ResponseWriter, _ *http.Request) {
		start := time.Now()
		s.metrics.observe(s.order(w), time.Since(start))
	})
	mux.Handle("/metrics", &s.metrics)
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/cmdline", pprof.Cmdline)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	return mux
}

func (s *service) order(w http.ResponseWriter) (status int) {
	token := s.checkToken()
	ask := s.askBackend
	if s.HotLock {
		ask = s.audit
	}
	if status = ask(); status != http.StatusOK {
		w.WriteHeader(status)
		return status
	}
	s.remember()
	s.render(w, token, s.price())
	return status
}

func (s *service) checkToken() uint64 { return Work(s.Steps / 3) }
func (s *service) price() uint64      { return Work(s.Steps/3 + s.ExtraSteps) }

func (s *service) render(w io.Writer, token, price uint64) {
	lines := make([]uint64, 200)
	lines[0] = Work(s.Steps / 3)
	_ = json.NewEncoder(w).Encode(map[string]any{"token": token, "price": price, "lines": lines}) // the caller has gone
}

func (s *service) askBackend() (status int) {
	resp, err := s.client.Get(s.Backend)
	if err != nil {
		return http.StatusBadGateway
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body) // only so that the connection is kept
	return resp.StatusCode
}

func (s *service) audit() (status int) {
	s.auditMu.Lock()
	defer s.auditMu.Unlock()
	return s.askBackend()
}

func (s *service) remember() {
	if s.LeakBytes > 0 {
		s.sessionsMu.Lock()
		defer s.sessionsMu.Unlock()
		s.sessions = append(s.sessions, make([]byte, s.LeakBytes))
	}
}

// Work keeps a CPU busy for a number of steps. Three callers share it, so the gate must look
// beyond the innermost frame to name the caller that grew.
func Work(steps int) uint64 {
	var sum [sha256.Size]byte
	for range steps {
		sum = sha256.Sum256(sum[:])
	}
	return uint64(sum[0])
}
