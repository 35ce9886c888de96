package profiles

import (
	"cmp"
	"crypto/sha256"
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
	first        *profile.Sample
	order        int // in the profile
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
	maps.DeleteFunc(entries, func(_ stackKey, e *entry) bool { return e.count <= 0 || e.value <= 0 })
	sorted := slices.SortedFunc(maps.Values(entries), func(a, b *entry) int {
		return cmp.Or(cmp.Compare(b.value, a.value), cmp.Compare(a.order, b.order))
	})

	switch top := sorted[:min(len(sorted), maxEntries)]; p.Kind {
	case CPU:
		addCPU(run, sorted, wall)
	case Contention:
		addContention(run, top, wall)
	case Allocations:
		run.Allocations = &evidence.Allocations{Wall: wall, Live: p.live}
		for _, e := range top {
			run.Allocations.Sites = append(run.Allocations.Sites, evidence.Allocation{Stack: run.Intern(Frames(e.first)), Objects: e.count, Bytes: e.value})
		}
	}
}

// A stackKey is a hash, since the names of all stacks can take gigabytes.
type stackKey = [sha256.Size]byte

// entries sums the samples by stack. Samples that differ only in their labels
// or addresses become one.
func (p *Profile) entries() map[stackKey]*entry {
	entries := map[stackKey]*entry{}
	var key []byte
	for _, s := range p.p.Sample {
		key = key[:0]
		for _, location := range s.Location {
			for _, line := range location.Line {
				if line.Function != nil {
					key = binary.AppendVarint(append(append(key, line.Function.Name...), 0), line.Line)
				}
			}
		}
		sum := sha256.Sum256(key)
		e := entries[sum]
		if e == nil {
			e = &entry{first: s, order: len(entries)}
			entries[sum] = e
		}
		e.count += s.Value[p.count]
		e.value += s.Value[p.value]
	}
	return entries
}

// Frames returns a sample's stack, innermost first.
func Frames(s *profile.Sample) []evidence.Frame {
	frames := make([]evidence.Frame, 0, len(s.Location))
	for _, location := range s.Location {
		for i, line := range location.Line {
			if line.Function != nil {
				frames = append(frames, evidence.Frame{
					Function: line.Function.Name, File: line.Function.Filename,
					Line: int(line.Line), Inlined: i < len(location.Line)-1,
				})
			}
		}
	}
	return frames
}

func (e *entry) sample(run *evidence.Run) evidence.Sample {
	return evidence.Sample{Stack: run.Intern(Frames(e.first)), Count: e.count, Time: time.Duration(e.value)}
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
		if IsUnlock(Frames(e.first)) {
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
