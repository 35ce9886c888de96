package load

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// patience outlasts any starved machine.
const patience = time.Minute

// A site is a test server that speaks every protocol, and counts.
type site struct {
	*httptest.Server
	requests, conns atomic.Int64
}

func newSite(t *testing.T, secure bool, handler http.HandlerFunc, configure ...func(*http.Server)) *site {
	s := new(site)
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer s.requests.Add(1)
		handler(w, r)
	}))
	s.Config.ErrorLog, s.Config.Protocols = log.New(io.Discard, "", 0), new(http.Protocols)
	s.Config.Protocols.SetHTTP1(true)
	s.Config.Protocols.SetHTTP2(true)
	s.Config.Protocols.SetUnencryptedHTTP2(true)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.conns.Add(1)
		}
	}
	for _, f := range configure {
		f(s.Config)
	}
	if s.EnableHTTP2 = true; secure {
		s.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

func (s *site) roots() []byte {
	if s.TLS == nil {
		return nil
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
}

// rawSite serves each connection with f, and returns its URL.
func rawSite(t *testing.T, f func(c net.Conn, in *bufio.Reader)) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		for {
			c, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				defer c.Close()
				f(c, bufio.NewReader(c))
			}()
		}
	}()
	return "http://" + l.Addr().String()
}

func newTarget(t testing.TB, spec Spec, urls ...string) *Target {
	t.Helper()
	spec.URLs = Lines("urls", strings.Join(urls, "\n"))
	if spec.Timeout == 0 {
		spec.Timeout = patience
	}
	target, err := New(spec)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func await(t *testing.T, counter *atomic.Int64, n int64) {
	for deadline := time.Now().Add(patience); counter.Load() < n; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("only %d of %d in %v", counter.Load(), n, patience)
			return
		}
	}
}

// runFor counts the load until the counter has grown by n.
func runFor(t *testing.T, target *Target, l Level, counter *atomic.Int64, n int64) *Result {
	run := target.Start(t.Context(), l)
	run.Begin(1, patience)
	await(t, counter, counter.Load()+n)
	return run.End()
}

func TestProtocols(t *testing.T) {
	for _, c := range []struct {
		name            string
		spec            Spec
		level           Level
		major           int
		conns, inFlight int
	}{
		{"keep-alive", Spec{}, Level{Clients: 6}, 1, 6, 6},
		{"pool", Spec{}, Level{Clients: 6, Pool: 2}, 1, 2, 2},
		{"rate", Spec{}, Level{Clients: 64, Rate: 2000, Pool: 3}, 1, 3, 3},
		{"close", Spec{Close: true}, Level{Clients: 2}, 1, 2, 2},
		{"pipelined", Spec{Pipeline: 4}, Level{Clients: 6}, 1, 2, 6},
		{"pipelined rate", Spec{Pipeline: 4}, Level{Clients: 64, Rate: 2000, Pool: 1}, 1, 1, 4},
		{"http2", Spec{HTTP2: true}, Level{Clients: 6}, 2, 1, 6},
		{"http2 pool", Spec{HTTP2: true}, Level{Clients: 6, Pool: 3}, 2, 3, 6},
	} {
		for _, secure := range []bool{false, true} {
			t.Run(fmt.Sprint(c.name, " tls=", secure), func(t *testing.T) {
				t.Parallel()
				var paths sync.Map
				s := newSite(t, secure, func(w http.ResponseWriter, r *http.Request) {
					body, _ := io.ReadAll(r.Body)
					user, password, _ := r.BasicAuth()
					paths.Store(fmt.Sprint(r.ProtoMajor, r.Method, r.Host, r.RequestURI, r.Header["X-Tag"], user, password, string(body)), true)
					_, _ = w.Write(make([]byte, map[string]int{"GET": 10, "POST": 70_000}[r.Method])) // with a length, and in chunks
				})
				spec := c.spec
				spec.Roots, spec.Body, spec.Headers = s.roots(), []byte("order"), Lines("h", "x-tag: a\nX-Tag:b\nHost: shop")
				target := newTarget(t, spec, strings.Replace(s.URL, "//", "//ann:pw@", 1)+"/new?q=a b", "get /list", "HEAD /")
				r := runFor(t, target, c.level, &s.requests, 30)

				for _, want := range [][3]string{{"POST", "/new?q=a%20b", "order"}, {"GET", "/list"}, {"HEAD", "/"}} {
					if _, ok := paths.LoadAndDelete(fmt.Sprint(c.major, want[0], "shop", want[1], []string{"a", "b"}, "ann", "pw", want[2])); !ok {
						t.Errorf("the server never saw %v", want)
					}
				}
				for other := range paths.Range {
					t.Errorf("the server saw %v", other)
				}
				if len(r.Failures) > 0 || r.Good < 30-int64(c.conns) || r.Good > s.requests.Load() || r.Bytes < 70_000 || r.Latency.P50 <= 0 {
					t.Errorf("the server answered %d, and the result is %+v", s.requests.Load(), r)
				}
				wantConns := int64(c.conns)
				if spec.Close {
					wantConns = s.requests.Load()
				}
				if await(t, &s.conns, wantConns); s.conns.Load() != wantConns || r.Connections != c.conns || r.InFlight != c.inFlight {
					t.Errorf("the server saw %d connections, want %d; the result is %+v", s.conns.Load(), wantConns, r)
				}
			})
		}
	}
}

