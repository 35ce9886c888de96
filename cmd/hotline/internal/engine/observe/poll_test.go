package observe

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPoll(t *testing.T) {
	for _, c := range []struct {
		name        string
		pace        Pace
		cost        time.Duration
		limit, want int
	}{
		{"at 0, 100, 200, 300, 400, 533, 711 and 948 ms, and last", Eager, 0, 99, 9},
		{"ends at false", Eager, 0, 3, 3},
		{"fails at once", Eager, 0, 1, 1},
		{"slow", Eager, 5 * time.Millisecond, 99, 4},
		{"patient", Patient, 0, 99, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			reads := 0
			stop := c.pace.Poll(func() bool {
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
