package observe

import (
	"fmt"
	"io/fs"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/procfs"
	"github.com/hotline-go/hotline/topology"
)

// A throttling follows every cgroup above the process, those without a quota
// too: one may be given a quota while it is watched.
type throttling struct {
	root   fs.FS
	pace   Pace
	pid    int
	stop   func()
	groups []topology.Cgroup
	hidden bool // the last of groups has a parent
	err    error

	began, ended time.Time
	first, last  []procfs.Throttling // by index in groups
}

// Throttling returns a Meter of CPU quotas on the machine whose root directory is root.
func Throttling(root fs.FS, pace Pace) Meter {
	return &throttling{root: root, pace: pace}
}

func (o *throttling) Start(pid int) {
	limits, err := topology.ReadLimits(o.root, pid)
	o.pid, o.groups, o.err = pid, limits.Cgroups, err
	o.hidden = len(o.groups) > 0 && !isRoot(o.root, o.groups[len(o.groups)-1])
	o.stop = o.pace.Poll(o.read)
}

// isRoot tells the machine's root cgroup from a namespace's, which is also named "/".
func isRoot(root fs.FS, g topology.Cgroup) bool {
	if g.Version == 1 {
		_, err := fs.Stat(root, g.Dir+"/release_agent") // only the root has one
		return err == nil
	}
	_, err := fs.Stat(root, g.Dir+"/cgroup.events") // only the root has none
	return err != nil
}

// read fails once a container has ended and its cgroup is gone.
func (o *throttling) read() bool {
	if len(o.groups) == 0 {
		return false
	}
	counts := make([]procfs.Throttling, len(o.groups))
	for i, g := range o.groups {
		var err error
		// A group without a quota may have no cpu.stat, and needs none.
		if counts[i], err = procfs.ReadThrottling(o.root, g); err != nil && g.Quota > 0 {
			o.err = err
			return false
		}
	}
	o.last, o.ended = counts, time.Now()
	if o.first == nil {
		o.first, o.began = o.last, o.ended
	}
	return true
}

func (o *throttling) Lap(run *evidence.Run) {
	o.Stop(run)
	o.first, o.began = o.last, o.ended
}

func (o *throttling) Stop(run *evidence.Run) {
	o.stop()
	switch {
	case o.first == nil && o.err != nil:
		run.AddBlindSpot(fmt.Sprintf("CPU quotas could not be read: %v", o.err))
		return
	case o.first == nil:
		run.AddBlindSpot("CPU quotas could not be read: the process's cgroup is not mounted under /sys/fs/cgroup here")
		return
	}
	o.refreshQuotas()
	run.Throttling = &evidence.Throttling{Wall: o.ended.Sub(o.began), ParentsHidden: o.hidden}
	for i, g := range o.groups {
		if g.Quota == 0 {
			continue
		}
		counts := o.last[i].Since(o.first[i])
		run.Throttling.Quotas = append(run.Throttling.Quotas, evidence.Quota{
			Cgroup: g.Path, Version: g.Version, Inherited: i > 0, Quota: g.Quota, Period: g.Period,
			Periods: counts.Periods, Throttled: counts.Throttled, Stopped: stopped(counts, g.Period),
		})
	}
}

// stopped allows for a stop that outlasts the watch, as when a group has run far
// past a small quota: the kernel counts a stop's time only when it ends.
func stopped(counts procfs.Throttling, period time.Duration) time.Duration {
	if counts.Time == 0 && counts.Throttled > 1 {
		return time.Duration(counts.Throttled-1) * period
	}
	return counts.Time
}

// refreshQuotas picks up quotas that were set or changed during the watch.
func (o *throttling) refreshQuotas() {
	limits, _ := topology.ReadLimits(o.root, o.pid) // none, if the process has ended
	for _, now := range limits.Cgroups {
		for i, g := range o.groups {
			if g.Dir == now.Dir && now.Quota > 0 {
				o.groups[i] = now
			}
		}
	}
}
