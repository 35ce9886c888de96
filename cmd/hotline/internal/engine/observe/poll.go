package observe

import "time"

// A Pace is the shortest pause between two readings of /proc.
type Pace time.Duration

const (
	// Eager misses little of a process that may be short.
	Eager = Pace(100 * time.Millisecond)
	// Patient suits one that was running before, and will go on.
	Patient = Pace(time.Second)
	// Manual reads only when it is asked to.
	Manual = Pace(0)
)

// Poll calls read at once, and then again until it returns false: at this pace at first,
// slowing to [Patient] as the run gets longer or if read is slow. The returned stop calls it a
// last time, unless it has returned false. The calls never overlap.
func (p Pace) Poll(read func() bool) (stop func()) {
	if !read() {
		return func() {}
	}
	if p == Manual {
		return func() { read() }
	}
	const restPerWork = 100
	interval := time.Duration(p)
	began := time.Now()
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for rest := interval; ; {
			select {
			case <-stopping:
				read()
				return
			case <-time.After(rest):
			}
			start := time.Now()
			if !read() {
				return
			}
			// The cap is for a read that was slow only because hotline was kept waiting.
			rest = min(max(interval, time.Since(began)/3, restPerWork*time.Since(start)), time.Duration(Patient))
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
