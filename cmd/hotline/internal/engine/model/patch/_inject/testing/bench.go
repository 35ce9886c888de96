package testing

import (
	"time"
	_ "unsafe" // for linkname
)

//go:linkname hlMark
func hlMark(mark uintptr, name string, n int)

//go:linkname hlBenchTime
func hlBenchTime() int64

// hlStarted is when the running benchmark's timer started, by hlBenchTime.
var hlStarted int64

// hlSince is how much of -benchtime has been used since the timer started.
// Real time counts too, at a discount, for work that the model cannot see.
func hlSince(start highPrecisionTime) time.Duration {
	return max(time.Duration(hlBenchTime()-hlStarted), highPrecisionTimeSince(start)/3)
}

func (b *B) hlEndRound() {
	if b.hasSub.Load() || b.skipped {
		hlMark(hlMarkParent, b.name, 0)
		return
	}
	if b.failed {
		hlMark(hlMarkFailed, b.name, b.N)
		return
	}
	hlMark(hlMarkEnd, b.name, b.N)
	if b.extra != nil {
		b.extra["ns/op"] = 0 // Times mean nothing here, and zero hides them.
	}
	b.bytes = 0
}
