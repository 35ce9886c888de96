package procfs

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/hotline-go/hotline/topology"
)

func read(stat string) (Throttling, error) {
	return ReadThrottling(fstest.MapFS{"g/cpu.stat": {Data: []byte(stat)}}, topology.Cgroup{Dir: "g"})
}

func TestBothVersionsUnits(t *testing.T) {
	want := Throttling{Periods: 40, Throttled: 7, Time: 350 * time.Millisecond}
	for _, stat := range []string{
		"nr_periods 40\nnr_throttled 7\nthrottled_time 350000000\n",
		"usage_usec 9\nnr_periods 40\nnr_throttled 7\nthrottled_usec 350000\nfuture 0.5\n",
	} {
		if got, err := read(stat); got != want || err != nil {
			t.Errorf("read(%q) = %+v, %v", stat, got, err)
		}
	}
	if got := want.Since(Throttling{10, 2, 50 * time.Millisecond}); got != (Throttling{30, 5, 300 * time.Millisecond}) {
		t.Errorf("Since = %+v", got)
	}
}

func FuzzReadThrottling(f *testing.F) {
	f.Add("nr_periods 4\nnr_throttled many\n")
	f.Fuzz(func(t *testing.T, stat string) {
		if _, err := read(stat); err != nil && !strings.Contains(err.Error(), "g/cpu.stat") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