// The server answers only once it has four requests, and ends each connection
// with two of them unread.
func TestPipeliningSendsAheadAndAgain(t *testing.T) {
	var answered atomic.Int64
	var ending atomic.Bool
	url := rawSite(t, func(c net.Conn, in *bufio.Reader) {
		for got := 0; got < 4 && (got < 1 || !ending.Load()); {
			_ = c.SetReadDeadline(time.Now().Add(10 * time.Millisecond))
			if _, err := in.Peek(1); errors.Is(err, io.EOF) {
				return
			} else if err == nil {
				_, _ = http.ReadRequest(in)
				got++
			}
		}
		if !ending.Load() {
			fmt.Fprint(c, "HTTP/1.1 204 No Content\r\n\r\n")
		}
		fmt.Fprint(c, "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
		answered.Add(2)
		_ = c.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, in)
	})
	run := newTarget(t, Spec{Pipeline: 4}, url).Start(t.Context(), Level{Clients: 4})
	run.Begin(1, patience)
	await(t, &answered, answered.Load()+20)
	ending.Store(true)
	if r := run.End(); len(r.Failures) > 0 || r.Good < 18 || r.Dialed < 8 {
		t.Errorf("got %+v", r)
	}
}

func TestHTTP2KeepsToTheServersStreamLimit(t *testing.T) {
	s := newSite(t, false, func(http.ResponseWriter, *http.Request) {}, func(s *http.Server) { s.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: 2} })
	target := newTarget(t, Spec{HTTP2: true}, s.URL)
	if _, err := target.Probe(t.Context()); err != nil {
		t.Fatal(err)
	}
	for pool, conns := range []int{8, 1} {
		before := s.conns.Load()
		r := runFor(t, target, Level{Clients: 16, Pool: pool}, &s.requests, 200)
		if made := s.conns.Load() - before; len(r.Failures) > 0 || made != int64(conns) || r.InFlight != 2*conns {
			t.Errorf("with a pool of %d: %d connections, and %+v", pool, made, r)
		}
	}
}

func TestHTTP2ReplacesAConnectionThatTheServerRetires(t *testing.T) {
	var n atomic.Int64
	s := newSite(t, false, func(w http.ResponseWriter, _ *http.Request) {
		if n.Add(1)%20 == 0 {
			w.Header().Set("Connection", "close") // which the server turns into GOAWAY
		}
	})
	if r := runFor(t, newTarget(t, Spec{HTTP2: true}, s.URL), Level{Clients: 1}, &s.requests, 100); len(r.Failures) > 0 || r.Dialed < 3 {
		t.Errorf("got %+v", r)
	}
}

