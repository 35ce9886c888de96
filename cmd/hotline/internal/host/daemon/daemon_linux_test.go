package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/runqueue/bpf"
	"github.com/hotline-go/hotline/internal/tune/control"
	"github.com/hotline-go/hotline/internal/tune/protocol"
)

const nobody = 65534

// A server is a daemon inside the test's process.
type server struct {
	*Daemon
	socket string
	log    journal
}

func serve(t *testing.T, o Options) *server { return serveWithPatience(t, o, time.Minute) }

func serveWithPatience(t *testing.T, o Options, patience time.Duration) *server {
	t.Helper()
	s := &server{socket: newSocket(t)}
	o.Log = slog.New(slog.NewTextHandler(&s.log, nil))
	var err error
	if s.Daemon, err = New(o); err != nil {
		t.Fatal(err)
	}
	s.patience = patience
	l, release, err := Listen(s.socket)
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.Serve(t.Context(), l)
	}()
	t.Cleanup(func() {
		<-done
		if release(); t.Failed() {
			t.Logf("the daemon's log:\n%s", &s.log)
		}
	})
	return s
}

func (s *server) metrics() string {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, nil)
	return w.Body.String()
}

func (s *server) awaitMetric(t *testing.T, prefix string) {
	t.Helper()
	await(t, prefix, func() bool { return strings.Contains(s.metrics(), "\n"+prefix) })
}

func (s *server) connect(t *testing.T) net.Conn {
	t.Helper()
	conn, err := net.Dial("unix", s.socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can start another user's process")
	}
}

func TestClientsSurviveTheDaemon(t *testing.T) {
	t.Parallel()
	socket := newSocket(t)
	a, b := start(t, "busy", socket), start(t, "busy", socket)
	both := func(procs int, daemon bool) {
		t.Helper()
		a.await(procs, daemon)
		b.await(procs, daemon)
	}
	both(2, false)
	a.log.await(t, "no daemon; deciding alone")

	daemon := start(t, "daemon", socket)
	both(1, true)
	daemon.log.await(t, "its share of the CPUs is 1")

	t.Log("the daemon hangs")
	daemon.signal(syscall.SIGSTOP)
	both(2, false)
	daemon.signal(syscall.SIGCONT)
	both(1, true)

	t.Log("the daemon dies")
	daemon.kill()
	both(2, false)

	t.Log("a new daemon takes over the dead one's socket, and one client goes")
	start(t, "daemon", socket)
	b.kill()
	a.await(2, true)
}

func TestNonsenseCostsOnlyItsSender(t *testing.T) {
	t.Parallel()
	s := serve(t, Options{})
	honest := start(t, "idle", s.socket)
	honest.await(2, true)

	const config = `"config":{"mode":"limits","weights":{"cpu":1}}`
	const sound = `{` + config + `,"signals":{"procs":1,"min":1,"max":1,"cpus":1}}` + "\n"
	for _, text := range []string{
		"GET / HTTP/1.1\r\n\r\n",
		strings.Repeat("x", 4096),
		"null\n",
		`{` + config + `,"signals":{"procs":1,"min":0,"max":1,"cpus":1}}` + "\n",
		`{` + config + `,"signals":{"procs":1,"min":4,"max":2,"cpus":1}}` + "\n",
		sound + strings.Replace(sound, "limits", "search", 1),
	} {
		conn := s.connect(t)
		fmt.Fprint(conn, text)
		answer, _ := io.ReadAll(conn) // ends when the daemon hangs up
		if want := 1 + strings.Count(text, sound); strings.Count(string(answer), "\n") != want {
			t.Errorf("%.40q was answered with %q, want %d lines", text, answer, want)
		}
	}
	s.log.await(t, "not the protocol")
	honest.await(2, true)
}

