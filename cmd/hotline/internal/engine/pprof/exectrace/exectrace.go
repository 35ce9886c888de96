// Package exectrace sums up a Go execution trace as evidence.
//
// The trace is streamed. Memory grows with the live goroutines and with the
// size of one generation of the trace, about a second of it, and not with its
// length.
package exectrace

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/exp/trace"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	// oldestFormat is the first that can be streamed.
	oldestFormat = 22
	// largeGeneration is the size from which it pays to free one at once.
	largeGeneration = 8 << 20
)

// HeaderSize is the number of bytes that [IsTrace] needs.
const HeaderSize = 16

var header = regexp.MustCompile(`^go 1\.(\d{1,3}) trace\x00`)

// IsTrace reports whether a file that starts with head is an execution trace.
func IsTrace(head []byte) bool { return header.Match(head) }

// Read sums up the trace in r as run.Trace. After an error, run is as it was.
func Read(ctx context.Context, r io.Reader, run *evidence.Run) error {
	s, err := follow(ctx, newMeter(r, maxMemory), false)
	if err == nil {
		run.Trace = s.summary(&run.Symbols)
	}
	return err
}

// SchedulingDelay returns how long the program's own goroutines were runnable
// before they ran, in the last round of the benchmark that was traced. It covers
// those that were woken and those that were preempted.
func SchedulingDelay(ctx context.Context, r io.Reader) (evidence.Latency, error) {
	s, err := follow(ctx, newMeter(r, maxMemory), true)
	if err != nil {
		return evidence.Latency{}, err
	}
	s.queued.merge(&s.preempted)
	return s.queued.latency(), nil
}

// follow returns the state at the end of the trace. Time with a benchmark's timer
// stopped never counts, and with lastRound neither does that before its last ResetTimer.
func follow(ctx context.Context, source *meter, lastRound bool) (*state, error) {
	in := bufio.NewReaderSize(source, 64<<10)
	head, err := in.Peek(HeaderSize)
	if source.err != nil {
		return nil, source.err
	}
	m := header.FindSubmatch(head)
	if m == nil {
		return nil, errors.New("not a Go execution trace")
	}
	if err != nil {
		return nil, damaged(err)
	}
	format, _ := strconv.Atoi(string(m[1]))
	if format < oldestFormat {
		return nil, fmt.Errorf("the execution trace is in the format of Go 1.%d, which cannot be streamed: record it with Go 1.%d or later", format, oldestFormat)
	}
	events, err := trace.NewReader(in)
	if err != nil {
		return nil, fmt.Errorf("the execution trace is in the format of Go 1.%d, which this hotline does not know: open it with a newer hotline", format)
	}

	s := newState(lastRound)
	if err := s.consume(ctx, events, source); err != nil {
		return nil, err
	}
	if s.procs == 0 {
		return nil, damaged(io.ErrUnexpectedEOF)
	}
	return s, nil
}

func (s *state) consume(ctx context.Context, events *trace.Reader, source *meter) (err error) {
	defer func() {
		// The trace reader trusts some of what it reads.
		if p := recover(); p != nil {
			err = damaged(fmt.Errorf("%v", p))
		}
	}()
	for n := 0; ; n++ {
		if n%4096 == 0 {
			if err := cmp.Or(ctx.Err(), source.checkMemory()); err != nil {
				return err
			}
		}
		ev, err := events.ReadEvent()
		switch {
		case source.err != nil:
			return source.err
		case err == io.EOF: //nolint:errorlint // a wrapped EOF means a batch that was cut short
			return nil
		case err != nil:
			return damaged(err)
		}
		s.handle(&ev)
		if ev.Kind() == trace.EventSync {
			if source.n > largeGeneration {
				runtime.GC()
			}
			source.n = 0
		}
	}
}

func damaged(err error) error {
	why, _, _ := strings.Cut(err.Error(), "\n")
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		strings.Contains(why, "truncated") || strings.Contains(why, "full batch") {
		return errors.New("the execution trace is truncated: record it again, and let the program stop the trace before it exits")
	}
	return fmt.Errorf("the execution trace is truncated or damaged (%.120s): record it again, or copy it again as a binary file", why)
}
