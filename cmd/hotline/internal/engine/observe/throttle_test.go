package observe

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/procfs"
	"github.com/hotline-go/hotline/internal/testutil/guest"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
	"github.com/hotline-go/hotline/topology"
)

//guest:build ./runqueue/testdata/spin
//guest:odd

func TestMaskedFilesAreABlindSpot(t *testing.T) {
	var run evidence.Run
	o := Throttling(fstest.MapFS{}, Eager)
	o.Start(7)
	o.Stop(&run)
	if run.Throttling != nil || !strings.Contains(strings.Join(run.BlindSpots, ""), "CPU quotas could not be read") {
		t.Errorf("throttling %+v, blind spots %q", run.Throttling, run.BlindSpots)
	}
}

func TestHiddenParents(t *testing.T) {
	const v1, v2 = "cgroup none rw,cpu", "cgroup2 none rw"
	for _, c := range []struct {
		mount, member, file string
		hidden              bool
	}{{v2, "0::/", "cgroup.procs", false}, {v2, "0::/", "cgroup.events", true}, {v1, "2:cpu:/", "release_agent", false}, {v1, "2:cpu:/", "tasks", true}} {
		var run evidence.Run
		o := Throttling(machinetest.Server(1, 2, 1, "proc/self/mountinfo", "3 0 0:3 / /cg rw - "+c.mount, "proc/7/cgroup", c.member, "cg/"+c.file, ""), Eager)
		o.Start(7)
		if o.Stop(&run); run.Throttling == nil || run.Throttling.ParentsHidden != c.hidden {
			t.Errorf("%+v: throttling %+v, blind spots %q", c, run.Throttling, run.BlindSpots)
		}
	}
}

func TestAStopThatHasNotEndedCounts(t *testing.T) {
	for counts, want := range map[procfs.Throttling]time.Duration{
		{Throttled: 9}:                    800 * time.Millisecond,
		{Throttled: 9, Time: time.Second}: time.Second,
		{Throttled: 1}:                    0,
		{}:                                0,
	} {
		if got := stopped(counts, 100*time.Millisecond); got != want {
			t.Errorf("%+v: stopped for %v, want %v", counts, got, want)
		}
	}
}

// wantParentStops starts a busy program below a cgroup, on which setQuota puts
// a quota of a fiftieth of a CPU once the watch has begun.
func wantParentStops(t *testing.T, m *guest.Machine, version int, setQuota func(dir string)) {
	parent := m.Cgroup("shop")
	target := m.Start(m.Cgroup("shop/web"), "spin")
	var run evidence.Run
	o := Throttling(os.DirFS("/"), Eager)
	o.Start(target.Pid)
	setQuota(parent)
	// A busy host can hold the program up for any length of time.
	group := topology.Cgroup{Dir: strings.TrimPrefix(parent, "/")}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if counts, err := procfs.ReadThrottling(os.DirFS("/"), group); err != nil {
			t.Fatal(err)
		} else if counts.Throttled > 2 && counts.Time >= 50*time.Millisecond {
			break
		}
	}
	o.Stop(&run)
	if run.Throttling == nil || len(run.Throttling.Quotas) != 1 {
		t.Fatalf("throttling %+v, blind spots %q", run.Throttling, run.BlindSpots)
	}
	q := run.Throttling.Quotas[0]
	if q.Cgroup != "/shop" || !q.Inherited || q.Version != version || q.Quota != 2*time.Millisecond ||
		q.Throttled == 0 || q.Stopped < 50*time.Millisecond || q.Stopped > 8*run.Throttling.Wall {
		t.Errorf("in %v: %+v", run.Throttling.Wall, q)
	}
}

func TestGuestVersion2(t *testing.T) {
	m := guest.Require(t)
	wantParentStops(t, m, 2, func(dir string) { m.Set(dir+"/cpu.max", "2000 100000") })
}

func TestGuestVersion1(t *testing.T) {
	m := guest.RequireOdd(t)
	wantParentStops(t, m, 1, func(dir string) { m.Set(dir+"/cpu.cfs_quota_us", "2000") })
}