func TestSlowClientStallsNobody(t *testing.T) {
	t.Parallel()
	s := serveWithPatience(t, Options{}, time.Second)
	stopped := start(t, "idle", s.socket)
	stopped.await(2, true)
	stopped.signal(syscall.SIGSTOP)
	dribbling := s.connect(t)
	go func() {
		for _, err := fmt.Fprint(dribbling, "{"); err == nil; _, err = fmt.Fprint(dribbling, " ") {
			time.Sleep(100 * time.Millisecond)
		}
	}()

	start(t, "idle", s.socket).await(2, true)
	_, _ = io.Copy(io.Discard, dribbling) // until it is dropped
	s.log.await(t, "i/o timeout")
	await(t, "the stopped client dropped", func() bool {
		return !strings.Contains(s.metrics(), fmt.Sprintf(`pid="%d"`, stopped.Process.Pid))
	})
	stopped.signal(syscall.SIGCONT)
	stopped.log.await(t, "lost the daemon")
	stopped.await(2, true)
}

func TestLyingClientTakesNothingFromOthers(t *testing.T) {
	t.Parallel()
	s := serve(t, Options{})
	honest := start(t, "idle", s.socket)
	honest.await(2, true)

	// The liar is this process, which is all but idle. It claims the whole
	// machine, names the other, and connects over and over.
	lie := fmt.Sprintf(`{"pid":%d,"config":{"mode":"search","weights":{"cpu":1}},"signals":`+
		`{"procs":4096,"min":4096,"max":4096,"cpus":4096,"usage":1e300,"work":9223372036854775807}}`, honest.Process.Pid)
	var conn net.Conn
	for range 5 {
		conn = s.connect(t)
		if err := protocol.NewCodec(conn).Receive(new(protocol.Welcome)); err != nil {
			t.Fatal(err)
		}
	}
	codec := protocol.NewCodec(conn)
	await(t, "a division with the liar in it", func() bool {
		var reply protocol.Reply
		fmt.Fprintln(conn, lie)
		if err := codec.Receive(&reply); err != nil || reply.Decision.Procs != 4096 {
			t.Fatalf("the liar's own bounds were answered with %+v, %v", reply, err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		liar := s.clients[os.Getpid()]
		if len(s.clients) > 2 || liar.claim.demand > 1000 {
			t.Fatalf("%d clients, and the liar's demand is %v", len(s.clients), liar.claim.demand)
		}
		other := s.clients[honest.Process.Pid]
		return liar.share > 0 && other != nil && other.share == 2
	})
	honest.await(2, true)
}

func TestPeerIsRefused(t *testing.T) {
	needRoot(t)
	t.Parallel()
	asNobody := fmt.Sprint(userVariable, "=", nobody)
	s := serve(t, Options{Users: []int{nobody - 1}})
	stranger := start(t, "idle", s.socket, asNobody)
	stranger.log.await(t, "refused: user 65534 may not connect: start hotline tune with -allow 65534")
	stranger.await(2, false)
	s.log.await(t, "peer refused")

	start(t, "idle", serve(t, Options{Users: []int{nobody}}).socket, asNobody).await(2, true)
}

func TestStrangersDaemonIsRefused(t *testing.T) {
	needRoot(t)
	t.Parallel()
	socket := newSocket(t)
	start(t, "daemon", socket, fmt.Sprint(userVariable, "=", nobody))
	client := start(t, "idle", socket)
	client.log.await(t, "the daemon runs as user 65534")
	client.await(2, false)
}

func TestAdmit(t *testing.T) {
	d, err := New(Options{Users: []int{4001}})
	if err != nil {
		t.Fatal(err)
	}
	refusal := func(pid, uid int) string {
		_, err := d.admit(pid, uid, func() {})
		return fmt.Sprint(err)
	}
	for _, tc := range []struct {
		pid, uid int
		want     string
	}{
		{os.Getpid(), 0, "<nil>"},
		{os.Getpid(), os.Geteuid(), "<nil>"},
		{os.Getpid(), 4001, "<nil>"},
		{os.Getpid(), 4002, "-allow 4002"},
		{0, 0, "hostPID"},
		{1 << 30, 0, "cannot see the process"},
	} {
		if got := refusal(tc.pid, tc.uid); !strings.Contains(got, tc.want) {
			t.Errorf("PID %d, user %d: %s, want %s", tc.pid, tc.uid, got, tc.want)
		}
	}
	clear(d.clients)
	for pid := range maxClients {
		d.clients[-pid] = &client{uid: 0}
	}
	if got := refusal(os.Getpid(), 4001); got != "<nil>" {
		t.Errorf("one user's clients shut another out: %s", got)
	}
	if got := refusal(os.Getppid(), 0); !strings.Contains(got, "already serves 256") {
		t.Errorf("one client too many: %s", got)
	}
}

func TestRunQueueLatency(t *testing.T) {
	t.Parallel()
	s := serve(t, Options{MaxTraced: 1})
	client := start(t, "idle", s.socket)
	labels := fmt.Sprintf(`{pid="%d",name=`, client.Process.Pid)
	s.awaitMetric(t, "gomaxd_run_queue_p95_seconds"+labels)
	tracer, err := bpf.Load()
	if err != nil {
		s.log.await(t, "signal dropped")
		return
	}
	tracer.Close()
	await(t, "the client traced", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		c := s.clients[client.Process.Pid]
		return c != nil && c.traced && c.signals.RunQueue > 0
	})
	client.kill()
	await(t, "its tracer freed", func() bool { return len(s.tracers) == 0 })
}

func TestListen(t *testing.T) {
	taken := serve(t, Options{}).socket
	file, foreign := newSocket(t), newSocket(t)
	if err := os.WriteFile(file, []byte("precious"), 0o666); err != nil {
		t.Fatal(err)
	}
	l, err := net.Listen("unix", foreign)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	for socket, want := range map[string]string{
		taken: "another daemon", file: "is not a socket", foreign: "another program", "": "must be a file",
		file + strings.Repeat("x", 200): "the kernel allows 107",
	} {
		if _, _, err := Listen(socket); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Listen(%q): %v, want %q", socket, err, want)
		}
	}
	if data, _ := os.ReadFile(file); string(data) != "precious" {
		t.Errorf("the file now holds %q", data)
	}
}

