package topology

import (
	"context"
	"io/fs"
	"iter"
	"reflect"
	"time"
)

// Watch yields the topology of fsys at once, and again whenever a CPU or node
// comes or goes or the process's [Limits] change, until ctx ends or the loop
// stops. For this machine, fsys is Dir("/").
//
// The kernel announces neither quota nor affinity changes, so Watch polls a few
// small files every interval (every second, if interval is not positive). A
// failure is yielded once, with a nil topology, and the watch goes on.
func Watch(ctx context.Context, fsys fs.FS, interval time.Duration) iter.Seq2[*Topology, error] {
	if interval <= 0 {
		interval = time.Second
	}
	return func(yield func(*Topology, error) bool) {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		w := watcher{fsys: fsys}
		for ctx.Err() == nil {
			if t, err := w.poll(); (t != nil || err != nil) && !yield(t, err) {
				return
			}
			select {
			case <-ctx.Done():
			case <-ticker.C:
			}
		}
	}
}

type watcher struct {
	fsys    fs.FS
	last    *summary // of the topology last yielded; nil after a failure
	failure string   // the error last yielded
}

// poll returns a changed topology, a new error, or neither.
func (w *watcher) poll() (*Topology, error) {
	now := summarize(w.fsys)
	if reflect.DeepEqual(now, w.last) {
		return nil, nil
	}
	t, err := Read(w.fsys)
	if err != nil {
		if w.last = nil; err.Error() == w.failure {
			return nil, nil
		}
		w.failure = err.Error()
		return nil, err
	}
	if !reflect.DeepEqual(now, summarize(w.fsys)) {
		return nil, nil // caught in mid-change: the next poll sees it whole
	}
	w.last, w.failure = now, ""
	return t, nil
}

// A summary is cheap to read, and changes whenever a topology does.
type summary struct {
	cpus, nodes, withMemory Set
	limits                  Limits
	failed                  bool
}

func summarize(fsys fs.FS) *summary {
	r := &reader{fsys: fsys}
	s := &summary{cpus: r.onlineCPUs(), nodes: r.onlineNodes()}
	s.withMemory, _ = r.list(nodeDir + "/has_memory")
	s.limits = r.limits("self", s.cpus)
	s.failed = r.err != nil
	return s
}
