package load

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// Idle is connections that have each made one request and then fallen silent,
// as a browser's do.
type Idle struct {
	cancel context.CancelFunc
	open   []func() bool // each reports whether its connection still is
}

// Hold opens n idle connections, within a time. If some cannot be had, it
// returns the others with the reason. They last until ctx ends or [Idle.Close].
func (t *Target) Hold(ctx context.Context, n int, within time.Duration) (*Idle, error) {
	idle, d := new(Idle), &dialer{Target: t}
	d.ctx, idle.cancel = context.WithCancel(ctx)
	var mu sync.Mutex
	end := time.Now().Add(within)
	err := each(n, func(i int) error {
		if time.Now().After(end) {
			return fmt.Errorf("opening them took over %v", within)
		}
		open, err := d.hold(t.requests[i%len(t.requests)])
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			idle.open = append(idle.open, open)
		}
		return err
	})
	return idle, err
}

func (d *dialer) hold(r *request) (open func() bool, err error) {
	var answer reply
	if deadline := time.Now().Add(d.spec.Timeout); d.spec.HTTP2 {
		c := newMultiplexed(d)
		answer, err = c.do(r, deadline)
		open = func() bool { return !c.socket.Load().closed.Load() }
	} else {
		lasting := &request{std: r.std, line: r.line, rest: r.rest}
		if d.spec.Close {
			lasting.rest = encodeRest(r, false)
		}
		var nc net.Conn
		nc, answer, err = d.once(lasting, deadline)
		open = func() bool { return silent(nc) }
	}
	switch {
	case err != nil:
		return nil, d.explain(r, answer, err)
	case answer.last:
		return nil, errors.New("the server keeps no connection open after a response")
	}
	return open, nil
}

// once makes an HTTP/1.1 request on a new connection, and keeps no buffers for it.
func (d *dialer) once(r *request, deadline time.Time) (net.Conn, reply, error) {
	nc, _, err := d.dial(deadline)
	if err != nil {
		return nil, reply{}, err
	}
	var w wire
	w.attach(nc)
	answer, err := w.exchange(r, deadline, w.out.Flush)
	return nc, answer, err
}

// silent reports whether a connection has neither ended nor anything to read.
func silent(c net.Conn) bool {
	_ = c.SetReadDeadline(time.Now().Add(200 * time.Millisecond)) // if it is closed, the read says so
	_, err := c.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// Len returns how many connections were opened.
func (i *Idle) Len() int { return len(i.open) }

// Close ends the connections, and returns how many the server had left open.
func (i *Idle) Close() int {
	defer i.cancel()
	var open atomic.Int64
	var wg sync.WaitGroup
	for _, isOpen := range i.open {
		wg.Go(func() {
			if isOpen() {
				open.Add(1)
			}
		})
	}
	wg.Wait()
	return int(open.Load())
}
