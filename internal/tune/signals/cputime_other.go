//go:build !unix

package signals

import (
	"errors"
	"time"
)

func ownCPUTime() (time.Duration, error) { return 0, errors.ErrUnsupported }
