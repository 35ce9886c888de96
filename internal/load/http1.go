package load

import (
	"bufio"
	"io"
	"math"
	"net"
	"net/http"
	"time"
)

// staleAfter is how long a connection must have been unused for its end to
// count as the server's idle timeout, and not as a failed request.
const staleAfter = 250 * time.Millisecond

// A wire speaks HTTP/1.1 on a connection. net/http parses the responses, but
// its Transport, which passes each request between three goroutines, would
// halve the rate.
type wire struct {
	net.Conn
	limit io.LimitedReader
	in    *bufio.Reader
	out   *bufio.Writer
}

// attach starts on a new connection, keeping any buffers.
func (w *wire) attach(c net.Conn) {
	if w.in == nil {
		w.in, w.out = bufio.NewReader(nil), bufio.NewWriter(nil)
	}
	w.Conn, w.limit.R = c, c
	w.in.Reset(&w.limit)
	w.out.Reset(c)
}

// queue buffers a request. Any error comes from the next flush.
func (w *wire) queue(r *request) {
	_, _ = w.out.Write(r.line)
	_, _ = w.out.Write(r.rest)
}

func (w *wire) receive(r *request) (reply, error) {
	w.limit.N = maxHeader
	for {
		resp, err := http.ReadResponse(w.in, r.std) //nolint:bodyclose // Close would read a body of any size
		switch {
		case err != nil && w.limit.N <= 0:
			return reply{}, TooLarge
		case err != nil:
			return reply{}, err
		case resp.StatusCode == http.StatusSwitchingProtocols:
			return reply{}, Protocol
		case resp.StatusCode/100 != 1: // a 1xx comes ahead of the answer
			w.limit.N = math.MaxInt64
			return consume(resp)
		}
	}
}

func (w *wire) exchange(r *request, deadline time.Time) (reply, error) {
	_ = w.SetDeadline(deadline) // if it is closed, the write says so
	w.queue(r)
	if err := w.out.Flush(); err != nil {
		return reply{}, err
	}
	return w.receive(r)
}

// A serial conn has one HTTP/1.1 request in flight, and so only one user.
type serial struct {
	*dialer
	wire     wire
	deadline time.Time // of the last use, which dates it
}

func (c *serial) open(deadline time.Time) error {
	if c.spec.Close {
		return nil // connecting is part of each request
	}
	return c.connect(deadline)
}

func (c *serial) connect(deadline time.Time) error {
	nc, _, err := c.dial(deadline)
	if err == nil {
		c.wire.attach(nc)
		c.deadline = deadline
	}
	return err
}

func (c *serial) do(r *request, deadline time.Time) (reply, error) {
	if c.wire.Conn == nil {
		if err := c.connect(deadline); err != nil {
			return reply{}, err
		}
	}
	stale := deadline.Sub(c.deadline) > staleAfter
	c.deadline = deadline
	answer, err := c.wire.exchange(r, deadline)
	if err != nil || answer.last || c.spec.Close {
		c.close()
	}
	if stale && timedOutIdle(answer, err) {
		return c.do(r, deadline)
	}
	return answer, err
}

// timedOutIdle reports whether an outcome is what a connection gives that the
// server has ended for being idle.
func timedOutIdle(answer reply, err error) bool {
	return err != nil && answer.status == 0 && classify(err) == Closed || answer.status == http.StatusRequestTimeout && answer.last
}

func (c *serial) close() {
	if c.wire.Conn != nil {
		c.wire.Close()
		c.wire.Conn = nil
	}
}
