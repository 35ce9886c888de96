package profiles

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// maxEntries is the most stacks that are kept of a profile other than CPU's.
const maxEntries = 2000

// An entry is the sum of a profile's samples with one stack.
type entry struct {
	frames       []evidence.Frame
	count, value int64
}

// AddTo adds the profile to a run. If earlier is not nil, it is a snapshot of
// the same cumulative profile, and only what came after it is added.
func (p *Profile) AddTo(run *evidence.Run, earlier *Profile) {
	entries, wall := p.entries(), time.Duration(max(0, p.p.DurationNanos))
	if earlier != nil {
		for key, before := range earlier.entries() {
			if e := entries[key]; e != nil {
				e.count, e.value = e.count-before.count, e.value-before.value
			}
		}
		wall = time.Duration(max(0, p.p.TimeNanos-earlier.p.TimeNanos))
	}
	maps.DeleteFunc(entries, func(_ string, e *entry) bool { return e.count <= 0 || e.value <= 0 })
	var sorted []*entry
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		sorted = append(sorted, entries[key])
	}
	slices.SortStableFunc(sorted, func(a, b *entry) int { return cmp.Compare(b.value, a.value) })

	switch top := sorted[:min(len(sorted), maxEntries)]; p.Kind {
	case CPU:
		addCPU(run, sorted, wall)
	case Contention:
		addContention(run, top, wall)
	case Allocations:
		run.Allocations = &evidence.Allocations{Wall: wall, Live: p.live}
		for _, e := range top {
			run.Allocations.Sites = append(run.Allocations.Sites, evidence.Allocation{Stack: run.Intern(e.frames), Objects: e.count, Bytes: e.value})
		}
	}
}

// entries sums the samples by stack. Samples that differ only in their labels
// or addresses become one.
func (p *Profile) entries() map[string]*entry {
	entries := map[string]*entry{}
	var key []byte
	for _, s := range p.p.Sample {
		frames := Frames(s)
		key = key[:0]
		for _, f := range frames {
			key = binary.AppendVarint(append(append(key, f.Function...), 0), int64(f.Line))
		}
		e := entries[string(key)]
		if e == nil {
			e = &entry{frames: frames}
			entries[string(key)] = e
		}
		e.count += s.Value[p.count]
		e.value += s.Value[p.value]
	}
	return entries
}

// Frames returns a sample's stack, innermost first.
func Frames(s *profile.Sample) []evidence.Frame {
	var frames []evidence.Frame
	for _, location := range s.Location {
		for i, line := range location.Line {
			if line.Function != nil {
				frames = append(frames, evidence.Frame{
					Function: evidence.StripTypeArguments(line.Function.Name), File: line.Function.Filename,
					Line: int(line.Line), Inlined: i < len(location.Line)-1,
				})
			}
		}
	}
	return frames
}

func (e *entry) sample(run *evidence.Run) evidence.Sample {
	return evidence.Sample{Stack: run.Intern(e.frames), Count: e.count, Time: time.Duration(e.value)}
}

func addCPU(run *evidence.Run, entries []*entry, wall time.Duration) {
	p := evidence.Profile{Wall: wall}
	for _, e := range entries {
		p.Samples = append(p.Samples, e.sample(run))
	}
	count, cpu := p.Sampled()
	p.CPU = cpu
	// A CPU profile does not say what ran when. But CPU time beyond the wall
	// time can only have been spent beside something else.
	if wall > 0 && cpu > wall {
		busy := float64(cpu) / float64(wall)
		p.Parallel = int64(float64(count) * (1 - 1/busy))
		p.Goroutines = int(min(math.Round(busy), math.MaxInt16))
	}
	run.Profile = p
}

func addContention(run *evidence.Run, entries []*entry, wall time.Duration) {
	if run.Contention == nil {
		run.Contention = new(evidence.Contention)
	}
	c := run.Contention
	c.Wall = max(c.Wall, wall)
	for _, e := range entries {
		s := e.sample(run)
		if IsUnlock(e.frames) {
			c.Holders = append(c.Holders, s)
		} else {
			c.Waiters = append(c.Waiters, evidence.Wait{Sample: s, Reason: run.WaitReason(s.Stack)})
		}
	}
}

// IsUnlock reports whether a stack comes from a mutex profile.
func IsUnlock(frames []evidence.Frame) bool {
	if len(frames) == 0 {
		return false
	}
	leaf := frames[0].Function
	return strings.Contains(strings.ToLower(leaf), "unlock") || leaf == "runtime._LostContendedRuntimeLock"
}
