package control

import (
	"fmt"
	"strings"
	"time"
)

// Missing stands for a signal that could not be read. Any negative value does.
const Missing = -1

// Signals are one step's measurements of a process. The JSON names are part of
// the daemon's protocol.
type Signals struct {
	Elapsed time.Duration `json:"elapsed_ns"` // the length of the step
	Work    int64         `json:"work"`       // units finished in it
	Procs   int           `json:"procs"`      // GOMAXPROCS during it

	// Every decision lies from Min to Max. Max already heeds CPUs and Quota.
	Min   int     `json:"min"`
	Max   int     `json:"max"`
	CPUs  int     `json:"cpus"`  // that the process may run on
	Quota float64 `json:"quota"` // in CPUs; 0 for none

	Usage      float64 `json:"usage"`       // CPUs that the process used
	GroupUsage float64 `json:"group_usage"` // CPUs that the cgroup with the quota used
	Throttled  float64 `json:"throttled"`   // share of that cgroup's periods cut short
	Load       float64 `json:"load"`        // busy CPUs among CPUs, the process's own use included

	Delay    time.Duration `json:"delay_ns"`     // P95 of a goroutine's wait for a P
	RunQueue time.Duration `json:"run_queue_ns"` // P95 of a thread's wait for a CPU
	LockWait float64       `json:"lock_wait"`    // goroutines waiting for a lock, on average
	Wakeups  float64       `json:"wakeups"`      // goroutines scheduled, a second
}

// NoSignals returns Signals in which all that can be missing is.
func NoSignals() Signals {
	return Signals{
		Work: Missing, Usage: Missing, GroupUsage: Missing, Throttled: Missing, Load: Missing,
		Delay: Missing, RunQueue: Missing, LockWait: Missing, Wakeups: Missing,
	}
}

// smooth folds a step into a moving average. The kernel counts load in ticks of
// 10 ms and throttling in whole periods, so a single step says little.
func (s *Signals) smooth(next Signals) {
	old := *s
	*s = next
	s.Usage = blend(old.Usage, next.Usage)
	s.GroupUsage = blend(old.GroupUsage, next.GroupUsage)
	s.Throttled = blend(old.Throttled, next.Throttled)
	s.Load = blend(old.Load, next.Load)
	s.Delay = blend(old.Delay, next.Delay)
	s.LockWait = blend(old.LockWait, next.LockWait)
	s.Wakeups = blend(old.Wakeups, next.Wakeups)
}

func blend[N float64 | time.Duration](old, next N) N {
	if old < 0 || next < 0 {
		return next
	}
	return old + (next-old)/4
}

// throttled reports whether a quota holds the process back.
func (s *Signals) throttled() bool { return s.Quota > 0 && s.Throttled > 0.1 }

// crowded reports whether threads have to wait for a CPU.
func (s *Signals) crowded() bool {
	return s.Load > 0.9*float64(s.CPUs) || s.RunQueue > 2*time.Millisecond
}

// calm reports whether the offered load, and not the process, sets the pace: Ps
// are to spare and nothing is fought over. A trial could then only add latency.
func (s *Signals) calm() bool {
	switch {
	case s.Usage < 0:
		return false
	case s.Usage < 0.05:
		return true
	}
	return s.Usage < 0.7*float64(s.Procs) && !s.throttled() && !s.crowded() &&
		s.LockWait < 0.1 && s.Wakeups < 20_000*s.Usage
}

func clamp[N int | float64](n, low, high N) N { return max(low, min(n, high)) }

// Describe puts the PID's signals into words, leaving out the missing ones.
func (s *Signals) Describe() string {
	var parts []string
	add := func(known bool, format string, args ...any) {
		if known {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(s.Usage >= 0, "using %.1f CPUs", s.Usage)
	add(s.Quota > 0 && s.Throttled >= 0, "throttled in %.0f%% of periods", 100*s.Throttled)
	add(s.Load >= 0, "%.1f of %d CPUs busy", s.Load, s.CPUs)
	add(s.Delay >= 0, "goroutines wait %v", s.Delay.Round(time.Microsecond))
	add(s.RunQueue >= 0, "threads wait %v", s.RunQueue.Round(time.Microsecond))
	return strings.Join(parts, ", ")
}
