package load

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// errUnread is the outcome of a request that the server never looked at,
// because it had ended the connection in good order. It is sent again.
var errUnread = errors.New("the connection ended before the request")

// A pipelined conn has several HTTP/1.1 requests in flight, one for each user.
type pipelined struct {
	*dialer
	mu   sync.Mutex
	pipe *pipe // nil if there is no connection
}

// A pipe is one connection of a pipelined conn. One goroutine writes and
// another reads, so that neither side's full buffers can stop the other.
type pipe struct {
	wire
	socket *socket
	// Every call goes into both, in the same order. Each has room for all users.
	toWrite  chan *request
	toRead   chan *call
	deadline time.Time    // of the last use, which dates it
	inFlight atomic.Int32 // while it is zero, the reader leaves the wire alone
}

// A call is a request in a pipe.
type call struct {
	*request
	deadline time.Time
	reply    reply
	err      error
	done     sync.WaitGroup
}

func (c *pipelined) open(deadline time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.connect(deadline)
}

func (c *pipelined) connect(deadline time.Time) error {
	if c.pipe != nil {
		return nil
	}
	nc, s, err := c.dial(deadline)
	if err != nil {
		return err
	}
	p := &pipe{socket: s, toWrite: make(chan *request, c.spec.Pipeline), toRead: make(chan *call, c.spec.Pipeline), deadline: deadline}
	p.attach(nc)
	c.pipe = p
	go p.write()
	go c.read(p)
	return nil
}

func (c *pipelined) do(r *request, deadline time.Time) (reply, error) {
	for {
		call := &call{request: r, deadline: deadline}
		if err := c.enqueue(call); err != nil {
			return reply{}, err
		}
		if call.done.Wait(); !errors.Is(call.err, errUnread) {
			return call.reply, call.err
		}
	}
}

func (c *pipelined) enqueue(call *call) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.pipe; p != nil && call.deadline.Sub(p.deadline) > staleAfter && p.inFlight.Load() == 0 && p.ended(p.socket) {
		c.dropLocked(p)
	}
	if err := c.connect(call.deadline); err != nil {
		return err
	}
	p := c.pipe
	p.deadline = call.deadline
	// A server that answers without reading would leave no room to write.
	select {
	case p.toWrite <- call.request:
	default:
		return Protocol
	}
	call.done.Add(1)
	p.inFlight.Add(1)
	p.toRead <- call
	return nil
}

// write sends the requests that are ready together in one system call.
func (p *pipe) write() {
	for r := range p.toWrite {
		if p.queue(r); len(p.toWrite) == 0 {
			runtime.Gosched() // the other users may be about to add theirs
		}
		if len(p.toWrite) == 0 {
			_ = p.out.Flush() // the reader sees why, after the responses that did come
		}
	}
}

func (c *pipelined) read(p *pipe) {
	var end error // why the connection is of no more use
	for call := range p.toRead {
		if call.err = end; end == nil {
			_ = p.SetReadDeadline(call.deadline) // if it is closed, the read says so
			call.reply, call.err = p.receive(call.request)
			if end = call.err; end == nil && call.reply.last {
				end = errUnread
			}
			if end != nil {
				c.drop(p)
			}
		}
		p.inFlight.Add(-1)
		call.done.Done()
	}
}

// drop ends p, unless it has been ended.
func (c *pipelined) drop(p *pipe) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropLocked(p)
}

func (c *pipelined) dropLocked(p *pipe) {
	if p != nil && c.pipe == p {
		c.pipe = nil
		close(p.toWrite)
		close(p.toRead)
		p.Close()
	}
}

func (c *pipelined) close() {
	c.mu.Lock()
	p := c.pipe
	c.mu.Unlock()
	c.drop(p)
}
