package reporttest

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	wall          = 10 * time.Second
	looks         = 400
	samplesPerCPU = 4000
)

// Time returns the time of some CPUs or goroutines over the length of a [Sketch].
func Time(n float64) time.Duration { return time.Duration(n * float64(wall)) }

// A Sketch makes the evidence of a run from a description of where its CPUs and
// goroutines are. It has no noise.
type Sketch struct {
	*evidence.Run
	// Taken is the CPUs that are spoken for, busy or idle.
	Taken float64

	from, to float64 // the phase that is being described
	places   []place // by index in Census.Waits
}

// A place holds some goroutines during a part of the run.
type place struct{ goroutines, from, to float64 }

// Service starts the sketch of a process that was attached to, on a quiet machine.
func Service(cpus int) *Sketch {
	return &Sketch{to: 1, Run: &evidence.Run{
		Mode: evidence.ModeAttach, Program: "app", Method: evidence.MethodPerf, CPUs: cpus, LineSize: 64,
		Profile:    evidence.Profile{Wall: wall, Kernel: true, Goroutines: 8 * cpus},
		Census:     &evidence.Census{Looks: looks},
		RunQueue:   &evidence.RunQueue{PID: 7, Wall: wall, CPUs: cpus, Timeslices: 1000},
		Throttling: &evidence.Throttling{Wall: wall},
	}}
}

// Benchmark starts the sketch of a benchmark. Its speed-up is the CPUs that do what
// [Sketch.Useful] describes.
func Benchmark(cpus int) *Sketch {
	s := Service(cpus)
	s.Mode, s.Program, s.Package, s.Benchmark, s.Baseline = evidence.ModeTest, "", "main", "BenchmarkApp", &evidence.Profile{Kernel: true, Goroutines: 1}
	return s
}

// During makes what is described next hold only for a part of the run, from 0 to 1.
func (s *Sketch) During(from, to float64) { s.from, s.to = from, to }

// Stack interns a stack, written innermost first: "mallocgc main.build:12". A name
// without a package is the runtime's.
func (s *Sketch) Stack(names string) evidence.StackID {
	var frames []evidence.Frame
	for word := range strings.FieldsSeq(names) {
		name, number, _ := strings.Cut(word, ":")
		line, _ := strconv.Atoi(number) // zero if there is none
		if name[0] == '[' {
			frames = append(frames, evidence.Frame{Function: strings.Replace(name, "[C]", evidence.ForeignPrefix, 1)})
			continue
		} else if name[0] == '(' || !strings.Contains(name, ".") {
			name = "runtime." + name
		}
		frames = append(frames, evidence.Frame{Function: name, File: "/src/app/app.go", Line: max(1, line)})
	}
	return s.Intern(frames)
}

// Busy keeps some CPUs busy in a stack.
func (s *Sketch) Busy(names string, cpus float64) evidence.Sample {
	mean := cpus * (s.to - s.from)
	sample := evidence.Sample{Stack: s.Stack(names), Count: int64(math.Ceil(mean * samplesPerCPU)), Time: Time(mean)}
	s.Profile.Samples, s.Profile.CPU, s.Taken = append(s.Profile.Samples, sample), s.Profile.CPU+sample.Time, s.Taken+mean
	if !strings.HasSuffix(names, "mcall") && !strings.HasSuffix(names, "morestack") { // those are no goroutine's
		s.Goroutines(cpus, evidence.ReasonRunning, "", names)
	}
	return sample
}

// Useful is [Sketch.Busy] for time that an operation takes on one CPU too.
func (s *Sketch) Useful(names string, cpus float64) evidence.Sample {
	sample := s.Busy(names, cpus)
	if b := s.Baseline; b != nil {
		b.Samples, b.CPU = append(b.Samples, sample), b.CPU+sample.Time
	}
	return sample
}

// Goroutines keeps some goroutines in a stack. They come and go.
func (s *Sketch) Goroutines(n float64, reason string, awaited evidence.Awaited, names string) evidence.Wait {
	mean := n * (s.to - s.from)
	w := evidence.Wait{Sample: evidence.Sample{Stack: s.Stack(names), Count: int64(mean * looks), Time: Time(mean)}, Reason: reason, For: awaited}
	w.Arrivals = w.Count
	s.Census.Waits, s.places = append(s.Census.Waits, w), append(s.places, place{n, s.from, s.to})
	return w
}

// Field returns the path to a field of a type in package main.
func Field(owner, name, typ string) evidence.Path {
	return evidence.Path{{Kind: evidence.Field, Package: "main", Owner: owner, Name: name, Type: typ}}
}

// Recording ends the sketch.
func (s *Sketch) Recording() *evidence.Recording {
	// A function that only ever calls others from one line would pass for a launcher of goroutines.
	s.Stack("main.work main.worker:2 goexit")
	p := &s.Profile
	count, _ := p.Sampled()
	// Goroutines that come at random leave another CPU still for a part e^-busy of the time.
	p.Parallel = int64(float64(count) * (1 - math.Exp(-p.CPU.Seconds()/wall.Seconds())))
	p.Samples = merged(p.Samples)
	if s.RunQueue != nil {
		s.RunQueue.Run = p.CPU
	}
	if b := s.Baseline; b != nil {
		speedup := b.CPU.Seconds() / wall.Seconds()
		b.Samples, b.Wall, b.NsPerOp, p.NsPerOp = merged(b.Samples), b.CPU, 1000, 1000/speedup
		s.Scaling = &evidence.Scaling{
			Speedup: speedup, Low: 0.98 * speedup, High: 1.02 * speedup,
			Points: []evidence.ScalingPoint{{CPUs: 1, NsPerOp: b.NsPerOp, Rounds: 5}, {CPUs: s.CPUs, NsPerOp: p.NsPerOp, Rounds: 5}},
		}
	}
	if s.Census != nil {
		s.look()
	}
	return &evidence.Recording{Engine: evidence.EngineSample, Runs: []*evidence.Run{s.Run}}
}

// merged returns samples with one for each stack.
func merged(samples []evidence.Sample) (all []evidence.Sample) {
	for _, s := range slices.SortedStableFunc(slices.Values(samples), func(a, b evidence.Sample) int { return cmp.Compare(a.Stack, b.Stack) }) {
		if n := len(all) - 1; n >= 0 && all[n].Stack == s.Stack {
			all[n].Count, all[n].Time = all[n].Count+s.Count, all[n].Time+s.Time
		} else {
			all = append(all, s)
		}
	}
	return all
}

// look fills in the moments. It lays the places end to end, those on the CPU first,
// and finds a goroutine at each whole step from an offset that differs from look to look.
func (s *Sketch) look() {
	c := s.Census
	c.Moments = make([]evidence.Moment, looks)
	for i := range c.Moments {
		now, at := (float64(i)+0.5)/looks, math.Mod(float64(i)*math.Phi, 1)
		for _, onCPU := range []bool{true, false} {
			for j, p := range s.places {
				if now < p.from || now >= p.to || evidence.IsOnCPU(c.Waits[j].Reason) != onCPU {
					continue
				}
				if n := math.Floor(at+p.goroutines) - math.Floor(at); n > 0 {
					c.Moments[i] = append(c.Moments[i], evidence.Group{Wait: j, Goroutines: n})
				}
				at += p.goroutines
			}
		}
	}
}
