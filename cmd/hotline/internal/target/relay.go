package target

import (
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// A Relay passes on to a child the signals that are sent to hotline, so that the
// child behaves as if it had been started directly.
type Relay struct {
	signals chan os.Signal
	ending  chan struct{} // closed at the first request to end
	ended   atomic.Bool
}

// NewRelay starts to collect signals. Call it before the child starts.
func NewRelay() *Relay {
	r := &Relay{signals: make(chan os.Signal, 16), ending: make(chan struct{})}
	for _, s := range relayed {
		// One that is ignored, as under nohup, must stay so for the child.
		if !signal.Ignored(s) {
			signal.Notify(r.signals, s)
		}
	}
	return r
}

// To sends the child the signals so far, and those to come.
func (r *Relay) To(child *os.Process) {
	go func() {
		var w witness
		w.start()
		defer w.stop()
		for s := range r.signals {
			if (s == os.Interrupt || s == syscall.SIGTERM) && !r.ended.Swap(true) {
				close(r.ending)
			}
			// A second signal often means "now", so the child must not get one twice.
			if !w.reached(child, s) {
				_ = child.Signal(s) // it may have exited
			}
		}
	}()
}

// Ended reports whether the child ended as the user asked, and did not fail on
// its way out. A signal to the whole process group may kill the child first, so
// it waits a moment for hotline's own.
func (r *Relay) Ended(child *os.ProcessState) bool {
	if child == nil || !endedBy(child, os.Interrupt) && !endedBy(child, syscall.SIGTERM) {
		return false
	}
	select {
	case <-r.ending:
		return true
	case <-time.After(250 * time.Millisecond):
		return r.ended.Load()
	}
}

// Stop ends the relay.
func (r *Relay) Stop() {
	signal.Stop(r.signals)
	close(r.signals)
}
