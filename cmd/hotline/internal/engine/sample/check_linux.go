package sample

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/threads"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/perf"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/amd64"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/arm64"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// Check does what sampling a new program does, without the program: it opens a timer
// on each CPU, and maps their rings.
func Check() error {
	return check(os.Getpid(), Brisk, func(c perf.Config) (*perf.Timer, error) {
		return perf.Launch(c, func() (int, error) { return 0, nil })
	})
}

// CheckAttach opens the timers that an attach would, and closes them at once.
func CheckAttach(pid int) error {
	return check(pid, Gentle, func(c perf.Config) (*perf.Timer, error) {
		active, count := new(threads.Roster).Active(pid, false)
		return perf.Attach(c, pid, active, count)
	})
}

func check(pid int, at Pace, open func(perf.Config) (*perf.Timer, error)) error {
	arch := map[string]*isa.Arch{"amd64": amd64.Arch, "arm64": arm64.Arch}[runtime.GOARCH]
	if arch == nil {
		return fmt.Errorf("sampling on %s: %w", runtime.GOARCH, errors.ErrUnsupported)
	}
	timer, err := open(paces[at].config(arch, proc.CPUs(pid), 0))
	if err == nil {
		_, err = timer.Followed()
		timer.Close()
	}
	if denial := perf.Denial(err); denial != "" {
		return &Denial{denial, err}
	}
	return err
}
