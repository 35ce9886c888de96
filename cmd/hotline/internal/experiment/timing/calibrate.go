package timing

import (
	"context"
	"math"
	"strconv"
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

	// longOperation takes over ten times as long as a contended atomic add.
	longOperation = 2 * time.Microsecond
)

// BenchTime returns the -benchtime that makes a benchmark run for about d. A number of
// iterations spares the rounds that lead up to it, each with its set-up. But RunParallel
// sizes its batches from the round before, and without one its goroutines contend for
// each iteration: so a short operation gets the time itself.
func BenchTime(d time.Duration, nsPerOp float64) string {
	if nsPerOp < float64(longOperation) {
		return (d * 5 / 6).Round(time.Millisecond).String() // the testing package aims a fifth too high
	}
	return strconv.Itoa(int(math.Ceil(float64(d)/nsPerOp))) + "x"
}

// Calibrate gives variants of one benchmark the same [BenchTime], so that they do
// the same work where that can be had.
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
	if fastest >= longOperation.Seconds() {
		length = fastest * min(max(length/fastest, float64(opsPerCPU*variants[0].Procs)), longest.Seconds()/slowest)
	}
	for i := range variants {
		variants[i].BenchTime = BenchTime(time.Duration(length*1e9), fastest*1e9)
	}
	return nil
}
