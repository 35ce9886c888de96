package signals

import (
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/topology"
)

// groupCPUTime returns the CPU time that all of a cgroup's processes have used.
// Version 1 has it only where cpuacct is mounted together with cpu, as is usual.
func groupCPUTime(root fs.FS, g topology.Cgroup) (time.Duration, error) {
	name, key, unit := "cpu.stat", "usage_usec ", time.Microsecond
	if g.Version == 1 {
		name, key, unit = "cpuacct.usage", "", time.Nanosecond
	}
	name = path.Join(g.Dir, name)
	data, err := fs.ReadFile(root, name)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(data)) {
		if value, ok := strings.CutPrefix(line, key); ok {
			if n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64); err == nil {
				return time.Duration(n) * unit, nil
			}
		}
	}
	return 0, fmt.Errorf("%s gives no CPU time", name)
}
