// Package corespeed times a core on a fixed piece of arithmetic.
package corespeed

import (
	"math"
	"math/bits"
	"time"
)

// Work stirs four independent numbers in registers, so that both a core's clock
// and its width show, and its caches do not.
//
//go:noinline
func Work(steps int) uint64 {
	a, b, c, d := uint64(1), uint64(2), uint64(3), uint64(4)
	for i := range uint64(steps) {
		a = bits.RotateLeft64(a^i, 7) + a>>3
		b = bits.RotateLeft64(b+i, 13) ^ b>>5
		c = bits.RotateLeft64(c-i, 19) + c>>7
		d = d*0x2545f491 + i
	}
	return a ^ b ^ c ^ d
}

// Best returns the steps of Work that the caller's core does in a microsecond.
// It takes a few milliseconds and keeps the fastest batch, since interruptions
// and a clock that is still rising can only slow one down.
func Best() float64 {
	const batches, steps = 100, 20_000
	least := time.Duration(math.MaxInt64)
	for range batches {
		start := time.Now()
		_ = Work(steps)
		least = min(least, time.Since(start))
	}
	return steps * float64(time.Microsecond) / float64(max(least, 1))
}
