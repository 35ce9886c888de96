package load

import "time"

// dueTime returns when request i is due, at a rate a second.
func dueTime(i int64, rate float64) time.Duration {
	return time.Duration(float64(i) / rate * float64(time.Second))
}

// pace releases each request at its time. A request that finds no free slot
// keeps that time, so a stalled server is charged for all that it held up.
//
// Waking from a sleep can take as long as a fast server's answer. So pace sets
// its alarm early, by a lead that it adjusts until one wake-up in ten is late. A
// request that is released early is timed from its release.
func (r *Run) pace() {
	const nudge, maxLead = 500 * time.Nanosecond, 250 * time.Microsecond
	alarm := newAlarm(r.stop)
	defer alarm.close()
	var lead time.Duration
	for i := int64(0); ; i++ {
		due, now := dueTime(i, r.level.Rate), r.now()
		if due-lead > now {
			if !alarm.sleep(due - lead - now) {
				return
			}
			if now = r.now(); now > due {
				lead = min(lead+9*nudge, maxLead)
			} else {
				lead = max(lead-nudge, 0)
			}
		}
		select {
		case r.due <- min(due, now):
		case <-r.stop:
			return
		}
	}
}

// An alarm lets one goroutine sleep.
type alarm interface {
	// sleep waits for a positive time, and reports false if it was stopped.
	sleep(time.Duration) bool
	close()
}

// A timerAlarm uses the runtime's timers.
type timerAlarm struct{ stop <-chan struct{} }

func (a timerAlarm) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-a.stop:
		return false
	}
}

func (timerAlarm) close() {}
