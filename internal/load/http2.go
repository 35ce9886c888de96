package load

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// A multiplexed conn speaks HTTP/2. It is a Transport held to one connection,
// which replaces that connection when the server asks it to.
type multiplexed struct {
	*dialer
	transport http.Transport
	socket    atomic.Pointer[socket] // the latest
}

func newMultiplexed(d *dialer) *multiplexed {
	c := &multiplexed{dialer: d}
	dial := func(context.Context, string, string) (net.Conn, error) {
		nc, s, err := d.dial(time.Now().Add(d.spec.Timeout))
		if err == nil {
			c.socket.Store(s)
		}
		return nc, err
	}
	protocols := new(http.Protocols)
	protocols.SetHTTP2(d.tls != nil)
	protocols.SetUnencryptedHTTP2(d.tls == nil)
	c.transport = http.Transport{
		DialContext: dial, DialTLSContext: dial, Protocols: protocols, MaxConnsPerHost: 1,
		DisableCompression: true, MaxResponseHeaderBytes: maxHeader, HTTP2: &http.HTTP2Config{StrictMaxConcurrentRequests: true},
	}
	return c
}

// open sends a request, since a Transport connects for nothing less.
func (c *multiplexed) open(deadline time.Time) error {
	_, err := c.do(c.requests[0], deadline)
	return err
}

func (c *multiplexed) do(r *request, deadline time.Time) (reply, error) {
	ctx, cancel := context.WithDeadline(c.ctx, deadline)
	defer cancel()
	req := r.std.WithContext(ctx)
	if len(r.body) > 0 {
		req.ContentLength = int64(len(r.body))
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(r.body)), nil }
		req.Body, _ = req.GetBody()
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	return consume(resp)
}

func (c *multiplexed) close() {
	if s := c.socket.Load(); s != nil {
		s.Close()
	}
}
