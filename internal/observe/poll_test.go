package observe

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPoll(t *testing.T) {
	for _, c := range []struct {
		name        string
		cost        time.Duration
		limit, want int
	}{
		{"at 0, 100, 200, 300, 400, 533, 711 and 948 ms, and last", 0, 99, 9},
		{"ends at false", 0, 3, 3},
		{"fails at once", 0, 1, 1},
		{"slow", 10 * time.Millisecond, 99, 4},
	} {
		synctest.Test(t, func(t *testing.T) {
			reads := 0
			stop := Poll(func() bool {
				time.Sleep(c.cost)
				reads++
				return reads < c.limit
			})
			time.Sleep(1050 * time.Millisecond)
			stop()
			if reads != c.want {
				t.Errorf("%s: %d reads, want %d", c.name, reads, c.want)
			}
		})
	}
}
