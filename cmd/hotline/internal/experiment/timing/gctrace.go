package timing

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// GCTraceEnv returns the entry for [Variant.Env] that makes a process log its collections.
func GCTraceEnv() string {
	return "GODEBUG=" + strings.TrimPrefix(os.Getenv("GODEBUG")+",gctrace=1", ",")
}

// A Collection is one cycle in that log.
type Collection struct {
	Pauses  [2]time.Duration
	Marking time.Duration
	// Peak is the heap in MB when marking ended, Live what was left, and Goal what was aimed for.
	Peak, Live, Goal float64
	// Forced is set for those that the program asked for, as the testing package does before each run.
	Forced bool
}

var gcLine = regexp.MustCompile(`gc \d+ @.*: ([\d.]+)\+([\d.]+)\+([\d.]+) ms clock, .* \d+->(\d+)->(\d+) MB, (\d+) MB goal`)

// ReadCollection reads a line of a process's output, and reports whether it logs a collection.
func ReadCollection(line string) (Collection, bool) {
	m := gcLine.FindStringSubmatch(line)
	if m == nil {
		return Collection{}, false
	}
	ms := func(i int) time.Duration {
		d, _ := time.ParseDuration(m[i] + "ms")
		return d
	}
	mb := func(i int) float64 {
		x, _ := strconv.ParseFloat(m[i], 64)
		return x
	}
	return Collection{[2]time.Duration{ms(1), ms(3)}, ms(2), mb(4), mb(5), mb(6), strings.Contains(line, "(forced)")}, true
}
