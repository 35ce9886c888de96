// Package serve keeps a gate's verdict current, and serves it to the systems
// that advance or roll back a release. Their calls time out long before a
// comparison could be made, so no request ever starts one.
package serve

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/view"
)

// DefaultAddress is where the gate listens if it is not told.
const DefaultAddress = "127.0.0.1:9120"

// Listen listens at "host:port". Without a host, it is on loopback.
func Listen(address string) (net.Listener, error) {
	if _, err := strconv.Atoi(address); err == nil {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	return net.Listen("tcp", address)
}

// A Server answers with the latest verdict that was published.
type Server struct {
	maxAge time.Duration
	latest atomic.Pointer[verdict]
}

type verdict struct {
	*gate.Report
	Time  time.Time `json:"time"`
	Stale bool      `json:"stale"`
}

// New returns a server whose verdicts go stale after maxAge.
func New(first *gate.Report, maxAge time.Duration) *Server {
	s := &Server{maxAge: maxAge}
	s.Publish(first)
	return s
}

// Publish makes r the verdict. The caller must not change r afterwards.
func (s *Server) Publish(r *gate.Report) { s.latest.Store(&verdict{Report: r, Time: time.Now()}) }

func (s *Server) current() *verdict {
	v := s.latest.Load()
	// The monotonic clock stops while a machine is suspended.
	age := max(time.Since(v.Time), time.Since(v.Time.Round(0)))
	if age <= s.maxAge {
		return v
	}
	stale := &gate.Report{Schema: v.Schema, Verdict: gate.Inconclusive, Base: v.Base, Canary: v.Canary, Checks: []*gate.Check{}}
	stale.Reason = fmt.Sprintf("the last verdict (%s) is stale: it is %v old, and the limit is %v", v.Verdict, age.Round(time.Second), s.maxAge)
	return &verdict{Report: stale, Time: v.Time, Stale: true}
}

// Handler returns the routes. Those that answer 200 whatever the verdict take
// only GET, so that a Flagger webhook aimed at one cannot advance a release.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /verdict", s.document("application/json", func(w io.Writer, v *verdict) error { return text.JSON(w, v) }))
	mux.HandleFunc("GET /{$}", s.document("text/html; charset=utf-8", func(w io.Writer, v *verdict) error { return view.HTML(w, v.Report) }))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /flagger", s.status)
	mux.HandleFunc("POST /flagger", s.status)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	})
}

func (s *Server) document(contentType string, write func(io.Writer, *verdict) error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		var b bytes.Buffer
		if err := write(&b, s.current()); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", contentType)
		_, _ = b.WriteTo(w) // the caller has gone
	}
}

// status answers Flagger, and reads nothing of its request. It copies the body
// of a 4xx answer into its events, but retries a 5xx and drops the body.
func (s *Server) status(w http.ResponseWriter, _ *http.Request) {
	v, code := s.current(), http.StatusConflict
	switch v.Verdict {
	case gate.Pass:
		code = http.StatusOK
	case gate.Fail:
		code = http.StatusPreconditionFailed
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(code)
	fmt.Fprintf(w, "%s: %s\n", v.Verdict, terminal.Printable(v.Reason))
}

// Serve answers on l until ctx ends.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	server := &http.Server{Handler: s.Handler(), ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
