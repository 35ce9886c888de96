//go:build !purego

package executor

import (
	"context"
	"fmt"
	"testing"
)

func TestSubmitDoesNotAllocate(t *testing.T) {
	e, key := open(t), fmt.Sprint("key", 1)
	allocs := testing.AllocsPerRun(1000, func() {
		_ = e.Submit(nothing)
		_ = e.TrySubmit(nothing, As(Latency))
		_ = e.SubmitContext(context.Background(), nothing, ByKey(key), As(Background))
	})
	if allocs != 0 {
		t.Errorf("three submissions allocate %v times", allocs)
	}
}
