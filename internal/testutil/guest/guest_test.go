package guest_test

import (
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/internal/testutil/guest"
)

//guest:build ./testdata/hello
//guest:odd

func read(file string) string {
	data, _ := os.ReadFile(file)
	return strings.TrimSpace(string(data))
}

func wantNodeFiles(t *testing.T, want map[string]string) {
	t.Helper()
	for file, value := range want {
		if got := read("/sys/devices/system/node/" + file); got != value {
			t.Errorf("%s is %q, want %q", file, got, value)
		}
	}
}

func wantBornInCgroup(t *testing.T, m *guest.Machine) {
	t.Helper()
	file := t.TempDir() + "/cgroup"
	m.Start(m.Cgroup("a/b"), "hello", file)
	for start := time.Now(); read(file) == "" && time.Since(start) < time.Minute; {
		time.Sleep(20 * time.Millisecond)
	}
	if got := read(file); !strings.Contains(got, ":/a/b") {
		t.Errorf("the program started in %q, want /a/b", got)
	}
}

func TestGuestShape(t *testing.T) {
	m := guest.Require(t)
	wantNodeFiles(t, map[string]string{
		"has_memory": "0-1", "node0/cpulist": "0-3", "node1/cpulist": "4-7", "node0/distance": "10 21",
	})
	wantBornInCgroup(t, m)
	if !strings.Contains(read("testdata/hello/main.go"), "package main") {
		t.Error("testdata was not carried in")
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	c, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	c.Close()
}

func TestGuestOddShape(t *testing.T) {
	m := guest.RequireOdd(t)
	wantNodeFiles(t, map[string]string{"has_memory": "0,2", "has_cpu": "0-1"})
	wantBornInCgroup(t, m)
	if got := read("/sys/fs/cgroup/cpu/a/b/cpu.cfs_quota_us"); got != "-1" {
		t.Errorf("the v1 quota is %q, want -1", got)
	}
}

func TestGuestSetRestores(t *testing.T) {
	guest.Require(t)
	const file = "/proc/sys/net/core/somaxconn"
	old := read(file)
	t.Run("set", func(t *testing.T) {
		guest.Require(t).Set(file, "77")
		if got := read(file); got != "77" {
			t.Errorf("somaxconn is %s, want 77", got)
		}
	})
	if got := read(file); got != old {
		t.Errorf("somaxconn is %s after the test, want %s", got, old)
	}
}

// A stopper records how Require stops a test.
type stopper struct {
	testing.TB
	name string
}

func (s stopper) Name() string          { return s.name }
func (s stopper) Skipf(string, ...any)  { panic("skip") }
func (s stopper) Fatalf(string, ...any) { panic("fail") }
func (s stopper) Fatal(...any)          { panic("fail") }

func TestHostNeverYieldsAMachine(t *testing.T) {
	if os.Getenv("HOTLINE_GUEST") != "" {
		t.Skip("needs a host")
	}
	for _, c := range []struct{ name, env, want string }{
		{"TestGuestX", "", "skip"},
		{"TestGuestX", "two-nodes", "fail"},
		{"TestMisnamed", "", "fail"},
	} {
		t.Setenv("HOTLINE_GUEST", c.env)
		func() {
			defer func() {
				if got := recover(); got != c.want {
					t.Errorf("%+v: Require ended with %v", c, got)
				}
			}()
			guest.Require(stopper{t, c.name})
		}()
	}
}
