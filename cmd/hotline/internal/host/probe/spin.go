package probe

import (
	"context"
	"time"
	_ "unsafe" // for go:linkname
)

//go:linkname doSpin sync.runtime_doSpin
func doSpin()

// spinRounds times the busy waiting between two looks at a sync.Mutex that is taken.
func spinRounds(ctx context.Context, d time.Duration) samples {
	const batch = 100
	return repeatFor(ctx, d, func() time.Duration {
		start := time.Now()
		for range batch {
			doSpin()
		}
		return time.Since(start) / batch
	})
}
