package load

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"time"
)

// A wire speaks HTTP/1.1 on a connection. net/http parses the responses, but
// its Transport, which passes each request between three goroutines, would
// halve the rate.
type wire struct {
	net.Conn
	limit  io.LimitedReader
	in     *bufio.Reader
	out    *bufio.Writer
	parsed int // responses that had no precedent
}

// A precedent is a response of fixed length that has been parsed. Most responses
// to a request start with the same bytes until the date changes, and comparing
// those costs far less than parsing them again.
type precedent struct {
	head  []byte // up to the body
	reply reply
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

// staleAfter is the time between two requests from which the server may have ended their
// connection for being idle. The connection is then checked before the second request, because
// a request that has been written is never retried.
const staleAfter = 250 * time.Millisecond

// ended reports, without waiting, whether the server has closed a connection that has no
// request in flight, or has sent an unrequested response such as a 408. It reads through TLS,
// so that session tickets are not mistaken for a response.
func (w *wire) ended(s *socket) bool {
	_ = s.SetReadDeadline(time.Time{}) // if it is closed, the read says so
	w.limit.N, s.impatient = maxHeader, true
	_, err := w.in.Peek(1)
	s.impatient = false
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// queue buffers a request. Any error comes from the next flush.
func (w *wire) queue(r *request) {
	_, _ = w.out.Write(r.line)
	_, _ = w.out.Write(r.rest)
}

// exchange makes a request. send must flush w.out.
func (w *wire) exchange(r *request, deadline time.Time, send func() error) (reply, error) {
	_ = w.SetDeadline(deadline) // if it is closed, the write says so
	w.queue(r)
	if err := send(); err != nil {
		return reply{}, err
	}
	return w.receive(r)
}

func (w *wire) receive(r *request) (reply, error) {
	// If every response is different, remembering them gains nothing, so few are kept.
	const keepEvery = 16
	w.limit.N = maxHeader - int64(w.in.Buffered())
	if _, err := w.in.Peek(1); err != nil {
		return reply{}, err
	}
	start, _ := w.in.Peek(w.in.Buffered())
	if p := r.precedent.Load(); p != nil && bytes.HasPrefix(start, p.head) {
		return p.reply, w.skip(int64(len(p.head)) + p.reply.size)
	}
	var head []byte
	if w.parsed++; w.parsed%keepEvery == 1 {
		if i := bytes.Index(start, []byte("\r\n\r\n")); i >= 0 {
			head = bytes.Clone(start[:i+4])
		}
	}
	resp, err := w.parseHead(r) //nolint:bodyclose // Close would read a body of any size
	if err != nil {
		return reply{}, err
	}
	headSize := maxHeader - w.limit.N - int64(w.in.Buffered())
	w.limit.N = math.MaxInt64
	answer, err := consume(resp)
	if err == nil && head != nil && headSize == int64(len(head)) && (resp.ContentLength >= 0 || resp.Body == http.NoBody) {
		r.precedent.Store(&precedent{head, answer})
	}
	return answer, err
}

func (w *wire) parseHead(r *request) (*http.Response, error) {
	for {
		resp, err := http.ReadResponse(w.in, r.std)
		switch {
		case err != nil && w.limit.N <= 0:
			return nil, TooLarge
		case err != nil:
			return nil, err
		case resp.StatusCode == http.StatusSwitchingProtocols || resp.StatusCode < 100:
			return nil, Protocol
		case resp.StatusCode/100 != 1: // a 1xx comes ahead of the answer
			return resp, nil
		}
	}
}

// skip reads n bytes.
func (w *wire) skip(n int64) error {
	if n <= int64(w.in.Buffered()) {
		_, err := w.in.Discard(int(n))
		return err
	}
	w.limit.N = math.MaxInt64
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	for n > 0 {
		got, err := io.ReadFull(w.in, buffer[:min(n, int64(len(buffer)))])
		if n -= int64(got); err != nil {
			return err
		}
	}
	return nil
}
