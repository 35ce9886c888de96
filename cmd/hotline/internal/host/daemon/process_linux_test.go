package daemon

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/gomax"
	"github.com/hotline-go/hotline/topology"
)

const roleVariable, userVariable, socketVariable = "TUNE_TEST_ROLE", "TUNE_TEST_USER", "TUNE_TEST_SOCKET"

// TestMain lets the test binary play a daemon or a client, until its input ends.
func TestMain(m *testing.M) {
	role, socket := os.Getenv(roleVariable), os.Getenv(socketVariable)
	if uid, err := strconv.Atoi(os.Getenv(userVariable)); err == nil {
		check(syscall.Setuid(uid))
	}
	switch role {
	case "":
		os.Exit(m.Run())
	case "daemon":
		d, err := New(Options{AllUsers: true, Log: slog.Default()})
		check(err)
		l, release, err := Listen(socket)
		check(err)
		defer release()
		go d.Serve(context.Background(), l)
		_, _ = io.Copy(io.Discard, os.Stdin)
	default:
		playClient(role == "busy", socket)
	}
}

// playClient answers each line of input with its controller's state.
func playClient(busy bool, socket string) {
	c, err := gomax.Start(gomax.Daemon(socket))
	check(err)
	defer c.Stop()
	for i := 0; busy && i < 2; i++ {
		go func() {
			for {
				_ = time.Now()
			}
		}()
	}
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		check(json.NewEncoder(os.Stdout).Encode(c.Stats()))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A journal is a log that may be read while it is written.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(p)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

func (j *journal) await(t *testing.T, text string) {
	t.Helper()
	await(t, fmt.Sprintf("%q in the log", text), func() bool { return strings.Contains(j.String(), text) })
}

// await logs how long a condition took, and allows it far longer than it should need.
func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	began := time.Now()
	for !holds() {
		if time.Since(began) > 2*time.Minute {
			t.Fatalf("never saw %s", what)
		}
		time.Sleep(20 * time.Millisecond)
	}
	t.Logf("saw %s after %v", what, time.Since(began).Round(10*time.Millisecond))
}

// newSocket returns a short path that any user may reach.
func newSocket(t *testing.T) string {
	dir, err := os.MkdirTemp("", "tune")
	if err == nil {
		t.Cleanup(func() { os.RemoveAll(dir) })
		err = os.Chmod(dir, 0o777|os.ModeSticky)
	}
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "s")
}

type process struct {
	*exec.Cmd
	t   *testing.T
	in  io.Writer
	out *json.Decoder
	log journal
}

// start starts the test binary in a role, on two CPUs, which is enough to divide.
func start(t *testing.T, role, socket string, env ...string) *process {
	t.Helper()
	limits, err := topology.ReadLimits(topology.Dir("/"), 0)
	if err != nil {
		t.Fatal(err)
	}
	if limits.CPUs.Len() < 2 || limits.Quota > 0 && limits.Quota < 2 {
		t.Skipf("two CPUs are needed: %+v", limits)
	}
	var two unix.CPUSet
	for cpu := range limits.CPUs.All() {
		if two.Count() < 2 {
			two.Set(cpu)
		}
	}
	p := &process{Cmd: exec.Command(os.Args[0]), t: t}
	p.Env = append(append(os.Environ(), "GOMAXPROCS=", roleVariable+"="+role, socketVariable+"="+socket), env...)
	p.Stderr = &p.log
	if p.in, err = p.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	out, err := p.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	p.out = json.NewDecoder(out)
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // the thread ends with the goroutine, and its affinity with it
		err := unix.SchedSetaffinity(0, &two)
		if err == nil {
			err = p.Start()
		}
		started <- err
	}()
	if err := <-started; err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if p.kill(); t.Failed() {
			t.Logf("log of %s %d:\n%s", role, p.Process.Pid, &p.log)
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may be dead already
	_ = p.Wait()
}

func (p *process) signal(sig os.Signal) {
	p.t.Helper()
	if err := p.Process.Signal(sig); err != nil {
		p.t.Fatal(err)
	}
}

// await waits until a client has so many Ps, with or without the daemon.
func (p *process) await(procs int, daemon bool) {
	p.t.Helper()
	await(p.t, fmt.Sprintf("%d Ps with daemon=%v", procs, daemon), func() bool {
		var s gomax.Stats
		fmt.Fprintln(p.in)
		if err := p.out.Decode(&s); err != nil {
			p.t.Fatal(err)
		}
		if s.Procs < s.Min || s.Procs > 2 {
			p.t.Fatalf("out of bounds: %+v", s)
		}
		return s.Procs == procs && s.Daemon == daemon
	})
}
