//go:build !linux

package observe

import (
	"errors"
	"fmt"
)

var hardwareEvents [eventCount]event

type counter struct{}

func openCounter(event, []int) (*counter, error) {
	return nil, fmt.Errorf("hardware counters need Linux: %w", errors.ErrUnsupported)
}

func (*counter) read() *int64 { return nil }
func (*counter) close()       {}
