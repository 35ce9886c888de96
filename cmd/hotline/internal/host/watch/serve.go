package watch

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/pprof"
)

const (
	// patience is how long a scraper may take to send its request, or to take the answer.
	patience = 10 * time.Second
	// Profiles are held in memory while they are taken.
	maxProfiles, maxSeconds = 8, 120
)

// Listen opens an address, which is on loopback unless it names a host.
func Listen(address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	return net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
}

// Server returns a server of the metrics and profiles. They hold names, and no source.
func (w *Watcher) Server() *http.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_ = w.board.metrics().Write(out) // the scraper has gone
	})
	mux.Handle("GET /debug/pprof/profile", &profiler{board: w.board, slots: make(chan struct{}, maxProfiles)})
	return &http.Server{Handler: mux, ReadHeaderTimeout: patience, WriteTimeout: patience, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10}
}

// A profiler answers as net/http/pprof does, after the seconds that were asked for,
// with the windows that ended meanwhile. It takes no samples of its own.
type profiler struct {
	board *board
	slots chan struct{}
	mu    sync.Mutex // one profile is made at a time
}

func (p *profiler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	seconds, errSeconds := strconv.Atoi(cmp.Or(r.FormValue("seconds"), "30"))
	pid, errPID := strconv.Atoi(cmp.Or(r.FormValue("pid"), "0"))
	if errSeconds != nil || errPID != nil || seconds < 1 || seconds > maxSeconds || pid < 0 {
		http.Error(w, fmt.Sprintf("seconds must be from 1 to %d, and pid a process's ID", maxSeconds), http.StatusBadRequest)
		return
	}
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	default:
		http.Error(w, fmt.Sprintf("%d profiles are being taken already: try again later", maxProfiles), http.StatusTooManyRequests)
		return
	}
	length := time.Duration(seconds) * time.Second
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(length + patience)) // a Server's writer can
	began, stop := time.Now(), p.board.listen(pid)
	select {
	case <-r.Context().Done():
		stop()
		return
	case <-time.After(length):
	}
	prof, err := p.make(stop())
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	prof.TimeNanos, prof.DurationNanos = began.UnixNano(), length.Nanoseconds()
	w.Header().Set("Content-Type", "application/octet-stream")
	_ = prof.Write(w) // the scraper has gone
}

func (p *profiler) make(windows []*evidence.Recording) (*profile.Profile, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := &evidence.Recording{Engine: evidence.EngineSample}
	for _, window := range windows {
		all.Runs = append(all.Runs, window.Runs...)
	}
	var data bytes.Buffer
	if err := pprof.Write(&data, diagnose.Diagnose(all)); err != nil {
		return nil, err
	}
	prof, err := profile.Parse(&data)
	if err != nil {
		return nil, err
	}
	prof.Comments, prof.Period = nil, sample.LightPeriod.Nanoseconds()
	return prof.Compact(), nil
}
