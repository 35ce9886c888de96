// Package codec wraps a library that keeps its state in the calling thread.
package codec

import (
	"hash/adler32"
	"runtime"
)

// A Codec runs requests on a thread that has been set up for the library.
type Codec struct {
	requests chan request
}

type request struct {
	packets [][]byte
	reply   chan uint32
}

// Open starts a Codec.
func Open() *Codec {
	c := &Codec{make(chan request)}
	go c.serve()
	return c
}

func (c *Codec) serve() {
	runtime.LockOSThread()
	for r := range c.requests {
		var sum uint32
		for _, packet := range r.packets {
			sum += adler32.Checksum(packet)
		}
		r.reply <- sum
	}
}

// Sum returns the sum of the packets' checksums.
func (c *Codec) Sum(packets [][]byte) (sum uint32) {
	reply := make(chan uint32)
	for i := range packets {
		c.requests <- request{packets[i : i+1], reply}
		sum += <-reply
	}
	return sum
}

// Close ends the Codec.
func (c *Codec) Close() { close(c.requests) }
