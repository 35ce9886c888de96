//go:build !linux || !arm64

package arm64

// LineSize returns zero, since this is not linux/arm64.
func LineSize() int { return 0 }
