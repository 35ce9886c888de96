package load

import "time"

// dueTime returns when request i is due, at the given number of requests per second.
func dueTime(i int64, rate float64) time.Duration {
	return time.Duration(float64(i) / rate * float64(time.Second))
}

// A ticket is a request that waits for a slot.
type ticket struct{ due, released time.Duration }

// start returns the time from which a request's latency counts, given when its slot became
// free and when it was sent.
func (t ticket) start(free, sent time.Duration) time.Duration {
	if t.released < free {
		return min(t.due, t.released)
	}
	return min(t.due, sent)
}

// pace releases each request at its time. A request that finds no free slot keeps that time,
// so a stall counts in the latency of every request that it delayed.
//
// Waking from a sleep can take as long as a fast server's answer. So pace sets
// its alarm early, by a lead that it adjusts until one wake-up in ten leaves too
// little time for a slot to take over. A request that is early is timed from then.
func (r *Run) pace() {
	const nudge, handOver, maxLead = 500 * time.Nanosecond, 50 * time.Microsecond, 250 * time.Microsecond
	alarm := newAlarm(r.stop)
	defer alarm.close()
	lead := maxLead / 2
	for i := int64(0); ; i++ {
		due, now := dueTime(i, r.level.Rate), r.now()
		if due-lead > now {
			if !alarm.sleep(due - lead - now) {
				return
			}
			if now = r.now(); now+handOver > due {
				lead = min(lead+9*nudge, maxLead)
			} else {
				lead = max(lead-nudge, 0)
			}
		}
		select {
		case r.due <- ticket{due, now}:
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
