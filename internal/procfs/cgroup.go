package procfs

import (
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/topology"
)

// Throttling counts the effect of a group's own quota. A parent's quota shows
// in the parent's counts.
type Throttling struct {
	Periods   int64         // in which the group wanted to run
	Throttled int64         // of those, the ones in which it used up its quota
	Time      time.Duration // held back, summed over CPUs
}

// Since returns the growth from an earlier reading.
func (t Throttling) Since(before Throttling) Throttling {
	return Throttling{t.Periods - before.Periods, t.Throttled - before.Throttled, t.Time - before.Time}
}

// ReadThrottling reads g's counts from the file system in which it was found.
func ReadThrottling(fsys fs.FS, g topology.Cgroup) (Throttling, error) {
	name := path.Join(g.Dir, "cpu.stat")
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return Throttling{}, err
	}
	var t Throttling
	for line := range strings.Lines(string(data)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		n, err := strconv.ParseInt(value, 10, 64)
		switch key {
		case "nr_periods":
			t.Periods = n
		case "nr_throttled":
			t.Throttled = n
		case "throttled_usec": // version 2
			t.Time = time.Duration(n) * time.Microsecond
		case "throttled_time": // version 1
			t.Time = time.Duration(n)
		default:
			continue
		}
		if err != nil {
			return Throttling{}, fmt.Errorf("%s: %s: %w", name, key, err)
		}
	}
	return t, nil
}
