package load

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// streams is how many requests share an HTTP/2 connection unless the pool's size
// is chosen. It is the least limit that RFC 9113 recommends to servers.
const streams = 100

// A Level is an amount of load.
type Level struct {
	// Clients is the most requests in flight. Without a Rate, each client sends
	// its next request when its last is answered.
	Clients int
	// Rate, if positive, makes requests due at even intervals, answered or not.
	Rate float64
	// Pool, if positive, is how many connections the clients share.
	Pool int
}

// shape returns the connections that a level uses, and the requests that they
// can have in flight.
func (t *Target) shape(l Level) (conns, slots int) {
	depth := t.Pipeline()
	if t.spec.HTTP2 {
		depth = min(streams, t.maxStreams)
	}
	switch {
	case l.Pool == 0:
		return (l.Clients + depth - 1) / depth, l.Clients
	case t.spec.HTTP2:
		conns = min(l.Pool, l.Clients)
		return conns, min(l.Clients, conns*min(t.maxStreams, l.Clients))
	case l.Rate > 0:
		return l.Pool, l.Pool * depth
	}
	return min(l.Pool, l.Clients), min(l.Pool*depth, l.Clients)
}

// A Run is load in progress. All its times count from its epoch.
type Run struct {
	dialer
	level  Level
	cancel context.CancelFunc
	epoch  time.Time
	conns  []conn
	slots  int

	// due holds the requests that wait for a slot. It is nil if
	// each client has a slot of its own.
	due     chan ticket
	stop    chan struct{}
	workers sync.WaitGroup

	// Responses count from begin, and no request is sent from end.
	begin, end  atomic.Int64
	zero        time.Duration // the clock at epoch
	dialedFirst int64         // by begin
	tally       tally
}

// Start opens the connections and starts to send. The caller must call
// [Run.End]. If ctx ends first, the requests in flight are abandoned.
func (t *Target) Start(ctx context.Context, l Level) *Run {
	r := &Run{level: l, stop: make(chan struct{}), tally: newTally()}
	r.Target = t
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.begin.Store(math.MaxInt64)
	r.end.Store(math.MaxInt64)
	var conns int
	conns, r.slots = t.shape(l)
	for range conns {
		r.conns = append(r.conns, r.newConn())
	}
	// What cannot be opened now is tried again by a request, and counted then.
	deadline := time.Now().Add(t.spec.Timeout)
	_ = each(conns, func(i int) error { return r.conns[i].open(deadline) })

	r.epoch, r.zero = time.Now(), clock()
	if l.Rate > 0 {
		r.due = make(chan ticket, r.slots)
		r.workers.Go(r.pace)
	} else if r.slots < l.Clients {
		r.due = make(chan ticket, l.Clients)
		for range l.Clients {
			r.due <- ticket{}
		}
	}
	for i := range r.slots {
		// Each slot starts at a different place among the URLs.
		r.workers.Go(func() { r.work(r.conns[i%conns], i*max(1, len(t.requests)/r.slots)) })
	}
	return r
}

func (r *Run) now() time.Duration { return clock() - r.zero }

// Begin ends the warm-up. From now on responses are counted, and their rate is
// taken in each of n slices of time.
func (r *Run) Begin(n int, slice time.Duration) {
	r.tally.slices, r.tally.slice, r.dialedFirst = make([]int64, n), slice, r.dialed.Load()
	r.begin.Store(int64(r.now()))
}

// End stops sending, waits for the requests in flight, and returns what was
// counted since [Run.Begin], which must have been called.
func (r *Run) End() *Result {
	end := r.now()
	r.end.Store(int64(end))
	close(r.stop)
	r.workers.Wait()
	r.cancel()
	for _, c := range r.conns {
		c.close()
	}
	if r.level.Rate > 0 {
		r.tally.addUnsent(r.level.Rate, end)
	}
	result := r.tally.result(end - time.Duration(r.begin.Load()))
	result.Connections, result.InFlight, result.Dialed = len(r.conns), r.slots, r.dialed.Load()-r.dialedFirst
	return result
}

// work sends one request after another on c.
func (r *Run) work(c conn, turn int) {
	// pause keeps a client from spinning on a server that refuses it.
	const pause = 10 * time.Millisecond
	b := batch{tally: &r.tally}
	defer b.flush()
	for free := r.now(); r.ctx.Err() == nil; turn++ {
		due, sent := free, free
		if r.due != nil {
			select {
			case t := <-r.due:
				sent = r.now()
				due = t.start(free, sent)
			case <-r.stop:
				return
			}
		}
		if sent >= time.Duration(r.end.Load()) {
			return
		}
		b.sent++
		answer, err := c.do(r.requests[turn%len(r.requests)], r.epoch.Add(sent+r.spec.Timeout))
		s := sample{lag: sent - max(due, free), queued: due < free, size: answer.size}
		free = r.now()
		s.latency, s.service = free-due, free-sent
		if err != nil {
			s.failure = classify(err)
		} else if !r.accepts(answer.status) {
			s.failure = statusFailure(answer.status)
		}
		if s.at = free - time.Duration(r.begin.Load()); s.at >= 0 {
			s.late = free >= time.Duration(r.end.Load())
			b.add(s)
		}
		if s.failure == Connect || s.failure == Exhausted {
			time.Sleep(pause)
			free = r.now()
		}
		if r.due != nil && r.level.Rate == 0 {
			r.due <- ticket{free, free}
		}
	}
}
