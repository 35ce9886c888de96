// Package busy tells a test whether other work took the CPUs that it needed. It
// goes by the kernel's own counts, and by nothing that hotline measured.
package busy

import (
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/prometheus/procfs"
)

// Message starts the message of every test that skips because of other work.
const Message = "the machine is too busy"

// tolerated is how many of the needed CPUs other work may take.
const tolerated = 0.15

// A Watch counts the CPU time that goes to anything but this process and its descendants.
type Watch struct {
	began  time.Time
	others float64
}

// Start starts a watch.
func Start() Watch { return Watch{time.Now(), othersSeconds()} }

// Reason says how other work has left fewer than cpus CPUs free since the start.
// It returns "" if they were free, or if there is no /proc to tell.
func (w Watch) Reason(cpus int) string {
	taken := (othersSeconds() - w.others) / time.Since(w.began).Seconds()
	if taken <= float64(max(0, runtime.NumCPU()-cpus))+tolerated {
		return ""
	}
	return fmt.Sprintf("%s: other work took %.2f of its %d CPUs", Message, taken, runtime.NumCPU())
}

// othersSeconds returns the machine's busy and stolen time, less this process tree's.
func othersSeconds() float64 {
	root, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	machine, err := root.Stat()
	if err != nil {
		return 0
	}
	children := map[int][]int{}
	ticks := map[int]int{}
	all, _ := root.AllProcs()
	for _, p := range all {
		if s, err := p.Stat(); err == nil {
			children[s.PPID] = append(children[s.PPID], s.PID)
			ticks[s.PID] = int(s.UTime+s.STime) + s.CUTime + s.CSTime // with the children that have ended
		}
	}
	c := machine.CPUTotal
	seconds := c.User + c.Nice + c.System + c.IRQ + c.SoftIRQ + c.Steal
	for tree := []int{os.Getpid()}; len(tree) > 0; tree = append(tree[1:], children[tree[0]]...) {
		seconds -= float64(ticks[tree[0]]) / 100
	}
	return seconds
}
