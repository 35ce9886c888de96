// Package gateway forwards messages and keeps an audit trail of them.
package gateway

import (
	"crypto/sha256"
	"encoding/base64"
	"io"
	"sync"
)

const frameSize = 32 << 10

var frames = sync.Pool{New: func() any { return new([frameSize]byte) }}

// A Gateway forwards messages to one writer.
type Gateway struct {
	out   io.Writer
	mu    sync.Mutex
	audit [32]byte // the XOR of all messages' digests
}

// Forward records a message and passes it on.
func (g *Gateway) Forward(message []byte) error {
	g.record(message)
	return g.send(message)
}

func (g *Gateway) record(message []byte) {
	digest := sha256.Sum256(message)
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, c := range digest {
		g.audit[i] ^= c
	}
}

func (g *Gateway) send(message []byte) error {
	frame := frames.Get().(*[frameSize]byte)
	defer frames.Put(frame)
	_, err := g.out.Write(base64.StdEncoding.AppendEncode(frame[:0], message[:min(len(message), 512)]))
	return err
}