func TestAStallIsChargedToEveryRequestThatWasDue(t *testing.T) {
	t.Parallel()
	const stall = 400 * time.Millisecond
	for _, endsInStall := range []bool{false, true} {
		var stalls, stalled atomic.Int64
		release := make(chan struct{})
		s := newSite(t, false, func(http.ResponseWriter, *http.Request) {
			if stalls.CompareAndSwap(1, 0) {
				stalled.Store(1)
				<-release
			}
		})
		run := newTarget(t, Spec{}, s.URL).Start(t.Context(), Level{Clients: 1, Rate: 500})
		run.Begin(1, patience)
		stalls.Store(1)
		await(t, &stalled, 1)
		time.Sleep(stall)
		if endsInStall {
			go func() {
				<-run.stop
				close(release)
			}()
		} else {
			close(release)
			await(t, &s.requests, 200)
		}
		r := run.End()
		if r.Latency.P99 < stall*3/4 || !endsInStall && (r.Queued < 100 || r.Service.P50 > r.Latency.P50) || endsInStall && r.Unsent < 190 {
			t.Errorf("ending in the stall: %v; got %+v", endsInStall, r)
		}
	}
}

func TestRateIsNeverExceeded(t *testing.T) {
	s := newSite(t, false, func(http.ResponseWriter, *http.Request) {})
	start := time.Now()
	runFor(t, newTarget(t, Spec{}, s.URL), Level{Clients: 8, Rate: 1000}, &s.requests, 100)
	if most := time.Since(start).Milliseconds() + 2; s.requests.Load() > most {
		t.Errorf("%d requests, and at most %d were due", s.requests.Load(), most)
	}
}

func TestFailuresAreCountedByKind(t *testing.T) {
	var seen atomic.Int64
	s := newSite(t, false, func(w http.ResponseWriter, r *http.Request) {
		seen.Add(1)
		switch r.URL.Path {
		case "/busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "/moved":
			http.Redirect(w, r, "/followed", http.StatusFound)
		case "/followed":
			t.Error("a redirect was followed")
		case "/panic":
			panic(http.ErrAbortHandler)
		case "/huge":
			w.Header().Set("Content-Length", fmt.Sprint(maxBody+1))
		case "/hang":
			<-r.Context().Done()
		}
	})
	for path, want := range map[string]Failure{"/busy": "status-503", "/moved": "status-302", "/panic": Closed, "/huge": TooLarge, "/hang": Timeout} {
		for _, spec := range []Spec{{}, {Pipeline: 2}, {HTTP2: true}} {
			if want == Timeout {
				spec.Timeout = 30 * time.Millisecond
			}
			r := runFor(t, newTarget(t, spec, s.URL+path), Level{Clients: 1}, &seen, 3)
			if r.Good > 0 || len(r.Failures) != 1 || r.Failures[want] == 0 || (want == Timeout) != (r.Latency.P50 > 0) {
				t.Errorf("%s with %+v: got %+v, want only %s", path, spec, r, want)
			}
		}
	}
}

// socketOf returns the socket of an HTTP/1.1 conn that is not in use.
func socketOf(c conn) *socket {
	if p, ok := c.(*pipelined); ok {
		return p.pipe.socket
	}
	return c.(*serial).socket
}

// spaced returns the deadline of request i, if requests are far enough apart to be stale.
func spaced(i int) time.Time { return time.Now().Add(patience + time.Duration(i)*time.Second) }

