//go:build !windows

package load

import "time"

var clockStart = time.Now()

// clock returns the time since some fixed moment.
func clock() time.Duration { return time.Since(clockStart) }
