package load

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"syscall"
)

// A Failure is a way in which a request fails: one of the constants, or
// "status-" and the status of a response that is not a good one.
type Failure string

// The failures without a status.
const (
	Timeout   Failure = "timeout"
	Connect   Failure = "connect"   // no connection could be made
	Handshake Failure = "tls"       // the TLS handshake failed
	Closed    Failure = "closed"    // the connection ended before the response did
	Protocol  Failure = "protocol"  // the answer was not HTTP of the version in use
	TooLarge  Failure = "too-large" // the response was over the limits
	// Exhausted is the generator's own: it ran out of file descriptors or ports.
	Exhausted Failure = "exhausted"
)

func (f Failure) Error() string { return string(f) }

func statusFailure(status int) Failure { return Failure("status-" + strconv.Itoa(status)) }

// A handshakeError is a failure to set up TLS on a connection.
type handshakeError struct{ error }

func (e handshakeError) Unwrap() error { return e.error }

func classify(err error) Failure {
	if f, ok := errors.AsType[Failure](err); ok {
		return f
	}
	op, isOp := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE), errors.Is(err, syscall.EADDRNOTAVAIL):
		return Exhausted
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		return Timeout
	case isOp && op.Op == "dial":
		return Connect
	case errors.As(err, new(handshakeError)), errors.As(err, new(tls.AlertError)), isOp && op.Op == "remote error":
		return Handshake
	case isOp, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return Closed
	}
	return Protocol
}
