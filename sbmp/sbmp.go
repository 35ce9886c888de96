// Package sbmp is the Simple Binary Message Protocol: a fixed little-endian
// layout for Go structs, with no reflection and no field tags on the wire.
//
// The codecs are generated. Put this line above a struct and run go generate:
//
//	//go:generate hotline gen -type Order -version 1
//
// *Order then has AppendBinary, MarshalBinary and UnmarshalBinary, as in package
// [encoding], and BinarySize. This package holds their errors, and an [Encoder]
// and [Decoder] that frame messages on a stream.
//
// # Layout
//
// A message is a uint16, the version of the struct's layout, and then the
// struct. Nothing is aligned or padded, and every number is little-endian.
//
//	bool            one byte, 0 or 1
//	intN, uintN     N bits, two's complement; int and uint take 64
//	floatN          IEEE 754; a complex number is its real, then its imaginary part
//	string, slice   a uint32 count, then the bytes or elements
//	array           the elements
//	struct          the fields in order
//
// # Versions
//
// The generator records each version's layout in a file beside the code, and
// refuses a changed struct under a recorded version. A program encodes one
// version and decodes every recorded one: a field that the message lacks is
// zeroed, and one that the struct has lost is skipped. Any other version is a
// [*VersionError], so upgrade readers before writers.
//
// # Decoding
//
// UnmarshalBinary checks the whole message before it allocates or changes
// anything, so bad input costs no memory and leaves the struct as it was. The
// result never shares memory with the input. As in encoding/json, the struct's
// slices are reused if they are large enough: decode into a fresh struct to keep
// the previous message. The strings of one message share allocations of up to
// 4 KiB, so use [strings.Clone] on one that is to outlive the rest by far.
//
// # When the standard library is the better choice
//
// Use encoding/json where people or other languages read the data, encoding/gob
// for maps, pointers and interfaces, and encoding/binary for a layout that
// someone else has fixed. Where readers cannot be upgraded before writers, use a
// format that skips unknown fields, such as Protocol Buffers.
package sbmp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// MaxSize is the size in bytes of the largest message.
const MaxSize = math.MaxInt32

const headerSize = 2

var (
	// ErrMalformed matches the error for bytes that are not a message of the
	// version that they claim.
	ErrMalformed = errors.New("sbmp: malformed message")

	// ErrTooLarge matches the error for a message beyond [MaxSize], or beyond
	// the limit of a stream.
	ErrTooLarge = errors.New("sbmp: message too large")
)

// A VersionError says that a message has a version that its type does not know.
type VersionError struct {
	Type    string   // the struct's name
	Version uint16   // the message's version
	Known   []uint16 // the versions that can be decoded
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("sbmp: unknown version %d of %s; this program decodes %v: upgrade it, or check what sent the message",
		e.Version, e.Type, e.Known)
}

// Version returns the version in a message's header.
func Version(message []byte) (uint16, error) {
	if len(message) < headerSize {
		return 0, errNoHeader
	}
	return binary.LittleEndian.Uint16(message), nil
}

var errNoHeader = fmt.Errorf("%w: it is shorter than its %d-byte version header", ErrMalformed, headerSize)
