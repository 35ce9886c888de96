package control

import (
	"flag"
	"testing"
	"time"
)

var seeds = flag.Uint64("seeds", 20, "simulate each scenario this many times")

var (
	linear     = usl(0.002, 0)
	amdahl     = usl(0.05, 0)
	peakAt43   = usl(0.05, 0.0005)
	peakAt22   = usl(0.03, 0.002)
	peakAt8    = usl(0.1, 0.014)
	peakAt3    = usl(0.3, 0.08)
	retrograde = usl(1.2, 0.02)
)

// Each scenario is a sequence of plants that one law meets in turn.
var scenarios = []struct {
	name   string
	plants []plant
}{
	{"linear", []plant{{curve: linear}}},
	{"Amdahl", []plant{{curve: amdahl}}},
	{"peak at 43", []plant{{curve: peakAt43}}},
	{"peak at 22", []plant{{curve: peakAt22}}},
	{"peak at 8", []plant{{curve: peakAt8}}},
	{"peak at 3", []plant{{curve: peakAt3}}},
	{"peak at 1", []plant{{curve: retrograde}}},
	{"plateau", []plant{{curve: plateau}}},
	{"changing curves", []plant{{curve: peakAt8}, {curve: linear}, {curve: retrograde}, {curve: peakAt22}}},
	{"quota steps", []plant{{curve: peakAt22, quota: 8}, {curve: peakAt22}, {curve: peakAt22, quota: 2.5}, {curve: peakAt22, quota: 48}}},
	{"neighbour, robust", []plant{{curve: linear}, {curve: linear, neighbour: 40}, {curve: linear}}},
	{"neighbour, fragile", []plant{{curve: amdahl}, {curve: amdahl, neighbour: 40, fragility: 1}, {curve: amdahl}}},
}

// TestSimulation gives each plant 30 s to settle and judges the next two
// minutes, with 10% noise on every signal. With -v it prints the manual's table.
func TestSimulation(t *testing.T) {
	for _, sc := range scenarios {
		t.Run(sc.name, func(t *testing.T) {
			mean := map[Mode]float64{}
			worst := outcome{efficiency: 1}
			for _, mode := range []Mode{ModeLimits, ModeSignals, ModeSearch} {
				for seed := range *seeds {
					sim := simulate(mode, seed, 0.1)
					for i, p := range sc.plants {
						sim.run(p, 30*time.Second)
						o := sim.run(p, 2*time.Minute)
						mean[mode] += o.efficiency / float64(*seeds) / float64(len(sc.plants))
						if o.moves > 4 || o.trying > 0.2 || mode == ModeSearch && o.efficiency < 0.9 {
							t.Errorf("plant %d, mode %s, seed %d: %+v", i, mode, seed, o)
						}
						if mode == ModeSearch {
							worst = outcome{min(worst.efficiency, o.efficiency), max(worst.moves, o.moves), max(worst.trying, o.trying)}
						}
					}
				}
			}
			t.Logf("limits %3.0f%%  signals %3.0f%%  search %3.0f%% (worst run %3.0f%%, %d moves, %2.0f%% in trials)",
				100*mean[ModeLimits], 100*mean[ModeSignals], 100*mean[ModeSearch], 100*worst.efficiency, worst.moves, 100*worst.trying)
		})
	}
}
