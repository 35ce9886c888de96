package window

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/pprof/profiles"
)

// sampleTypes gives the kind of each sample type that is compared, and what
// its values are divided by.
var sampleTypes = map[string]struct {
	kind    Kind
	divisor float64
}{
	"cpu/nanoseconds":   {CPU, 1e9},
	"delay/nanoseconds": {Locks, 1e9},
	"alloc_space/bytes": {Allocations, 1},
	"inuse_space/bytes": {Heap, 1},
	"goroutine/count":   {Goroutines, 1},
}

// ReadProfile reads a pprof profile as a window. A heap profile gives it two
// kinds of profile.
func ReadProfile(r io.Reader) (*Window, error) { return readProfile(r, new(stacks)) }

func readProfile(r io.Reader, kept *stacks) (*Window, error) {
	p, err := profiles.Decode(r)
	if err != nil {
		return nil, err
	}
	if len(p.Sample) > 0 && len(p.Function) == 0 {
		return nil, errors.New("the profile has no function names: add them with 'go tool pprof -proto BINARY PROFILE'")
	}
	work, err := workIn(p.Comments)
	if err != nil {
		return nil, err
	}
	w := &Window{Start: time.Unix(0, p.TimeNanos), Wall: time.Duration(max(0, p.DurationNanos)), Profiles: map[Kind]*Profile{}}
	var types []string
	for i, t := range p.SampleType {
		types = append(types, t.Type+"/"+t.Unit)
		known, ok := sampleTypes[types[i]]
		// With a duration, these two are changes and not levels.
		if !ok || w.Profiles[known.kind] != nil || w.Wall > 0 && (known.kind == Heap || known.kind == Goroutines) {
			continue
		}
		if known.kind == Locks && isBlockProfile(p) {
			return nil, errors.New("this is a block profile, which counts idle waits too: give a mutex profile")
		}
		sums, err := weights(p, i, known.divisor, kept)
		if err != nil {
			return nil, err
		}
		w.Profiles[known.kind] = &Profile{Wall: w.Wall, Work: work, Weights: sums}
		if known.kind == CPU || known.kind == Allocations {
			w.Profiles[known.kind].Quantum = float64(max(0, p.Period)) / known.divisor
		}
	}
	if len(w.Profiles) == 0 {
		return nil, fmt.Errorf("a profile of %.100q cannot be compared: give CPU, mutex or allocs profiles", strings.Join(types, ", "))
	}
	return w, nil
}

func weights(p *profile.Profile, index int, divisor float64, kept *stacks) (map[Stack]float64, error) {
	sums := map[Stack]float64{}
	for _, s := range p.Sample {
		if s.Value[index] <= 0 {
			continue
		}
		if err := kept.addFrames(sums, profiles.Frames(s), float64(s.Value[index])); err != nil {
			return nil, err
		}
	}
	for stack := range sums {
		sums[stack] /= divisor
	}
	return sums, nil
}

func isBlockProfile(p *profile.Profile) bool {
	for _, s := range p.Sample {
		if profiles.IsUnlock(profiles.Frames(s)) {
			return false
		}
	}
	return len(p.Sample) > 0
}

// workIn returns the N of a comment "work=N", or zero.
func workIn(comments []string) (float64, error) {
	for _, comment := range comments {
		if text, ok := strings.CutPrefix(comment, "work="); ok {
			work, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			if err != nil || !(work >= 1) || math.IsInf(work, 0) {
				return 0, fmt.Errorf("the comment %.40q must give a count, as in work=5000", comment)
			}
			return work, nil
		}
	}
	return 0, nil
}
