package load

import (
	"net/http"
	"time"
)

// staleAfter is how long a connection must have been unused for its end to
// count as the server's idle timeout, and not as a failed request.
const staleAfter = 250 * time.Millisecond

// A serial conn has one HTTP/1.1 request in flight, and so only one user.
type serial struct {
	*dialer
	wire     wire
	deadline time.Time // of the last use, which dates it
	used     bool      // the connection has had a response
	// flush sends a request, and flushAndWait then waits for the first of an answer.
	flush, flushAndWait func() error
}

func (c *serial) open(deadline time.Time) error {
	if c.spec.Close {
		return nil // connecting is part of each request
	}
	return c.connect(deadline)
}

func (c *serial) connect(deadline time.Time) error {
	nc, s, err := c.dial(deadline)
	if err == nil {
		c.wire.attach(nc)
		c.deadline, c.used, c.flush = deadline, false, c.wire.out.Flush
		c.flushAndWait = thenWait(s.Conn, c.flush)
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
	send := c.flush
	if c.used && !stale { // otherwise the server may have spoken already
		send = c.flushAndWait
	}
	c.used = true
	answer, err := c.wire.exchange(r, deadline, send)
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
