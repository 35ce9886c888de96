package observe

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

var hardwareEvents = [eventCount]event{
	cycles:       {unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CPU_CYCLES},
	instructions: {unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_INSTRUCTIONS},
	cacheMisses:  {unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CACHE_MISSES},
	remoteLoads: {unix.PERF_TYPE_HW_CACHE,
		unix.PERF_COUNT_HW_CACHE_NODE | unix.PERF_COUNT_HW_CACHE_OP_READ<<8 | unix.PERF_COUNT_HW_CACHE_RESULT_MISS<<16},
}

// A counter is one event on each of a process's threads. Later threads inherit
// it, and the counts of those that end stay readable.
type counter struct{ fds []int }

func openCounter(e event, tids []int) (*counter, error) {
	attr := unix.PerfEventAttr{
		Type: e.kind, Config: e.config, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Bits:        unix.PerfBitInherit | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
		Read_format: unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING,
	}
	c := new(counter)
	for _, tid := range tids {
		fd, err := unix.PerfEventOpen(&attr, tid, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
		switch {
		case err == nil:
			c.fds = append(c.fds, fd)
		case errors.Is(err, unix.ESRCH): // the thread has ended
		case errors.Is(err, unix.ENOENT), errors.Is(err, unix.EOPNOTSUPP), errors.Is(err, unix.ENODEV):
			c.close()
			return nil, ErrNoCounters
		default:
			c.close()
			return nil, fmt.Errorf("perf_event_open: %w", err)
		}
	}
	return c, nil
}

// read returns the count, scaled up for any time in which other events had the
// hardware. It returns nil if the event never had it.
func (c *counter) read() *int64 {
	var count, enabled, running float64
	for _, fd := range c.fds {
		var buf [24]byte
		if n, _ := unix.Read(fd, buf[:]); n == len(buf) {
			count += float64(binary.NativeEndian.Uint64(buf[0:]))
			enabled += float64(binary.NativeEndian.Uint64(buf[8:]))
			running += float64(binary.NativeEndian.Uint64(buf[16:]))
		}
	}
	if running == 0 {
		return nil
	}
	return new(int64(count * enabled / running))
}

func (c *counter) close() {
	for _, fd := range c.fds {
		unix.Close(fd)
	}
	c.fds = nil
}