func TestAServersIdleTimeoutIsNoFailure(t *testing.T) {
	t.Parallel()
	for _, secure := range []bool{false, true} {
		for _, spec := range []Spec{{}, {Pipeline: 2}} {
			s := newSite(t, secure, func(http.ResponseWriter, *http.Request) {})
			spec.Roots = s.roots()
			d := &dialer{Target: newTarget(t, spec, s.URL), ctx: t.Context()}
			c := d.newConn()
			for i := range 4 {
				if i == 2 {
					s.CloseClientConnections()
					for end := spaced(0); !socketOf(c).readable() && time.Now().Before(end); {
						time.Sleep(time.Millisecond)
					}
				}
				if answer, err := c.do(d.requests[0], spaced(i)); answer.status != http.StatusOK || d.dialed.Load() != int64(1+i/2) {
					t.Errorf("request %d, pipeline %d, TLS %v: %v, on connection %d", i, spec.Pipeline, secure, err, d.dialed.Load())
				}
			}
			c.close()
		}
	}
}

func TestADroppedRequestFailsAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	for _, spec := range []Spec{{}, {Pipeline: 2}, {HTTP2: true}} {
		var seen atomic.Int64
		s := newSite(t, false, func(http.ResponseWriter, *http.Request) {
			if seen.Add(1) == 2 {
				panic(http.ErrAbortHandler)
			}
		})
		d := &dialer{Target: newTarget(t, spec, "POST "+s.URL), ctx: t.Context()}
		c := d.newConn()
		for i := range 3 {
			if _, err := c.do(d.requests[0], spaced(i)); (err != nil && classify(err) == Closed) != (i == 1) || seen.Load() != int64(i+1) {
				t.Errorf("request %d with %+v: %v, and the server has seen %d", i, spec, err, seen.Load())
			}
		}
		c.close()
	}
}

func TestCancellingAbandonsRequests(t *testing.T) {
	var seen atomic.Int64
	s := newSite(t, false, func(_ http.ResponseWriter, r *http.Request) {
		seen.Add(1)
		<-r.Context().Done()
	})
	for i, spec := range []Spec{{}, {Close: true}, {HTTP2: true}} {
		spec.Timeout = time.Hour
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			await(t, &seen, int64(i+1))
			cancel()
		}()
		run := newTarget(t, spec, s.URL).Start(ctx, Level{Clients: 1, Rate: 1})
		run.Begin(1, patience)
		<-ctx.Done()
		if r := run.End(); r.Good > 0 {
			t.Errorf("got %+v", r)
		}
	}
}

func TestIdleConnections(t *testing.T) {
	t.Parallel()
	for _, spec := range []Spec{{}, {Close: true}, {HTTP2: true}} {
		s := newSite(t, true, func(http.ResponseWriter, *http.Request) {})
		spec.Roots = s.roots()
		idle, err := newTarget(t, spec, s.URL).Hold(t.Context(), 5, patience)
		if kept := idle.Close(); err != nil || idle.Len() != 5 || kept != 5 || s.conns.Load() != 5 {
			t.Errorf("%d opened, %d kept, %d seen: %v", idle.Len(), kept, s.conns.Load(), err)
		}
	}
	var closed atomic.Int64
	url := rawSite(t, func(c net.Conn, in *bufio.Reader) {
		_, _ = http.ReadRequest(in)
		fmt.Fprint(c, "HTTP/1.1 204 No Content\r\n\r\n")
		c.Close()
		closed.Add(1)
	})
	idle, err := newTarget(t, Spec{}, url).Hold(t.Context(), 3, patience)
	await(t, &closed, 3)
	if kept := idle.Close(); err != nil || kept != 0 {
		t.Errorf("%d kept by a server that keeps none: %v", kept, err)
	}
}

func TestPercentiles(t *testing.T) {
	h := newHistogram()
	for i := 1; i <= 10_000; i++ {
		h.record(time.Duration(i)*10*time.Microsecond, 1)
	}
	p := h.percentiles()
	for got, want := range map[time.Duration]float64{p.P50: 50, p.P75: 75, p.P90: 90, p.P99: 99, p.P999: 99.9, p.Max: 100} {
		if ms := got.Seconds() * 1e3; ms < want || ms > want*1.001 {
			t.Errorf("got %v, want %vms", got, want)
		}
	}
}
