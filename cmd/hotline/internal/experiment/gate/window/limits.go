package window

import (
	"fmt"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// maxStackMemory bounds the stacks of one side's files together.
const maxStackMemory = 512 << 20

// stacks keeps one copy of each stack for all of a side's windows, and refuses too many.
type stacks struct {
	seen map[Stack]Stack
	size int
}

// addFrames adds to the weight of a sample's stack, unless it serves profiles or metrics.
func (s *stacks) addFrames(weights map[Stack]float64, frames []evidence.Frame, weight float64) error {
	if stack := NewStack(frames); !stack.observing() {
		return s.add(weights, stack, weight)
	}
	return nil
}

func (s *stacks) add(weights map[Stack]float64, stack Stack, weight float64) error {
	const perWeight, perFrame = 64, 16 // in a window, and later in a comparison
	if s.seen == nil {
		s.seen = map[Stack]Stack{}
	}
	if same, ok := s.seen[stack]; ok {
		stack = same
	} else if depth := strings.Count(string(stack), "\n"); depth >= evidence.MaxDepth {
		return fmt.Errorf("a stack is over the limit of %d frames", evidence.MaxDepth)
	} else {
		s.seen[stack], s.size = stack, s.size+perWeight+len(stack)+perFrame*depth
	}
	if _, ok := weights[stack]; !ok {
		s.size += perWeight
	}
	if weights[stack] += weight; s.size > maxStackMemory {
		return fmt.Errorf("the stacks would take more than the limit of %d MiB of memory for one side: give fewer or shorter windows", maxStackMemory>>20)
	}
	return nil
}
