package traffic

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Connections is the number of requests that a Sender keeps under way.
	Connections = 64
	// mixLength is enough requests that a cache cannot learn them by heart.
	mixLength = 200_000
	timeout   = 30 * time.Second
)

// A Sender plays the mix round and round. Each connection sends its next request
// when the last has been answered.
type Sender struct {
	address string
	mix     []Request
	conns   []net.Conn
	next    atomic.Int64
}

// Dial opens the connections to a gateway.
func Dial(address string, key []byte) (*Sender, error) {
	s := &Sender{address: address, mix: Mix(key, mixLength)}
	for range Connections {
		conn, err := net.DialTimeout("tcp", address, timeout)
		if err != nil {
			s.Close()
			return nil, err
		}
		s.conns = append(s.conns, conn)
	}
	return s, nil
}

// Close closes the connections.
func (s *Sender) Close() {
	for _, conn := range s.conns {
		conn.Close()
	}
}

// Send sends the next n requests, or fewer if ctx ends, and returns their latencies
// in ascending order. A wrong status is an error.
func (s *Sender) Send(ctx context.Context, n int) ([]time.Duration, error) {
	end := s.next.Load() + int64(n)
	latencies := make([][]time.Duration, len(s.conns))
	errs := make([]error, len(s.conns))
	var wg sync.WaitGroup
	for i, conn := range s.conns {
		wg.Go(func() { latencies[i], errs[i] = s.play(ctx, conn, end) })
	}
	wg.Wait()
	all := slices.Concat(latencies...)
	slices.Sort(all)
	return all, cmp.Or(errs...)
}

func (s *Sender) play(ctx context.Context, conn net.Conn, end int64) (latencies []time.Duration, _ error) {
	in := bufio.NewReaderSize(conn, 8<<10)
	var out []byte
	for i := s.next.Add(1); i <= end && ctx.Err() == nil; i = s.next.Add(1) {
		r := s.mix[i%mixLength]
		out = r.Append(out[:0], s.address)
		began := time.Now()
		status, err := exchange(conn, in, out)
		if err == nil && status != r.Status {
			err = fmt.Errorf("status %d, want %d", status, r.Status)
		}
		if err != nil {
			return latencies, fmt.Errorf("%s %s: %w", r.Method, r.Target, err)
		}
		latencies = append(latencies, time.Since(began))
	}
	return latencies, nil
}

func exchange(conn net.Conn, in *bufio.Reader, request []byte) (status int, err error) {
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return 0, err
	}
	if _, err := conn.Write(request); err != nil {
		return 0, err
	}
	response, err := http.ReadResponse(in, nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, err
}

// Percentile returns the pth percentile of what Send returned.
func Percentile(latencies []time.Duration, p int) time.Duration {
	if len(latencies) == 0 {
		return 0
	}
	return latencies[(len(latencies)-1)*p/100]
}
