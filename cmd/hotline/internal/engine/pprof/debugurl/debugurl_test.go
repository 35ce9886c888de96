package debugurl

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const secret = "s3cret"

func TestURLForms(t *testing.T) {
	for raw, want := range map[string]string{
		":6060":                  "http://localhost:6060/debug/pprof",
		" localhost:6060 ":       "http://localhost:6060/debug/pprof",
		"https://h/debug/pprof/": "https://h/debug/pprof",
		"http://h/a/debug/pprof/profile?seconds=9": "http://h/a/debug/pprof",
		"http://u:p%2F@h/admin/prof?key=k#top":     "http://u:p%2F@h/admin/prof?key=k",
	} {
		if s, err := parseService(raw); err != nil || s.root.String() != want {
			t.Errorf("%q: got %v, %v; want %s", raw, s, err, want)
		}
	}
	for _, raw := range []string{"", "ftp://u:s3cret@h", "http://u:s3cret%zz@h", "http://s3cret:12/x@h", "http://s3cret:1?x@h", "http://u:a@s3cret/x@h"} {
		if _, err := New(raw, 0); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%q: %v", raw, err)
		}
	}
	if _, err := New(":6060", MaxTrace+1); err == nil {
		t.Error("an overlong trace was accepted")
	}
}

// net/http never proxies to loopback, so no test server could show this.
func TestNoProxyIsUsed(t *testing.T) {
	s, err := parseService(":6060")
	if err != nil {
		t.Fatal(err)
	}
	if transport, ok := s.client.Transport.(*http.Transport); !ok || transport.Proxy != nil {
		t.Errorf("the transport is %+v", s.client.Transport)
	}
}

// A server is this process's own net/http/pprof, behind a password.
type server struct {
	*httptest.Server
	mu    sync.Mutex
	calls map[string]int
	down  atomic.Bool
}

