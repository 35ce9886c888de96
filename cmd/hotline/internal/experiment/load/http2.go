package load

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// A multiplexed conn speaks HTTP/2. It is a Transport held to one connection,
// which replaces that connection when the server asks it to.
type multiplexed struct {
	*dialer
	transport http.Transport
	// streams has a place for each stream that the server allows. A Transport can
	// deadlock if it is left to queue the requests beyond those.
	streams chan struct{}
	socket  atomic.Pointer[socket] // the latest
	spoke   atomic.Bool            // the server has answered in HTTP/2
}

func newMultiplexed(d *dialer) *multiplexed {
	c := &multiplexed{dialer: d, streams: make(chan struct{}, d.maxStreams)}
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

// open sends a request, because that is the only way to make a Transport connect.
func (c *multiplexed) open(deadline time.Time) error {
	_, err := c.do(c.requests[0], deadline)
	return err
}

func (c *multiplexed) do(r *request, deadline time.Time) (reply, error) {
	ctx, cancel := context.WithDeadline(c.ctx, deadline)
	defer cancel()
	select {
	case c.streams <- struct{}{}:
		defer func() { <-c.streams }()
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
	resp, err := c.transport.RoundTrip(r.with(ctx))
	var answer reply
	if err == nil {
		c.spoke.Store(true)
		answer, err = consume(resp)
		resp.Body.Close()
	}
	// net/http does not export the errors for a reset stream or a lost connection.
	if err != nil && classify(err) == Protocol && (c.spoke.Load() || strings.HasPrefix(err.Error(), "stream error")) {
		err = Closed
	}
	return answer, err
}

func (r *request) with(ctx context.Context) *http.Request {
	req := r.std.WithContext(ctx)
	if len(r.body) > 0 {
		req.ContentLength = int64(len(r.body))
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(r.body)), nil }
		req.Body, _ = req.GetBody()
	}
	return req
}

// streamLimit returns how many streams the server allows on a connection, or
// zero if it cannot tell. The limit has arrived once a response has.
func (c *multiplexed) streamLimit() int {
	ctx, cancel := context.WithTimeout(c.ctx, c.spec.Timeout)
	defer cancel()
	cc, err := c.transport.NewClientConn(ctx, c.origin.Scheme, c.address)
	if err != nil {
		return 0
	}
	defer cc.Close()
	resp, err := cc.RoundTrip(c.requests[0].with(ctx))
	if err != nil {
		return 0
	}
	resp.Body.Close()
	for cc.InFlight() > 0 && ctx.Err() == nil {
		time.Sleep(time.Millisecond) // the stream ends just after its body
	}
	return cc.Available()
}

func (c *multiplexed) close() {
	if s := c.socket.Load(); s != nil {
		s.Close()
	}
}