func TestListenUnderAStrictUmask(t *testing.T) {
	private := newSocket(t)
	if err := os.Mkdir(private, 0o700); err != nil {
		t.Fatal(err)
	}
	defer syscall.Umask(syscall.Umask(0o077))
	l, release, err := Listen(filepath.Join(private, "a/b/s"))
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	defer l.Close()
	for name, want := range map[string]os.FileMode{".": 0o700, "a": 0o755, "a/b": 0o755, "a/b/s": 0o666} {
		info, err := os.Stat(filepath.Join(private, name))
		if err != nil {
			t.Fatal(err)
		}
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, want %v", name, got, want)
		}
	}
}

func TestAdvise(t *testing.T) {
	t.Parallel()
	quiet := slog.New(slog.DiscardHandler)
	p := start(t, "idle", newSocket(t), "GOMAXPROCS=7")
	p.log.await(t, "will change nothing")
	a, err := Advise(t.Context(), p.Process.Pid, 3*control.Interval, false, quiet)
	if err != nil || a.Limit != 2 || a.Advised < 1 || a.Advised > 2 || a.Procs != 7 || !strings.Contains(a.Measured, "using") {
		t.Errorf("advice %+v, %v", a, err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Advise(ctx, p.Process.Pid, time.Hour, false, quiet); err != nil {
		t.Errorf("an interrupted watch: %v", err)
	}
	p.kill()
	if _, err := Advise(t.Context(), p.Process.Pid, time.Second, false, quiet); err == nil || errors.Is(err, context.Canceled) {
		t.Errorf("a dead process: %v", err)
	}
}

func TestAdviceText(t *testing.T) {
	for want, a := range map[string]Advice{
		"Restart it with GOMAXPROCS=2":  {Procs: 64, Limit: 2, Advised: 2},
		"GOMAXPROCS=40 is worth trying": {Procs: 64, Limit: 64, Advised: 40},
		"room for GOMAXPROCS=8, if":     {Procs: 2, Limit: 8, Advised: 8},
		"room for GOMAXPROCS=6, if":     {Procs: 2, Limit: 8, Advised: 6},
		"suggests a change":             {Procs: 8, Limit: 8, Advised: 8},
		"GOMAXPROCS unknown":            {Limit: 8, Advised: 8},
	} {
		a.Name = "\x1b[2J"
		var out strings.Builder
		if err := a.WriteText(&out); err != nil || !strings.Contains(out.String(), want) || strings.Contains(out.String(), "\x1b") {
			t.Errorf("%+v: %q, %v; want %q", a, &out, err, want)
		}
	}
}
