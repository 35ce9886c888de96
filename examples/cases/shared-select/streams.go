// Package streams sends frames on the streams of a session, with flow control.
package streams

import (
	"errors"
	"hash/adler32"
)

// ErrClosed means that the session has ended.
var ErrClosed = errors.New("session closed")

// A Session carries many streams.
type Session struct {
	closing chan struct{}
}

// NewSession returns an open Session.
func NewSession() *Session { return &Session{make(chan struct{})} }

// Close ends every stream.
func (s *Session) Close() { close(s.closing) }

// A Stream has a limited number of frames in flight.
type Stream struct {
	session *Session
	window  chan uint32 // the checksums of the frames in flight
}

// Open starts a stream.
func (s *Session) Open() *Stream { return &Stream{s, make(chan uint32, 128)} }

// Send records a frame as in flight, and waits while the window is full.
func (st *Stream) Send(frame []byte) error {
	sum := adler32.Checksum(frame)
	select {
	case st.window <- sum:
		return nil
	case <-st.session.closing:
		return ErrClosed
	}
}

// Ack returns the checksum of the oldest frame, and makes room for another.
func (st *Stream) Ack() uint32 { return <-st.window }
