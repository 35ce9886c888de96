package observe

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/threads"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
)

// Software events take the same path as hardware ones, and every machine has them.
var (
	clock   = event{unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_TASK_CLOCK}
	faults  = event{unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_PAGE_FAULTS}
	missing = event{unix.PERF_TYPE_SOFTWARE, 1 << 20}
)

func observeSelf(t *testing.T, events [eventCount]event, work func()) *evidence.Run {
	machinetest.NeedPerf(t)
	o := &counters{roster: new(threads.Roster), events: events}
	o.Start(os.Getpid())
	work()
	run := new(evidence.Run)
	o.Stop(run)
	return run
}

func TestCountsWhatExists(t *testing.T) {
	const pages = 300
	run := observeSelf(t, [...]event{clock, clock, faults, missing}, func() {
		for range pages {
			page, err := unix.Mmap(-1, 0, 1, unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
			if err != nil {
				t.Fatal(err)
			}
			page[0] = 1
			_ = unix.Munmap(page)
		}
	})
	c := run.Counters
	if c == nil || c.Cycles <= 0 || c.CacheMisses == nil || *c.CacheMisses < pages || c.RemoteLoads != nil {
		t.Errorf("counters %+v, blind spots %q; want time, %d faults, and no fourth count", c, run.BlindSpots, pages)
	}
}

func TestSaysWhenThereAreNone(t *testing.T) {
	run := observeSelf(t, [...]event{clock, missing, faults, faults}, func() {})
	if run.Counters != nil || !strings.Contains(strings.Join(run.BlindSpots, ""), "no hardware counters") {
		t.Errorf("counters %+v, blind spots %q", run.Counters, run.BlindSpots)
	}
}
