package observe

import "time"

// Poll calls read at once, and then again until it returns false: ten times a
// second at first, so that little of a short process is missed, and down to once
// a second as the run lengthens or if read is slow. The returned stop calls it a
// last time, unless it has returned false. The calls never overlap.
func Poll(read func() bool) (stop func()) {
	if !read() {
		return func() {}
	}
	const interval, restPerWork = 100 * time.Millisecond, 50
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
			rest = min(max(interval, time.Since(began)/3, restPerWork*time.Since(start)), 10*interval)
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
