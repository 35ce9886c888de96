package load

import "time"

// A serial conn has one HTTP/1.1 request in flight, and so only one user.
type serial struct {
	*dialer
	wire     wire
	socket   *socket
	deadline time.Time // of the last use, which dates it
	used     bool      // the connection has had a response
	// flush sends a request, and flushAndWait then waits for the response to begin.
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
		c.socket, c.deadline, c.used, c.flush = s, deadline, false, c.wire.out.Flush
		c.flushAndWait = thenWait(s.Conn, c.flush)
	}
	return err
}

func (c *serial) do(r *request, deadline time.Time) (reply, error) {
	stale := deadline.Sub(c.deadline) > staleAfter
	if stale && c.wire.Conn != nil && c.wire.ended(c.socket) {
		c.close()
	}
	if c.wire.Conn == nil {
		if err := c.connect(deadline); err != nil {
			return reply{}, err
		}
	}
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
	return answer, err
}

func (c *serial) close() {
	if c.wire.Conn != nil {
		c.wire.Close()
		c.wire.Conn = nil
	}
}
