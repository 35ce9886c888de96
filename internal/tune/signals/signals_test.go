package signals

import (
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/hotline-go/hotline/internal/tune/control"
)

type machine fstest.MapFS

func (m machine) set(name, format string, args ...any) {
	m[name] = &fstest.MapFile{Data: fmt.Appendf(nil, format, args...)}
}

// newMachine has four CPUs, of which the process may use two, in a cgroup whose
// parent has a quota.
func newMachine() machine {
	m := machine{}
	m.set("sys/devices/system/cpu/online", "0-3\n")
	m.set("proc/self/cgroup", "0::/shop/web\n")
	m.set("proc/self/mountinfo", "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n")
	m.set("sys/fs/cgroup/shop/cpu.max", "150000 100000\n")
	m.set("sys/fs/cgroup/shop/web/cpu.max", "max 100000\n")
	m.set("sys/fs/cgroup/shop/web/cpuset.cpus.effective", "2-3\n")
	m.advance(0)
	return m
}

// advance sets the counters to their values after so many seconds.
func (m machine) advance(s int) {
	m.set("sys/fs/cgroup/shop/cpu.stat", "usage_usec %d\nnr_periods %d\nnr_throttled %d\n", s*1_250_000, s*10, s*4)
	m.set("proc/stat", "cpu  0 0 0 0 0 0 0 0\ncpu0 1 0 0 %d 0 0 0 0\ncpu2 1 0 0 %d 0 0 0 0\ncpu3 1 0 0 0 0 0 0 0\n", s*100, s*25)
}

func TestSignals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine()
		var log strings.Builder
		r := Self(fstest.MapFS(m), slog.New(slog.NewTextHandler(&log, nil)))
		began := time.Now()
		r.cpuTime = func() (time.Duration, error) { return time.Since(began) / 2, nil }
		if s := r.Read(); s.Max != 2 || max(s.Usage, s.GroupUsage, s.Throttled, s.Load, s.Wakeups) >= 0 {
			t.Errorf("the first reading: %+v", s)
		}

		time.Sleep(time.Second)
		m.advance(1)
		s := r.Read()
		if s.CPUs != 2 || s.Quota != 1.5 || s.Usage != 0.5 || s.GroupUsage != 1.25 || s.Throttled != 0.4 || s.Load != 1.75 ||
			s.Procs != runtime.GOMAXPROCS(0) || log.Len() > 0 {
			t.Errorf("%+v, log:\n%s", s, &log)
		}

		m.set("sys/fs/cgroup/shop/cpu.max", "50000 100000\n")
		for changed := time.Now(); r.Read().Max != 1; time.Sleep(control.Interval) {
			if time.Since(changed) > 1500*time.Millisecond {
				t.Fatal("a new quota was not seen in time")
			}
		}
	})
}

func TestMissingSignalIsDroppedAndLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine()
		var log strings.Builder
		r := Self(fstest.MapFS(m), slog.New(slog.NewTextHandler(&log, nil)))
		r.Read()
		delete(m, "proc/stat")
		m.set("sys/fs/cgroup/shop/cpu.stat", "nr_periods many\n")
		m.set("sys/fs/cgroup/shop/cpu.max", "nonsense\n")
		for range 5 {
			time.Sleep(time.Second)
			if s := r.Read(); s.Max != 2 || s.Quota != 1.5 || max(s.GroupUsage, s.Throttled, s.Load) >= 0 {
				t.Errorf("%+v", s)
			}
		}
		for _, signal := range []string{`"system load"`, "throttling", `"cgroup CPU use"`, `"quota and cpuset"`} {
			if n := strings.Count(log.String(), "signal="+signal); n != 1 {
				t.Errorf("%s is logged %d times:\n%s", signal, n, &log)
			}
		}

		for s := range 2 {
			time.Sleep(time.Second)
			m.advance(10 + s)
			r.Read()
		}
		time.Sleep(time.Second)
		m.advance(12)
		if s := r.Read(); s.Load != 1.75 || s.Throttled != 0.4 {
			t.Errorf("once they are back: %+v", s)
		}
	})
}

func TestNoFilesAtAll(t *testing.T) {
	if s := Self(fstest.MapFS{}, slog.New(slog.DiscardHandler)).Read(); s.Min != 1 || s.Max != runtime.NumCPU() || s.Procs < 1 {
		t.Errorf("%+v", s)
	}
}

func TestCgroupVersion1(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine()
		m.set("proc/self/cgroup", "3:cpu,cpuacct:/shop\n")
		m.set("proc/self/mountinfo", "30 20 0:26 / /sys/fs/cgroup rw - cgroup cgroup rw,cpu,cpuacct\n")
		m.set("sys/fs/cgroup/shop/cpu.cfs_quota_us", "300000\n")
		m.set("sys/fs/cgroup/shop/cpu.cfs_period_us", "100000\n")
		m.set("sys/fs/cgroup/shop/cpuacct.usage", "0\n")
		r := Self(fstest.MapFS(m), slog.New(slog.DiscardHandler))
		r.Read()
		time.Sleep(time.Second)
		m.set("sys/fs/cgroup/shop/cpuacct.usage", "2500000000\n")
		if s := r.Read(); s.Max != 3 || s.GroupUsage != 2.5 {
			t.Errorf("%+v", s)
		}
	})
}

func TestSchedulerSeesGoroutinesWait(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	r, s := newScheduler(), control.NoSignals()
	r.read(time.Now(), &s)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range 2 * trackingPeriod {
				for began := time.Now(); time.Since(began) < time.Millisecond; {
				}
				runtime.Gosched()
			}
		})
	}
	wg.Wait()
	if r.read(time.Now(), &s); s.Delay < time.Millisecond/2 || s.Wakeups <= 0 || s.Procs != 1 {
		t.Errorf("%+v", s)
	}
}

func TestP95(t *testing.T) {
	for _, tc := range []struct {
		after  []uint64
		bucket int
		n      uint64
	}{{[]uint64{0, 0, 500}, 0, 0}, {[]uint64{95, 0, 505}, 0, 100}, {[]uint64{94, 1, 505}, 1, 100}, {[]uint64{0, 0, 501}, 2, 1}} {
		if bucket, n := P95([]uint64{0, 0, 500}, tc.after); bucket != tc.bucket || n != tc.n {
			t.Errorf("%v: bucket %d of %d values", tc.after, bucket, n)
		}
	}
}
