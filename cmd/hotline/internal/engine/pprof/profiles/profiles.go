// Package profiles reads the Go runtime's pprof profiles as evidence: CPU,
// mutex, block and allocation profiles.
package profiles

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/pprof/profile"
)

// ErrNotProfile is the error of reading a file of some other kind.
var ErrNotProfile = errors.New("not a pprof profile")

// A Kind is what a profile measures.
type Kind string

// The kinds of profile. Mutex and block profiles differ only in their stacks.
const (
	CPU         Kind = "CPU"
	Contention  Kind = "mutex or block"
	Allocations Kind = "allocation"
)

// A Profile is a profile of a kind that can be diagnosed.
type Profile struct {
	Kind Kind

	p            *profile.Profile
	count, value int   // indexes into each sample's values
	live         int64 // bytes, in an allocation profile
}

// Parse reads a profile, gzipped or not.
func Parse(r io.Reader) (*Profile, error) {
	p, err := Decode(r)
	if err != nil {
		return nil, err
	}
	return identify(p)
}

// Decode is like [Parse] for a profile of any kind. Its functions have no type arguments.
func Decode(r io.Reader) (*profile.Profile, error) {
	data, zipped, err := unpack(r)
	if err != nil {
		return nil, err
	}
	if isTextProfile(data) {
		return nil, errors.New("this is the text form of a profile: fetch it again without debug=1")
	}
	if decodedSize(data) > maxDecoded {
		return nil, fmt.Errorf("it would take more than the limit of %d MiB of memory for a profile: %s", maxDecoded>>20, shorter)
	}
	p, err := profile.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	switch {
	case err == nil && len(p.SampleType) > 0:
		return p, prepare(p)
	case err == nil || !zipped || utf8.Valid(data):
		return nil, ErrNotProfile
	}
	return nil, damaged(err)
}

func unpack(r io.Reader) (data []byte, zipped bool, err error) {
	in := bufio.NewReader(r)
	head, _ := in.Peek(2)
	zipped, r = bytes.Equal(head, []byte{0x1f, 0x8b}), in
	if zipped {
		r, err = gzip.NewReader(in)
	}
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, maxSize+1))
	}
	switch {
	case err != nil:
		return nil, zipped, damaged(err)
	case len(data) > maxSize:
		return nil, zipped, fmt.Errorf("it unpacks to more than the limit of %d MiB for a profile: record for a shorter time", maxSize>>20)
	}
	return data, zipped, nil
}

func isTextProfile(data []byte) bool {
	return slices.ContainsFunc([]string{"--- mutex:", "--- contention:", "heap profile:", "goroutine profile:"},
		func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) })
}

func damaged(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("the profile is truncated: record it again, and let the program finish writing it")
	}
	return fmt.Errorf("the profile is damaged (%w): record it again, or copy it again as a binary file", err)
}

func identify(p *profile.Profile) (*Profile, error) {
	var types []string
	for _, t := range p.SampleType {
		types = append(types, t.Type+"/"+t.Unit)
	}
	for _, k := range []struct {
		kind         Kind
		count, value string
	}{
		{CPU, "samples/count", "cpu/nanoseconds"},
		{Contention, "contentions/count", "delay/nanoseconds"},
		{Allocations, "alloc_objects/count", "alloc_space/bytes"},
	} {
		out := &Profile{Kind: k.kind, p: p, count: slices.Index(types, k.count), value: slices.Index(types, k.value)}
		if out.count < 0 || out.value < 0 {
			continue
		}
		if len(p.Sample) > 0 && len(p.Function) == 0 {
			return nil, errors.New("the profile has no function names: add them with 'go tool pprof -proto BINARY PROFILE'")
		}
		if inUse := slices.Index(types, "inuse_space/bytes"); inUse >= 0 {
			for _, s := range p.Sample {
				out.live += max(0, s.Value[inUse])
			}
		}
		return out, nil
	}
	return nil, fmt.Errorf("a profile of %.100q cannot be diagnosed: give a CPU, mutex, block or allocs profile, or an execution trace",
		strings.Join(types, ", "))
}

// Build identifies the executable that the profile is of, or is empty if the profile does not say.
func (p *Profile) Build() string {
	if len(p.p.Mapping) == 0 {
		return ""
	}
	return cmp.Or(p.p.Mapping[0].BuildID, p.p.Mapping[0].File)
}

// Empty reports whether the profile holds no samples.
func (p *Profile) Empty() bool { return len(p.p.Sample) == 0 }
