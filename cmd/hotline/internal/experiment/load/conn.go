package load

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// The limits of a response.
const (
	maxHeader = 1 << 20
	maxBody   = 64 << 20
)

// A conn is one slot in a pool of connections. When its connection ends, the next request
// makes another.
type conn interface {
	// open connects ahead of the first request.
	open(deadline time.Time) error
	// do sends a request and reads all of its response.
	do(r *request, deadline time.Time) (reply, error)
	close()
}

// A reply is what is kept of a response.
type reply struct {
	status int
	size   int64 // of the body
	header http.Header
	last   bool // the server closes the connection after it
}

// A dialer makes connections to a target, and closes them when its context ends.
type dialer struct {
	*Target
	ctx    context.Context
	dialed atomic.Int64
	remote atomic.Pointer[net.TCPAddr] // once known, it saves looking up the host again
}

func (d *dialer) newConn() conn {
	switch {
	case d.spec.HTTP2:
		return newMultiplexed(d)
	case d.spec.Pipeline > 1:
		return &pipelined{dialer: d}
	}
	return &serial{dialer: d}
}

// A socket is a TCP connection that knows whether it has been closed.
type socket struct {
	net.Conn
	release   func() bool
	closed    atomic.Bool
	raw       syscall.RawConn
	impatient bool // a read that would wait times out at once
}

func (s *socket) Read(p []byte) (int, error) {
	if s.impatient && !s.readable() {
		return 0, os.ErrDeadlineExceeded
	}
	return s.Conn.Read(p)
}

// readable reports whether a read would return without waiting.
func (s *socket) readable() bool {
	ready := true
	_ = s.raw.Control(func(fd uintptr) { ready = poll(fd) }) // if it is closed, the read says so
	return ready
}

func (s *socket) Close() error {
	s.closed.Store(true)
	s.release()
	return s.Conn.Close()
}

// dial returns a connection to speak HTTP on, and the socket below it.
func (d *dialer) dial(deadline time.Time) (net.Conn, *socket, error) {
	address := d.address
	if known := d.remote.Load(); known != nil {
		address = known.String()
	}
	tcp, err := (&net.Dialer{Deadline: deadline, KeepAlive: -1}).DialContext(d.ctx, "tcp", address)
	if err != nil {
		return nil, nil, err
	}
	d.dialed.Add(1)
	if remote, ok := tcp.RemoteAddr().(*net.TCPAddr); ok {
		d.remote.CompareAndSwap(nil, remote)
	}
	raw, _ := tcp.(*net.TCPConn).SyscallConn() // fails only for a nil connection
	s := &socket{Conn: quicken(tcp, raw), raw: raw, release: context.AfterFunc(d.ctx, func() { tcp.Close() })}
	if d.tls == nil {
		return s, s, nil
	}
	secure := tls.Client(s, d.tls)
	_ = s.SetDeadline(deadline) // if it is closed, the handshake says so
	if err = secure.Handshake(); err != nil {
		err = handshakeError{err}
	} else if d.spec.HTTP2 && secure.ConnectionState().NegotiatedProtocol != "h2" {
		err = Protocol
	}
	if err != nil {
		s.Close()
		return nil, nil, err
	}
	_ = s.SetDeadline(time.Time{})
	return secure, s, nil
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// consume reads a response to its end. After an error the connection is of no
// more use.
func consume(resp *http.Response) (reply, error) {
	r := reply{status: resp.StatusCode, header: resp.Header, last: resp.Close}
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	if resp.ContentLength > maxBody && resp.Request.Method != http.MethodHead {
		return r, TooLarge
	}
	for r.size <= maxBody {
		n, err := resp.Body.Read(buffer[:])
		if r.size += int64(n); err == io.EOF && r.size <= maxBody {
			return r, nil
		} else if err != nil && err != io.EOF {
			return r, err
		}
	}
	return r, TooLarge
}

// each calls f for 0 to n-1, a few at a time so that no accept queue overflows.
// It stops at the first error, and returns it.
func each(n int, f func(i int) error) error {
	const atOnce = 32
	var (
		next  atomic.Int64
		first atomic.Pointer[error]
		wg    sync.WaitGroup
	)
	for range min(n, atOnce) {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < n && first.Load() == nil; i = int(next.Add(1)) - 1 {
				if err := f(i); err != nil {
					first.CompareAndSwap(nil, &err)
				}
			}
		})
	}
	wg.Wait()
	if err := first.Load(); err != nil {
		return *err
	}
	return nil
}
