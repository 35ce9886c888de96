package probe

import (
	"context"
	"time"

	"github.com/hotline-go/hotline/internal/corespeed"
)

func (p *prober) speeds(ctx context.Context) error {
	const (
		steps  = 20_000 // in a batch
		passes = 3      // so that a slow moment does not fall on one core
	)
	cores := p.oneOnEachCore()
	d := p.timeEach(ctx, passes*len(cores), 30*time.Millisecond)
	times := make([]samples, len(cores))
	for range passes {
		for i := range cores {
			err := together(ctx, cores[i:i+1], d, func(s *stint, _ int) {
				for !s.over() {
					start := time.Now()
					_ = corespeed.Work(steps)
					times[i].addEach(start, steps)
				}
			})
			if err != nil {
				return err
			}
		}
	}
	speeds := make([]Speed, len(cores))
	var fastest Figure
	for i, id := range cores {
		cpu, _ := p.machine.CPU(id)
		speeds[i] = Speed{CPU: id, Kind: p.machine.Kinds[cpu.Kind].Name}
		if ns := times[i].typical(); ns > 0 {
			speeds[i].Steps = 1000 / ns
		}
		fastest = max(fastest, speeds[i].Steps)
	}
	for i := range speeds {
		if fastest > 0 {
			speeds[i].Score = 100 * speeds[i].Steps / fastest
		}
	}
	p.report.Speeds = speeds
	return nil
}
