package evidence

import (
	"fmt"
	"reflect"
)

// Limits on the stacks in a file. A frame's name is stored once and a stack is
// used many times, so a small file can stand for far more than it holds.
const (
	// MaxDepth is the most frames in a stack. Go's profilers stop at 1,024.
	MaxDepth = 4096
	// MaxName is the most bytes in a function's name, without type arguments.
	MaxName = 4096
	// MaxFrames is the most frames in all samples together.
	MaxFrames = 64_000_000
	// MaxRuns is the most runs in a recording.
	MaxRuns = 10_000
)

func (r *Recording) checkSize() error {
	if len(r.Runs) > MaxRuns {
		return fmt.Errorf("more than the limit of %d runs", MaxRuns)
	}
	frames := 0
	for _, run := range r.Runs {
		if run == nil {
			continue
		}
		for _, f := range run.Frames {
			if len(f.Function) > MaxName {
				return fmt.Errorf("a function's name over the limit of %d bytes", MaxName)
			}
		}
		for _, stack := range run.Stacks {
			if len(stack) > MaxDepth {
				return fmt.Errorf("a stack over the limit of %d frames", MaxDepth)
			}
		}
		eachStackID(reflect.ValueOf(run), func(id int) {
			if inRange(id, len(run.Stacks)) {
				frames = min(frames+len(run.Stacks[id]), MaxFrames+1)
			}
		})
	}
	if frames > MaxFrames {
		return fmt.Errorf("more than the limit of %d million frames in its samples", MaxFrames/1_000_000)
	}
	return nil
}
