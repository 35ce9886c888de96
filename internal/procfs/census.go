package procfs

import (
	"fmt"
	"io/fs"
	"strconv"
)

// maxCensus bounds the cost of a census, at some tens of microseconds a process.
const maxCensus = 20000

// Census takes a snapshot, without threads and CPUs, of each process that it may
// read. It is nil if /proc cannot be listed or holds too many.
func (p FS) Census() map[int]Process {
	entries, err := fs.ReadDir(p.fsys, ".")
	if err != nil || len(entries) > maxCensus {
		return nil
	}
	all := map[int]Process{}
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if proc := (Process{PID: pid}); err == nil && p.read(fmt.Sprintf("%d/stat", pid), proc.parseStat) == nil {
			all[pid] = proc
		}
	}
	return all
}
