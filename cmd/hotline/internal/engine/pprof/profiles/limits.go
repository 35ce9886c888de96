package profiles

import (
	"fmt"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	maxSize    = 128 << 20 // unpacked
	maxDecoded = 512 << 20
	maxNames   = 2 << 30 // bytes, in the frames of all samples together

	shorter = "record for a shorter time"
)

// decodedSize estimates the memory that package profile takes to decode data,
// and stops beyond maxDecoded.
func decodedSize(data []byte) (size int64) {
	const (
		sample, location, comment = 2, 4, 13 // fields of a profile
		label, line               = 3, 4     // of a sample and of a location

		perMessage, perNumber, perLabel, perLine, perComment = 160, 16, 512, 96, 64
	)
	size = int64(len(data))
	fields(data, func(field protowire.Number, message []byte) bool {
		switch size += perMessage + int64(len(message)); field {
		case comment:
			size += perComment * numbers(message)
		case sample, location:
			fields(message, func(part protowire.Number, value []byte) bool {
				switch {
				case field == sample && part == label:
					size += perLabel
				case field == sample:
					size += perNumber * numbers(value)
				case part == line:
					size += perLine
				}
				return size <= maxDecoded
			})
		}
		return size <= maxDecoded
	})
	return size
}

// fields visits a protocol buffer's fields, up to any that is damaged.
func fields(data []byte, visit func(protowire.Number, []byte) bool) {
	for len(data) > 0 {
		// Package profile passes over field numbers that ConsumeTag refuses.
		tag, n := protowire.ConsumeVarint(data)
		if n < 0 {
			return
		}
		field, kind := protowire.DecodeTag(tag)
		data = data[n:]
		if n = protowire.ConsumeFieldValue(field, kind, data); n < 0 {
			return
		}
		var value []byte
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(data)
		}
		if data = data[n:]; !visit(field, value) {
			return
		}
	}
}

// numbers counts packed varints. An unpacked field has one.
func numbers(packed []byte) (n int64) {
	for _, b := range packed {
		if b < 0x80 {
			n++
		}
	}
	return max(n, 1)
}

// prepare drops type arguments, and checks what the samples' stacks add up to.
func prepare(p *profile.Profile) error {
	tooLarge := func(what string, limit int64) error {
		return fmt.Errorf("the profile is too large, with more than the limit of %d %s: %s", limit, what, shorter)
	}
	var names, frames int64
	for _, f := range p.Function {
		if names += int64(len(f.Name)); names > maxSize {
			return tooLarge("bytes of names", maxSize)
		}
		if f.Name = evidence.StripTypeArguments(f.Name); len(f.Name) > evidence.MaxName {
			return tooLarge("bytes in a function's name", evidence.MaxName)
		}
	}
	for _, s := range p.Sample {
		depth := 0
		for _, location := range s.Location {
			if depth += len(location.Line); depth > evidence.MaxDepth {
				return tooLarge("frames in a stack", evidence.MaxDepth)
			}
			for _, line := range location.Line {
				if line.Function != nil {
					names += int64(len(line.Function.Name))
				}
			}
		}
		if frames += int64(depth); frames > evidence.MaxFrames {
			return tooLarge("frames in its samples", evidence.MaxFrames)
		} else if names > maxNames {
			return tooLarge("bytes of names in its samples", maxNames)
		}
	}
	return nil
}
