// Package wait pauses work that can be canceled.
package wait

import (
	"context"
	"time"
)

// Sleep waits for d or until ctx ends, and reports whether the whole time passed.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
