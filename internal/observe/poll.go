package observe

import "time"

// Poll calls read at once, and then about ten times a second until it returns
// false. The returned stop calls it a last time, unless it has returned false.
// The calls never overlap. A slow read is called less often, down to once a
// second.
func Poll(read func() bool) (stop func()) {
	if !read() {
		return func() {}
	}
	const interval, restPerWork = 100 * time.Millisecond, 50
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
			rest = min(max(interval, restPerWork*time.Since(start)), 10*interval)
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
