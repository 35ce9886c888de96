// Package protocol is the protocol between package gomax and the daemon: lines of
// JSON on a Unix socket.
//
// The daemon checks its peer and sends a [Welcome]. Then, at each step, the
// client sends a [Report] and waits for its [Reply]. No message names a process:
// the kernel says who the peer is, and a reply goes only to the one who asked.
package protocol

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hotline-go/hotline/internal/tune/control"
)

const (
	// Version changes when a field changes its meaning. Fields may be added.
	Version = 1
	// DefaultSocket is where the daemon listens unless told otherwise.
	DefaultSocket = "/run/hotline/tune.sock"

	maxLine  = 2048
	maxProcs = 1 << 16
)

// ErrNonsense is matched by the error for a message that breaks the protocol.
var ErrNonsense = errors.New("not the protocol")

// A Welcome is the daemon's first message.
type Welcome struct {
	Version int    `json:"hotline_tune"`
	Refusal string `json:"refusal,omitempty"` // why it now hangs up
}

// Check returns an error unless the client may go on.
func (w Welcome) Check() error {
	switch {
	case w.Version <= 0:
		return fmt.Errorf("%w: no welcome", ErrNonsense)
	case w.Version != Version:
		return fmt.Errorf("the daemon speaks version %d of the protocol and this program version %d: build both from one release of hotline", w.Version, Version)
	case w.Refusal != "":
		return fmt.Errorf("refused: %s", w.Refusal)
	}
	return nil
}

// A Report is one step of a client.
type Report struct {
	Step    uint64          `json:"step"`
	Config  control.Config  `json:"config"`
	Signals control.Signals `json:"signals"`
}

// Check returns an error unless the law can take r.
func (r Report) Check() error {
	if err := r.Config.Check(); err != nil {
		return fmt.Errorf("%w: %w", ErrNonsense, err)
	}
	s := r.Signals
	switch {
	case s.Min < 1 || s.Max < s.Min || s.Max > maxProcs:
		return fmt.Errorf("%w: bounds of %d to %d", ErrNonsense, s.Min, s.Max)
	case min(s.Procs, s.CPUs) < 1 || max(s.Procs, s.CPUs) > maxProcs:
		return fmt.Errorf("%w: %d Ps on %d CPUs", ErrNonsense, s.Procs, s.CPUs)
	case s.Elapsed < 0 || s.Elapsed > 24*time.Hour:
		return fmt.Errorf("%w: a step of %v", ErrNonsense, s.Elapsed)
	}
	return nil
}

// A Reply answers the report of the same step.
type Reply struct {
	Step     uint64           `json:"step"`
	Decision control.Decision `json:"decision"`
}

// Check returns an error unless r answers the report within its bounds.
func (r Reply) Check(to Report) error {
	d, s := r.Decision, to.Signals
	switch {
	case r.Step != to.Step:
		return fmt.Errorf("%w: a reply to step %d at step %d", ErrNonsense, r.Step, to.Step)
	case min(d.Procs, d.Held, d.Advice) < s.Min || max(d.Procs, d.Held, d.Advice) > s.Max:
		return fmt.Errorf("%w: settings of %d, %d and %d for bounds of %d to %d", ErrNonsense, d.Procs, d.Held, d.Advice, s.Min, s.Max)
	case d.Event != "" && !slices.Contains(control.Events, d.Event):
		return fmt.Errorf("%w: unknown event %.20q", ErrNonsense, d.Event)
	}
	return nil
}

// A Codec sends and receives messages.
type Codec struct {
	in  *bufio.Reader
	out *json.Encoder
}

// NewCodec returns a Codec for a connection.
func NewCodec(conn io.ReadWriter) *Codec {
	return &Codec{bufio.NewReaderSize(conn, maxLine), json.NewEncoder(conn)}
}

// Send writes a message.
func (c *Codec) Send(message any) error { return c.out.Encode(message) }

// Receive reads the next message into the one that it is given.
func (c *Codec) Receive(message any) error {
	line, err := c.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return fmt.Errorf("%w: a line of over %d bytes", ErrNonsense, maxLine)
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(line, message); err != nil {
		return fmt.Errorf("%w: %w", ErrNonsense, err)
	}
	return nil
}
