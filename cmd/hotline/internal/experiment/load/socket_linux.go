package load

import (
	"cmp"
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A rawConn reads and writes without telling the scheduler, which is safe
// because a socket in the poller never blocks. An ordinary system call on an
// idle runtime first wakes its monitor thread, which would add to every latency.
type rawConn struct {
	net.Conn
	raw         syscall.RawConn
	read, write rawCall
}

// A rawCall is one direction's system call. Its state lives here so that no
// closure need be allocated.
type rawCall struct {
	trap  uintptr
	try   func(fd uintptr) bool
	data  []byte
	n     int
	errno syscall.Errno
}

// quicken returns c with faster reads and writes, each for one goroutine at a time.
func quicken(c net.Conn, raw syscall.RawConn) net.Conn {
	q := &rawConn{Conn: c, raw: raw, read: rawCall{trap: unix.SYS_READ}, write: rawCall{trap: unix.SYS_WRITE}}
	q.read.try, q.write.try = q.read.call, q.write.call
	return q
}

// thenWait returns a function that calls send, which writes to c, and then waits
// in the poller until c has something new to read. That saves a read that would
// find nothing. And where the answer is already there, it keeps one client from
// running on while the others' answers wait.
func thenWait(c net.Conn, send func() error) func() error {
	q, ok := c.(*rawConn)
	if !ok {
		return send
	}
	var sent bool
	var sendErr error
	// Sending from within Read, which first forgets old events, loses no new one.
	step := func(uintptr) (done bool) {
		if sent {
			return true
		}
		sent, sendErr = true, send()
		return sendErr != nil
	}
	return func() error {
		sent, sendErr = false, nil
		err := q.raw.Read(step)
		return cmp.Or(sendErr, err)
	}
}

// call reports false if it must wait for the socket.
func (c *rawCall) call(fd uintptr) bool {
	for {
		n, _, errno := unix.RawSyscall(c.trap, fd, uintptr(unsafe.Pointer(&c.data[0])), uintptr(len(c.data)))
		if c.n, c.errno = int(n), errno; errno != unix.EINTR {
			return errno != unix.EAGAIN
		}
	}
}

func (c *rawCall) run(name string, wait func(func(uintptr) bool) error, data []byte) (int, error) {
	c.data = data
	err := wait(c.try)
	if c.data = nil; err != nil {
		return 0, err
	} else if c.errno != 0 {
		return 0, &net.OpError{Op: name, Net: "tcp", Err: os.NewSyscallError(name, c.errno)}
	}
	return c.n, nil
}

func (c *rawConn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := c.read.run("read", c.raw.Read, p)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (c *rawConn) Write(p []byte) (done int, err error) {
	for n := 0; done < len(p) && err == nil; done += n {
		n, err = c.write.run("write", c.raw.Write, p[done:])
	}
	return done, err
}
