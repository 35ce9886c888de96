//go:build !linux

package probe

import (
	"sync/atomic"
	"time"
)

// Only pinned threads call these, and only Linux can pin one.

func futexWait(*atomic.Uint32, uint32, time.Duration) {}
func futexWake(*atomic.Uint32)                        {}
