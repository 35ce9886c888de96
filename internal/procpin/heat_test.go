package procpin

import (
	"testing"
	"time"
)

func TestHeatNeedsSpeedAndSeveralProcessors(t *testing.T) {
	for _, c := range []struct {
		name       string
		gap        time.Duration
		processors int
		want       bool
	}{
		{"fast on two", hotWindow / 2, 2, true},
		{"fast on one", hotWindow / 2, 1, false},
		{"slow on many", 2 * hotWindow, 64, false},
	} {
		var h Heat
		got := false
		for i := range 1_000_000 { // long enough for the ticks to wrap
			got = h.sample(time.Duration(i)*c.gap, uint8(i%c.processors)) || got
		}
		if got != c.want {
			t.Errorf("%s: contended is %v", c.name, got)
		}
	}
}
