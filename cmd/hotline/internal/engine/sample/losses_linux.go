package sample

import (
	"fmt"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// A lap holds the running totals at the start of the evidence.
type lap struct {
	dropped       int64
	cpu, followed time.Duration
}

// losses are the samples that were due and never came.
type losses struct {
	dropped    int64 // for a full ring
	unfollowed int64 // of threads that had no timer
	refusal    error // why some had none
}

func (l losses) samples() int64 { return l.dropped + l.unfollowed }

// follow moves the timers to the threads that run. It looks for others at once if
// samples fall short of the CPU time used.
func (s *Session) follow(snapshots []isa.Snapshot, used time.Duration) {
	if s.follower == nil {
		return
	}
	s.unsampled += used * 9 / 10
	for i := range snapshots {
		s.unsampled -= snapshots[i].Period
	}
	short := s.unsampled > 2*s.follower.Period
	if short || s.unsampled < 0 {
		s.unsampled = 0
	}
	active, _ := s.opts.Threads.Active(s.pid, short)
	s.follower.Follow(active)
}

// countLosses counts those since the last call.
func (s *Session) countLosses() {
	from, to := s.lap, lap{dropped: s.timer.Lost(), cpu: s.usedCPU}
	s.lost = losses{dropped: to.dropped - from.dropped}
	if s.follower != nil {
		to.followed, s.lost.refusal = s.follower.Followed()
		s.lost.unfollowed = max(0, int64((to.cpu-from.cpu-(to.followed-from.followed))/s.follower.Period))
	}
	s.lap = to
}

func (s *Session) describeLosses(run *evidence.Run) {
	const noticeable = 20 // one part in so many
	count, _ := run.Profile.Sampled()
	if s.lost.dropped*noticeable > count {
		run.AddBlindSpot(fmt.Sprintf("%d samples were lost, because hotline got too little CPU time to read them", s.lost.dropped))
	}
	if missed := s.lost.unfollowed; missed*noticeable > max(count, noticeable*noticeable) {
		why := "they came and went, or woke, faster than they could be found; 'hotline run' sees every thread"
		if s.lost.refusal != nil {
			why = s.lost.refusal.Error()
		}
		run.AddBlindSpot(fmt.Sprintf("%d%% of the CPU time was in threads that were not sampled, because %s", 100*missed/(missed+count), why))
		run.Partial = run.Partial || missed*4 > count
	}
	if count == 0 && s.timer != nil && run.Profile.CPU > time.Second && run.Profile.Lost == 0 && (run.Profile.Kernel || s.method == evidence.MethodPtrace) {
		run.Distorted = fmt.Sprintf("%s gave no samples of %v of CPU time, as in a sandbox such as gVisor: measure outside it, or use -engine model", s.method, run.Profile.CPU.Round(time.Second))
	}
}