// serve starts a server on which the given endpoints are replaced.
func serve(t *testing.T, replaced map[string]http.HandlerFunc) *server {
	s := &server{calls: map[string]int{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/debug/pprof/")
		defer func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.calls[name]++
		}()
		_, password, _ := r.BasicAuth()
		switch {
		case password != secret || r.FormValue("token") != secret:
			http.Error(w, "who?", http.StatusUnauthorized)
		case replaced[name] != nil:
			replaced[name](w, r)
		case name == "trace":
			pprof.Trace(w, r)
		case name == "cmdline":
			pprof.Cmdline(w, r)
		default:
			pprof.Index(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) observer(t *testing.T, trace time.Duration) *Observer {
	o, err := New(strings.Replace(s.URL, "//", "//"+secret+":"+secret+"@", 1)+"?token="+secret, trace)
	if err != nil {
		t.Fatal(err)
	}
	o.timeout = time.Minute
	// Closing the server would free its port for someone else.
	missing := filepath.Join(t.TempDir(), "none")
	o.service.client.Transport = &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if s.down.Load() {
			network, address = "unix", missing
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	return o
}

func (s *server) count(name string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[name]
}

// await returns once an endpoint has been served n times, or o has given up.
func (s *server) await(o *Observer, name string, n int) {
	for s.count(name) < n {
		select {
		case <-o.done:
			return
		case <-time.After(time.Millisecond):
		}
	}
}

// stop returns the run and its blind spots, having checked that no credential is in it.
func stop(t *testing.T, o *Observer) (*evidence.Run, string) {
	run := new(evidence.Run)
	o.Stop(run)
	if saved, _ := json.Marshal(run); strings.Contains(string(saved), secret) {
		t.Errorf("a credential was kept: %q", run.BlindSpots)
	}
	return run, strings.Join(run.BlindSpots, "\n")
}

func TestProfilesAndTrace(t *testing.T) {
	defer runtime.SetMutexProfileFraction(runtime.SetMutexProfileFraction(1))
	defer runtime.SetBlockProfileRate(0)
	runtime.SetBlockProfileRate(1)
	s := serve(t, nil)
	o := s.observer(t, 20*time.Millisecond)
	o.Start(os.Getpid())
	s.await(o, "allocs", 2)
	s.await(o, "trace", 1)
	run, blind := stop(t, o)
	if blind != "" || run.Trace == nil || run.Allocations == nil || run.Contention == nil || len(run.Contention.Waiters) == 0 || run.Contention.Wall <= 0 {
		t.Errorf("blind spots %q, trace %v, allocations %v, contention %v", blind, run.Trace != nil, run.Allocations != nil, run.Contention)
	}
}

func TestMutexProfileOffAndNoTraceUnasked(t *testing.T) {
	s := serve(t, map[string]http.HandlerFunc{"mutex": func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("debug") == "1" {
			pprof.Index(w, r)
		} else { // other tests have left records
			http.NotFound(w, r)
		}
	}})
	o := s.observer(t, 0)
	o.Start(os.Getpid())
	s.await(o, "allocs", 2)
	s.await(o, "mutex", 4)
	s.down.Store(true) // as when the program exits: the snapshots so far must do
	run, blind := stop(t, o)
	if !strings.Contains(blind, "SetMutexProfileFraction") || run.Allocations == nil || s.count("trace") > 0 {
		t.Errorf("blind spots %q, allocations %v, %d traces", blind, run.Allocations != nil, s.count("trace"))
	}
}

func answer(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", "/elsewhere?"+r.URL.RawQuery)
		w.WriteHeader(code)
		fmt.Fprint(w, body, r.URL)
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestBadServices(t *testing.T) {
	for _, c := range []struct {
		endpoint, want string
		handler        http.HandlerFunc
	}{
		{"mutex", "HTML page", answer(200, "<!DOCTYPE html><html>")},
		{"mutex", "not a Go mutex profile", answer(200, "ok")},
		{"mutex", `import _ "net/http/pprof"`, answer(404, "")},
		{"mutex", "USER:PASSWORD", answer(403, "")},
		{"mutex", "redirects are not followed", answer(302, "")},
		{"mutex", "502 Bad Gateway", answer(502, "")},
		{"mutex", "took more than", hang},
		{"cmdline", "a different program", answer(200, "/bin/other\x00")},
		{"block", "block profile was not read", answer(200, "\x1f\x8b")},
		{"trace", "only one trace", answer(500, "")},
		{"trace", "WriteTimeout", answer(400, "")},
		{"trace", "passed the limit", answer(200, strings.Repeat("x", 2<<20))},
		{"trace", "not a Go execution trace", answer(200, "x")},
		{"trace", "the measurement ended first", hang},
	} {
		t.Run(c.want, func(t *testing.T) {
			if c.endpoint == "cmdline" && runtime.GOOS != "linux" {
				t.Skip("needs /proc")
			}
			s := serve(t, map[string]http.HandlerFunc{c.endpoint: c.handler})
			o := s.observer(t, 0)
			if c.endpoint == "trace" {
				o.trace = tracer{length: time.Millisecond, limit: 1 << 20}
			}
			if c.want == "took more than" {
				o.timeout = 50 * time.Millisecond
			}
			o.Start(os.Getpid())
			s.await(o, "allocs", 1)
			if _, blind := stop(t, o); !strings.Contains(blind, c.want) || s.count("/elsewhere") > 0 {
				t.Errorf("blind spots: %q", blind)
			}
		})
	}
}

func TestServiceDown(t *testing.T) {
	s := serve(t, nil)
	o := s.observer(t, 0)
	s.down.Store(true)
	err := o.service.get(t.Context(), time.Minute, "mutex", "", nil)
	if err == nil || !strings.Contains(err.Error(), "check the address") || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v", err)
	}
	o.Start(os.Getpid())
	if _, blind := stop(t, o); !strings.Contains(blind, "were not read") || !strings.Contains(blind, s.URL) {
		t.Errorf("blind spots: %q", blind)
	}
}

func FuzzURL(f *testing.F) {
	f.Add("pa/ss")
	f.Add("1?x")
	f.Add("a@b?")
	f.Add("1#x")
	f.Add("1/a b")
	f.Fuzz(func(t *testing.T, prefix string) {
		s, err := parseService("http://user:" + prefix + secret + "@host")
		if shown := fmt.Sprint(err); strings.Contains(shown, secret) || err == nil && s.String() != "http://host" {
			t.Errorf("%q shows %v, %v", prefix, s, err)
		}
	})
}

func TestSecretsComeFromTheEnvironment(t *testing.T) {
	const secret = "a/b c@d&e+f"
	t.Setenv("PPROF_SECRET", secret)
	s, err := parseService("http://me:${PPROF_SECRET}@localhost:6060/?token=${PPROF_SECRET}")
	if err != nil {
		t.Fatal(err)
	}
	if password, _ := s.root.User.Password(); password != secret || s.root.Query().Get("token") != secret {
		t.Errorf("got %s", s.root)
	}
	if _, err := NewClient("http://me:${PPROF_UNSET}@localhost"); err == nil || !strings.Contains(err.Error(), "not set: ${PPROF_UNSET}") {
		t.Errorf("got %v", err)
	}
}

func TestAProfileLongerThanWriteTimeout(t *testing.T) {
	s := httptest.NewServer(answer(http.StatusBadRequest, "profile duration exceeds server's WriteTimeout"))
	defer s.Close()
	c, _ := NewClient(s.URL)
	if err := c.Get(t.Context(), time.Minute, "profile", "seconds=3", nil); err == nil || !strings.Contains(err.Error(), "WriteTimeout") {
		t.Errorf("got %v", err)
	}
}
