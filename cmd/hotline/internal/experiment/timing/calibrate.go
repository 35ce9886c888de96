package timing

import (
	"context"
	"math"
	"time"
)

const (
	// shortest is the least that a calibrated benchmark is timed for. Processes
	// differ from each other by more than a longer run gains in precision, so many
	// short ones tell more than a few long ones. This one still spans two polls.
	shortest = 40 * time.Millisecond
	longest  = time.Second

	// opsPerCPU is how many operations it takes to keep the CPUs busy together.
	opsPerCPU = 8
)

// Calibrate gives variants of one benchmark the same number of iterations, so
// that they do the same work, and no process spends time on finding a number.
func Calibrate(ctx context.Context, variants []Variant) error {
	return calibrate(ctx, variants, measure)
}

func calibrate(ctx context.Context, variants []Variant, measure measureFunc) error {
	// A long set-up often builds a large heap, which is collected less often.
	once, err := measure(ctx, variants[0], Options{BenchTime: "1x"})
	if err != nil {
		return err
	}
	length := min(max(shortest.Seconds(), 2*(once.Wall.Seconds()-once.Cost)), longest.Seconds())

	fastest, slowest := math.Inf(1), 0.0
	for _, v := range variants {
		s, err := measure(ctx, v, Options{BenchTime: (shortest / 2).String()})
		if err != nil {
			return err
		}
		fastest, slowest = min(fastest, s.Cost), max(slowest, s.Cost)
	}
	n := min(max(length/fastest, float64(opsPerCPU*variants[0].Procs)), longest.Seconds()/slowest)
	for i := range variants {
		variants[i].Iterations = int(min(math.Ceil(n), 1e9)) // the testing package's limit
	}
	return nil
}
