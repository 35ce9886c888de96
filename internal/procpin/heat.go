package procpin

import (
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/internal/publish"
)

const (
	// Uses that are 10 µs apart lose at most 1% of one CPU to a shared line.
	hotWindow  = timedEvery * 10 * time.Microsecond
	timedEvery = 128
	heatTick   = 1 << 16 // nanoseconds

	// hotMoves is how often a hot word must change processors. Once could be a
	// single goroutine that was moved.
	hotMoves = 3
)

var epoch = time.Now()

// A Heat tells when a shared word is used so often, and by several processors,
// that a [Table] is worth its memory. The zero value is cold.
type Heat struct {
	// last is the latest sample: 22 bits of ticks, 2 of moves and 8 of an index.
	last atomic.Uint32
}

// Contended takes a sample, and reports whether the word is contended.
func (h *Heat) Contended() bool {
	id := Pin()
	Unpin(id)
	var at time.Duration
	if HeatEvery == timedEvery {
		at = time.Since(epoch)
	}
	return h.sample(at, uint8(id))
}

func (h *Heat) sample(at time.Duration, id uint8) bool {
	last, now := h.last.Load(), uint32(at/heatTick)<<10
	moves := last >> 8 & 3
	if (now-last&^(1<<10-1))>>10 > uint32(hotWindow/heatTick) {
		moves = 0
	} else if id != uint8(last) {
		moves = min(moves+1, hotMoves)
	}
	h.last.Store(now | moves<<8 | uint32(id))
	return moves == hotMoves
}

// A Meter is a Heat that counts the uses itself. It belongs on the word's line.
type Meter struct {
	uses atomic.Uint32 // racing users may lose a few
	heat Heat
}

// Use counts a use, and now and then reports that the word is contended.
func (m *Meter) Use() bool {
	uses := m.uses.Load() + 1
	publish.Uint32(&m.uses, uses)
	return uses%HeatEvery == 0 && m.heat.Contended()
}
