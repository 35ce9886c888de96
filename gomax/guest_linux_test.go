package gomax

import (
	"log/slog"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/internal/testutil/guest"
)

// await logs how long GOMAXPROCS took to follow. The deadline allows for
// emulation on a busy host; the tests of package signals pin the reading's pace.
func await(t *testing.T, what string, procs int) {
	t.Helper()
	began := time.Now()
	for runtime.GOMAXPROCS(0) != procs {
		if time.Since(began) > time.Minute {
			t.Fatalf("%s: GOMAXPROCS is %d, want %d", what, runtime.GOMAXPROCS(0), procs)
		}
		time.Sleep(20 * time.Millisecond)
	}
	t.Logf("%s: followed after %v", what, time.Since(began).Round(10*time.Millisecond))
}

func TestGuestFollowsLimits(t *testing.T) {
	m := guest.Require(t)
	leaf := m.Cgroup("shop/web")
	m.Move(os.Getpid(), leaf)
	runtime.SetDefaultGOMAXPROCS() // package testing has fixed it
	var r rig
	c, err := Start(Logger(slog.New(slog.NewTextHandler(&r, nil))))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Stop()

	m.Write(leaf+"/cpu.max", "350000 100000")
	await(t, "a quota", 4)
	m.Write(leaf+"/../cpu.max", "100000 100000")
	await(t, "the parent's quota", 1)
	m.Write(leaf+"/../cpu.max", "max 100000")
	m.Write(leaf+"/cpuset.cpus", "0-2")
	await(t, "a cpuset", 3)

	var metrics strings.Builder
	for began := time.Now(); !strings.Contains(metrics.String(), "\ngomax_cgroup_usage_cpus "); time.Sleep(50 * time.Millisecond) {
		if err := c.WriteMetrics(&metrics); err != nil || time.Since(began) > time.Minute {
			t.Fatalf("the cgroup's use is never measured: %v", err)
		}
	}
	if c.Stop(); r.logged("signal dropped") > 0 {
		t.Errorf("log:\n%s", &r.log)
	}
	m.Write(leaf+"/cpuset.cpus", "0-5")
	await(t, "Go's own updates, after Stop", 6)
}
