// Package tunnel counts the packets of connections, and drops connections that fall idle.
package tunnel

import (
	"encoding/binary"
	"sync/atomic"
	"time"
)

const idleTimeout = time.Minute

// A Conn is read by one goroutine.
type Conn struct {
	idle  *time.Timer
	heard atomic.Bool
	bytes [256]int // by protocol
}

// Accept returns a Conn that calls drop once it has been silent for a minute or two.
func Accept(drop func()) *Conn {
	c := new(Conn)
	c.idle = time.AfterFunc(idleTimeout, func() {
		if c.heard.Swap(false) {
			c.idle.Reset(idleTimeout)
		} else {
			drop()
		}
	})
	return c
}

// Close stops watching the connection.
func (c *Conn) Close() { c.idle.Stop() }

// Receive counts an IPv4 packet, and reports whether it is intact.
func (c *Conn) Receive(packet []byte) bool {
	if !c.heard.Load() {
		c.heard.Store(true)
	}
	var sum uint32
	for rest := packet; len(rest) >= 2; rest = rest[2:] {
		sum += uint32(binary.BigEndian.Uint16(rest))
	}
	c.bytes[packet[9]] += len(packet)
	return sum%0xffff == 0
}
