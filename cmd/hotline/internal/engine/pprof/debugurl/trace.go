package debugurl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/pprof/exectrace"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// MaxTrace is the longest execution trace that is asked of a service.
const MaxTrace = 10 * time.Second

const maxTraceSize = 512 << 20

// A tracer fetches one execution trace. It keeps the trace in a temporary file,
// since reading it takes CPU time that the service needs while it is measured.
type tracer struct {
	length time.Duration // zero for no trace
	limit  int64

	cancel context.CancelFunc
	done   chan struct{}
	grace  time.Duration // how long finish waits for the rest
	file   *os.File
	err    error
}

func (t *tracer) start(ctx context.Context, s *service, timeout time.Duration) {
	if t.length == 0 {
		return
	}
	ctx, t.cancel = context.WithCancel(context.WithoutCancel(ctx))
	t.done, t.grace = make(chan struct{}), min(timeout, time.Second)
	go func() {
		defer close(t.done)
		if t.file, t.err = os.CreateTemp("", "hotline-trace"); t.err != nil {
			return
		}
		// Where an open file can be removed, not even SIGKILL leaves it behind.
		_ = os.Remove(t.file.Name())
		t.err = s.get(ctx, t.length+timeout, "trace", fmt.Sprintf("seconds=%g", t.length.Seconds()), t.save)
	}()
}

// save stores the trace. Hanging up at the limit makes the service stop tracing.
func (t *tracer) save(r io.Reader) error {
	n, err := io.Copy(t.file, io.LimitReader(r, t.limit+1))
	switch {
	case n > t.limit:
		return fmt.Errorf("it passed the limit of %d MiB; give a shorter -debug-trace", t.limit>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the service ended or hung up first; give a shorter -debug-trace")
	}
	return err
}

// finish adds the trace, if one was asked for, to run.
func (t *tracer) finish(run *evidence.Run) error {
	if t.done == nil {
		return nil
	}
	late := time.AfterFunc(t.grace, t.cancel)
	<-t.done
	late.Stop()
	t.cancel()
	if t.file != nil {
		defer os.Remove(t.file.Name())
		defer t.file.Close()
	}
	if errors.Is(t.err, context.Canceled) {
		return errors.New("the measurement ended first: measure for longer than -debug-trace")
	}
	if t.err != nil {
		return t.err
	}
	return exectrace.Read(context.Background(), io.NewSectionReader(t.file, 0, t.limit), run)
}
